import json
import math
from decimal import Decimal

import pytest

from corpora.errors import StsgError
from stsg.tag import read_grammar
from stsg_cli import commands
from tests.oracles.tag import SARKAR


@pytest.fixture
def grammar(tmp_path):
    (tmp_path / "g.toml").write_text(SARKAR)
    return tmp_path / "g.toml"


@pytest.fixture
def tag(tmp_path, capsys):
    """Runs a command in this process, which is quicker. `lines` become its input file."""

    def run(*arguments, lines=None):
        if lines is not None:
            (tmp_path / "input").write_text(lines)
            arguments = (*arguments, tmp_path / "input")
        capsys.readouterr()
        assert commands.run(["tag", *map(str, arguments)]) == 0
        return capsys.readouterr().out.splitlines()

    return run


def test_prefix_prints_a_number_for_each_line_of_standard_input(stsg, grammar):
    printed = stsg("tag", "prefix", grammar, stdin="\ufeffa2\r\n\n a2\ta1 \nzzz").stdout
    assert list(map(float, printed.splitlines())) == pytest.approx([0.8, 1, 0.3072, 0], abs=1e-15)


def test_too_long_a_line_is_refused(stsg, grammar):
    done = stsg("tag", "prefix", grammar, stdin="a1\n" + "a2 " * 100_000, succeeds=False)
    assert "standard input, line 2: the input is too long" in done.stderr
    assert float(done.stdout) == pytest.approx(0.2)


def test_check(tag, grammar):
    [line] = tag("check", grammar, "--json")
    assert (
        json.loads(line).items() >= {"spectral_radius": 0.6, "consistent": True, "mass": 1}.items()
    )
    grammar.write_text(SARKAR.replace("t2 = 0.8", "t2 = 0"))
    assert tag("check", grammar)[1:4] == [
        "consistent: yes",
        "mass: 1.0",
        "useless tree t2: unreachable",
    ]


def test_errors_name_the_file(tag, grammar):
    with pytest.raises(StsgError, match="not a size"):
        tag("prefix", grammar, "--memory", "lots", lines="")
    grammar.write_text(SARKAR.replace("A*", "B*"))
    with pytest.raises(StsgError, match=r"g\.toml: tree t2: the foot"):
        tag("check", grammar)


def test_tiny_probabilities_are_printed(tag, tmp_path):
    tag("convert", "-o", tmp_path / "g.toml", lines="S -> 'a' S [0.01] | 'a' [0.99]")
    [plain] = tag("inside", tmp_path / "g.toml", lines="a " * 301)
    assert float(Decimal(plain).scaleb(600)) == pytest.approx(0.99, rel=1e-12)
    logs = tag("prefix", tmp_path / "g.toml", "--log", lines="a " * 301 + "\nb")
    assert list(map(float, logs)) == pytest.approx([300 * math.log(0.01), -math.inf])


def test_the_language_model(tag, grammar):
    [line] = tag("next", grammar, "--top", 1, lines="\n")
    assert json.loads(line) == {"words": {"a2": pytest.approx(0.8)}, "end": 0}
    rows = [row.split("\t") for row in tag("surprisal", grammar, lines='a1\n"')]
    assert [row[2] for row in rows] == ["word", "a1", "</s>", '""""', "</s>"]
    assert float(rows[1][3]) == pytest.approx(math.log2(5))
    assert float(*tag("perplexity", grammar, lines="a1")) == pytest.approx(5**0.5)
    assert tag("parse", grammar, lines="a2 a1\na2") == ["(t1 (A#1 t2))", ""]
    assert tag("parse", grammar, "--trees", lines="a2 a1") == ["(A (B (A a2)) (A a1))"]


def test_training_on_samples(tag, grammar, tmp_path):
    derivations, sentences, output = (tmp_path / name for name in ("d", "s", "trained.toml"))
    derivations.write_text("\n".join(tag("sample", grammar, "-n", 30, "--derivations")))
    lines = tag("sample", grammar, "-n", 30)
    sentences.write_text("\n".join(lines))
    command = "train", grammar, "--derivations", derivations, "--sentences", sentences, "-o", output
    tag(*command, "--iterations", 2)
    assert read_grammar(output).choices["A#1"][None] == pytest.approx(lines.count("a1") / 30)
    with pytest.raises(StsgError, match="--overwrite"):
        tag(*command)
