"""Text on its way into an exported table's decoder, and on its way back out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from corpora.brackets import spelled_as
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.text import read_lines
from decoder_io.export import Export
from decoder_io.formats.base import DecoderFormat
from decoder_io.formats.decoder_input import input_lines, lm_lines
from decoder_io.suitability import require_suitable


def prepare_input(
    folder: Path | str, source: Source, *, encoding: str = "utf-8", parser: str | None = None
) -> Iterator[str]:
    """A line for an export's decoder from each input, prepared as the training corpus was.

    Args:
        folder: The export.
        source: A path or a list, of trees or sentences, or of raw text if the corpus was that.
        encoding: That of the file.
        parser: As `--parser`, where a command parsed the training text.

    >>> from extract import TableOptions, export_grammar, extract_grammar
    >>> run = extract_grammar(["(NP (NN tea))"], ["thé"], ["0-0"])
    >>> _ = export_grammar(run, "moses", TableOptions("moses"))
    >>> list(prepare_input("moses", ["thé | café"]))
    ['thé &#124; café']
    """
    export, form = _load(folder)
    inputs = export.recipe.with_parser(parser).apply(source, form.direction.source, encoding)
    if vocabulary := export.vocabulary():
        inputs = replace(inputs, words=spelled_as(inputs.words, vocabulary.source_words))
        require_suitable(inputs, *vocabulary, table="the table")
    return input_lines(form, inputs)


def prepare_lm_text(folder: Path | str, text: Source, *, encoding: str = "utf-8") -> Iterator[str]:
    """Target-language text, prepared so that a language model of it suits an export's table.

    Args:
        folder: The export.
        text: A path or a list.
        encoding: That of the file.

    >>> from extract import TableOptions, export_grammar, extract_grammar
    >>> run = extract_grammar(["(NP (NN tea))"], ["thé"], ["0-0"])
    >>> _ = export_grammar(run, "moses", TableOptions("moses"))
    >>> list(prepare_lm_text("moses", ["tea & cake"]))
    ['tea &amp; cake']
    """
    export, form = _load(folder)
    sentences = export.recipe.sentences(text, form.direction.target, encoding)
    if vocabulary := export.vocabulary():
        sentences = replace(sentences, words=spelled_as(sentences.words, vocabulary.target_words))
    return lm_lines(form, sentences)


def unescape_output(folder: Path | str, output: Path | str | Iterable[str]) -> Iterator[str]:
    """A decoder's output as text: unescaped, and detokenised and recased if the corpus was raw.

    Args:
        folder: The export.
        output: A path, or the lines.

    >>> from extract import TableOptions, export_grammar, extract_grammar
    >>> run = extract_grammar(["(NP (NN tea))"], ["thé"], ["0-0"])
    >>> _ = export_grammar(run, "moses", TableOptions("moses"))
    >>> list(unescape_output("moses", ["tea &amp; cake "]))
    ['tea & cake']
    """
    export, form = _load(folder)
    lines = read_lines(output) if isinstance(output, str | Path) else output
    stripped = (line.strip(" ") for line in lines)
    tokens = ("" if line == form.empty_output else form.spelling.undo(line) for line in stripped)
    return export.recipe.undo(tokens, form.direction.target)


def _load(folder: Path | str) -> tuple[Export, DecoderFormat]:
    export = Export.load(folder)
    if not isinstance(export.form, DecoderFormat):
        raise StsgError(f"{folder} holds a {export.form.title} table, which no decoder reads")
    return export, export.form
