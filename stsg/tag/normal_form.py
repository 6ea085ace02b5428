"""A grammar as symbols that are each a word, a weighted choice, or a product of two others.

A *closed* symbol derives a string, and an *open* one a pair of strings, left and right of a foot.
An adjunction site is a choice of open symbols, in which "no adjunction" is the bare foot.
Equal products are one symbol, so trees share their common parts.
"""

from enum import Enum
from typing import NamedTuple

from stsg.tag.grammar import START, Grammar
from stsg.tag.trees import FOOT_NODE, SUBSTITUTION, WORD, Nodes
from stsg.tag.unknown_words import known_form

EMPTY, FOOT = 0, 1


class Product(Enum):
    """Each value lists the parent's strings, as the (child, string) pairs that they join."""

    CONCATENATE = (((0, 0), (1, 0)),)
    PREPEND = (((0, 0), (1, 0)), ((1, 1),))
    APPEND = (((0, 0),), ((0, 1), (1, 0)))
    FILL = (((0, 0), (1, 0), (0, 1)),)
    WRAP = (((0, 0), (1, 0)), ((1, 1), (0, 1)))

    __hash__ = object.__hash__  # Enum's own is slow, and these are in many keys


_OPEN_PRODUCTS = frozenset(product for product in Product if len(product.value) == 2)
_CONCATENATE = Product.CONCATENATE  # before Python 3.12, reading an Enum's member is a slow call


class Options(NamedTuple):
    """Columns, with a row for each choice at each site."""

    parent: list[int]
    child: list[int]
    probability: list[float]
    site: list[str]
    tree: list[str | None]


class NormalForm:
    """Taken in preorder, a derivation's options are its choices at the trees' open sites.

    With `merge_sites`, sites with equal choices are one symbol, named for the first of them.
    """

    def __init__(self, grammar: Grammar, merge_sites: bool = True) -> None:
        self.is_open = bytearray([False, True])
        self.words = {word: self._new(False) for word in grammar.vocabulary}
        self._has_classes = grammar.unknown_words
        self.products: dict[Product, dict[tuple[int, int], int]] = {each: {} for each in Product}
        self.sites: dict[str, int] = {}
        merged: dict[object, tuple[str, int]] = {}
        for site, choices in grammar.choices.items():
            if grammar.takes_trees(site):
                key = frozenset(choices.items()) if merge_sites else site
                if key not in merged:
                    merged[key] = site, self._new(grammar.adjoins(site))
                self.sites[site] = merged[key][1]
        self.start = self.sites[START]
        self.trees = {name: self._tree(nodes) for name, nodes in grammar.trees.items()}
        self.options = options = Options([], [], [], [], [])
        for site, symbol in merged.values():
            choices = grammar.choices[site]
            options.parent.extend([symbol] * len(choices))
            options.child.extend([FOOT if tree is None else self.trees[tree] for tree in choices])
            options.probability.extend(choices.values())
            options.site.extend([site] * len(choices))
            options.tree.extend(choices)

    def word(self, word: str) -> int | None:
        """The symbol of a word of the input, or None if the grammar cannot make it."""
        return self.words.get(known_form(word, self.words, self._has_classes))

    def _new(self, is_open: bool) -> int:
        self.is_open.append(is_open)
        return len(self.is_open) - 1

    def _tree(self, nodes: Nodes) -> int:
        finished: list[int] = []
        for kind, label, name, arity in reversed(nodes):
            if arity == 1:
                symbol = finished.pop()
            elif arity:
                symbol = self._sequence(finished[: -arity - 1 : -1])
                del finished[-arity:]
            else:
                symbol = self.words[label] if kind is WORD else FOOT if kind is FOOT_NODE else EMPTY
            if name and (site := self.sites.get(name)) is not None:
                if kind is SUBSTITUTION or symbol == FOOT:
                    symbol = site
                else:
                    product = Product.WRAP if self.is_open[symbol] else Product.FILL
                    symbol = self._product(product, site, symbol)
            finished.append(symbol)
        return finished[0]

    def _sequence(self, children: list[int]) -> int:
        for place, child in enumerate(children):
            if self.is_open[child]:
                left, right = children[:place], children[place + 1 :]
                spine = self._beside(Product.APPEND, child, self._sequence(right))
                return self._beside(Product.PREPEND, self._sequence(left), spine)
        symbol = children[0] if children else EMPTY
        for child in children[1:]:
            symbol = self._beside(_CONCATENATE, symbol, child)
        return symbol

    def _beside(self, product: Product, first: int, second: int) -> int:
        if EMPTY in (first, second):
            return second if first == EMPTY else first
        return self._product(product, first, second)

    def _product(self, product: Product, first: int, second: int) -> int:
        symbol = self.products[product].setdefault((first, second), len(self.is_open))
        return symbol if symbol < len(self.is_open) else self._new(product in _OPEN_PRODUCTS)
