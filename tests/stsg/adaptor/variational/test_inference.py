from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import special, stats
from scipy.special import betaln

from stsg.adaptor import InputOptions, VariationalSettings, fit_variational, parse_grammar
from stsg.adaptor.grammar import Adaptor
from stsg.adaptor.task import prepare_task
from stsg.adaptor.variational import _gamma, evidence, stick_breaking
from stsg.adaptor.variational._strings import Strings
from stsg.adaptor.variational.ascent import Ascent
from stsg.adaptor.variational.choice import Choice, choose_strings
from stsg.adaptor.variational.decoding import decode
from stsg.adaptor.variational.posterior import Learned, Posterior, Weights
from stsg.adaptor.variational.sticks import Sticks
from tests.oracles.adaptor import joint_probabilities
from tests.oracles.variational import Enumeration, expected_counts

GRAMMARS = {
    "unigram": "%adapt W\nS -> W+\nW -> C+\nC -> 'a' | 'b'",
    "nested": "%adapt P W\nS -> P+\nP -> W+\nW -> C+\nC -> 'a' | 'b'",
    "recursive": "%adapt X\nS -> X | X S\nX -> X X | 'a' | 'b'",
    "left and long": "%adapt W\nS -> S W | W | W 'b' W\nW -> W C | C\nC -> 'a' | 'b'",
    "cycle of sticks": "%adapt X Y\nS -> X\nX -> Y | X Y | 'a'\nY -> X | 'b'",
    "cycle of rules": "%adapt W\nS -> T | W\nT -> S | W S\nW -> 'a' | 'b' | 'a' 'b'",
}
ACYCLIC = [name for name in GRAMMARS if "cycle" not in name]
LINES = ["abab", "", "ba", "aab"]
CHARACTERS = InputOptions(characters=True)


@pytest.fixture(scope="module")
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def random_posterior(name, pool, lines=LINES, seed=0):
    task, random = (
        prepare_task(parse_grammar(GRAMMARS[name]), lines, CHARACTERS),
        np.random.default_rng(seed),
    )
    compiled = task.compiled
    counts = random.gamma(1, 3, len(compiled.rule_prior))
    bare = Posterior.without_sticks(
        compiled, "dirichlet", counts, [(0.2, 3)] * len(compiled.adaptors)
    )
    posterior = choose_strings(bare, task.strings, Choice(5, 0, 1), Learned(), pool)
    return task, replace(posterior, stick_counts=random.gamma(1, 3, len(posterior.sticks)))


def everything(candidates):
    return np.ones(len(candidates), bool)


def enumeration(posterior, weights):
    compiled, sticks = posterior.compiled, posterior.sticks
    strings = [
        (
            compiled.adaptors[sticks.adaptor[i]],
            tuple(compiled.terminals[x] for x in sticks.string(i)),
            w,
        )
        for i, w in enumerate(weights.sticks)
    ]
    new = dict(zip(compiled.adaptors, weights.new_strings, strict=True))
    return Enumeration(compiled.grammar, weights.rules, strings, new)


@pytest.mark.parametrize("name", GRAMMARS)
def test_expected_counts_equal_a_sum_over_trees(name, pool):
    task, posterior = random_posterior(name, pool)
    weights, _ = posterior.training_weights()
    if name == "cycle of rules":  # so that the oracle's first few turns are all that matter
        weights.rules[[(x.parent, x.children) == ("T", ("S",)) for x in task.grammar.rules]] = 1e-3
    ascent = Ascent(posterior, task.strings, pool)
    rules, sticks = ascent.expected_counts(weights)
    oracle = enumeration(posterior, weights)
    strings = [oracle.of_line(line) for line in LINES if line]
    strings += [oracle.of_stick(number) for number in range(len(sticks))]
    counts = sum(map(expected_counts, strings), Counter())
    totals = [*np.delete(ascent.line_totals, 1), *ascent.stick_totals]
    assert totals == pytest.approx([np.log(sum(w for w, _ in each)) for each in strings])
    assert rules == pytest.approx([counts["rule", i] for i in range(len(rules))], abs=1e-8)
    assert sticks == pytest.approx([counts["stick", i] for i in range(len(sticks))], abs=1e-8)


def test_no_stick_rewrites_to_itself_and_a_cycle_is_entered_from_either_side(pool):
    _, posterior = random_posterior("cycle of sticks", pool, ["a", "b"])
    weights, _ = posterior.training_weights()
    oracle = enumeration(posterior, weights)
    assert {stick[:2] for stick in oracle.sticks} == {(x, (y,)) for x in "XY" for y in "ab"}
    assert [len(oracle.of_stick(number)) for number in range(4)] == [1] * 4


@pytest.mark.parametrize("factors", [(1e-70, 1e-70), (1e-140, 1.0)], ids=["scaled", "logarithms"])
def test_counts_do_not_change_when_every_derivation_underflows(factors, pool):
    task, posterior = random_posterior("unigram", pool, ["ab" * 3 + "bbab" * 5 + "aab"])
    weights, _ = posterior.training_weights()
    kept = np.diff(posterior.sticks.start) <= 2
    weights = weights._replace(sticks=weights.sticks * kept)
    ascent = Ascent(posterior, task.strings, pool)
    plain, total = ascent.expected_counts(weights), ascent.line_totals[0]
    by_stick = [np.take(factors, posterior.sticks.string(i)).prod() for i in range(len(kept))]
    for _ in range(2):  # the second pass scales by the first one's total
        tiny = ascent.expected_counts(weights._replace(sticks=weights.sticks * by_stick))
        assert np.concatenate(tiny) == pytest.approx(np.concatenate(plain))
        assert ascent.line_totals[0] == pytest.approx(
            total + np.log(factors)[task.strings.word].sum()
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ACYCLIC)
def test_decoding_finds_the_best_of_all_trees(name, seed, pool):
    task, posterior = random_posterior(name, pool, seed=seed)
    oracle = enumeration(posterior, posterior.predictive_weights())
    rules = task.grammar.rules
    gains = [float(rule.parent not in task.grammar.hidden) for rule in rules]
    found = {how: decode(posterior, task.strings, how, gains, pool) for how in ("mbr", "viterbi")}

    def nodes(how, line):
        x, offset = found[how], task.strings.start[line]
        rows = zip(x.rule, x.start - offset, x.end - offset, strict=True)
        return tuple(rows)[x.first[line] : x.first[line + 1]]

    for line in (2, 3):
        derivations = oracle.of_line(LINES[line])
        total = sum(weight for weight, _ in derivations)
        assert found["mbr"].log_probs[line] == pytest.approx(np.log(total))
        best = max(weight for weight, _ in derivations)
        likeliest = [each for each in derivations if each[0] > best * (1 - 1e-9)]
        assert nodes("viterbi", line) in [tree for _, tree in oracle.opened(likeliest, best=True)]
        trees, marginals = list(oracle.opened(derivations)), Counter()
        for weight, tree in trees:
            for rule, *span in tree:
                marginals[rules[rule].parent, *span] += weight / total
        gain = {
            tree: sum(gains[r] * (marginals[rules[r].parent, *span] - 0.5) for r, *span in tree)
            for _, tree in trees
        }
        assert gain[nodes("mbr", line)] == pytest.approx(max(gain.values()), abs=1e-3)


@pytest.mark.parametrize("how", ["mbr", "viterbi"])
@pytest.mark.parametrize("name", ["cycle of sticks", "cycle of rules"])
def test_decoding_leaves_a_cycle(name, how):
    settings = VariationalSettings(decode=how, iterations=3)
    run = fit_variational(
        parse_grammar(GRAMMARS[name]), LINES, settings=settings, options=CHARACTERS
    )
    assert ["".join(tree.leaves()) if tree else "" for tree in run.trees()] == LINES


@pytest.mark.parametrize(
    "changes",
    [{}, {"sticks": "growing"}, {"process": "dirichlet"}, {"learn_rules": False}],
    ids=str,
)
@pytest.mark.parametrize("name", GRAMMARS)
def test_the_bound_never_falls(name, changes):
    lines = ["abab", "ba", "aab", "abba", "babab", "ab", "bbbab"] * 2
    settings = VariationalSettings(
        iterations=14, tolerance=0, choice_rounds=0, discount=0.3, **changes
    )
    run = fit_variational(
        parse_grammar(GRAMMARS[name]), lines, settings=settings, options=CHARACTERS
    )
    bounds = [each["log_prob"] for each in run.sweeps]
    assert bounds[0] < bounds[-1]
    assert all(after > before - 1e-9 for before, after in pairwise(bounds))


@pytest.mark.parametrize("discount", [0, 0.4])
@pytest.mark.parametrize(
    ("name", "lines"), [("unigram", ["ab", "ab", "b"]), ("nested", ["ab", "ab"])]
)
def test_the_bound_lies_below_the_exact_log_likelihood(name, lines, discount):
    grammar = parse_grammar(GRAMMARS[name])
    grammar = replace(grammar, adaptors=dict.fromkeys(grammar.adaptors, Adaptor(discount, 1.5)))
    exact = np.log(sum(joint_probabilities(grammar, lines).values()))
    settings = VariationalSettings(learn_hyperparameters=False)
    run = fit_variational(grammar, lines, settings=settings, options=CHARACTERS)
    assert exact - 12 < run.sweeps[-1]["log_prob"] < exact


def test_the_bound_is_exact_where_nothing_is_hidden():
    grammar, lines = parse_grammar("S -> 'a' S | 'b'"), ["aab", "b", "ab"]
    settings = VariationalSettings(learn_hyperparameters=False)
    run = fit_variational(grammar, lines, settings=settings, options=CHARACTERS)
    assert run.sweeps[-1]["log_prob"] == pytest.approx(betaln(4, 4) - betaln(1, 1))


def test_sticks_agree_with_their_beta_distributions():
    counts, a, b = np.array([7.5, 3, 0.2, 0]), 0.3, 2.0
    priors = [(1 - a, b + a * i) for i in range(1, 5)]
    betas = [(x + counts[i], y + counts[i + 1 :].sum()) for i, (x, y) in enumerate(priors)]
    evidence = sum(
        betaln(*after) - betaln(*before) for after, before in zip(betas, priors, strict=True)
    )
    assert stick_breaking.log_evidence(counts, a, b) == pytest.approx(evidence)
    shares = np.array([stats.beta(*each).rvs(200_000, i) for i, each in enumerate(betas)])
    left = np.cumprod(1 - shares, 0)
    draws = shares * np.vstack([np.ones(shares.shape[1]), left[:-1]])
    means, rest = stick_breaking.means(counts, a, b)
    assert [*means, rest] == pytest.approx([*draws.mean(1), left[-1].mean()], rel=0.02)
    assert stick_breaking.expected_logs(counts, a, b) == pytest.approx(
        np.log(draws).mean(1), abs=0.02
    )


def test_the_gamma_functions_are_scipys():
    values = np.geomspace(1e-300, 1e30, 2000)
    values = np.concatenate([values, np.linspace(0.01, 30, 2000)])
    close = {"rel": 1e-13, "abs": 1e-13}
    assert list(map(_gamma.log_gamma, values)) == pytest.approx(special.gammaln(values), **close)
    assert _gamma.digamma(values) == pytest.approx(special.digamma(values), **close)
    small = values[values < 30]
    assert _gamma.sum_of_log_gammas(small) == pytest.approx(special.gammaln(small).sum(), **close)


def test_fitted_hyperparameters_beat_a_grid():
    counts = 3000 / np.arange(1, 400) ** 1.5
    best = stick_breaking.log_evidence(counts, *stick_breaking.fit(counts, 1e-4, 100, True))
    grid = [(a, b) for a in np.linspace(0, 0.9, 19) for b in np.geomspace(0.1, 1000, 30)]
    assert best >= max(stick_breaking.log_evidence(counts, *point) for point in grid)
    assert stick_breaking.fit(counts, 0, 100, False)[0] == 0


def test_evidence_is_the_count_of_new_derivations_once_the_stick_is_gone(pool, monkeypatch):
    task, posterior = random_posterior("unigram", pool, ["ab", "ab", "b", "bbb"])
    weights = posterior.predictive_weights()
    oracle = enumeration(posterior, weights)
    stick = [each[1] for each in oracle.sticks].index(("a", "b"))
    hidden = Weights(*weights[:2], weights.sticks * (np.arange(len(weights.sticks)) != stick))
    derivations = enumeration(posterior, hidden).of_line("ab")
    word = next(i for i, rule in enumerate(task.grammar.rules) if rule.parent == "W")
    anew = sum(w for w, events in derivations if ("rule", word, 0, 2) in events)
    expected = 2 * anew / sum(w for w, _ in derivations)
    for most in (1000, 1):  # dropping weak candidates spares the sticks
        monkeypatch.setattr(evidence, "_MOST_CANDIDATES", most)
        found = evidence.Gathered(posterior, weights, task.strings, 1e-12, pool).evidence(
            everything
        )
        assert found.without[stick] == pytest.approx(expected)


@pytest.mark.parametrize("most", [1, 7, 1000])
def test_the_best_candidates_of_the_parts_are_the_best_of_all(pool, most):
    task, posterior = random_posterior("nested", pool, ["abbabaaabbb", "babbbaab"])
    gathered = evidence.Gathered(posterior, posterior.predictive_weights(), task.strings, 0, pool)
    found, others = gathered.evidence(everything), slice(len(posterior.sticks), None)
    scores, adaptors = found.anew[others], found.candidates.adaptor[others]
    expected = [sorted(scores[adaptors == each])[-most:][0] for each in (0, 1)]
    assert gathered.lowest_of_best(lambda some: some["anew"], most).tolist() == expected


def test_strings_are_numbered_as_a_dictionary_would():
    random = np.random.default_rng(0)
    tokens = random.integers(2, size=30, dtype=np.int32)
    adaptor, start, width = random.integers([2, 26, 4], size=(100, 3)).T
    spans = np.column_stack([adaptor, start, start + width + 1])
    strings, numbers = Strings(), {}
    expected = [numbers.setdefault((a, *tokens[i:j]), len(numbers)) for a, i, j in spans]
    assert strings.add(tokens, spans).tolist() == expected
    others = np.column_stack([adaptor, start // 2, start // 2 + width + 1])
    expected = [(a, *tokens[i:j]) in numbers for a, i, j in others]
    assert strings.has(tokens, others).tolist() == expected
    assert len(set(expected)) == 2
    sticks = Sticks.of(strings)
    assert [(sticks.adaptor[n], *sticks.string(n)) for n in range(len(sticks))] == list(numbers)


def test_the_posteriors_of_spans_equal_a_sum_over_trees(pool):
    task, posterior = random_posterior("unigram", pool, ["abab"])
    weights = posterior.predictive_weights()
    derivations = enumeration(posterior, weights).of_line("abab")
    total, expected = sum(weight for weight, _ in derivations), Counter()
    for weight, events in derivations:
        for kind, number, start, end in events:
            if kind == "stick" or task.grammar.rules[number].parent == "W":
                expected["abab"[start:end], kind] += weight / total
    found = evidence.Gathered(posterior, weights, task.strings, 0, pool).evidence(everything)
    for number in range(len(found.candidates)):
        string = "".join(task.strings.words[x] for x in found.candidates.string(number))
        assert found.cached[number] == pytest.approx(expected.pop((string, "stick"), 0))
        assert found.anew[number] == pytest.approx(expected.pop((string, "rule")))
    assert not expected
