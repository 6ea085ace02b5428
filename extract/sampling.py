"""Runs the sampler's sweeps, keeping samples and checkpoints."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from extract.settings import Settings
from stsg.runs.checkpoints import Checkpoint, Checkpoints
from stsg.runs.progress import Progress
from stsg.synchronous import Pairs
from stsg.synchronous.bases import BASES, BaseTables
from stsg.synchronous.derivations import Derivations, ghkm
from stsg.synchronous.sampler import Sampler
from stsg.synchronous.seated import Backoff, SeatedSampler, number_families
from stsg.synchronous.shards import Shards

_FIRST_ALPHA = 100.0
_FIRST_DISCOUNT = 0.5
_FIRST_TEMPERATURE = 3.0
_SEATING = "seating"

MakeShards = Callable[[Pairs, BaseTables, Derivations], Shards]


@dataclass
class Chain:
    """What sampling has produced so far. The last of the samples is the sampler's state."""

    samples: dict[int, Derivations] = field(default_factory=dict)  # by sweep
    sweeps: list[dict[str, float]] = field(default_factory=list)
    alpha: list[float] = field(default_factory=list)  # by label, then by family
    discount: list[float] = field(default_factory=list)
    seating: NDArray[np.int32] | None = None
    resumed_from_sweep: int = 0

    @classmethod
    def restore(cls, stored: Checkpoint) -> "Chain":
        samples = {int(name): spans for name, spans in stored.arrays.items() if name != _SEATING}
        seating = stored.arrays.get(_SEATING)
        return cls(samples, **stored.facts, seating=seating, resumed_from_sweep=stored.step)

    def save(self, checkpoints: Checkpoints) -> None:
        facts = {"sweeps": self.sweeps, "alpha": self.alpha, "discount": self.discount}
        arrays = {str(sweep): spans for sweep, spans in self.samples.items()}
        seating = {} if self.seating is None else {_SEATING: self.seating}
        checkpoints.save(len(self.sweeps), facts, {**arrays, **seating})

    def keep(self, sweep: int, state: Derivations, settings: Settings) -> None:
        spaced = [each for each in self.samples if each % settings.sample_every == 0]
        earlier = spaced[max(0, len(spaced) + 1 - settings.samples) :]
        self.samples = {each: self.samples[each] for each in earlier}
        self.samples[sweep] = state.copy()


def sample(
    bitext: Bitext,
    settings: Settings,
    make_shards: MakeShards,
    checkpoints: Checkpoints | None,
    checkpoint_every: int,
    progress: Progress,
) -> Chain:
    """Sample from GHKM's derivations, or from the last checkpoint if there is one.

    Nothing that a sweep does depends on how many will follow, so a run can be made longer.
    """
    stored = checkpoints.latest() if checkpoints else None
    chain = Chain.restore(stored) if stored else new_chain(bitext, settings)
    del stored  # or its samples would outlive their turn
    if len(chain.sweeps) == settings.sweeps:
        return chain
    progress("Sampling", len(chain.sweeps), settings.sweeps)
    sampler = new_sampler(bitext, settings, make_shards, chain)
    for sweep in range(len(chain.sweeps) + 1, settings.sweeps + 1):
        started = time.perf_counter()
        sampler.sweep(sweep, _temperature(sweep, settings.anneal))
        facts = {"log_prob": sampler.log_prob()}
        chain.keep(sweep, sampler.derivations, settings)
        if isinstance(sampler, Sampler) and sampler.bytes_exchanged:
            facts["bytes_exchanged"] = sampler.bytes_exchanged
        chain.sweeps.append({"seconds": time.perf_counter() - started, **facts})
        if sweep % checkpoint_every == 0 or sweep == settings.sweeps:
            chain.alpha = sampler.alpha
            if isinstance(sampler, SeatedSampler):
                chain.discount, chain.seating = sampler.discount, sampler.seating()
            if checkpoints:
                chain.save(checkpoints)
        progress("Sampling", sweep, settings.sweeps, f"log P {facts['log_prob']:,.0f}")
    return chain


def new_chain(bitext: Bitext, settings: Settings) -> Chain:
    count = len(bitext.trees.labels)
    if settings.prior == "hierarchical":
        count += int(number_families(bitext.trees.labels, settings.family).max()) + 1
    return Chain(
        alpha=[_FIRST_ALPHA if settings.alpha == "fit" else settings.alpha] * count,
        discount=[_FIRST_DISCOUNT if settings.discount == "fit" else settings.discount] * count,
    )


def new_sampler(
    bitext: Bitext, settings: Settings, make_shards: MakeShards, chain: Chain
) -> Sampler | SeatedSampler:
    state = chain.samples[len(chain.sweeps)].copy() if chain.sweeps else ghkm(bitext)
    pairs, make_base = Pairs(bitext), BASES[settings.base]
    base, fit_alpha, backoff = make_base(pairs, None), settings.alpha == "fit", None
    if not settings.keeps_tables:
        shards = make_shards(pairs, base, state)
        return Sampler(
            shards, chain.alpha, fit_alpha=fit_alpha, swap=settings.swap, seed=settings.seed
        )
    if settings.prior == "hierarchical":
        families = number_families(bitext.trees.labels, settings.family)
        backoff = Backoff.between(base, make_base(pairs, families), families)
    return SeatedSampler(
        pairs,
        base,
        state,
        chain.alpha,
        chain.discount,
        backoff=backoff,
        seating=chain.seating,
        fit_alpha=fit_alpha,
        fit_discount=settings.discount == "fit",
        swap=settings.swap,
        seed=settings.seed,
    )


def _temperature(sweep: int, annealed: int) -> float:
    if sweep > annealed:
        return 1.0
    return _FIRST_TEMPERATURE + (1 - _FIRST_TEMPERATURE) * (sweep - 1) / annealed
