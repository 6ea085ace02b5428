"""py-cfg's grammar files, with a rule on each line."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from corpora.errors import InputError
from corpora.text import split_tokens
from stsg.adaptor.grammar import Adaptor, Grammar, Rule, Token, Wildcard

_RULE = re.compile(r"[ \t]*([^ \t].*?)[ \t]*-->(.*)", re.DOTALL)
_NOT_ADAPTED = 1
_FORM = "[weight [discount [concentration]]] Parent --> Child .."


def parse_py_cfg(lines: Iterable[str], source: str, default_weight: float = 1) -> Grammar:
    """A symbol without rules is a terminal. A parent is adapted unless a rule's discount is 1."""
    rules = []
    adaptors: dict[str, Adaptor] = {}
    plain = set()
    for number, line in enumerate(lines, 1):
        if is_blank_or_comment(line):
            continue
        try:
            numbers, parent, children = _split_rule(line)
        except ValueError as error:
            raise InputError(source, number, str(error)) from None
        weight = numbers[0] if numbers and numbers[0] else default_weight
        rules.append(Rule(parent, tuple(children), weight, number))
        if numbers[1:2] == [_NOT_ADAPTED]:
            plain.add(parent)
        given = dict(zip(Adaptor._fields, numbers[1:], strict=False))
        adaptors[parent] = adaptors.get(parent, Adaptor())._replace(**given)
    return Grammar(
        start=rules[0].parent,
        rules=tuple(
            rule._replace(
                children=tuple(
                    child if child in adaptors else Token(str(child)) for child in rule.children
                )
            )
            for rule in rules
        ),
        adaptors={name: adaptor for name, adaptor in adaptors.items() if name not in plain},
        source=source,
    )


def is_blank_or_comment(line: str) -> bool:
    """Elsewhere in a line, # is a token."""
    return line.strip()[:1] in ("", "#")


def _split_rule(line: str) -> tuple[list[float], str, list[str]]:
    match = _RULE.fullmatch(line)
    if not match and line.lstrip().startswith("("):
        raise ValueError(
            "this is a cached tree, so py-cfg saved this grammar with -G. Such a file lacks the "
            "adaptors' parameters; give the grammar that py-cfg was given"
        )
    if not match:
        hint = "; the arrow is `-->`, as in the first rule" if "->" in line else ""
        raise ValueError(f"expected `{_FORM}`{hint}")
    *fields, parent = split_tokens(match[1])
    children = split_tokens(match[2])
    try:
        numbers = [float(field) for field in fields]
    except ValueError:
        raise ValueError(f"expected `{_FORM}`, with only numbers before the parent") from None
    if len(numbers) > 3:
        raise ValueError(f"expected `{_FORM}`, with at most three numbers")
    if not children or "-->" in children:
        raise ValueError("a line holds one rule, with at least one child")
    if not all(0 <= number < math.inf for number in numbers):
        raise ValueError("the numbers must be finite and not negative")
    if len(numbers) > 1 and numbers[1] > 1:
        raise ValueError(f"the discount is {fields[1]}; it must be from 0 to 1 (1: not adapted)")
    if numbers[2:] == [0]:
        raise ValueError("the concentration must be above 0")
    return numbers, re.sub(r"\\(.)", r"\1", parent), children


def format_py_cfg(
    grammar: Grammar, weights: Sequence[float], adaptors: Mapping[str, tuple[float, float]]
) -> Iterator[str]:
    """A grounded grammar's lines, with these weights and (discount, concentration) pairs."""
    taken = {*grammar.tokens, *grammar.rules_of}
    names = {symbol: symbol for symbol in grammar.rules_of}
    # The syntax cannot tell a token from a nonterminal of the same name.
    for symbol in sorted(names.keys() & grammar.tokens):
        while names[symbol] in taken:
            names[symbol] += "_"
        taken.add(names[symbol])
    rows = zip(grammar.rules, weights, strict=True)
    for rule, weight in sorted(rows, key=lambda row: row[0].parent != grammar.start):
        if rule.children != (Wildcard.UNSEEN,):
            numbers = (weight, *adaptors.get(rule.parent, (_NOT_ADAPTED,)))
            children = (
                child.text if isinstance(child, Token) else names[str(child)]
                for child in rule.children
            )
            fields = (f"{number:.15g}" for number in numbers)
            yield " ".join([*fields, escaped(names[rule.parent]), "-->", *children])


def escaped(symbol: str) -> str:
    """As py-cfg prints a symbol."""
    return re.sub(r"[%()'\\]", r"\\\g<0>", symbol)
