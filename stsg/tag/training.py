"""Estimating a grammar's probabilities from derivations, plain sentences, or both."""

import hashlib
import math
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from corpora.errors import InputError, StsgError
from corpora.text import TextSource, read_lines, source_name
from stsg.runs.checkpoints import Checkpoints, run_sweeps
from stsg.runs.files import Format
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool
from stsg.tag.derivations import Derivation, log_probability_of_choices
from stsg.tag.fixed_points import Floats, expected_edge_uses
from stsg.tag.grammar import Grammar
from stsg.tag.grammar_file import (
    GrammarSource,
    format_grammar,
    grammar_output,
    parse_grammar,
    read_grammar,
)
from stsg.tag.reader import Reader, TooLongError, Words, as_words, read_sentence_lines
from stsg.tag.settings import MEMORY_BYTES, TrainingSettings
from stsg.tag.states import CONSTANT, NO_OPTION, state
from stsg.tag.tables import Tables
from stsg.tag.trees import GrammarError

CHECKPOINT = Format("stsg-tag-checkpoint", 1)
# Sentences are summed in fixed batches, so the result does not depend on the number of threads.
_BATCH = 16
# A site whose counts are smaller than this has lost digits to underflow, and is left as it was.
_NEGLIGIBLE = 1e-250

Item = TypeVar("Item")
Counts = Mapping[tuple[str, str | None], float]


class Trained(NamedTuple):
    """`objective` has the log-likelihood of each grammar in turn, ending with the result's.

    It is weighted, and counts what smoothing adds as data. `skipped` numbers, from 1, the
    sentences that the grammar cannot derive.
    """

    grammar: Grammar
    objective: list[float]
    skipped: list[int]


class _Sentence(NamedTuple):
    words: tuple[str, ...]
    lines: list[int]


def train(
    grammar: GrammarSource,
    derivations: TextSource | Iterable[Derivation | str] = (),
    sentences: TextSource | Iterable[Words] = (),
    settings: TrainingSettings = TrainingSettings(),
    *,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    memory: int = MEMORY_BYTES,
    threads: int | None = None,
    encoding: str = "utf-8",
    progress: Progress = silent,
) -> Trained:
    """Maximise log P(derivations) + weight * log P(sentences), by inside-outside if need be.

    A site that the data say nothing of keeps its probabilities.

    Args:
        grammar: A `Grammar` or a path: the trees, and the probabilities to start from.
        derivations: A file with one on each line, or a list of them or of their text.
        sentences: A file with one on each line, or a list of lines or of lists of words.
        settings: The sentences' weight, the smoothing, and when to stop.
        output: A grammar file to write. The same call goes on where an interrupted one stopped.
        overwrite: Replace that file if it exists, once training has finished.
        memory: The most bytes that one thread's chart may take.
        threads: All cores by default. The result does not depend on it.
        encoding: That of the derivations and the sentences.
        progress: Is told of each iteration.

    >>> from stsg.tag import from_pcfg
    >>> grammar = from_pcfg("S -> 'a' [0.5] | 'b' [0.5]")
    >>> train(grammar, sentences=["a", "b", "b", "b"]).grammar.choices[""]
    {'t1': 0.25, 't2': 0.75}
    """
    with (
        ThreadPool(threads) as pool,
        grammar_output(output, overwrite, reads=[grammar, derivations, sentences]) as write,
    ):
        grammar = read_grammar(grammar)
        observed = _count_derivations(
            grammar, *_lines(derivations, "derivations", partial(read_lines, encoding=encoding))
        )
        read = partial(read_sentence_lines, encoding=encoding, grammar=grammar)
        name, lines = _lines(sentences, "sentences", read)
        plain = _distinct(lines) if settings.weight else []
        if not observed and not plain:
            raise StsgError("there is nothing to train on: give derivations, sentences or both")
        expect = partial(_expect, name=name, memory=memory, pool=pool)
        training = _Training(grammar, observed, plain, settings, expect, name)
        folder = _checkpoint_folder(output, (format_grammar(grammar), observed, plain, settings))
        trained = training.run(Checkpoints(folder, CHECKPOINT), progress)
        write(trained.grammar)
        if folder:
            shutil.rmtree(folder.parent, ignore_errors=True)
    return trained


class _Training:
    """Expectation maximisation. Each pass scores a grammar; all but the last make the next one."""

    def __init__(
        self,
        grammar: Grammar,
        observed: Counts,
        plain: list[_Sentence],
        settings: TrainingSettings,
        expect: Callable[[Grammar, list[_Sentence]], tuple[Counts, list[float]]],
        name: str,
    ) -> None:
        prior = {(site, t): p for site, trees in grammar.choices.items() for t, p in trees.items()}
        self._fixed = _added(observed, prior, settings.smoothing)
        # Sentences cannot raise a probability of 0, so with them the start is a smoothed estimate.
        if observed:
            grammar = _estimate(grammar, _added(self._fixed, prior, 1.0) if plain else self._fixed)
        self._grammar, self._plain, self._settings = grammar, plain, settings
        self._expect, self._name, self._has_derivations = expect, name, bool(observed)
        self._passes: list[dict[str, Any]] = []
        self._skipped: list[int] = []
        self._is_done = False

    def run(self, checkpoints: Checkpoints, progress: Progress) -> Trained:
        if saved := checkpoints.latest():
            self._grammar = parse_grammar(saved.facts["grammar"])
            self._passes = saved.facts["passes"]
            self._skip(saved.facts["skipped"])

        def save() -> None:
            if checkpoints and not self._is_done:
                text = format_grammar(self._grammar)
                facts = {"grammar": text, "passes": self._passes, "skipped": self._skipped}
                checkpoints.save(len(self._passes), facts, {})

        run_sweeps(
            self._passes,
            self._settings.iterations + 1,
            self._pass,
            save,
            checkpoint_every=1,
            progress=progress,
            stage="Training",
            measure="log-likelihood",
            converged=lambda: self._is_done,
        )
        return Trained(self._grammar, [each["log_prob"] for each in self._passes], self._skipped)

    def _pass(self, number: int) -> dict[str, float]:
        settings = self._settings
        expected, logs = self._expect(self._grammar, self._plain)
        pairs = list(zip(self._plain, logs, strict=True))
        if number == 1:
            self._skip(sorted(n for each, log in pairs if log == -math.inf for n in each.lines))
            pairs = [(each, log) for each, log in pairs if log > -math.inf]
            if not pairs and not self._has_derivations:
                raise InputError(self._name, None, "the grammar derives none of these sentences")
        of_plain = math.fsum(len(each.lines) * log for each, log in pairs)
        objective = _log_likelihood(self._grammar, self._fixed) + settings.weight * of_plain
        gain = objective - self._passes[-1]["log_prob"] if self._passes else math.inf
        self._is_done = (
            gain <= settings.tolerance * abs(objective)
            or number > settings.iterations
            or not (self._plain or self._skipped)
        )
        if not self._is_done:
            self._grammar = _estimate(self._grammar, _added(self._fixed, expected, settings.weight))
        return {"log_prob": objective}

    def _skip(self, lines: list[int]) -> None:
        self._skipped, skipped = lines, set(lines)
        self._plain = [each for each in self._plain if each.lines[0] not in skipped]


def _checkpoint_folder(output: str | os.PathLike[str] | None, work: object) -> Path | None:
    """Hidden beside the output, and named for the work, so that no other goes on from it."""
    if output is None or (Path(output).exists() and not Path(output).is_file()):
        return None
    path, digest = Path(output).resolve(), hashlib.sha256(repr(work).encode(errors="replace"))
    return path.with_name(f".{path.name}.checkpoints") / digest.hexdigest()[:16]


def _lines(
    source: TextSource | Iterable[Item], role: str, read: Callable[[TextSource], Iterable[str]]
) -> tuple[str, Iterator[tuple[int, Item | str]]]:
    if isinstance(source, str | os.PathLike):
        return source_name(source), enumerate(read(source), 1)
    return role, enumerate(source, 1)


def _count_derivations(
    grammar: Grammar, name: str, lines: Iterable[tuple[int, Derivation | str]]
) -> Counts:
    counts: Counter[tuple[str, str | None]] = Counter()
    for number, line in lines:
        try:
            if isinstance(line, Derivation):
                counts.update(line.choices(grammar))
            elif line.strip():
                counts.update(Derivation.parse(line).choices(grammar))
        except GrammarError as error:
            raise InputError(name, number, str(error)) from None
    return counts


def _distinct(lines: Iterable[tuple[int, Words]]) -> list[_Sentence]:
    """Sorted, so that neighbours share the chart of their first words."""
    numbers = defaultdict(list)
    for number, words in lines:
        numbers[as_words(words)].append(number)
    return [_Sentence(*pair) for pair in sorted(numbers.items())]


def _added(counts: Counts, more: Counts, weight: float) -> Counts:
    total = defaultdict(float, counts)
    for choice, count in more.items():
        total[choice] += weight * count
    return total


def _log_likelihood(grammar: Grammar, counts: Counts) -> float:
    """Of the counts that the grammar was fitted to, but for any so small that it rounded to 0."""
    kept = {(site, t): count for (site, t), count in counts.items() if t in grammar.choices[site]}
    return log_probability_of_choices(grammar, kept)


def _estimate(grammar: Grammar, counts: Counts) -> Grammar:
    by_site: dict[str, dict[str | None, float]] = defaultdict(dict)
    for (site, tree), count in counts.items():
        by_site[site][tree] = count
    seen = {
        site: of_site for site, of_site in by_site.items() if max(of_site.values()) > _NEGLIGIBLE
    }
    return grammar.with_weights(seen)


def _expect(
    grammar: Grammar, sentences: list[_Sentence], name: str, memory: int, pool: Executor
) -> tuple[Counts, list[float]]:
    """The expected count of each choice, and the log probability of each sentence."""
    if not sentences:
        return {}, []
    tables = Tables(grammar, "count")
    edges = tables.edges
    batches = [sentences[start : start + _BATCH] for start in range(0, len(sentences), _BATCH)]
    uses, logs = np.zeros(len(edges.parent)), []
    for batch_uses, batch_logs in pool.map(partial(_count_batch, tables, name, memory), batches):
        uses += batch_uses
        logs += batch_logs

    # The chart stops at empty strings, whose own derivations are counted here.
    state_uses = np.zeros(len(tables.constants))
    for children in (edges.first, edges.second):
        np.add.at(state_uses, children, uses)
    if not sentences[0].words:
        state_uses[state(tables.form.start, "E")] += len(sentences[0].lines)
    constant = edges.geometry == CONSTANT
    uses[constant] = expected_edge_uses(edges.where(constant), tables.constants, state_uses)

    chooses = edges.option != NO_OPTION
    totals = np.bincount(edges.option[chooses], uses[chooses]).tolist()
    options = tables.form.options
    return dict(zip(zip(options.site, options.tree, strict=True), totals, strict=True)), logs


def _count_batch(
    tables: Tables, name: str, memory: int, batch: list[_Sentence]
) -> tuple[Floats, list[float]]:
    reader = Reader(tables, memory)
    uses, logs = np.zeros(len(tables.edges.parent)), []
    for words, lines in batch:
        try:
            logs.append(reader.seek(words).sentence.log)
        except TooLongError as error:
            raise InputError(name, lines[0], str(error)) from None
        if words and logs[-1] > -math.inf:
            reader.chart.count_edges(tables.start_inside, len(lines), uses)
    return uses, logs
