"""Naive twins of the kernels in corpora."""

import re
from itertools import pairwise


def items_of(start, *columns):
    """Each item as a list of rows."""
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return [rows[first:end] for first, end in pairwise(start.tolist())]


def token_lines(text):
    return [re.findall(r"[^ \t]+", line) for line in text.split("\n")[:-1]]


def link_lines(text):
    return [
        sorted({tuple(map(int, re.findall(r"\d+", link))) for link in line})
        for line in token_lines(text)
    ]


def is_sound(trees, strings, links):
    """Whether these make a Bitext."""

    def is_forest(nodes):
        if not nodes:
            return True
        label, size, word = nodes[0]
        return (
            0 <= label < len(trees.labels)
            and 1 <= size <= len(nodes)
            and (0 <= word < len(trees.words) if size == 1 else word == -1)
            and is_forest(nodes[1:size])
            and is_forest(nodes[size:])
        )

    for part, column in ((trees, trees.size), (strings, strings.word), (links, links.tree)):
        start = part.start.tolist()
        if start != sorted(start) or (start[0], start[-1]) != (0, len(column)):
            return False
    for nodes, words, pairs in zip(
        items_of(trees.start, trees.label, trees.size, trees.word),
        items_of(strings.start, strings.word),
        items_of(links.start, links.string, links.tree),
        strict=True,
    ):
        leaves = sum(size == 1 for _, size, _ in nodes)
        if not (
            nodes
            and words
            and nodes[0][1] == len(nodes)
            and is_forest(nodes)
            and all(0 <= word < len(strings.words) for (word,) in words)
            and all(0 <= i < len(words) and 0 <= j < leaves for i, j in pairs)
            and pairs == sorted(set(pairs))
        ):
            return False
    return True
