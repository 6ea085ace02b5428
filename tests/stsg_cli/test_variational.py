import json


def test_a_recursive_grammar_is_fitted_and_parses(stsg, tmp_path):
    (tmp_path / "grammar").write_text("%adapt X\nS -> X\nX -> X X | <any>")
    (tmp_path / "text").write_text("a <b> c\n\na <b>\nc a <b>\n" * 5)
    files = [tmp_path / "grammar", tmp_path / "text", "-o", tmp_path / "run"]
    stsg(
        "adaptor", "variational", *files, "--iterations", 4, "--tolerance", 0, "--decode", "viterbi"
    )
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert len(report["sweeps"]) == 4
    assert len((tmp_path / "run/trees.txt").read_text().splitlines()) == 20
    assert "<b>" not in (tmp_path / "run/report.html").read_text()
    tree = stsg("adaptor", "parse", tmp_path / "run", "--compact-trees", stdin="a <b> new").stdout
    assert tree == "(X (X (X a) (X <b>)) (X new))\n"


def test_dmv_trains_scores_and_parses(stsg, tmp_path):
    words = [("<b>", 2), ("NN", 3), ("VB", 0), (".", 3)]
    text = "".join(
        f"{i}\tw\t_\t_\t{x}\t_\t{head}\t_\t_\t_\n" for i, (x, head) in enumerate(words, 1)
    )
    (tmp_path / "text").write_text(f"{text}\n" * 5)
    files = ["--train", tmp_path / "text", "--test", tmp_path / "text", "-o", tmp_path / "run"]
    assert "left-branching        1.0000" in stsg("dmv", *files).stdout
    assert json.loads((tmp_path / "run/report.json").read_text())["scored_sentences"] == 5
    page = (tmp_path / "run/report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    parsed = stsg("dmv", "parse", tmp_path / "run", stdin=text).stdout
    assert parsed * 5 == (tmp_path / "run/parsed.conllu").read_text()
    assert "--train" in stsg("dmv", "--model", "em", succeeds=False).stderr
