"""The files of a run, which are the same however its grammar was learned."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from stsg.adaptor.model import MODEL_FILE, LexiconEntry, Model
from stsg.adaptor.task import Task
from stsg.adaptor.trees import Brackets, format_trees
from stsg.runs.files import write_lines

SEGMENTATION = "segmentation.txt"
TREES = "trees.txt"
LEXICON = "lexicon.tsv"
PAGE = "report.html"

_SHOWN_ENTRIES = 30
_SHOWN_LINES = 20
_PLOTTED_LABELS = 10


class Summary(NamedTuple):
    """What the report page says of the learning."""

    facts: Mapping[str, str]
    traces: Mapping[str, Sequence[float]]  # named curves, from step 1 on
    axes: tuple[str, str]  # what the steps and the values are


def write_results(
    folder: Path,
    task: Task,
    model: Model,
    segmentation: list[str] | None,
    trees: Callable[[], Iterable[Brackets]],
    compact_trees: bool,
    summary: Summary,
) -> dict[str, Any]:
    """Returns what report.json says of these files and of the corpus."""
    entries = model.lexicon()
    texts: dict[str, tuple[str, Iterable[str]]] = {
        "trees": (TREES, format_trees(trees(), compact_trees)),
        "lexicon": (LEXICON, model.tabulated(entries)),
    }
    if segmentation:
        texts["segmentation"] = SEGMENTATION, segmentation
    if not task.is_topic_model:
        texts["grammar"] = "grammar.lt", model.grammar_lines()
    model.save(folder / MODEL_FILE)
    for name, text in texts.values():
        write_lines(folder / name, text)
    analyses = segmentation or format_trees(trees(), compact=True)
    write_report_page(folder / PAGE, task, model, entries, summary, analyses)
    return {
        "model": MODEL_FILE,
        **{key: name for key, (name, _) in texts.items()},
        "page": PAGE,
        "lines": len(task.corpus.lines),
        "tokens": len(task.corpus.lines.word),
    }


def write_report_page(
    path: Path,
    task: Task,
    model: Model,
    entries: list[LexiconEntry],
    summary: Summary,
    analyses: Iterable[str],
) -> None:
    from stsg.runs.chart import line_chart
    from stsg.runs.page import write_page

    lines = task.corpus.lines
    lexicon = {label: list(some) for label, some in groupby(entries, lambda x: x.label)}
    ranked = {
        label: (range(1, len(entries) + 1), [entry.frequency for entry in entries])
        for label, entries in islice(lexicon.items(), _PLOTTED_LABELS)
    }
    traces = {name: (range(1, len(ys) + 1), ys) for name, ys in summary.traces.items()}
    write_page(
        path,
        __package__,
        "report.html",
        title="Adaptor grammar",
        facts={
            "Grammar": task.grammar.source,
            "Corpus": f"{task.corpus.source}: {len(lines):,} lines, {len(lines.word):,} tokens",
            **summary.facts,
        },
        trace_name=summary.axes[1],
        trace=line_chart(traces, *summary.axes),
        ranks=ranked and line_chart(ranked, "rank", "frequency", log_axes=True),
        lexicon={
            label: (len(entries), entries[:_SHOWN_ENTRIES]) for label, entries in lexicon.items()
        },
        spelled=model.spelled,
        analyses=list(islice(filter(None, analyses), _SHOWN_LINES)),
    )
