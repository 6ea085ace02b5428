"""`stsg adaptor` and its commands."""

import json
from pathlib import Path
from typing import Annotated, Unpack

from corpora.declarations import COMMAS_OR_BLANKS, Argument, Option
from corpora.errors import StsgError
from corpora.options import Encoding
from stsg.adaptor.settings import (
    CHECKPOINT_EVERY,
    MARKER,
    MORPHOLOGY_CHECKPOINT_EVERY,
    READY_GRAMMARS,
    Characters,
    CompactTrees,
    InputOptions,
    MorphologySettings,
    SamplerSettings,
    Segment,
)
from stsg.adaptor.variational import settings as variational_settings
from stsg.runs.options import CheckpointEvery, Output, Quiet, ResumableJobOptions, Threads
from stsg_cli.commands import command, group
from stsg_cli.terminal import print_lines, progress_display

GrammarFile = Annotated[
    str,
    Argument(f"A file in py-cfg's or NLTK's notation, or one of: {', '.join(READY_GRAMMARS)}."),
]
CorpusFile = Annotated[str, Argument("A string on each line, with blanks between tokens.")]
RunFolder = Annotated[Path, Argument("The folder of a finished run.")]

group("adaptor", "Adaptor grammars: word segmentation, morphology, topics.")


@command("adaptor sample")
def sample(
    grammar: GrammarFile,
    corpus: CorpusFile,
    output: Output,
    options: InputOptions,
    settings: SamplerSettings,
    checkpoint_every: CheckpointEvery = CHECKPOINT_EVERY,
    quiet: Quiet = False,
    **job: Unpack[ResumableJobOptions],
) -> None:
    """Learn an adaptor grammar from a corpus, by Markov chain Monte Carlo."""
    from stsg.adaptor import sampling

    with progress_display(quiet) as progress:
        run = sampling.sample(
            grammar,
            corpus,
            output,
            settings=settings,
            options=options,
            checkpoint_every=checkpoint_every,
            progress=progress,
            **job,
        )
    _print_files(output, bool(run.segmentation))


@command("adaptor variational")
def variational(
    grammar: GrammarFile,
    corpus: CorpusFile,
    output: Output,
    options: InputOptions,
    settings: variational_settings.VariationalSettings,
    checkpoint_every: CheckpointEvery = variational_settings.CHECKPOINT_EVERY,
    quiet: Quiet = False,
    **job: Unpack[ResumableJobOptions],
) -> None:
    """Learn an adaptor grammar, even a recursive one, by variational inference."""
    from stsg.adaptor.variational.job import fit_variational

    with progress_display(quiet) as progress:
        run = fit_variational(
            grammar,
            corpus,
            output,
            settings=settings,
            options=options,
            checkpoint_every=checkpoint_every,
            progress=progress,
            **job,
        )
    _print_files(output, bool(run.segmentation))


@command("adaptor morphology")
def morphology(
    words: Annotated[str, Argument("A list of words, with or without counts, or running text.")],
    output: Output,
    settings: MorphologySettings,
    affixes: Annotated[
        str | None, Option("Known affixes, as un- and -ing, or as MorphAGram lists them.", "FILE")
    ] = None,
    examples: Annotated[str | None, Option("Segmented words, or a gold file.", "FILE")] = None,
    checkpoint_every: CheckpointEvery = MORPHOLOGY_CHECKPOINT_EVERY,
    quiet: Quiet = False,
    **job: Unpack[ResumableJobOptions],
) -> None:
    """Learn a language's prefixes, stems and suffixes, and split its words."""
    from stsg.adaptor.morphology.job import learn_morphology

    with progress_display(quiet) as progress:
        learn_morphology(
            words,
            output,
            affixes=affixes,
            examples=examples,
            settings=settings,
            checkpoint_every=checkpoint_every,
            progress=progress,
            **job,
        )
    _print_files(output, is_segmented=True)


def _print_files(folder: Path, is_segmented: bool) -> None:
    from stsg.adaptor import outputs

    written = [outputs.SEGMENTATION] if is_segmented else []
    for name in [*written, outputs.TREES, outputs.LEXICON, outputs.PAGE]:
        print(folder / name)


@command("adaptor parse")
def parse(
    run: RunFolder,
    text: Annotated[str, Argument("A file; - is standard input.")] = "-",
    segment: Segment = (),
    is_text: Annotated[
        bool, Option("Split each word of running text, and keep the rest.", flags=("--text",))
    ] = False,
    marker: Annotated[
        str | None,
        Option("With --text, what ends a morph, before a space.", "TEXT", default=MARKER),
    ] = None,
    trees: Annotated[
        bool, Option("Write trees, as a run with nothing to segment by does.")
    ] = False,
    compact_trees: CompactTrees = False,
    characters: Characters = False,
    probabilities: Annotated[
        bool, Option("Start each line with its natural log-probability.")
    ] = False,
    encoding: Encoding = InputOptions.encoding,
    threads: Threads = None,
) -> None:
    """Analyse new text with a stored run, a line for each line."""
    from stsg.adaptor.model import load_model

    if is_text and (trees or compact_trees or probabilities):
        raise StsgError("--text writes text, without trees or probabilities")
    if marker is not None and not is_text:
        raise StsgError("--marker goes with --text")
    model = load_model(run)
    if is_text:
        marker = MARKER if marker is None else marker
        print_lines(
            model.split_text(
                text, marker=marker, segment=segment, encoding=encoding, threads=threads
            )
        )
        return
    trees = trees or compact_trees or not (segment or model.options.segment)
    analyses = model.parse(
        text,
        segment=segment,
        trees=trees,
        characters=characters,
        encoding=encoding,
        threads=threads,
    )
    print_lines(
        (f"{each.log_prob:.6f}\t" if probabilities and each.segments else "")
        + (each.bracketed(compact_trees) if trees else " ".join(each.segments))
        for each in analyses
    )


@command("adaptor lexicon")
def lexicon(
    run: RunFolder,
    label: Annotated[
        tuple[str, ...],
        Option("Only these adapted symbols.", "LABEL,..", split=COMMAS_OR_BLANKS, default="all"),
    ] = (),
) -> None:
    """List the yields that a run learned, with their counts."""
    from stsg.adaptor.model import load_model

    print_lines(list(load_model(run).lexicon_lines(label)))


@command("adaptor score")
def score(
    gold: Annotated[str, Argument("The right segmentation, or a shared task's gold file.")],
    predicted: Annotated[str, Argument("The one to judge, or -.")],
    as_json: Annotated[bool, Option("Write JSON.", flags=("--json",))] = False,
    encoding: Annotated[str, Option("GOLD's encoding.", "NAME")] = InputOptions.encoding,
) -> None:
    """Give token, boundary and lexicon precision, recall and F1."""
    from stsg.adaptor import scoring

    scores = scoring.score(gold, predicted, encoding=encoding)._asdict()
    if as_json:
        print(json.dumps({name: each._asdict() for name, each in scores.items()}))
        return
    print(f"{'':8}  precision  recall      F1")
    for name, each in scores.items():
        print(f"{name:8}  {each.precision:9.4f}  {each.recall:6.4f}  {each.f1:6.4f}")


@command("adaptor grammar")
def show_grammar(name: Annotated[str, Argument("A ready grammar.")]) -> None:
    """Print a ready grammar, as a start for one of your own."""
    from stsg.adaptor.ready import editable_text

    if name not in READY_GRAMMARS or name == "topics":
        names = ", ".join(each for each in READY_GRAMMARS if each != "topics")
        raise StsgError(f"the ready grammars that can be printed are {names}")
    print(editable_text(name), end="")
