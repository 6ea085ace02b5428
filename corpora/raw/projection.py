"""Carries a parse from the parser's tokens over to ours, which spell the same characters.

So a parser reads text as it was trained to, and a model's tokens do not depend on its parser.
Tokens are given by their lengths, without spaces.
"""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from corpora.dependencies import DependencySentence, top_down


def overlaps(ours: list[int], theirs: list[int]) -> list[range]:
    """For each of our tokens, those of theirs that it shares characters with.

    A token of no length, which stands for a space, goes with the character before it.
    """
    ends = list(accumulate(theirs))
    found = []
    for length, end in zip(ours, accumulate(ours), strict=True):
        last = bisect_left(ends, end)
        found.append(range(min(bisect_right(ends, end - length), last), last + 1))
    return found


def project_dependencies(
    forms: list[str], ours: list[int], theirs: list[int], heads: list[int], tags: list[str]
) -> DependencySentence:
    """`heads` count from 1, and each of `tags` is "UPOS<tab>XPOS<tab>relation".

    A token that covers several of theirs takes the place of the highest. Of several that share
    one of theirs, the first takes its place, and the others depend on that.
    """
    if ours != theirs:
        heads, tags = _projected(overlaps(ours, theirs), heads, tags)
    columns = "\t".join(tags).split("\t")
    return DependencySentence(
        forms=forms, upos=columns[0::3], xpos=columns[1::3], heads=heads, relations=columns[2::3]
    )


def _projected(
    covered: list[range], heads: list[int], tags: list[str]
) -> tuple[list[int], list[str]]:
    rank = {word - 1: place for place, word in enumerate(top_down(heads))}
    highest = [min(each, key=rank.__getitem__) for each in covered]
    # Which of our tokens, from 1, stands for each of theirs. It is never lower in the tree than
    # the one that it stands for, so no cycle can arise.
    holder = {-1: 0}
    for word, own in enumerate(highest, 1):
        holder.setdefault(own, word)
    for word, each in enumerate(covered, 1):
        for other in each:
            holder.setdefault(other, word)

    new_heads, new_tags = [], []
    for word, own in enumerate(highest, 1):
        is_holder = holder[own] == word
        new_heads.append(holder.get(heads[own] - 1, 0) if is_holder else holder[own])
        new_tags.append(tags[own] if is_holder else tags[own].rpartition("\t")[0] + "\tgoeswith")
    return new_heads, new_tags
