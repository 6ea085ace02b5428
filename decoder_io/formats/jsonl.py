"""A JSON object a line: `{"tree": ["NP", ["NP"], ..], "string": [1, "的", 0], "count": 3, ..}`."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from corpora.direction import STRING_TO_TREE, TREE_TO_STRING
from decoder_io.formats.base import Format
from decoder_io.formats.building import TableBuilder
from decoder_io.formats.escaping import Spelling
from decoder_io.formats.line import Line
from stsg.synchronous.rules import Rule, RuleTable

# JSON allows these raw, but some readers end a line at them.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _quoted(token: str) -> str:
    return json.dumps(token, ensure_ascii=False).translate(_LINE_SEPARATORS)


def with_tree(line: Line) -> Line:
    return line.tree("[%s]", ("[%s", "]"), separator=", ")


def with_string(line: Line) -> Line:
    return line.text("[").string("%d", separator=", ").text("]")


def with_links(line: Line) -> Line:
    return line.text("[").links(string_first=False, link="[%d, %d]", separator=", ").text("]")


def rule_from_record(record: dict[str, Any]) -> Rule:
    tree, string = record.pop("tree"), record.pop("string")
    return Rule(tree, string, record.pop("links", []), record.pop("count", 1), record)


class JsonLines(Format):
    title = "jsonl"
    table_file = "rules.jsonl.gz"
    spelling = Spelling(_quoted, _quoted, _quoted, str)

    def line(self, table: RuleTable) -> Line:
        line = with_tree(Line(table, self.spelling).text('{"tree": '))
        with_string(line.text(', "string": '))
        for name, values in {"count": table.count, **table.features}.items():
            line.text(f", {_quoted(name)}: ").number(values)
        return with_links(line.text(', "links": ')).text("}")

    def parser(self, builder: TableBuilder, features: Sequence[str]) -> Callable[[str], None]:
        return lambda line: builder.add_rule(rule_from_record(dict(json.loads(line))))


FORMATS = {STRING_TO_TREE: JsonLines, TREE_TO_STRING: JsonLines}
