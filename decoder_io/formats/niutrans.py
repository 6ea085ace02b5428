"""NiuTrans: flat rules with eleven scores, in either direction."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from corpora.direction import STRING_TO_TREE, TREE_TO_STRING
from decoder_io.formats import fields
from decoder_io.formats.base import CHART_SHAPE, DecoderFormat, Native, Setup, text_of, word_counts
from decoder_io.formats.building import TableBuilder
from decoder_io.formats.escaping import FIELD_SEPARATOR, NUMBERED, SENTENCE_MARK, Spelling
from decoder_io.formats.line import Line
from stsg.synchronous.rules import CLOSE, RuleShape, RuleTable

_SPECIAL = ("^#", FIELD_SEPARATOR, SENTENCE_MARK, r"^<(?=NULL>\Z)")
_WORD = NUMBERED.escaping(*_SPECIAL)
_RARE_BELOW = 3
_WEIGHTS = 17


class _NiuTrans(DecoderFormat):
    title = "NiuTrans"
    program = "NiuTrans.Decoder"
    table_file = "rule-table"
    config_suffix = ".config"
    takes_extra_features = False
    lm_file = "lm.trie.data"
    spelling = Spelling(NUMBERED.escaping("[=|]"), _WORD, _WORD, NUMBERED.unescape)

    def _columns(self) -> list[str]:
        forward, backward, lexical_forward, lexical_backward = self.conditionals()
        return [forward, lexical_forward, backward, lexical_backward]

    def natives(self, features: Sequence[str]) -> dict[str, Native]:
        """Its features are known by their place among the weights."""
        places = dict(enumerate(["lm", "words", *self._columns(), "rules"]))
        places |= {10: "glue", 11: "rule_given_root"}
        return {name: Native(str(place)) for place, name in places.items()}

    def _with_source(self, table: RuleTable) -> Line:
        line = Line(table, self.spelling, number_by_string=self.string_first, first_number=1)
        return line.tree("#%s", None) if self.direction.reads_trees else line.string("#%s")

    def _whole_sources(self, parts: Iterable[RuleTable]) -> Iterator[list[RuleTable]]:
        """The parts, cut again and grouped so that no source side has rules in two groups."""
        held: list[RuleTable] = []  # the rules so far of the last source side
        last = None
        for part in filter(len, parts):
            sources = self._with_source(part).column().to_numpy()
            others = np.flatnonzero(sources != sources[-1])
            cut = others[-1] + 1 if len(others) else 0
            if cut or sources[-1] != last:
                yield [*held, part.select(np.arange(cut))]
                held = []
            held.append(part.select(np.arange(cut, len(part))))
            last = sources[-1]
        if held:
            yield held

    def _sources_given_roots(self, tables: list[RuleTable]) -> list[NDArray[np.float64]]:
        """For each rule, ln of the sum of p(rule | root) over those with its source and root."""
        keys = [self._with_source(table).root(" %s").column().to_numpy() for table in tables]
        numbers: dict[str, int] = {}
        group = np.array([numbers.setdefault(key, len(numbers)) for key in chain(*keys)], np.intp)
        each = np.concatenate([table.features["rule_given_root"] for table in tables])
        total = np.full(len(numbers), -np.inf)
        np.logaddexp.at(total, group, each.astype(np.float64))
        return np.split(total[group], np.cumsum(list(map(len, tables)))[:-1])

    def line(self, table: RuleTable) -> Line:
        return self._line(table, *self._sources_given_roots([table]))

    def _line(self, table: RuleTable, source_given_root: NDArray[np.float64]) -> Line:
        line = self._with_source(table).field()
        (line.string("#%d") if self.direction.reads_trees else line.tree("#%d", None)).field()
        line.root("%s").field().numbers({name: table.features[name] for name in self._columns()})
        line.text(" 1 ").numbers(
            {
                "rule given root": table.features["rule_given_root"],
                "source given root": source_given_root,
                "lexicalised": word_counts(table, "tree") + word_counts(table, "string") > 0,
                "composed": np.zeros(len(table)),  # a table does not record it
                "rare": table.count < _RARE_BELOW,
            }
        )
        line.text(" 0").field()
        return line.links(string_first=self.string_first, link_variables=True)

    def write_parts(self, parts: Iterable[RuleTable], path: Path) -> None:
        """NiuTrans's tools expect plain text, in byte order."""
        with ExitStack() as stack:
            runs = []
            for tables in self._whole_sources(parts):
                lines = map(self._line, tables, self._sources_given_roots(tables))
                run = stack.enter_context(TemporaryFile(dir=path.parent))
                run.writelines(sorted(BytesIO(b"".join(chain(*map(Line.blocks, lines))))))
                run.seek(0)
                runs.append(run)
            stack.enter_context(path.open("wb")).writelines(heapq.merge(*runs))

    def parser(self, builder: TableBuilder, features: Sequence[str]) -> Callable[[str], None]:
        from_tree = self.direction.reads_trees
        words = builder.tree_word, builder.string_word
        parse_source = fields.side_parser(
            "#(.+)",
            lambda label: builder.variable(label) if from_tree else ~builder.variable(label),
            words[not from_tree],
        )
        parse_target = fields.side_parser(r"#(\d+)", fields.numbered_from(1), words[from_tree])
        parse_links = fields.link_parser(string_first=not from_tree)
        places = {**dict(enumerate(self._columns())), 5: "rule_given_root"}

        def add_line(line: str) -> None:
            source, target, label, scores, links = fields.split_fields(line, 4, 5)
            root, left, right = builder.node(label), parse_source(source), parse_target(target)
            sides = (
                ([root, *left, CLOSE], right)
                if from_tree
                else fields.from_chart_rule(root, left, right)
            )
            numbers = scores.split()
            values = [(name, float(numbers[place])) for place, name in places.items()]
            builder.add(*sides, parse_links(links), values)

        return add_line

    def config(self, setup: Setup, stem: str) -> dict[str, str]:
        weights = ["0"] * _WEIGHTS
        for name, native in self.natives(setup.features).items():
            weights[int(native.name)] = f"{setup.weights.get(name, 0.0):.7g}"
        options = {
            "SCFG-Rule-Set": self.table_file,
            "nogrammarencoding": "1",  # one rule a line, with no binarised pieces after it
            "usecubepruning": "1",
            "usepuncpruning": "0",
            "outputoov": "1",
            "beamsize": "30",
            "maxdd": str(setup.max_span),
            "weights": " ".join(weights),
        }
        if setup.lm:
            options |= {"Ngram-LanguageModel-File": setup.lm, "Target-Vocab-File": "lm.vocab"}
        lines = (f'param="{name}" value="{value}"' for name, value in options.items())
        return {stem + self.config_suffix: text_of(lines)}

    def arguments(self, stem: str) -> list[str]:
        files = ["-decoding", "input.txt", "-output", "output.txt"]
        return ["-syntax", "-config", stem + self.config_suffix, *files]


class NiuTransStringToTree(_NiuTrans):
    shape = CHART_SHAPE


class NiuTransTreeToString(_NiuTrans):
    shape = RuleShape(flat=True)
    spelling = _NiuTrans.spelling._replace(
        label=NUMBERED.escaping("[=|()]"), tree_word=NUMBERED.escaping("[()]", *_SPECIAL)
    )

    def tree_input(self, bracketed: str, words: Sequence[str]) -> str:
        return f"{' '.join(words)} |||| ( {bracketed} )"


FORMATS = {STRING_TO_TREE: NiuTransStringToTree, TREE_TO_STRING: NiuTransTreeToString}
