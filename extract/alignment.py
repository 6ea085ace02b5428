"""Links for a corpus that came without them, from `stsg.alignment`."""

from pathlib import Path

from corpora.arrays import tree_yields
from corpora.bitext import Links, Sentences, Trees
from corpora.options import CorpusOptions, Symmetrization
from stsg.alignment.settings import AlignmentSettings
from stsg.alignment.training import BEST, CHECKPOINT, WHOLE_WORDS, Training, Variant
from stsg.runs.checkpoints import Checkpoints
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool

POOLED = (BEST, WHOLE_WORDS)  # each costs a chain of the sampler


def align(
    trees: Sentences | Trees,
    sentences: Sentences,
    *,
    threads: int | None = None,
    symmetrize: Symmetrization = CorpusOptions.symmetrize,
    progress: Progress = silent,
    checkpoints: Path | None = None,
    variant: Variant = BEST,
) -> Links:
    """Link the words of the tree side with the strings'. The links do not depend on `threads`.

    A failed parse or an empty sentence gets none. Given a folder of `checkpoints`, the aligner
    goes on from where it was stopped.
    """
    leaves = tree_yields(trees) if isinstance(trees, Trees) else trees
    with ThreadPool(threads) as pool:
        training = Training(sentences, leaves, pool, variant)
        training.run(Checkpoints(checkpoints, CHECKPOINT), progress)
    return training.posteriors().links(AlignmentSettings(symmetrize))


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
    return [
        align(
            trees,
            sentences,
            threads=threads,
            symmetrize=symmetrize,
            progress=progress,
            checkpoints=checkpoints and checkpoints / str(number),
            variant=variant,
        )
        for number, variant in enumerate(POOLED)
    ]
