"""The command line is what the declarations say, and so are the help and the manual."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Unpack

import click
import pytest

from corpora.declarations import COMMAS, Argument, Option, Options
from corpora.errors import StsgError
from stsg.runs.options import JobOptions, Output
from stsg_cli import reference
from stsg_cli.commands import Command, all_commands, run

ROOT = Path(__file__).parents[2]
PACKAGES = ["stsg_cli", "extract", "decoder_io", "stsg", "corpora"]
# These spell the command lines of other programs.
FOREIGN = ("decoder_io/drivers/", "decoder_io/formats/")
FOREIGN_FLAGS = ["--memory-limit", "--text"]  # Dask's and IRSTLM's
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")


@dataclass(frozen=True)
class Example(Options):
    mode: Annotated[Literal["a", "b"], Option("Mode.")] = "a"
    alpha: Annotated[float | Literal["fit"], Option("Alpha.", low=0)] = 1.0
    seeds: Annotated[
        tuple[int, ...], Option("Seeds.", flags=("--seeds", "--seed"), split=COMMAS)
    ] = ()
    family: Annotated[tuple[str, ...], Option("Family.")] = ()
    prior: Annotated[tuple[float, float], Option("Prior.")] = (1.0, 1.0)
    swap: Annotated[bool, Option("Swap.")] = True
    learn: Annotated[bool | None, Option("Learn.")] = None
    secret: Annotated[int, Option("Not offered.")] = 0


def parse(line):
    found = {}

    def example(
        text: Annotated[str, Argument("Text.")] = "-",
        more: Annotated[tuple[str, ...], Argument()] = (),
        *,
        output: Output,
        settings: Example,
        **job: Unpack[JobOptions],
    ):
        found.update(job, text=text, more=more, output=output, settings=settings)

    Command("example", example, ["secret"]).main(line.split(), standalone_mode=False)
    return found


def test_what_is_not_given_has_its_default():
    assert parse("-o out") == {
        "text": "-",
        "more": (),
        "output": Path("out"),
        "settings": Example(),
        "threads": None,
        "overwrite": False,
    }


def test_each_type_has_its_spelling():
    found = parse(
        "--mode=b --alpha fit a --seed 1,2 --family A --family B --prior 2 3 --no-swap --learn b c "
        "--output out --threads 2 --overwrite"
    )
    assert found.pop("settings") == Example("b", "fit", (1, 2), ("A", "B"), (2, 3), False, True)
    assert found == {
        "text": "a",
        "more": ("b", "c"),
        "output": Path("out"),
        "threads": 2,
        "overwrite": True,
    }
    assert parse("-o out --no-learn")["settings"].learn is False


@pytest.mark.parametrize(
    "line", ["", "-o o --mode c", "-o o --seeds 1,x", "-o o --threads 0", "-o o --secret 1"]
)
def test_a_malformed_line_is_a_usage_error(line):
    with pytest.raises(click.UsageError):
        parse(line)


def test_settings_refuse_their_own_values():
    with pytest.raises(StsgError, match="--alpha must be at least 0"):
        parse("-o out --alpha -1")


def flags_of(command):
    return {
        flag
        for each in command.declarations.values()
        if not isinstance(each.option, Argument)
        for spelling in reference.spellings(each)
        for flag in spelling.split("/")
    }


@pytest.mark.parametrize("name", all_commands())
def test_a_command_s_help_names_only_its_own_options(name, capsys):
    command = all_commands()[name]
    assert run([*name.split(), "--help"]) == 0
    assert capsys.readouterr().out.startswith(f"Usage: stsg {name} ")
    rows = reference.sections(command.declarations.values()).values()
    assert set(FLAG.findall(f"{command.help} {list(rows)}")) <= flags_of(command)


def test_every_option_that_the_source_names_exists():
    known = {"--help", "--version", *FOREIGN_FLAGS}.union(*map(flags_of, all_commands().values()))
    unknown = [
        f"{path}:{node.lineno}: {flag}"
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        if not path.relative_to(ROOT).as_posix().startswith(FOREIGN)
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in FLAG.findall(node.value)
        if flag not in known and flag != "--no"  # the start of an opposite flag
    ]
    assert not unknown


def test_the_manual_s_page_of_options_is_current():
    page = (ROOT / "docs/options.md").read_text("utf-8")
    remedy = "run: python -m stsg_cli.reference > docs/options.md"
    assert page == reference.manual_page() + "\n", remedy
