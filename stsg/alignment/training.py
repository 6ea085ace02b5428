"""Trains the two directions together, by agreement (Liang, Taskar and Klein 2006).

Each iteration counts a link by the product of its two posteriors, so the directions share one
table, and a link that only one believes in fades. The state is the posteriors themselves and the
jumps: the table is counted from them, and they say what to leave out when a pair is scored.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from corpora.bitext import Sentences
from corpora.errors import StsgError
from stsg.alignment.expectation import Counted, Counts, Expectation, blocks_of
from stsg.alignment.model import AlignmentModel
from stsg.alignment.posteriors import Posteriors
from stsg.alignment.side import Side, usable_pairs
from stsg.runs.checkpoints import Checkpoints, run_sweeps
from stsg.runs.files import Format
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool

CHECKPOINT = Format("stsg-alignment-checkpoint", 1)

# The first iterations only find the frequent words' links, and keep nearly every link. So on a
# large corpus they see a sample, of about this many blocks.
_SAMPLE_BLOCKS = 60

_JUMP_CLASSES = 302  # the start, the most frequent words, and the rest
_JUMP_REACH = 10
_JUMP_ALPHA = 50  # draws each class toward the jumps of all words
_BLOCKS_COUNTED_AT_ONCE = 16


class Variant(NamedTuple):
    """What is trained, and for how long."""

    stage: str  # what progress calls it
    stems: bool  # whether words back off to them
    agreement: bool  # whether a link counts by the product of its posteriors, or by their mean
    model_1_iterations: int
    sample_iterations: int
    iterations: int  # in all


BEST = Variant("Aligning words", True, True, 3, 5, 8)
# Worse by itself, but it errs elsewhere, so its links give rules that the best ones do not.
WHOLE_WORDS = Variant("Aligning whole words", False, False, 2, 3, 5)


class Training:
    """A corpus and the state of its alignment. `run` it, then take `posteriors` or `model`."""

    def __init__(
        self, source: Sentences, target: Sentences, pool: ThreadPool, variant: Variant = BEST
    ) -> None:
        usable = usable_pairs(source, target)
        self._source, self._target = Side(source, usable), Side(target, usable)
        self._pool, self._variant = pool, variant
        self._blocks = blocks_of(self._source, self._target)
        self._history: list[dict[str, Any]] = []
        self._posteriors = {block: Posteriors.empty(len(block)) for block in self._blocks}
        near_next_word = 1 / (1 + abs(np.arange(-_JUMP_REACH, _JUMP_REACH + 1) - 1))
        self._jumps = np.tile(near_next_word, (2, _JUMP_CLASSES, 1)).astype(np.float32)
        self.checksums = {"source": _checksum(self._source), "target": _checksum(self._target)}

    def run(self, checkpoints: Checkpoints, progress: Progress = silent) -> None:
        """Go on from the latest checkpoint, if there is one, to the last iteration."""
        if stored := checkpoints.latest():
            if stored.facts["checksums"] != self.checksums:
                raise StsgError("the aligner's checkpoints are of another corpus")
            self._history, self._jumps = stored.facts["history"], stored.arrays.pop("jumps")
            whole = Posteriors(**stored.arrays)
            self._posteriors = {block: whole.part(block) for block in self._blocks}
            del stored, whole  # so that the arrays go once every block is replaced

        def save() -> None:
            if checkpoints:
                facts = {"history": self._history, "checksums": self.checksums}
                arrays = vars(self.posteriors()) | {"jumps": self._jumps}
                checkpoints.save(len(self._history), facts, arrays)

        run_sweeps(
            self._history,
            self._variant.iterations,
            self._iterate,
            save,
            checkpoint_every=1,
            progress=progress,
            stage=self._variant.stage,
        )

    def posteriors(self) -> Posteriors:
        return Posteriors.joined(list(self._posteriors.values()))

    def model(self) -> AlignmentModel:
        words = self._source.words, self._target.words
        return AlignmentModel(*words, self._count(len(self._history)), self._jumps)

    def _iterate(self, number: int) -> dict[str, float]:
        jumps = self._jumps if number > self._variant.model_1_iterations else None
        expectation = Expectation(
            self._source,
            self._target,
            self._count(number - 1),
            jumps,
            self._pool,
            self._variant.stems,
        )
        counted = set(self._blocks_in(number - 1))

        def update(block: range) -> tuple[NDArray[np.float64], float]:
            own = self._counted(block, number - 1) if block in counted else None
            self._posteriors[block], expected, log_likelihood = expectation.of(block, own)
            return expected, log_likelihood

        total, log_likelihood = np.zeros(()), 0.0
        for expected, each in self._pool.map(update, self._blocks_in(number)):
            total, log_likelihood = total + expected, log_likelihood + each
        if jumps is None:
            return {}
        self._jumps = _estimated_jumps(total)
        return {"log_likelihood_ratio": log_likelihood}

    def _blocks_in(self, iteration: int) -> list[range]:
        if iteration > self._variant.sample_iterations:
            return self._blocks
        return self._blocks[:: max(1, len(self._blocks) // _SAMPLE_BLOCKS)] if iteration else []

    def _counted(self, block: range, iteration: int) -> Counted:
        found = self._posteriors[block]
        if not self._variant.agreement:
            return Counted(found.start, found.source, found.target, found.mean())
        weight = found.forward.astype(np.float32) * found.reverse
        # Model 1's posteriors are so flat that their products would be lost beside the prior.
        weight = weight if iteration > self._variant.model_1_iterations else np.sqrt(weight)
        return Counted(found.start, found.source, found.target, weight)

    def _count(self, iteration: int) -> Counts:
        """The M step for the words, from the posteriors that `iteration` left."""
        shape = len(self._source.words), len(self._target.words)

        def count(blocks: list[range]) -> Counts:
            found = (self._word_links(block, iteration) for block in blocks)
            weight, source, target, *words = map(np.concatenate, zip(*found, strict=True))
            links = sparse.csr_array((weight, (source, target)), shape=shape)
            return Counts(links, *map(_frequencies, words, shape))

        blocks, step = self._blocks_in(iteration), _BLOCKS_COUNTED_AT_ONCE
        groups = [blocks[at : at + step] for at in range(0, len(blocks), step)]
        parts = list(self._pool.map(count, groups))
        while len(parts) > 1:
            parts = list(
                self._pool.map(_added, [parts[at : at + 2] for at in range(0, len(parts), 2)])
            )
        return (
            parts[0]
            if parts
            else Counts(sparse.csr_array(shape, dtype="f4"), *map(np.zeros, shape))
        )

    def _word_links(self, block: range, iteration: int) -> tuple[NDArray[Any], ...]:
        """Each link's weight, source word and target word; then all the words of each side."""
        start, i, j, weight = self._counted(block, iteration)
        source, target = self._source.sentences(block), self._target.sentences(block)
        return (
            weight,
            source.word[np.repeat(source.start[:-1], np.diff(start)) + i],
            target.word[np.repeat(target.start[:-1], np.diff(start)) + j],
            source.word,
            target.word,
        )


def _frequencies(word: NDArray[np.int32], words: int) -> NDArray[np.float64]:
    return np.bincount(word, minlength=words).astype(np.float64)


def _added(parts: list[Counts]) -> Counts:
    return Counts(*(sum(rest, first) for first, *rest in zip(*parts, strict=True)))


def _estimated_jumps(expected: NDArray[np.float64]) -> NDArray[np.float32]:
    """The M step for the jumps."""
    of_words = expected[:, 1:].sum(axis=1, keepdims=True) + 1
    smoothed = expected + _JUMP_ALPHA * of_words / of_words.sum(axis=2, keepdims=True)
    jumps: NDArray[np.float32] = (smoothed / smoothed.sum(axis=2, keepdims=True)).astype(np.float32)
    return jumps


def _checksum(side: Side) -> str:
    digest = hashlib.sha256("\n".join(side.words).encode())
    digest.update(side.start.data)
    digest.update(side.word.data)
    return digest.hexdigest()
