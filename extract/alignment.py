"""Links for a corpus that came without them, from `stsg.alignment`."""

from pathlib import Path

from corpora.arrays import tree_yields
from corpora.bitext import Links, Sentences, Trees
from corpora.options import CorpusOptions, Symmetrization
from stsg.alignment.posteriors import Posteriors
from stsg.alignment.settings import AlignmentSettings
from stsg.alignment.training import CHECKPOINT, Training
from stsg.runs.checkpoints import Checkpoints
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool


def align(
    trees: Sentences | Trees,
    sentences: Sentences,
    *,
    threads: int | None = None,
    symmetrize: Symmetrization = CorpusOptions.symmetrize,
    progress: Progress = silent,
    checkpoints: Path | None = None,
    seed: int | None = None,
) -> Links:
    """Link the words of the tree side with the strings'. The links do not depend on `threads`.

    A failed parse or an empty sentence gets none. Given a folder of `checkpoints`, the aligner
    goes on from where it was stopped.
    """
    posteriors = _posteriors(trees, sentences, threads, progress, checkpoints)
    return posteriors.links(AlignmentSettings(symmetrize))


def link_sets(
    trees: Sentences | Trees,
    sentences: Sentences,
    *,
    threads: int | None = None,
    symmetrize: Symmetrization = CorpusOptions.symmetrize,
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> list[Links]:
    """The sets of links that extraction pools its counts over. The first is that of `align`."""
    posteriors = _posteriors(trees, sentences, threads, progress, checkpoints)
    return [posteriors.links(AlignmentSettings(symmetrize))]


def _posteriors(
    trees: Sentences | Trees,
    sentences: Sentences,
    threads: int | None,
    progress: Progress,
    checkpoints: Path | None,
) -> Posteriors:
    leaves = tree_yields(trees) if isinstance(trees, Trees) else trees
    with ThreadPool(threads) as pool:
        training = Training(sentences, leaves, pool)
        training.run(Checkpoints(checkpoints, CHECKPOINT), progress)
    return training.posteriors()
