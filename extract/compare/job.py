"""From a corpus to BLEU: extract, tune, translate and score each system."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from corpora.bitext import Sentences
from corpora.direction import Direction
from corpora.errors import StsgError
from corpora.raw.pairs import read_raw_pairs
from decoder_io.bleu import score
from decoder_io.drivers.programs import find_program
from decoder_io.ngram.arpa import read_arpa
from extract.compare import scoring
from extract.compare.data import Inputs
from extract.compare.report.page import PAGE_FILE, write_report_page
from extract.compare.settings import CompareSettings
from extract.compare.stages import Experiment, Trial
from extract.compare.systems import Extracted, System, parse_systems, seed_of
from extract.held_out import (
    HeldOut,
    RawSet,
    lines_of,
    read_held_out,
    read_raw_set,
    require_suitable_input,
    sides,
)
from extract.held_out_checks import check_held_out
from extract.linking import linked_corpus
from extract.run import Run, facing, first_view
from extract.settings import TableOptions
from extract.stages import Stages
from extract.training_text import ParsedText, RawText, TrainingText, files_of
from stsg.runs.files import Format, write_lines
from stsg.runs.job import Job, open_job
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import all_cores

COMPARISON = Format("stsg-comparison", 1)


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

    Args:
        corpus: A folder of train, dev and test files, or None if `inputs` gives them all.
        output: The folder to write. The stages that it already holds are not done again.
        settings: The systems, and how they are tuned and scored.
        inputs: Texts in place of any of the folder's.
        language: The suffix of a parsed corpus's strings, if that is in doubt.
        threads: By default, all cores.
        page: Whether to write report.html.
        overwrite: Whether to start afresh, and replace the folder's results on success.
        progress: Is told of each stage.

    >>> from corpora import write_demo_corpus
    >>> _ = write_demo_corpus("corpus", train=50, held_out=5)
    >>> settings = CompareSettings(["ghkm"], tree_side="source")
    >>> compare_systems("corpus", "out", settings, page=False)["systems"][0]["bleu"] > 0
    True
    """
    if corpus is not None and settings.is_raw:
        inputs = inputs.filled_from_raw(Path(corpus), settings.raw)
    elif corpus is not None:
        inputs = inputs.filled_from(Path(corpus), settings.tree_side, settings.corpus, language)
    with open_comparison(output, settings, inputs, overwrite) as job:
        return job.finish(compare_in(job, settings, inputs, threads, page, progress))


@contextmanager
def open_comparison(
    output: str | Path, settings: CompareSettings, inputs: Inputs, overwrite: bool
) -> Iterator[Job]:
    tables = [each.rpartition(":")[2] for each in settings.systems]
    reads = files_of(settings.lm, *vars(inputs).values(), *tables)
    with open_job(
        output, COMPARISON, resume=not overwrite, overwrite=overwrite, reads=reads
    ) as job:
        yield job


def compare_in(
    job: Job,
    settings: CompareSettings,
    inputs: Inputs,
    threads: int | None,
    page: bool,
    progress: Progress,
) -> dict[str, Any]:
    """Do all but finish the job, and return the facts for its report."""
    experiment, systems = _begin(job, settings, inputs, threads or all_cores(), progress)
    tried = [_try(experiment, system, number) for number, system in enumerate(systems, 1)]
    entries, translations = map(list, zip(*tried, strict=True))
    progress("Scoring", 0, None)
    results = _results(experiment, entries, translations)
    if page and job.results:
        progress("Writing the report", 0, None)
        scored, runs = experiment.held_out[results["scored_on"]], _runs(experiment, systems)
        shown = results | {"warnings": job.warnings}
        write_report_page(job.results / PAGE_FILE, shown, runs, scored, translations)
    checksums = {part: each.checksum for part, each in experiment.held_out.items()}
    return results | {"held_out_checksums": checksums, "page": PAGE_FILE if page else None}


def _begin(
    job: Job, settings: CompareSettings, inputs: Inputs, threads: int, progress: Progress
) -> tuple[Experiment, list[System]]:
    """Read and check everything, and then prepare the corpus, once for all the systems."""
    as_written = settings.is_raw and not settings.raw.tokenized
    tokenize = scoring.tokenizer_for(
        settings.tokenize, settings.raw.target_lang if as_written else None
    )
    builtin = settings.decoder == "builtin"
    program = None if builtin else find_program(settings.decoder, settings.decoder_path)
    progress("Reading the corpus", 0, None)
    text = _read_training(inputs, settings)
    direction = facing(TableOptions(tree_side=settings.tree_side), text.direction).direction
    settings = replace(settings, tokenize=tokenize, tree_side=direction.tree_side)
    systems, sets = parse_systems(settings), _read_sets(inputs, settings, direction)
    given_lm = None if settings.lm is None else read_arpa(settings.lm, settings.corpus.encoding)
    job.begin(asdict(settings), text.checksums, may_change=asdict(settings))

    corpus, recipe = linked_corpus(text, Stages(job), threads, progress)
    bitext = first_view(corpus.bitext)[0]
    held_out = {
        part: each.prepared(recipe, threads) if isinstance(each, RawSet) else each
        for part, each in sets.items()
    }
    check_held_out(held_out, bitext)
    for each in held_out.values():
        require_suitable_input(each.source, bitext)

    @cache
    def lm_text() -> Sentences:
        if isinstance(text, RawText):
            return recipe.sentences(text.target_lines(), direction.target, threads=threads)
        return sides(bitext, direction)[1]

    shared = text, corpus, recipe, held_out, lm_text, given_lm, program
    return Experiment(job, settings, *shared, threads, progress), systems


def _read_training(inputs: Inputs, settings: CompareSettings) -> TrainingText:
    links = inputs.alignments, inputs.extra_alignments
    if settings.is_raw and inputs.trees is None and inputs.strings is None:
        raw, encoding = settings.raw, settings.corpus.encoding
        pairs = read_raw_pairs(inputs.source, inputs.target, None, raw, encoding)
        return RawText(pairs, raw, *links, settings.corpus)
    if settings.is_raw or inputs.trees is None or inputs.strings is None:
        raise StsgError(
            "give the training corpus in one way: --corpus; --trees and --strings; "
            "or --source and --target, with their languages"
        )
    return ParsedText(inputs.trees, inputs.strings, *links, settings.corpus)


def _read_sets(
    inputs: Inputs, settings: CompareSettings, direction: Direction
) -> dict[str, HeldOut | RawSet]:
    parts = {"dev": (inputs.dev_input, inputs.dev_references, settings.dev_size)}
    if settings.test:
        parts["test"] = inputs.test_input, inputs.test_references, settings.test_size
    sets: dict[str, HeldOut | RawSet] = {}
    for part, (source, references, size) in parts.items():
        if source is None or not references:
            missing = "input" if source is None else "reference"
            raise StsgError(
                f"there is no {part} {missing}: give --{part}-{missing}, or a full --corpus"
            )
        if settings.is_raw:
            sets[part] = read_raw_set(part, source, references, settings.corpus.encoding, size)
        else:
            sets[part] = read_held_out(part, source, references, direction, settings.corpus, size)
    return sets


def _try(experiment: Experiment, system: System, number: int) -> tuple[scoring.Entry, list[str]]:
    """A system's entry in the report, as yet without its scores, and its translation."""
    trial, folder = Trial(experiment, system), experiment.job.results
    assert folder
    translated = {part: trial.translated(part) for part in experiment.held_out}
    scored = translated.get("test", translated["dev"])
    name = f"translations/{number}-{re.sub(r'[^A-Za-z0-9]+', '-', system.name)[:60]}.txt"
    (folder / name).parent.mkdir(exist_ok=True)
    write_lines(folder / name, scored["lines"])
    references, tokenize = experiment.held_out["dev"].written, str(experiment.settings.tokenize)
    entry = {
        "name": system.name,
        "seed": seed_of(system),
        "hypotheses": name,
        "model": trial.stored_model(),
        "dev_bleu": score(translated["dev"]["lines"], references, tokenize).bleu,
        **{key: trial.tuned[key] for key in ("rules", "weights", "rounds")},
        "seconds": trial.tuned["seconds"] | {"decode": scored["seconds"]},
    }
    if isinstance(system, Extracted):
        run = experiment.run_name(system.settings)
        entry |= {"run": run, "table_options": asdict(system.options)}
    return entry, scored["lines"]


def _results(
    experiment: Experiment, entries: list[scoring.Entry], translations: list[list[str]]
) -> dict[str, Any]:
    settings, training, held_out = experiment.settings, experiment.corpus, experiment.held_out
    scored_on = "test" if settings.test else "dev"
    names = [entry["name"] for entry in entries]
    baseline = settings.baseline or ("ghkm" if "ghkm" in names else names[0])
    by_seed = {
        entry["seed"]: lines
        for entry, lines in zip(entries, translations, strict=True)
        if entry["name"] == baseline
    }
    references = held_out[scored_on].written
    for entry, lines in zip(entries, translations, strict=True):
        theirs = by_seed.get(entry["seed"], translations[names.index(baseline)])
        entry |= scoring.against_baseline(lines, theirs, references, str(settings.tokenize))
        if entry["name"] == baseline:
            entry["p_value"] = None
    bitext = first_view(training.bitext)[0]
    seen = set(lines_of(sides(bitext, experiment.direction)[0]))
    return {
        "pairs_used": len(bitext),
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
    first: dict[str, Extracted] = {}
    for system in systems:
        if isinstance(system, Extracted) and seed_of(system) in (
            None,
            experiment.settings.seeds[0],
        ):
            first.setdefault(experiment.run_name(system.settings), system)
    return {system.name: Trial(experiment, system).run.first_view() for system in first.values()}


def _lines_also_in(held_out: HeldOut, training: set[str]) -> list[int]:
    """The numbers, from 1, of the held-out source sentences that are among these."""
    return [number for number, line in enumerate(held_out.source_lines, 1) if line in training]
