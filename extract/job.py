"""The main job: from a corpus to a run and its table."""

import logging
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from corpora.binarize import binarize
from corpora.bitext import Links, Sentences, Trees
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.link_files import link_directions
from corpora.options import CorpusOptions
from corpora.reading import Corpus, read_bitext
from extract.alignment import align
from extract.check import signs_of_trouble
from extract.cluster import connect
from extract.exporting import TableRequest
from extract.run import RUN, Run, checkpoints_in, load_corpus, save_corpus, save_links
from extract.sampling import check_sampling, sample
from extract.settings import CHECKPOINT_EVERY, Settings, TableOptions, default_threads
from extract.table.building import Resources
from extract.table.memory import require_room
from stsg.runs.files import DamagedFileError
from stsg.runs.folder import claim_folder
from stsg.runs.progress import Progress, silent
from stsg.runs.sizes import parse_size
from stsg.runs.threads import all_cores
from stsg.synchronous.shards import MOST_SHARDS


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """A job, which can be run on files, on data in memory or on a corpus already read.

    With `table=None`, the output folder gets no table. The result depends on `threads`, the
    sampler's number of shards. That is by default the cores (up to 8) or the `scheduler`'s workers,
    or on `resume` the number that the run began with. `memory` is bytes, or a size such as "4G".
    """

    settings: Settings = Settings()
    table: TableOptions | None = TableOptions()
    reading: CorpusOptions = CorpusOptions()
    threads: int | None = None
    memory: str | int | None = None
    scheduler: str | None = None
    checkpoint_every: int = CHECKPOINT_EVERY
    resume: bool = False
    overwrite: bool = False
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= self.threads <= MOST_SHARDS:
            raise StsgError(f"--threads must be from 1 to {MOST_SHARDS}, not {self.threads}")
        if self.checkpoint_every < 1:
            raise StsgError("--checkpoint-every must be at least 1")

    def run(
        self,
        trees: Source,
        strings: Source,
        alignments: Source | None = None,
        output: str | Path | None = None,
    ) -> Run:
        links = link_directions(alignments)
        aligner = partial(
            align,
            seed=self.settings.seed,
            threads=self.threads or all_cores(),
            symmetrize=self.reading.symmetrize,
            progress=self.progress,
        )

        def read(resumed: Path | None) -> Corpus:
            self.progress("Reading the corpus", 0, None)
            # Aligning takes minutes, so a resumed run reads its inputs only for their checksums.
            if not links and (stored := resumed and _stored_corpus(resumed)):
                now = read_bitext(trees, strings, None, self.reading, _link_first_words)
                return replace(stored, checksums=now.checksums)
            corpus = read_bitext(trees, strings, alignments, self.reading, aligner)
            for sign in signs_of_trouble(corpus.bitext, check_links=bool(links)):
                logging.getLogger(__name__).warning(sign)
            return self._binarised(corpus)

        return self._run(read, output, [trees, strings, *links])

    def run_corpus(self, corpus: Corpus, output: str | Path | None = None) -> Run:
        return self._run(lambda _resumed: self._binarised(corpus), output, [])

    def _binarised(self, corpus: Corpus) -> Corpus:
        trees = binarize(corpus.bitext.trees, self.settings.binarize)
        return replace(corpus, bitext=replace(corpus.bitext, trees=trees))

    def _run(
        self,
        read: Callable[[Path | None], Corpus],
        output: str | Path | None,
        sources: Collection[object],
    ) -> Run:
        limit = None if self.memory is None else parse_size(self.memory)
        with connect(self.scheduler) as cluster:
            threads = self.threads or (len(cluster.workers()) if cluster else default_threads())
            resources = Resources(threads, limit, cluster)
            if output is not None:
                return self._run_in_folder(read, output, sources, resources)
            corpus = read(None)
            self._require_possible(corpus, resources, None)
            run = self._derive(corpus, resources, None)
            heading = {"settings": self._settings(threads), "inputs": corpus.checksums}
            return replace(run, report=heading | run.report)

    def _run_in_folder(
        self,
        read: Callable[[Path | None], Corpus],
        output: str | Path,
        sources: Collection[object],
        resources: Resources,
    ) -> Run:
        reads = [*sources, self.table and self.table.filter]
        with claim_folder(
            output, RUN, resume=self.resume, overwrite=self.overwrite, reads=reads
        ) as folder:
            request = None
            if self.table:
                request = TableRequest.prepare(self.table, self.settings, self.reading)
            threads = self.threads or folder.stored_settings.get("threads", resources.threads)
            resources = replace(resources, threads=threads)
            corpus = read(folder.path if folder.stored_settings else None)
            self._require_possible(corpus, resources, request)
            folder.begin(
                self._settings(threads) | (request.settings() if request else {}),
                corpus.checksums | (request.checksums() if request else {}),
                may_grow=["sweeps"],
                # The filter's checksum stands for it.
                may_change=["checkpoint_every", "memory", "scheduler", "filter"],
            )
            save_corpus(folder.path, corpus)
            if "links" not in corpus.checksums:
                save_links(folder.path / "links.txt", corpus.bitext, corpus.pairs_skipped)
            run = self._derive(corpus, resources, folder.path)
            if run.samples:
                self.progress("Refining the links", 0, None)
                refined = replace(run.bitext, links=run.refined_links())
                save_links(folder.path / "refined-links.txt", refined, corpus.pairs_skipped)
            facts = request.write(run, folder.path, resources, self.progress) if request else {}
            return replace(run, report=folder.finish(facts | run.report))

    def _settings(self, threads: int) -> dict[str, Any]:
        running = {
            name: getattr(self, name) for name in ("checkpoint_every", "memory", "scheduler")
        }
        return asdict(self.settings) | asdict(self.reading) | {"threads": threads} | running

    def _require_possible(
        self, corpus: Corpus, resources: Resources, request: TableRequest | None
    ) -> None:
        check_sampling(corpus.bitext, self.settings)
        if resources.memory is not None:
            shards = 0 if resources.cluster else resources.threads
            learn = bool(request and request.options.learn)
            require_room(resources.memory, corpus.bitext, self.settings, shards, learn)

    def _derive(self, corpus: Corpus, resources: Resources, folder: Path | None) -> Run:
        samples, facts = sample(
            corpus.bitext,
            self.settings,
            partial(checkpoints_in, folder),
            shards=resources.threads,
            cluster=resources.cluster,
            checkpoint_every=self.checkpoint_every,
            progress=self.progress,
        )
        results = {
            "pairs_used": len(corpus.bitext),
            "pairs_skipped": corpus.pairs_skipped,
            "skipped": corpus.skipped,
        }
        return Run(corpus.bitext, self.settings, self.reading, samples, results | facts)


def extract_grammar(
    trees: Source,
    strings: Source,
    alignments: Source | None = None,
    output: str | Path | None = None,
    **options: Any,
) -> Run:
    """Find derivations for a corpus and, given an `output` folder, store them with a table.

    Each input is a path, or an iterable with an item for each pair: an NLTK tree; a list of
    tokens; a list of (string index, tree index). Without `alignments`, the corpus is aligned.
    `options` are the fields of `Extraction`.
    """
    return Extraction(**options).run(trees, strings, alignments, output)


def _stored_corpus(folder: Path) -> Corpus | None:
    try:
        return load_corpus(folder)
    except (FileNotFoundError, DamagedFileError):
        return None


def _link_first_words(trees: Trees, _strings: Sentences) -> Links:
    first = np.zeros(len(trees), np.int32)
    return Links(np.arange(len(trees) + 1), first, first.copy())
