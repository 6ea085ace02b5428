"""The sampler's job: run the chains, keep checkpoints, decode, and write the run."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora.declarations import check_option
from corpora.errors import InputError
from stsg.adaptor import outputs
from stsg.adaptor.chain import Chain
from stsg.adaptor.checks import refuse_recursive_adaptors
from stsg.adaptor.corpus import CorpusSource
from stsg.adaptor.sampled_model import RUN, SampledModel, TopicModel
from stsg.adaptor.segments import winning_cuts
from stsg.adaptor.settings import CHECKPOINT_EVERY, InputOptions, SamplerSettings
from stsg.adaptor.task import GrammarSource, Task, prepare_task
from stsg.adaptor.trees import Brackets, format_trees, to_nltk
from stsg.runs.checkpoints import Checkpoint, run_sweeps
from stsg.runs.files import Format, write_lines
from stsg.runs.job import Job, open_job
from stsg.runs.options import CheckpointEvery
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool

if TYPE_CHECKING:
    from nltk import Tree

CHECKPOINT = Format("stsg-adaptor-checkpoint", 1)
_STUCK_ABOVE = 0.8

Kind = TypeVar("Kind", bound=SampledModel)


@dataclass(frozen=True)
class SampledRun:
    model: SampledModel
    segmentation: list[str] | None  # a line for each of the corpus; None without labels to cut by
    sweeps: list[dict[str, Any]]  # as in report.json
    best_chain: Chain  # the one whose last sample is the most probable
    brackets: Callable[[], Iterator[Brackets]]  # its trees

    def trees(self) -> Iterator["Tree | None"]:
        """Each line's NLTK tree in the best chain's last sample; None for a blank line."""
        return map(to_nltk, self.brackets())


def sample(
    grammar: GrammarSource,
    corpus: CorpusSource,
    output: str | Path | None = None,
    *,
    settings: SamplerSettings | None = None,
    options: InputOptions | None = None,
    threads: int | None = None,
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SampledRun:
    """Learn an adaptor grammar by Markov chain Monte Carlo.

    Args:
        grammar: A `Grammar`, a file in either notation, or a ready grammar's name.
        corpus: A file ("-" is standard input), or lines as strings or lists of tokens.
        output: The folder to store the run in. Without one, nothing is stored.
        settings: Those of the inference.
        options: What the grammar and the corpus mean.
        threads: Each serves one chain; all cores by default. The result does not depend on it.
        checkpoint_every: The sweeps between checkpoints.
        resume: Go on with the run in `output`.
        overwrite: Replace the run in `output`, once the new one has finished.
        progress: Is told of each stage and sweep.

    >>> lines = ["a b", "c", "c a b", "a b a b", "c c", "a b c", "c c a b", "a b c c"] * 5
    >>> sample("unigram", lines, settings=SamplerSettings(sweeps=20)).segmentation[:3]
    ['ab', 'c', 'c ab']
    """
    check_option("checkpoint_every", checkpoint_every, CheckpointEvery)
    settings = settings or SamplerSettings()
    with (
        ThreadPool(threads) as pool,
        open_job(output, RUN, resume=resume, overwrite=overwrite, reads=[grammar, corpus]) as job,
    ):
        task = prepare_task(grammar, corpus, options or InputOptions(), settings.chains)
        _check_task(task, settings)
        if job.resumed and settings.start_sweeps == SamplerSettings.start_sweeps:
            # The default was once another, and a run has only one start.
            settings = replace(settings, start_sweeps=job.stored_settings.get("start_sweeps", 0))
        job.begin(
            asdict(settings) | asdict(task.options),
            task.checksums(),
            may_grow=["sweeps"],
            may_change=["encoding", "compact_trees", "save_every", "threshold"],
        )
        return Sampling(task, settings, job, pool).run(checkpoint_every, progress)


def _check_task(task: Task, settings: SamplerSettings) -> None:
    refuse_recursive_adaptors(task.grammar)
    if not task.grammar.adaptors:
        logging.getLogger(__name__).warning(
            "%s adapts no symbol, so it is a plain PCFG; NLTK's notation needs `%%adapt X`",
            task.grammar.source,
        )
    if task.compiled.has_unary_cycle and max(settings.temperature, settings.final_temperature) > 1:
        cause = "its unary rules form a cycle, whose weight can be infinite above temperature 1"
        raise InputError(task.grammar.source, None, cause)


class Sampling:
    """The chains of a job that has begun."""

    def __init__(self, task: Task, settings: SamplerSettings, job: Job, pool: Executor) -> None:
        self._task = task
        self._settings = settings
        self._job = job
        self._pool = pool
        self._checkpoints = job.checkpoints(CHECKPOINT)
        self._chains = [Chain(task, settings, number) for number in range(settings.chains)]
        self._sweeps: list[dict[str, Any]] = []
        self._resumed_from = 0
        self._burn_in = settings.burn_in

    def run(self, checkpoint_every: int, progress: Progress) -> SampledRun:
        """Sample from the start or the last checkpoint, decode, and finish the job."""
        if checkpoint := self._checkpoints.latest():
            self._restore(checkpoint)
        else:
            progress("Drawing first analyses", 0, None)
            list(self._pool.map(Chain.begin, self._chains))
        run_sweeps(
            self._sweeps,
            self._settings.sweeps,
            self._sweep,
            self._save_checkpoint,
            checkpoint_every=checkpoint_every,
            progress=progress,
        )
        progress("Decoding", 0, None)
        run = self._decode()
        if self._job.results:
            self._job.finish(self._write(self._job.results, run))
        return run

    def _decode(self) -> SampledRun:
        last = self._sweeps[-1]["chains"]
        ranked = sorted(self._chains, key=lambda chain: -last[chain.number])
        rejected = fmean(each["rejected"] for each in self._sweeps[self._burn_in :])
        if rejected > _STUCK_ABOVE:
            logging.getLogger(__name__).warning(
                "%.0f%% of new analyses were rejected, so the chains moved slowly. This happens "
                "when a line is a large part of the corpus; split it into shorter lines",
                100 * rejected,
            )
        if votes := [chain.votes for chain in ranked if chain.votes]:
            each = len(self._sweeps) - self._burn_in
            return self._result(ranked, winning_cuts(votes, each, self._settings.threshold))
        return self._result(ranked, ranked[0].cuts())

    def _result(self, ranked: list[Chain], cuts: NDArray[Any]) -> SampledRun:
        """`ranked` are the chains, the most probable first."""
        task, segmentation = self._task, None
        if task.options.segment:
            segmentation = list(task.corpus.cut_lines(cuts))
        model = self._model(TopicModel if task.is_topic_model else SampledModel, ranked)
        return SampledRun(model, segmentation, self._sweeps, ranked[0], ranked[0].trees)

    def _model(self, kind: type[Kind], ranked: list[Chain]) -> Kind:
        task, settings = self._task, self._settings
        chains = [chain.snapshot() for chain in ranked]
        return kind(
            task.compiled,
            task.options,
            chains,
            settings.learn_rules,
            settings.decode,
            settings.threshold,
        )

    def _sweep(self, sweep: int) -> dict[str, Any]:
        votes, save_every = sweep > self._burn_in, self._settings.save_every
        log_probs = list(self._pool.map(lambda chain: chain.sweep(sweep, votes), self._chains))
        if save_every and votes and (self._settings.sweeps - sweep) % save_every == 0:
            self._save_samples(sweep)
        rejected = fmean(chain.sampler.rejected_strings for chain in self._chains)
        return {
            "log_prob": fmean(log_probs),
            "chains": log_probs,
            "rejected": rejected / int(np.count_nonzero(np.diff(self._task.strings.start))),
        }

    def _save_checkpoint(self) -> None:
        if self._checkpoints:
            arrays: dict[str, NDArray[Any]] = {}
            for chain in self._chains:
                arrays |= chain.named_arrays()
            facts = {"sweeps": self._sweeps, "burn_in": self._burn_in}
            self._checkpoints.save(len(self._sweeps), facts, arrays)

    def _restore(self, checkpoint: Checkpoint) -> None:
        """A run made longer has a longer burn-in. Votes cannot be taken back one by one, so they
        are dropped if all are from that burn-in, and otherwise kept with the old one."""
        self._resumed_from = checkpoint.step
        self._sweeps = checkpoint.facts["sweeps"]
        keep_votes = checkpoint.step > self._burn_in
        if keep_votes:
            self._burn_in = checkpoint.facts["burn_in"]
        for chain in self._chains:
            chain.restore(checkpoint.arrays, keep_votes)

    def _save_samples(self, sweep: int) -> None:
        """As py-cfg prints them, where only the end of a sample is a blank line."""
        if folder := self._job.keep_folder("samples", "sweep-*.txt"):
            for chain in self._chains:
                lines = format_trees(chain.trees(), self._settings.compact_trees)
                name = f"sweep-{sweep:06}-chain-{chain.number + 1}.txt"
                write_lines(folder / name, [*filter(None, lines), ""])

    def _write(self, folder: Path, run: SampledRun) -> dict[str, Any]:
        """Returns the report's facts."""
        settings, best = self._settings, run.best_chain
        facts = {
            "Chains": f"{settings.chains} of {settings.sweeps:,} sweeps, seed {settings.seed}",
            "Start": settings.init,
            "New analyses rejected": f"{fmean(each['rejected'] for each in self._sweeps):.2%}",
        }
        traces = {
            f"chain {number + 1}": [each["chains"][number] for each in self._sweeps]
            for number in range(settings.chains)
        }
        summary = outputs.Summary(facts, traces, ("sweep", "log-probability"))
        files = outputs.write_results(
            folder,
            self._task,
            run.model,
            run.segmentation,
            run.brackets,
            settings.compact_trees,
            summary,
        )
        restaurants = best.sampler.state.restaurants
        return files | {
            "burn_in": self._burn_in,
            "best_chain": best.number + 1,
            "adaptors": {
                name: restaurants[n] for n, name in enumerate(self._task.compiled.adaptors)
            },
            "resumed_from_sweep": self._resumed_from,
            "sweeps": self._sweeps,
        }
