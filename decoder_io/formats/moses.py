"""Moses: string-to-tree for its chart decoder, and tree fragments for its search algorithm 7."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from corpora.bitext import ROOT_LABEL
from corpora.direction import STRING_TO_TREE, TREE_TO_STRING
from decoder_io.formats import fields
from decoder_io.formats.base import (
    CHART_SHAPE,
    GOAL,
    RESERVED_LABEL,
    DecoderFormat,
    Native,
    Setup,
    copying_scores,
    extra_features,
    native_weights,
    text_of,
)
from decoder_io.formats.building import Memo, TableBuilder, is_variable, leaves
from decoder_io.formats.escaping import Entities, Spelling
from decoder_io.formats.line import Line
from stsg.synchronous.rules import CLOSE, RuleTable

# The convention of Moses's own escape-special-chars.perl.
_ENTITIES = Entities({"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"})
_SPECIAL = r"""[&<>'"|\[\]]"""
_WORD = _ENTITIES.escaping(_SPECIAL)
_LOWEST_SCORE = -100.0  # what Moses makes of the logarithm of 0
_FACTORS = "input-factor=0 output-factor=0"
# Moses takes a score's logarithm, so this counts 1.
_ONE = f"{math.e:.7g}"

Sections = dict[str, list[str]]


class _Moses(DecoderFormat):
    title = "Moses"
    program = "moses"
    spelling = Spelling(
        _ENTITIES.escaping(_SPECIAL, RESERVED_LABEL), _WORD, _WORD, _ENTITIES.unescape
    )
    _decoder_features: ClassVar[dict[str, Native]] = {
        "words": Native("WordPenalty0", -1),
        "rules": Native("PhrasePenalty0"),
        "lm": Native("LM"),
    }

    def columns(self, features: Iterable[str]) -> list[str]:
        """The table's scores, the first four in Moses's customary order."""
        forward, backward, lexical_forward, lexical_backward = self.conditionals()
        usual = [backward, lexical_backward, forward, lexical_forward, "rule_given_root"]
        return usual + extra_features(features)

    def natives(self, features: Sequence[str]) -> dict[str, Native]:
        scores = {name: Native(f"TM_{n}") for n, name in enumerate(self.columns(features))}
        return scores | self._decoder_features

    def _scores_links_counts(self, line: Line, table: RuleTable) -> Line:
        scores = {name: table.features[name] for name in self.columns(table.features)}
        source_count, target_count = self.side_counts(table)
        line.field().numbers(scores, exponentiate=True)
        line.field().links(string_first=self.string_first, link_variables=True)
        line.field().numbers({"target": target_count, "source": source_count, "rule": table.count})
        return line.text(" ||| |||")

    def parser(self, builder: TableBuilder, features: Sequence[str]) -> Callable[[str], None]:
        known = self.columns(features) if features else self.columns(())[:4]
        parse_links = fields.link_parser(string_first=self.string_first)
        parse_sides = self._sides_parser(builder)
        logarithm = Memo(_logarithm)

        def add_line(line: str) -> None:
            source, target, scores, alignment, counts = fields.split_fields(line, 3, 5)
            links = parse_links(alignment)
            target_count, source_count, joint = fields.three_counts(counts, (0, 0, 1))
            side_counts = self.direction.orient(source_count, target_count)
            values = zip(fields.score_names(known), logarithm.each(scores.split()), strict=False)
            fragment, string = parse_sides(source, target, links)
            builder.add(fragment, string, links, values, (joint, *side_counts))

        return add_line

    @abstractmethod
    def _sides_parser(
        self, builder: TableBuilder
    ) -> Callable[[str, str, fields.Links], tuple[list[int], list[int]]]: ...

    @abstractmethod
    def _sections(self, setup: Setup) -> Sections:
        """The config's sections that depend on the direction."""

    def config(self, setup: Setup, stem: str) -> dict[str, str]:
        sections = self._sections(setup)
        weights = native_weights(setup, self.natives(setup.features))
        columns = self.columns(setup.features)
        scores = [weights.pop(f"TM_{n}") for n in range(len(columns))]
        sections["feature"] += ["UnknownWordPenalty", "WordPenalty", "PhrasePenalty"]
        if setup.lm:
            sections["feature"].append(f"KENLM name=LM factor=0 path={setup.lm}")
        sections["weight"] = [
            f"# TM: {' '.join(columns)}",
            f"TM= {' '.join(scores)}",
            *(f"{name}= {weight}" for name, weight in weights.items()),
        ]
        text = "\n".join(text_of([f"[{name}]", *lines]) for name, lines in sections.items())
        return {stem + self.config_suffix: text}

    def _table_feature(self, kind: str, setup: Setup) -> str:
        size = len(self.columns(setup.features))
        return f"{kind} name=TM num-features={size} path={self.table_file} {_FACTORS}"

    def arguments(self, stem: str) -> list[str]:
        return ["-f", stem + self.config_suffix]


def _logarithm(score: str) -> float:
    if float(score) < 0:
        raise ValueError(f"scores are probabilities, not logarithms such as {score}")
    return math.log(float(score)) if float(score) else _LOWEST_SCORE


def _without_root(side: str) -> tuple[str, str]:
    symbols, _, root = side.rstrip(" ").rpartition(" ")
    return symbols, fields.unwrapped(root)


class MosesStringToTree(_Moses):
    shape = CHART_SHAPE
    _decoder_features: ClassVar[dict[str, Native]] = _Moses._decoder_features | {
        "glue": Native("Glue"),
        "unknown": Native("UnknownWordPenalty0", -1),
    }

    def line(self, table: RuleTable) -> Line:
        line = Line(table, self.spelling).string("[X][%s]").text(" [X]").field()
        return self._scores_links_counts(line.tree("[X][%s]", None).root(" [%s]"), table)

    def _sides_parser(
        self, builder: TableBuilder
    ) -> Callable[[str, str, fields.Links], tuple[list[int], list[int]]]:
        variable = r"\[[^\]]+\]\[(.+)\]"
        parse_source = fields.side_parser(
            variable, lambda label: ~builder.variable(label), builder.string_word
        )
        parse_target = fields.side_parser(variable, lambda _: -1, builder.tree_word)
        node = Memo(builder.node)

        def parse(source: str, target: str, links: fields.Links) -> tuple[list[int], list[int]]:
            symbols, root = _without_root(target)
            string, tree = parse_source(_without_root(source)[0]), parse_target(symbols)
            places = [place for place, symbol in enumerate(string) if symbol < 0]
            _number_variables(tree, places, links)
            return fields.from_chart_rule(node[root], string, tree)

        return parse

    def support_files(self, table: RuleTable) -> dict[str, str]:
        goal, top = f"[X][{GOAL}]", f"[X][{ROOT_LABEL}]"
        glue = [("<s>", "1"), (f"{goal} </s>", "1"), (f"<s> {top} </s>", "1")]
        glue += [(f"{goal} [X][{label}]", _ONE) for label in self.glued_labels(table)]
        scores = copying_scores(self.unknown_word_labels(table), cost=1)
        labels = (f"{label} {score:.6g}" for label, score in scores.items())
        return {
            "glue": text_of(
                f"{side} [X] ||| {side} [{GOAL}] ||| {score} ||| "
                + " ".join(f"{n}-{n}" for n in range(side.count(" ") + 1))
                for side, score in glue
            ),
            "unknown-word-labels": text_of(labels),
        }

    def _sections(self, setup: Setup) -> Sections:
        return {
            "search-algorithm": ["3"],
            "inputtype": ["0"],
            "non-terminals": ["X"],
            "mapping": ["0 T 0", "1 T 1"],
            "max-chart-span": [str(setup.max_span), "100000"],
            "cube-pruning-pop-limit": ["100"],
            "rule-limit": ["400"],
            "unknown-lhs": ["unknown-word-labels"],
            "feature": [
                self._table_feature("PhraseDictionaryMemory", setup),
                f"PhraseDictionaryMemory name=Glue num-features=1 path=glue {_FACTORS}",
            ],
        }


def _number_variables(target: list[int], source_places: list[int], links: fields.Links) -> None:
    """Sets each target variable to ~k for the k-th source variable, by (target, source) links."""
    linked = dict(links) if source_places else {}
    for place, symbol in enumerate(target):
        if symbol < 0:
            if linked.get(place) not in source_places:
                raise ValueError("a variable has no link to one on the other side")
            target[place] = ~source_places.index(linked[place])


class MosesTreeToString(_Moses):
    input_node = ('<tree label="%s">', " </tree>")
    _decoder_features: ClassVar[dict[str, Native]] = _Moses._decoder_features | {
        "glue": Native("UnknownWordPenalty0", -100),  # copied words too
    }

    def line(self, table: RuleTable) -> Line:
        line = Line(table, self.spelling).tree("[%s]", ("[%s", "]")).field()
        return self._scores_links_counts(line.string("[X][X]").text(" [X]"), table)

    def _sides_parser(
        self, builder: TableBuilder
    ) -> Callable[[str, str, fields.Links], tuple[list[int], list[int]]]:
        def parse_token(token: str) -> int:
            if token == "]":
                return CLOSE
            if not token.startswith("["):
                return builder.tree_word(token)
            return builder.variable(token[1:-1]) if token[-1] == "]" else builder.node(token[1:])

        memo = Memo(parse_token)
        split = re.compile(r"\[[^ \]]+\]?|\]|[^ \]]+").findall
        parse_target = fields.side_parser(r"\[X\]\[(X)\]", lambda _: -1, builder.string_word)

        def parse(source: str, target: str, links: fields.Links) -> tuple[list[int], list[int]]:
            fragment, string = memo.each(split(source)), parse_target(_without_root(target)[0])
            places = [place for place, leaf in enumerate(leaves(fragment)) if is_variable(leaf)]
            _number_variables(string, places, [link[::-1] for link in links])
            return fragment, string

        return parse

    def _sections(self, setup: Setup) -> Sections:
        return {
            "search-algorithm": ["7"],
            "inputtype": ["3"],
            "mapping": ["0 T 0"],
            "cube-pruning-pop-limit": ["100"],
            "feature": [self._table_feature("RuleTable", setup)],
        }


FORMATS = {STRING_TO_TREE: MosesStringToTree, TREE_TO_STRING: MosesTreeToString}
