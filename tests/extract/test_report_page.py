import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from corpora.demo import write_demo_corpus
from corpora.text import read_lines
from decoder_io.tuning.settings import TuningSettings
from extract.compare.data import Inputs
from extract.compare.job import compare_systems
from extract.compare.report.grammars import before_and_after
from extract.compare.settings import CompareSettings
from extract.job import extract_grammar
from extract.run import Run
from extract.settings import Settings
from stsg.synchronous.derivations import ghkm

HOSTILE = "<script>document.title='run'</script>"
NAME = "<i>$mine$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append((self.tags[-1] if self.tags else "", data.strip()))


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    """Every string ends in a script, and a system's name is markup."""
    folder = tmp_path_factory.mktemp("page")
    write_demo_corpus(folder, train=150, held_out=10)
    train, dev = (
        [f"{line} 的 {HOSTILE}" for line in read_lines(folder / f"{part}.xx.gz")]
        for part in ("train", "dev")
    )
    systems = ["ghkm", f"{NAME}=default:sweeps=3"]
    settings = CompareSettings(systems, tree_side="source", tuning=TuningSettings(1, 5), test=False)
    inputs = Inputs(strings=train, dev_references=[dev])
    report = compare_systems(folder, folder / "out", settings, inputs=inputs, threads=1)
    return folder / "out" / report["page"], report


def check(page, report):
    assert not {"script", "i", "link", "iframe"} & set(page.tags)
    assert len(page.addresses) == 5
    assert all(address.startswith("data:image/svg+xml") for address in page.addresses)
    assert ("title", "Rule tables compared") in page.texts
    assert ("th", NAME) in page.texts
    assert ("text", HOSTILE) in page.texts  # in a drawing
    assert any(tag == "dd" and text.endswith(f"的 {HOSTILE}") for tag, text in page.texts)
    assert page.tags.count("h2") == 6
    assert page.tags.count("svg") == 3
    for system in report["systems"]:
        assert any(text.startswith(f"{system['bleu']:.2f} ±") for _, text in page.texts)


def test_the_page_is_whole_and_needs_no_network(comparison):
    path, report = comparison
    check(Page(path.read_text("utf-8")), report)


def test_a_browser_renders_it_and_tokens_stay_text(comparison, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    path, report = comparison
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}"]
    options += ["--disable-background-networking", "--no-first-run"]
    picture = tmp_path / "page.png"
    command = [browser, *options, f"--screenshot={picture}", "--dump-dom", path.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    check(Page(shown.stdout), report)
    assert picture.stat().st_size > 15_000, "a blank page compresses to less"


def test_the_rules_that_only_one_grammar_has():
    trees, strings = ["(TOP (A a) (B b))"] * 3, ["x y"] * 3
    run = extract_grammar(trees, strings, ["0-0 1-1"] * 3, settings=Settings(method="ghkm"))
    sample = ghkm(run.bitext)
    sample[[2, 5, 8]] = 0  # B lies inside the top rule
    before, after = before_and_after(Run(run.bitext, Settings(), run.reading, [sample], {}))
    assert sorted(before.commonest_not_in(after, 9)) == [
        (3, "(B b)", "y"),
        (3, "(TOP A₀ B₁)", "A₀ B₁"),
    ]
    assert after.commonest_not_in(before, 9) == [(3, "(TOP A₀ (B b))", "A₀ y")]
    assert before.size_shares()["variables"][:3] == pytest.approx([2 / 3, 0, 1 / 3])
    assert after.size_shares()["tree words"][:3] == pytest.approx([0, 1, 0])
