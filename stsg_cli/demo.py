"""`stsg demo`."""

import shlex
from pathlib import Path

from stsg.runs.options import Output, Overwrite, Quiet
from stsg_cli.commands import command
from stsg_cli.compare import print_scores
from stsg_cli.terminal import progress_display


@command("demo")
def demo(
    output: Output = Path("stsg-demo"), overwrite: Overwrite = False, quiet: Quiet = False
) -> None:
    """Run the whole job on a small generated corpus. It needs no data and no network."""
    from extract.demo import run_demo

    with progress_display(quiet) as progress:
        report = run_demo(output, overwrite=overwrite, progress=progress)
    print_scores(report, output)
    print(f"Corpus: {output / 'corpus'}, generated from a model-written grammar; not real text")
    print(f"Table:  {output / report['table']}")
    print(f"Model:  {output / report['model']}, trained on the raw text with no parser")
    source, translation = report["example"]
    print(f"\n    echo {shlex.quote(source)} | stsg translate {output / report['model']}")
    print(f"    {translation}")
