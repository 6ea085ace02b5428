import pytest

from corpora.errors import StsgError
from corpora.reading import read_sentences, read_trees
from decoder_io.decoder.search import Decoder
from decoder_io.drivers.external import ExternalDecoder
from decoder_io.drivers.programs import PROGRAMS, find_program
from decoder_io.formats.building import table_from_rules
from decoder_io.ngram.estimate import estimate
from decoder_io.weights import starting_weights
from stsg.synchronous.rules import USUAL_FEATURES, Rule

SIDES = [
    (["TOP", ["A"], [","]], [1, 0]),
    (["TOP", ["A"], [","]], [0, "<s>", 1]),
    (["A", "|||"], ["[x]"]),
    (["A", "&"], ["[x]"]),
    (["A", "|||"], ["|||", "y"]),
    ([",", "b"], ["z"]),
]
NAMES = (*USUAL_FEATURES, "extra")
RULES = [
    Rule(
        tree, string, [], 1, {name: -(1 + (n * 7 + k * 3) % 11) / 8 for k, name in enumerate(NAMES)}
    )
    for n, (tree, string) in enumerate(SIDES)
]


TEXT = ["w z [x]", "w ||| y z", "w ||| b", "w & b b"]


def parts(tree_side):
    lm = estimate(read_sentences(TEXT), 3)
    if tree_side == "source":
        source = read_trees(["(())", "(TOP (A |||) (, b))"])
    else:
        source = read_sentences(["", "z [x]"])
    return table_from_rules(RULES, tree_side), lm, source


@pytest.mark.parametrize("tree_side", ["source", "target"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_features_come_back_under_our_names_and_scales(peer, name, tree_side, tmp_path):
    if (name, tree_side) == ("joshua", "source"):
        pytest.skip("Joshua has no tree-to-string")
    table, lm, source = parts(tree_side)
    program, text = find_program(name, peer(name)), read_sentences(TEXT)
    theirs = ExternalDecoder(name, program, table, lm, source, tmp_path, lm_text=text)
    start = starting_weights(NAMES, tree_side, {"glue": -30, "unknown": -30, "extra": 0.5})
    weights = {feature: start[feature] for feature in theirs.feature_names}
    if name == "niutrans":
        weights["lm"] = 0.0  # its model is its own
    got = theirs.n_best(weights, 20)
    expected = Decoder(table, lm, tree_side).prepare(source).n_best(weights | {"glue": -30}, 20)
    assert got.best() == expected.best()
    assert got.best()[0] == ""

    def values(lists, rank):
        row = lists.features[lists.start[1] + rank].tolist()
        return dict(zip(lists.feature_names, row, strict=True))

    for feature in USUAL_FEATURES if name == "niutrans" else (*NAMES, "lm"):
        assert values(got, 0)[feature] == pytest.approx(values(expected, 0)[feature], abs=1e-3)
    # A decoder may count its own sentence marks or glue rules too, equally in each translation.
    for feature in ("words", "rules"):
        step, expected_step = (
            values(x, 1)[feature] - values(x, 0)[feature] for x in (got, expected)
        )
        assert step == pytest.approx(expected_step, abs=1e-3)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("#!/bin/sh\necho 'bad weights' >&2; exit 3", "failed with status 3.*\n +bad weights"),
        ("#!/bin/sh\nkill -TERM $$", "ended by a signal: Terminated"),
        ("#!/bin/sh\n", "translated nothing"),
        ("#!/bin/sh\necho hello", "wrote 'hello', which is no n-best entry"),
        ("not a program", "could not be started"),
    ],
)
def test_a_failing_decoder_is_reported_with_its_own_message(script, message, tmp_path):
    program = tmp_path / "program"
    program.write_text(script)
    program.chmod(0o755)
    decoder = ExternalDecoder("cdec", find_program("cdec", program), *parts("source"), tmp_path)
    with pytest.raises(StsgError, match=f"the decoder cdec .*{message}"):
        decoder.n_best({"lm": 1.0}, 1)


@pytest.mark.parametrize(
    ("name", "lines", "values"),
    [
        ("moses", ["1 ||| a b ||| LM= -3 TM= -1 -2 ||| -4"], {"LM": -3, "TM_1": -2}),
        ("travatar", ["1 ||| a b ||| -4 ||| lm=-3 w=2"], {"lm": -3, "w": 2}),
        ("cdec", ["1 ||| a b ||| egfp=-3 ||| -4"], {"egfp": -3}),
        ("joshua", ["1 ||| a b ||| tm_pt_0=-3.000 ||| -4.000"], {"tm_pt_0": -3}),
        ("niutrans", ["====", "a b |||| 1:-3.0 2:4.0 |||| -4 |||| 0.0", "===="], {"0": -3, "1": 4}),
    ],
)
def test_each_decoders_list_is_read(name, lines, values):
    ((number, words, found),) = PROGRAMS[name].entries(lines)
    assert (number, words.split()) == (1, ["a", "b"])
    assert values.items() <= found.items()


def test_niutrans_cannot_be_given_an_arpa_file(tmp_path):
    with pytest.raises(StsgError, match="NiuTrans reads no ARPA file"):
        ExternalDecoder("niutrans", tmp_path / "program", *parts("source"), tmp_path)


def test_a_missing_decoder_is_reported(tmp_path, monkeypatch):
    with pytest.raises(StsgError, match=r"moses is missing: .* bin/moses"):
        find_program("moses", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StsgError, match=r"not on the PATH.*--decoder-path"):
        find_program("moses")
