"""NLTK's grammar notation, with comments, repetition, wildcards and a few directives."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from corpora.errors import InputError
from stsg.adaptor.grammar import Adaptor, Child, Grammar, Rule, Token, Wildcard
from stsg.productions import Directive, Item, read_statements

MAX_OPTIONAL = 8  # each doubles the rules that an alternative becomes


def parse_nltk(lines: Iterable[str], source: str, default_weight: float = 1) -> Grammar:
    """Only the symbols that `%adapt` names are adapted. A number in brackets is a prior weight."""
    reader = _Reader(default_weight)
    for statement in read_statements(lines, source):
        try:
            if isinstance(statement, Directive):
                reader.read_directive(*statement)
            else:
                reader.read_production(*statement)
        except ValueError as error:
            raise InputError(source, statement.line, str(error)) from None
    return reader.grammar(source)


def from_nltk(grammar: Any, adapted: Iterable[str] = ()) -> Grammar:
    """Make an adaptor grammar of one of NLTK's.

    Args:
        grammar: An `nltk.CFG` or `nltk.PCFG`. Probabilities become the rules' prior weights.
        adapted: The nonterminals to adapt.

    >>> import nltk
    >>> list(from_nltk(nltk.CFG.fromstring("S -> W W\\nW -> 'a'"), adapted=["W"]).adaptors)
    ['W']
    """
    rules = []
    for production in grammar.productions():
        if not production.rhs():
            raise InputError("the grammar", None, f"the rule `{production}` has no child")
        children = (Token(x) if isinstance(x, str) else str(x) for x in production.rhs())
        weight = production.prob() if hasattr(production, "prob") else 1.0
        if weight:
            rules.append(Rule(str(production.lhs()), tuple(children), weight))
    return Grammar(str(grammar.start()), tuple(rules), dict.fromkeys(adapted, Adaptor()))


class _Reader:
    def __init__(self, default_weight: float) -> None:
        self._default_weight = default_weight
        self._rules: list[Rule] = []
        self._helpers: dict[str, list[Rule]] = {}
        self._adaptors: dict[str, Adaptor] = {}
        self._start = ""
        self._segment: list[str] = []
        self._directed: list[tuple[str, int]] = []  # the symbols that directives name, and where
        self._nullable: dict[str, int] = {}

    def grammar(self, source: str) -> Grammar:
        rules = (*self._rules, *itertools.chain(*self._helpers.values()))
        if not rules:
            raise InputError(source, None, "there is no rule")
        parents = {rule.parent for rule in rules}
        for symbol, line in self._directed:
            if symbol not in parents:
                raise InputError(source, line, f"{symbol} has no rules")
        children = {child for rule in rules for child in rule.children}
        for symbol, line in self._nullable.items():
            if symbol in children:
                cause = f"{symbol} could be empty; use + here, and write {symbol}? where it is used"
                raise InputError(source, line, cause)
        start = self._start or rules[0].parent
        hidden = frozenset(self._helpers)
        return Grammar(start, rules, self._adaptors, source, tuple(self._segment), hidden)

    def read_directive(self, line: int, name: str, arguments: list[str]) -> None:
        symbols = [argument for argument in arguments if "=" not in argument]
        options = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
        self._directed += [(symbol, line) for symbol in symbols]
        if name == "start" and len(symbols) == 1 and not options:
            self._start = symbols[0]
        elif name == "segment" and symbols and not options:
            self._segment += symbols
        elif name == "adapt" and symbols and options.keys() <= set(Adaptor._fields):
            adaptor = Adaptor(**{key: _number(value) for key, value in options.items()})
            if (adaptor.discount or 0) >= 1 or adaptor.concentration == 0:
                raise ValueError("the discount must be below 1, and the concentration above 0")
            self._adaptors.update(dict.fromkeys(symbols, adaptor))
        else:
            raise ValueError(
                "expected `%start X`, `%segment X ..` or `%adapt X .. [discount=A] "
                "[concentration=B]`"
            )

    def read_production(
        self, line: int, parent: str, children: tuple[Item, ...], number: str | None
    ) -> None:
        slots: list[list[Child | None]] = [
            [self._child(item, line), *([None] if item.mark in ("*", "?") else [])]
            for item in children
        ]
        weight = self._default_weight if number is None else _number(number)
        self._add_rules(parent, slots, weight, line)

    def _child(self, item: Item, line: int) -> Child:
        child: Child = item.text
        name = item.text
        if item.kind == "token":
            child, name = Token(name), f'"{name}"' if "'" in name else f"'{name}'"
        elif item.kind == "wildcard":
            if name not in ("<any>", "<other>"):
                raise ValueError(f"{name} is unknown; the wildcards are <any> and <other>")
            child = Wildcard(name)
        if item.mark in ("+", "*"):
            child, run = self._among_others(child, line), name + "+"
            bodies = [(child,), (child, run)]
            self._helpers.setdefault(
                run, [Rule(run, body, self._default_weight, line) for body in bodies]
            )
            return run
        return child

    def _among_others(self, child: Child, line: int) -> Child:
        """A wildcard must be an only child, so beside others it gets a symbol of its own."""
        if not isinstance(child, Wildcard):
            return child
        rule = Rule(child.value, (child,), self._default_weight, line)
        self._helpers.setdefault(child.value, [rule])
        return child.value

    def _add_rules(
        self, parent: str, slots: list[list[Child | None]], weight: float, line: int
    ) -> None:
        if not slots:
            raise ValueError(f"a rule needs a child; write {parent}? where it may be absent")
        if sum(len(slot) > 1 for slot in slots) > MAX_OPTIONAL:
            raise ValueError(f"a rule may have at most {MAX_OPTIONAL} children with * or ?")
        for choice in dict.fromkeys(
            tuple(filter(None, choice)) for choice in itertools.product(*slots)
        ):
            if not choice:
                self._nullable.setdefault(parent, line)
            elif weight:
                if len(choice) > 1:
                    choice = tuple(self._among_others(child, line) for child in choice)
                self._rules.append(Rule(parent, choice, weight, line))


def _number(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"`{text}` must be a finite number that is not negative")
