"""Makes a command of a function, with Click. Its options are declared by its parameters.

A parameter is one of these:

- a type annotated with an `Option` or an `Argument` (see `corpora.declarations`);
- a settings class, which brings all its options and arrives as an instance;
- `**job: Unpack[SomeTypedDict]`, whose keys are options that are None or False unless given.

Every module of this package is searched for commands. Each imports its library inside the
function, which keeps `--help` quick.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar, get_args, get_type_hints

import click

import stsg_cli
from corpora.declarations import ABSENT, Argument, Declaration, is_settings
from corpora.errors import StsgError
from stsg_cli import reference

Function = TypeVar("Function", bound=Callable[..., None])

_DECLARED: dict[str, click.Command] = {}


def command(name: str, without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Declare `stsg NAME`. `without` names fields of its settings that it does not offer."""

    def declare(function: Function) -> Function:
        _DECLARED[name] = Command(name, function, without)
        return function

    return declare


def group(name: str, help: str) -> None:
    """Declare a name that only stands before others, as `tag` does in `stsg tag check`."""
    _DECLARED[name] = click.Group(name, help=help)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status. What the command raises is not caught."""
    app = _app(*arguments[:2])
    try:
        with app.make_context("stsg", list(arguments)) as context:
            app.invoke(context)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.exceptions.Exit as end:
        return end.exit_code
    return 0


def all_commands() -> dict[str, "Command"]:
    _app()
    return {name: x for name, x in sorted(_DECLARED.items()) if isinstance(x, Command)}


class Command(click.Command):
    def __init__(self, name: str, function: Callable[..., None], without: Collection[str]) -> None:
        super().__init__(name, help=inspect.getdoc(function))
        self._function = function
        self._without = without
        self._parameters = dict(_parameters(function))

    @cached_property
    def declarations(self) -> dict[str, Declaration]:
        """A name that stands twice is one option, whose value goes to both places."""
        found: dict[str, Declaration] = {}
        for name, parameter in self._parameters.items():
            brought = parameter.declarations() if is_settings(parameter) else {name: parameter}
            for key, each in brought.items():
                if key not in self._without and found.setdefault(key, each) != each:
                    raise TypeError(f"stsg {self.name} declares {key} in two ways")
        return found

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self.params = [_click_parameter(each) for each in self.declarations.values()]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        given = {
            name: value
            for name, value in ctx.params.items()
            if ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        }
        values = {}
        for name, each in self._parameters.items():
            if is_settings(each):
                values[name] = each.from_values(given)
                continue
            try:
                values[name] = each.check(given[name]) if name in given else each.default
            except StsgError as error:
                raise click.UsageError(str(error), ctx) from None
        self._function(**values)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return reference.usage(self.declarations.values())

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        for heading, rows in reference.sections(self.declarations.values()).items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _parameters(function: Callable[..., None]) -> Iterator[tuple[str, Any]]:
    """Each name, with its settings class or its declaration."""
    for name, parameter in inspect.signature(function).parameters.items():
        hint, default = parameter.annotation, parameter.default
        if parameter.kind is parameter.VAR_KEYWORD:
            for key, kind in get_type_hints(get_args(hint)[0], include_extras=True).items():
                yield key, Declaration.of(key, kind, False if get_args(kind)[0] is bool else None)
        elif is_settings(hint):
            yield name, hint
        else:
            yield (
                name,
                Declaration.of(name, hint, default),
            )


def _click_parameter(each: Declaration) -> click.Parameter:
    """Click only splits the line up and reads the text. Defaults stay with the declarations."""
    required = each.default is ABSENT
    if bool in each.kinds:
        return click.Option([each.name, *reference.spellings(each)], is_flag=True)
    is_list = ... in each.items and not each.option.split

    def read(text: str) -> Any:
        try:
            value = each.parse(text)
        except StsgError as error:
            raise click.UsageError(str(error), click.get_current_context()) from None
        return value[0] if each.items and not each.option.split else value

    kind: Any = click.Choice(each.choices) if each.choices and not each.is_number else read
    if isinstance(each.option, Argument):
        nargs, metavar = -1 if is_list else 1, reference.metavar(each)
        return click.Argument([each.name], required, type=kind, nargs=nargs, metavar=metavar)
    nargs = len(each.items) if each.items and ... not in each.items else 1
    return click.Option(
        [each.name, *each.flags], type=kind, required=required, multiple=is_list, nargs=nargs
    )


class _App(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """`dmv parse` is listed whole, since `dmv` is a command and not a group."""
        if len(args) > 1 and (name := f"{args[0]} {args[1]}") in self.commands:
            args = [name, *args[2:]]
        return super().resolve_command(ctx, args)


@cache
def _app(*words: str) -> click.Group:
    """With at least the command that a line starts with. A module of its name is tried first."""
    names = words[0] if words else "", " ".join(words)
    modules = [module.name for module in pkgutil.iter_modules(stsg_cli.__path__)]
    for module in sorted(modules, key=lambda name: name != names[0]):
        importlib.import_module(f"stsg_cli.{module}")
        if any(isinstance(_DECLARED.get(name), Command) for name in names):
            break
    app = _App(
        help="Bayesian grammar induction, and rule tables for syntax-based machine translation.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, each in _DECLARED.items():
        first, _, rest = name.partition(" ")
        if rest and isinstance(parent := _DECLARED[first], click.Group):
            parent.add_command(each, rest)
        else:
            app.add_command(each, name)
    return click.version_option(package_name="stsg", message="stsg %(version)s")(app)
