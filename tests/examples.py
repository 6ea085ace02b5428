"""Small model-written and generated corpora, as (NLTK tree, tokens, links)."""

import random

from nltk import Tree

from corpora.reading import read_bitext
from extract.job import extract_grammar
from extract.settings import Settings
from stsg.synchronous.shards import LocalShards, set_alpha


def pair(tree, string, links="0-0"):
    numbers = [tuple(map(int, link.split("-"))) for link in links.split()]
    return Tree.fromstring(tree), string.split(), numbers


def bitext_of(pairs):
    return read_bitext(*map(list, zip(*pairs, strict=True))).bitext


def random_pairs(seed, count, most_words=6):
    """Few labels and words, so that rules repeat; with unary chains and unlinked words."""
    chooser = random.Random(seed)

    def grow(words):
        if words == 1 and chooser.random() < 0.7:
            return Tree(chooser.choice("ABX"), [chooser.choice("abc")])
        cuts = sorted(chooser.sample(range(1, words), min(words - 1, chooser.choice([0, 1, 1, 2]))))
        sizes = [b - a for a, b in zip([0, *cuts], [*cuts, words], strict=True)]
        return Tree(chooser.choice("XY"), map(grow, sizes))

    pairs = []
    for _ in range(count):
        words, length = chooser.randint(1, most_words), chooser.randint(1, most_words)
        links = {
            (chooser.randrange(length), chooser.randrange(words))
            for _ in range(chooser.randint(1, words))
        }
        pairs.append((Tree("TOP", [grow(words)]), chooser.choices("xyz", k=length), sorted(links)))
    return pairs


def rule_counts(table):
    """A table's counts, by the oracle's form of rule."""

    def frozen(node):
        return node if isinstance(node, str) else (node[0], *map(frozen, node[1:]))

    counts = {(frozen(rule.tree), tuple(rule.string)): rule.count for rule in table}
    assert len(counts) == len(table)
    return counts


def write_corpus(folder, pairs):
    """Write the three files, and return the options that name them."""
    lines = {
        "trees": [tree.pformat(margin=10**9) for tree, _, _ in pairs],
        "strings": [" ".join(tokens) for _, tokens, _ in pairs],
        "alignments": [" ".join(f"{i}-{j}" for i, j in links) for _, _, links in pairs],
    }
    for name, text in lines.items():
        (folder / name).write_text("\n".join(text) + "\n", encoding="utf-8")
    return [part for name in lines for part in (f"--{name}", folder / name)]


def run_of(pairs, **settings):
    inputs = map(list, zip(*pairs, strict=True))
    return extract_grammar(*inputs, settings=Settings.of(binarize="none", **settings), threads=1)


def shard_for(pairs, base, derivations, alpha):
    """The sampler's kernel, with these derivations counted."""
    shard = LocalShards(pairs, base, derivations, 1).members[0].moves
    set_alpha(shard.restaurants, alpha)
    return shard


# Corpora whose states can all be listed.
TINY = {
    # A rule can equal its parent, and labels repeat within a move.
    "chain": [
        pair("(TOP (X (X (X (A a)))))", "x x"),
        pair("(TOP (X (X (A a))))", "x"),
    ],
    # Variables to swap, whose rules can be equal.
    "siblings": [pair("(TOP (A a) (A a) (B b))", "x y x", "0-0 1-2"), pair("(TOP (A a))", "y")],
    "nested": [pair("(TOP (X (A a) (X b)) (B b))", "x y z", "0-0 2-1 1-2")],
}
