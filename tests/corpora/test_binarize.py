import random
import subprocess

import pytest
from nltk import Tree

from corpora.binarize import binarize
from corpora.convert import to_nltk, to_penn
from corpora.heads import head_rank
from corpora.reading import read_trees
from tests.corpora.sample import check_trees


@pytest.mark.parametrize(
    ("direction", "flat", "expected"),
    [
        ("none", "VP RB VB NN RP", "(VP RB VB NN RP)"),
        ("right", "VP RB VB NN RP", "(VP RB (VP' VB (VP' NN RP)))"),
        ("left", "VP RB VB NN RP", "(VP (VP' (VP' RB VB) NN) RP)"),
        ("head", "VP RB VB NN RP", "(VP RB (VP' (VP' VB NN) RP))"),
        ("head", "NP DT NN NN ,", "(NP DT (NP' NN (NP' NN ,)))"),
        ("head", "NP NP , NP ,", "(NP (NP' (NP' NP ,) NP) ,)"),
        ("head", "NOUN_P NUM NOUN ADJ X", "(NOUN_P NUM (NOUN_P' (NOUN_P' NOUN ADJ) X))"),
        ("head", "IP PU NP VP PU", "(IP PU (IP' NP (IP' VP PU)))"),
        ("head", "Q PU A B C", "(Q PU (Q' (Q' A B) C))"),
    ],
)
def test_a_flat_phrase(direction, flat, expected):
    parent, *tags = flat.split()
    trees = binarize(read_trees([Tree(parent, [Tree(tag, ["w"]) for tag in tags])]), direction)
    for tag in tags:
        expected = expected.replace(f" {tag}", f" ({tag} w)")
    assert to_penn(trees, 0) == f"(TOP {expected})"


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return Tree(rng.choice(["NN", "VB", ",", "."]), [rng.choice("abc")])
    children = [random_tree(rng, depth - 1) for _ in range(rng.randint(1, 5))]
    return Tree(rng.choice(["NP", "VP", "S", "NP'"]), children)


@pytest.fixture(scope="module")
def trees():
    rng = random.Random(0)
    roots = [[random_tree(rng, 3) for _ in range(rng.randint(1, 3))] for _ in range(60)]
    return read_trees([None, *(Tree("TOP", children) for children in roots)])


def naive_binarize(tree, direction):
    if isinstance(tree[0], str):
        return tree
    children = [naive_binarize(child, direction) for child in tree]
    ranks = [head_rank(tree.label(), child.label()) for child in tree]
    best = [at for at, rank in enumerate(ranks) if rank == min(ranks)][-(min(ranks) % 2)]
    head = {"left": 0, "right": len(tree) - 1, "head": best}[direction]
    while len(children) > 2:
        head = min(head, len(children) - 2)
        children[head : head + 2] = [Tree(tree.label() + "'", children[head : head + 2])]
    return Tree(tree.label(), children)


@pytest.mark.parametrize("direction", ["right", "left", "head"])
def test_the_kernel_matches_its_twin(trees, direction):
    binary = binarize(trees, direction, "'")
    check_trees(binary)
    assert to_nltk(binary, 0) is None
    for at in range(1, len(trees)):
        assert to_nltk(binary, at) == naive_binarize(to_nltk(trees, at), direction)


@pytest.mark.parametrize("direction", ["right", "left"])
def test_travatar_makes_the_same_trees(peer, trees, direction):
    def text(source):
        return "".join(to_penn(source, at) + "\n" for at in range(1, len(source)))

    command = [peer("travatar") / "src/bin/tree-converter", "-binarize", direction]
    done = subprocess.run(command, input=text(trees), capture_output=True, text=True, check=True)
    assert done.stdout == text(binarize(trees, direction, "'"))


def test_a_treebanks_own_primes_stay_apart_from_binarisations():
    trees = read_trees(["(S (A a) (B b) (S' (C c) (D d) (E e)))"])
    binarised = binarize(trees, "right")
    expected = "(TOP (S (A a) (S'' (B b) (S' (C c) (S''' (D d) (E e))))))"
    assert to_penn(binarised, 0) == to_penn(binarize(binarised, "right"), 0) == expected
