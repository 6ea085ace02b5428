import math
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest

from corpora.errors import StsgError
from stsg.synchronous import Pairs
from stsg.synchronous.bases import get_base
from stsg.synchronous.derivations import ghkm
from stsg.synchronous.seated import Backoff, SeatedSampler, number_families
from tests.examples import TINY, bitext_of, pair, random_pairs
from tests.oracles import seating
from tests.oracles import synchronous as oracle
from tests.oracles.frequencies import excess_distance

CORPORA = {
    "chain": TINY["chain"],
    # The same rule under different labels, within one move and between pairs.
    "shared": [pair("(TOP (X (Y (A a))))", "x"), pair("(TOP (A a) (B a))", "x y", "0-0 1-1")],
    "swaps": [pair("(TOP (A a) (B a) (B a))", "x y x", "0-0 1-1 2-2")],
}


class Model:
    def __init__(self, pairs, base, groups, discount, alpha=0.5):
        self.pairs, self.bitext = pairs, bitext_of(pairs)
        self.view, labels = Pairs(self.bitext), self.bitext.trees.labels
        make = get_base(base)
        self.base, self.backoff, self.family, names = make(self.view), None, None, list(labels)
        if groups is not None:
            families = number_families(labels, groups)
            self.backoff = Backoff.between(self.base, make(self.view, families), families)
            self.family = dict(zip(labels, families.tolist(), strict=True)).get
            names += range(families.max() + 1)
        self.log_base = cache(getattr(oracle, f"{base}_base")(pairs, self.family))
        self.parameters = {
            name: (discount / (1 + k % 2), alpha * (1 + k)) for k, name in enumerate(names)
        }

    def sampler(self, state=None, parameters=None, fit=False, **options):
        discount, alpha = parameters or zip(*self.parameters.values(), strict=True)
        state = ghkm(self.bitext) if state is None else state
        options |= {"backoff": self.backoff, "fit_alpha": fit, "fit_discount": fit}
        return SeatedSampler(self.view, self.base, state, alpha, discount, **options)

    def joint(self, states):
        counts = oracle.count_rules(self.pairs, states)
        return seating.joint(counts, self.parameters.get, self.log_base, self.family)


@pytest.mark.parametrize(
    ("corpus", "base", "groups", "discount", "swap"),
    [
        ("chain", "lexical", None, 0.6, True),
        ("chain", "lexical", [], 0.6, False),
        ("shared", "lexical", [], 0.0, True),
        ("shared", "lexical", ["A B", "X TOP"], 0.5, False),
        ("shared", "paper", ["A B X"], 0.5, True),
        ("swaps", "lexical", [], 0.5, True),
        ("swaps", "paper", None, 0.8, True),
    ],
)
def test_the_chain_visits_states_as_the_posterior_says(corpus, base, groups, discount, swap):
    model = Model(CORPORA[corpus], base, groups, discount, 0.5 if base == "lexical" else 30)
    states = list(product(*(oracle.all_states(tree, words) for tree, words, _ in model.pairs)))
    exact = np.array([model.joint(each) for each in states])
    sampler, seen, sweeps = model.sampler(), Counter(), 50_000
    order = np.tile(np.arange(len(model.pairs)), 2)
    for sweep in range(sweeps):
        sampler.moves.sample(order, 1, sweep, 1, swap)
        seen[sampler.derivations.tobytes()] += 1
    found = [seen[oracle.derivations_of(model.pairs, each).tobytes()] for each in states]
    assert sum(found) == sweeps
    assert excess_distance(found, exact) < 1.6


@pytest.mark.parametrize("base", ["paper", "lexical"])
def test_log_prob_sums_over_seatings_to_the_joint(base):
    # Two equal rules, under two labels, have just two seatings: apart or together in the family.
    model = Model([pair("(TOP (A a) (B a))", "x x", "0-0 1-1")], base, [], 0.4, 1e3)
    alone = [1, 1]  # one table of one customer
    apart, together = ([*alone * 3, *shared, *alone] for shared in ([2, 1, 1], [1, 2]))
    total = sum(math.exp(model.sampler(seating=np.array(s)).log_prob()) for s in (apart, together))
    states = oracle.states_of(model.pairs, ghkm(model.bitext))
    assert total == pytest.approx(model.joint(states), rel=1e-6, abs=0)


@pytest.mark.parametrize("groups", [None, []])
def test_a_restored_sampler_goes_on_as_the_first(groups):
    model = Model(random_pairs(3, 80), "lexical", groups, 0.5, 5.0)
    first = model.sampler(fit=True)
    first.sweep(1)
    fitted = first.discount, first.alpha
    assert fitted != tuple(map(list, zip(*model.parameters.values(), strict=True)))
    second = model.sampler(first.derivations.copy(), fitted, fit=True, seating=first.seating())
    for sampler in first, second:
        sampler.sweep(2)
        sampler.sweep(3)
    assert first.derivations.tobytes() == second.derivations.tobytes()
    assert (first.alpha, first.discount) == (second.alpha, second.discount)
    assert first.log_prob() == pytest.approx(second.log_prob(), abs=1e-5)


def test_long_rules_do_not_underflow():
    words = " ".join(f"w{k}" for k in range(200))
    pairs = [pair("(TOP (X (A a) (B b)))", words, "0-0 199-0 1-1")] * 2
    sampler = Model(pairs, "paper", [], 0.5).sampler()
    sampler.sweep(1)
    assert -3000 < sampler.log_prob() < -800


@pytest.mark.parametrize(
    ("groups", "message"), [(["NP VB"], "names 'VB'.*NP S VP"), (["NP", "S NP"], "more than one")]
)
def test_families_must_name_each_label_once(groups, message):
    assert number_families(["S", "NP", "VP"], ["VP  S"]).tolist() == [0, 1, 0]
    with pytest.raises(StsgError, match=message):
        number_families(["S", "NP", "VP"], groups)
