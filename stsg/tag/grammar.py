"""A stochastic tree-adjoining grammar, checked as it is made."""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from difflib import get_close_matches
from numbers import Real
from typing import TYPE_CHECKING, TypeVar

from stsg.tag.trees import (
    FOOT_NODE,
    INNER,
    SUBSTITUTION,
    WORD,
    GrammarError,
    Node,
    Nodes,
    parse_tree,
)

if TYPE_CHECKING:
    from nltk import Tree

# The site at which a derivation begins. No node has this key.
START = ""
# A sum this near to 1 is taken for rounded figures, and rescaled.
SUM_TOLERANCE = 1.1e-6
# What is left of an adjunction site below this is the rounding of doubles, not a probability.
_ROUNDING = 1e-15

Value = TypeVar("Value")
Probabilities = Mapping[str, float]
# The trees that can attach to a site. None is "no adjunction".
Choices = dict[str | None, float]


class Grammar:
    """Elementary trees, and the probability of each tree at each site. Treat it as immutable.

    The arguments are the tables of a grammar file; a tree may also be an NLTK tree with the same
    marks. Derived trees leave out the nodes labelled `hidden`. With `unknown_words`, a word that
    the grammar lacks is read as its class, such as `<unk>`.

    `choices` has every site, with only the choices of positive probability.
    """

    def __init__(
        self,
        trees: Mapping[str, "str | Tree"],
        start: Probabilities,
        adjoin: Mapping[str, Probabilities] | None = None,
        substitute: Mapping[str, Probabilities] | None = None,
        hidden: str = "",
        unknown_words: bool = False,
    ) -> None:
        if not (isinstance(hidden, str) and isinstance(unknown_words, bool)):
            raise GrammarError("`hidden` must be a label, and `unknown_words` true or false")
        self.hidden, self.unknown_words = hidden, unknown_words
        self.trees = {name: _read_tree(name, tree) for name, tree in _table("trees", trees)}
        self.auxiliary = {
            name for name, nodes in self.trees.items() for node in nodes if node.kind is FOOT_NODE
        }
        self.sites = _find_sites(self.trees)
        self.choices: dict[str, Choices] = {START: self._choices(START, start)}
        given = {"adjoin": adjoin, "substitute": substitute}
        for title, table in given.items():
            for site, probabilities in _table(f"[{title}]", {} if table is None else table):
                if site not in self.sites:
                    raise GrammarError(
                        f"[{title}] names the unknown node {site!r}{_hint(site, self.sites)}"
                    )
                if self.adjoins(site) != (title == "adjoin"):
                    other = "adjoin" if self.adjoins(site) else "substitute"
                    raise GrammarError(f"{self.describe(site)} belongs in [{other}], not [{title}]")
                self.choices[site] = self._choices(site, probabilities)
        for site in self.sites:
            if site not in self.choices and not self.adjoins(site):
                raise GrammarError(
                    f"{self.describe(site)} is a substitution site with no entry in [substitute]"
                    " (if it is a word, write its last character as \\!)"
                )
            self.choices.setdefault(site, {None: 1.0})

    @property
    def vocabulary(self) -> list[str]:
        return sorted({x.label for tree in self.trees.values() for x in tree if x.kind is WORD})

    def adjoins(self, site: str) -> bool:
        return site != START and self.sites[site][1].kind is not SUBSTITUTION

    def takes_trees(self, site: str | None) -> bool:
        """Can a derivation of positive probability attach anything here?"""
        return site is not None and any(tree is not None for tree in self.choices[site])

    def open_sites(self, tree: str) -> list[str]:
        """The sites of a tree that take trees, in preorder."""
        return [n.site for n in self.trees[tree] if n.site and self.takes_trees(n.site)]

    def describe(self, site: str) -> str:
        return "start" if site == START else f"node {site} of tree {self.sites[site][0]}"

    def check_attachment(self, site: str, *trees: str) -> None:
        """Raise unless each tree is of the kind, and has the label, that the site needs."""
        adjoins = self.adjoins(site)
        label = None if site == START else self.sites[site][1].label
        for tree in trees:
            if not (nodes := self.trees.get(tree)):
                cause = f"{tree!r} is an unknown tree{_hint(tree, self.trees)}"
            elif adjoins and tree not in self.auxiliary:
                cause = f"tree {tree} has no foot, so it cannot adjoin; mark its foot with *"
            elif not adjoins and tree in self.auxiliary:
                cause = f"tree {tree} has a foot, so it can only adjoin"
            elif label is not None and nodes[0].label != label:
                cause = f"label mismatch: the root of tree {tree} is {nodes[0].label}"
            else:
                continue
            raise GrammarError(f"{self.describe(site)}: {cause}")

    def with_weights(self, weights: Mapping[str, Mapping[str | None, float]]) -> "Grammar":
        """A copy in which the given sites have probabilities in proportion to these weights."""
        changed = copy(self)
        changed.choices = dict(self.choices)
        for site, of_site in weights.items():
            total = math.fsum(of_site.values())
            changed.choices[site] = self._choices(
                site, {tree: weight / total for tree, weight in of_site.items() if tree is not None}
            )
        return changed

    def _choices(self, site: str, probabilities: Probabilities) -> Choices:
        place = self.describe(site)
        for tree, probability in _table(place, probabilities):
            number = type(probability) is float or (
                isinstance(probability, Real) and not isinstance(probability, bool)
            )
            if not (number and 0 <= probability <= 1 + SUM_TOLERANCE):
                raise GrammarError(
                    f"{place}: the probability of tree {tree} must be a number from 0 to 1,"
                    f" not {probability!r}"
                )
        self.check_attachment(site, *probabilities)
        total = math.fsum(probabilities.values())
        if total > 1 + SUM_TOLERANCE:
            raise GrammarError(f"{place}: the probabilities sum to {total:.10g}, which is over 1")
        choices: Choices = {tree: float(p) for tree, p in probabilities.items() if p > 0}
        if abs(total - 1) <= _ROUNDING:
            return choices
        if self.adjoins(site) and total < 1:
            return {**choices, None: 1 - total}
        if total < 1 - SUM_TOLERANCE:
            raise GrammarError(
                f"{place}: the probabilities sum to {total:.10g}; they must sum to 1"
            )
        return {tree: p / total for tree, p in choices.items()}


def _table(title: str, table: Mapping[str, Value]) -> Iterable[tuple[str, Value]]:
    if not isinstance(table, Mapping) or not all(isinstance(key, str) and key for key in table):
        raise GrammarError(f"{title} must be a table with names as keys, not {table!r:.60}")
    return table.items()


def _hint(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f" (is {close[0]!r} meant?)" if close else ""


def _read_tree(name: str, tree: "str | Tree") -> Nodes:
    try:
        if not (isinstance(tree, str) or hasattr(tree, "label")):
            raise GrammarError(f'it must be text such as "(S word)", not {tree!r:.60}')
        nodes = parse_tree(str(tree))
    except GrammarError as error:
        raise GrammarError(f"tree {name}: {error}") from None
    for node in nodes:
        if node.kind is FOOT_NODE:
            _check_feet(name, nodes)
        elif not node.arity and node.kind is INNER:
            raise GrammarError(
                f"tree {name}: node {node.site or node.label} has no children; give it <e> for"
                " the empty word, or write it with ! and no brackets for a substitution site"
            )
    return nodes


def _check_feet(name: str, nodes: Nodes) -> None:
    feet = [node.label for node in nodes if node.kind is FOOT_NODE]
    if len(feet) > 1:
        raise GrammarError(f"tree {name} has {len(feet)} feet; it may have one foot at most")
    if feet[0] != nodes[0].label:
        raise GrammarError(
            f"tree {name}: the foot {feet[0]}* must have the root's label, {nodes[0].label}"
            " (if it is a word, write its last character as \\*)"
        )


def _find_sites(trees: Mapping[str, Nodes]) -> dict[str, tuple[str, Node]]:
    """Each site's tree and node. Unnamed substitution sites of one label are one site."""
    sites: dict[str, tuple[str, Node]] = {}
    for name, nodes in trees.items():
        for node in nodes:
            if node.site is None:
                continue
            if node.site in sites and (node.site != node.label or node != sites[node.site][1]):
                raise GrammarError(
                    f"tree {name}: the name {node.site} is already used in tree"
                    f" {sites[node.site][0]}; give each node its own"
                )
            sites.setdefault(node.site, (name, node))
    return sites
