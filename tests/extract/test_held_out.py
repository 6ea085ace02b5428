import random

import pytest

from corpora.direction import Direction
from corpora.errors import StsgError
from corpora.options import CorpusOptions
from corpora.reading import read_bitext
from extract.held_out import read_held_out
from extract.held_out_checks import check_held_out


def sentences(seed, count, shortest=4, longest=14):
    rng = random.Random(seed)
    return [rng.choices(range(60), k=rng.randint(shortest, longest)) for _ in range(count)]


def trees(numbers):
    return ["(S " + " ".join(f"(W e{word})" for word in each) + ")" for each in numbers]


def strings(numbers, end='"'):
    return [" ".join(f"f{word}" for word in each) + f" {end}" for each in numbers]


def training(end='"'):
    links = [[(at, at) for at in range(len(each))] for each in TRAIN]
    return read_bitext(trees(TRAIN), strings(TRAIN, end), links).bitext


def held_out(inputs, references, tree_side="source"):
    return read_held_out("tuning", inputs, [references], Direction.of(tree_side), CorpusOptions())


TRAIN, DEV, TEST = sentences(0, 200), sentences(1, 60), sentences(2, 60)


def test_sound_sets_pass_in_both_directions(caplog):
    sets = {"tuning": DEV, "test": TEST}
    check_held_out({name: held_out(trees(x), strings(x)) for name, x in sets.items()}, training())
    check_held_out({"tuning": held_out(strings(DEV), trees(DEV), "target")}, training())
    assert not caplog.messages


SHORT, EVEN = sentences(3, 5, 1, 2), sentences(4, 20, 8, 8)
WARNINGS = {
    "100% of the tuning set's pairs are also in the training": [(TRAIN[50:70], TRAIN[50:70])],
    "100% of the test set's sentences are the same as the tuning": [(DEV, DEV), (DEV, DEV)],
    "no 4-grams": [(SHORT, SHORT)],
    "seems that the tuning set's references do not translate": [(EVEN, EVEN[::-1])],
}


@pytest.mark.parametrize("message", WARNINGS)
def test_what_may_be_meant_is_warned_of(message, caplog):
    sets = [held_out(trees(one), strings(other)) for one, other in WARNINGS[message]]
    check_held_out(dict(zip(["tuning", "test"], sets, strict=False)), training())
    [logged] = caplog.messages
    assert message in logged


@pytest.mark.parametrize(
    ("references", "end", "message"),
    [
        (strings(TEST), '"', "do not translate its input"),
        (strings(DEV[1:] + DEV[:1]), '"', "do not translate its input"),
        (strings(DEV, "&quot;"), '"', "reference has Moses's escapes"),
        (strings(DEV), "&quot;", "training text has Moses's escapes"),
        (trees(DEV), '"', "in the language to be translated from"),
    ],
)
def test_what_is_surely_wrong_is_refused(references, end, message):
    with pytest.raises(StsgError, match=message):
        check_held_out({"tuning": held_out(trees(DEV), references)}, training(end))


def test_references_in_the_trees_language_have_plain_brackets():
    assert held_out(["x"], ["-LRB- a -rrb- ("], "target").reference_lines == [["( a ) ("]]
