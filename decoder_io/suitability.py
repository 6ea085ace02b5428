"""Whether input suits a rule table. A decoder translates anything, so a mistake would not show."""

import logging
import re
from collections.abc import Collection
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from corpora.binarize import binarize
from corpora.bitext import NO_WORD, ROOT_LABEL, Sentences, Trees
from corpora.errors import StsgError
from corpora.labels import FAILED_TAG, PHRASE_SUFFIX, without_function_tags
from corpora.options import Binarization
from decoder_io.filtering import matching_rules
from stsg.synchronous.rules import RuleTable

logger = logging.getLogger(__name__)

# Less than this says nothing of the language or of the labels: it may be a name, or a fragment.
_MIN_WORDS, _MIN_PHRASES, _MIN_NODES = 8, 3, 5
# What binarising adds under an NP: Berkeley's and cdec's @NP, Moses's ^NP, NLTK's NP|<..>, NP-BAR.
_FOREIGN_NODE = re.compile(r"[@^](.+)|(.+?)(?:\|<.*|[-_]BAR)")


def require_suitable(
    inputs: Trees | Sentences,
    labels: Collection[str],
    source_words: Collection[str],
    target_words: Collection[str],
    table: str = "the model",
) -> None:
    """Refuse input in the target language or with other labels, and warn of unknown words.

    Args:
        inputs: What is to be translated, with trees binarised.
        labels: The labels of the table, or of its training trees.
        source_words: Its vocabulary on the side of the input. Without one, words are not checked.
        target_words: Its vocabulary on the other side.
        table: What messages call it.
    """
    if isinstance(inputs, Trees):
        _require_labels(inputs, set(labels), table)
    if source_words:
        _require_language(inputs, source_words, target_words, table)


def _among(names: list[str], vocabulary: Collection[str]) -> NDArray[np.bool_]:
    """The vocabulary may be far larger than the input, so it is not indexed."""
    known = set(names).intersection(vocabulary)
    return np.array([name in known for name in names], bool)


def _uses(text: Trees | Sentences) -> NDArray[np.int64]:
    """Of each word that has a letter: languages share the rest."""
    uses = np.bincount(text.word[text.word != NO_WORD], minlength=len(text.words))
    uses[[not any(map(str.isalpha, word)) for word in text.words]] = 0
    return uses


def is_other_language(
    text: Trees | Sentences, expected: Collection[str], other: Collection[str]
) -> bool:
    """Whether its words are surely from the `other` vocabulary, not from the `expected` one."""
    uses, ours, theirs = _uses(text), _among(text.words, expected), _among(text.words, other)
    least = max(0.3 * uses.sum(), 5 * uses[ours & ~theirs].sum())
    return bool(uses.sum() >= _MIN_WORDS and uses[theirs & ~ours].sum() > least)


def _require_language(
    inputs: Trees | Sentences, source: Collection[str], target: Collection[str], table: str
) -> None:
    words, uses = inputs.words, _uses(inputs)
    total = uses.sum()
    if total < _MIN_WORDS:
        return
    share = uses[_among(words, source)].sum() / total
    if is_other_language(inputs, source, target):
        raise StsgError(
            f"the input is in the language that {table} translates into: it has "
            f"{uses[_among(words, target)].sum() / total:.0%} of the words on its target side, and "
            f"{share:.0%} on its source side. Give input in the other language, or make a table "
            "for the other direction"
        )
    if share < 0.5:
        lowered = uses[_among([word.lower() for word in words], source)].sum() / total
        guess = (
            "not lower-cased" if lowered > 0.7 else "in another language, or tokenised otherwise"
        )
        logger.warning(
            f"Only {share:.0%} of the input's words are known to {table}. Is the input {guess}?"
        )


def _require_labels(trees: Trees, labels: set[str], table: str) -> None:
    is_phrase = trees.word == NO_WORD
    nodes = np.bincount(trees.label, minlength=len(trees.labels))
    phrases = np.bincount(trees.label[is_phrase], minlength=len(trees.labels))
    # These are all that the flat tree of a failed parse has, and they say nothing of the parser.
    is_neutral = [label.rstrip("'") in (ROOT_LABEL, FAILED_TAG) for label in trees.labels]
    nodes[is_neutral] = phrases[is_neutral] = 0
    known = _among(trees.labels, labels)
    shares = [
        uses[known].sum() / uses.sum()
        for uses, least in ((phrases, _MIN_PHRASES), (nodes, _MIN_NODES))
        if uses.sum() >= least
    ]
    if min(shares, default=1) >= 0.7:
        return
    commonest = [at for at in np.argsort(-nodes, kind="stable") if nodes[at] and not known[at]]
    unknown = [trees.labels[at] for at in commonest[:5]]
    fault = f"the input's trees have labels that {table} lacks, such as {' '.join(unknown)}"
    guess = _guess_labels(unknown, trees.labels, labels)
    if min(shares) < 0.2:
        raise StsgError(f"{fault}, so hardly a rule would match. {guess}")
    logger.warning(f"Many of {fault}. {guess}")


def _guess_labels(unknown: list[str], given: list[str], labels: set[str]) -> str:
    def from_dependencies(names: Collection[str]) -> bool:
        return any(name.endswith(PHRASE_SUFFIX) for name in names)

    if unknown[0].lower() in {label.lower() for label in labels}:
        return "Its labels differ in upper or lower case: make them agree"
    if from_dependencies(labels) and not from_dependencies(given):
        return "It was made from dependency trees: give CoNLL-U from the same parser"
    if from_dependencies(given) and not from_dependencies(labels):
        return "It was made from phrase-structure trees, and these are dependency trees"
    if unknown[0] in map(without_function_tags, labels):
        return "Its labels have function tags, and these have none"
    return "Parse the input with the parser that its training trees came from"


def find_binarization(
    table: RuleTable, trees: Trees, stated: Binarization | None, name: str = "the table"
) -> Binarization:
    """How the trees behind another tool's table were binarised: the way that most rules match.

    Args:
        table: Its source side is the tree side.
        trees: Input for it, not binarised.
        stated: What the user says, if anything. It is refused if another way fits far better.
        name: What messages call the table.
    """
    labels = set(table.labels)
    for label in sorted(labels.difference(trees.labels)):
        added = _FOREIGN_NODE.fullmatch(label)
        if added and (added[1] or added[2]) in labels:
            if any(map(_FOREIGN_NODE.fullmatch, trees.labels)):
                break
            raise StsgError(
                f"{name} was made from trees that another tool binarised, with labels such as "
                f"{label}. Binarise the input's trees with that tool too"
            )
    has_primes = any(f"{label}'" in labels for label in labels - {"'"})
    usual: Binarization = stated or ("right" if has_primes else "none")
    ways: list[Binarization] = [usual, *(way for way in get_args(Binarization) if way != usual)]
    matched = {way: matching_rules(table, binarize(trees, way)) for way in ways}
    best = max(ways, key=lambda way: len(matched[way]))
    if stated is None:
        return best
    shared = len(np.intersect1d(matched[best], matched[stated], assume_unique=True))
    if len(matched[best]) - shared > 5 * (len(matched[stated]) - shared):
        raise StsgError(
            f"{name} fits trees that are binarised as {best!r}, not as {stated!r}: "
            f"{len(matched[best]):,} of its rules match, against {len(matched[stated]):,}"
        )
    return stated
