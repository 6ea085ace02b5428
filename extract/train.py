"""From raw parallel text to a model that translates raw text."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import joined_sentences
from corpora.bitext import Bitext, Sentences
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.raw.lines import read_raw_lines
from corpora.raw.pairs import RawPairs, read_raw_pairs
from corpora.recipe import Recipe
from corpora.text import TextSource
from decoder_io.model import GRAMMAR_FILE, LM_FILE
from decoder_io.ngram.arpa import read_arpa
from decoder_io.ngram.classes import with_classes
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.model import CompiledModel, NgramModel
from decoder_io.suitability import is_other_language
from extract.held_out import (
    HeldOut,
    RawSet,
    read_raw_set,
    require_language,
    require_suitable_input,
    sides,
)
from extract.held_out_checks import check_held_out
from extract.job import Extraction
from extract.run import RUN_IN_TRAINING, TRAINING, facing, first_view
from extract.stages import Stages, digest, stored_or_made
from extract.table.building import Resources
from extract.train_settings import TrainSettings
from extract.training_text import RawText, files_of
from extract.tune import (
    Tuning,
    flat_settings,
    lm_checksum,
    tuned_model,
    usual_order,
)
from stsg.runs.job import is_finished, open_job
from stsg.runs.ownership import share_file
from stsg.runs.progress import Progress, silent
from stsg.runs.sizes import return_freed_memory
from stsg.runs.threads import ThreadPool, all_cores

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
        model = replace(settings.model, table=table.for_run(settings.sampling, text.tree_origin))
        if model.lm and lm_text:
            raise StsgError("--lm-text adds to the language model that --lm would replace")
        more = [read_raw_lines(each, encoding) for each in lm_text]
        given_lm = read_arpa(model.lm, encoding) if model.lm else None
        later = _LaterInputs(tuning_set, [text.target_lines(), *more], text.target_rows(), given_lm)

        # What comes after the run may change: the run itself refuses all else.
        later_settings, checksums = flat_settings(model), later.checksums()
        job.begin(
            asdict(settings.sampling) | text.settings() | later_settings,
            text.checksums | checksums,
            may_grow=["sweeps"],
            may_change=[*later_settings, *checksums],
        )
        extraction = Extraction(
            settings=settings.sampling, table=None, threads=threads, resume=True, progress=progress
        )
        hand_over = [text].pop  # so that the lines are freed once they are tokenised
        del pairs, text, more
        stages, resources = Stages(job), Resources(threads or all_cores(), scratch=job.results)
        lm_file, compiling = None, list[Future[CompiledModel]]()

        def before_sampling(training: Bitext, recipe: Recipe) -> None:
            nonlocal lm_file
            later.prepare(threads, progress, training, recipe)
            order = model.lm_order or usual_order(recipe)
            lm_file = stages.path("lm", [checksums["lm"], order, model.lm_classes], ".npz")
            progress("Preparing the language model", 0, None)
            compiling.append(aside.submit(later.language_model, order, model.lm_classes, lm_file))
            if resources.threads == 1:
                compiling[0].result()

        # The language model takes one thread, so it is made while the others sample.
        with ThreadPool(1) as aside:
            folder = job.keep(RUN_IN_TRAINING)
            run = extraction.run_text(hand_over, folder, before_sampling=before_sampling)
            lm = compiling[0].result()
        grammar_file = stages.path("grammar", [run.settings, model.table], ".npz")
        trained, facts = tuned_model(
            run, lm, later.held_out, model, None, grammar_file, resources, progress
        )
        if job.results and lm_file and grammar_file:
            share_file(lm_file, job.results / LM_FILE)
            share_file(grammar_file, job.results / GRAMMAR_FILE)
            trained.complete(job.results)
        stages.discard()
        of_run = {name: run.report[name] for name in ("pairs_used", "pairs_skipped", "skipped")}
        return Tuning(trained, job.finish(of_run | facts))


@dataclass
class _LaterInputs:
    """What is needed only after sampling, but is tokenised and checked before it."""

    tuning_set: RawSet
    lm_lines: list[list[str]]  # the training text's, and then each further text's
    lm_rows: NDArray[np.intp]  # where the first are in the training text
    given_lm: NgramModel | None
    held_out: HeldOut = field(init=False)
    lm_text: Sentences = field(init=False)

    def checksums(self) -> dict[str, str]:
        lm = lm_checksum(self.given_lm) if self.given_lm else digest(self.lm_lines)
        return {"tuning_set": digest(self.tuning_set), "lm": lm}

    def prepare(
        self, threads: int | None, progress: Progress, training: Bitext, recipe: Recipe
    ) -> None:
        assert recipe.raw
        progress("Preparing the tuning set", 0, None)
        training, direction = first_view(training)[0], recipe.raw.direction
        self.held_out = self.tuning_set.prepared(recipe, threads)
        require_suitable_input(self.held_out.input_for(recipe), training)
        check_held_out({"tuning": self.held_out}, training)

        progress("Tokenising the language model's text", 0, None)
        source, target = sides(training, direction)
        for lines in self.lm_lines[1:]:
            sample = recipe.raw.tokenize(lines[:: len(lines) // 1000 + 1], direction.target)
            if is_other_language(sample, target.words, source.words):
                raise StsgError("--lm-text is in the source language; it must be in the target's")
        # Only the pairs that were skipped have no tokens yet.
        skipped = compress(self.lm_lines[0], ~np.isin(self.lm_rows, training.position))
        rest = [*chain(skipped, *self.lm_lines[1:])]
        self.lm_text = joined_sentences(
            target, recipe.raw.tokenize(rest, direction.target, threads)
        )
        self.lm_lines = []
        if self.given_lm:
            require_language(self.given_lm, self.lm_text)

    def language_model(self, order: int, classes: int | None, file: Path | None) -> CompiledModel:
        """It is stored in `file`, unless it is there already."""

        def make() -> CompiledModel:
            words = (self.given_lm or estimate(self.lm_text, order)).compiled
            return with_classes(words, self.lm_text, classes)

        lm = stored_or_made(file, make, CompiledModel.save, CompiledModel.load, mapped=True)
        del self.lm_text
        return_freed_memory()
        return lm


def _hold_out(pairs: RawPairs) -> tuple[RawPairs, RawSet]:
    """A tenth of the pairs, up to a limit, in runs: neighbouring lines share their rare words."""
    included, uses = pairs.included(), Counter(pairs.source)
    usable = [
        row
        for row, pair in enumerate(zip(pairs.source, pairs.target, strict=True))
        if included[row]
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
