"""`stsg tag`: stochastic tree-adjoining grammars."""

import csv
import gc
import json
import logging
import math
import sys
from collections.abc import Callable, Iterator
from decimal import MIN_EMIN, Context, Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from corpora.declarations import Argument, Option
from corpora.errors import InputError
from corpora.options import Encoding
from stsg import tag
from stsg.runs.options import OutputFile, Overwrite, Quiet, Seed, Threads
from stsg.runs.sizes import parse_size
from stsg.tag.settings import (
    MAX_SAMPLED_TREES,
    MEMORY_BYTES,
    SEED,
    InductionSettings,
    TrainingSettings,
)
from stsg_cli.commands import command, group
from stsg_cli.terminal import progress_display

if TYPE_CHECKING:
    from stsg.tag.reader import Probability

Result = TypeVar("Result")

GrammarFile = Annotated[str, Argument("A grammar in TOML.")]
Lines = Annotated[str, Argument("Words, a sentence to a line; - is standard input.", "INPUT")]
Log = Annotated[bool, Option("Print natural logarithms.")]
Json = Annotated[bool, Option("Print JSON.", flags=("--json",))]
Memory = Annotated[str, Option("The most that one chart may take.", "SIZE")]

_MEMORY = f"{MEMORY_BYTES >> 30}G"

group("tag", "Stochastic tree-adjoining grammars as language models.")


@command("tag check")
def check(grammar: GrammarFile, as_json: Json = False) -> None:
    """Report consistency, total mass and useless trees."""
    found = _lasting(lambda: tag.check(grammar))
    if as_json:
        print(json.dumps(found._asdict(), ensure_ascii=False))
        return
    note = " (critical: derivations have no mean size)" if found.critical else ""
    print(f"spectral radius: {found.spectral_radius:.13g}{note}")
    print(f"consistent: {'yes' if found.consistent else 'no'}")
    print(f"mass: {found.mass!r}")
    for tree, reason in found.useless_trees.items():
        print(f"useless tree {tree}: {reason}")


@command("tag prefix")
def prefix(
    grammar: GrammarFile,
    lines: Lines = "-",
    log: Log = False,
    memory: Memory = _MEMORY,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the probability that a sentence begins with each line."""
    model = _model(grammar, memory)
    reader = model.reader()
    for value in _each(model, lines, encoding, lambda line: reader.seek(line).prefix):
        print(_number(value, log), flush=True)


@command("tag inside")
def inside(
    grammar: GrammarFile,
    lines: Lines = "-",
    log: Log = False,
    memory: Memory = _MEMORY,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the probability of each line as a whole sentence."""
    model = _model(grammar, memory)
    reader = model.reader()
    for value in _each(model, lines, encoding, lambda line: reader.seek(line).sentence):
        print(_number(value, log), flush=True)


@command("tag next")
def next_word(
    grammar: GrammarFile,
    lines: Lines = "-",
    top: Annotated[int | None, Option("Only the likeliest words.", low=1)] = None,
    memory: Memory = _MEMORY,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the distribution of what follows each line, as JSON."""
    model = _model(grammar, memory)
    for words, end in _each(model, lines, encoding, model.predict):
        shown = {"words": dict(list(words.items())[:top]), "end": end}
        print(json.dumps(shown, ensure_ascii=False), flush=True)


@command("tag surprisal")
def surprisal(
    grammar: GrammarFile, lines: Lines = "-", memory: Memory = _MEMORY, encoding: Encoding = "utf-8"
) -> None:
    """Print a table of each word's surprisal, in bits."""
    model = _model(grammar, memory)
    reader = model.reader()
    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    table.writerow(["line", "position", "word", "bits"])
    results = _each(model, lines, encoding, lambda line: reader.seek(line).surprisals())
    for number, surprisals in enumerate(results, 1):
        rows = zip([*reader.words, "</s>"], surprisals, strict=True)
        table.writerows((number, position, *row) for position, row in enumerate(rows, 1))
        sys.stdout.flush()


@command("tag perplexity")
def perplexity(
    grammar: GrammarFile, lines: Lines = "-", memory: Memory = _MEMORY, encoding: Encoding = "utf-8"
) -> None:
    """Print the perplexity, counting sentence ends as words."""
    from stsg.tag.language_model import perplexity_of

    model = _model(grammar, memory)
    results = list(_each(model, lines, encoding, model.surprisals))
    _warn_of_impossible([n for n, bits in enumerate(results, 1) if math.inf in bits], "have")
    print(perplexity_of([bits for surprisals in results for bits in surprisals]))


@command("tag parse")
def parse(
    grammar: GrammarFile,
    lines: Lines = "-",
    trees: Annotated[bool, Option("Print derived trees instead.")] = False,
    log: Annotated[bool, Option("Add a tab and the log probability.")] = False,
    memory: Memory = _MEMORY,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the best derivation of each line, or a blank line."""
    from corpora.text import split_tokens
    from stsg.tag.trees import format_tree, with_words

    model = _model(grammar, memory)
    for line, best in _each(
        model, lines, encoding, lambda line: (line, model.best_derivation(line))
    ):
        fields: list[object] = []
        if best:
            nodes = with_words(best.derived_nodes(model.grammar), split_tokens(line))
            fields = [format_tree(nodes) if trees else best]
            fields += [best.log_probability(model.grammar)] if log else []
        print(*fields, sep="\t", flush=True)


@command("tag sample")
def sample(
    grammar: GrammarFile,
    count: Annotated[int, Option("How many.", low=0, flags=("--count", "-n"))] = 10,
    derivations: Annotated[bool, Option("Print derivations.")] = False,
    seed: Seed = SEED,
    max_trees: Annotated[
        int, Option("Draw again when a derivation has more trees.", low=1)
    ] = MAX_SAMPLED_TREES,
) -> None:
    """Print random sentences."""
    model = _model(grammar, _MEMORY)
    for derivation in model.sample(count, seed, max_trees):
        print(derivation if derivations else " ".join(derivation.words(model.grammar)))


@command("tag train")
def train(
    *,
    grammar: GrammarFile,
    output: Annotated[Path, Option("The grammar to write.", "FILE", flags=("--output", "-o"))],
    derivations: Annotated[str | None, Option("Derivations, one to a line.", "FILE")] = None,
    sentences: Annotated[str | None, Option("Plain sentences, one to a line.", "FILE")] = None,
    settings: TrainingSettings,
    threads: Threads = None,
    memory: Memory = _MEMORY,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Estimate probabilities from derivations, sentences or both."""
    with progress_display(quiet) as progress:
        trained = tag.train(
            grammar,
            derivations or (),
            sentences or (),
            settings,
            output=output,
            overwrite=overwrite,
            memory=parse_size(memory),
            threads=threads,
            encoding=encoding,
            progress=progress,
        )
    _warn_of_impossible(trained.skipped, "were skipped for having")
    done = len(trained.objective) - 1
    print(f"wrote {output}: log-likelihood {trained.objective[-1]!r} after {done} iterations")


@command("tag induce")
def induce(
    treebank: Annotated[str, Argument("Trees, with function tags if they have any.")],
    settings: InductionSettings,
    output: OutputFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Extract a smoothed, lexicalised TAG from a treebank."""
    grammar = _lasting(lambda: tag.induce(treebank, output, settings=settings, overwrite=overwrite))
    if output is None:
        print(tag.format_grammar(grammar), end="")


@command("tag convert")
def convert(
    source: Annotated[
        str, Argument("A PCFG in NLTK's notation, or fragments with probabilities.", "FILE")
    ],
    output: OutputFile = None,
    start: Annotated[
        str | None, Option("The start symbol.", "LABEL", default="the first rule's")
    ] = None,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Write a PCFG or a tree-substitution grammar as a TAG."""
    grammar = tag.convert_file(source, start, encoding, output=output, overwrite=overwrite)
    if output is None:
        print(tag.format_grammar(grammar), end="")


def _model(grammar: str, memory: str) -> "tag.LanguageModel":
    return _lasting(lambda: tag.LanguageModel(grammar, parse_size(memory)))


def _lasting(make: Callable[[], Result]) -> Result:
    """Make a grammar's many objects, which live to the end."""
    gc.disable()
    try:
        made = make()
        cycle: list[object] = [made]  # once frozen, it is neither searched nor freed
        cycle.append(cycle)
        return made
    finally:
        gc.freeze()
        gc.enable()


def _each(
    model: "tag.LanguageModel", source: str, encoding: str, work: Callable[[str], Result]
) -> Iterator[Result]:
    from corpora.text import source_name
    from stsg.tag.reader import read_sentence_lines

    for number, line in enumerate(read_sentence_lines(source, encoding, model.grammar), 1):
        try:
            yield work(line)
        except tag.TooLongError as error:
            raise InputError(source_name(source), number, str(error)) from None


def _number(value: "Probability", log: bool) -> str:
    """What is too small for a double is still printed in full, as in 1.5e-400."""
    if log or not value.mantissa or float(value) >= sys.float_info.min:
        return repr(value.log if log else float(value))
    context = Context(prec=17, Emin=MIN_EMIN)
    return f"{context.multiply(Decimal(value.mantissa), context.power(2, value.exponent)):e}"


def _warn_of_impossible(lines: list[int], verb: str) -> None:
    if lines:
        logging.getLogger(__name__).warning(
            "%d sentence(s) %s probability 0; the first is line %d", len(lines), verb, lines[0]
        )
