"""Models that release 0.1.0 made of model-written text. Its runs are tested with their jobs."""

from pathlib import Path

from decoder_io.model import Model
from stsg import adaptor, dmv

STORED = Path(__file__).with_name("stored_version_1")


def test_a_translation_model_translates():
    trees = ["(S (NP (NNS cats)) (VP (VBP bark)))"]
    assert list(Model.load(STORED / "model").translate(trees)) == ["chats aboient"]


def test_a_variational_model_segments_as_it_did():
    lines = (STORED / "variational/segmentation.txt").read_text().splitlines()
    analyses = adaptor.load_model(STORED / "variational").parse(lines)
    assert [" ".join(each.segments) for each in analyses] == lines


def test_a_dependency_model_parses_as_it_did():
    rows = [line.split("\t") for line in (STORED / "dmv/parsed.conllu").read_text().splitlines()]
    tags, heads = zip(*((row[4], int(row[6])) for row in rows if len(row) > 1), strict=True)
    assert tuple(dmv.load_model(STORED / "dmv").parse([tags])[0].heads) == heads
