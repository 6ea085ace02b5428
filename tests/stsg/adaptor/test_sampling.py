"""Whole runs. The tests named `py_cfg_fault` are of things that py-cfg gets wrong."""

import json
import math
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from corpora.errors import InputError, StsgError
from stsg.adaptor import InputOptions, SamplerSettings, load_model, parse_grammar, sample, score
from stsg.adaptor.chain import Chain
from stsg.adaptor.task import prepare_task
from stsg.adaptor.trees import format_tree

WORDS = ["doggy", "look", "the", "ball", "see", "mum", "that", "is", "pretty", "cup"]
CHARACTERS = InputOptions(characters=True)
SHORT = SamplerSettings(sweeps=20, chains=2)
PY_CFG = """
1 1 Sentence --> Words
1 1 Words --> Word
1 1 Words --> Words Word
Word --> Phons
1 1 Phons --> Phon
1 1 Phons --> Phon Phons
1 1 Phon --> a
1 1 Phon --> (
1 1 Phon --> %
"""


def utterances(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, 5))) for _ in range(count)]


def results(folder):
    names = ["segmentation.txt", "trees.txt", "lexicon.tsv", "grammar.lt", "model.npz"]
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adaptor") / "run"
    sample("collocation", utterances(300), folder, settings=SHORT, options=CHARACTERS)
    return folder


@pytest.mark.parametrize(
    "grammar", ["unigram", "collocation", "syllable", "function-word", "cached-syllable"]
)
def test_planted_words_are_found(grammar):
    gold = utterances(400)
    run = sample(grammar, gold, settings=replace(SHORT, sweeps=40), options=CHARACTERS)
    assert score(gold, run.segmentation).boundary.f1 > 0.8


@pytest.mark.parametrize("grammar", ["stem-suffix", "prefix-stem-suffix"])
def test_planted_suffixes_are_found(grammar):
    rng = random.Random(0)
    stems = ["".join(rng.choices("bcfhjklmprtvwaou", k=5)) for _ in range(40)]
    gold = [f"{stem} {suffix}" for stem in stems for suffix in ("ing", "ed", "s", "ely", "ness")]
    rng.shuffle(gold)
    run = sample(grammar, gold, settings=replace(SHORT, sweeps=150), options=CHARACTERS)
    assert score(gold, run.segmentation).boundary.f1 > 0.8


def test_planted_topics_are_recovered(tmp_path):
    rng = random.Random(0)

    def document():
        topics = rng.choices("abc", k=2)
        return [f"{rng.choice(topics)}{rng.randrange(15)}" for _ in range(30)]

    documents = [[], *(document() for _ in range(60))]
    settings = SamplerSettings(sweeps=60, chains=2)
    run = sample("topics", documents, tmp_path, settings=settings, options=InputOptions(topics=3))
    blank, *trees = run.trees()
    assert blank is None
    assert [tree.leaves() for tree in trees] == documents[1:]
    pairs = Counter((node.label(), node[0][0]) for tree in trees for node in tree)
    planted = {letter: topic for (topic, letter), _ in pairs.most_common(3)}
    assert len(set(planted.values())) == 3
    assert sum(count for _, count in pairs.most_common(3)) > 0.95 * pairs.total()
    new, blank = load_model(tmp_path).parse(["a1 a2 a3 unseen c4", ""])
    assert [node.label() for node in new.tree] == [planted[letter] for letter in "aaaac"]
    assert -30 < new.log_prob < 0
    assert blank.tree is None


def test_the_lexicon_counts_the_nodes_of_the_trees():
    run = sample("collocation", utterances(200), settings=SHORT, options=CHARACTERS)
    nodes = Counter(
        (node.label(), tuple(node.leaves()))
        for tree in run.trees()
        for node in tree.subtrees(lambda node: node.label() != "Sentence")
    )
    assert {entry[:2]: entry.frequency for entry in run.model.lexicon()} == nodes


def test_one_sample_is_decoded_from_the_trees():
    settings = replace(SHORT, decode="sample", sweeps=2)
    run = sample("unigram", utterances(50), settings=settings, options=CHARACTERS)
    assert run.segmentation == [
        " ".join("".join(word.leaves()) for word in tree) for tree in run.trees()
    ]


def test_trees_are_written_as_py_cfg_writes_them(tmp_path):
    grammar = parse_grammar("1 1 S --> W B\n1 0 1e-9 W --> ( %\n1 1 B --> '\n1 1 B --> \\")
    settings = SamplerSettings(sweeps=4, chains=1, save_every=1, learn_hyperparameters=False)
    sample(grammar, ["( % '", "", "( % \\"], tmp_path, settings=settings)
    trees = r"(S (W#2 \( \%) (B \'))", r"(S (W#2 \( \%) (B \\))"
    assert (tmp_path / "trees.txt").read_text() == f"{trees[0]}\n\n{trees[1]}\n"
    saved = [path.read_text() for path in (tmp_path / "samples").iterdir()]
    assert saved == [f"{trees[0]}\n{trees[1]}\n\n"] * 2
    assert load_model(tmp_path).parse(["( % '"])[0].bracketed(compact=True) == r"(W \( \%) \'"


def test_py_cfg_prints_the_same_trees(peer, tmp_path):
    (tmp_path / "grammar").write_text("1 1 S --> W B\n1 0 1e-9 W --> ( % #\n1 1 B --> ' \\ )\n")
    lines = ["( % # ' \\ )"] * 3
    for flags in ([], ["-C"]):
        command = [peer("py_cfg") / "py-cfg", "-n", "2", *flags, "-A", "theirs", "grammar"]
        subprocess.run(command, input="\n".join(lines) + "\n", text=True, cwd=tmp_path, check=True)
        settings = SamplerSettings(
            sweeps=1, chains=1, save_every=1, learn_hyperparameters=False, compact_trees=bool(flags)
        )
        sample(tmp_path / "grammar", lines, tmp_path / "run", settings=settings, overwrite=True)
        (ours,) = (tmp_path / "run" / "samples").iterdir()
        assert ours.read_text() == (tmp_path / "theirs").read_text()


def test_py_cfg_fault_a_long_line_underflows():
    gold = [*utterances(2000), " ".join(utterances(120, seed=1))]
    run = sample("unigram", gold, settings=replace(SHORT, sweeps=10, chains=1), options=CHARACTERS)
    assert len(gold[-1]) > 1500
    assert run.model.parse(gold[-1:])[0].log_prob < -750
    assert score(gold[-1:], run.segmentation[-1:]).boundary.f1 > 0.8


def test_py_cfg_fault_a_blank_line_shifts_the_output():
    lines = ["", "a (", "  ", "% a", ""]
    run = sample(
        parse_grammar(PY_CFG), lines, settings=SHORT, options=InputOptions(segment=("Word",))
    )
    assert [line.replace(" ", "") for line in run.segmentation] == ["", "a(", "", "%a", ""]
    assert [tree and tree.leaves() for tree in run.trees()] == [x.split() or None for x in lines]


def test_py_cfg_fault_one_seed_gives_different_outputs(stored, tmp_path):
    job = {"grammar": "collocation", "corpus": utterances(300), "options": CHARACTERS}
    sample(**job, output=tmp_path, settings=SHORT, threads=1, checkpoint_every=3)
    assert results(tmp_path) == results(stored)
    report = json.loads((stored / "report.json").read_text())
    first, second = report["sweeps"][-1]["chains"]
    assert first != second
    assert sample(**job, settings=replace(SHORT, seed=2)).sweeps[-1]["chains"] != [first, second]


def test_py_cfg_fault_a_saved_grammar_cannot_be_loaded():
    # One token has the name of a nonterminal, which py-cfg's syntax cannot tell apart.
    lines = ["a Word ( #", "# a"]
    model = sample("collocation", lines, settings=SHORT).model
    saved = parse_grammar("\n".join(model.grammar_lines()))
    assert [rule.weight for rule in saved.rules] == list(model.rule_weights()[:-1])
    assert saved.adaptors["Word_"] == pytest.approx(model.hyperparameters()["Word"])
    assert [tree.leaves() for tree in sample(saved, lines, settings=SHORT).trees()] == [
        line.split() for line in lines
    ]


def test_py_cfg_fault_an_unknown_token_in_new_text_aborts(stored):
    (analysis,) = load_model(stored).parse(["doggy€€pretty"])
    assert analysis.segments == ["doggy", "€€", "pretty"]
    assert "".join(analysis.tree.leaves()) == "doggy€€pretty"
    model = sample(parse_grammar(PY_CFG), ["a (", "% a"], settings=SHORT).model
    assert math.isfinite(model.parse(["a new"])[0].log_prob)


def test_py_cfg_fault_a_recursive_adapted_symbol_hits_an_assertion():
    grammar = parse_grammar("1 1 S --> Word\nWord --> Parts\n1 1 Parts --> a\n1 1 Parts --> a Word")
    with pytest.raises(InputError, match=r"line 2: .*Word -> Parts -> Word.*variational"):
        sample(grammar, ["a a"])
    assert prepare_task(grammar, ["a a"], InputOptions()).compiled.adaptors == ["Word"]


def test_new_text_has_the_probability_that_the_counts_give():
    grammar = parse_grammar("%adapt W discount=0.5 concentration=2\nS -> W\nW -> 'a' | 'b' [3]")
    settings = SamplerSettings(sweeps=3, chains=1, learn_hyperparameters=False)
    model = sample(grammar, ["a"] * 5, settings=settings).model
    tables = model.lexicon()[0].tables
    new_b = (2 + 0.5 * tables) / (5 + 2) * 3 / (4 + tables)
    a, b, neither = model.parse(["a", "b", "a b"])
    assert (math.exp(a.log_prob), math.exp(b.log_prob)) == pytest.approx((1 - new_b, new_b))
    assert (neither.log_prob, neither.segments, neither.bracketed()) == (
        -math.inf,
        ["ab"],
        "(S a b)",
    )


def test_unsplit_text_for_a_run_on_split_text_is_noticed(caplog):
    model = sample(parse_grammar(PY_CFG), ["a (", "% a"], settings=SHORT).model
    assert model.parse(["a%"], characters=True)[0].tree.leaves() == ["a", "%"]
    assert not caplog.text
    model.parse(["a%"])
    assert "add --characters" in caplog.text


def test_text_in_another_script_is_noticed(stored, caplog):
    load_model(stored).parse(["doggy€"])
    assert not caplog.text
    load_model(stored).parse(["собака is"])
    assert "never saw 6 of its 8 tokens" in caplog.text


def test_a_line_is_parsed_alike_among_any_others(stored):
    model, lines = load_model(stored), ["zqxzqxkjv", *utterances(30, seed=5)]
    assert model.parse(lines) == model.parse(lines[::-1])[::-1]
    assert score(lines[1:], [x.segments for x in model.parse(lines[1:])]).boundary.f1 > 0.8
    assert model.parse([]) == []
    assert model.parse([""])[0].segments == []


@pytest.mark.parametrize("stop", [7, 17])
def test_an_interrupted_run_resumes_to_the_same_bytes(stored, tmp_path, stop):
    def interrupt(stage, done, total, note=""):
        if done == stop:
            raise KeyboardInterrupt

    job = {"settings": SHORT, "options": CHARACTERS, "checkpoint_every": 5}
    with pytest.raises(KeyboardInterrupt):
        sample("collocation", utterances(300), tmp_path, progress=interrupt, **job)
    with pytest.raises(StsgError, match="not finished"):
        load_model(tmp_path)
    with pytest.raises(StsgError, match="corpus input has changed"):
        sample("collocation", utterances(301), tmp_path, resume=True, **job)
    sample("collocation", utterances(300), tmp_path, resume=True, **job)
    assert results(tmp_path) == results(stored)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["resumed_from_sweep"], len(report["sweeps"])) == (stop - 2, 20)


def test_an_interrupt_does_not_wait_for_a_chain_in_a_long_line(monkeypatch):
    released, finished = threading.Event(), threading.Event()

    def long_sweep(*_):
        # This starts as the main thread drops the GIL to wait, when CPython can miss a signal.
        time.sleep(0.5)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(30)
        finished.set()

    monkeypatch.setattr("stsg.adaptor.chain.Chain.sweep", long_sweep)
    with pytest.raises(KeyboardInterrupt):
        sample("unigram", ["a b"], settings=SamplerSettings(chains=1))
    assert not finished.is_set()
    released.set()


def test_votes_on_whole_lines_survive_a_checkpoint(tmp_path):
    job = {"grammar": "unigram", "corpus": utterances(60), "options": CHARACTERS}
    job["settings"] = replace(SHORT, decode="marginal", final_temperature=2, anneal_sweeps=1)
    first = sample(**job, output=tmp_path)
    assert sample(**job, output=tmp_path, resume=True).segmentation == first.segmentation
    assert load_model(tmp_path).decode == "marginal"


def test_resampling_during_the_start_finds_a_more_probable_state():
    def log_prob(start_sweeps):
        settings = SamplerSettings(sweeps=1, chains=3, start_sweeps=start_sweeps, concentration=30)
        run = sample("unigram", utterances(500), settings=settings, options=CHARACTERS)
        return run.sweeps[0]["log_prob"]

    assert log_prob(20) > log_prob(0)


@pytest.mark.parametrize(("number", "word"), [(0, "a"), (1, "b")])
def test_each_chain_starts_at_another_line(number, word):
    # A W is the first token or the second, and a cached one wins. So the first line decides.
    rules = "S -> W | W 'b' | 'a' W\nW -> 'a' | 'b'"
    grammar = parse_grammar(f"%adapt W concentration=1e-30\n{rules}")
    task = prepare_task(grammar, ["a", "a b", "b", "a b"], InputOptions(segment=("W",)))
    chain = Chain(task, SamplerSettings(chains=2, start_sweeps=0), number)
    chain.begin()
    assert f"(W {word})" == format_tree(list(chain.trees())[1 + 2 * number], True).strip("ab ")


def test_a_finished_run_can_be_made_longer(stored, tmp_path):
    job = {"grammar": "collocation", "corpus": utterances(300), "options": CHARACTERS}
    sample(**job, output=tmp_path, settings=replace(SHORT, sweeps=8))
    sample(**job, output=tmp_path, settings=SHORT, resume=True)
    assert results(tmp_path) == results(stored)


def test_a_run_of_the_first_release_still_parses():
    model = load_model(Path(__file__).with_name("run_version_1"))
    (analysis,) = model.parse(["seethedoggy"])
    assert analysis.segments == ["see", "the", "doggy"]
    assert analysis.bracketed().count("(Word#") == 3


@pytest.mark.parametrize(
    ("grammar", "lines", "message"),
    [
        (PY_CFG, ["a", "", "a b"], "line 3: no rule .* makes the token 'b'"),
        (PY_CFG, ["aa ("], "add --characters"),
        ("S -> 'a' 'a'", ["a a", "a"], "line 2: .* does not derive the whole line"),
        (PY_CFG, ["a", "a " * 50_000], "line 2: it has 50,000 tokens, and the limit"),
        (PY_CFG, ["", ""], "no token"),
        (PY_CFG, ["a\ra\r"], "line 1: .* line break"),
    ],
    ids=["token", "characters", "line", "length", "empty", "bare CR"],
)
def test_a_bad_corpus_is_refused_before_anything_is_written(grammar, lines, message, tmp_path):
    with pytest.raises(InputError, match=message):
        sample(parse_grammar(grammar), lines, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_limit_on_a_line_counts_the_charts_of_all_chains(monkeypatch):
    monkeypatch.setattr("stsg.adaptor.compiled.MAX_CHART_BYTES", 12 * 100**2)
    settings = SamplerSettings(sweeps=1, chains=4)
    model = sample("unigram", ["a " * 50], settings=settings).model
    for job in (partial(sample, "unigram", settings=settings), model.parse):
        with pytest.raises(InputError, match="51 tokens, and the limit for this job is 50;"):
            job(["a " * 51])


@pytest.mark.parametrize(
    "wrong",
    [{"sweeps": 0}, {"discount": 1}, {"init": "other"}, {"concentration_prior": (1, math.nan)}],
)
def test_bad_settings_are_refused(wrong):
    with pytest.raises(StsgError, match="--" + next(iter(wrong)).replace("_", "-")):
        SamplerSettings(**wrong)


def test_annealing_falls_geometrically_and_is_not_decoded():
    settings = SamplerSettings(sweeps=4, temperature=4, anneal_sweeps=3)
    assert [settings.temperature_at(sweep) for sweep in (1, 2, 3, 4)] == [4, 2, 1, 1]
    assert settings.burn_in == 3
    with pytest.raises(StsgError, match="would end before --anneal-sweeps 3"):
        replace(settings, sweeps=2)


def test_a_discount_of_zero_stays_while_the_others_are_sampled():
    grammar = parse_grammar("%adapt A discount=0\n%adapt B\nS -> A B\nA -> <any>\nB -> <any>")
    learned = sample(grammar, ["a b"] * 20, settings=SHORT).model.hyperparameters()
    assert learned["A"][0] == 0 < learned["B"][0] != SHORT.discount
    assert learned["A"][1] < 100


def test_brent_is_segmented(shared):
    brent = shared / "data" / "brent"
    run = sample(
        brent / "colloc3-syll.lt",
        brent / "br-phono.yld",
        settings=SamplerSettings(sweeps=2, chains=1),
        options=InputOptions(segment=("Word",)),
    )
    assert score(brent / "br-phono.txt", run.segmentation).token.f1 > 0.7
