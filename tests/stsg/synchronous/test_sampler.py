from collections import Counter
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.special import softmax

from stsg.pitman_yor import log_likelihood
from stsg.synchronous import Pairs
from stsg.synchronous.bases import BASE_NAMES, get_base
from stsg.synchronous.derivations import ghkm
from stsg.synchronous.sampler import Sampler
from stsg.synchronous.shards import LocalShards, pairs_of, shuffled
from tests.examples import TINY, bitext_of, pair, random_pairs, shard_for
from tests.oracles import synchronous as oracle
from tests.oracles.frequencies import excess_distance


class Model:
    """The kernel and its twin, on one corpus."""

    def __init__(self, pairs, base, alpha):
        self.pairs, self.bitext = pairs, bitext_of(pairs)
        self.view = Pairs(self.bitext)
        self.tables = get_base(base)(self.view)
        self.log_base = cache(getattr(oracle, f"{base}_base")(pairs))
        self.alpha = {label: alpha * (1 + k) for k, label in enumerate(self.bitext.trees.labels)}

    def sampler(self, fit_alpha=False, threads=1, **options):
        shards = LocalShards(self.view, self.tables, ghkm(self.bitext), threads)
        return Sampler(shards, list(self.alpha.values()), fit_alpha=fit_alpha, **options)

    def shard(self, derivations):
        return shard_for(self.view, self.tables, derivations, list(self.alpha.values()))

    def log_joint(self, states):
        counts = oracle.count_rules(self.pairs, states)
        return oracle.log_joint(counts, self.log_base, self.alpha.get)

    def all_states(self):
        return list(product(*(oracle.all_states(tree, tokens) for tree, tokens, _ in self.pairs)))

    def conditional(self, states, index, choices, temperature):
        worlds = ([*states[:index], choice, *states[index + 1 :]] for choice in choices)
        return softmax([self.log_joint(world) / temperature for world in worlds])

    def check_moves(self, states, temperature=1.0):
        """Returns the number of Swap moves checked."""
        shard, swaps = self.shard(oracle.derivations_of(self.pairs, states)), 0
        for index, ((tree, tokens, _), state) in enumerate(zip(self.pairs, states, strict=True)):
            paths, leaves = oracle.nodes(tree), {}
            for node, path in enumerate(paths[1:], 1):
                rest = {each: span for each, span in state.items() if each != path}
                above = paths.index(max((p for p in rest if oracle.is_below(path, p)), key=len))
                choices = {span: rest | {path: span} for span in oracle.all_spans(tokens)}
                choices = {(0, 0): rest} | {k: v for k, v in choices.items() if oracle.is_valid(v)}
                exact = self.conditional(states, index, choices.values(), temperature)
                found = shard.expand_probabilities(index, node, temperature)
                assert found == pytest.approx(dict(zip(choices, exact, strict=True)), rel=1e-9)
                if path in state and not any(oracle.is_below(p, path) for p in rest):
                    leaves[node] = above
            for one, other in combinations(leaves, 2):
                if leaves[one] == leaves[other]:
                    a, b = paths[one], paths[other]
                    choices = [state, state | {a: state[b], b: state[a]}]
                    exact = self.conditional(states, index, choices, temperature)[1]
                    found = shard.swap_probability(index, one, other, temperature)
                    assert found == pytest.approx(exact, rel=1e-9)
                    swaps += 1
        return swaps


@pytest.mark.parametrize("base", BASE_NAMES)
@pytest.mark.parametrize("corpus", TINY)
def test_each_move_has_the_exact_conditional(corpus, base):
    model = Model(TINY[corpus], base, 0.5)
    states = model.all_states()
    swaps = sum(map(model.check_moves, states[:: 1 + len(states) // 250]))
    assert swaps or corpus == "chain"


@pytest.mark.parametrize("base", BASE_NAMES)
@pytest.mark.parametrize("seed", range(4))
def test_moves_in_random_corpora(seed, base):
    model = Model(random_pairs(seed, 4), base, 2.0)
    sampler = model.sampler()
    for sweep in range(1, 4):
        model.check_moves(oracle.states_of(model.pairs, sampler.derivations), temperature=sweep)
        sampler.sweep(sweep, temperature=5)


@pytest.mark.parametrize(("swap", "in_lanes"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("base", BASE_NAMES)
@pytest.mark.parametrize("corpus", TINY)
def test_the_chain_visits_states_as_the_posterior_says(corpus, base, swap, in_lanes):
    model = Model(TINY[corpus], base, 0.5 if base == "lexical" else 300)
    states = model.all_states()
    keys = [oracle.derivations_of(model.pairs, each).tobytes() for each in states]
    exact = softmax([model.log_joint(each) for each in states])
    state, seen, sweeps = ghkm(model.bitext), Counter(), 60_000
    shard = model.shard(state)
    order = np.tile(np.arange(len(model.pairs)), 3)
    for sweep in range(sweeps):
        shard.sample(order, 1, sweep, 1, swap, in_lanes)
        seen[state.tobytes()] += 1
    assert set(seen) <= set(keys)
    assert excess_distance([seen[key] for key in keys], exact) < 1.6


@pytest.mark.parametrize("base", BASE_NAMES)
@pytest.mark.parametrize("threads", [1, 3, 70])
def test_counts_and_log_prob_equal_a_recount(base, threads):
    model = Model(random_pairs(5, 80), base, 5.0)
    sampler = model.sampler(fit_alpha=True, threads=threads)
    for sweep in range(1, 4):
        before = sampler.derivations.copy()
        sampler.sweep(sweep)
        assert (before != sampler.derivations).any()
        states = oracle.states_of(model.pairs, sampler.derivations)
        assert all(map(oracle.is_valid, states))
        model.alpha = dict(zip(model.alpha, sampler.alpha, strict=True))
        assert sampler.log_prob() == pytest.approx(model.log_joint(states), abs=1e-6)
        counts = oracle.count_rules(model.pairs, states)
        members = sampler.shards.members
        assert sum(shard.ledger.dish_count for shard in members) == len(counts)
        for index, ((tree, tokens, _), state) in enumerate(zip(model.pairs, states, strict=True)):
            shard = members[index % threads].moves
            for path in state:
                found = shard.base_and_count(index, oracle.nodes(tree).index(path))
                rule = oracle.rule_at(tree, tokens, state, path)
                assert found == pytest.approx((model.log_base(rule), counts[rule]))


def test_lanes_visit_the_pairs_given_and_keep_the_counts():
    model = Model(random_pairs(8, 50), "lexical", 5.0)
    state = ghkm(model.bitext)
    shard, before = model.shard(state), oracle.states_of(model.pairs, state)
    for stream in range(3):
        shard.sample(np.repeat(np.arange(40), 1 + stream), 1, stream, 5, True, True)
    after = oracle.states_of(model.pairs, state)
    assert after[40:] == before[40:]
    assert sum(old != new for old, new in zip(before, after, strict=True)) > 30
    assert log_likelihood(shard.restaurants) == pytest.approx(model.log_joint(after), abs=1e-6)


@pytest.mark.parametrize("threads", [4, 9, 70])
def test_a_shard_knows_every_count_that_its_moves_can_want_and_few_others(threads, monkeypatch):
    monkeypatch.setattr("stsg.synchronous.shards._FEWEST_BLOCKS", 8)
    model = Model(random_pairs(7, 300), "lexical", 5.0)
    sampler = model.sampler(threads=threads)
    for sweep in range(1, 3):
        sampler.sweep(sweep)
    lone, members = model.shard(sampler.derivations), sampler.shards.members
    owned = [pairs_of(number, threads, len(model.pairs)) for number in range(threads)]
    assert sorted(np.concatenate(owned)) == list(range(len(model.pairs)))
    for shard, own in zip(members, owned, strict=True):
        for index in own:
            for node in range(1, len(oracle.nodes(model.pairs[index][0]))):
                found = shard.moves.expand_probabilities(index, node)
                assert found == lone.expand_probabilities(index, node)
    known = np.mean([shard.moves.restaurants.dish_count for shard in members])
    assert known < lone.restaurants.dish_count * (0.9 if threads == 4 else 0.7)
    assert sum(shard.bytes_received for shard in members) == sampler.bytes_exchanged > 0


def test_small_changes_are_held_back_only_until_the_sweep_ends(monkeypatch):
    model, sent = Model(random_pairs(9, 20) * 40, "lexical", 5.0), []
    for tolerance in (0, 0.25):
        monkeypatch.setattr("stsg.synchronous.shards._TOLERANCE", tolerance)
        sampler = model.sampler(threads=3)
        sampler.sweep(1)
        sent.append(sampler.bytes_exchanged)
        lone = model.shard(sampler.derivations)
        assert sampler.log_prob() == log_likelihood(lone.restaurants)
        for shard, index in product(sampler.shards.members, range(20)):
            assert shard.moves.base_and_count(index, 0) == lone.base_and_count(index, 0)
            assert shard.moves.expand_probabilities(index, 1) == lone.expand_probabilities(index, 1)
    assert sent[1] < 0.95 * sent[0]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_seed_and_thread_count_give_the_same_bytes(threads):
    model = Model(random_pairs(6, 400), "lexical", 5.0)

    def result(seed):
        sampler = model.sampler(fit_alpha=True, seed=seed, threads=threads)
        for sweep in range(1, 4):
            sampler.sweep(sweep)
        return sampler.derivations.tobytes(), sampler.alpha, sampler.log_prob()

    assert result(1) == result(1) != result(2)


@pytest.mark.parametrize("base", BASE_NAMES)
def test_long_rules_do_not_underflow(base):
    words = " ".join(f"w{k}" for k in range(200))
    model = Model([pair("(TOP (X (A a) (B b)))", words, "0-0 199-0 1-1")], base, 1.0)
    sampler = model.sampler()
    states = oracle.states_of(model.pairs, sampler.derivations)
    assert model.log_joint(states) < -800
    assert sampler.log_prob() == pytest.approx(model.log_joint(states))
    outcomes = model.shard(sampler.derivations).expand_probabilities(0, 1)
    choices = [states[0], states[0] | {(0,): (1, 200)}]
    kept, moved = model.conditional(states, 0, choices, 1)
    assert outcomes[0, 200] / outcomes[1, 200] == pytest.approx(kept / moved)


def test_runs_of_pairs_stay_together_when_shuffled():
    order = shuffled(103, 10, seed=1, stream=2).tolist()
    assert sorted(order) == list(range(103)) != order
    assert all(after == before + 1 for before, after in pairwise(order) if after % 10)


@pytest.mark.parametrize("base", BASE_NAMES)
@pytest.mark.parametrize("words", [20, 31, 40])
def test_a_move_between_short_and_long_rules(base, words):
    """Each rule's base is a plain product, and the merged one's may be a logarithm."""
    tokens = " ".join(f"w{k}" for k in range(2 * words))
    model = Model([pair("(TOP (A a) (B b))", tokens, f"0-0 {words - 1}-0")], base, 1.0)
    derivations = ghkm(model.bitext)
    (state,) = oracle.states_of(model.pairs, derivations)
    spans = [(0, words), (1, words), (0, 2 * words)]
    choices = [{(): state[()]}, *(state | {(0,): span} for span in spans)]
    exact = model.conditional([state], 0, choices, 1)
    outcomes = model.shard(derivations).expand_probabilities(0, 1)
    found = np.array([outcomes[span] for span in [(0, 0), *spans]])
    assert np.log(found / found.sum()) == pytest.approx(np.log(exact))
