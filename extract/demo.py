"""The whole job on a small generated corpus."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from corpora.demo import LANGUAGE, RAW_FOLDER, write_demo_corpus
from corpora.text import read_lines
from decoder_io.model import Model
from extract.compare.data import Inputs
from extract.compare.job import compare_in, open_comparison
from extract.compare.settings import CompareSettings
from extract.exporting import export_grammar
from extract.train import train_model
from stsg.runs.files import atomic_file
from stsg.runs.job import Job, is_finished, read_report
from stsg.runs.progress import Progress, silent

_SETTINGS = CompareSettings(systems=("ghkm-minimal", "ghkm", "default"), tree_side="source")


def run_demo(
    output: str | Path, *, overwrite: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    """Compare GHKM with the sampler, train on raw text and translate. Returns the report.

    Args:
        output: The comparison's folder. It also gets the corpus, in `corpus`; the sampled table
            for Moses, in `moses`; and the model of the raw text, in `model`.
        overwrite: Whether to start afresh. Otherwise, what the folder holds is not made again.
        progress: Is told of each stage.

    >>> run_demo("stsg-demo")["model"]  # doctest: +SKIP
    'model'
    """
    with TemporaryDirectory() as temporary:
        corpus = Path(temporary)
        write_demo_corpus(corpus)
        inputs = Inputs().filled_from(corpus, _SETTINGS.tree_side, _SETTINGS.corpus, LANGUAGE)
        with open_comparison(output, _SETTINGS, inputs, overwrite) as job:
            facts = compare_in(job, _SETTINGS, inputs, None, True, progress)
            _keep_corpus(job, corpus)
            run, moses, model = map(job.keep, (facts["systems"][-1]["run"], "moses", "model"))
            assert run and moses and model  # noqa: PT018
            if not is_finished(moses):
                export_grammar(run, moses, overwrite=True, progress=progress)
            exported = read_report(moses)
            facts |= {"table": f"moses/{exported['table']}", "rule_types": exported["rule_types"]}
            example = _train_and_translate(corpus, model, progress)
            return job.finish(facts | {"model": "model", "example": example})


def _keep_corpus(job: Job, corpus: Path) -> None:
    for path in sorted(corpus.rglob("*.*")):
        copy = job.keep(f"corpus/{path.relative_to(corpus).as_posix()}")
        if copy and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(copy) as file:
                file.write(path.read_bytes())


def _train_and_translate(corpus: Path, model: Path, progress: Progress) -> list[str]:
    """A test sentence, and its translation into English."""

    def raw(part: str, language: str) -> Path:
        return corpus / RAW_FOLDER / f"{part}.{language}"

    if not is_finished(model):
        train_model(
            raw("train", LANGUAGE),
            raw("train", "en"),
            model,
            tune_source=raw("dev", LANGUAGE),
            tune_target=raw("dev", "en"),
            progress=progress,
        )
    sentence = next(read_lines(raw("test", LANGUAGE)))
    return [sentence, *Model.load(model).translate([sentence])]
