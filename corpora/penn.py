"""Penn brackets. The dialects that parsers print are rewritten, and a kernel scans the result."""

import re

from corpora._scan import ScanError
from corpora._scan_trees import TreeBuilder, has_bracket_as_tag
from corpora.inputs import excerpt
from corpora.moses_xml import add_xml_tree
from corpora.signatures import Format, identify, is_comment, is_failure

# SPMRL's treebanks put a lemma and features after each tag: (NC##lem=four|g=m## four).
_FEATURES = re.compile(r"(\((?:\$\(|[^\s()#]+|#))##\S{0,1000}?##(?=[\s(])")
# A bracket may be its own tag: (( () and () )).
_OPENING = re.compile(rb"(?<=\S )\(\( (?:\(|-LRB-)\)(?= \(|\))")
_CLOSING = re.compile(rb"(?<=\) )\(\) (?:\)|-RRB-)\)")
# BitPar puts a backslash before punctuation, and no blank between nodes: (S(\$Par \()(NN x)).
_BITPAR_SIGN = re.compile(r"^\([^\s()]+\(|\(\\\$| \\\(\)")
_BITPAR_ESCAPE = re.compile(r"""\\([\\()\[\]{}<>^=$#'"])""")
# Noncharacters, which stand for its escaped brackets until the trees are scanned.
_STAND_INS = {"(": "\ufdd0", ")": "\ufdd1"}


class PennReader:
    """Adds the trees in blocks of whole lines to a builder."""

    def __init__(self, builder: TreeBuilder) -> None:
        self._builder = builder
        self._has_stand_ins = False

    def add(self, block: str) -> None:
        # Finding one character is far faster than finding two.
        if "#" in block and "##" in block:
            block = _FEATURES.sub(r"\1", block)
        if "\\" in block:
            block = "\n".join(map(self._unescaped, block.split("\n")))
        data = block.encode(errors="replace")
        if has_bracket_as_tag(data):
            data = _CLOSING.sub(b"(-RRB- -RRB-)", _OPENING.sub(b"(-LRB- -LRB-)", data))
        self._builder.scan_penn(data, is_failure, self._add_other)

    def restored(self, names: list[str]) -> list[str]:
        """The builder's labels or words, as they were meant."""
        if not self._has_stand_ins:
            return names
        brackets = str.maketrans({other: bracket for bracket, other in _STAND_INS.items()})
        return [name.translate(brackets) for name in names]

    def _unescaped(self, line: str) -> str:
        if "\\" not in line or not _BITPAR_SIGN.search(line):
            return line
        plain = _BITPAR_ESCAPE.sub(lambda found: _STAND_INS.get(found[1], found[1]), line)
        if plain.count("(") != plain.count(")"):  # the backslash is a word, as in (SYM \)
            return line
        self._has_stand_ins = True
        return plain

    def _add_other(self, line: str) -> None:
        """A line between trees. An NLTK tree among bracket strings comes as XML."""
        if is_comment(line):
            return
        found = identify([line])
        if found.format == Format.MOSES_XML:
            add_xml_tree(self._builder, line)
            return
        advice = (
            "Each line needs a tree, or (()) if its parse failed"
            if self._builder.count > 1
            else "Parse the text first, or check that the file is not swapped with another"
        )
        cause = f"expected trees, but {excerpt(line)} is {found.name}. {advice}"
        raise ScanError(self._builder.line, cause)
