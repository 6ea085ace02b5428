"""Trees from the spans of their phrases."""

from corpora._scan_trees import TreeBuilder
from corpora.bitext import ROOT_LABEL

Phrase = tuple[str, int, int]  # a label, and the first and last word, from 1


def add_spans(builder: TreeBuilder, words: list[str], phrases: list[Phrase]) -> None:
    """Add one tree. No phrases cross, and each comes after those inside it."""
    opening: list[list[str]] = [[] for _ in words]
    closing = [0] * len(words)
    for label, first, last in reversed(phrases):
        opening[first - 1].append(label)
        closing[last - 1] += 1
    # Only the outermost bracket may be a parser's own root, such as "sent".
    has_root = bool(phrases) and phrases[-1][1:] == (1, len(words))
    if not has_root:
        builder.open(ROOT_LABEL)
    for word, labels, ends in zip(words, opening, closing, strict=True):
        for label in labels:
            builder.open(label)
        builder.add_word(word)
        for _ in range(ends):
            builder.close()
    if not has_root:
        builder.close()
