"""Context-free and tree-substitution grammars as TAGs.

Each rule or fragment becomes an initial tree. Substitution sites are unnamed, so those of one
label share their probabilities, and training leaves the grammar of the kind that it was.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from corpora.errors import InputError
from corpora.text import TextSource, read_lines, source_name
from stsg.productions import Directive, Item, is_notation, read_statements
from stsg.tag.grammar import Grammar
from stsg.tag.grammar_file import grammar_output
from stsg.tag.trees import GrammarError, Kind, Node, Nodes, format_tree, parse_tree

if TYPE_CHECKING:
    from nltk import PCFG, Tree

# NLTK accepts sums this near to 1. They are rescaled.
_SUM_TOLERANCE = 0.01
_FRAGMENT_START = re.compile(r"\s*\(\S")
_FRAGMENT_LINE = re.compile(r"([^()]*)(\(.*\))([^()]*)")


def from_pcfg(pcfg: "str | PCFG") -> Grammar:
    """Convert a PCFG. Rule n becomes the initial tree `tn`.

    Args:
        pcfg: An `nltk.PCFG`, or its text, as NLTK reads or prints it.

    >>> from_pcfg("S -> 'a' S [0.25] | [0.75]").choices["S"]
    {'t1': 0.25, 't2': 0.75}
    """
    from nltk.grammar import Nonterminal

    if isinstance(pcfg, str):
        try:
            return _from_fragments(*_read_pcfg(pcfg.split("\n"), "the PCFG"))
        except InputError as error:
            raise GrammarError(str(error)) from None
    fragments = []
    for rule in pcfg.productions():
        if not hasattr(rule, "prob"):
            raise GrammarError(f"the rule `{rule}` has no probability")
        children = (
            Item("name" if isinstance(x, Nonterminal) else "token", str(x)) for x in rule.rhs()
        )
        fragments.append((_rule(str(rule.lhs()), children), rule.prob()))
    return _from_fragments(fragments, str(pcfg.start()))


def from_tsg(fragments: Iterable[tuple["str | Tree", float]], start: str | None = None) -> Grammar:
    """Convert a tree-substitution grammar.

    Args:
        fragments: Each fragment, as text or an NLTK tree, with its probability given its root.
            A frontier node has no children, as in `(S (NP) (VP ran))`; text may also write `NP!`.
        start: The start symbol, if not the first fragment's root.

    >>> from_tsg([("(S (NP) (VP ran))", 1), ("(NP we)", 1)]).vocabulary
    ['ran', 'we']
    """
    return _from_fragments([(_fragment(tree), p) for tree, p in fragments], start)


def convert_file(
    source: TextSource,
    start: str | None = None,
    encoding: str = "utf-8",
    *,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Grammar:
    """Convert a file that holds a PCFG or a tree-substitution grammar.

    Args:
        source: A PCFG as NLTK reads or prints it, or a fragment and its probability on each line.
        start: The start symbol, if not the file's own or else its first rule's.
        encoding: The file's.
        output: A grammar file to write.
        overwrite: Replace that file if it exists.

    >>> from pathlib import Path
    >>> _ = Path("pcfg.txt").write_text("S -> 'a' [0.99999] | 'b' [1e-05]")
    >>> convert_file("pcfg.txt").vocabulary
    ['a', 'b']
    """
    with grammar_output(output, overwrite, reads=[source]) as write:
        grammar = _convert_lines(list(read_lines(source, encoding)), source_name(source), start)
        write(grammar)
    return grammar


def _convert_lines(lines: list[str], name: str, start: str | None) -> Grammar:
    content = [(n, line) for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#")]
    number = None
    try:
        if content and is_notation(content[0][1]) and not _FRAGMENT_START.match(content[0][1]):
            rules, own_start = _read_pcfg(lines, name)
            return _from_fragments(rules, start or own_start)
        fragments = []
        for number, line in content:  # noqa: B007 (the message needs it)
            fragments.append(_fragment_line(line))
        number = None
        return _from_fragments(fragments, start)
    except GrammarError as error:
        raise InputError(name, number, str(error)) from None


def _read_pcfg(lines: list[str], name: str) -> tuple[list[tuple[Nodes, float]], str | None]:
    """Its rules as fragments, and the start symbol if it names one."""
    fragments, start = [], None
    for statement in read_statements(lines, name):
        if isinstance(statement, Directive):
            if statement.name != "start" or len(statement.arguments) != 1:
                raise InputError(name, statement.line, "a PCFG's only directive is `%start X`")
            [start] = statement.arguments
            continue
        line, parent, children, number = statement
        for child in children:
            if child.mark or child.kind == "wildcard":
                cause = f"{child.text}{child.mark} is the notation of adaptor grammars, not PCFGs"
                raise InputError(name, line, cause)
        rule = _rule(parent, children)
        try:
            probability = float(number or "")
        except ValueError:
            probability = math.nan
        if not 0 <= probability <= 1:
            given = "none" if number is None else f"[{number}]"
            cause = f"the rule {format_tree(rule)} needs a probability from 0 to 1, and has {given}"
            raise InputError(name, line, cause)
        fragments.append((rule, probability))
    return fragments, start


def _rule(parent: str, children: Iterable[Item]) -> Nodes:
    leaves = [
        _site(child.text) if child.kind == "name" else Node(Kind.WORD, child.text)
        for child in children
        if child.text
    ] or [Node(Kind.EMPTY, "")]
    return Node(Kind.INNER, parent, arity=len(leaves)), *leaves


def _fragment_line(line: str) -> tuple[Nodes, float]:
    try:
        match = _FRAGMENT_LINE.fullmatch(line)
        probability = float(f"{match[1]} {match[3]}" if match else "")
    except ValueError:
        raise GrammarError(
            "expected a fragment and its probability, such as `(S (NP) (VP ran)) 0.5`,"
            " or a rule such as `S -> NP VP [0.5]`"
        ) from None
    assert match
    return _fragment(match[2]), probability


def _site(label: str) -> Node:
    return Node(Kind.SUBSTITUTION, label, label)


def _fragment(tree: "str | Tree") -> Nodes:
    nodes = parse_tree(tree) if isinstance(tree, str) else _literal_nodes(tree)
    fragment = tuple(_site(n.label) if n.kind is Kind.INNER and not n.arity else n for n in nodes)
    if len(fragment) == 1:
        raise GrammarError(f"the fragment ({fragment[0].label}) has no children")
    return fragment


def _literal_nodes(tree: "Tree") -> Iterator[Node]:
    """An NLTK tree's words are text, whatever marks they end with."""
    for position in tree.treepositions():
        node = tree[position]
        if isinstance(node, str):
            yield Node(Kind.WORD if node else Kind.EMPTY, node)
        else:
            yield Node(Kind.INNER, str(node.label()), arity=len(node))


def _from_fragments(fragments: list[tuple[Nodes, float]], start: str | None) -> Grammar:
    if not fragments:
        raise GrammarError("there are no rules")
    trees = {}
    by_root: dict[str, dict[str, float]] = defaultdict(dict)
    for number, (nodes, probability) in enumerate(fragments, 1):
        trees[f"t{number}"] = format_tree(nodes)
        by_root[nodes[0].label][f"t{number}"] = probability
    for label, probabilities in by_root.items():
        total = math.fsum(probabilities.values())
        if not abs(total - 1) <= _SUM_TOLERANCE:
            raise GrammarError(f"the probabilities of {label} sum to {total:.10g}, not 1")
        by_root[label] = {tree: p / total for tree, p in probabilities.items()}

    start = start or fragments[0][0][0].label
    if start not in by_root:
        raise GrammarError(f"the start symbol {start} has no rule")
    substitute = {}
    for nodes, _ in fragments:
        for node in nodes:
            if node.kind is Kind.SUBSTITUTION:
                if node.label not in by_root:
                    raise GrammarError(f"{node.label}, in {format_tree(nodes)}, has no rule")
                substitute[str(node.site)] = by_root[node.label]
    return Grammar(trees, by_root[start], substitute=substitute)
