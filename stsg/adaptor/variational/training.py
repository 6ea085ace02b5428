"""Iterations until the bound converges, with checkpoints."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from corpora.bitext import Sentences
from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.variational.ascent import Ascent
from stsg.adaptor.variational.posterior import Learned, Posterior
from stsg.runs.checkpoints import run_sweeps
from stsg.runs.files import Format
from stsg.runs.job import Job
from stsg.runs.progress import Progress

CHECKPOINT = Format("stsg-variational-checkpoint", 1)
GROWING_ITERATIONS = 10  # over which growing sticks are let in


class Schedule(NamedTuple):
    """When a fit stops, and how often it is stored."""

    iterations: int
    tolerance: float  # the least gain of the bound, as a share of it
    checkpoint_every: int
    grows: bool = False  # whether sticks are let in by rank


class Training:
    """One fit. It keeps checkpoints in the job's folder `name`, and goes on from any there."""

    def __init__(
        self, schedule: Schedule, job: Job, name: str = "checkpoints", stage: str = "Fitting"
    ) -> None:
        self.sweeps: list[dict[str, Any]] = []  # each iteration's seconds and bound
        self._schedule = schedule
        self._checkpoints = job.checkpoints(CHECKPOINT, name)
        self._stage = stage
        self._resumed_from = 0

    @property
    def has_converged(self) -> bool:
        if len(self.sweeps) <= (GROWING_ITERATIONS if self._schedule.grows else 1):
            return False
        before, now = (each["log_prob"] for each in self.sweeps[-2:])
        return bool(abs(now - before) < self._schedule.tolerance * max(abs(now), 1))

    def run(
        self,
        start: Callable[[], Posterior],
        compiled: CompiledGrammar,
        lines: Sentences,
        learned: Learned,
        pool: Executor,
        progress: Progress,
    ) -> Posterior:
        """`start` is called only if there is no checkpoint."""
        if saved := self._checkpoints.latest():
            posterior = Posterior.restore(compiled, saved.facts, saved.arrays)
            ascent = Ascent(posterior, lines, pool, learned)
            for name, array in ascent.state().items():
                array[:] = saved.arrays[name]
            self.sweeps, self._resumed_from = saved.facts["sweeps"], saved.step
        else:
            ascent = Ascent(start().fitted(learned), lines, pool, learned)
            self._save(ascent)
        schedule = self._schedule
        run_sweeps(
            self.sweeps,
            schedule.iterations,
            lambda n: {"log_prob": ascent.step(n / GROWING_ITERATIONS if schedule.grows else 1)},
            lambda: self._save(ascent),
            checkpoint_every=schedule.checkpoint_every,
            progress=progress,
            stage=self._stage,
            measure="bound",
            converged=lambda: self.has_converged,
        )
        return ascent.posterior

    def report(self, posterior: Posterior) -> dict[str, Any]:
        """What report.json says of the fit."""
        names = posterior.compiled.adaptors
        sticks = np.bincount(posterior.sticks.adaptor, minlength=len(names))
        return {
            "converged": self.has_converged,
            "prior_scale": posterior.prior_scale,
            "adaptors": {
                name: {
                    "sticks": int(sticks[number]),
                    "discount": float(posterior.discount[number]),
                    "concentration": float(posterior.concentration[number]),
                }
                for number, name in enumerate(names)
            },
            "resumed_from_sweep": self._resumed_from,
            "sweeps": self.sweeps,
        }

    def _save(self, ascent: Ascent) -> None:
        facts, arrays = ascent.posterior.stored()
        facts["sweeps"] = self.sweeps
        self._checkpoints.save(len(self.sweeps), facts, arrays | ascent.state())
