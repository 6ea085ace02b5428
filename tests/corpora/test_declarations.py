import json
import math
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

import numpy as np
import pytest

from corpora.declarations import COMMAS, Option, Options, parse_assignments
from corpora.errors import InputError, StsgError


@dataclass(frozen=True)
class Search(Options):
    pop_limit: Annotated[int, Option(low=1, high=50)] = 10


@dataclass(frozen=True)
class Example(Options):
    mode: Annotated[Literal["a", "b"] | None, Option()] = None
    alpha: Annotated[float | Literal["fit"], Option(low=0, below=1)] = "fit"
    seeds: Annotated[tuple[int, ...], Option(low=0, split=COMMAS)] = (1,)
    family: Annotated[tuple[str, ...], Option()] = ()
    prior: Annotated[tuple[float, float], Option()] = (1.0, 1.0)
    swap: Annotated[bool, Option(formerly=False)] = True
    search: Search = Search()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mode": "c"}, "--mode must be one of a, b, not 'c'"),
        ({"alpha": "0.5"}, "--alpha must be a number or 'fit', not '0.5'"),
        ({"alpha": 1}, "--alpha must be at least 0 and below 1, not 1"),
        ({"alpha": math.nan}, "--alpha must be at least 0 and below 1, not nan"),
        ({"seeds": [1, -1]}, "--seeds must be at least 0, not -1"),
        ({"family": "NP"}, "--family must be a list or tuple, not 'NP'"),
        ({"prior": [1]}, "--prior must be 2 values, not 1"),
        ({"prior": [1, math.inf]}, "--prior must be finite, not inf"),
        ({"pop_limit": 51}, "--pop-limit must be from 1 to 50, not 51"),
        ({"pop_limit": None}, "--pop-limit must be a number, not None"),
    ],
)
def test_a_wrong_value_is_refused_by_its_option(values, message):
    with pytest.raises(StsgError) as refusal:
        Example.from_values(values)
    assert str(refusal.value) == message


def test_lists_and_numpy_numbers_are_taken():
    assert Example(seeds=[np.int64(2)], alpha=np.float32(0.5)) == Example(seeds=(2,), alpha=0.5)


def test_assignments_are_read_by_type():
    texts = ["alpha=.5", "seeds=2, 3", "family=A B", "family=C", "swap=no", "pop-limit=7", "mode=b"]
    assert Example.from_values(parse_assignments(texts, Example)) == Example(
        "b", 0.5, (2, 3), ("A B", "C"), swap=False, search=Search(7)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pop-limit=1.5", "must be a whole number"),
        ("swap=perhaps", "must be true or false"),
        ("mode=a", "'mode' is none of its settings: alpha, seeds"),
    ],
)
def test_a_wrong_assignment_is_refused(text, message):
    with pytest.raises(StsgError, match=message):
        parse_assignments([text], Example, without=["mode"])


def test_stored_settings_come_back_whether_nested_or_flat():
    settings = Example("a", 0.5, (2, 3), search=Search(7))
    stored = json.loads(json.dumps(asdict(settings))) | {"threads": 2}
    assert Example.from_stored(stored) == settings
    stored |= stored.pop("search")
    assert Example.from_stored(stored) == settings


def test_a_missing_setting_is_damage_unless_it_is_newer_than_the_file():
    stored = asdict(Example())
    del stored["swap"]
    assert not Example.from_stored(stored).swap
    with pytest.raises(InputError, match=r"run\.json: it is damaged: --mode must be"):
        Example.from_stored(stored | {"mode": 3}, "run.json")
    del stored["alpha"]
    with pytest.raises(InputError, match=r"run\.json: .* 'alpha' is missing"):
        Example.from_stored(stored, "run.json")
