"""The built-in decoder: turns inputs into the grammar's numbers, and shares them among threads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from queue import LifoQueue
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import starts, tree_lengths
from corpora.bitext import MAX_NODES, MAX_WORDS, Sentences, Trees
from corpora.brackets import plain_brackets
from corpora.declarations import check_option
from corpora.direction import TreeSide
from corpora.errors import StsgError
from decoder_io.decoder._chart import ChartParser
from decoder_io.decoder._cube import Cube
from decoder_io.decoder._kbest import Lists
from decoder_io.decoder._options import Options
from decoder_io.decoder._rules import Rules
from decoder_io.decoder._tree import TreeParser
from decoder_io.decoder.features import StatefulFeature, stateful_features
from decoder_io.decoder.grammar import Grammar
from decoder_io.decoder.settings import ListSize, SearchSettings
from decoder_io.ngram.model import CompiledModel, NgramModel
from decoder_io.ngram.vocabulary import ABSENT, Vocabulary, places
from decoder_io.tuning.protocol import NBest
from decoder_io.weights import DECODER_FEATURES, LOOSE_FEATURES, Weights
from stsg.runs.options import Threads
from stsg.runs.threads import ThreadPool
from stsg.synchronous.rules import RuleTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Derivation = list[dict[str, Any]]

_DEFAULTS = SearchSettings()
_BATCH_WORDS = 200  # or nodes; a thread takes whole inputs of about this many at a time
# What each thread may keep of the rules that it has met. Starting again costs time in step with the
# grammar's size, so a frugal decoder's share grows with that too.
_KEPT_BYTES, _FRUGAL_BYTES, _FRUGAL_BYTES_A_RULE = 384 << 20, 16 << 20, 32
_KEPT_BY_ALL_THREADS = 2 << 30


def feature_names(grammar: Grammar, lm: CompiledModel, settings: SearchSettings) -> tuple[str, ...]:
    """Those that a translation has."""
    return _in_use(_kernel_features(grammar, stateful_features(lm)), grammar, settings)


def _kernel_features(grammar: Grammar, stateful: list[StatefulFeature]) -> tuple[str, ...]:
    """In the order of _options.pxd."""
    further = [feature.name for feature in stateful[1:]]
    return (*grammar.features, *DECODER_FEATURES, *LOOSE_FEATURES, *further)


def _in_use(names: Sequence[str], grammar: Grammar, settings: SearchSettings) -> tuple[str, ...]:
    unused = () if settings.loose and grammar.direction.reads_trees else LOOSE_FEATURES
    return tuple(name for name in names if name not in unused)


class _Found(NamedTuple):
    """What `Lists.arrays` gives."""

    list_sizes: NDArray[np.int32]
    lengths: NDArray[np.int32]
    words: NDArray[np.int32]
    features: NDArray[np.float32]
    rule_counts: NDArray[np.int32]
    rules: NDArray[np.int32]
    steps: NDArray[np.int32]  # only if traced


class _Worker(NamedTuple):
    options: Options
    tries: list[Rules]  # one for each index in use
    cube: Cube

    def trim(self, most_bytes: int) -> None:
        """Forget the rules that it has met, if they take more room than this."""
        parts: list[Options | Rules] = [self.options, *self.tries]
        if sum(part.bytes_used() for part in parts) > most_bytes:
            for part in parts:
                part.clear()


class Decoder:
    """A grammar and a language model. What it learns of the rules speeds up every later call.

    A `frugal` decoder keeps little of that, which suits trees that are translated only once.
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
        check_option("threads", threads, Threads)
        grammar = table if isinstance(table, Grammar) else Grammar.from_table(table, tree_side)
        lm = lm.compiled if isinstance(lm, NgramModel) else lm
        self.grammar, self.lm, self.settings, self.threads = grammar, lm, settings, threads
        self._stateful = stateful_features(lm)
        self._indexes = grammar.indexes(settings.loose, threads)
        self._columns = _kernel_features(grammar, self._stateful)
        self.feature_names = _in_use(self._columns, grammar, settings)
        little = max(_FRUGAL_BYTES, _FRUGAL_BYTES_A_RULE * len(grammar.label))
        share = min(_KEPT_BYTES, max(_FRUGAL_BYTES, _KEPT_BY_ALL_THREADS // threads))
        self._kept_bytes = min(little, share) if frugal else share
        self._source_words = Vocabulary(grammar.source_words)
        self._target_words = Vocabulary(grammar.target_words)
        self._output_words = self._written(grammar.target_words)
        self._target_codes = self._codes(grammar.target_words)
        self._idle: LifoQueue[_Worker | None] = LifoQueue()
        for _ in range(threads):
            self._idle.put(None)

    def prepare(self, source: Trees | Sentences) -> "Prepared":
        """Bind the decoder to inputs: trees binarised as the table's were, or sentences."""
        if isinstance(source, Trees) != self.grammar.direction.reads_trees:
            raise StsgError("tree-to-string translates trees, and string-to-tree sentences")
        _refuse_overlong(source)
        copied = self._target_words.places(source.words)
        new = np.flatnonzero(copied == ABSENT)
        copied[new] = len(self._output_words) + np.arange(len(new))

        def by_position(by_word: NDArray[np.int32]) -> NDArray[np.int32]:
            no_word = np.full((1, *by_word.shape[1:]), ABSENT, np.int32)  # NO_WORD indexes the last
            return np.concatenate([by_word, no_word])[source.word]

        label = size = np.empty(0, np.int32)
        if isinstance(source, Trees):
            label, size = places(source.labels, self.grammar.labels)[source.label], source.size
        return Prepared(
            decoder=self,
            output_words=self._output_words + self._written([source.words[i] for i in new]),
            start=source.start,
            word=by_position(self._source_words.places(source.words)),
            copied_word=by_position(copied),
            codes=by_position(self._codes(source.words)),
            label=label,
            size=size,
        )

    def decode(self, source: "Prepared", weights: Weights, size: int, trace: bool) -> _Found:
        for name, weight in weights.items():
            if name not in self.feature_names:
                known = ", ".join(self.feature_names)
                raise StsgError(f"there is no feature {name!r}; the features are {known}")
            if not abs(weight) <= 1e9:
                raise StsgError(f"the weight of {name!r} must be within ±1e9, not {weight}")
        check_option("n_best", size, ListSize)
        vector = [weights.get(name, 0.0) for name in self._columns]
        parser_class = TreeParser if self.grammar.direction.reads_trees else ChartParser

        def decode_batch(inputs: NDArray[np.int64]) -> tuple[NDArray[Any], ...]:
            worker, intact = self._idle.get(), None
            try:
                options, tries, cube = worker = worker or self._new_worker()
                options.set_weights(vector)
                parser, lists = parser_class(cube, source, *tries), Lists(cube)
                for index in inputs.tolist():
                    parser.parse(index)
                    lists.gather(size, trace)
                worker.trim(self._kept_bytes)
                intact = worker
                return lists.arrays()
            finally:
                self._idle.put(intact)  # one that failed half way is not used again

        cuts = np.flatnonzero(np.diff(source.start[:-1] // _BATCH_WORDS)) + 1
        with ThreadPool(self.threads) as pool:
            batches = list(pool.map(decode_batch, np.split(np.arange(len(source.start) - 1), cuts)))
        found = _Found._make(map(np.concatenate, zip(*batches, strict=True)))
        in_use = np.isin(self._columns, self.feature_names)
        return found._replace(features=found.features.reshape(-1, len(in_use)).compress(in_use, 1))

    def _written(self, words: list[str]) -> list[str]:
        """A tree's words are output with brackets in place of the treebank's names for them."""
        if self.grammar.direction.reads_trees:
            return words
        return [plain_brackets(word) if "-" in word else word for word in words]

    def _codes(self, words: Sequence[str]) -> NDArray[np.int32]:
        return np.column_stack([feature.codes(words) for feature in self._stateful])

    def _new_worker(self) -> _Worker:
        stateful = [feature.for_thread() for feature in self._stateful]
        options = Options(self.grammar, stateful, self._target_codes)
        tries = [Rules(self.grammar, index, options) for index in self._indexes]
        return _Worker(options, tries, Cube(options))


@dataclass(frozen=True)
class Prepared:
    """Inputs bound to a decoder, as the kernels read them: see Parser in _parse.pxd."""

    decoder: Decoder
    output_words: list[str]
    start: NDArray[np.int64]
    word: NDArray[np.int32]
    copied_word: NDArray[np.int32]
    codes: NDArray[np.int32]
    label: NDArray[np.int32]
    size: NDArray[np.int32]

    def n_best(self, weights: Weights, size: int) -> NBest:
        """From 1 to `size` distinct translations of each input. A weight not given is 0."""
        return self._lists(self.decoder.decode(self, weights, size, trace=False))

    def derive(self, weights: Weights, size: int) -> tuple[NBest, Iterator[Derivation]]:
        """The n-best lists, and each translation's rules in preorder."""
        found = self.decoder.decode(self, weights, size, trace=True)
        return self._lists(found), self._derivations(found.steps.reshape(-1, 5))

    def rule_uses(self, weights: Weights, size: int) -> tuple[NBest, "csr_array[np.float32]"]:
        """The n-best lists, and how often each translation uses each of the grammar's rules."""
        from scipy.sparse import csr_array

        found = self.decoder.decode(self, weights, size, trace=False)
        start = starts(found.rule_counts).astype(np.int32)
        rows = np.ones(len(found.rules), np.float32), found.rules, start
        return self._lists(found), csr_array(
            rows, (len(start) - 1, len(self.decoder.grammar.label))
        )

    def _lists(self, found: _Found) -> NBest:
        text = Sentences(self.output_words, starts(found.lengths), found.words)
        return NBest(self.decoder.feature_names, starts(found.list_sizes), text, found.features)

    def _derivations(self, steps: NDArray[np.int32]) -> Iterator[Derivation]:
        derivation: Derivation = []
        depths: list[int] = []  # of the steps still to come
        for step in steps:
            rule, copied, arity, first, end = step.tolist()
            is_goal = not depths
            depth = 0 if is_goal else depths.pop()
            what: dict[str, Any] = {}
            if rule != ABSENT:
                what = self.decoder.grammar.spell(rule)
            elif copied != ABSENT:
                what = {"copied": self.output_words[copied]}
            elif arity and not is_goal and self.decoder.grammar.direction.reads_trees:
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
