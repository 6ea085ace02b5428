"""Sentences and trees, spelled as a format's decoder reads them."""

from collections.abc import Iterator
from dataclasses import replace

from corpora.bitext import NO_WORD, Sentences, Trees
from corpora.convert import to_tokens
from corpora.errors import StsgError
from decoder_io.formats.base import DecoderFormat
from decoder_io.formats.escaping import Spell


def input_lines(form: DecoderFormat, source: Trees | Sentences) -> Iterator[str]:
    """A line for each sentence, or for each tree, which is binarised already."""
    inputs: Iterator[tuple[str, list[str]]]
    if isinstance(source, Sentences):
        inputs = (("", words) for words in _escaped(source, form.spelling.string_word))
    else:
        inputs = _bracketed(source, form)
    for number, (tree, words) in enumerate(inputs, 1):
        try:
            yield form.input_line(words, tree) if words else form.empty_input
        except ValueError as error:
            raise StsgError(f"input {number} is too long for {form.title}: {error}") from None


def lm_lines(form: DecoderFormat, text: Sentences) -> Iterator[str]:
    """Target-language text, escaped so that a language model of it suits the format's tables."""
    return map(" ".join, _escaped(text, form.target_word))


def _escaped(sentences: Sentences, spell: Spell) -> Iterator[list[str]]:
    escaped = replace(sentences, words=list(map(spell, sentences.words)))
    return (to_tokens(escaped, index) for index in range(len(escaped)))


def _bracketed(trees: Trees, form: DecoderFormat) -> Iterator[tuple[str, list[str]]]:
    """Each tree in the decoder's brackets, and its words."""
    opening, close = form.input_node
    opens = [opening.replace("%s", form.spelling.label(label)) for label in trees.labels]
    words = list(map(form.spelling.tree_word, trees.words))
    for first, end in zip(trees.start[:-1].tolist(), trees.start[1:].tolist(), strict=True):
        pieces, leaves = [], []
        closing = [0] * (end - first)  # how many nodes end with each
        for node, at in enumerate(range(first, end)):
            closing[node + trees.size[at] - 1] += 1
            pieces.append(opens[trees.label[at]])
            if trees.word[at] != NO_WORD:
                leaves.append(words[trees.word[at]])
                pieces.append(leaves[-1] + close * closing[node])
        yield " ".join(pieces), leaves
