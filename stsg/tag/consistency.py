"""Whether a grammar's derivations end, and which of its trees take part in any."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stsg.tag.fixed_points import best_derivations, total_probabilities
from stsg.tag.grammar import START, Grammar
from stsg.tag.grammar_file import GrammarSource, read_grammar
from stsg.tag.linear import CRITICAL_TOLERANCE, spectral_radius, square_matrix
from stsg.tag.normal_form import NormalForm
from stsg.tag.states import CONSTANT, build_edges, count_states, leaves, state


class Check(NamedTuple):
    """`mass` is the total probability of all sentences; a consistent grammar's is exactly 1.

    `useless_trees` gives the reason why each such tree is in no derivation of a sentence.
    """

    spectral_radius: float
    consistent: bool
    critical: bool
    mass: float
    useless_trees: dict[str, str]


class Masses:
    """The probability that a derivation from each tree is finite."""

    def __init__(self, form: NormalForm) -> None:
        edges = build_edges(form)
        system = leaves(form), edges.where(edges.geometry == CONSTANT)
        finite = np.isfinite(best_derivations(count_states(form), *system).log_value)
        totals = total_probabilities(finite, *system)
        roots = {
            tree: state(symbol, "ZZ" if form.is_open[symbol] else "Z")
            for tree, symbol in form.trees.items()
        }
        self.of_tree = {tree: float(totals.value[root]) for tree, root in roots.items()}
        self.productive = {tree for tree, root in roots.items() if finite[root]}
        self.total = float(totals.value[state(form.start, "Z")])
        self.lost = float(totals.deficit[state(form.start, "Z")])


def check(grammar: GrammarSource) -> Check:
    """Analyse a grammar, or its file, as a branching process (Sarkar 1998).

    Args:
        grammar: A `Grammar` or a path.

    >>> trees = {"two": "(S S! S!)", "one": "(S a)"}
    >>> choices = {"two": 0.75, "one": 0.25}
    >>> found = check(Grammar(trees, choices, substitute={"S": choices}))
    >>> found.spectral_radius, found.consistent, round(found.mass, 4)
    (1.5, False, 0.3333)
    """
    grammar = read_grammar(grammar)
    form = NormalForm(grammar)
    masses = Masses(form)
    reachable = _reached(grammar, lambda _tree: True)
    useful = _reached(grammar, masses.productive.__contains__)
    useless = {}
    for tree in grammar.trees:
        if tree not in reachable:
            useless[tree] = "unreachable"
        elif tree not in masses.productive:
            useless[tree] = "has no finite derivation"
        elif tree not in useful:
            useless[tree] = "reachable only through trees with no finite derivation"
    radius = _radius(grammar, form, reachable)
    critical = abs(radius - 1) <= CRITICAL_TOLERANCE
    return Check(radius, masses.lost == 0, critical, masses.total, useless)


def _reached(grammar: Grammar, admits: Callable[[str], bool]) -> set[str]:
    trees: set[str] = set()
    seen, unvisited = {START}, [START]
    while unvisited:
        for tree in grammar.choices[unvisited.pop()]:
            if tree is not None and tree not in trees and admits(tree):
                trees.add(tree)
                sites = set(grammar.open_sites(tree)) - seen
                seen |= sites
                unvisited += sites
    return trees


def _radius(grammar: Grammar, form: NormalForm, reachable: set[str]) -> float:
    """Of the expected number of each site that rewriting each reachable site brings in."""
    below = {tree: [form.sites[site] for site in grammar.open_sites(tree)] for tree in reachable}
    sites = {site for of_tree in below.values() for site in of_tree}
    number = {site: n for n, site in enumerate(sorted(sites))}
    entries = [
        (number[parent], number[site], probability)
        for parent, _, probability, _, tree in zip(*form.options, strict=True)
        if parent in number and tree is not None
        for site in below[tree]
    ]
    if not entries:
        return 0.0
    return spectral_radius(square_matrix(len(number), *zip(*entries, strict=True)))
