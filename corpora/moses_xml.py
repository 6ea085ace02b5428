"""Moses's XML trees. An XML library would refuse the raw & and control characters in them."""

import re
from typing import Any

from corpora._scan import ScanError
from corpora._scan_trees import TreeBuilder
from corpora.entities import escape, unescape
from corpora.inputs import excerpt, require_token

# A tag's attributes, a closing tag, or a word, which may hold a < that starts neither.
# No group is possessive, since early releases of Python 3.11 (Debian 12's too) get those wrong.
_PIECE = re.compile(
    r"""<tree([ \t](?:[^<>"']++|"[^"]*"|'[^']*'){0,1000})>|(</tree[ \t]*>)"""
    r"""|(?!<tree[ \t])([^ \t]+?)(?=[ \t]|<tree[ \t]|</tree[ \t]*>|\Z)|[^ \t]"""
)
_LABEL = re.compile(r"""[ \t]label[ \t]*=[ \t]*(?:"([^" \t]*)"|'([^' \t]*)')""")


def add_xml_tree(builder: TreeBuilder, line: str) -> None:
    """Add the line's tree, or its part of one."""
    count = builder.count
    for piece in _PIECE.finditer(line):
        attributes, closing, word = piece.groups()
        if builder.count > count:
            raise ScanError(builder.line, f"{excerpt(piece[0])} comes after the end of the tree")
        if word:
            builder.add_word(unescape(word))
        elif closing:
            builder.close()
        elif attributes and not attributes.endswith("/") and (label := _LABEL.search(attributes)):
            builder.open(unescape(label[1] or label[2] or ""))
        else:
            found = excerpt(line[piece.start() :])
            raise ScanError(builder.line, f'expected <tree label="..">, not {found}')


def nltk_to_xml(tree: Any) -> str:
    """An NLTK tree as a line of XML, which unlike Penn brackets can hold any word."""
    if not hasattr(tree, "label"):
        raise TypeError(f"expected an nltk.Tree or a bracket string, not a {type(tree).__name__}")
    closing = object()
    parts, agenda = [], [tree]
    while agenda:
        node = agenda.pop()
        if node is closing:
            parts.append("</tree>")
        elif hasattr(node, "label"):
            label = str(node.label()) and require_token(str(node.label()))
            parts.append(f'<tree label="{escape(label)}">')
            agenda += [closing, *reversed(node)]
        else:
            parts.append(escape(require_token(node)))
    return " ".join(parts)
