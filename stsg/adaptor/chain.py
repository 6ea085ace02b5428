"""One Markov chain: the sampler's kernel, its hyperparameters and its votes."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from numpy.typing import NDArray

from stsg.adaptor._sampler import Sampler
from stsg.adaptor.segments import new_votes, rules_of_labels
from stsg.adaptor.settings import SamplerSettings
from stsg.adaptor.snapshot import Snapshot
from stsg.adaptor.task import Task
from stsg.adaptor.topics import documents
from stsg.adaptor.trees import Brackets, TreeMaker
from stsg.pitman_yor import Beta, Gamma, resample_hyperparameters

_FIRST_LINES = 16
_START_STREAMS = 1 << 39


class Chain:
    """Call `begin` or `restore` first. A sweep's draws depend only on the seed and its number."""

    def __init__(self, task: Task, settings: SamplerSettings, number: int = 0) -> None:
        self._task = task
        self._settings = settings
        self.number = number
        self._wanted = rules_of_labels(task.grammar, task.options.segment)
        self.sampler = Sampler(task.compiled, task.strings, settings.learn_rules)
        decodes = task.options.segment and settings.decode != "sample"
        self.votes = new_votes(settings.decode, task.strings) if decodes else None

    def begin(self) -> None:
        """Draw the first analyses, from a line of the chain's own round to the one before it."""
        settings = self._settings
        for number, name in enumerate(self._task.compiled.adaptors):
            discount, concentration = self._task.grammar.adaptors[name]
            self.sampler.state.restaurants.set_parameters(
                number,
                settings.discount if discount is None else discount,
                concentration or settings.concentration,
            )
        # The first lines decide what all later ones reuse, and are analysed with nothing known.
        # So they are resampled whenever their number doubles, while mistakes are cheap to undo. And
        # each chain has others, so that the mistakes which remain are outvoted.
        batch, total = settings.init == "batch", len(self._task.strings)
        first_line = 0 if batch else self.number * total // settings.chains
        streams = count(self._stream(0) | _START_STREAMS)
        first, end = 0, total if batch else _FIRST_LINES
        while first < total:
            for _ in range(settings.start_sweeps if first else 0):
                self.sampler.sweep(settings.seed, next(streams), 1, settings.resample_labels)
            low, high = first_line + first, first_line + min(end, total)
            for lines in [(low, high), (max(low - total, 0), high - total)][: 1 + (high > total)]:
                failed = self.sampler.begin(settings.seed, next(streams), batch, *lines)
                if failed is not None:
                    raise self._task.underivable(failed)
            first, end = end, 2 * end

    def sweep(self, sweep: int, votes: bool = False) -> float:
        """Sweeps count from 1. Returns the log-probability of the new state."""
        settings, state = self._settings, self.sampler.state
        power = 1 / settings.temperature_at(sweep)
        self.sampler.sweep(settings.seed, self._stream(sweep), power, settings.resample_labels)
        if settings.learn_hyperparameters:
            resample_hyperparameters(
                state.restaurants,
                Gamma(*settings.concentration_prior),
                Beta(*settings.discount_prior),
                seed=settings.seed,
                stream=self._stream(sweep) + 1,
            )
        if self.votes and votes:
            self.votes.add(self.cuts())
        return state.log_prob()

    def cuts(self) -> NDArray[Any]:
        return self.sampler.state.cuts(self._wanted, self._task.strings.start)

    def trees(self) -> Iterator[Brackets]:
        """One for each line of the corpus."""
        task = self._task
        trees = TreeMaker(task.grammar).from_lists(task.strings, self.sampler.state.nodes)
        return documents(task.corpus.lines, trees) if task.is_topic_model else trees

    def snapshot(self) -> Snapshot:
        return Snapshot(**self.sampler.state.to_arrays())

    def named_arrays(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs."""
        return self.snapshot().named_arrays(self.number) | self._vote_arrays()

    def restore(self, arrays: Mapping[str, NDArray[Any]], keep_votes: bool) -> None:
        self.sampler.state.restore(Snapshot.from_named_arrays(arrays, self.number))
        if keep_votes:
            for name, array in self._vote_arrays().items():
                array[:] = arrays[name]

    def _vote_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = self.votes.named_arrays() if self.votes else {}
        return {f"{self.number}.vote_{name}": array for name, array in arrays.items()}

    def _stream(self, sweep: int) -> int:
        return self.number << 40 | sweep << 1
