"""The costly steps for one system, each stored under a digest of all that it depends on."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from corpora.binarize import binarize
from corpora.bitext import Trees
from corpora.errors import StsgError
from corpora.options import Binarization
from corpora.reading import Corpus
from decoder_io.decoder.search import Decoder
from decoder_io.drivers.external import ExternalDecoder
from decoder_io.formats import read_table
from decoder_io.ngram.arpa import read_arpa
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.model import NgramModel
from decoder_io.tuning.protocol import Tunable
from decoder_io.tuning.tuner import tune_weights
from decoder_io.weights import starting_weights
from extract.compare.settings import CompareSettings
from extract.compare.systems import Extracted, System, seed_of
from extract.held_out import HeldOut, require_language, sides
from extract.job import Extraction
from extract.run import Run
from extract.settings import Settings
from extract.table.building import Resources, table_blocks
from stsg.runs.files import DamagedFileError, Format, read_json, write_json
from stsg.runs.folder import REPORT
from stsg.runs.progress import Progress
from stsg.synchronous.rules import RuleTable

STAGE = Format("stsg-comparison-stage", 1)
Facts = dict[str, Any]
# The last release that changed what the same inputs and settings give. Any other reuses its stages.
_SAME_RESULTS_SINCE = "0.1.0"


def digest(*parts: object) -> str:
    text = json.dumps([_SAME_RESULTS_SINCE, *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_checksum(path: str | Path) -> str:
    if not Path(path).is_file():
        raise StsgError(f"{path} is missing, or is not a regular file")
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass
class Experiment:
    """What the systems of a comparison share."""

    folder: Path
    settings: CompareSettings
    corpus: Corpus
    dev: HeldOut
    program: Path | None  # the external decoder
    lm_checksum: str | None
    threads: int
    progress: Progress

    @cached_property
    def lm(self) -> NgramModel:
        self.progress("Language model", 0, None)
        _, text = sides(self.corpus.bitext, self.settings.tree_side)
        if self.settings.lm is None:
            return estimate(text, self.settings.lm_order)
        lm = read_arpa(self.settings.lm, self.settings.corpus.encoding)
        require_language(lm, text)
        return lm

    @cached_property
    def decoding(self) -> list[object]:
        """All that a translation depends on, besides the table, the weights and the input."""
        settings = self.settings
        return [
            self.lm_checksum or [self.corpus.checksums, asdict(settings.corpus), settings.lm_order],
            self.program and file_checksum(self.program),
            [settings.decoder, settings.tree_side, asdict(settings.search)],
        ]

    def run_folder(self, settings: Settings) -> Path:
        inputs = self.corpus.checksums, asdict(self.settings.corpus)
        name = "ghkm" if settings.method == "ghkm" else settings.preset
        return self.folder / "runs" / f"{name}-{digest(*inputs, asdict(settings))}"

    def stage(self, name: str, key: object, compute: Callable[[], Facts]) -> Facts:
        """The stored result, or else a new one. One that is damaged is computed again."""
        path = self.folder / "stages" / f"{name}-{digest(key)}.json"
        try:
            stored = read_json(path)
            STAGE.check(path, stored)
        except (FileNotFoundError, DamagedFileError):
            stored = STAGE.header() | compute()
            path.parent.mkdir(exist_ok=True)
            write_json(path, stored)
        return stored


class Trial:
    """One system with one seed. Nothing is loaded or built unless a stage has yet to be done."""

    def __init__(self, experiment: Experiment, system: System) -> None:
        self._experiment, self._settings, self.system = experiment, experiment.settings, system
        several = len(self._settings.seeds) > 1 and seed_of(system) is not None
        self._title = system.name + f", seed {seed_of(system)}" * several
        self._table_seconds = 0.0

    def tuned(self) -> Facts:
        """The table's size, its tuned weights, and the time that each took."""
        return self._experiment.stage("tuned", self._tuning_key, self._tune)

    def translated(self, part: str, held_out: HeldOut) -> Facts:
        """The lines of the translation, and the time that it took."""
        weights = self.tuned()["weights"]

        def translate() -> Facts:
            decoder = self._decoder(held_out)
            self._progress(f"translating {part}", 0, None)
            started = time.perf_counter()
            lines = decoder.n_best(weights, 1).best()
            return {"lines": lines, "seconds": time.perf_counter() - started}

        key = self._tuning_key, weights, held_out.source_checksum
        return self._experiment.stage("translated", key, translate)

    @cached_property
    def run(self) -> Run:
        assert isinstance(self.system, Extracted)
        experiment, settings = self._experiment, self.system.settings
        folder = experiment.run_folder(settings)
        if (folder / REPORT).is_file():
            with suppress(StsgError):  # a damaged run is mended by resuming it
                return Run.load(folder)
        job = Extraction(
            settings=settings,
            table=None,
            reading=self._settings.corpus,
            threads=None if folder.exists() else experiment.threads,  # those it began with
            resume=True,
            progress=self._progress,
        )
        return job.run_corpus(experiment.corpus, folder)

    def _progress(self, stage: str, done: int, total: int | None, note: str = "") -> None:
        self._experiment.progress(
            f"{self._title}: {stage[0].lower()}{stage[1:]}", done, total, note
        )

    @cached_property
    def _tuning_key(self) -> list[object]:
        experiment, system = self._experiment, self.system
        table: list[object]
        if isinstance(system, Extracted):
            table = [experiment.run_folder(system.settings).name, asdict(system.options)]
        else:
            table = [file_checksum(system.path), system.format, system.binarize, system.features]
        return [table, experiment.decoding, experiment.dev.checksum, asdict(self._settings.tuning)]

    @cached_property
    def _table(self) -> RuleTable:
        system = self.system
        if isinstance(system, Extracted):
            self._table_seconds = sum(sweep["seconds"] for sweep in self.run.report["sweeps"])
        started = time.perf_counter()
        if isinstance(system, Extracted):
            resources = Resources(self._experiment.threads)
            blocks = table_blocks(self.run, system.options, None, resources, self._progress)
            table = RuleTable.joined(list(blocks))
        else:
            self._progress("reading the table", 0, None)
            table = read_table(
                system.path, system.format, self._settings.tree_side, system.features
            )
            if not len(table):
                raise StsgError(f"{system.path} holds no rules")
        self._table_seconds += time.perf_counter() - started
        return table

    @cached_property
    def _binarization(self) -> Binarization:
        if isinstance(self.system, Extracted):
            return self.system.settings.binarize
        return self.system.binarize or _binarization_of(self._table)

    @cached_property
    def _builtin(self) -> Decoder:
        experiment, settings = self._experiment, self._settings
        return Decoder(
            self._table, experiment.lm, settings.tree_side, settings.search, experiment.threads
        )

    def _decoder(self, held_out: HeldOut) -> Tunable:
        experiment, source = self._experiment, held_out.source
        if isinstance(source, Trees):
            source = binarize(source, self._binarization)
        if experiment.program is None:
            return self._builtin.prepare(source)
        # The last one's files stay, for whoever needs to find out why a decoder failed.
        folder = experiment.folder / "decoder"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return ExternalDecoder(
            self._settings.decoder,
            experiment.program,
            self._table,
            experiment.lm,
            source,
            folder,
            self._settings.search,
            experiment.threads,
        )

    def _tune(self) -> Facts:
        dev = self._experiment.dev
        _ = self._experiment.lm  # a bad one is reported before any sampling
        start = starting_weights(self._table.features, self._settings.tree_side)
        decoder = self._decoder(dev)
        if isinstance(decoder, ExternalDecoder):
            start = {name: start[name] for name in decoder.feature_names}
        started = time.perf_counter()
        tuned = tune_weights(decoder, start, dev.references, self._settings.tuning, self._progress)
        return {
            "rules": len(self._table),
            "weights": tuned.weights,
            "rounds": [each._asdict() for each in tuned.rounds],
            "seconds": {"table": self._table_seconds, "tune": time.perf_counter() - started},
        }


def _binarization_of(table: RuleTable) -> Binarization:
    """Travatar and stsg name a node that binarising adds after its parent: NP' under NP."""
    labels = set(table.labels)
    added = {label + "'" for label in labels - {"'"}} & labels
    return "right" if added else "none"
