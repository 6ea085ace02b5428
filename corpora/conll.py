"""CoNLL-U and CoNLL-X dependency trees."""

from collections.abc import Iterable, Iterator

from corpora.dependencies import DependencySentence, top_down
from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.text import TextSource, read_lines, source_name, split_tokens

__all__ = ["DependencySentence", "parse_conll", "read_conll"]

MAX_SENTENCE_LINES = 100_000


def read_conll(source: TextSource, encoding: str = "utf-8") -> Iterator[DependencySentence]:
    """Yield each sentence. Its heads are in range and have no cycle."""
    return parse_conll(read_lines(source, encoding), source_name(source))


def parse_conll(lines: Iterable[str], name: str) -> Iterator[DependencySentence]:
    """`read_conll` for lines already read from the input called `name`."""
    sentence = None
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff \t")
        # Joining files can lose the blank line between two sentences.
        if sentence and (not line or (sentence.forms and line.startswith(("1\t", "1-", "# sent")))):
            yield from _finished(sentence, name)
            sentence = None
        if line:
            sentence = sentence or DependencySentence(number)
            sentence.lines.append(line)
            if len(sentence.lines) > MAX_SENTENCE_LINES:
                cause = f"the sentence has more than the limit of {MAX_SENTENCE_LINES:,} lines"
                raise InputError(name, sentence.line, cause)
            if not line.startswith("#") and (fault := _add_row(sentence, line)):
                raise InputError(name, number, fault)
    if sentence:
        yield from _finished(sentence, name)


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10


def _add_row(sentence: DependencySentence, line: str) -> str | None:
    """Return what is wrong with the row, if anything."""
    columns = line.rstrip("\t ").split("\t") if "\t" in line else split_tokens(line)
    if not 8 <= len(columns) <= 10:
        return f"a CoNLL row has 10 columns parted by tabs, but {excerpt(line)} has {len(columns)}"
    index, form, _, upos, xpos, _, head, relation = (column.strip(" ") for column in columns[:8])
    if not _is_number(index) and _is_number(index.replace("-", "", 1).replace(".", "", 1)):
        return None
    if index != str(len(sentence.forms) + 1):
        return f"expected word {len(sentence.forms) + 1} of the sentence, not {excerpt(index)}"
    if head != "_" and not _is_number(head):
        return f"the head, in column 7, must be a number, not {excerpt(head)}"
    if not form:
        return "the word, in column 2, is missing"
    sentence.forms.append(form)
    sentence.upos.append(upos or "_")
    sentence.xpos.append(xpos or "_")
    sentence.heads.append(-1 if head == "_" else int(head))
    sentence.relations.append(relation)
    return None


def _finished(sentence: DependencySentence, name: str) -> Iterator[DependencySentence]:
    heads = sentence.heads
    if max(heads, default=0) > len(heads):
        cause = f"the sentence that starts here has {len(heads)} words, but a head {max(heads)}"
        raise InputError(name, sentence.line, cause)
    if len(top_down(heads)) <= len(heads):
        raise InputError(name, sentence.line, "the heads of the sentence here form a cycle")
    # Comments alone are a sentence that failed if they name one, and otherwise a header.
    if heads or any(line.startswith(("# sent_id", "# text")) for line in sentence.lines):
        yield sentence
