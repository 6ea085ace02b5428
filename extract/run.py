"""A run: a corpus and its derivations. It does not depend on the direction of translation."""

from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from corpora.bitext import Bitext, Links, Sentences, Trees
from corpora.convert import link_lines
from corpora.errors import StsgError
from corpora.options import CorpusOptions
from corpora.reading import Corpus
from extract.sampling import restore
from extract.settings import Settings, fields_of
from stsg.runs.checkpoints import Checkpoints
from stsg.runs.files import Format, atomic_file, load_arrays, save_arrays
from stsg.runs.folder import read_report
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.relinking import refined_links
from stsg.synchronous.subsets import count_views

RUN = Format("stsg-extraction", 1)
_CORPUS = Format("stsg-corpus", 1)
_CHECKPOINT = Format("stsg-extraction-checkpoint", 1)
_CORPUS_FILE = "corpus.npz"
_PARTS = {"trees": Trees, "strings": Sentences, "links": Links}


@dataclass(frozen=True)
class Run:
    """What `extract_grammar` returns and `Run.load` reads."""

    bitext: Bitext  # binarised
    settings: Settings
    reading: CorpusOptions
    samples: list[Derivations]  # oldest first; none for GHKM
    report: dict[str, Any]  # as in report.json

    def refined_links(self) -> Links:
        """The word links after sampling; a GHKM run's are those that it was given."""
        return refined_links(self.bitext, self.samples)

    @classmethod
    def load(cls, folder: str | Path) -> "Run":
        """Read a finished run. The files that it was made from are not needed."""
        folder = Path(folder)
        report = read_report(folder, RUN)
        settings = Settings(**fields_of(Settings, report["settings"]))
        reading = CorpusOptions(**fields_of(CorpusOptions, report["settings"]))
        bitext, sweeps = load_corpus(folder).bitext, len(report["sweeps"])
        samples = restore(partial(checkpoints_in, folder), count_views(bitext), settings, sweeps)
        if samples is None:
            raise StsgError(
                f"the last checkpoint in {folder} is damaged or missing; "
                "repeat the extraction with --resume to make it again"
            )
        return cls(bitext, settings, reading, samples, report)


def checkpoints_in(folder: Path | None, view: int = 0) -> Checkpoints:
    """Each holds the samples kept so far, by sweep; the last of them is the sampler's state."""
    name = f"checkpoints/view-{view + 1}" if view else "checkpoints"
    return Checkpoints(folder and folder / name, _CHECKPOINT)


def save_corpus(folder: Path, corpus: Corpus) -> None:
    facts: dict[str, Any] = {"skipped": corpus.skipped, "checksums": corpus.checksums}
    arrays = {"position": corpus.bitext.position}
    for part in _PARTS:
        for name, value in vars(getattr(corpus.bitext, part)).items():
            if isinstance(value, list):
                facts[f"{part}.{name}"] = value
            else:
                arrays[f"{part}.{name}"] = value
    save_arrays(folder / _CORPUS_FILE, _CORPUS, facts, arrays)


def save_links(path: Path, bitext: Bitext, skipped: int) -> None:
    """A line of `i-j`, string index first, for each pair of the input; a skipped one's is blank."""
    with atomic_file(path) as file:
        file.writelines(f"{line}\n".encode() for line in link_lines(bitext, len(bitext) + skipped))


def load_corpus(folder: Path) -> Corpus:
    facts, arrays = load_arrays(folder / _CORPUS_FILE, _CORPUS)
    stored = facts | arrays
    parts = {
        part: kind(**{each.name: stored[f"{part}.{each.name}"] for each in fields(kind)})
        for part, kind in _PARTS.items()
    }
    bitext = Bitext(**parts, position=arrays["position"])
    return Corpus(bitext, facts["skipped"], facts["checksums"])
