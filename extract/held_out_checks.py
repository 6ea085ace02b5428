"""Looks for tuning and test sets that would give misleading weights or scores."""

import logging
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import linked_words, tree_yields
from corpora.bitext import Bitext, Sentences, Trees
from corpora.brackets import plain_brackets, with_plain_brackets
from corpora.drift import find_drift
from corpora.entities import count_escapes
from corpora.errors import StsgError
from extract.held_out import HeldOut, require_direction

logger = logging.getLogger(__name__)

_BLEU_ORDER = 4
# Short sentences recur by chance, so some overlap is natural.
_MUCH_OVERLAP = 0.3
# Fewer sentences or known words than this do not show whether two sides belong together.
_MIN_SENTENCES, _MIN_WORDS = 10, 50
_DICTIONARY_PAIRS = 50_000
_SENTENCES_AT_ONCE = 100_000


def check_held_out(sets: Mapping[str, HeldOut], training: Bitext) -> None:
    """Refuse sets that are surely wrong, and warn of those that may be meant.

    Args:
        sets: By what messages call each, such as "tuning" and "test".
        training: The corpus that the table comes from. A set's input shows the direction.
    """
    leaves, strings = tree_yields(training.trees), training.strings
    string_word, tree_word = linked_words(training, _DICTIONARY_PAIRS)
    for part, held_out in sets.items():
        inputs = held_out.source
        if isinstance(inputs, Trees):
            inputs, source, target = tree_yields(inputs), leaves, strings
            dictionary = _dictionary(leaves.words, tree_word, strings.words, string_word)
        else:
            source, target = strings, with_plain_brackets(leaves)
            dictionary = _dictionary(strings.words, string_word, leaves.words, tree_word)
            dictionary = {word: plain_brackets(other) for word, other in dictionary.items()}
        _require_same_escapes(f"the {part} set's input", inputs, source)
        for reference, lines in zip(held_out.references, held_out.reference_lines, strict=True):
            require_direction(reference, source, target, held_out.raw is not None)
            _require_same_escapes(f"the {part} set's reference", reference, target)
            _require_related(part, held_out.source_lines, lines, dictionary)
        if max(np.diff(each.start).max() for each in held_out.references) < _BLEU_ORDER:
            logger.warning(
                f"No reference of the {part} set has {_BLEU_ORDER} words, so it has no "
                f"{_BLEU_ORDER}-grams, and BLEU on these tokens is 0 for any translation."
            )
        seen = np.isin(
            _fingerprints(inputs) - _fingerprints(held_out.references[0]),
            _fingerprints(source) - _fingerprints(target),
        )
        if seen.mean() > _MUCH_OVERLAP:
            logger.warning(
                f"{seen.mean():.0%} of the {part} set's pairs are also in the training set. The "
                "table has learned them, so weights and scores from them will mislead."
            )
    for (first, earlier), (second, later) in pairwise(sets.items()):
        lines_seen = set(earlier.source_lines)
        share = np.mean([line in lines_seen for line in later.source_lines if line])
        if share > _MUCH_OVERLAP:
            logger.warning(
                f"{share:.0%} of the {second} set's sentences are the same as the {first} set's. "
                "Weights are fitted to those, so the scores will be too high."
            )


def _require_same_escapes(name: str, text: Sentences, training: Sentences) -> None:
    def is_escaped(side: Sentences) -> bool:
        """Raw text may hold a stray entity, but escaped text has many, and few bare marks."""
        escaped, bare = count_escapes(side)
        return escaped > max(bare, len(side.word) / 2000)

    def has_bare_marks(side: Sentences) -> bool:
        escaped, bare = count_escapes(side)
        return bare > escaped

    if is_escaped(text) and has_bare_marks(training):
        fault = f"{name} has Moses's escapes, such as &quot;, and the training text has not"
    elif has_bare_marks(text) and is_escaped(training):
        fault = f"the training text has Moses's escapes, such as &quot;, and {name} has not"
    else:
        return
    raise StsgError(
        f"{fault}, so those words would never match. Undo the escapes, as Moses's "
        "deescape-special-chars.perl does"
    )


def _dictionary(
    source_words: list[str],
    source: NDArray[np.int32],
    target_words: list[str],
    target: NDArray[np.int32],
) -> dict[str, str]:
    """The word that each source word is most often linked to."""
    keys, counts = np.unique(source.astype(np.int64) << 32 | target, return_counts=True)
    rarest_first = keys[np.argsort(counts, kind="stable")].tolist()
    return {source_words[key >> 32]: target_words[key & 0xFFFFFFFF] for key in rarest_first}


def _require_related(
    part: str, inputs: list[str], references: list[str], dictionary: dict[str, str]
) -> None:
    """A reference should hold its own input's usual translations more often than another does."""
    pairs = [
        (line.split(" "), reference.split(" "))
        for line, reference in zip(inputs, references, strict=True)
    ]
    expected = [{dictionary[word] for word in words if word in dictionary} for words, _ in pairs]
    total = sum(map(len, expected))
    if len(pairs) < _MIN_SENTENCES or total < _MIN_WORDS:
        return

    def found(offset: int) -> float:
        shifted = pairs[offset:] + pairs[:offset]
        hits = (words.intersection(pair[1]) for words, pair in zip(expected, shifted, strict=True))
        return sum(map(len, hits)) / total

    # Neighbouring sentences share a topic, so chance is measured far away.
    chance = np.mean([found(len(pairs) * fifth // 5) for fifth in range(1, 5)])
    lengths = np.array([[len(side) for side in pair] for pair in pairs]).T
    drift = find_drift(lengths[1], lengths[0])
    if found(0) - chance < 0.12 * (1 - chance):
        fault = (
            f"{part} set's references do not translate its input: they match other lines' words "
            "as well as their own. Are they of another set, shuffled or out of step?"
        )
        varied = len(pairs) >= 3 * _MIN_SENTENCES and lengths.std(axis=1).min() > 1
        if drift or (varied and np.corrcoef(lengths)[0, 1] < 0.3):
            raise StsgError(f"the {fault}")
        logger.warning(f"It seems that the {fault}")
    elif drift:
        logger.warning(
            f"Going by their lengths, the {part} set's input and references are out of step from "
            f"about line {drift.first} to {drift.last}."
        )


def _fingerprints(text: Sentences) -> NDArray[np.int64]:
    """A hash of each sentence's words, in any order, that holds across vocabularies."""
    by_word = np.array([hash(plain_brackets(word)) for word in text.words], np.int64)
    parts = []
    for first in range(0, len(text), _SENTENCES_AT_ONCE):
        start = text.start[first : first + _SENTENCES_AT_ONCE + 1]
        sums = np.append(0, np.cumsum(by_word[text.word[start[0] : start[-1]]]))
        parts.append(np.diff(sums[start - start[0]]))
    return np.concatenate(parts)
