import math
import random
from collections import Counter
from itertools import pairwise

import pytest

from corpora.errors import InputError, StsgError
from stsg.tag import (
    Grammar,
    LanguageModel,
    TrainingSettings,
    convert_file,
    format_grammar,
    from_pcfg,
    parse_grammar,
    train,
)
from tests.oracles.tag import SARKAR, enumerate_derivations, random_grammar

TRUTH = Grammar(
    trees={
        "runs": "(S#1 N#1! (V#1 runs))",
        "cat": "(N#2 cat)",
        "nobody": "(N <e>)",
        "old": "(N#3 old N*)",
        "either": "(S either (S#2 S* or) not)",
        "far": "(V#2 V* far)",
    },
    start={"runs": 1},
    adjoin={
        "S#1": {"either": 0.3},
        "S#2": {"either": 0.15},
        "N#2": {"old": 0.7},
        "N#3": {"old": 0.2},
        "V#1": {"far": 0.35},
        "V#2": {"far": 0.1},
    },
    substitute={"N#1": {"cat": 0.8, "nobody": 0.2}},
)
FLAT = TRUTH.with_weights({site: dict.fromkeys(of, 1) for site, of in TRUTH.choices.items()})


def sentences_of(grammar, count, seed, **options):
    return [d.words(grammar) for d in LanguageModel(grammar).sample(count, seed, **options)]


def assert_near(grammar, expected, **tolerance):
    for site, choices in expected.choices.items():
        assert grammar.choices[site] == pytest.approx(choices, **tolerance), site


def test_derivations_give_relative_frequencies():
    derivations = ["(t1)", "(t1 (A#1 t2))", "", "(t1 (A#1 t2 (A#3 t2)))", "(t1)"]
    choices = train(parse_grammar(SARKAR), derivations).grammar.choices
    assert choices["A#1"] == {"t2": 0.5, None: 0.5}
    assert choices["A#3"] == pytest.approx({"t2": 1 / 3, None: 2 / 3})
    assert choices["B#1"] == {None: 1}
    assert choices["B#2"]["t3"] == 0.1  # never seen


def test_smoothing_adds_choices_spread_as_in_the_starting_grammar():
    trained = train(parse_grammar(SARKAR), ["(t1)"] * 3, settings=TrainingSettings(smoothing=1))
    assert trained.grammar.choices["A#1"]["t2"] == pytest.approx(0.8 / 4)


@pytest.mark.parametrize("seed", range(25))
def test_an_iteration_agrees_with_enumeration(seed):
    grammar = random_grammar(seed, recursive=False)
    sentences = sentences_of(grammar, 6, seed)
    derivations = enumerate_derivations(grammar)
    counts = {}
    for sentence in sentences:
        matching = [(p, choices) for words, p, choices in derivations if list(words) == sentence]
        total = sum(p for p, _ in matching)
        for p, choices in matching:
            for site, tree in choices:
                counts.setdefault(site, Counter())[tree] += p / total
    trained = train(grammar, sentences=sentences, settings=TrainingSettings(iterations=1))
    assert_near(trained.grammar, grammar.with_weights(counts), abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_an_iteration_follows_the_gradient_through_cycles(seed):
    grammar = random_grammar(seed, adjunction=0.9)
    sentences = sentences_of(grammar, 5, seed, max_trees=6)
    trained = train(grammar, sentences=sentences, settings=TrainingSettings(iterations=1))
    generator = random.Random(seed)
    site = generator.choice([s for s, choices in grammar.choices.items() if len(choices) > 1])
    tree = generator.choice(list(grammar.choices[site]))
    old = grammar.choices[site][tree]

    def likelihood(factor):
        changed = grammar.with_weights({site: {**grammar.choices[site], tree: old * factor}})
        return sum(map(LanguageModel(changed).log_probability, sentences))

    # The slope is the choice's count less its share of the site's, so has the sign of the change.
    slope = (likelihood(1 + 1e-4) - likelihood(1 - 1e-4)) / 2e-4
    change = trained.grammar.choices[site].get(tree, 0) - old
    assert slope * change > 0 or max(abs(slope), abs(change)) < 1e-7


@pytest.mark.parametrize("seed", range(12))
def test_training_never_lowers_the_likelihood(seed):
    grammar = random_grammar(seed, adjunction=0.9)
    sentences = sentences_of(grammar, 15, seed, max_trees=7)
    derivations = list(LanguageModel(grammar).sample(seed % 3, max_trees=20))
    settings = TrainingSettings(iterations=6, tolerance=0, weight=0.5)
    trained = train(grammar, derivations, sentences, settings)
    assert all(after >= before - 1e-9 for before, after in pairwise(trained.objective))
    of_sentences = sum(map(LanguageModel(trained.grammar).log_probability, sentences))
    of_derivations = sum(d.log_probability(trained.grammar) for d in derivations)
    assert trained.objective[-1] == pytest.approx(of_derivations + 0.5 * of_sentences)


def test_probabilities_are_recovered_from_samples():
    derivations = list(LanguageModel(TRUTH).sample(4000))
    supervised = train(FLAT, derivations).grammar
    assert_near(supervised, TRUTH, abs=0.03)
    # The grammar is unambiguous, so its sentences say as much as its derivations.
    sentences = [derivation.words(TRUTH) for derivation in derivations]
    assert_near(train(FLAT, sentences=sentences).grammar, supervised, abs=1e-9)


def test_probabilities_are_recovered_from_ambiguous_sentences():
    rules = "S -> S S [{}] | 'a' S 'b' [{}] | 'a' [{}] | 'b' [{}]".format
    truth = from_pcfg(rules(0.2, 0.15, 0.45, 0.2))
    trained = train(from_pcfg(rules(*[0.25] * 4)), sentences=sentences_of(truth, 2000, 1))
    assert len(trained.objective) > 3
    assert_near(trained.grammar, truth, abs=0.025)


@pytest.mark.parametrize("seed", range(3))
def test_plain_sentences_improve_held_out_perplexity(seed):
    few = list(LanguageModel(TRUTH).sample(8, seed))
    plain, held_out = sentences_of(TRUTH, 300, 10 + seed), sentences_of(TRUTH, 500, 20 + seed)
    alone, both = (
        LanguageModel(train(FLAT, few, more, TrainingSettings(smoothing=1)).grammar).perplexity(
            held_out
        )
        for more in ([], plain)
    )
    assert both < alone < math.inf
    assert both < 1.01 * LanguageModel(TRUTH).perplexity(held_out)


def test_the_weight_is_what_a_sentence_counts_for():
    for weight, expected in ((0, 0), (0.5, 1 / 3), (3, 3 / 4)):
        trained = train(parse_grammar(SARKAR), ["(t1)"], ["a2 a1"], TrainingSettings(weight=weight))
        assert trained.grammar.choices["A#1"].get("t2", 0) == pytest.approx(expected)


def test_counts_survive_long_sentences_and_critical_empty_strings():
    grammar = from_pcfg("S -> 'a' E S [0.001] | [0.999]\nE -> E E [0.5] | [0.5]")
    choices = train(grammar, sentences=[["a"] * 299, []]).grammar.choices
    assert choices["S"]["t1"] == pytest.approx(298 / 299)
    assert choices["E"] == pytest.approx({"t3": 0.5, "t4": 0.5})


def test_the_number_of_threads_does_not_matter():
    grammar = random_grammar(3, adjunction=0.9)
    sentences = sentences_of(grammar, 150, 1, max_trees=8)
    one, three = (
        format_grammar(train(grammar, [], sentences, TrainingSettings(2), threads=n).grammar)
        for n in (1, 3)
    )
    assert one == three


def test_faulty_data():
    grammar = parse_grammar(SARKAR)
    assert train(grammar, sentences=["a1", "zzz", "a2 a1", "", "zzz"]).skipped == [2, 4, 5]
    with pytest.raises(InputError, match="derives none"):
        train(grammar, sentences=["zzz"])
    with pytest.raises(InputError, match="line 2: nothing is substituted at N#1 of tree runs"):
        train(TRUTH, ["(runs (N#1 cat))", "(runs)"])
    with pytest.raises(InputError, match="line 2: the input is too long"):
        train(grammar, sentences=["a1", "a2 " * 100_000])
    with pytest.raises(StsgError, match="nothing to train on"):
        train(grammar)
    with pytest.raises(StsgError, match="--weight must be at least 0"):
        train(grammar, ["(t1)"], settings=TrainingSettings(weight=-1))


def test_an_interrupted_training_spares_the_old_file_and_goes_on(tmp_path):
    grammar = random_grammar(3, adjunction=0.9)
    sentences = ["zzz", *sentences_of(grammar, 20, 1, max_trees=6)]
    job = {"sentences": sentences, "settings": TrainingSettings(4, tolerance=0)}
    output, steps = tmp_path / "trained.toml", []

    def interrupt(stage, done, *_):
        steps.append(done)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt

    output.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        train(grammar, **job, output=output, overwrite=True, progress=interrupt)
    assert output.read_text() == "old"
    resumed = train(grammar, **job, output=output, overwrite=True, progress=interrupt)
    whole = train(grammar, **job)
    assert steps == [0, 1, 2, 2, 3, 4, 5]
    assert (output.read_text(), resumed.skipped) == (format_grammar(whole.grammar), [1])
    assert resumed.objective == whole.objective
    assert list(tmp_path.iterdir()) == [output]


def test_no_input_is_replaced(tmp_path):
    path = tmp_path / "input"
    path.write_text("S -> 'a1' [1.0]\n")
    with pytest.raises(StsgError, match="would replace the input"):
        convert_file(path, output=path, overwrite=True)
    path.write_text("a1\n")
    with pytest.raises(StsgError, match="would replace the input"):
        train(parse_grammar(SARKAR), sentences=path, output=path, overwrite=True)
    assert path.read_text() == "a1\n"
