"""Elementary trees, and their bracket notation."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from corpora.errors import StsgError
from stsg.tag._brackets import LEAF, preorder

EMPTY_WORD = "<e>"

_SPECIAL = r"[()#*!<\\ \t\r\n]"
_CHARACTER = rf"(?:\\{_SPECIAL}|\\(?!{_SPECIAL})|[^\\() \t\r\n])"
_ESCAPE = re.compile(rf"\\({_SPECIAL})")
_TOKEN = re.compile(rf"{_CHARACTER}+")
_LABEL_AND_ID = re.compile(rf"({_CHARACTER}+?)(?:#({_CHARACTER}+))?")


class GrammarError(StsgError, ValueError):
    """A fault in a grammar or a derivation. The message names the tree or node."""


class Kind(Enum):
    INNER = auto()
    WORD = auto()
    EMPTY = auto()
    FOOT = auto()
    SUBSTITUTION = auto()


# For loops over a whole grammar: before Python 3.12, reading an Enum's member is a slow call.
INNER, WORD, FOOT_NODE, SUBSTITUTION = Kind.INNER, Kind.WORD, Kind.FOOT, Kind.SUBSTITUTION


class Node(NamedTuple):
    """`site` is the node's key in the grammar's tables, or None if nothing can attach to it."""

    kind: Kind
    label: str
    site: str | None = None
    arity: int = 0


# A tree is its nodes in preorder, so that no depth can overflow the stack.
Nodes = tuple[Node, ...]


@lru_cache(maxsize=1 << 16)
def escape(text: str) -> str:
    """A word or label as the notation spells it."""
    return re.sub(r"[()\\ \t\r\n]|(?<=.)[*!]\Z|(?<=.)#|\A<(?=e>\Z)", r"\\\g<0>", text)


def unescape(token: str) -> str:
    return _ESCAPE.sub(r"\1", token) if "\\" in token else token


def brackets(text: str) -> tuple[list[str], list[int]]:
    """The tokens of one balanced bracketing in preorder, and each one's arity or `LEAF`."""
    try:
        return preorder(text)
    except ValueError as error:
        raise GrammarError(str(error)) from None


def parse_tree(text: str) -> Nodes:
    """Read `(A#1 word <e> B#2! A*)`. An inner node with no children has arity 0.

    A tree may also be only a site, `B#2!` or `A#3*`, which passes the choice on to that site.
    """
    if not text.startswith("(") and _mark(token := text.strip(" ")) and _TOKEN.fullmatch(token):
        return (_node(token, LEAF),)
    return tuple(map(_node, *brackets(text)))


def format_tree(nodes: Nodes) -> str:
    """The text that `parse_tree` reads as these nodes."""
    tokens: list[str] = []
    unwritten: list[int] = []  # children, of each open bracket
    for node in nodes:
        token = EMPTY_WORD if node.kind is Kind.EMPTY else escape(node.label)
        if node.site not in (None, node.label):
            token += "#" + escape(str(node.site)[len(node.label) + 1 :])
        if node.kind is Kind.INNER:
            tokens.append("(" + token)
            unwritten.append(node.arity)
            continue
        token += {Kind.FOOT: "*", Kind.SUBSTITUTION: "!"}.get(node.kind, "")
        while unwritten and unwritten[-1] == 1:
            unwritten.pop()
            token += ")"
        if unwritten:
            unwritten[-1] -= 1
        tokens.append(token)
    return " ".join(tokens)


def with_words(nodes: Nodes, words: Iterable[str]) -> Nodes:
    """The tree with a sentence's own words, in place of the classes of any unknown ones."""
    left = iter(words)
    return tuple(x._replace(label=next(left)) if x.kind is Kind.WORD else x for x in nodes)


def _mark(token: str) -> str:
    """The unescaped * or ! that ends a longer token, if any."""
    if len(token) < 2 or token[-1] not in "*!":
        return ""
    body = token[:-1]
    return "" if (len(body) - len(body.rstrip("\\"))) % 2 else token[-1]


@lru_cache(maxsize=1 << 16)  # a large grammar repeats its labels and words
def _node(token: str, arity: int) -> Node:
    if arity != LEAF:
        if _mark(token):
            raise GrammarError(f"{token} is marked as a leaf, so write it without brackets")
        return _labelled(INNER, token, arity)
    if token == EMPTY_WORD:
        return Node(Kind.EMPTY, "")
    if mark := _mark(token):
        return _labelled(FOOT_NODE if mark == "*" else SUBSTITUTION, token[:-1])
    return Node(WORD, unescape(token))


def _labelled(kind: Kind, token: str, arity: int = 0) -> Node:
    match = _LABEL_AND_ID.fullmatch(token)
    assert match
    label = unescape(match[1])
    if match[2]:
        return Node(kind, label, f"{label}#{unescape(match[2])}", arity)
    return Node(kind, label, label if kind is SUBSTITUTION else None, arity)
