"""A grounded grammar as the integer arrays that the chart runs on.

Rules become *steps* with one or two children. The chart's symbols are the nonterminals, a *base*
for each adapted one (what its rules derive, before any cache), and helpers for long rules. They
are numbered so that a symbol comes after its left children, except within a *group*: the
consecutive symbols of one cycle of left children.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.grammar import Child, Grammar, Token, Wildcard
from stsg.adaptor.graphs import components, is_cyclic

NONE = -1
MAX_TOKENS = 60_000  # derivations keep positions in 16 bits
MAX_TOKENS_IF_CUBIC = 5_000
MAX_CHART_BYTES = 5 << 29  # of all the charts of a job

# How much of a symbol's row a chart needs: none, the span that ends the string, or all.
UNUSED, TO_END, ANYWHERE = range(3)


class Step(NamedTuple):
    """`parent -> left right`, which weighs `weights[weight] * norms[parent]`."""

    parent: int
    left: int  # NONE if the child is a terminal
    right: int  # NONE if there is one child
    weight: int  # a rule; `len(rules)` plus an adaptor, to open a table; NONE in a helper's step


@dataclass(frozen=True)
class CompiledGrammar:
    """Rules are numbered as in `grammar.rules`, and terminals as in `terminals`."""

    grammar: Grammar
    terminals: list[str]  # the vocabulary first; the number after the last is any unseen token
    adaptors: list[str]  # each after those that it derives, where there is such an order
    start: int
    adaptor_symbol: NDArray[np.int32]
    adaptor_base: NDArray[np.int32]
    rule_parent: NDArray[np.int32]  # a base, if the rule's parent is adapted
    rule_prior: NDArray[np.float64]
    seen_rules: int  # the rest make unseen tokens, and are no part of any distribution
    steps: NDArray[np.int32]  # rows of Step, by left child, then by terminal
    first_step: NDArray[np.int32]  # of each symbol as left child, then of each terminal
    # Per symbol: its greatest width, its group's first and end (or 0, 0), and 1 if unary rules
    # of the group form a cycle. Otherwise a unary rule's parent comes after its child.
    symbols: NDArray[np.int32]
    # [root, the span starts inside the string, symbol]. Root 0 is the start, then the bases.
    use: NDArray[np.uint8]

    @property
    def has_unary_cycle(self) -> bool:
        return bool(self.symbols[:, 3].any())

    @property
    def longest_line(self) -> int:
        return self.longest_line_for(charts=1)

    def longest_line_for(self, charts: int) -> int:
        """The most tokens for which so many charts fit in MAX_CHART_BYTES, and fill in minutes."""
        wide = (self.use[0, 1] == ANYWHERE) & (self.symbols[:, 0] == MAX_TOKENS)
        is_cubic = np.append(wide, False)[self.steps[:, :3]].all(1).any()
        by_cells = (MAX_CHART_BYTES / charts / (4 * max(int(wide.sum()), 1))) ** 0.5
        by_rows = MAX_CHART_BYTES / charts / (16 * len(self.symbols))
        return int(min(MAX_TOKENS_IF_CUBIC if is_cubic else MAX_TOKENS, by_cells, by_rows))


def compile_grammar(
    grammar: Grammar, vocabulary: Sequence[str], *, opens_tables: bool = True
) -> CompiledGrammar:
    """Lay a grammar out for the chart.

    Args:
        grammar: One without wildcards, such as `Grammar.grounded` gives.
        vocabulary: The first terminals, in the order that the corpus numbers them.
        opens_tables: If not, an adapted symbol derives only the yields that a chart is given.

    >>> from stsg.adaptor import Rule
    >>> compile_grammar(Grammar("S", (Rule("S", (Token("b"), Token("a"))),)), ["a"]).terminals
    ['a', 'b']
    """
    terminals = list(dict.fromkeys([*vocabulary, *grammar.tokens]))
    by_depth = [symbol for group in components(grammar.symbols_below()) for symbol in group]
    adaptors = [symbol for symbol in by_depth if symbol in grammar.adaptors]
    binary = _BinaryGrammar(grammar, terminals, adaptors, opens_tables)
    number, groups = _left_corner_order(binary.steps, binary.size)
    number.append(NONE)  # so that number[NONE] is NONE

    def renumbered(step: Step) -> Step:
        return Step(number[step.parent], number[step.left], number[step.right], step.weight)

    steps = [renumbered(step) for step in binary.steps]
    keyed = sorted(
        [(step.left, step) for step in steps]
        + [(binary.size + terminal, renumbered(step)) for terminal, step in binary.lexical]
    )
    start = number[binary.symbol[grammar.start]]
    bases = [number[binary.base[name]] for name in adaptors]
    steps_of: list[list[Step]] = [[] for _ in range(binary.size)]
    for step in steps:
        steps_of[step.parent].append(step)
    return CompiledGrammar(
        grammar=grammar,
        terminals=terminals,
        adaptors=adaptors,
        start=start,
        adaptor_symbol=np.array([number[binary.symbol[name]] for name in adaptors], np.int32),
        adaptor_base=np.array(bases, np.int32),
        rule_parent=np.array([number[parent] for parent in binary.rule_parent], np.int32),
        rule_prior=np.array([rule.weight for rule in grammar.rules], np.float64),
        seen_rules=sum(rule.children != (Wildcard.UNSEEN,) for rule in grammar.rules),
        steps=np.array([step for _, step in keyed], np.int32).reshape(-1, 4),
        first_step=np.searchsorted(
            [key for key, _ in keyed], np.arange(binary.size + len(terminals) + 2)
        ).astype(np.int32),
        symbols=np.column_stack(
            [_widths(steps_of, {number[binary.symbol[name]] for name in adaptors}), groups]
        ).astype(np.int32),
        use=np.array([_uses(steps_of, root) for root in [start, *bases]], np.uint8),
    )


class _BinaryGrammar:
    """The steps, over symbols numbered in order of need. Rules share helpers for equal ends."""

    def __init__(
        self, grammar: Grammar, terminals: list[str], adaptors: list[str], opens_tables: bool
    ) -> None:
        self.symbol: dict[Child, int] = {name: i for i, name in enumerate(grammar.rules_of)}
        self.base = {name: len(self.symbol) + i for i, name in enumerate(adaptors)}
        self.size = len(self.symbol) + len(self.base)
        self.steps: list[Step] = []
        self.lexical: list[tuple[int, Step]] = []
        self._terminal: dict[Child, int] = {Token(text): i for i, text in enumerate(terminals)}
        self._terminal[Wildcard.UNSEEN] = len(terminals)
        self._pairs: dict[tuple[int, int], int] = {}
        self.rule_parent = [
            self.base.get(rule.parent, self.symbol[rule.parent]) for rule in grammar.rules
        ]
        for number, rule in enumerate(grammar.rules):
            self._add_rule(number, rule.children)
        for number, name in enumerate(adaptors if opens_tables else (), len(grammar.rules)):
            self.steps.append(Step(self.symbol[name], self.base[name], NONE, number))

    def _add_rule(self, rule: int, children: tuple[Child, ...]) -> None:
        parent = self.rule_parent[rule]
        if len(children) == 1 and children[0] in self._terminal:
            self.lexical.append((self._terminal[children[0]], Step(parent, NONE, NONE, rule)))
            return
        left, *others = map(self._symbol_for, children)
        right = others.pop() if others else NONE
        for other in reversed(others):
            if (other, right) not in self._pairs:
                self._pairs[other, right] = self._new_symbol()
                self.steps.append(Step(self._pairs[other, right], other, right, NONE))
            right = self._pairs[other, right]
        self.steps.append(Step(parent, left, right, rule))

    def _symbol_for(self, child: Child) -> int:
        if child not in self.symbol:
            self.symbol[child] = self._new_symbol()
            self.lexical.append((self._terminal[child], Step(self.symbol[child], NONE, NONE, NONE)))
        return self.symbol[child]

    def _new_symbol(self) -> int:
        self.size += 1
        return self.size - 1


def _left_corner_order(steps: list[Step], size: int) -> tuple[list[int], list[tuple[int, ...]]]:
    """Each symbol's new number and, by new number, the columns that describe its group."""
    left: dict[int, list[int]] = {symbol: [] for symbol in range(size)}
    unary: dict[int, list[int]] = {symbol: [] for symbol in range(size)}
    for step in steps:
        left[step.parent].append(step.left)
        if step.right == NONE:
            unary[step.parent].append(step.left)
    by_unary = components(unary)
    rank = {symbol: place for place, group in enumerate(by_unary) for symbol in group}
    number = [0] * size
    groups: list[tuple[int, ...]] = []
    for group in components(left):
        first = len(groups)
        for place, symbol in enumerate(sorted(group, key=rank.__getitem__), first):
            number[symbol] = place
        unary_cycle = any(is_cyclic(unary, by_unary[rank[symbol]]) for symbol in group)
        columns = (first, first + len(group), unary_cycle) if is_cyclic(left, group) else (0, 0, 0)
        groups += [columns] * len(group)
    return number, groups


def _widths(steps_of: list[list[Step]], adapted: set[int]) -> list[int]:
    below = {
        parent: [child for step in steps for child in (step.left, step.right) if child != NONE]
        for parent, steps in enumerate(steps_of)
    }
    widths = [MAX_TOKENS] * len(steps_of) + [0]  # the last is that of NONE
    for group in components(below):
        symbol = group[0]
        is_bounded_by_rules = steps_of[symbol] or symbol not in adapted
        if is_bounded_by_rules and not is_cyclic(below, group):
            spans = (widths[step.left] + widths[step.right] for step in steps_of[symbol])
            widths[symbol] = min(max(spans, default=1), MAX_TOKENS)
    return widths[:-1]


def _uses(steps_of: list[list[Step]], root: int) -> list[list[int]]:
    use = [[UNUSED] * len(steps_of) for _ in range(2)]
    pending = [(0, root, TO_END)]
    while pending:
        inside, symbol, needed = pending.pop()
        if use[inside][symbol] < needed:
            use[inside][symbol] = needed
            for step in steps_of[symbol]:
                if step.right == NONE:
                    pending.append((inside, step.left, needed))
                else:
                    pending += [(inside, step.left, ANYWHERE), (1, step.right, needed)]
    return use
