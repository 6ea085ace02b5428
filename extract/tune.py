"""From a run and a tuning set to a model that translates."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from corpora.binarize import binarize
from corpora.bitext import Trees
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.options import CorpusOptions
from decoder_io.bleu import score
from decoder_io.decoder.grammar import Grammar, shape_for
from decoder_io.decoder.search import Decoder
from decoder_io.decoder.settings import SearchSettings
from decoder_io.model import MODEL, Model
from decoder_io.ngram.arpa import read_arpa
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.model import NgramModel
from decoder_io.ngram.settings import DEFAULT_ORDER
from decoder_io.tuning.settings import TuningSettings
from decoder_io.tuning.tuner import tune_weights
from decoder_io.weights import Weights, starting_weights
from extract.held_out import read_held_out, require_direction, require_language, sides
from extract.run import Run
from extract.settings import TableOptions
from extract.table.building import Resources, table_blocks
from stsg.runs.folder import claim_folder
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import all_cores
from stsg.synchronous.rules import RuleTable


class Tuning(NamedTuple):
    model: Model
    report: dict[str, Any]  # as in report.json


def tune(
    run: Run | str | Path,
    source: Source,
    references: Sequence[Source] | str | Path,
    output: str | Path | None = None,
    *,
    lm: NgramModel | str | Path | None = None,
    lm_order: int = DEFAULT_ORDER,
    table: TableOptions = TableOptions(),
    search: SearchSettings = SearchSettings(),
    tuning: TuningSettings = TuningSettings(),
    weights: Weights | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Tuning:
    """Tune a model of the run for BLEU and, given an `output` folder, store it.

    `source` holds trees if `table.tree_side` is "source", and sentences otherwise. `references`
    is a list of one or more translations of it. Each is a path, or a list with an item for each
    sentence. `lm` is a model or an ARPA file; without it, one of order `lm_order` is estimated
    from the run's text. `weights` replaces some of the weights that tuning starts from.
    """
    references = [references] if isinstance(references, str | Path) else references
    reads = [run, source, *references, lm]
    claim = output and claim_folder(output, MODEL, overwrite=overwrite, reads=reads)
    with claim or nullcontext() as folder:
        run = run if isinstance(run, Run) else Run.load(run)
        options = CorpusOptions(
            encoding=encoding, keep_function_tags=run.reading.keep_function_tags
        )
        if not references:
            raise StsgError("there is nothing to tune on: give a reference")
        held_out = read_held_out("tuning", source, references, table.tree_side, options)
        inputs, texts = held_out.source, held_out.references
        if isinstance(inputs, Trees):
            inputs = binarize(inputs, run.settings.binarize)
        source_text, target_text = sides(run.bitext, table.tree_side)
        require_direction(texts[0], source_text, target_text)

        progress("Preparing the language model", 0, None)
        if isinstance(lm, NgramModel):
            ngrams = lm
        else:
            ngrams = read_arpa(lm, encoding) if lm else estimate(target_text, lm_order)
        require_language(ngrams, target_text)
        threads = threads or all_cores()
        blocks = table_blocks(run, table, shape_for(table.tree_side), Resources(threads), progress)
        grammar = Grammar.from_table(RuleTable.joined(list(blocks)), table.tree_side)
        decoder = Decoder(grammar, ngrams, table.tree_side, search, threads)
        prepared = decoder.prepare(inputs)
        start = starting_weights(grammar.features, table.tree_side) | dict(weights or {})
        tuned = tune_weights(prepared, start, texts, tuning, progress)

        progress("Scoring the tuning set", 0, None)
        model = Model(
            grammar,
            ngrams.compiled,
            tuned.weights,
            search,
            run.settings.binarize,
            options.keep_function_tags,
        )
        report = {
            "rule_types": len(grammar.label),
            "sentences": len(inputs),
            **score(prepared.n_best(tuned.weights, 1).best(), held_out.reference_lines)._asdict(),
            "weights": tuned.weights,
            "rounds": [each._asdict() for each in tuned.rounds],
        }
        if folder:
            settings = asdict(table.for_run(run.settings)) | asdict(search) | asdict(tuning)
            del settings["format"], settings["filter"]
            settings |= {"lm_order": ngrams.order, "start": start, "run": run.report["settings"]}
            checksums = {"tuning_set": held_out.checksum, "lm": _checksum(ngrams)}
            folder.begin(settings, run.report["inputs"] | checksums)
            model.save(folder.path)
            report = folder.finish(report)
    return Tuning(model, report)


def _checksum(lm: NgramModel) -> str:
    """Of what was read, whatever the form of its file."""
    digest = hashlib.sha256("\n".join(lm.words).encode())
    for array in (lm.prefix, lm.word, lm.log_prob, lm.backoff):
        digest.update(array.tobytes())
    return digest.hexdigest()
