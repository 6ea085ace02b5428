"""Gives spelled rules their features."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from extract.settings import TableOptions
from extract.table._lexical_weights import lexical_weights
from extract.table.counting import Records
from extract.table.spelling import Spelled
from stsg.synchronous import Pairs, WordPairs
from stsg.synchronous.derivations import ghkm
from stsg.synchronous.link_counts import LinkCounts, Side, count_links
from stsg.synchronous.rules import RuleTable
from stsg.synchronous.subsets import subset

if TYPE_CHECKING:
    from extract.table.traits import TraitWeights

Wanted = Callable[[RuleTable], NDArray[np.intp]]  # chooses among rules that have no scores yet

# A side's total gains this much, kept for the rules that it was not seen in. Without it, a rule
# from one sample of one pair would have probability 1.
_UNSEEN_COUNT = 1.0
_HALF_CONFIDENT_COUNT = 2.0
_UNLINKED_PRIOR = 0.1  # a word that always has links may still be alone in a sampled rule
_RAREST_UNKNOWN_WORD_LABEL = 0.03
_PAIRS_FOR_UNKNOWN_WORDS = 50_000  # enough, and little memory


class Lexicon(NamedTuple):
    """All that scoring needs of the corpus. It grows with the vocabulary, not with the pairs."""

    labels: list[str]
    tree_words: list[str]
    string_words: list[str]
    links: LinkCounts
    unknown_word_labels: dict[str, float]

    @classmethod
    def of(cls, bitext: Bitext) -> "Lexicon":
        trees, links = bitext.trees, count_links(Pairs(bitext))
        unknown = _unknown_word_labels(bitext, links.string.occurrences)
        return cls(trees.labels, trees.words, bitext.strings.words, links, unknown)


class Scorer:
    """`by_label` is the count of all rules with each root label. Threads may share it."""

    def __init__(
        self,
        lexicon: Lexicon,
        options: TableOptions,
        by_label: NDArray[np.float64],
        learned: "TraitWeights | None" = None,
    ) -> None:
        self._options, self._learned = options, learned
        self._by_label = by_label.astype(np.float32)
        self._vocabularies = lexicon.labels, lexicon.tree_words, lexicon.string_words
        self._unknown_word_labels = lexicon.unknown_word_labels
        tree, string = lexicon.links.tree, lexicon.links.string
        self._together = WordPairs(tree.linked, string.linked, lexicon.links.together)
        self._lexicon = _total(tree), _total(string), _null(tree), _null(string)

    def table(self, rules: Records, spelled: Spelled, wanted: Wanted | None = None) -> RuleTable:
        count, *sides = (rules[name].copy() for name in ("count", "source_count", "target_count"))
        tree_count, string_count = self._options.direction.orient(*sides)
        table = RuleTable(
            *self._vocabularies,
            *spelled,
            count=count,
            tree_count=tree_count,
            string_count=string_count,
            features={},
            unknown_word_labels=self._unknown_word_labels,
        )
        if wanted:
            chosen = wanted(table)
            table, rules = table.select(chosen), rules.take(chosen)
        table = self._scored(table)
        if not self._learned:
            return table
        # Traits read the counts as they were in learning, whatever `ghkm_weight` is now.
        usual = rules["usual_count"].copy(), rules["usual_source_count"].copy()
        return self._learned.added_to(table, usual)

    def _scored(self, table: RuleTable) -> RuleTable:
        count, smoothed = table.count, self._options.scores == "smoothed"
        unseen = _UNSEEN_COUNT * smoothed
        lexical = lexical_weights(table, self._together, *self._lexicon)
        features = {
            "string_given_tree": np.log(count / (table.tree_count + unseen)),
            "tree_given_string": np.log(count / (table.string_count + unseen)),
            "lexical_string_given_tree": lexical[0],
            "lexical_tree_given_string": lexical[1],
            "rule_given_root": np.log(count / self._by_label[table.roots()]),
        }
        if smoothed:
            features["confidence"] = np.log(count / (count + _HALF_CONFIDENT_COUNT))
        return replace(table, features=features)


def _total(side: Side) -> NDArray[np.float64]:
    return side.links + side.unlinked


def _null(side: Side) -> NDArray[np.float64]:
    unlinked: NDArray[np.float64] = side.unlinked + _UNLINKED_PRIOR
    return unlinked / float(unlinked.sum())


def _unknown_word_labels(bitext: Bitext, occurrences: NDArray[np.float64]) -> dict[str, float]:
    """The labels of the nodes that span just one word, and that one among the rarest."""
    last, _ = subset(bitext, slice(-_PAIRS_FOR_UNKNOWN_WORDS, None))
    trees, strings, derivations = last.trees, last.strings, ghkm(last)
    nodes = np.flatnonzero(derivations[:, 1] - derivations[:, 0] == 1)
    if not len(nodes):
        return {}
    pairs = np.searchsorted(trees.start, nodes, side="right") - 1
    words = strings.word[strings.start[pairs] + derivations[nodes, 0]]
    uses = occurrences[words]
    labels = trees.label[nodes[uses == uses.min()]]
    shares = np.bincount(labels) / len(labels)
    common = np.flatnonzero(shares >= min(_RAREST_UNKNOWN_WORD_LABEL, shares.max()))
    return {trees.labels[label]: float(shares[label]) for label in common}
