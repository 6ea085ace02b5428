"""Binarisation. The nodes added under an NP are labelled NP', as Travatar labels them."""

from collections.abc import Callable

from corpora._transform import binarize_nodes, renumber, wide_labels
from corpora.bitext import Trees
from corpora.declarations import check_option
from corpora.heads import FIRST, LAST, head_rank
from corpora.options import Binarization


def binarize(trees: Trees, direction: Binarization, mark: str | None = None) -> Trees:
    """Give every node at most two children.

    Args:
        trees: They are left as they are.
        direction: "right" makes (A b (A' c d)) and "left" (A (A' b c) d). "head" joins the head
            child to its right siblings first, then to its left ones.
        mark: What an added node's label ends in; by default, `free_mark(trees)`. Input to a table
            needs the mark of its training trees.
    """
    check_option("binarize", direction, Binarization)
    if direction == "none":
        return trees
    ranks: dict[str, Callable[[int, int], int]] = {
        "right": lambda _parent, _child: LAST,
        "left": lambda _parent, _child: FIRST,
        "head": lambda parent, child: head_rank(trees.labels[parent], trees.labels[child]),
    }
    mark = mark or free_mark(trees)
    start, label, size, word = binarize_nodes(trees, ranks[direction])
    labels = renumber(label, trees.labels + [name + mark for name in trees.labels])
    return Trees(labels, trees.words, start, label, size, word)


def free_mark(trees: Trees) -> str:
    """A prime, or as many as keep the added labels apart from a treebank's own, such as S'."""
    own, mark = set(trees.labels), "'"
    parents = [trees.labels[label] for label in wide_labels(trees)]
    while any(parent + mark in own for parent in parents):
        mark += "'"
    return mark
