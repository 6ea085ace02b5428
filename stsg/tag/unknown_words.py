"""Classes that stand for the words that a grammar lacks, by their shape and ending."""

from collections import Counter
from collections.abc import Collection, Iterable

from corpora.brackets import spelled_as

UNKNOWN = "<unk>"
_LEAST_IN_CLASS = 10  # words


def known_form(word: str, vocabulary: Collection[str], has_classes: bool = True) -> str:
    """The word as the vocabulary spells it, or else the narrowest of its classes that is there."""
    if word not in vocabulary:
        [word] = spelled_as([word], vocabulary)
    if word in vocabulary or not has_classes:
        return word
    return next((name for name in _classes(word) if name in vocabulary), UNKNOWN)


def classes_for(rare_words: Iterable[str]) -> set[str]:
    """Those with enough of the words to be estimated. Each word counts for one class only."""
    chosen, left = {UNKNOWN}, list(rare_words)
    for level in range(2):
        sizes = Counter(_classes(word)[level] for word in left)
        chosen.update(name for name, size in sizes.items() if size >= _LEAST_IN_CLASS)
        left = [word for word in left if _classes(word)[level] not in chosen]
    return chosen


def _classes(word: str) -> tuple[str, str]:
    """The narrower first. Stored grammars name these, so they must not change."""
    if any(map(str.isdigit, word)):
        shape = "number"
    elif not any(map(str.isalpha, word)):
        shape = "symbol"
    elif word.isupper():
        shape = "upper"
    else:
        shape = "capital" if word[0].isupper() else "lower"
    broad = f"<unk-{shape}>"
    has_ending = shape in ("capital", "lower") and len(word) > 3
    return f"<unk-{shape}-{word[-2:]}>" if has_ending else broad, broad
