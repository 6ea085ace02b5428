"""The small kernels, against plain Python. Trees, binarising and joining have their own files."""

from itertools import chain, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpora._scan import scan_link_lines, scan_tokens
from corpora._scan_trees import has_bracket_as_tag
from corpora._transform import wide_labels
from corpora.arrays import (
    first_uses,
    flat_trees,
    gather_rows,
    joined,
    sorted_links,
    starts,
    thin_sentences,
    tree_lengths,
)
from corpora.convert import to_link_pairs, to_nltk, to_penn, to_tokens
from corpora.reading import read_bitext, read_sentences, read_trees
from tests.corpora.sample import TREES
from tests.oracles.corpora import items_of, link_lines, token_lines

LINES = st.lists(st.text("ab水\xa0 \t", max_size=8), max_size=6)
LINK = st.builds("{}{}{}".format, st.integers(0, 12), st.sampled_from("-?p"), st.integers(0, 12))


@given(LINES, st.randoms())
def test_tokens_are_scanned_and_thinned(lines, rng):
    text = "".join(f"{line}\n" for line in lines)
    words, lengths, word = scan_tokens([text.encode()])
    scanned = [[words[at] for (at,) in line] for line in items_of(starts(lengths), word)]
    assert scanned == token_lines(text)

    keep = np.array([rng.random() < 0.5 for _ in lines], bool)
    thinned = thin_sentences(read_sentences(scanned), keep)
    kept = [line for line, is_kept in zip(scanned, keep, strict=True) if is_kept]
    assert [to_tokens(thinned, at) for at in range(len(thinned))] == kept
    assert thinned.words == list(dict.fromkeys(word for line in kept for word in line))


@given(st.lists(st.lists(LINK, max_size=6), max_size=6))
def test_links_are_scanned_and_sorted(lines):
    text = "".join(" \t".join(line) + "\n" for line in lines)
    lengths, left, right = scan_link_lines([text.encode()])
    assert items_of(starts(lengths), left, right) == link_lines(text)
    swapped = sorted_links(starts(lengths), right, left)
    for at, links in enumerate(link_lines(text)):
        assert to_link_pairs(swapped, at) == sorted(link[::-1] for link in links)


def test_many_words_keep_their_numbers():
    tokens = [f"w{n * n % 3001}" for n in range(9000)]
    words, _, word = scan_tokens([f"{' '.join(tokens)}\n".encode()])
    assert (words, [words[at] for at in word]) == (list(dict.fromkeys(tokens)), tokens)


@given(st.lists(st.integers(-3, 23)), st.sampled_from([(0, 0), (2, 2)]))
def test_numbers_with_the_tag_are_renumbered_by_first_use(values, tagging):
    bits, tag = tagging
    numbers = {x: x >> bits for x in values if x >= 0 and x % (1 << bits) == tag}
    used, array = list(numbers.values()), np.array(values, np.int32)
    assert first_uses(array, 24, bits, tag).tolist() == used
    expected = [used.index(numbers[x]) << bits | tag if x in numbers else x for x in values]
    assert array.tolist() == expected


@given(st.lists(st.lists(st.integers(0, 9), max_size=3), min_size=1), st.data())
def test_rows_are_gathered(rows, data):
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    start, items = starts(np.array(list(map(len, rows)))), np.array([*chain(*rows)], np.int32)
    start, items = gather_rows(start, items, np.array(chosen, np.intp))
    assert [items[a:b].tolist() for a, b in pairwise(start)] == [rows[at] for at in chosen]


def test_words_and_children_are_counted():
    trees = read_trees(TREES.splitlines())
    twins = [to_nltk(trees, at) for at in range(len(trees))]
    assert tree_lengths(trees).tolist() == [len(tree.leaves()) for tree in twins]
    wide = {node.label() for tree in twins for node in tree.subtrees() if len(node) > 2}
    assert {trees.labels[label] for label in wide_labels(trees)} == wide == {"S"}


def test_flat_trees():
    trees = flat_trees(read_sentences(["", "a b", "", "c"]))
    expected = ["(())", "(TOP (X a) (X b))", "(())", "(TOP (X c))"]
    assert [to_penn(trees, at) for at in range(4)] == expected


def test_bitexts_are_joined_by_the_names_of_their_labels():
    texts = ["(TOP (A (B a) (C b)))", "(TOP (C (D a) (A b)))"]
    both = joined([read_bitext([text], ["x y"], ["0-1"]).bitext for text in texts])
    assert [to_penn(both.trees, at) for at in range(2)] == texts
    assert both.trees.labels == ["TOP", "A", "B", "C", "D"]
    assert (to_tokens(both.strings, 1), to_link_pairs(both.links, 1)) == (["x", "y"], [(0, 1)])


@given(st.text("() a", max_size=6))
def test_a_bracket_as_a_tag_is_found(text):
    assert has_bracket_as_tag(text.encode()) == ("(( " in text or "() " in text)
