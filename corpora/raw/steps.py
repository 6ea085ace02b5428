"""The steps of a recipe that start from raw text."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from corpora._scan import scan_tokens
from corpora.arrays import Mask, starts, thin_sentences
from corpora.bitext import Sentences, Trees
from corpora.direction import Direction, Side
from corpora.errors import StsgError
from corpora.inputs import excerpt
from corpora.raw.language import AnyLanguage, Language, TokenizedLanguage
from corpora.raw.parsers import Parser, Parsing, SpacyParser, named_parser
from corpora.raw.sentences import split_line
from corpora.raw.settings import PARSER_FOLDER
from corpora.workers import Workers

logger = logging.getLogger(__name__)

_LINES_AT_ONCE = 50_000


@dataclass(frozen=True)
class RawSteps:
    """Tokenising, truecasing and parsing, as they were done to the training text."""

    source: AnyLanguage
    target: AnyLanguage
    direction: Direction
    parser_record: Mapping[str, str] | None  # its kind, name and digest: only ever shown
    tools: Mapping[str, str]  # the version of each package that decided the tokens or trees
    parser: Parser | None = field(default=None, compare=False)  # one that may be run

    def language(self, side: Side) -> AnyLanguage:
        return self.source if side == self.direction.source else self.target

    def warm_up(self) -> None:
        """Builds the tables of words that the first line would otherwise wait for."""
        self.source.tokenize("Aa")
        self.target.undo(["aa"])

    def split(self, line: str, side: Side) -> list[list[str]]:
        """The line's sentences, each in parts that are short enough to translate."""
        return split_line(line, self.language(side))

    def tokenize(
        self, lines: Sequence[str], side: Side, threads: Workers | int | None = None
    ) -> Sentences:
        language, firsts = self.language(side), range(0, len(lines), _LINES_AT_ONCE)
        calls = ((language, lines[first : first + _LINES_AT_ONCE]) for first in firsts)
        blocks = Workers.of(threads).map_python(_token_block, calls, least=2)
        words, lengths, word = scan_tokens(blocks)
        return thin_sentences(Sentences(words, starts(lengths), word), np.ones(len(lines), bool))

    def parse(self, lines: Sequence[str], tokens: Sentences, how: Parsing) -> tuple[Trees, Mask]:
        """A tree over the tokens of each line, and where that is flat because the parse failed."""
        return self.require_parser().parse(lines, tokens, self.language("tree"), how)

    def trees(self, lines: Sequence[str], threads: int | None = None) -> Trees:
        """Input to translate. A failed parse gives a flat tree, so that no text is lost."""
        tokens = self.tokenize(lines, "tree", threads)
        trees, failed = self.parse(lines, tokens, Parsing(workers=Workers(threads)))
        if failed.any():
            logger.warning(
                f"The parser failed on {failed.sum():,} of {len(lines):,} sentences, whose words "
                f"are left in their order, such as {excerpt(lines[int(failed.argmax())])}"
            )
        return trees

    def require_parser(self) -> Parser:
        if self.parser:
            if self.parser.record() != self.parser_record:
                raise StsgError("the model's copy of its parser is not the one that it records")
            return self.parser
        if not self.parser_record:
            raise StsgError(
                f"there is no parser for {self.language('tree').code} text: the trees were made "
                "from word links, so they can only be the target"
            )
        if self.parser_record["kind"] == "command":
            raise StsgError(
                "the training text was parsed by a command, and stsg runs no command that a model "
                "names. Give it again: --parser 'command:CMD'"
            )
        raise StsgError(
            f"there is no copy here of the spaCy model {self.parser_record['name']!r}. "
            "Give it again: --parser spacy:MODEL"
        )

    def with_parser(self, option: str) -> "RawSteps":
        """With the parser that a user's `--parser` names."""
        parser = named_parser(option)
        if parser is None:
            return self
        if self.parser_record is None:
            raise StsgError("this model was trained without a parser, so leave out --parser")
        given = parser.record()
        if "spacy" in (given["kind"], self.parser_record["kind"]) and given != self.parser_record:
            logger.warning(
                f"The model was trained on the trees of {self.parser_record['name']!r}, "
                f"which is not {given['name']!r}"
            )
        return replace(self, parser=parser, parser_record=given)

    def stored(self) -> dict[str, Any]:
        return {
            "tree_side": self.direction.tree_side,
            "parser": self.parser_record and dict(self.parser_record),
            "tools": dict(self.tools),
            "source": self.source.stored(),
            "target": self.target.stored(),
        }

    def save_parser(self, folder: Path) -> None:
        if self.direction.reads_trees and isinstance(self.parser, SpacyParser):
            self.parser.save(folder / PARSER_FOLDER)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], folder: Path) -> "RawSteps":
        """Runs and imports nothing that `stored` names."""
        source, target = (
            (TokenizedLanguage if each.get("tokenized") else Language).from_stored(each)
            for each in (stored["source"], stored["target"])
        )
        record = stored["parser"] and {k: stored["parser"][k] for k in ("kind", "name", "digest")}
        copy = (folder / PARSER_FOLDER).absolute()
        has_copy = record and record["kind"] == "spacy" and copy.is_dir()
        parser = SpacyParser(str(copy), trusted=False) if has_copy else None
        direction = Direction.of(stored["tree_side"])
        _warn_of_other_versions(stored["tools"], folder)
        return cls(source, target, direction, record, stored["tools"], parser)


def installed_versions(packages: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in packages)
    return {name: package.version for name, package in found if package}


def _warn_of_other_versions(tools: Mapping[str, str], folder: Path) -> None:
    for name, version in installed_versions(tools).items():
        if version.split(".")[:2] != tools[name].split(".")[:2]:
            logger.warning(
                f"{folder} was made with {name} {tools[name]}, but {version} is installed, "
                "which may prepare some text differently"
            )


def _token_block(language: AnyLanguage, lines: Sequence[str]) -> bytes:
    return "".join([f"{language.tokenize(line)}\n" for line in lines]).encode()
