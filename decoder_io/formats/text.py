"""Rules for people to read: `(NP [NP,0] (PP (IN of) [NP,1])) ||| [1] 的 [0] ||| count=3 ..`."""

from collections.abc import Callable, Sequence

from corpora.direction import STRING_TO_TREE, TREE_TO_STRING
from decoder_io.formats import fields
from decoder_io.formats.base import Format
from decoder_io.formats.building import TableBuilder
from decoder_io.formats.escaping import BRACKETED_WORD, FIELD_SEPARATOR, NUMBERED, Spelling
from decoder_io.formats.line import Line
from stsg.synchronous.rules import RuleTable

_SPECIAL = (FIELD_SEPARATOR, BRACKETED_WORD)


class Text(Format):
    title = "text"
    table_file = "rules.txt"
    spelling = Spelling(
        NUMBERED.escaping("[()]", FIELD_SEPARATOR),
        NUMBERED.escaping("[()]", *_SPECIAL),
        NUMBERED.escaping(*_SPECIAL),
        NUMBERED.unescape,
    )

    def line(self, table: RuleTable) -> Line:
        line = Line(table, self.spelling).tree("[%s,%d]", ("(%s", ")")).field().string("[%d]")
        line.field().numbers({"count": table.count, **table.features}, "%s=")
        return line.field().links(string_first=False)

    def parser(self, builder: TableBuilder, features: Sequence[str]) -> Callable[[str], None]:
        parse_tree = fields.bracketed_fragment(builder, variable=r"\[(.+),\d+\]")
        parse_string = fields.side_parser(
            r"\[(\d+)\]", fields.numbered_from(0), builder.string_word
        )
        parse_links = fields.link_parser(string_first=False)

        def add_line(line: str) -> None:
            tree, string, scores, links = fields.split_fields(line, 3, 4)
            values = dict(fields.feature_values(scores, {}))
            counts = values.pop("count", 1), 0, 0
            sides = parse_tree(tree), parse_string(string)
            builder.add(*sides, parse_links(links), values.items(), counts)

        return add_line


FORMATS = {STRING_TO_TREE: Text, TREE_TO_STRING: Text}
