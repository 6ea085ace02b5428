"""One training pair's derivation, before and after sampling."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from corpora.arrays import tree_lengths
from corpora.errors import StsgError
from extract.run import Run
from extract.show.derivation import Derivation, visible
from extract.show.svg import draw
from stsg.synchronous.derivations import ghkm

_READABLE_WORDS = 8


@dataclass(frozen=True, repr=False)
class PairView:
    """`str` gives it as text and `svg` as a picture, which a notebook shows by itself."""

    number: int
    derivations: dict[str, Derivation]  # by heading: GHKM's, then any sampled one

    @classmethod
    def of_run(cls, run: Run, number: int) -> "PairView":
        bitext = run.bitext
        found = np.flatnonzero(bitext.position == number - 1)
        if not len(found):
            skipped = run.report.get("skipped", {})
            for reason in (reason for reason, lines in skipped.items() if number in lines):
                raise StsgError(f"pair {number} was skipped: {reason}")
            total = len(bitext) + sum(map(len, skipped.values()))
            raise StsgError(f"there is no pair {number}; the corpus has pairs 1 to {total}")
        states = {"GHKM": ghkm(bitext)}
        if run.samples:
            states[f"After sweep {run.settings.sweeps}"] = run.samples[-1]
        pair = int(found[0])
        return cls(
            number,
            {name: Derivation.of_pair(bitext, spans, pair) for name, spans in states.items()},
        )

    def svg(self) -> str:
        return draw(self.derivations)

    def __str__(self) -> str:
        both = list(self.derivations.values())
        words = [visible(node.word) for node in both[0].nodes if node.word is not None]
        string = list(map(visible, both[0].string))
        lines = [
            f"Pair {self.number}",
            f"  tree:   {' '.join(words)}",
            f"  string: {' '.join(string)}",
            f"  links:  {'  '.join(f'{string[i]}–{words[j]}' for i, j in both[0].links)}",
        ]
        for (heading, derivation), other in zip(self.derivations.items(), both[::-1], strict=True):
            own = derivation.rules_not_in(other)
            note = f", {len(own)} of them (*) only here" if own else ""
            lines += ["", f"{heading}: {len(derivation.rules)} rules{note}"]
            lines += derivation.outline(own)
        return "\n".join(lines)

    def _repr_svg_(self) -> str:
        return self.svg()

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def show_pair(run: Run | str | Path, number: int | None = None) -> PairView:
    """One pair's derivations, before and after sampling.

    Args:
        run: A run, or the folder of a run or of a trained model.
        number: The pair's line in the run's input, from 1. By default it is a short pair that
            sampling has changed.

    >>> from extract import extract_grammar
    >>> str(show_pair(extract_grammar(["(NN tea)"], ["thé"], ["0-0"]))).splitlines()[1]
    '  tree:   tea'
    """
    run = (run if isinstance(run, Run) else Run.load(run)).first_view()
    return PairView.of_run(run, pairs_worth_showing(run, 1)[0] if number is None else number)


def pairs_worth_showing(run: Run, most: int) -> list[int]:
    """The numbers of the first pairs that sampling has changed, of a length that draws well."""
    bitext = run.bitext
    unchanged = np.ones(len(bitext), bool)
    if run.samples:
        same = (run.samples[-1] == ghkm(bitext)).all(axis=1)
        unchanged = np.logical_and.reduceat(same, bitext.trees.start[:-1])
    length = np.maximum(tree_lengths(bitext.trees), np.diff(bitext.strings.start))
    best = np.lexsort((abs(length - _READABLE_WORDS), unchanged))[:most]
    numbers: list[int] = (bitext.position[best] + 1).tolist()
    return numbers
