"""The built-in decoder: turns inputs into the grammar's numbers, and shares them among threads."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import LifoQueue
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import starts, tree_lengths
from corpora.bitext import MAX_NODES, MAX_WORDS, ROOT_LABEL, Sentences, Trees
from corpora.errors import StsgError
from decoder_io.decoder._chart import ChartParser
from decoder_io.decoder._cube import Cube
from decoder_io.decoder._kbest import Lists
from decoder_io.decoder._parse import Parser, TreeParser
from decoder_io.decoder._rules import Rules
from decoder_io.decoder.grammar import Grammar
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.model import CompiledModel, NgramModel, places
from decoder_io.tuning.protocol import NBest
from decoder_io.weights import DECODER_FEATURES, TreeSide, Weights
from stsg.synchronous.rules import RuleTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Derivation = list[dict[str, Any]]

_DEFAULTS = SearchSettings()
_BATCH_SENTENCES = 16
_ABSENT = -1


class Decoder:
    """A grammar and a language model. What it learns of the rules speeds up every later call.

    A `frugal` decoder keeps little of that, which suits inputs that are translated only once.
    """

    def __init__(
        self,
        table: RuleTable | Grammar,
        lm: NgramModel | CompiledModel,
        tree_side: TreeSide,
        settings: SearchSettings = _DEFAULTS,
        threads: int = 1,
        frugal: bool = False,
    ) -> None:
        if threads < 1:
            raise StsgError(f"--threads must be at least 1, not {threads}")
        grammar = table if isinstance(table, Grammar) else Grammar.from_table(table, tree_side)
        lm = lm.compiled if isinstance(lm, NgramModel) else lm
        self.grammar, self.lm, self.settings, self.threads = grammar, lm, settings, threads
        self.feature_names = (*grammar.features, *DECODER_FEATURES)
        self._labels = {label: i for i, label in enumerate(grammar.labels)}
        self._frugal = frugal
        self._lm_word = lm.ids(grammar.target_words)
        self._idle: LifoQueue[tuple[Rules, Cube] | None] = LifoQueue()
        for _ in range(threads):
            self._idle.put(None)

    def prepare(self, source: Trees | Sentences) -> "Prepared":
        """Bind the decoder to inputs: trees binarised as the table's were, or sentences."""
        if isinstance(source, Trees) != (self.grammar.tree_side == "source"):
            raise StsgError("tree-to-string translates trees, and string-to-tree sentences")
        _refuse_overlong(source)
        copied = places(source.words, self.grammar.target_words)
        new = np.flatnonzero(copied == _ABSENT)
        copied[new] = len(self.grammar.target_words) + np.arange(len(new))

        def by_position(by_word: Any) -> NDArray[np.int32]:
            return np.append(by_word, _ABSENT).astype(np.int32)[source.word]  # NO_WORD is the last

        label = size = np.empty(0, np.int32)
        if isinstance(source, Trees):
            label, size = places(source.labels, self.grammar.labels)[source.label], source.size
        return Prepared(
            decoder=self,
            output_words=self.grammar.target_words + [source.words[index] for index in new],
            start=source.start,
            word=by_position(places(source.words, self.grammar.source_words)),
            copied_word=by_position(copied),
            lm_word=by_position(self.lm.ids(source.words)),
            label=label,
            size=size,
        )

    def decode(
        self, source: "Prepared", weights: Weights, size: int, trace: bool
    ) -> list[NDArray[Any]]:
        """What `Lists.arrays` gives, for all the inputs."""
        for name, weight in weights.items():
            if name not in self.feature_names:
                known = ", ".join(self.feature_names)
                raise StsgError(f"there is no feature {name!r}; the features are {known}")
            if not abs(weight) <= 1e9:
                raise StsgError(f"the weight of {name!r} must be within ±1e9, not {weight}")
        if size < 1:
            raise StsgError(f"--n-best must be at least 1, not {size}")
        vector = [weights.get(name, 0.0) for name in self.feature_names]
        count = len(source.start) - 1

        def decode_batch(first: int) -> tuple[NDArray[Any], ...]:
            worker, intact = self._idle.get(), None
            try:
                rules, cube = worker or self._new_worker()
                rules.set_weights(vector)
                parser, lists = self._parser(cube, source), Lists(cube)
                for index in range(first, min(first + _BATCH_SENTENCES, count)):
                    parser.parse(index)
                    lists.gather(min(size, 2**30), trace)
                if self._frugal:
                    rules.trim()
                intact = rules, cube
                return lists.arrays()
            finally:
                self._idle.put(intact)  # one that failed half way is not used again

        with ThreadPoolExecutor(self.threads) as pool:
            batches = list(pool.map(decode_batch, range(0, count or 1, _BATCH_SENTENCES)))
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]

    def _new_worker(self) -> tuple[Rules, Cube]:
        rules = Rules(self.grammar, self.lm.automaton, self._lm_word)
        return rules, Cube(rules)

    def _parser(self, cube: Cube, source: "Prepared") -> Parser:
        if self.grammar.tree_side == "source":
            return TreeParser(cube, source, self.settings)
        spare_label = len(self._labels)  # no rule takes it, but glue does
        costs = {
            self._labels.get(label, spare_label): 1 - math.log(share)
            for label, share in sorted(self.grammar.unknown_word_labels.items())
            if share > 0
        }
        root = self._labels.get(ROOT_LABEL, _ABSENT)
        return ChartParser(
            cube, source, self.settings, spare_label + 1, root, costs or {spare_label: 1.0}
        )


@dataclass(frozen=True)
class Prepared:
    """Inputs bound to a decoder, as the kernels read them: see Parser in _parse.pxd."""

    decoder: Decoder
    output_words: list[str]
    start: NDArray[np.int64]
    word: NDArray[np.int32]
    copied_word: NDArray[np.int32]
    lm_word: NDArray[np.int32]
    label: NDArray[np.int32]
    size: NDArray[np.int32]

    def n_best(self, weights: Weights, size: int) -> NBest:
        """From 1 to `size` distinct translations of each input. A weight not given is 0."""
        return self._lists(*self.decoder.decode(self, weights, size, trace=False)[:-1])

    def derive(self, weights: Weights, size: int) -> tuple[NBest, Iterator[Derivation]]:
        """The n-best lists, and each translation's rules in preorder."""
        *lists, steps = self.decoder.decode(self, weights, size, trace=True)
        return self._lists(*lists), self._derivations(steps.reshape(-1, 5))

    def rule_uses(self, weights: Weights, size: int) -> tuple[NBest, "csr_array[np.float32]"]:
        """The n-best lists, and how often each translation uses each of the grammar's rules."""
        from scipy.sparse import csr_array

        *arrays, steps = self.decoder.decode(self, weights, size, trace=True)
        lists = self._lists(*arrays)
        rule, _, arity = steps.reshape(-1, 5).T[:3]
        # A derivation in preorder ends at the step that leaves one more finished than begun.
        finished = np.maximum.accumulate(np.cumsum(1 - arity, dtype=np.int32)).clip(0)
        translation = np.insert(finished[:-1], 0, 0)[rule != _ABSENT]
        entries = np.ones(len(translation), np.float32), (translation, rule[rule != _ABSENT])
        return lists, csr_array(entries, (len(lists.translations), len(self.decoder.grammar.label)))

    def _lists(self, *arrays: NDArray[Any]) -> NBest:
        sizes, lengths, words, features = arrays
        names = self.decoder.feature_names
        text = Sentences(self.output_words, starts(lengths), words)
        return NBest(names, starts(sizes), text, features.reshape(-1, len(names)))

    def _derivations(self, steps: NDArray[np.int32]) -> Iterator[Derivation]:
        derivation: Derivation = []
        depths: list[int] = []  # of the steps still to come
        for step in steps:
            rule, copied, arity, first, end = step.tolist()
            is_goal = not depths
            depth = 0 if is_goal else depths.pop()
            what: dict[str, Any] = {}
            if rule != _ABSENT:
                what = self.decoder.grammar.spell(rule)
            elif copied != _ABSENT:
                what = {"copied": self.output_words[copied]}
            elif arity and not is_goal and self.decoder.grammar.tree_side == "source":
                what = {"glue": arity}
            if what:
                derivation.append({"depth": depth, "span": [first, end], **what})
            depths += [depth + bool(what)] * arity
            if not depths:
                yield derivation
                derivation = []


def _refuse_overlong(source: Trees | Sentences) -> None:
    sizes = np.diff(source.start)
    words = tree_lengths(source) if isinstance(source, Trees) else sizes
    for index in np.flatnonzero((words > MAX_WORDS) | (sizes > MAX_NODES))[:1]:
        raise StsgError(
            f"input {index + 1} is over the limit of {MAX_WORDS:,} words or {MAX_NODES:,} nodes; "
            "split it into sentences"
        )
