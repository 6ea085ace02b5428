"""Feeds one parser damaged files: each must be refused, or give a bitext that keeps its promises.

python -m tests.corpora.fuzz penn --seconds 600
"""

import argparse
import bz2
import faulthandler
import gzip
import lzma
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from corpora.binarize import binarize
from corpora.errors import StsgError
from corpora.options import CorpusOptions
from corpora.reading import read_bitext, read_sentences, read_trees
from tests.corpora import sample

_HANG_SECONDS = 30
_RAW_PENN = """\
( (IP (PU (NP (NN a)) (NN b))) (-NONE- *T*-1) (NN ) (NN (c) (PU ()) )
(ROOT
  (S (NP-SBJ the cat) (PU )) ($( f(x))))

(())
(TOP(S(\\$Par \\()(NC##lem=(## x) (( () () )))) (A a)
"""
_SPANS = 'a b <tree span="0-0" label="A"/> <tree span="0-1" label="B"> </tree>\n'
_RICH_CONLL = sample.CONLL.replace("1\tthe", "1-2\tthecat" + "\t_" * 8 + "\n1\tthe") + (
    "# constituency = (A (B a))\n1\ta\t_\tB\t_\t_\t_\t_\n\n"
    "1\ta\ta\tNN\tO\t0\troot\n2\t \t \tSPACE\t_SP\t_\t1\tdep\t_\t_\n\n\n"
)
# Parser: the input that it reads, and files to start from.
TARGETS = {
    "penn": ("trees", [sample.TREES, _RAW_PENN, sample.TREES.replace(" (", "\n  (")]),
    "xml": ("trees", [sample.XML + _SPANS, sample.XML + sample.TREES, sample.TREES + sample.XML]),
    "conll": ("trees", [_RICH_CONLL, sample.conll("a/A/3 b/B/0 c/C/2 d/D/1 e/E/3 f/F/0") * 3]),
    "giza": ("links", [sample.GIZA, sample.REVERSE_GIZA]),
    "links": ("links", [sample.LINKS, sample.SWAPPED_LINKS]),
    "text": ("strings", [sample.STRINGS]),
}
_PIECES = [
    *(bytes([byte]) for byte in b"()() \t\n\n\r\0\xff-=_#<>\"'&;/{}$?p.0123456789"),
    *(text.encode() for text in ["\ufeff", "\xa0", "\u2028", "(())", "-NONE-", "(TOP ", "(PU "]),
    *(b"</tree>", b'<tree label="A">', b"&#55296;", b"&#32;", b"({", b"})", b"NULL", b"null\n"),
    *(b"4294967296", b"999999999", b"9" * 5000, b" 1-0", b"-P"),
]


def _damage(data, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 2, 4, 12])):
        at = rng.randrange(len(data) + 1)
        end = at + rng.choice([0, 1, 1, 2, 5, 40, 400])
        other = rng.randrange(len(data) + 1)
        copied = data[other : other + rng.randrange(60)]
        piece = rng.choice([b"", copied, rng.choice(_PIECES), rng.choice(_PIECES)])
        data = data[:at] + piece * (3000 if rng.random() < 0.002 else 1) + data[end:]
    return data


def fuzz_once(target, rng, folder, pool):
    """Return whether the damaged file was read. If so it joins `pool`, to be damaged again."""
    role, originals = TARGETS[target]
    data = _damage(rng.choice(pool if pool and rng.random() < 0.5 else originals).encode(), rng)
    text, encoding = data.decode(errors="replace"), "utf-8"
    if target == "text" and rng.random() < 0.5:
        encoding = rng.choice(["utf-8", "utf-16", "shift_jis"])
        data = text.encode(encoding, "replace")
        data = rng.choice(
            [gzip.compress, bz2.compress, lambda x: lzma.compress(x, preset=0), bytes]
        )(data)
        data = _damage(data, rng) if rng.random() < 0.7 else data
    trees, strings, links = sample.write_files(folder, **{role: data})
    options = CorpusOptions(strings_encoding=encoding, phrases=rng.choice(["flat", "nested"]))
    try:
        if role == "trees":
            direction = rng.choice(["none", "left", "right", "head"])
            sample.check_trees(binarize(read_trees(trees, options), direction))
            read_sentences(trees, options)
        if role != "trees" or rng.random() < 0.2:
            both = [sample.LINKS.splitlines(), links][:: rng.choice([1, -1])]
            corpus = read_bitext(trees, strings, rng.choice([links, both]), options)
            sample.check_bitext(corpus.bitext)
    except StsgError:
        return False
    if len(text) < 2000:
        pool.insert(rng.randrange(len(pool) + 1), text)
        del pool[200:]
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600, help="CPU time")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng, outcomes, pool, slowest = random.Random(arguments.seed), Counter(), [], 0.0
    folder = Path(tempfile.mkdtemp(prefix="stsg-fuzz-"))
    print(f"After a failure, the input is in {folder}", flush=True)
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)  # a hang prints its stack, and ends the run
    until = time.process_time() + arguments.seconds
    while (started := time.process_time()) < until:
        signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
        outcomes[fuzz_once(arguments.target, rng, folder, pool)] += 1
        slowest = max(slowest, time.process_time() - started)
    shutil.rmtree(folder)
    print(f"{outcomes[True]} read, {outcomes[False]} refused, slowest {slowest:.2f} s")


if __name__ == "__main__":
    main()
