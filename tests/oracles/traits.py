"""A rule's traits, spelled out."""

import math
from itertools import groupby, pairwise
from typing import NamedTuple


class Symbol(NamedTuple):
    name: object  # a word, or a variable's label in a tuple
    tag: object
    variable: int | None  # its number in the fragment
    linked: bool


def tagged_leaves(node):
    """(label, word), where a variable's word is None."""
    label, *children = node
    if not children:
        return [(label, None)]
    return [
        leaf
        for child in children
        for leaf in ([(label, child)] if isinstance(child, str) else tagged_leaves(child))
    ]


def sides(rule, tree_class, string_class):
    leaves, variables = [], []
    for at, (label, word) in enumerate(tagged_leaves(rule.tree)):
        if word is None:
            variables.append(Symbol((label,), (label,), len(variables), True))
            leaves.append(variables[-1])
        else:
            linked = any(at == leaf for leaf, _ in rule.links)
            leaves.append(Symbol(word, tree_class.get(word, label), None, linked))
    return leaves, [
        Symbol(symbol, string_class.get(symbol), None, any(at == to for _, to in rule.links))
        if isinstance(symbol, str)
        else variables[symbol]
        for at, symbol in enumerate(rule.string)
    ]


def traits(rule, source_count, classes=None):
    """`classes` maps the tree words and the string words, if the string is the source."""
    leaves, string = sides(rule, *(classes or ({}, {})))
    source, target = (string, leaves) if classes else (leaves, string)
    root = rule.tree[0]
    given, words = ([each for each in side if each.variable is None] for side in (source, target))
    variables = [each for each in source if each.variable is not None]
    order = [variables.index(each) for each in target if each in variables]
    swapped = {variables[later] for earlier, later in pairwise(order) if later < earlier}
    seen = (root, [leaf.name for leaf in leaves]) if classes else rule.tree
    yield "rule", str((seen, rule.string))
    yield "counts", math.floor(1.5 * math.log2(rule.count)), math.floor(math.log2(source_count))
    yield "size", len(variables), min(len(given), 6), min(len(words), 6)
    yield "growth", root, max(-2, min(2, len(words) - len(given)))
    yield "reordering", root, len(variables), len(swapped)
    for each in given:
        if not each.linked:
            yield from [("unlinked source word", each.name), ("unlinked tag", each.tag)]
    for word in words:
        yield from [("word", word.name), ("under", root, word.name)]
        if not word.linked:
            yield "unlinked target word", word.name
        for each in given:
            yield from [("pair", each.name, word.name), ("tag", each.tag, word.name)]
    for first, second in pairwise(target):
        yield "target neighbours", first.name, second.name, second in swapped
    if classes:
        yield from source_pattern(source, target, variables)


def source_pattern(source, target, variables):
    def numbered(word):
        return tuple(
            (variables.index(each),) if each in variables else word(each) for each in target
        )

    source_tags = tuple(each.tag for each in source)
    order = tuple(key for key, _ in groupby(numbered(lambda _: "words")))
    yield "rule of tags", source_tags, numbered(lambda each: each.tag)
    yield "source of tags", source_tags, order
    yield from [("edge", at, source[at].tag, target[at].tag) for at in (0, -1)]
    for first, second in pairwise(source):
        yield "source neighbours", first.name, second.name
        if (first in variables) != (second in variables):
            yield "beside", first.name, second.name, order
            yield "tag beside", first.tag, second.tag, order
