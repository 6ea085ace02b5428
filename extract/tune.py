"""From a run and a tuning set to a model that translates."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from corpora.arrays import tree_yields
from corpora.bitext import Bitext, Sentences, Trees
from corpora.direction import Direction
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.raw.language import TokenizedLanguage
from corpora.recipe import Recipe
from decoder_io.bleu import score
from decoder_io.decoder.grammar import Grammar
from decoder_io.decoder.search import Decoder
from decoder_io.decoder.settings import SearchSettings
from decoder_io.model import GRAMMAR_FILE, LM_FILE, MODEL, Model
from decoder_io.ngram.arpa import read_arpa
from decoder_io.ngram.classes import with_classes
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.model import CompiledModel, NgramModel
from decoder_io.ngram.settings import DEFAULT_ORDER
from decoder_io.tuning.length_target import length_target
from decoder_io.tuning.settings import TuningSettings
from decoder_io.tuning.tuner import tune_weights
from decoder_io.weights import Weights, starting_weights
from extract.held_out import (
    HeldOut,
    read_held_out,
    read_raw_set,
    require_language,
    require_suitable_input,
    sides,
)
from extract.held_out_checks import check_held_out
from extract.run import Run, first_view
from extract.settings import RAW_TEXT_ORDER, TableOptions
from extract.stages import digest, stored_or_made
from extract.table.building import Resources, table_blocks
from extract.train_settings import ModelSettings
from extract.training_text import files_of
from stsg.runs.job import open_job
from stsg.runs.progress import Progress, silent
from stsg.runs.sizes import return_freed_memory
from stsg.runs.threads import all_cores


class Tuning(NamedTuple):
    model: Model
    report: dict[str, Any]  # as in report.json


def tune_model(
    run: Run | str | Path,
    source: Source,
    references: Sequence[Source] | str | Path,
    output: str | Path | None = None,
    *,
    lm: NgramModel | str | Path | None = None,
    lm_order: int | None = None,
    lm_classes: int | None = None,
    table: TableOptions = TableOptions(),
    search: SearchSettings = SearchSettings(),
    tuning: TuningSettings = TuningSettings(),
    weights: Weights | None = None,
    encoding: str = "utf-8",
    parser: str | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Tuning:
    """Tune a model of the run for BLEU and, given an `output` folder, store it.

    Args:
        run: A run, or the folder of a run or of a trained model.
        source: The tuning set's input, in the form of the run's: raw text, or else trees for
            tree-to-string and tokens for string-to-tree. It is a path, or a list of items.
        references: One or more translations of it.
        output: The folder to write.
        lm: A language model or an ARPA file. By default, one is estimated from the run's text.
        lm_order: The order of that one.
        lm_classes: The word classes of a second language model. By default, by the text's size.
        table: Which rules the model has. Its direction is by default that of the run's own table.
        search: How widely the decoder searches.
        tuning: How long the tuner works.
        weights: Replace some of the weights that tuning starts from.
        encoding: That of the files.
        parser: If a command parsed the run's text, that command.
        threads: By default, all cores. The model does not depend on them.
        overwrite: Whether to replace an earlier model, once this one has succeeded.
        progress: Is told of each stage.

    >>> from extract import extract_grammar
    >>> run = extract_grammar(["(NP (JJ cold) (NN tea))"], ["thé froid"], ["0-1 1-0"])
    >>> model, report = tune_model(run, ["thé"], [["tea"]], tuning=TuningSettings(rounds=0))
    >>> list(model.translate(["thé froid"]))
    ['cold tea']
    """
    references = [references] if isinstance(references, str | Path) else references
    reads = files_of(run, source, references, lm)
    with open_job(output, MODEL, overwrite=overwrite, reads=reads) as job:
        run = run if isinstance(run, Run) else Run.load(run, parser)
        if not references:
            raise StsgError("there is nothing to tune on: give a reference")
        table = run.directed(table).with_default_side(
            run.report["settings"].get("tree_side", "target")
        )
        table = table.for_run(run.settings, run.tree_origin)
        if run.recipe.raw:
            raw = read_raw_set("tuning", source, references, encoding)
            held_out = raw.prepared(run.recipe, threads)
        else:
            options = replace(run.reading, encoding=encoding, strings_encoding=None)
            held_out = read_held_out("tuning", source, references, table.direction, options)
        bitext = first_view(run.bitext)[0]
        check_held_out({"tuning": held_out}, bitext)
        require_suitable_input(held_out.input_for(run.recipe), bitext)
        text = sides(bitext, table.direction)[1]
        ngrams = language_model(text, lm, lm_order or usual_order(run.recipe), encoding, progress)

        settings = ModelSettings(None, ngrams.order, table, search, tuning, lm_classes)
        inputs = {"tuning_set": held_out.checksum, "lm": lm_checksum(ngrams)}
        recorded = flat_settings(settings) | {"start": weights, "run": run.report["settings"]}
        job.begin(recorded, run.report["inputs"] | inputs)
        compiled = with_classes(ngrams.compiled, text, lm_classes)
        resources = Resources(threads or all_cores(), scratch=job.results)
        grammar_file = job.results and job.results / GRAMMAR_FILE
        model, facts = tuned_model(
            run, compiled, held_out, settings, weights, grammar_file, resources, progress
        )
        if job.results:
            compiled.save(job.results / LM_FILE)
            model.complete(job.results)
        return Tuning(model, job.finish(facts))


tune = tune_model


def usual_order(recipe: Recipe) -> int:
    has_own_tokens = recipe.raw is None or isinstance(recipe.raw.source, TokenizedLanguage)
    return DEFAULT_ORDER if has_own_tokens else RAW_TEXT_ORDER


def language_model(
    text: Sentences,
    given: NgramModel | str | Path | None,
    order: int,
    encoding: str,
    progress: Progress,
) -> NgramModel:
    """The one given, once it is seen to suit the target `text`, or else one of that text."""
    progress("Preparing the language model", 0, None)
    if given is None:
        return estimate(text, order)
    lm = given if isinstance(given, NgramModel) else read_arpa(given, encoding)
    require_language(lm, text)
    return lm


def tuned_model(
    run: Run,
    lm: CompiledModel,
    held_out: HeldOut,
    settings: ModelSettings,
    weights: Weights | None,
    grammar_file: Path | None,
    resources: Resources,
    progress: Progress,
) -> tuple[Model, dict[str, Any]]:
    """The run's table and `lm` with tuned weights, and facts for a report.

    The table is stored in `grammar_file`, unless it is there already.
    """
    table, side = settings.table, settings.table.tree_side

    def build() -> Grammar:
        blocks = table_blocks(run, table, None, resources, progress)
        grammar = Grammar.joined(Grammar.from_table(block, side) for block in blocks)
        progress("Indexing rules", 0, None)
        return_freed_memory()
        return grammar

    save = partial(Grammar.save, threads=resources.threads)
    load = partial(Grammar.load, in_order=True)
    grammar = stored_or_made(grammar_file, build, save, load, mapped=True)
    return_freed_memory()
    source = held_out.input_for(run.recipe)
    decoder = Decoder(grammar.usable_for(source), lm, side, settings.search, resources.threads)
    prepared = decoder.prepare(source)
    start = starting_weights(decoder.feature_names, side) | dict(weights or {})
    length = length_to_tune_for(held_out, first_view(run.bitext)[0], table.direction)
    tuned = tune_weights(
        prepared, start, held_out.references, settings.tuning, progress, length, side
    )
    progress("Scoring the tuning set", 0, None)
    facts = {
        "rule_types": len(grammar.label),
        "sentences": len(held_out.source),
        **score(prepared.n_best(tuned.weights, 1).best(), held_out.reference_lines)._asdict(),
        "length_target": length,
        "weights": tuned.weights,
        "rounds": [each._asdict() for each in tuned.rounds],
    }
    grammar = Grammar.load(grammar_file) if grammar_file else grammar
    return Model(grammar, lm, tuned.weights, settings.search, run.recipe), facts


def length_to_tune_for(held_out: HeldOut, training: Bitext, direction: Direction) -> float:
    source = tree_yields(held_out.source) if isinstance(held_out.source, Trees) else held_out.source
    return length_target(source, held_out.references, *sides(training, direction))


def flat_settings(settings: ModelSettings) -> dict[str, Any]:
    """As a report records them."""
    flat = asdict(settings.table) | asdict(settings.search) | asdict(settings.tuning)
    del flat["format"], flat["filter"]
    return flat | {"lm_order": settings.lm_order, "lm_classes": settings.lm_classes}


def lm_checksum(lm: NgramModel) -> str:
    """Of what was read: its file may be a pipe, which cannot be read again."""
    return digest(lm.words, lm.prefix, lm.word, lm.log_prob, lm.backoff)
