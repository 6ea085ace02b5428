"""Reads the trees, and the strings, in whichever format they come."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from corpora._scan import ScanError, scan_tokens
from corpora._scan_trees import TreeBuilder
from corpora.arrays import starts, tree_yields
from corpora.bitext import Sentences, Trees
from corpora.conll import parse_conll
from corpora.dependencies import as_token
from corpora.inputs import Format, Input, Scanned, Source, excerpt, format_of, require_token
from corpora.labels import without_function_tags
from corpora.moses_xml import add_xml_tree, nltk_to_xml
from corpora.options import CorpusOptions
from corpora.phrases import add_phrases

# What parsers print in place of a tree, apart from brackets with no words.
_FAILURE = re.compile(
    r"(?:[-_*?]+|\([() \t]*\))[ \t]*$"
    r"|\W*(?:null|none|nil|n/?a|fail(?:ed|ure)?|error|time[ _-]?out|skip(?:ped)?)\W*$"
    r"|\W*(?:no[ _-]?(?:parse|tree)|unpars[ae]|(?:error|warning|failed|failure):|failed to pars"
    r"|(?:could not|cannot|unable to) pars|pars(?:e|er|ing)[ _-]?(?:fail|error|time)"
    r"|(?:sentence|input)[ _-](?:skipped|too[ _-]long))",
    re.IGNORECASE,
)
_COMMENTS = ("*x*", "%%", ";;")
_TREE_FORMATS = (Format.PENN, Format.MOSES_XML, Format.CONLL)


@dataclass(frozen=True)
class ScannedTrees(Scanned[Trees]):
    """Each blank line between trees is an empty tree, until `without_blanks` drops them."""

    first_wrapped_line: int  # where the first tree of several lines starts, or 0

    def without_blanks(self) -> "ScannedTrees":
        keep = ~self.blank
        trees = replace(self.items, start=self.items.start[np.append(keep, True)])
        return replace(self, items=trees, line=self.line[keep], blank=self.blank[keep])


def scan_trees(source: Source, options: CorpusOptions) -> ScannedTrees:
    """The vocabularies may hold unused and repeated entries, until the trees are thinned."""
    text = Input(source, "trees", options.encoding, nltk_to_xml)
    return _scan_trees(text, _tree_format(text.head), options.keep_function_tags)


def scan_strings(source: Source, options: CorpusOptions) -> Scanned[Sentences]:
    """Token lines, or the words of a file of trees."""
    encoding = options.strings_encoding or options.encoding
    text = Input(source, "strings", encoding, lambda words: " ".join(map(require_token, words)))
    found = Format.TEXT if text.holds_objects else _string_format(text.head)
    if found == Format.CONLL:
        return _scan_conll_words(text)
    if found in _TREE_FORMATS:
        trees = _scan_trees(text, found, keep_function_tags=True)
        trees = trees.without_blanks() if trees.first_wrapped_line else trees
        return Scanned(
            trees.name, trees.checksum, tree_yields(trees.items), trees.line, trees.blank
        )
    words, lengths, word = scan_tokens(text.utf8_blocks())
    return Scanned.by_line(text, Sentences(words, starts(lengths), word), lengths)


def _scan_conll_words(text: Input) -> Scanned[Sentences]:
    """Not by way of trees: the words count even where the heads are left out."""
    first_lines = []

    def token_lines() -> Iterator[bytes]:
        for sentence in parse_conll(text.lines(), text.name):
            first_lines.append(sentence.line)
            yield (" ".join(map(as_token, sentence.forms)) + "\n").encode()

    words, lengths, word = scan_tokens(token_lines())
    strings, line = Sentences(words, starts(lengths), word), np.array(first_lines, np.int32)
    return Scanned(text.name, text.checksum, strings, line, np.zeros(len(line), bool))


def _tree_format(head: list[str]) -> Format:
    for line in head:
        line = line.lstrip("\ufeff")
        if line.startswith("<tree"):
            return Format.MOSES_XML
        if re.match(r"1(?:-\d+)?(?:\t|(?: +[^ ]+){5} +\d+(?: +[^ ]+){3}$)", line):
            return Format.CONLL
        if line.startswith("(") and not _is_failure(line):
            break
    return Format.PENN


def _string_format(head: list[str]) -> Format:
    """Strings may hold anything, so they are trees only if their whole head looks so."""
    lines = [line for line in head if not line.startswith("#") and not _is_failure(line)]
    rows = [line for line in lines if not re.match(r"\d+[-.]\d+\t", line)]
    for found in _TREE_FORMATS:
        if rows and all(format_of(row) == found for row in rows):
            return found
    bracketed = bool(lines) and all(line[0] in "()" for line in lines)
    if bracketed and format_of(" ".join(lines[:20])) == Format.PENN:
        return Format.PENN
    return Format.TEXT


def _scan_trees(text: Input, found: Format, keep_function_tags: bool) -> ScannedTrees:
    builder = TreeBuilder()
    with text.naming_errors():
        if found == Format.CONLL:
            for sentence in parse_conll(text.lines(), text.name):
                add_phrases(builder, sentence, "flat")
        elif found == Format.MOSES_XML:
            _add_xml_trees(builder, text)
        else:
            for block in text.utf8_blocks():
                _add_penn_trees(builder, block)
        labels, words, line, lengths, label, size, word = builder.finish()
    if not keep_function_tags and found != Format.CONLL:
        labels = [without_function_tags(name) for name in labels]
    trees = Trees(labels, words, starts(lengths), label, size, word)
    wrapped = builder.first_wrapped_line
    return ScannedTrees(text.name, text.checksum, trees, np.abs(line), line < 0, wrapped)


def _add_penn_trees(builder: TreeBuilder, block: bytes) -> None:
    builder.scan_penn(block, _is_failure, partial(_add_unbracketed, builder))


def _add_xml_trees(builder: TreeBuilder, text: Input) -> None:
    for builder.line, line in enumerate(text.lines(), 1):
        line = line.lstrip("\ufeff \t")
        if builder.depth or "<tree" in line or "</tree" in line:
            add_xml_tree(builder, line)
        elif line.startswith("(") and (text.holds_objects or format_of(line) == Format.PENN):
            _add_penn_trees(builder, f"{line}\n".encode())
        else:
            # Moses's parser wrappers print the bare sentence, or nothing, when they fail.
            builder.add_empty(blank=not line)


def _is_failure(line: str) -> bool:
    return _FAILURE.match(line[:200]) is not None


def _add_unbracketed(builder: TreeBuilder, line: str) -> None:
    """An NLTK tree among bracket strings comes as XML. Other text must be a comment."""
    if format_of(line) == Format.MOSES_XML:
        add_xml_tree(builder, line)
    elif not line.startswith(_COMMENTS):
        found = format_of(line).value
        advice = (
            "Each line needs a tree, or (()) if its parse failed"
            if builder.count > 1
            else "Parse the text first, or check that --trees is not swapped with another file"
        )
        raise ScanError(builder.line, f"expected trees, but {excerpt(line)} is {found}. {advice}")
