"""From a corpus to BLEU: extract, tune, translate and score each system."""

import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from corpora.errors import StsgError
from corpora.reading import Corpus
from decoder_io.bleu import score
from decoder_io.drivers.programs import find_program
from decoder_io.formats.base import text_of
from extract.compare import scoring
from extract.compare.data import Inputs
from extract.compare.report.page import PAGE_FILE, write_report_page
from extract.compare.settings import CompareSettings
from extract.compare.stages import Experiment, Trial, file_checksum
from extract.compare.systems import Extracted, System, parse_systems, seed_of
from extract.compare.training import begin_with_corpus
from extract.held_out import HeldOut, lines_of, read_held_out, require_direction, sides
from extract.run import Run
from stsg.runs.files import Format, atomic_file
from stsg.runs.folder import claim_folder
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import all_cores

COMPARISON = Format("stsg-comparison", 1)
_TRANSLATIONS = "translations"


def compare_systems(
    corpus: str | Path | None,
    output: str | Path,
    settings: CompareSettings = CompareSettings(),
    *,
    inputs: Inputs = Inputs(),
    language: str | None = None,
    threads: int | None = None,
    page: bool = True,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Compare rule tables by BLEU, and return what `output`/report.json then holds.

    `corpus` is a folder of train, dev and test files. `inputs` replace any of them, or with
    `corpus=None` give them all. Stages that `output` already holds are not done again.
    """
    systems = parse_systems(settings)
    scoring.require_tokenizer(settings.tokenize)
    builtin = settings.decoder == "builtin"
    program = None if builtin else find_program(settings.decoder, settings.decoder_path)
    lm_checksum = None if settings.lm is None else file_checksum(settings.lm)
    if corpus is not None:
        inputs = inputs.filled_from(Path(corpus), settings.tree_side, settings.corpus, language)
    held_out = _read_held_out(inputs, settings)
    threads = threads or all_cores()

    reads = [corpus, settings.lm, *inputs.sources(), *(vars(each).get("path") for each in systems)]
    with claim_folder(
        output, COMPARISON, resume=not overwrite, overwrite=overwrite, reads=reads
    ) as folder:
        stated = json.loads(json.dumps(asdict(settings), default=str))
        training = begin_with_corpus(folder, stated, inputs, settings.corpus, threads, progress)
        for each in held_out.values():
            require_direction(each.references[0], *sides(training.bitext, settings.tree_side))
        experiment = Experiment(
            folder.path,
            settings,
            training,
            held_out["dev"],
            program,
            lm_checksum,
            threads,
            progress,
        )
        shutil.rmtree(folder.path / _TRANSLATIONS, ignore_errors=True)
        tried = [_try(experiment, system, n, held_out) for n, system in enumerate(systems, 1)]
        entries, translations = map(list, zip(*tried, strict=True))

        progress("Scoring", 0, None)
        results = _results(settings, training, held_out, entries, translations)
        if page:
            progress("Writing the report", 0, None)
            runs = _runs(experiment, systems)
            scored = held_out[results["scored_on"]]
            write_report_page(folder.path / PAGE_FILE, results, runs, scored, translations)
        checksums = {part: each.checksum for part, each in held_out.items()}
        return folder.finish(
            results | {"held_out_checksums": checksums, "page": PAGE_FILE if page else None}
        )


def _read_held_out(inputs: Inputs, settings: CompareSettings) -> dict[str, HeldOut]:
    if inputs.trees is None or inputs.strings is None:
        raise StsgError("there is no training corpus: give --corpus, or --trees and --strings")
    parts = {"dev": (inputs.dev_input, inputs.dev_references, settings.dev_size)}
    if settings.test:
        parts["test"] = inputs.test_input, inputs.test_references, settings.test_size
    return {
        part: read_held_out(part, source, references, settings.tree_side, settings.corpus, size)
        for part, (source, references, size) in parts.items()
    }


def _try(
    experiment: Experiment, system: System, number: int, held_out: dict[str, HeldOut]
) -> tuple[scoring.Entry, list[str]]:
    """A system's entry in the report, as yet without its scores, and its translation."""
    trial = Trial(experiment, system)
    tuned = trial.tuned()
    translated = {part: trial.translated(part, each) for part, each in held_out.items()}
    scored = translated.get("test", translated["dev"])
    path = Path(_TRANSLATIONS, f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', system.name)[:60]}.txt")
    (experiment.folder / _TRANSLATIONS).mkdir(exist_ok=True)
    with atomic_file(experiment.folder / path) as file:
        file.write(text_of(scored["lines"]).encode())
    references, tokenize = held_out["dev"].reference_lines, experiment.settings.tokenize
    entry = {
        "name": system.name,
        "seed": seed_of(system),
        "hypotheses": path.as_posix(),
        "dev_bleu": score(translated["dev"]["lines"], references, tokenize).bleu,
        **{key: tuned[key] for key in ("rules", "weights", "rounds")},
        "seconds": tuned["seconds"] | {"decode": scored["seconds"]},
    }
    if isinstance(system, Extracted):
        run = experiment.run_folder(system.settings).relative_to(experiment.folder)
        entry |= {"run": run.as_posix(), "table_options": asdict(system.options)}
    return entry, scored["lines"]


def _results(
    settings: CompareSettings,
    training: Corpus,
    held_out: dict[str, HeldOut],
    entries: list[scoring.Entry],
    translations: list[list[str]],
) -> dict[str, Any]:
    scored_on = "test" if settings.test else "dev"
    names = [entry["name"] for entry in entries]
    baseline = settings.baseline or ("ghkm" if "ghkm" in names else names[0])
    by_seed = {
        entry["seed"]: lines
        for entry, lines in zip(entries, translations, strict=True)
        if entry["name"] == baseline
    }
    references = held_out[scored_on].reference_lines
    for entry, lines in zip(entries, translations, strict=True):
        theirs = by_seed.get(entry["seed"], translations[names.index(baseline)])
        entry |= scoring.against_baseline(lines, theirs, references, settings.tokenize)
        if entry["name"] == baseline:
            entry["p_value"] = None
    seen = set(lines_of(sides(training.bitext, settings.tree_side)[0]))
    return {
        "pairs_used": len(training.bitext),
        "pairs_skipped": training.pairs_skipped,
        "skipped": training.skipped,
        "tree_side": settings.tree_side,
        "decoder": settings.decoder,
        "scored_on": scored_on,
        "sentences": {part: len(each.source) for part, each in held_out.items()},
        "also_in_training": {part: _lines_also_in(each, seen) for part, each in held_out.items()},
        "baseline": baseline,
        "signature": entries[0]["signature"],
        "summary": scoring.summarize(entries),
        "systems": entries,
    }


def _runs(experiment: Experiment, systems: list[System]) -> dict[str, Run]:
    """Each different run that the systems' first seed has, under the name of its first system."""
    first: dict[Path, Extracted] = {}
    for system in systems:
        if isinstance(system, Extracted) and seed_of(system) in (
            None,
            experiment.settings.seeds[0],
        ):
            first.setdefault(experiment.run_folder(system.settings), system)
    return {system.name: Trial(experiment, system).run for system in first.values()}


def _lines_also_in(held_out: HeldOut, training: set[str]) -> list[int]:
    """The numbers, from 1, of the held-out source sentences that are among these."""
    return [number for number, line in enumerate(held_out.source_lines, 1) if line in training]
