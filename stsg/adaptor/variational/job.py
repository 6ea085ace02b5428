"""The variational job: choose strings, fit, decode, and write the run."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from corpora.declarations import check_option
from stsg.adaptor import outputs
from stsg.adaptor.corpus import CorpusSource
from stsg.adaptor.segments import rules_of_labels
from stsg.adaptor.settings import InputOptions
from stsg.adaptor.task import GrammarSource, Task, prepare_task
from stsg.adaptor.topics import documents
from stsg.adaptor.trees import Brackets, to_nltk
from stsg.adaptor.variational.admission import UnderivableError
from stsg.adaptor.variational.choice import Choice, choose_strings
from stsg.adaptor.variational.decoding import Derivations
from stsg.adaptor.variational.model import RUN, VariationalModel, VariationalTopicModel
from stsg.adaptor.variational.posterior import Learned, Posterior
from stsg.adaptor.variational.settings import CHECKPOINT_EVERY, VariationalSettings
from stsg.adaptor.variational.training import Schedule, Training
from stsg.runs.job import open_job
from stsg.runs.options import CheckpointEvery
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool

if TYPE_CHECKING:
    from nltk import Tree

_NOISE = 0.1  # of the first counts, relative to their size


@dataclass(frozen=True)
class VariationalRun:
    model: VariationalModel
    segmentation: list[str] | None  # a line for each of the corpus; None without labels to cut by
    sweeps: list[dict[str, Any]]  # as in report.json: each iteration, with its bound as `log_prob`
    converged: bool
    _task: Task
    _found: Derivations

    def trees(self) -> Iterator["Tree | None"]:
        """Each line's NLTK tree; None for a blank line."""
        return map(to_nltk, self.brackets())

    def brackets(self) -> Iterator[Brackets]:
        return iter(self._trees())

    def _trees(self) -> Iterable[Brackets]:
        trees = self.model.trees(self._found, self._task.strings)
        return documents(self._task.corpus.lines, trees) if self._task.is_topic_model else trees


def fit_variational(
    grammar: GrammarSource,
    corpus: CorpusSource,
    output: str | Path | None = None,
    *,
    settings: VariationalSettings | None = None,
    options: InputOptions | None = None,
    threads: int | None = None,
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> VariationalRun:
    """Learn an adaptor grammar, which may be recursive, by variational inference.

    Args:
        grammar: A `Grammar`, a file in either notation, or a ready grammar's name.
        corpus: A file ("-" is standard input), or lines as strings or lists of tokens.
        output: The folder to store the run in. Without one, nothing is stored.
        settings: Those of the inference.
        options: What the grammar and the corpus mean.
        threads: All cores by default. The result does not depend on it.
        checkpoint_every: The iterations between checkpoints.
        resume: Go on with the run in `output`.
        overwrite: Replace the run in `output`, once the new one has finished.
        progress: Is told of each stage and iteration.

    >>> lines = ["a b", "c", "c a b", "a b a b", "c c"] * 20
    >>> fit_variational("unigram", lines).model.parse(["a b c"])[0].segments
    ['ab', 'c']
    """
    check_option("checkpoint_every", checkpoint_every, CheckpointEvery)
    settings = settings or VariationalSettings()
    schedule = Schedule(
        settings.iterations, settings.tolerance, checkpoint_every, settings.sticks == "growing"
    )
    with (
        ThreadPool(threads) as pool,
        open_job(output, RUN, resume=resume, overwrite=overwrite, reads=[grammar, corpus]) as job,
    ):
        task = prepare_task(grammar, corpus, options or InputOptions(), VariationalModel.charts)
        learned = _learned(task, settings)
        job.begin(
            asdict(settings) | asdict(task.options),
            task.checksums(),
            may_grow=["iterations"],
            may_change=["encoding", "compact_trees", "decode", "tolerance"],
        )
        training = Training(schedule, job)
        posterior = training.run(
            lambda: _start(task, settings, learned, pool, progress),
            task.compiled,
            task.strings,
            learned,
            pool,
            progress,
        )
        progress("Decoding", 0, None)
        kind = VariationalTopicModel if task.is_topic_model else VariationalModel
        model = kind(posterior, task.options, settings.decode)
        found = model.analyse_corpus(task.strings, pool)
        segmentation = None
        if task.options.segment:
            cuts = found.cuts(rules_of_labels(task.grammar, task.options.segment), task.strings)
            segmentation = list(task.corpus.cut_lines(cuts))
        run = VariationalRun(
            model, segmentation, training.sweeps, training.has_converged, task, found
        )
        if job.results:
            files = outputs.write_results(
                job.results,
                task,
                model,
                segmentation,
                run._trees,
                settings.compact_trees,
                _summary(run),
            )
            job.finish(files | training.report(posterior))
        return run


def _learned(task: Task, settings: VariationalSettings) -> Learned:
    if not settings.learn_hyperparameters:
        return Learned()
    discounts = frozenset(name for name, a, _ in _hyperparameters(task, settings) if a > 0)
    # Topics start nearly alike, and a prior fitted to that would keep them so.
    return Learned(True, discounts, prior_scale=not task.is_topic_model)


def _hyperparameters(
    task: Task, settings: VariationalSettings
) -> Iterator[tuple[str, float, float]]:
    for name in task.compiled.adaptors:
        discount, concentration = task.grammar.adaptors[name]
        if settings.process == "dirichlet":
            discount = 0
        a = settings.discount if discount is None else discount
        yield name, a, concentration or settings.concentration


def _start(
    task: Task, settings: VariationalSettings, learned: Learned, pool: Executor, progress: Progress
) -> Posterior:
    random = np.random.default_rng(settings.seed)
    prior, seen = task.compiled.rule_prior, task.compiled.seen_rules
    posterior = Posterior.without_sticks(
        task.compiled,
        "dirichlet" if settings.learn_rules else "fixed",
        prior * random.uniform(0, _NOISE, len(prior)) * (np.arange(len(prior)) < seen),
        [(a, b) for _, a, b in _hyperparameters(task, settings)],
    )
    rounds = 0 if task.is_topic_model else settings.choice_rounds
    choice = Choice(settings.strings, rounds, settings.least_evidence)
    try:
        posterior = choose_strings(posterior, task.strings, choice, learned, pool, progress)
    except UnderivableError as error:
        raise task.underivable(error.line) from None
    noise = random.uniform(1 - _NOISE, 1 + _NOISE, len(posterior.sticks))
    return replace(posterior, stick_counts=posterior.stick_counts * noise)


def _summary(run: VariationalRun) -> outputs.Summary:
    facts = {
        "Iterations": f"{len(run.sweeps):,}, {'' if run.converged else 'not '}converged",
        "Sticks": f"{len(run.model.posterior.sticks):,}",
        "Decoding": run.model.decode,
    }
    traces = {"bound": [each["log_prob"] for each in run.sweeps]}
    return outputs.Summary(facts, traces, ("iteration", "bound on the log-probability"))
