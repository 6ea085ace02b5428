"""From raw parallel text to a model that translates raw text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.raw.lines import read_raw_lines
from corpora.raw.pairs import RawPairs, read_raw_pairs
from corpora.text import TextSource
from decoder_io.ngram.arpa import read_arpa
from decoder_io.ngram.classes import with_classes
from decoder_io.ngram.model import CompiledModel
from extract.held_out import RawSet, read_raw_set, require_suitable_input
from extract.held_out_checks import check_held_out
from extract.job import Extraction
from extract.run import RUN_IN_TRAINING, TRAINING, facing, first_view
from extract.stages import Stages, digest, file_checksum
from extract.train_settings import TrainSettings
from extract.training_text import RawText, files_of
from extract.tune import Tuning, flat_settings, language_model, tuned_model, usual_order
from stsg.runs.job import is_finished, open_job
from stsg.runs.progress import Progress, silent

HELD_OUT = "held out for tuning"
_MOST_HELD_OUT, _HELD_OUT_RUNS = 1000, 40
_LONGEST_HELD_OUT = 300  # characters: a longer line costs much, and may be several sentences


def train_model(
    source: Source | None = None,
    target: Source | None = None,
    output: str | Path | None = None,
    settings: TrainSettings = TrainSettings(),
    *,
    bitext: TextSource | None = None,
    tune_source: Source | None = None,
    tune_target: Source | None = None,
    alignments: Source | None = None,
    extra_alignments: Sequence[Source] = (),
    lm_text: Sequence[Source] = (),
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Tuning:
    """Tokenise, parse, align and sample; build the table and the language model; and tune.

    Each text is a path, or a list with a line for each pair.

    Args:
        source: The text to learn to translate from.
        target: Its translations.
        output: The model's folder. An unfinished training there goes on from where it stopped.
        settings: The languages and the parser, and the settings of each stage.
        bitext: In place of `source` and `target`, a TSV or TMX file.
        tune_source: Text to tune on. By default, some training pairs are held out.
        tune_target: Its translations.
        alignments: With `settings.raw.tokenized`, links with the source's index first.
        extra_alignments: Further sets of links. Each gets a chain, and the counts are pooled.
        lm_text: More texts in the target language, for the language model.
        threads: By default, all cores. The samples depend on their number, up to 8.
        resume: Whether to go on from a finished training too, with more sweeps or to tune again.
        overwrite: Whether to replace what `output` holds, once this training has succeeded.
        progress: Is told of each stage.

    >>> english = ["Cold tea.", "Hot tea.", "Cold water.", "Hot water."]
    >>> french = ["Thé froid.", "Thé chaud.", "Eau froide.", "Eau chaude."]
    >>> model, report = train_model(english, french, tune_source=["Tea."], tune_target=["Thé."])
    >>> list(model.translate(["Hot tea."]))
    ['Thé chaud.']
    """
    texts = source, target, bitext, tune_source, tune_target, alignments, extra_alignments
    reads, encoding = files_of(*texts, lm_text, settings.model.lm), settings.reading.encoding
    resume = resume or not (overwrite or output is None or is_finished(output))
    with open_job(output, TRAINING, resume=resume, overwrite=overwrite, reads=reads) as job:
        progress("Reading the corpus", 0, None)
        pairs = read_raw_pairs(source, target, bitext, settings.raw, encoding)
        if tune_source is None and tune_target is None:
            pairs, tuning_set = _hold_out(pairs)
        elif tune_source is None or tune_target is None:
            raise StsgError("give both --tune-source and --tune-target, or neither")
        else:
            tuning_set = read_raw_set("tuning", tune_source, [tune_target], encoding)
        text = RawText(pairs, settings.raw, alignments, extra_alignments, settings.reading)
        table = facing(settings.model.table, text.direction)
        model = replace(settings.model, table=table.for_run(settings.sampling, text.is_parser_free))
        if model.lm and lm_text:
            raise StsgError("--lm-text adds to the language model that --lm would replace")
        given_lm = read_arpa(model.lm, encoding) if model.lm else None
        lines = text.target_lines()
        for each in lm_text:
            lines += read_raw_lines(each, encoding)

        # What comes after the run may change: the run itself refuses all else.
        later = flat_settings(model)
        later_inputs = {
            "tuning_set": digest(tuning_set),
            "lm": file_checksum(model.lm) if model.lm else digest(lines),
        }
        job.begin(
            asdict(settings.sampling) | text.settings() | later,
            text.checksums | later_inputs,
            may_grow=["sweeps"],
            may_change=[*later, *later_inputs],
        )
        extraction = Extraction(
            settings=settings.sampling, table=None, threads=threads, resume=True, progress=progress
        )
        run = extraction.run_text(lambda: text, job.keep(RUN_IN_TRAINING))

        progress("Preparing the tuning set", 0, None)
        held_out = tuning_set.prepared(run.recipe, threads)
        check_held_out({"tuning": held_out}, first_view(run.bitext)[0])
        require_suitable_input(held_out.input_for(run.recipe), run.bitext)
        stages, order = Stages(job), model.lm_order or usual_order(run.recipe)

        def estimate() -> CompiledModel:
            tokens = run.recipe.sentences(lines, text.direction.target, threads=threads)
            words = language_model(tokens, given_lm, order, encoding, progress).compiled
            return with_classes(words, tokens, model.lm_classes)

        key = [later_inputs["lm"], order, model.lm_classes]
        lm = stages.get("lm", key, estimate, CompiledModel.save, CompiledModel.load)
        trained, facts = tuned_model(run, lm, held_out, model, None, stages, threads, progress)
        if job.results:
            trained.save(job.results)
        stages.discard()
        of_run = {name: run.report[name] for name in ("pairs_used", "pairs_skipped", "skipped")}
        return Tuning(trained, job.finish(of_run | facts))


def _hold_out(pairs: RawPairs) -> tuple[RawPairs, RawSet]:
    """A tenth of the pairs, up to a limit, in runs: neighbouring lines share their rare words."""
    excluded = {line - 1 for lines in pairs.excluded.values() for line in lines}
    uses = Counter(pairs.source)
    usable = [
        row
        for row, pair in enumerate(zip(pairs.source, pairs.target, strict=True))
        if row not in excluded
        and all(line.strip() and len(line) <= _LONGEST_HELD_OUT for line in pair)
        and pair[0] != pair[1]
    ]
    size = min(_MOST_HELD_OUT, len(usable) // 10)
    if not size:
        raise StsgError(
            f"only {len(usable)} of the pairs are sentences, too few to hold some out for tuning; "
            "give --tune-source and --tune-target"
        )
    # A sentence that is also trained on would make the table look better than it is.
    unique = [row for row in usable if uses[pairs.source[row]] == 1]
    candidates = np.array(unique if len(unique) >= size else usable)
    runs = min(_HELD_OUT_RUNS, size)
    parts = zip(np.array_split(candidates, runs), np.array_split(range(size), runs), strict=True)
    rows = [int(row) for part, share in parts for row in part[len(part) - len(share) :]]
    held_out = RawSet([pairs.source[row] for row in rows], [[pairs.target[row] for row in rows]])
    return replace(pairs, excluded=pairs.excluded | {HELD_OUT: [row + 1 for row in rows]}), held_out
