import os
import shlex
import shutil
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora import StsgError, to_penn, to_tokens
from corpora.arrays import tree_yields
from corpora.dependencies import top_down
from corpora.direction import STRING_TO_TREE, TREE_TO_STRING
from corpora.raw import parsers
from corpora.raw.pairs import read_raw_pairs
from corpora.raw.projection import project_dependencies
from corpora.raw.settings import RawSettings
from corpora.raw.spacy_pipeline import load_pipeline
from corpora.raw.training import direction_of, learn_recipe, prepare_pairs
from corpora.recipe import Recipe
from tests.corpora.raw.texts import ENGLISH, FRENCH

PAIRS = read_raw_pairs(ENGLISH, FRENCH, settings=RawSettings("en", "fr"))
FLAT = "'(S ' + ' '.join(f'(W {word})' for word in line.split()) + ')'"


def command(expression, before=""):
    """A parser that prints the expression for each line."""
    program = f"import sys\n{before}\nfor line in sys.stdin: print({expression})"
    return f"command:{shlex.join([sys.executable, '-IS', '-X', 'utf8', '-c', program])}"


def recipe_with(parser):
    return learn_recipe(PAIRS, RawSettings(parser=parser, parser_lang="en"), Recipe("none"))


@pytest.fixture(scope="module")
def spacy_recipe():
    if not os.environ.get("STSG_SPACY"):
        pytest.skip("set STSG_SPACY to the name or folder of spaCy's en_core_web_sm")
    return recipe_with(f"spacy:{os.environ['STSG_SPACY']}")


def test_a_command_gets_the_tokens_as_written_and_its_tree_gets_ours(tmp_path):
    seen = tmp_path / "seen"
    parser = f"command:tee {seen} | {command(FLAT).removeprefix('command:')}"
    trees = recipe_with(parser).trees(["The  dog’s (red)", "", "The  dog’s (red)"])
    assert seen.read_text("utf-8") == "The dog ’s -LRB- red -RRB-\n"
    expected = "(TOP (S (W the) (W dog) (W ￭'s) (W -LRB-￭) (W red) (W ￭-RRB-)))"
    assert [to_penn(trees, index) for index in range(3)] == [expected, "(())", expected]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("(S (A well-known) (B (C d) (D og)))", "(S (A well) (A ￭-￭) (A known) (B (C dog)))"),
        ("(A (B well) (B -)) (C (B known) (B dog))", "(A (B well) (B ￭-￭)) (C (B known) (B dog))"),
        ("(S (A well) (A -)\n  (A known) (A dog))\n", "(S (A well) (A ￭-￭) (A known) (A dog))"),
    ],
)
def test_a_command_may_cut_words_anew_split_a_sentence_or_wrap_a_tree(output, expected):
    trees = recipe_with(command(repr(output))).trees(["well-known dog"])
    assert to_penn(trees, 0) == f"(TOP {expected})"


def test_a_failed_parse_is_dropped_from_training_but_keeps_its_words_in_translation(caplog):
    recipe = recipe_with(command(f"'(())' if 'Why' in line else '' if 'NASA' in line else {FLAT}"))
    usable = prepare_pairs(PAIRS, recipe)
    assert (usable.skipped, len(usable.trees)) == ({"failed parse": [3, 5]}, 3)
    assert to_penn(recipe.trees(["A dog", "Why dog"]), 1) == "(TOP (X Why) (X dog))"
    assert "failed on 1 of 2 sentences" in caplog.text


@pytest.mark.parametrize(
    ("parser", "message"),
    [
        (command(f"{FLAT} + '\\n' + {FLAT}"), "10 trees for 5 lines"),
        ("command:echo '(S (A a))'", "1 trees for 5 lines"),
        ("command:cat", "the output of 'cat'.*expected trees"),
        ("command:echo no model >&2; exit 3", "status 3\nno model"),
        ("stanza", "--parser must be"),
    ],
)
def test_a_command_that_gives_no_tree_for_each_line_is_refused(parser, message):
    with pytest.raises(StsgError, match=message):
        prepare_pairs(PAIRS, recipe_with(parser))


def test_a_command_that_writes_much_before_it_reads_does_not_deadlock():
    noisy = command(FLAT, before="sys.stderr.write('loading ' * 50_000)")
    lines = [f"{number} {'dog ' * 40}" for number in range(1000)]
    assert len(recipe_with(noisy).trees(lines).word) == 1000 * 43


def test_parsing_goes_on_where_it_stopped(tmp_path, monkeypatch):
    seen, stop, store = tmp_path / "seen", tmp_path / "stop", tmp_path / "parses"
    recipe = recipe_with(
        f"command:! test -e {seen} -a -e {stop} && tee -a {seen} | {command(FLAT)[8:]}"
    )
    monkeypatch.setattr(parsers, "_COMMAND_LINES", 2)
    stop.touch()
    with pytest.raises(StsgError, match="status 1"):
        prepare_pairs(PAIRS, recipe, parses=store)
    stop.unlink()
    assert len(prepare_pairs(PAIRS, recipe, parses=store).trees) == 5
    assert len(seen.read_text("utf-8").splitlines()) == 5


def test_a_stored_command_is_never_run(tmp_path):
    recipe_with(f"command:touch {tmp_path / 'ran'}").save(tmp_path)
    with pytest.raises(StsgError, match="runs no command that a model names"):
        Recipe.load(tmp_path).trees(["A dog"])
    assert not (tmp_path / "ran").exists()
    assert len(Recipe.load(tmp_path, command(FLAT)).trees(["A dog"]).word) == 4


def test_a_commands_language_is_the_targets_unless_it_is_named():
    assert direction_of(PAIRS, RawSettings(parser=command(FLAT))) == STRING_TO_TREE
    assert (
        direction_of(PAIRS, RawSettings(parser=command(FLAT), parser_lang="en")) == TREE_TO_STRING
    )
    with pytest.raises(StsgError, match="parser is for de, but the languages are en and fr"):
        direction_of(PAIRS, RawSettings(parser=command(FLAT), parser_lang="de"))


def test_a_command_is_tried_before_any_work():
    with pytest.raises(StsgError, match="status 3"):
        direction_of(PAIRS, RawSettings(parser="command:exit 3"))


def test_a_token_takes_the_place_of_the_highest_that_it_covers():
    # Theirs: Mr. | Jean | - | Luc | left. Ours: Mr | . | Jean-Luc | left.
    tags = [f"U\t{tag}\t{tag.lower()}" for tag in "ABCDE"]
    found = project_dependencies([], [2, 1, 8, 4], [3, 4, 1, 3, 4], [4, 4, 4, 5, 0], tags)
    assert (found.heads, found.xpos) == ([3, 1, 4, 0], list("AADE"))
    assert found.relations == ["a", "goeswith", "d", "e"]


@given(st.sets(st.integers(1, 11)), st.sets(st.integers(1, 11)), st.randoms())
def test_any_projection_is_a_tree(our_cuts, their_cuts, rng):
    ours, theirs = (
        [end - start for start, end in pairwise([0, *sorted(cuts), 12])]
        for cuts in (our_cuts, their_cuts)
    )
    ours.insert(rng.randint(1, len(ours)), 0)  # a token for a space
    order = rng.sample(range(1, len(theirs) + 1), len(theirs))
    head = {word: rng.choice(order[:place] or [0]) for place, word in enumerate(order)}
    heads = [head[word] for word in sorted(head)]
    found = project_dependencies([], ours, theirs, heads, ["U\tX\tr"] * len(theirs)).heads
    assert (len(top_down(found)), found.count(0)) == (len(ours) + 1, 1)


def test_spacy_gives_one_tree_over_our_tokens_for_each_line(spacy_recipe):
    lines = ["The dog saw  the cat.", " ", "It left. Mr. Jean-Luc\u2028didn’t.", "犬 😀"]
    trees, tokens = spacy_recipe.trees(lines), spacy_recipe.sentences(lines, "tree")
    assert spacy_recipe.raw.direction == TREE_TO_STRING
    assert to_penn(trees, 0) == (
        "(TOP (S (NP (DT the) (NN dog)) (VP (VBD saw) (NP (DT the) (NN cat))) (. ￭.)))"
    )
    assert all(to_tokens(tree_yields(trees), at) == to_tokens(tokens, at) for at in range(4))
    assert trees.size[trees.start[2]] == trees.size[trees.start[2] + 1] + 1


def test_a_saved_recipe_parses_with_its_own_copy(spacy_recipe, tmp_path):
    spacy_recipe.save(tmp_path)
    loaded = Recipe.load(tmp_path)
    assert loaded.raw.parser.location == str(tmp_path / "parser")
    assert to_penn(loaded.trees(ENGLISH), 2) == to_penn(spacy_recipe.trees(ENGLISH), 2)

    config = tmp_path / "parser/config.cfg"
    original = config.read_text("utf-8")
    for usual, other in [
        (
            "after_creation = null",
            'after_creation = {"@callbacks":"spacy.copy_from_base_model.v1"}',
        ),
        ('factory = "tagger"', 'source = "this"'),
        ('factory = "tagger"', 'factory = "transformer"'),
        ("spacy.Tagger.v2", "spacy.TorchBiLSTMEncoder.v1"),
        ('lang = "en"', 'lang = "en.examples"'),
    ]:
        assert usual in original
        config.write_text(original.replace(usual, other), "utf-8")
        load_pipeline.cache_clear()
        with pytest.raises(StsgError, match="names code"):
            Recipe.load(tmp_path).trees(["A dog"])

    shutil.rmtree(tmp_path / "parser")
    with pytest.raises(StsgError, match="no copy here of the spaCy model 'en_core_web_sm"):
        Recipe.load(tmp_path).trees(["A dog"])


def test_a_missing_spacy_model_is_named():
    with pytest.raises(StsgError, match=r"spacy download xx_absent|'spacy' extra"):
        direction_of(PAIRS, RawSettings(parser="spacy:xx_absent"))


def test_spacy_reads_a_tokenisers_escapes_as_their_characters(spacy_recipe):
    settings = RawSettings(parser=f"spacy:{os.environ['STSG_SPACY']}", tokenized=True)
    recipe = learn_recipe(PAIRS, settings, Recipe("none"))
    trees = recipe.trees(["the dog &apos;s bowl -LRB- a gift -RRB- broke ."])
    assert {"-LRB-", "&apos;s"} < set(trees.words)
    assert "(POS &apos;s)" in to_penn(trees, 0)
    assert "(PRN (-LRB- -LRB-) (NP (DT a) (NN gift)) (-RRB- -RRB-))" in to_penn(trees, 0)
