"""Both languages in one file: TSV, or a translation memory in TMX."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from lxml import etree
from xopen import xopen

from corpora.errors import InputError
from corpora.raw.language_codes import Languages, base_language, languages_in_name, same_language
from corpora.raw.settings import LANGUAGE_CODE
from corpora.text import TextSource, read_lines, source_name

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}  # TMX's elements that hold markup, not text
_HEADERS = {("source", "target"), ("src", "tgt"), ("src", "trg")}
_SPREADSHEET_FIELD = r'(?:"(?:[^"\t]|"")*+"|"(?:[^"\n]|"")*+"|[^"\t\n]*+)'
_SPREADSHEET = re.compile(rf"(?:{_SPREADSHEET_FIELD}[\t\n])*+")


class Columns(NamedTuple):
    source: list[str]
    target: list[str]
    languages: Languages
    unreadable: dict[str, list[int]]  # by reason, the pairs' numbers from 1; they are left blank


def read_columns(file: TextSource, wanted: Languages, encoding: str) -> Columns:
    """A pair for each row or translation unit. Languages that are not `wanted` are found."""
    name = source_name(file)
    if re.search(r"\.(tmx|xml)(\.\w{2,4})?$", name, re.IGNORECASE):
        try:
            with xopen(file, "rb", threads=0) as stream:  # XML states its own encoding
                return _read_tmx(stream, name, wanted, None)
        except (OSError, EOFError) as error:
            raise InputError(name, None, getattr(error, "strerror", None) or str(error)) from error
    text = "".join(f"{line}\n" for line in read_lines(file, encoding))
    if re.match(r"\s*<(\?xml|tmx|!DOCTYPE tmx)\b", text):
        return _read_tmx(io.BytesIO(text.lstrip().encode()), name, wanted, "utf-8")
    return _read_tsv(text, name, wanted)


def _read_tsv(text: str, name: str, wanted: Languages) -> Columns:
    rows = _rows(text, name)
    widths = Counter(len(row) for row in rows if any(row))
    if widths and (usual := widths.most_common(1)[0][0]) != 2:
        cause = f"its lines have {usual} columns; keep the two of text, as `cut -f 1,2` does"
        if usual == 1:
            cause = "expected TMX, or a source and a target on each line with a tab between them"
        raise InputError(name, None, cause)

    stated, unreadable = languages_in_name(name), {}
    header = tuple(field.strip() for field in rows[0]) if rows else ()
    names_languages = len(header) == 2 and all(
        LANGUAGE_CODE.fullmatch(code) and len(base_language(code)) == 2 and code[:2].islower()
        for code in header
    )
    if names_languages:
        stated = header[0], header[1]
    if names_languages or tuple(map(str.lower, header)) in _HEADERS:
        rows[0], unreadable["header"] = ["", ""], [1]
    if odd := [number for number, row in enumerate(rows, 1) if len(row) != 2 and any(row)]:
        unreadable["not two columns"] = odd
    source, target = ([row[column] if len(row) == 2 else "" for row in rows] for column in (0, 1))
    reversed_ = same_language(wanted[0], stated[1]) or same_language(wanted[1], stated[0])
    if reversed_ and not same_language(*stated):
        source, target, stated = target, source, (stated[1], stated[0])
    return Columns(source, target, (wanted[0] or stated[0], wanted[1] or stated[1]), unreadable)


def _rows(text: str, name: str) -> list[list[str]]:
    """Quotes are text, unless every one in the file is where a spreadsheet would have put it."""
    quoted = re.findall(r'"[^"]*+(?:""[^"]*+)*+"', text) if _SPREADSHEET.fullmatch(text) else []
    had_reason = any(re.search('["\t\n]', field[1:-1]) for field in quoted)
    if had_reason or (quoted and len(quoted) >= 2 * text.count("\t")):
        try:
            rows = list(csv.reader(io.StringIO(text.replace("\r", " ")), "excel-tab"))
        except csv.Error as error:
            raise InputError(name, None, str(error)) from None
    else:
        rows = [line.split("\t") for line in text.split("\n")[:-1]]
    return [row if "".join(row[2:]).strip() else row[:2] for row in rows]


def _read_tmx(stream: IO[bytes], name: str, wanted: Languages, encoding: str | None) -> Columns:
    units: list[dict[str, str]] = []
    stated_source = None
    # Nothing outside the file is read, and libxml2 bounds how far entities may expand.
    elements = etree.iterparse(
        stream,
        tag=("{*}header", "{*}tu"),
        encoding=encoding,
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for _, element in elements:
            if etree.QName(element).localname == "header":
                stated_source = element.get("srclang")
                continue
            units.append({})
            for variant in element.iterchildren("{*}tuv"):
                code = variant.get(_XML_LANG) or variant.get("lang") or ""
                segments = chain.from_iterable(map(_text_of, variant.iterchildren("{*}seg")))
                units[-1].setdefault(code.lower().replace("_", "-"), "".join(segments))
            element.clear()
    except etree.XMLSyntaxError as error:
        raise InputError(
            name, error.lineno or None, f"this is not valid XML: {error.msg}"
        ) from None
    if not units:
        raise InputError(name, None, "this is no TMX file: it has no <tu> elements")

    present = list(dict.fromkeys(chain.from_iterable(units)))
    source, target = _tmx_languages(name, present, wanted, stated_source)
    if same_language(source, target):  # such as pt-PT and pt-BR
        codes = [[code.lower().replace("_", "-")] for code in (source, target)]
    else:
        codes = [_variants_of(code, present) for code in (source, target)]
    first, second = (
        [next((unit[code] for code in each if code in unit), "") for unit in units]
        for each in codes
    )
    return Columns(first, second, (source, target), {})


def _text_of(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if etree.QName(child).localname not in _NATIVE_CODE:
            yield from _text_of(child)
        elif re.search(r"<br\b|\\n", child.text or "", re.IGNORECASE):
            yield " "
        yield child.tail or ""


def _variants_of(code: str, present: list[str]) -> list[str]:
    """The code itself if it names a region or script that is there, or else all of its kind."""
    exact = code.lower().replace("_", "-")
    if "-" in exact and exact in present:
        return [exact]
    return sorted((each for each in present if same_language(each, code)), key=len)


def _tmx_languages(
    name: str, present: list[str], wanted: Languages, stated_source: str | None
) -> tuple[str, str]:
    choices = list(dict.fromkeys(map(base_language, present)))
    source, target = wanted
    if not source and not same_language(stated_source, target):
        source = next((code for code in choices if same_language(code, stated_source)), None)
    others = [c for c in choices if not same_language(c, source) and not same_language(c, target)]
    if len(others) == 1:
        source, target = (source, target or others[0]) if source else (others[0], target)
    if not source or not target or not {base_language(source), base_language(target)} <= {*choices}:
        cause = f"it holds {', '.join(present)}: choose with --source-lang and --target-lang"
        raise InputError(name, None, cause)
    return source, target
