import json
from pathlib import Path

import pytest

from corpora import InputError, read_trees, to_penn, to_tokens
from corpora.recipe import Recipe

TESTS = Path(__file__).parents[1]
TREE = "(NP-SBJ (A a) (B b) (C c))"


def test_trees_are_prepared_alike_from_text_and_once_read():
    recipe, expected = Recipe("left"), "(TOP (NP (NP' (A a) (B b)) (C c)))"
    assert to_penn(recipe.apply([TREE], "tree"), 0) == expected
    assert to_penn(recipe.apply(read_trees([TREE]), "tree"), 0) == expected
    assert to_penn(recipe.apply(recipe.trees([TREE]), "tree"), 0) == expected
    assert to_tokens(recipe.apply(read_trees([TREE]), "string"), 0) == ["a", "b", "c"]
    assert "NP-SBJ" in Recipe(keep_function_tags=True).trees([TREE]).labels


def test_only_the_trees_language_has_its_brackets_restored():
    line = "a -LRB- b -rrb-"
    assert list(Recipe().undo([line], "tree")) == ["a ( b )"]
    assert list(Recipe().undo([line], "string")) == [line]


def test_a_saved_recipe_loads(tmp_path):
    Recipe("head", True).save(tmp_path)
    assert Recipe.load(tmp_path) == Recipe("head", True)


@pytest.mark.parametrize("folder", ["extract/run_version_1", "stsg_cli/stored_version_1/model"])
def test_folders_from_before_recipes_have_one(folder):
    assert Recipe.load(TESTS / folder) == Recipe("right", False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("recipe.json", Recipe().stored() | {"format_version": 99}, "newer stsg"),
        ("recipe.json", {"format_version": 2, "binarize": "left"}, "lacks 'keep_function_tags'"),
        ("recipe.json", Recipe().stored() | {"binarize": "up"}, "damaged"),
        ("recipe.json", [], "damaged"),
        ("model.json", Recipe().stored(), "recipe.json is missing"),
    ],
)
def test_a_recipe_that_cannot_be_trusted_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        Recipe.load(tmp_path)
