from corpora.arrays import tree_yields
from corpora.convert import to_tokens
from corpora.demo import write_demo_corpus
from corpora.reading import read_bitext, read_trees
from corpora.text import read_lines
from tests.corpora.sample import check_bitext


def test_the_demo_corpus_is_sound_repeatable_and_held_out(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    files = write_demo_corpus(first, train=200, held_out=30)
    write_demo_corpus(second, train=200, held_out=30)
    for path in first.rglob("*.*"):
        assert path.read_bytes() == (second / path.relative_to(first)).read_bytes()
    check_bitext(read_bitext(files.trees, files.strings, files.links).bitext)
    english = []
    for part in ("train", "dev", "test"):
        words = tree_yields(read_trees(first / f"{part}.tree.gz"))
        sentences = [" ".join(to_tokens(words, at)) for at in range(len(words))]
        assert sentences == list(read_lines(first / f"{part}.en.gz"))
        english += sentences
        raw = list(read_lines(first / "raw" / f"{part}.en"))
        assert all(line[0].isupper() and line[-2].isalpha() for line in raw)
        assert [line.lower().replace(" ", "") for line in raw] == [
            line.replace(" ", "") for line in sentences
        ]
    assert len(set(english)) == 260
