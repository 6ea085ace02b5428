"""CoNLL-U and CoNLL-X dependency trees, and the variants that CoreNLP, spaCy and Stanza write."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from corpora.dependencies import DependencySentence, top_down
from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.signatures import Format, identify
from corpora.text import TextSource, read_lines, source_name, split_tokens

__all__ = ["DependencySentence", "conll_text", "parse_conll", "read_conll", "scan_conll"]

MAX_SENTENCE_LINES = 100_000
_SIGN_LINES = 20
_NAMING = re.compile(r"# ?(?:sent_id|text)\b")
_HEADER = re.compile(r"# ?(?:newdoc|newpar|global\.|generator|udpipe)")
# spaCy makes a token of any white space but one blank. It may be a tab, or break the row.
_SPACE_ROW = re.compile(r"(\d+)\t[ \t]*(?:_\t)?((?:SPACE|_SP)\t.*)")
_BROKEN_ROW = re.compile(r"\d+\t *")
_MOST_BREAKS = 20


def read_conll(source: TextSource, encoding: str = "utf-8") -> Iterator[DependencySentence]:
    """Yield each sentence of a CoNLL file. Its heads are in range and have no cycle.

    Args:
        source: A path, or "-" for standard input.
        encoding: That of the file.

    >>> from pathlib import Path
    >>> _ = Path("one.conllu").write_text("1\\tGo\\tgo\\tVERB\\tVB\\t_\\t0\\troot\\t_\\t_\\n")
    >>> [(sentence.forms, sentence.heads) for sentence in read_conll("one.conllu")]
    [(['Go'], [0])]
    """
    return parse_conll(read_lines(source, encoding), source_name(source))


def parse_conll(lines: Iterable[str], name: str) -> Iterator[DependencySentence]:
    """`read_conll` for lines already read from the input called `name`."""
    lines = iter(lines)
    head = list(islice(lines, _SIGN_LINES))
    try:
        yield from (each for each in scan_conll(chain(head, lines), name) if each.lines)
    except InputError as error:
        found = identify(head)
        is_rows = found.format in (Format.CONLL, Format.TEXT) or any(x[:2] == "1\t" for x in head)
        raise error if is_rows else found.refusal(name, "CoNLL dependency trees") from None


def conll_text(sentence: DependencySentence) -> str:
    """Its comments and syntactic words, each on a line."""
    comments = [line for line in sentence.lines if line.startswith("#")]
    columns = sentence.forms, sentence.upos, sentence.xpos, sentence.heads, sentence.relations
    rows = [
        f"{index}\t{form}\t_\t{upos}\t{xpos}\t_\t{'_' if head < 0 else head}\t{relation}\t_\t_"
        for index, (form, upos, xpos, head, relation) in enumerate(zip(*columns, strict=True), 1)
    ]
    if not rows and not any(map(_NAMING.match, comments)):
        comments.append("# text =")
    return "".join(f"{line}\n" for line in comments + rows)


def scan_conll(lines: Iterable[str], name: str) -> Iterator[DependencySentence]:
    """As `parse_conll`, with a sentence of no `lines` wherever an empty one may be meant."""
    is_first = True
    for start, block in _blocks(lines, name):
        sentence = DependencySentence(start)
        for number, line in block:
            sentence.lines.append(line)
            if not line.startswith("#") and (fault := _add_row(sentence, line)):
                raise InputError(name, number, fault)
        # Comments alone are an empty sentence if they name one, and otherwise a header.
        if sentence.forms or any(map(_NAMING.match, sentence.lines)):
            yield _finished(sentence, name)
        elif not block or not (is_first or any(map(_HEADER.match, sentence.lines))):
            yield DependencySentence(start)
        is_first = False


def _blocks(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """Where each sentence starts, and its numbered lines. A further blank line has none."""
    block: list[tuple[int, str]] = []
    has_rows = has_id = False
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        line = line.lstrip("\ufeff \t")
        if len(line) < 20 and _BROKEN_ROW.fullmatch(line):
            for _, rest in islice(numbered, _MOST_BREAKS):
                line += rest
                if rest.strip(" \t"):
                    break
        is_id = line.startswith("# sent")
        # Joining files can lose the blank line between two sentences.
        starts_next = (
            is_id or line.startswith(("1\t", "1-", "# text"))
            if has_rows
            else has_id and line.startswith("# sent_id")
        )
        if starts_next or not line:
            yield block[0][0] if block else number, block
            block, has_rows, has_id = [], False, False
        if line:
            block.append((number, line))
            has_rows = has_rows or (line[0] != "#" and not line.startswith(("1-", "0.")))
            has_id = has_id or line.startswith("# sent_id")
            if len(block) > MAX_SENTENCE_LINES:
                cause = f"the sentence has more than the limit of {MAX_SENTENCE_LINES:,} lines"
                raise InputError(name, block[0][0], cause)
    if block:
        yield block[0][0], block


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10


def _add_row(sentence: DependencySentence, line: str) -> str | None:
    """Return what is wrong with the row, if anything. A token of white space gets the form ""."""
    if space := "SP" in line and _SPACE_ROW.fullmatch(line):
        line = f"{space[1]}\t \t_\t{space[2]}"
    columns = line.rstrip("\t ").split("\t") if "\t" in line else split_tokens(line)
    if len(columns) == 7 and not _is_number(columns[6]):  # CoreNLP's, with an entity in the fifth
        columns = [*columns[:3], "_", columns[3], "_", *columns[5:], "_", "_"]
        sentence.lines[-1] = "\t".join(columns)
    if not 8 <= len(columns) <= 10:
        return f"a CoNLL row has 10 columns parted by tabs, but {excerpt(line)} has {len(columns)}"
    stripped = [column.strip(" ") for column in columns] if " " in line else columns
    index, form, _, upos, xpos, _, head, relation = stripped[:8]
    if not _is_number(index) and _is_number(index.replace("-", "", 1).replace(".", "", 1)):
        return None
    if index != str(len(sentence.forms) + 1):
        return f"expected word {len(sentence.forms) + 1} of the sentence, not {excerpt(index)}"
    if head != "_" and not _is_number(head):
        return f"the head, in column 7, must be a number, not {excerpt(head)}"
    if not columns[1]:
        return "the word, in column 2, is missing"
    sentence.forms.append(form)
    sentence.upos.append(upos or "_")
    sentence.xpos.append(xpos or "_")
    sentence.heads.append(-1 if head == "_" else int(head))
    sentence.relations.append(relation)
    return None


def _finished(sentence: DependencySentence, name: str) -> DependencySentence:
    heads = sentence.heads
    if max(heads, default=0) > len(heads):
        cause = f"the sentence that starts here has {len(heads)} words, but a head {max(heads)}"
        raise InputError(name, sentence.line, cause)
    if len(top_down(heads)) <= len(heads):
        raise InputError(name, sentence.line, "the heads of the sentence here form a cycle")
    # Without a dependency parser, Stanza hangs each word on the one before, with no relation.
    is_chain = set(sentence.relations) == {"_"} and heads == list(range(len(heads)))
    if is_chain and ("start_char=" in sentence.lines[-1] or sentence.comment("constituency")):
        sentence.heads = [-1] * len(heads)
    if "" in sentence.forms:
        sentence = sentence.without(
            [word for word, form in enumerate(sentence.forms, 1) if not form]
        )
        sentence.lines = conll_text(sentence).split("\n")[:-1]
    return sentence
