"""Spells counted rules, and gives them their features."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from extract.run import Run
from extract.settings import TableOptions
from extract.table._lexical_weights import lexical_weights
from extract.table.counting import Records
from stsg.synchronous import Pairs, RuleSpeller, WordPairs
from stsg.synchronous.derivations import Derivations, ghkm
from stsg.synchronous.link_counts import Side, count_links
from stsg.synchronous.rules import RuleShape, RuleTable

if TYPE_CHECKING:
    from extract.table.traits import TraitWeights

# A side's total gains this much, kept for the rules that it was not seen in. Without it, a rule
# from one sample of one pair would have probability 1.
_UNSEEN_COUNT = 1.0
_HALF_CONFIDENT_COUNT = 2.0
_UNLINKED_PRIOR = 0.1  # a word that always has links may still be alone in a sampled rule
_RAREST_UNKNOWN_WORD_LABEL = 0.03
_PAIRS_FOR_UNKNOWN_WORDS = 50_000  # enough, and little memory


class Scorer:
    """`by_label` is the count of all rules with each root label."""

    def __init__(
        self,
        run: Run,
        options: TableOptions,
        shape: RuleShape,
        by_label: NDArray[np.float64],
        learned: "TraitWeights | None" = None,
    ) -> None:
        self._bitext, self._options, self._learned = run.bitext, options, learned
        self._by_label = by_label.astype(np.float32)
        pairs, start = Pairs(run.bitext), ghkm(run.bitext)
        self._speller = RuleSpeller(pairs, [start, *run.samples], shape)
        links = count_links(pairs)
        tree, string = links.tree, links.string
        self._unknown_word_labels = _unknown_word_labels(run.bitext, start, string.occurrences)
        self._together = WordPairs(tree.linked, string.linked, links.together)
        self._lexicon = *map(_total, (tree, string)), *map(_null, (tree, string))

    def table(self, rules: Records) -> RuleTable:
        trees, strings = self._bitext.trees, self._bitext.strings
        count, *sides = (rules[name].copy() for name in ("count", "source_count", "target_count"))
        tree_count, string_count = self._options.direction.orient(*sides)
        table = RuleTable(
            trees.labels,
            trees.words,
            strings.words,
            *self._speller.rules_at(rules["place"]),
            count=count,
            tree_count=tree_count,
            string_count=string_count,
            features={},
            unknown_word_labels=self._unknown_word_labels,
        )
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


def _unknown_word_labels(
    bitext: Bitext, derivations: Derivations, occurrences: NDArray[np.float64]
) -> dict[str, float]:
    """The labels of the nodes that span just one word, and that one among the rarest."""
    trees, strings = bitext.trees, bitext.strings
    first = trees.start[max(0, len(bitext) - _PAIRS_FOR_UNKNOWN_WORDS)]
    nodes = first + np.flatnonzero(derivations[first:, 1] - derivations[first:, 0] == 1)
    if not len(nodes):
        return {}
    pairs = np.searchsorted(trees.start, nodes, side="right") - 1
    words = strings.word[strings.start[pairs] + derivations[nodes, 0]]
    uses = occurrences[words]
    labels = trees.label[nodes[uses == uses.min()]]
    shares = np.bincount(labels) / len(labels)
    common = np.flatnonzero(shares >= min(_RAREST_UNKNOWN_WORD_LABEL, shares.max()))
    return {trees.labels[label]: float(shares[label]) for label in common}
