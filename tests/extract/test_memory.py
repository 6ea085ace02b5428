import re

import pytest

from corpora import StsgError
from extract.exporting import export_grammar
from extract.job import extract_grammar
from extract.settings import Settings, TableOptions
from extract.table import building, memory
from stsg.runs.sizes import parse_size
from tests.examples import random_pairs, run_of

PAIRS = random_pairs(3, 300, most_words=8)
INPUTS = list(map(list, zip(*PAIRS, strict=True)))


@pytest.mark.parametrize(
    "options",
    [
        TableOptions("travatar", "source", size=0.5, max_translations=3),
        TableOptions("moses"),
        TableOptions("parquet", compose=1),
        TableOptions("niutrans", min_count=0.5),
    ],
)
def test_a_table_has_the_same_bytes_however_it_is_cut_up(options, tmp_path, monkeypatch):
    run = run_of(PAIRS, sweeps=3)

    def written(name, block, plan):
        monkeypatch.setattr(building, "RULES_IN_A_BLOCK", block)
        monkeypatch.setattr(building, "plan_table", lambda *_: plan)
        report = export_grammar(run, tmp_path / name, options)
        assert report["rule_types"] > 400
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    whole = written("whole", 200, memory.Plan(1, 1, spills=False))
    assert written("spilled", 200, memory.Plan(7, 3, spills=True)) == whole
    assert written("tiny", 200, memory.Plan(40, 2, spills=False)) == whole


def test_blocks_join_into_the_whole_table(monkeypatch):
    run = run_of(PAIRS, sweeps=3)
    whole = list(building.build_table(run))
    monkeypatch.setattr(building, "RULES_IN_A_BLOCK", 100)
    assert list(building.build_table(run)) == whole


@pytest.mark.parametrize(("method", "cause"), [("sampled", "sampler's state"), ("ghkm", "corpus")])
def test_too_little_memory_is_refused_with_the_amount_needed(tmp_path, method, cause):
    def extract(limit):
        settings = Settings(method=method, sweeps=2)
        return extract_grammar(*INPUTS, tmp_path / "run", settings=settings, memory=limit)

    with pytest.raises(StsgError, match=f"--memory is 50M, but .*{cause} needs about") as refusal:
        extract("50M")
    assert not (tmp_path / "run").exists()
    assert extract(re.search(r"about (\w+)", str(refusal.value))[1]).report["rule_types"]


def test_learning_needs_room_of_its_own(tmp_path):
    run, options = run_of(PAIRS, sweeps=1), TableOptions("travatar", "source")
    with pytest.raises(StsgError, match="with --no-learn") as refusal:
        export_grammar(run, tmp_path, options, memory="250M")
    needed, without = re.findall(r"(?:about|or) (\d+M)", str(refusal.value))
    assert parse_size(without) < 250 << 20 < parse_size(needed)

    def written(name, **resources):
        report = export_grammar(run, tmp_path / name, options, **resources)
        return (tmp_path / name / report["table"]).read_bytes()

    assert written("capped", memory=needed, threads=3) == written("free", threads=1)


@pytest.mark.parametrize(
    ("text", "size"), [("4G", 4 << 30), ("1.5 GiB", 3 << 29), ("8mb", 8 << 20)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["4", "-1G", "lots", "1,5G"])
def test_an_unclear_size_is_refused(text):
    with pytest.raises(StsgError, match="not a size"):
        parse_size(text)
