"""The options that shape a table, and the closing summary of the commands that write one."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from extract import settings

Format = Annotated[settings.TableFormat, Option("--format", help="The table's format.")]
TreeSide = Annotated[
    settings.TreeSide,
    Option(help="target writes a string-to-tree table, and source a tree-to-string one."),
]
Compose = Annotated[
    int | None,
    Option(metavar="N", help="Join up to N rules into one; 1 keeps every rule minimal."),
]
MaxVariables = Annotated[int, Option(metavar="N", help="The most variables in a joined rule.")]
MaxWords = Annotated[int, Option(metavar="N", help="The most words on a joined rule's side.")]
GhkmWeight = Annotated[
    float | None, Option(metavar="X", help="GHKM's share of each count; samples have the rest.")
]
Scores = Annotated[
    settings.Scores | None, Option(help="plain gives relative frequencies, as minimal rules get.")
]
Size = Annotated[
    str | None,
    Option(
        metavar="X|auto|all",
        help="Keep X times as many rules as GHKM has, the most useful ones.",
    ),
]
MinCount = Annotated[float, Option(metavar="X", help="Drop rules of lower mean count.")]
MaxTranslations = Annotated[
    int | None, Option(metavar="N", help="Keep N rules for each source side; 0 keeps all.")
]
Learn = Annotated[
    bool | None,
    Option(
        "--learn/--no-learn",
        help="Tree-to-string: add a feature learned by translating the training pairs.",
    ),
]
Filter = Annotated[
    str | None,
    Option("--filter", metavar="TEST_INPUT", help="Keep only the rules that can match this input."),
]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="Stay within this much memory, such as 4G.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]


def number_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def options_from(given: dict[str, Any]) -> settings.TableOptions:
    """From a command's arguments, by name."""
    given = given | {"size": number_or_word(given["size"])}
    return settings.TableOptions(**settings.fields_of(settings.TableOptions, given))


def print_summary(report: dict[str, Any], folder: Path) -> None:
    from corpora.reading import describe_skips

    lines = [f"pairs:  {report['pairs_used']:,} used, {report['pairs_skipped']:,} skipped"]
    lines += [f"        {line}" for line in describe_skips(report["skipped"])]
    if sweeps := report["sweeps"]:
        seconds = sum(sweep["seconds"] for sweep in sweeps)
        lines.append(
            f"sweeps: {len(sweeps)} in {seconds:.1f} s, log P {sweeps[-1]['log_prob']:,.1f}"
        )
    kept = f", {report['rules_written']:,} written" * (
        report["rules_written"] != report["rule_types"]
    )
    lines += [f"rules:  {report['rule_types']:,}{kept}", f"table:  {folder / report['table']}"]
    print(*lines, sep="\n")
