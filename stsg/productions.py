"""Grammars as NLTK reads or prints them, as statements. Each engine gives them its own meaning.

NLTK prints more than it can read back: a header, exponents, Python's escapes, and any treebank
label, such as `PRP$`, `''` or `NP|<DT-NN>`. So whatever stands before an arrow is a nonterminal
wherever it occurs, and only the rest of a rule goes by the notation's punctuation.
"""

import ast
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from corpora.errors import InputError

_HEADER = re.compile(r"Grammar with \d+ productions \(start state = (\S+)\)")
# The first form is for a label with an arrow in it, such as `PRN|<NP--RRB->`.
_PARENT = re.compile(r"(\S+)\s+->(?:\s|$)|(\S+?)\s*->(?!>)")
_LABEL_LIKE_A_MARK = re.compile(r"[#%] -> .*\]")
_CONTINUED = re.compile(r"""((?:'[^']*'|"[^"]*"|[^#'"\\])*+)\\\s*(?:#.*)?""")
_LABELS = re.compile(r"\S+"), re.compile(r"[^\s|\[#]+")
_PRINTED_STRING = re.compile(r"""(?:'(?:[^'\\]|\\[\\'xuU])*'|"(?:[^"\\]|\\[\\xuU])*")(?=\s|$)""")
_ITEM = re.compile(
    r"""(?:(?P<name>[\w/](?:(?!->)[\w/^<>-])*)|(?P<token>'[^']*'|"[^"]*")|(?P<wildcard><\w+>))
        (?P<mark>[+*?]?)
        | \[(?P<number>[^]]*)\]
        | (?P<bar>\|)
        | \#.*""",
    re.VERBOSE,
)


class Item(NamedTuple):
    """A child in a rule."""

    kind: Literal["name", "token", "wildcard"]
    text: str  # a token's is without its quotes
    mark: str = ""  # +, * or ?


class Production(NamedTuple):
    """One alternative of a rule."""

    line: int
    parent: str
    children: tuple[Item, ...]
    number: str | None  # what its square brackets hold


class Directive(NamedTuple):
    """`%name argument ..`. The header of a printed grammar is `%start`."""

    line: int
    name: str
    arguments: list[str]


def is_notation(line: str) -> bool:
    """Whether a grammar that starts with this line is in NLTK's notation."""
    line = line.strip()
    return bool(line.startswith("%") or _HEADER.fullmatch(line) or _PARENT.match(line))


def read_statements(lines: Iterable[str], source: str) -> Iterator[Production | Directive]:
    """In order. An InputError names the line that cannot be read."""
    texts = list(_logical_lines(lines))
    heads = [None if _is_directive(text) else _PARENT.match(text) for _, text in texts]
    parents = {head[1] or head[2] for head in heads if head}
    # NLTK prints one alternative to a line. Only there does a backslash start an escape.
    is_printed = not any(" | " in text for _, text in texts)
    for (line, text), head in zip(texts, heads, strict=True):
        try:
            if header := _HEADER.fullmatch(text):
                yield Directive(line, "start", [header[1]])
            elif _is_directive(text):
                name, *arguments = text[1:].partition("#")[0].replace(",", " ").split() or [""]
                yield Directive(line, name, arguments)
            elif "-->" in text.split()[:4]:
                raise ValueError("the arrow is `->`, as in the first rule")
            elif head:
                for children, number in _alternatives(text[head.end() :], parents, is_printed):
                    yield Production(line, head[1] or head[2], children, number)
            else:
                raise ValueError("expected `Parent -> Child ..`, or a directive such as `%start S`")
        except ValueError as error:
            raise InputError(source, line, str(error)) from None


def _is_directive(text: str) -> bool:
    return text.startswith("%") and not _LABEL_LIKE_A_MARK.fullmatch(text)


def _logical_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Without lines of comment. A line that ends in a backslash goes on in the next."""
    first, text = 0, ""
    for number, line in enumerate(itertools.chain(lines, [""]), 1):
        first, line = first if text else number, line.strip()
        if not line.startswith("#") or _LABEL_LIKE_A_MARK.fullmatch(line):
            text += line
        if continued := _CONTINUED.fullmatch(text):
            text = continued[1] + " "
        elif text:
            yield first, text
            text = ""


def _alternatives(
    text: str, parents: Collection[str], is_printed: bool
) -> Iterator[tuple[tuple[Item, ...], str | None]]:
    children: list[Item] = []
    number = None
    while text := text.lstrip():
        if label := _known_label(text, parents):
            children.append(label)
            text = text[len(label.text + label.mark) :]
            continue
        if is_printed and (string := _PRINTED_STRING.match(text)) and (token := _unprinted(string)):
            children.append(Item("token", token))
            text = text[string.end() :]
            continue
        item = _ITEM.match(text)
        if not item:
            raise ValueError(
                f"cannot read `{text}`; a terminal goes in quotes, and a nonterminal needs rules"
            )
        text = text[item.end() :]
        if item["bar"]:
            yield tuple(children), number
            children, number = [], None
        elif item["number"] is not None:
            if number is not None:
                raise ValueError(
                    f"[{number}] and {item[0]} are in one alternative; is a | missing?"
                )
            number = item["number"]
        elif item["token"]:
            children.append(Item("token", item["token"][1:-1], item["mark"]))
        elif item["name"]:
            children.append(Item("name", item["name"], item["mark"]))
        elif item["wildcard"]:
            children.append(Item("wildcard", item["wildcard"], item["mark"]))
    yield tuple(children), number


def _known_label(text: str, parents: Collection[str]) -> Item | None:
    for pattern in _LABELS:
        label = found[0] if (found := pattern.match(text)) else ""
        if label in parents:
            return Item("name", label)
        if label[:-1] in parents and label[-1] in "+*?":
            return Item("name", label[:-1], label[-1])
    return None


def _unprinted(string: re.Match[str]) -> str | None:
    """The text that Python would print so, if there is one."""
    try:
        text: str = ast.literal_eval(string[0]) if "\\" in string[0] else ""
    except SyntaxError:
        return None
    return text if repr(text) == string[0] else None
