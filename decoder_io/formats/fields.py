"""Parsers for the fields that several formats share."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count

from decoder_io.formats.building import Memo, TableBuilder
from stsg.synchronous.rules import CLOSE

Links = list[tuple[int, int]]


def split_fields(line: str, needed: int, most: int) -> list[str]:
    """The fields between `|||`, padded with empty ones to `most`."""
    fields = f"{line} ".replace(" ||| ||| ", " |||  ||| ").split(" ||| ")
    if len(fields) < needed:
        raise ValueError(f"it has {len(fields)} of the {needed} fields that ||| should separate")
    return (fields + [""] * most)[:most]


def tokens(field: str) -> list[str]:
    """Only a space separates: other white space may be part of a word."""
    return list(filter(None, field.split(" ")))


def link_parser(string_first: bool) -> Callable[[str], Links]:
    """Reads `i-j ..` as (leaf, string position) pairs."""

    def parse(field: str) -> Links:
        pairs = [link.partition("-") for link in field.split()]
        if not all(i.isdecimal() and j.isdecimal() for i, _, j in pairs):
            raise ValueError(f"links should look like 0-1, not {field.strip()!r}")
        return [(int(j), int(i)) if string_first else (int(i), int(j)) for i, _, j in pairs]

    return Memo(parse).__getitem__


def score_names(known: Sequence[str]) -> Iterator[str]:
    """For a line's unnamed scores: the known names, and then `score_N` by their place from 1."""
    return chain(known, (f"score_{place}" for place in count(len(known) + 1)))


def feature_values(
    field: str,
    names: Mapping[str, str | None],
    unnamed: Iterator[str] | None = None,
    sign: int = 1,
) -> list[tuple[str, float]]:
    """Reads `name=value ..`. `names` renames features, or with None leaves them out.

    Where the format allows bare numbers, they take the names of `unnamed` in turn, and `sign`.
    """
    values = []
    for item in field.split():
        key, _, value = item.rpartition("=")
        if not key:
            if unnamed is None:
                raise ValueError(f"a feature should be name=value, not {item!r}")
            values.append((next(unnamed), sign * float(item)))
        elif name := names.get(key, key):
            values.append((name, float(value)))
    return values


def three_counts(field: str, defaults: tuple[float, float, float]) -> list[float]:
    """No decoder reads the counts, so tools write any number of them."""
    given = list(map(float, field.split()[:3]))
    return [*given, *defaults[len(given) :]]


def bracketed_fragment(builder: TableBuilder, variable: str) -> Callable[[str], list[int]]:
    """Reads `(NP (DT the) [NN])`. The first group of the pattern `variable` is the label."""

    def parse_token(token: str) -> int:
        if token == ")":
            return CLOSE
        if token.startswith("("):
            return builder.node(token[1:])
        found = re.fullmatch(variable, token)
        return builder.variable(found[1]) if found else builder.tree_word(token)

    memo = Memo(parse_token)
    return lambda field: memo.each(tokens(field.replace(")", " )")))


def side_parser(
    variable: str, on_variable: Callable[[str], int], on_word: Callable[[str], int]
) -> Callable[[str], list[int]]:
    """Reads a flat side. Tokens that match `variable` give its first group to `on_variable`."""
    pattern = re.compile(variable)

    def parse_token(token: str) -> int:
        found = pattern.fullmatch(token)
        return on_variable(found[1]) if found else on_word(token)

    memo = Memo(parse_token)
    return lambda field: memo.each(tokens(field))


def numbered_from(first: int) -> Callable[[str], int]:
    """Turns a variable's written number into ~k, counting k from 0."""

    def parse(number: str) -> int:
        if int(number) < first:
            raise ValueError(f"variables are numbered from {first}")
        return ~(int(number) - first)

    return parse


def from_chart_rule(root: int, source: list[int], target: list[int]) -> tuple[list[int], list[int]]:
    """The fragment and string of a string-to-tree rule.

    A source variable is ~(its fragment token), and a target one is ~k for the source's k-th.
    """
    places = [place for place, symbol in enumerate(source) if symbol < 0]
    if sorted([~symbol for symbol in target if symbol < 0]) != list(range(len(places))):
        raise ValueError("its two sides have different variables")
    fragment, string = [root], list(source)
    seen = 0
    for symbol in target:
        if symbol < 0:
            place = places[~symbol]
            symbol, string[place] = ~source[place], ~seen
            seen += 1
        fragment.append(symbol)
    fragment.append(CLOSE)
    return fragment, string


def unwrapped(token: str, brackets: str = "[]") -> str:
    """A token without the brackets or quotes that must surround it."""
    if len(token) < 3 or token[0] + token[-1] != brackets:
        raise ValueError(f"expected {brackets[0]}..{brackets[1]}, not {token!r}")
    return token[1:-1]
