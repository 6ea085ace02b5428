"""What kind of file this is, from its first lines: one table for every command that reads text.

A kind that no reader takes is here so that it is refused by name, and not read as words or labels.
The signs are strict enough that tokenised text, even text about brackets, shows none by chance.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from corpora.errors import InputError

_HEAD_LINES = 200
_HEAD_CHARACTERS = 2000  # of each line


class Format(Enum):
    """What the readers take."""

    PENN = auto()
    MOSES_XML = auto()
    CONLL = auto()
    GIZA = auto()
    LINKS = auto()
    TEXT = auto()


TREE_FORMATS = (Format.PENN, Format.MOSES_XML, Format.CONLL)
_Test = Callable[[list[str]], bool]


class Signature(NamedTuple):
    name: str  # what messages call it
    matches: _Test
    advice: str = "Is it swapped with another file?"
    format: Format | None = None  # if a reader takes it

    def refusal(self, source: str, expected: str) -> InputError:
        return InputError(
            source, None, f"expected {expected}, but this is {self.name}. {self.advice}"
        )


# What parsers print in place of a tree, apart from brackets with no words.
_FAILURE = re.compile(
    r"(?:[-_*?]+|\([() \t]*\))[ \t]*$"
    r"|\W*(?:null|none|nil|n/?a|fail(?:ed|ure)?|error|time[ _-]?out|skip(?:ped)?)\W*$"
    r"|\W*(?:no[ _-]?(?:parse|tree)|unpars[ae]|(?:error|warning|failed|failure):|failed to pars"
    r"|(?:could not|cannot|unable to) pars|pars(?:e|er|ing)[ _-]?(?:fail|error|time)"
    r"|(?:sentence|input)[ _-](?:skipped|too[ _-]long))",
    re.IGNORECASE,
)
# What treebanks put between trees: comments, and the Chinese Treebank's SGML.
_COMMENT = re.compile(
    r"\*x\*|%%|;;|</?(?:DOC|DOCID|DOCNO|HEADER|DATE|BODY|HEADLINE|TEXT|P|S)(?: ID=[^<>]*)?>"
    r"(?:[^<>()]*</[A-Z]+>)?[ \t]*$"
)
_PENN = re.compile(r"\([^ \t()]*[ \t]*(?:\([^ \t()]+[ \t]*)+[ \t][^ \t()]+\)")
_CONLL_ROW = re.compile(
    r"\d+(?:[-.]\d+)?(?:\t(?:[^\t]*\t){4,5}(?:\d+|_)\t[^\t]|(?: +[^ ]+){5} +\d+(?: +[^ ]+){3}$)"
)
_LINKS = r"(?:0-0|\d+-\d+[ \t]+\d+-\d+)(?:[ \t]+\d+-\d+)*[-\d \t]*$"


def is_failure(line: str) -> bool:
    """Whether the line is what a parser prints when it has no tree."""
    return _FAILURE.match(line[:200]) is not None


def is_comment(line: str) -> bool:
    """Whether the line, found between bracketed trees, is none of them."""
    return _COMMENT.match(line) is not None


def _lines(pattern: str | re.Pattern[str], share: float = 0.8, least: int = 1) -> _Test:
    """Most lines start so."""

    def test(head: list[str]) -> bool:
        return sum(map(bool, map(re.compile(pattern).match, head))) >= max(least, share * len(head))

    return test


def _holds(opening: str, pattern: str = "") -> _Test:
    """The first line starts with `opening`, and some line has `pattern`."""

    def test(head: list[str]) -> bool:
        return bool(re.match(opening, head[0])) and any(map(re.compile(pattern).search, head))

    return test


def _is_penn(head: list[str]) -> bool:
    bracketed = [line for line in head if line[0] in "()"]
    is_wrapped = len(bracketed) >= 0.8 * len(head) and _PENN.match(" ".join(bracketed[:20]))
    return bool(is_wrapped) or _lines(_PENN, 0.5)(head)


def _is_conll(head: list[str]) -> bool:
    rows = [line for line in head if line[0] != "#"]
    if not rows:
        return head[0].startswith(("# sent_id =", "# text ="))
    # A line of ten tokens with numbers in it could pass for a row, but has no tabs and no "_".
    has_blank_column = any(re.search(r"[ \t]_(?:[ \t]|$)", row) for row in rows)
    is_marked = has_blank_column or ("\t" in rows[0] and any(map(str.isalpha, rows[0])))
    return is_marked and bool(re.match(r"1\b", rows[0])) and _lines(_CONLL_ROW, 0.6)(rows)


def _has_columns(head: list[str]) -> bool:
    """Tabs may also part tokens, but then their number varies, and no column has several words."""
    rows = [re.split(r"\t[ \t]*", line) for line in head]
    [(columns, count)] = Counter(map(len, rows)).most_common(1)
    has_phrases = any(" " in column.rstrip(" ") for row in rows for column in row)
    is_table = count >= 2 if has_phrases else count >= 8 and columns <= 3
    return columns > 1 and count >= 0.8 * len(rows) and is_table


_CONVERT = "Convert it to plain Penn brackets, Moses XML or CoNLL-U"
_STRIP = "Remove that markup, which would be read as words or labels"
_ONE_LANGUAGE = "Give one language's text alone, a sentence on each line"
_CUT = "Remove the first column, as `cut -f2` does"

# The first that matches is taken.
_SIGNATURES = [
    Signature("GIZA++ links", _holds(r"# ?Sentence pair \(\d+\)"), format=Format.GIZA),
    # Treebanks.
    Signature("Alpino XML", _holds("<", "<alpino_ds"), _CONVERT),
    Signature("TigerXML", _holds("<", r"<terminals|<graph |<annotation>"), _CONVERT),
    Signature("NEGRA's export format", _holds("#[BF]", r"^#(?:BOS \d|FORMAT \d|BOT )"), _CONVERT),
    Signature("CCGbank's AUTO format", _holds(r"\(<[TL] |ID=", r"\(<L \S"), _CONVERT),
    Signature("CaboCha's or KNP's lattice", _holds(r"# S-ID:|\* (?:0 )?-?\d+[DPIA]\b"), _CONVERT),
    Signature("CoreNLP's text output", _holds(r"Sentence #\d+ \(|Document: ID="), _CONVERT),
    Signature("typed dependencies", _lines(r"[\w:]+\(\S+-\d+'*, \S+-\d+'*\)$"), _CONVERT),
    Signature(
        "discbracket, whose words have indices",
        _holds(r"\((?=.* 0=)(?!.* (?!\d+=)[^ ()]+\))|\((?=.* 0\)).*\)\t[^ \t()]"),
        "Convert it to trees without crossing branches, as `discodop treetransforms` does",
    ),
    Signature(
        "the Sejong treebank's format, with morphemes as word/TAG",
        _holds("[(;]", r"/[A-Z]{2,3} ?\+ ?[^ /]{1,20}/[A-Z]{2,3}[ )]"),
        _STRIP,
    ),
    Signature(
        "a historical treebank (.psd), with ID and CODE nodes or empty categories such as *T*",
        _holds(
            r"\(",
            r"\(ID [^ ()]*[,._;][^ ()]*\) ?\)$|\(CODE [<{]"
            r"|\((?!-NONE-|-none-)[^ ()]+ \*(?:T|ICH|con|exp|arb|pro|PRO|0)\*(?:-\d+)?\)",
        ),
        _STRIP,
    ),
    Signature(
        "trees with head words or scores on their nodes",
        _holds(r"\(", r"\([A-Z]+(?:\[[^ \]]+/[A-Z]+\] |~[^ ]+~\d+~\d+ | \[-?\d+\.\d+\] )"),
        _STRIP,
    ),
    Signature(
        "trees with word/TAG for words",
        _holds(r"\([A-Z](?!.* [^ /()]+\))", r" [^ ()]+/[A-Z]{2,4}\$? [^ ()]+/[A-Z]{2,4}\$?\)"),
        "Write (TAG word)",
    ),
    # Moses's parser wrappers print the bare sentence when they fail.
    Signature(
        "Moses XML trees",
        _lines(r"<tree\s+(?:label|span)\s*=\s*[\"']|.* <tree (?:label=\S+ )?span=[\"']\d", 0.25),
        format=Format.MOSES_XML,
    ),
    Signature("CoNLL dependency trees", _is_conll, format=Format.CONLL),
    Signature("bracketed trees", _is_penn, format=Format.PENN),
    # Links.
    Signature("word links", _lines(_LINKS), format=Format.LINKS),
    Signature("word links after sentence ids, as from SimAlign", _lines(r"\d+\t\d+-\d+\b"), _CUT),
    # Text with something else in it.
    Signature("a TMX file", _holds("<", r"<tmx\b"), _ONE_LANGUAGE),
    Signature(
        "SGML, as in WMT's sets", _holds(r"<(?:src|ref|tst)set\b|<doc ", "<seg"), _ONE_LANGUAGE
    ),
    Signature("an XML or HTML document", _holds(r"<\?xml |<!(?i:doctype) "), _ONE_LANGUAGE),
    Signature(
        "JSON lines", _lines(r"""\{ ?(["'])[^"']*\1: ?\S|\[(["'])\S*?\2, ?\2"""), _ONE_LANGUAGE
    ),
    Signature("JSON", _holds(r"[\[{]$|\[ ?\{", r'^(?:\[ ?)?\{? ?"[^"]*": ?\S'), _ONE_LANGUAGE),
    Signature("an ARPA language model", _holds(r"\\data\\$", r"^ngram 1 ?=")),
    Signature("a Git LFS pointer", _holds(r"version \S+git-lfs"), "Run `git lfs pull`"),
    Signature("text after sentence ids and tabs", _lines(r"\d+\t[^\t]+$", least=2), _CUT),
    Signature("a table with columns parted by tabs (TSV)", _has_columns, _ONE_LANGUAGE),
    Signature(
        "a table of quoted columns (CSV)", _lines(r'"[^"]+"[,;]"[^"]', least=2), _ONE_LANGUAGE
    ),
    Signature(
        "fields parted by |||, such as an aligner's input with both languages",
        _lines(r"[^|].*\|\|\| *[^ |]", least=3),
        _ONE_LANGUAGE,
    ),
]
_TEXT = Signature("plain text", lambda _head: True, format=Format.TEXT)


def head_of(lines: Iterable[str]) -> list[str]:
    """The start of the first lines that have any text."""
    stripped = (line[:_HEAD_CHARACTERS].strip("\ufeff \t") for line in lines)
    return list(islice(filter(None, stripped), _HEAD_LINES))


def identify(lines: Iterable[str]) -> Signature:
    """The kind of file that starts with these lines."""
    head = [line for line in head_of(lines) if not is_failure(line) and not is_comment(line)]
    return next((each for each in _SIGNATURES if head and each.matches(head)), _TEXT)


def require_text(name: str, lines: Iterable[str]) -> None:
    """Refuse the input called `name` unless these, its first lines, are plain text."""
    if (found := identify(lines)).format != Format.TEXT:
        raise found.refusal(name, "sentences")
