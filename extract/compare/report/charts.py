"""The page's charts, each as a `data:` address."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from extract.compare.report.grammars import LARGEST_SIZE, MinimalGrammar
from stsg.runs.page import figure_address

_BLUE, _GREY = "#1f5fa8", "#9aa4b2"
_LONGEST_NAME = 28


def score_chart(summary: list[dict[str, Any]], baseline: str) -> str:
    figure = Figure(figsize=(5.6, 0.8 + 0.36 * len(summary)), layout="constrained")
    axes = figure.add_subplot(xlabel="BLEU, with its 95% interval")
    rows = range(len(summary))
    bleu, interval = ([system[key] for system in summary] for key in ("bleu", "bleu_interval"))
    axes.errorbar(bleu, rows, xerr=interval, fmt="o", color=_BLUE, capsize=3)
    names = [system["name"] for system in summary]
    axes.axvline(bleu[names.index(baseline)], color=_GREY, linestyle=":", zorder=0)
    short = [n if len(n) <= _LONGEST_NAME else f"…{n[1 - _LONGEST_NAME :]}" for n in names]
    axes.set_yticks(rows, short, parse_math=False)
    axes.set_ylim(len(summary) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    return figure_address(figure)


def size_charts(grammars: Mapping[str, MinimalGrammar]) -> dict[str, str]:
    """For each measure of a rule's size, two grammars' shares side by side."""
    shares = {name: grammar.size_shares() for name, grammar in grammars.items()}
    sizes = np.arange(LARGEST_SIZE + 1)
    charts = {}
    for measure in next(iter(shares.values())):
        figure = Figure(figsize=(3.3, 2.5), layout="constrained")
        axes = figure.add_subplot(xlabel=f"{measure} in a rule", ylabel="% of rule uses")
        for name, offset, colour in zip(shares, (-0.2, 0.2), (_GREY, _BLUE), strict=True):
            axes.bar(sizes + offset, 100 * shares[name][measure], 0.4, color=colour, label=name)
        axes.set_xticks(sizes, [*map(str, sizes[:-1]), f"{LARGEST_SIZE}+"])
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        charts[measure] = figure_address(figure)
    return charts
