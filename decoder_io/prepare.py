"""Text on its way into an exported table's decoder, and on its way back out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from corpora.bitext import NO_WORD, Sentences, Trees
from corpora.convert import to_tokens
from corpora.direction import Side
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.recipe import Recipe
from corpora.text import read_lines
from decoder_io.export import DESCRIPTION_FILE, EXPORT
from decoder_io.formats import get_format
from decoder_io.formats.base import DecoderFormat
from decoder_io.formats.escaping import Spell
from stsg.runs.files import read_json


def read_description(folder: Path | str) -> dict[str, Any]:
    """What `write_export` recorded about a folder's table."""
    path = Path(folder) / DESCRIPTION_FILE
    if not path.is_file():
        raise StsgError(f"{folder} holds no table that stsg exported: it has no {DESCRIPTION_FILE}")
    description = read_json(path)
    EXPORT.check(path, description)
    return description


def prepare_input(folder: Path | str, source: Source, *, encoding: str = "utf-8") -> Iterator[str]:
    """A line for the folder's decoder from each tree or sentence of `source`, a path or a list.

    Trees are normalised and binarised as the table's were, and words are escaped as its are.
    """
    form, recipe = _decoder_of(folder)
    return input_lines(form, recipe.apply(source, _sides(form)[0], encoding))


def prepare_lm_text(folder: Path | str, text: Source, *, encoding: str = "utf-8") -> Iterator[str]:
    """Target-language text, escaped so that a language model of it suits the folder's table."""
    form, recipe = _decoder_of(folder)
    return _sentence_lines(recipe.sentences(text, _sides(form)[1], encoding), form.target_word)


def unescape_output(folder: Path | str, output: Path | str | Iterable[str]) -> Iterator[str]:
    """The decoder's output, a path or its lines, with the words as the corpus spelled them."""
    form, recipe = _decoder_of(folder)
    lines = read_lines(output) if isinstance(output, str | Path) else output
    stripped = (line.strip(" ") for line in lines)
    tokens = ("" if line == form.empty_output else form.spelling.undo(line) for line in stripped)
    return recipe.undo(tokens, _sides(form)[1])


def input_lines(form: DecoderFormat, source: Trees | Sentences) -> Iterator[str]:
    """Sentences, or trees that are binarised already, as the decoder reads them."""
    if isinstance(source, Sentences):
        lines = _sentence_lines(source, form.spelling.string_word)
    else:
        lines = _tree_lines(source, form)
    return (line or form.empty_input for line in lines)


def _decoder_of(folder: Path | str) -> tuple[DecoderFormat, Recipe]:
    description = read_description(folder)
    form = get_format(description["table_format"], description["tree_side"])
    if not isinstance(form, DecoderFormat):
        raise StsgError(f"{folder} holds a {form.title} table, which no decoder reads")
    return form, Recipe.load(folder)


def _sides(form: DecoderFormat) -> tuple[Side, Side]:
    return ("tree", "string") if form.tree_side == "source" else ("string", "tree")


def _sentence_lines(sentences: Sentences, spell: Spell) -> Iterator[str]:
    escaped = replace(sentences, words=list(map(spell, sentences.words)))
    return (" ".join(to_tokens(escaped, index)) for index in range(len(escaped)))


def _tree_lines(trees: Trees, form: DecoderFormat) -> Iterator[str]:
    opening, close = form.input_node
    opens = [opening.replace("%s", form.spelling.label(label)) for label in trees.labels]
    words = list(map(form.spelling.tree_word, trees.words))
    for first, end in zip(trees.start[:-1].tolist(), trees.start[1:].tolist(), strict=True):
        pieces, leaves = [], []
        closing = [0] * (end - first)
        for node, at in enumerate(range(first, end)):
            closing[node + trees.size[at] - 1] += 1
            pieces.append(opens[trees.label[at]])
            if trees.word[at] != NO_WORD:
                leaves.append(words[trees.word[at]])
                pieces.append(leaves[-1] + close * closing[node])
        yield form.tree_input(" ".join(pieces), leaves) if pieces else ""
