"""Dependency trees. Words count from 1, as in CoNLL files, and 0 is the root."""

from dataclasses import dataclass, field


@dataclass
class DependencySentence:
    """A sentence's syntactic words: multiword tokens and empty nodes are only in `lines`."""

    line: int = 0  # where it starts
    lines: list[str] = field(default_factory=list)  # as read, comments included
    forms: list[str] = field(default_factory=list)
    upos: list[str] = field(default_factory=list)  # CoNLL-X's coarse tags
    xpos: list[str] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)  # from 1; 0 is the root, and -1 is "_"
    relations: list[str] = field(default_factory=list)


def dependents_of(heads: list[int]) -> list[list[int]]:
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        dependents[max(head, 0)].append(word)
    return dependents


def top_down(heads: list[int]) -> list[int]:
    """The root, 0, and every word that it reaches, each after its head."""
    dependents = dependents_of(heads)
    order = [0]
    for word in order:
        order += dependents[word]
    return order


def projective_dependents(heads: list[int]) -> list[list[int]]:
    """The sorted dependents of the root and of each word, once no arcs cross.

    A dependent that other words part from its head is lifted to the next head up, and so on.
    """
    dependents = dependents_of(heads)
    first = list(range(len(heads) + 1))
    last = first.copy()
    for word in reversed(top_down(heads)[1:]):
        waiting = sorted(dependents[word])
        left = [other for other in waiting if other < word]
        right = waiting[len(left) :][::-1]
        kept = []
        while left and last[left[-1]] == first[word] - 1:
            first[word] = first[left[-1]]
            kept.append(left.pop())
        while right and first[right[-1]] == last[word] + 1:
            last[word] = last[right[-1]]
            kept.append(right.pop())
        dependents[word] = sorted(kept)
        dependents[max(heads[word - 1], 0)] += left + right
    dependents[0].sort()
    return dependents


def as_token(form: str) -> str:
    """A word may hold spaces, which become no-break spaces so that it stays one token."""
    return form.replace(" ", "\xa0")
