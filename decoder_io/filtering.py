"""Which rules a test set can use."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import NO_WORD, Sentences, Trees
from decoder_io._filtering import mark_fragments, mark_strings
from decoder_io._sieve import Sieve
from stsg.synchronous.rules import KIND_BITS, VARIABLE, WORD, RuleTable


def matching_rules(
    table: RuleTable, test_input: Trees | Sentences, *, flat: bool = False
) -> NDArray[np.intp]:
    """The indices, ascending, of the rules whose source side occurs in the input.

    Trees must be binarised as the table's were. A `flat` table's rule matches a node that has
    its leaves as a frontier. In a sentence, a variable matches any one or more words.
    """
    matched = np.zeros(len(table), np.uint8)
    if isinstance(test_input, Trees):
        label = _renumbering(test_input.labels, table.labels)[test_input.label]
        word = _renumbering(test_input.words, table.tree_words)[test_input.word]
        mark_fragments(table, label, test_input.size, word, flat, matched)
    else:
        word = _renumbering(test_input.words, table.string_words)[test_input.word]
        mark_strings(table, test_input.start, word, matched)
    return np.flatnonzero(matched)


def sieve_for(source: Trees | Sentences) -> Callable[[RuleTable], NDArray[np.intp]]:
    """Far quicker than `matching_rules`, but it leaves some rules that do not match.

    It spares all that the built-in decoder could use without loose matching. The tables must number
    labels and words as `source` does.
    """
    if isinstance(source, Trees):
        sieve = Sieve(source.word, source.label, source.size)
        return lambda table: sieve.passing(table.fragment_start, table.fragment)
    sieve = Sieve(source.word)
    return lambda table: sieve.passing(
        table.string_start, np.where(table.string < 0, VARIABLE, table.string << KIND_BITS | WORD)
    )


def _renumbering(tokens: list[str], known: list[str]) -> NDArray[np.int32]:
    """Each token's id among `known`, or one past them. The last entry keeps NO_WORD as it is."""
    ids = {token: number for number, token in enumerate(known)}
    return np.array([*(ids.get(token, len(known)) for token in tokens), NO_WORD], np.int32)
