import html
import re
from collections import Counter

import pytest

from benchmarks.peers import PlainCorpus, moses_extract
from corpora.text import read_lines
from extract.job import extract_grammar
from extract.settings import Settings, TableOptions
from extract.table.building import build_table
from tests.examples import rule_counts


def parse(line):
    """A line of `extract-ghkm --TreeFragments`, as the oracle's form of rule."""
    source, target, links = (side.split(" ") for side in line.split(" ||| ")[:3])
    variables = [at for at, leaf in enumerate(target) if leaf.startswith("[X][")]
    leaf_of = dict(map(int, link.split("-")) for link in links if link)
    string = [
        variables.index(leaf_of[at]) if symbol.startswith("[X][") else html.unescape(symbol)
        for at, symbol in enumerate(source[:-1])
    ]
    stack = [[]]
    for token in re.findall(r"[][]|[^][ ]+", line.partition("{{Tree ")[2].rpartition("}}")[0]):
        if token == "[":
            stack.append([])
        elif token == "]":
            stack[-2].append(tuple(stack.pop()))
        else:
            stack[-1].append(html.unescape(token))
    return stack[0][0], tuple(string)


@pytest.mark.parametrize("name", ["everyday-zh", "kyoto-ja", "news-zh"])
def test_minimal_ghkm_equals_moses(name, shared, peer, tmp_path):
    corpus = PlainCorpus.unpack(shared / "data/parallel" / name, tmp_path)
    flags = ["--Minimal", "--AllowUnary", "--MaxScope", "999", "--TreeFragments"]
    theirs = Counter()
    for line, count in Counter(
        read_lines(moses_extract(peer("moses"), corpus, tmp_path, "none", *flags))
    ).items():
        theirs[parse(line)] += count
    settings = Settings(method="ghkm", binarize="none")
    run = extract_grammar(corpus.trees, corpus.strings, corpus.links, settings=settings)
    ours = rule_counts(build_table(run, TableOptions("jsonl", compose=1)))
    assert not ours.items() ^ theirs.items()
