"""The variational posterior of the rules' and the sticks' probabilities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.compiled import CompiledGrammar, compile_grammar
from stsg.adaptor.variational import stick_breaking
from stsg.adaptor.variational._gamma import digamma, sum_of_log_gammas
from stsg.adaptor.variational._strings import Strings
from stsg.adaptor.variational.climbing import climb
from stsg.adaptor.variational.stick_breaking import Vector
from stsg.adaptor.variational.sticks import Sticks

# A Dirichlet posterior, the maximum-likelihood estimate, or the grammar's weights as they are.
RuleEstimate = Literal["dirichlet", "em", "fixed"]

_LOG_PRIOR_SCALES = math.log(1e-3), math.log(1e3)
# Keeps weights from underflowing to 0, which could leave a string with no derivation.
_LEAST_LOG = -600.0
# Added to EM's counts to parse new text, which may need a rule that the corpus did not.
_EM_SMOOTHING = 1e-6
_VECTORS = ("rule_counts", "stick_counts", "discount", "concentration")


class Weights(NamedTuple):
    rules: Vector
    new_strings: Vector  # by adaptor
    sticks: Vector


class Learned(NamedTuple):
    """Which hyperparameters are fitted."""

    concentrations: bool = False
    discounts: frozenset[str] = frozenset()  # of these adaptors, along with their concentrations
    prior_scale: bool = False


@dataclass(frozen=True)
class Posterior:
    """The best one for these expected counts and hyperparameters."""

    compiled: CompiledGrammar
    closed: CompiledGrammar  # the same, but adaptors derive only their sticks' strings
    sticks: Sticks
    estimate: RuleEstimate
    rule_counts: Vector
    stick_counts: Vector
    discount: Vector  # by adaptor
    concentration: Vector
    prior_scale: float = 1.0  # multiplies each rule's weight in the Dirichlet prior

    @classmethod
    def without_sticks(
        cls,
        compiled: CompiledGrammar,
        estimate: RuleEstimate,
        rule_counts: Vector,
        hyperparameters: Sequence[tuple[float, float]],
    ) -> Self:
        """`hyperparameters` are each adaptor's discount and concentration."""
        discount, concentration = _columns(hyperparameters)
        sticks = Sticks.of(Strings())
        return cls(
            compiled,
            _closed(compiled),
            sticks,
            estimate,
            rule_counts,
            np.zeros(0),
            discount,
            concentration,
        )

    def training_weights(self) -> tuple[Weights, float]:
        """exp E[log p], and the divergence of this posterior from the prior."""
        rules, sticks = self._rule_logs(), np.zeros(len(self.sticks))
        divergence = 0.0
        if self.estimate == "dirichlet":
            divergence = (self.rule_counts * rules).sum() - self._rule_evidence(self.prior_scale)
        for order, a, b in self._adaptors():
            counts = self.stick_counts[order]
            sticks[order] = stick_breaking.expected_logs(counts, a, b)
            divergence += (counts * sticks[order]).sum() - stick_breaking.log_evidence(counts, a, b)
        rules, sticks = (np.exp(np.maximum(logs, _LEAST_LOG)) for logs in (rules, sticks))
        return Weights(rules, np.zeros(len(self.discount)), sticks), float(divergence)

    def predictive_weights(self) -> Weights:
        """E[p]. What the sticks leave goes to strings that the base derives anew."""
        sticks, new_strings = np.zeros(len(self.sticks)), np.zeros(len(self.discount))
        for adaptor, (order, a, b) in enumerate(self._adaptors()):
            sticks[order], new_strings[adaptor] = stick_breaking.means(
                self.stick_counts[order], a, b
            )
        rules = self.rule_weights()
        least = np.exp(_LEAST_LOG)
        return Weights(rules / self._totals(rules), np.maximum(new_strings, least), sticks)

    def rule_weights(self) -> Vector:
        """In proportion to the rules' probabilities in new text."""
        if self.estimate == "fixed":
            return self.compiled.rule_prior
        scale = _EM_SMOOTHING if self.estimate == "em" else self.prior_scale
        return scale * self.compiled.rule_prior + self.rule_counts

    def fitted(self, learned: Learned) -> Self:
        """With hyperparameters under which the bound is at least as high."""
        pairs = [
            stick_breaking.fit(self.stick_counts[order], a, b, name in learned.discounts)
            if learned.concentrations
            else (a, b)
            for name, (order, a, b) in zip(self.compiled.adaptors, self._adaptors(), strict=True)
        ]
        discount, concentration = _columns(pairs)
        scale = self.prior_scale
        if learned.prior_scale and self.estimate == "dirichlet":
            (log_scale,) = climb(
                lambda x: self._rule_evidence(math.exp(x)), [math.log(scale)], [_LOG_PRIOR_SCALES]
            )
            scale = math.exp(log_scale)
        return self.with_same_sticks(
            discount=discount, concentration=concentration, prior_scale=scale
        )

    def with_same_sticks(self, **changes: Any) -> Self:
        """A copy with other fields, which need not sort the sticks' counts again."""
        changed = replace(self, **changes)
        vars(changed)["_orders"] = self._orders
        return changed

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The facts and arrays that `restore` needs."""
        arrays = self.sticks.named_arrays("sticks")
        arrays |= {name: getattr(self, name) for name in _VECTORS}
        return {"estimate": self.estimate, "prior_scale": self.prior_scale}, arrays

    @classmethod
    def restore(
        cls, compiled: CompiledGrammar, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        sticks = Sticks.from_named_arrays(arrays, "sticks")
        vectors = {name: arrays[name] for name in _VECTORS}
        estimate, scale = facts["estimate"], facts["prior_scale"]
        return cls(compiled, _closed(compiled), sticks, estimate, prior_scale=scale, **vectors)

    @cached_property
    def _orders(self) -> list[NDArray[np.int64]]:
        order = np.lexsort((-self.stick_counts, self.sticks.adaptor))
        ends = np.searchsorted(self.sticks.adaptor[order], np.arange(len(self.discount)), "right")
        return np.split(order, ends)[:-1]

    def _adaptors(self) -> Iterator[tuple[NDArray[np.int64], float, float]]:
        """Each one's sticks, by falling count, with its discount and concentration."""
        return zip(self._orders, self.discount.tolist(), self.concentration.tolist(), strict=True)

    def _sums(self, by_rule: Vector) -> Vector:
        """By parent. The rules for unseen tokens are no part of any distribution."""
        seen, compiled = self.compiled.seen_rules, self.compiled
        sums = np.bincount(compiled.rule_parent[:seen], by_rule[:seen], len(compiled.symbols))
        return np.asarray(sums, np.float64)

    def _totals(self, by_rule: Vector) -> Vector:
        """For each rule, the sum over its parent's; 1 for a parent that has nothing."""
        totals = self._sums(by_rule)[self.compiled.rule_parent]
        return np.where(totals > 0, totals, 1)

    def _rule_logs(self) -> Vector:
        weights = self.rule_counts if self.estimate == "em" else self.rule_weights()
        if self.estimate == "dirichlet":
            return np.asarray(digamma(weights) - digamma(self._totals(weights)))
        with np.errstate(divide="ignore"):
            return np.log(weights / self._totals(weights))

    def _rule_evidence(self, scale: float) -> float:
        prior, counts = scale * self.compiled.rule_prior, self.rule_counts
        prior_sums, count_sums = self._sums(prior), self._sums(counts)
        used = count_sums > 0
        above = np.concatenate([(prior + counts)[counts > 0], prior_sums[used]])
        below = np.concatenate([prior[counts > 0], (prior_sums + count_sums)[used]])
        return sum_of_log_gammas(above) - sum_of_log_gammas(below)


def _closed(compiled: CompiledGrammar) -> CompiledGrammar:
    if not compiled.adaptors:
        return compiled
    return compile_grammar(compiled.grammar, compiled.terminals, opens_tables=False)


def _columns(pairs: Sequence[tuple[float, float]]) -> Vector:
    return np.array(pairs, np.float64).reshape(-1, 2).T.copy()
