"""A treebank's trees as derivations of a lexicalised TAG (Chiang 2000).

Each word *anchors* one elementary tree: the phrases that it heads, with a substitution site for
each of their arguments. Without its anchor, that tree is a *template*. Every other child is a
modifier, which Chiang sister-adjoins at a gap between two children. Here each gap is a hidden node
over the children so far, so sister-adjunction is plain adjunction. A gap takes modifiers on one
side only, which keeps parsing cubic.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from corpora.bitext import NO_WORD, Trees
from corpora.heads import LAST, head_rank
from corpora.labels import without_function_tags
from stsg.tag.trees import escape

Side = Literal["left", "right"]

# Marks in a template's text, which no label has: one before each site's number, and the anchor.
SITE, ANCHOR = "\n", "\t"

# Collins's (1999) rules: the labels of each parent's arguments, unless a function tag forbids it.
_CLAUSE = {"NP", "S", "SBAR"}
_ARGUMENTS = {
    "S": _CLAUSE,
    "SINV": {"NP", "VP"},
    "SQ": {"NP", "VP"},
    "VP": {*_CLAUSE, "VP"},
    "SBAR": {"S"},
}
_ADVERBIAL = {"ADV", "VOC", "BNF", "DIR", "EXT", "LOC", "MNR", "TMP", "CLR", "PRP"}
_ALWAYS = {"SBJ", "PRD"}


class Attachment(NamedTuple):
    """What a template's site took: an argument, or a gap's modifiers from the head outwards."""

    is_argument: bool
    parent: str
    side: Side
    label: str  # of the argument, or of the child on the gap's inner side
    trees: list["Instance"]


@dataclass
class Instance:
    """One use of an elementary tree."""

    label: str  # of its root
    template: str = ""
    tag: str = ""
    word: str = ""
    sites: list[Attachment] = field(default_factory=list)  # by their numbers in the template


class Extractor:
    """`hidden` is the label of the gaps."""

    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._label: list[int] = trees.label.tolist()
        self._size: list[int] = trees.size.tolist()
        self._categories = list(map(without_function_tags, trees.labels))
        self._functions = [set(re.split("[-=]", label)[1:]) for label in trees.labels]
        self._rank = cache(lambda *labels: head_rank(*(trees.labels[x] for x in labels)))
        self.hidden = "@"
        while self.hidden in self._categories:
            self.hidden += "@"

    def derivation(self, tree: int) -> list[Instance]:
        """One instance for each word, the root's first. A failed parse has none."""
        first, end = self._trees.start[tree : tree + 2].tolist()
        if first == end:
            return []
        top = first + 1 if len(list(self._children(first))) == 1 else first
        agenda = [(top, Instance(self._category(top)))]
        for node, instance in agenda:
            self._fill(instance, node, agenda)
        return [instance for _, instance in agenda]

    def _fill(self, instance: Instance, node: int, agenda: list[tuple[int, Instance]]) -> None:
        spine = [node]
        while self._trees.word[spine[-1]] == NO_WORD:
            spine.append(self._head(spine[-1]))
        instance.tag = self._category(spine[-1])
        instance.word = self._trees.words[self._trees.word[spine[-1]]]
        text, sites = ANCHOR, instance.sites
        for head, parent in pairwise(reversed(spine)):
            label, children = self._category(parent), list(self._children(parent))
            place = children.index(head)
            sides: dict[Side, list[int]] = {"right": children[place + 1 :]}
            sides["left"] = children[:place][::-1]
            for side, outwards in sides.items():
                text = f"({self.hidden}#{SITE}{len(sites)} {text})"
                sites.append(Attachment(False, label, side, self._category(head), []))
                for child in outwards:
                    below = Instance(self._category(child))
                    agenda.append((child, below))
                    if not self._is_argument(parent, head, child):
                        sites[-1].trees.append(below)
                        continue
                    site = f"{escape(below.label)}#{SITE}{len(sites)}!"
                    both = f"{text} {site}" if side == "right" else f"{site} {text}"
                    text = f"({self.hidden}#{SITE}{len(sites) + 1} {both})"
                    sites.append(Attachment(True, label, side, below.label, [below]))
                    sites.append(Attachment(False, label, side, below.label, []))
            text = f"({escape(label)} {text})"
        instance.template = text

    def _head(self, parent: int) -> int:
        children = list(self._children(parent))
        ranks = [self._rank(self._label[parent], self._label[child]) for child in children]
        best = [child for child, rank in zip(children, ranks, strict=True) if rank == min(ranks)]
        return best[-1] if min(ranks) & LAST else best[0]

    def _is_argument(self, parent: int, head: int, child: int) -> bool:
        label, functions = self._category(parent), self._functions[self._label[child]]
        if functions & _ALWAYS:
            return True
        if functions & _ADVERBIAL or self._category(head) == label:  # an adjunct, or a conjunct
            return False
        if label in ("PP", "WHPP"):
            return child == head + self._size[head]
        return self._category(child) in _ARGUMENTS.get(label, ())

    def _children(self, node: int) -> Iterator[int]:
        child = node + 1
        while child < node + self._size[node]:
            yield child
            child += self._size[child]

    def _category(self, node: int) -> str:
        return self._categories[self._label[node]]
