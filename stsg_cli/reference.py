"""Describes options, for `--help` and for the manual.

python -m stsg_cli.reference > docs/options.md
"""

from collections.abc import Iterable

from corpora.declarations import ABSENT, Argument, Declaration

_INTRODUCTION = """\
# Commands and options

This page is what `stsg COMMAND --help` prints. In Python, an option is the field or keyword of the
same name: `--max-words 5` is `TableOptions(max_words=5)`. The page is generated from the options'
declarations, by `python -m stsg_cli.reference > docs/options.md`.
"""


def spellings(each: Declaration) -> list[str]:
    """A flag that is not simply off by default has an opposite."""
    if bool in each.kinds and each.default is not False:
        return [f"{each.flags[0]}/--no-{each.flags[0][2:]}", *each.flags[1:]]
    return list(each.flags)


def metavar(each: Declaration) -> str:
    if each.option.metavar or isinstance(each.option, Argument):
        return each.option.metavar or each.name.upper()
    number = ["N"] if int in each.kinds else ["X"] if float in each.kinds else []
    return "|".join(number + each.choices) or ("" if bool in each.kinds else "TEXT")


def usage(declarations: Iterable[Declaration]) -> list[str]:
    arguments = [x for x in declarations if isinstance(x.option, Argument) and x.option.help]
    return [
        "[OPTIONS]",
        *(metavar(x) if x.default is ABSENT else f"[{metavar(x)}]" for x in arguments),
    ]


def sections(declarations: Iterable[Declaration]) -> dict[str, list[tuple[str, str]]]:
    """How each is written and what it does, under the headings that have any."""
    found: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
    for each in declarations:
        if not isinstance(each.option, Argument):
            written = f"{', '.join(spellings(each))} {metavar(each)}".rstrip()
            found["Options"].append((written, _description(each)))
        elif each.option.help:
            found["Arguments"].append((metavar(each), _description(each)))
    return {heading: rows for heading, rows in found.items() if rows}


def _description(each: Declaration) -> str:
    default = each.option.default or _default(each)
    notes = ["required" if each.default is ABSENT else default and f"default: {default}"]
    if each.option.high is not None and each.option.high < 1e9:  # a greater one only guards sums
        notes.append(each.range)
    return " ".join([each.option.help, *(f"[{note}]" for note in notes if note)])


def _default(each: Declaration) -> str:
    if each.default is None or each.default is False or each.default is ABSENT:
        return ""
    if each.items:
        return ("," if each.option.split else " ").join(map(str, each.default))
    return "on" if each.default is True else str(each.default)


def manual_page() -> str:
    from stsg_cli.commands import all_commands

    commands = all_commands()
    contents = ", ".join(f"[{name}](#stsg-{name.replace(' ', '-')})" for name in commands)
    lines = [_INTRODUCTION, contents]
    for name, command in commands.items():
        declarations = command.declarations.values()
        lines += ["", f"## stsg {name}", "", f"    stsg {name} {' '.join(usage(declarations))}"]
        lines += ["", command.help or "", "", "| | |", "|---|---|"]
        for rows in sections(declarations).values():
            cells = ([f"`{written}`", description] for written, description in rows)
            lines += ["| " + " | ".join(x.replace("|", r"\|") for x in row) + " |" for row in cells]
    return "\n".join(lines)


if __name__ == "__main__":
    print(manual_page())
