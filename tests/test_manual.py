"""The manual's examples run as written, after the README's `stsg demo`."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corpora import write_demo_corpus
from extract import extract_grammar

DOCS = Path(__file__).parents[1] / "docs"
# The page on TAGs has a test of its own, which also checks what is printed.
PAGES = [
    page.name
    for page in sorted(DOCS.glob("*.md"))
    if re.search("^```(sh|python)", page.read_text("utf-8"), re.MULTILINE) and page.stem != "tag"
]
USE_A_RUN = ["compare.md", "decoders.md", "extending.md", "scale.md", "translation.md"]
TAGGED = [[("DT", 2), ("NN", 3), ("VBD", 0)], [("NN", 2), ("VBD", 0), ("DT", 4), ("NN", 2)]]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The demo's corpus, and the files that the pages take to be the reader's own."""
    folder = tmp_path_factory.mktemp("manual")
    demo = write_demo_corpus(folder / "stsg-demo/corpus", train=100, held_out=10)
    shutil.copytree(demo.trees.parent, folder / "data")
    for path in demo.trees.parent.glob("*.gz"):
        (folder / path.stem.replace(".xx", ".zh")).write_bytes(gzip.decompress(path.read_bytes()))
    for name in ("gold.txt", "text.txt", "new.txt"):
        (folder / name).write_text("look at the dog\nthe dog\nlook\n")
    conll = "\n".join(
        "".join(
            f"{n}\tword\t_\t_\t{tag}\t_\t{head}\tdep\t_\t_\n"
            for n, (tag, head) in enumerate(sentence, 1)
        )
        for sentence in TAGGED
    )
    for name in ("train", "test", "tagged"):
        (folder / f"{name}.conllu").write_text(conll)
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(inputs, tmp_path, page):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    if page in USE_A_RUN:
        files = (tmp_path / f"train.{suffix}" for suffix in ("tree", "zh", "align"))
        extract_grammar(*files, tmp_path / "run", threads=1)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    text = (DOCS / page).read_text(encoding="utf-8")
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *DOCS.glob("*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
