"""Symbols split by how their strings meet the input, which removes every boundary case.

The sentences that begin with given words are those of a deterministic automaton that reads the
words and then loops on anything. So each string of a derivation is exactly one of:

    E   empty, before the last word of the prefix
    S   a non-empty span of the input
    P   a span that ends the prefix, and then anything
    Z   anything, the empty string included, after the prefix

A *state* is a symbol with a *shape*: a letter for each of its strings. States of E and Z alone are
*constants*: they do not depend on the input. An edge with one constant child is a *chain*, which
keeps its place in the chart and may be cyclic; every other edge makes its parent wider. A symbol
that never has words on both sides of its foot has no two-piece state, and costs O(n³).
"""

import itertools
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stsg.tag._chart import GEOMETRIES
from stsg.tag.normal_form import EMPTY, FOOT, NormalForm, Product

CLOSED_SHAPES = ("E", "Z", "S", "P")
OPEN_SHAPES = ("EE", "EZ", "ZZ", "SE", "ES", "SS", "SZ", "EP", "SP", "PZ")
# Keyed by shape. A symbol has the shapes of one kind only, so the two kinds share numbers.
_NUMBERS = {shape: n for kind in (CLOSED_SHAPES, OPEN_SHAPES) for n, shape in enumerate(kind)}
STATES_PER_SYMBOL = len(OPEN_SHAPES)

# Besides the chart's geometries.
CONSTANT, CHAIN = -2, -1
NO_OPTION = -1

Integers = NDArray[np.int64]


class Edges(NamedTuple):
    """parent = the sum of weight * first * second. An option's second is `ONE`."""

    parent: Integers
    first: Integers
    second: Integers
    weight: NDArray[np.float64]
    geometry: Integers
    first_is_child: NDArray[np.bool_]  # the other is its partner, or a chain's constant
    option: Integers

    def where(self, chosen: NDArray[np.bool_] | Integers) -> "Edges":
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Edges._make(column[places] for column in self)

    @property
    def child(self) -> Integers:
        return np.where(self.first_is_child, self.first, self.second)

    @property
    def partner(self) -> Integers:
        return np.where(self.first_is_child, self.second, self.first)


def state(symbol: int, shape: str) -> int:
    return symbol * STATES_PER_SYMBOL + _NUMBERS[shape]


def states(symbols: Integers, shape: str) -> Integers:
    return symbols * STATES_PER_SYMBOL + _NUMBERS[shape]


ONE = state(EMPTY, "E")


def count_states(form: NormalForm) -> int:
    return len(form.is_open) * STATES_PER_SYMBOL


def states_of_shape(form: NormalForm, shape: str) -> Integers:
    return states(np.flatnonzero(np.frombuffer(form.is_open, bool) == (len(shape) == 2)), shape)


def leaves(form: NormalForm) -> Integers:
    """The states that are derived outright, with the value 1."""
    words = np.fromiter(form.words.values(), np.int64)
    empty = [
        *(state(EMPTY, shape) for shape in ("E", "Z")),
        *(state(FOOT, shape) for shape in ("EE", "EZ", "ZZ")),
    ]
    return np.concatenate([empty, *(states(words, shape) for shape in "SPZ")])


def build_edges(form: NormalForm) -> Edges:
    """Every edge that shapes allow, whether or not its children can be derived."""
    groups = []

    def add(parent: Integers, *columns: ArrayLike) -> None:
        groups.append([parent, *(np.broadcast_to(column, len(parent)) for column in columns)])

    parents, children, weights = map(np.array, form.options[:3])
    is_open = np.frombuffer(form.is_open, bool)[parents]
    for shape in _NUMBERS:
        chosen = np.flatnonzero(is_open == (len(shape) == 2))
        geometry = CHAIN if shape.strip("EZ") else CONSTANT
        parent, child = states(parents[chosen], shape), states(children[chosen], shape)
        add(parent, child, ONE, weights[chosen], geometry, True, chosen)

    for product in Product:
        rows = [(symbol, *children) for children, symbol in form.products[product].items()]
        symbols = np.array(rows).T
        for shapes, geometry, first_is_child in _combinations(product) if rows else ():
            parent, first, second = map(states, symbols, shapes)
            add(parent, first, second, 1.0, geometry, first_is_child, NO_OPTION)
    return Edges._make(np.concatenate(column) for column in zip(*groups, strict=True))


@cache
def _combinations(product: Product) -> list[tuple[tuple[str, str, str], int, bool]]:
    """The shapes of parent and children that fit, with the geometry of each such edge."""
    found = []
    for children in itertools.product(*_child_shapes(product)):
        strings = ["".join(children[c][s] for c, s in string) for string in product.value]
        parent = "".join(map(_joined, strings))
        if parent not in _NUMBERS:
            continue
        owners = [[c for c, s in string if children[c][s] in "SP"] for string in product.value]
        owners = [string for string in owners if string]
        child = owners[-1][-1] if owners else 0
        pattern = "|".join("".join("c" if c == child else "p" for c in string) for string in owners)
        geometry = {"": CONSTANT, "c": CHAIN, "c|c": CHAIN, **GEOMETRIES}[pattern]
        found.append(((parent, children[0], children[1]), geometry, child == 0))
    return found


def _child_shapes(product: Product) -> Iterator[tuple[str, ...]]:
    for child in (0, 1):
        yield OPEN_SHAPES if any((child, 1) in s for s in product.value) else CLOSED_SHAPES


def _joined(letters: str) -> str:
    """The letter of adjacent strings, or "?" if the automaton cannot read them in that order."""
    for letter, pattern in (("E", "E+"), ("S", "[ES]+"), ("P", "[ES]*PZ*"), ("Z", "Z+")):
        if re.fullmatch(pattern, letters):
            return letter
    return "?"
