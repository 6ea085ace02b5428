import json
import random
import re

import pytest

from corpora.demo import write_demo_corpus
from corpora.errors import StsgError
from corpora.text import read_lines
from extract.check import check_corpus
from tests.corpora import sample


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    files = write_demo_corpus(tmp_path_factory.mktemp("demo"), train=1000, held_out=0)
    return [list(read_lines(path)) for path in (files.trees, files.strings, files.links)]


def only_warning(*inputs):
    (warning,) = check_corpus(*inputs).warnings
    return warning


def test_a_sound_corpus_raises_no_alarm(demo):
    assert check_corpus(*demo).warnings == []


def test_drift_is_placed(demo):
    trees, strings, links = demo
    drifted = [*strings[:400], *strings[402:700], "x", "x", *strings[700:]]
    found = re.search(r"line (\d+) to (\d+).* 2 lines later", only_warning(trees, drifted))
    assert (int(found[1]), int(found[2])) == pytest.approx((401, 698), abs=15)
    for inputs in [(trees, drifted, links), (trees, strings[:400] + strings[402:], links)]:
        with pytest.raises(StsgError, match="out of step from about line"):
            check_corpus(*inputs)


@pytest.mark.parametrize(
    ("spoil", "sign"),
    [
        (lambda lines: random.Random(0).sample(lines, len(lines)), "unrelated"),
        (lambda lines: [line.replace(" ", "") for line in lines], "tokenised"),
        (lambda lines: [f"{lines[0]} &quot;", *lines[1:]], "XML escapes"),
        (lambda lines: [line.replace("o", "&apos;") for line in lines], "XML escapes"),
        (lambda lines: [line.replace("o", "Ã©") for line in lines], "--encoding"),
    ],
)
def test_spoilt_strings_are_noticed(demo, spoil, sign):
    assert sign in only_warning(demo[0], spoil(demo[1]))


def test_untranslated_strings_are_noticed(demo):
    words = [re.findall(r"([^ ()]+)\)", tree) for tree in demo[0]]
    assert "own words" in only_warning(demo[0], words)


@pytest.mark.parametrize(
    ("spoil", "sign"),
    [
        (lambda i, j, rng: (j, i), "swapped"),
        (lambda i, j, rng: (i + 1, j + 1), "counted from 1"),
        (lambda i, j, rng: (i, rng.randrange(12)), "no better than chance"),
        (lambda i, j, rng: (i, j if i == 0 else 99), "links a word"),
    ],
)
def test_wrong_links_that_are_in_range_are_noticed(demo, spoil, sign):
    rng, spoilt = random.Random(0), []
    for tree, string, links in zip(*demo, strict=True):
        words, leaves = len(string.split()), len(re.findall(r"[^)]\)", tree))
        moved = [spoil(*map(int, link.split("-")), rng) for link in links.split()]
        spoilt.append([(i, j) for i, j in moved if i < words and j < leaves])
    assert any(sign in warning for warning in check_corpus(*demo[:2], spoilt).warnings)


def test_the_command_prints_sizes_and_skips(stsg, tmp_path):
    trees, _, links = sample.write_files(tmp_path, links="0-0 2-2 4-1 5-3\n0-1 1-2\n\n")
    arguments = "check", "--trees", trees, "--strings", "-", "--alignments", links
    printed = stsg(*arguments, stdin=sample.STRINGS).stdout
    assert "2 used, 1 skipped" in printed
    assert "1 no links (line 3)" in printed
    untranslated = "I drink tea . tea .\nthe cat\ncold\n"
    done = stsg(*arguments, "--json", "--strict", stdin=untranslated, succeeds=False)
    report = json.loads(done.stdout)
    assert (report["tree_words"], report["links"], len(report["warnings"])) == (7, 6, 1)
