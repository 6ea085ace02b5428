import gzip
import math
import random
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from corpora.errors import InputError, StsgError
from corpora.reading import read_sentences
from decoder_io.ngram.arpa import arpa_bytes, read_arpa, write_arpa
from decoder_io.ngram.estimate import estimate
from stsg_cli.commands import run
from tests.oracles import ngram as oracle


def random_text(rng, sentences, words=60):
    vocabulary, zipf = [f"w{i}" for i in range(words)], [1 / (i + 1) ** 1.5 for i in range(words)]
    return [rng.choices(vocabulary, zipf, k=rng.randint(1, 8)) for _ in range(sentences)]


@pytest.mark.parametrize("order", [1, 2, 4, 10])
@pytest.mark.parametrize("sentences", [1, 5, 150])
def test_estimate_equals_the_definition_and_sums_to_one(order, sentences):
    text = [*random_text(random.Random(sentences), sentences), []]
    model = estimate(read_sentences(text), order)
    ngrams = oracle.as_dictionary(model)
    expected = oracle.kneser_ney(text, order) | {("<s>",): 0}
    assert {ngram: values[0] for ngram, values in ngrams.items()} == pytest.approx(
        expected, abs=1e-5
    )
    for context in list(ngrams)[::40]:
        log_probs = [oracle.word_log_prob(ngrams, context, w) for w in model.words if w != "<s>"]
        assert np.exp(log_probs).sum() == pytest.approx(1, abs=1e-5)


def test_markers_around_sentences_change_nothing_and_inside_them_are_unknown():
    def arpa(*lines):
        return b"".join(arpa_bytes(estimate(read_sentences(lines))))

    assert arpa("<s> a b </s>", "<s> b </s>") == arpa("a b", "b")
    assert arpa("a </s> <s> b") == arpa("a <unk> <unk> b")


@pytest.mark.parametrize(("text", "order"), [([], 4), (["", ""], 4), (["a"], 0), (["a"], 11)])
def test_impossible_estimates_are_refused(text, order):
    with pytest.raises(StsgError):
        estimate(read_sentences(text), order)


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz", "lm.arpa.zst"])
def test_arpa_round_trip(tmp_path, name):
    text = [
        *random_text(random.Random(0), 30),
        ["\\end\\", "a\u00a0b", "{}", "-1", "\u3000", "c\r", "d"],
    ]
    model = estimate(read_sentences(text), 3)
    write_arpa(model, tmp_path / name)
    before, after = map(oracle.as_dictionary, (model, read_arpa(tmp_path / name)))
    assert list(before) == list(after)
    assert np.allclose(list(before.values()), list(after.values()), atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_scores_follow_the_back_off_rule_even_where_pruning_took_suffixes(tmp_path, seed):
    rng = random.Random(seed)
    ngrams = {(word,) for word in ["<s>", "</s>", "<unk>", *"abcd"]}
    for _ in range(rng.choice([10, 150])):
        words = (rng.choice(["<s>", *"abcd"]), *rng.choices("abcd", k=rng.randint(1, 4)))
        ngrams |= {words[:n] for n in range(1, len(words) + 1)}
    by_length = [sorted(g for g in ngrams if len(g) == n) for n in range(1, 7)]
    lines = ["\\data\\", *(f"ngram {n}={len(level)}" for n, level in enumerate(by_length, 1))]
    for n, level in enumerate(by_length, 1):
        lines += [f"\\{n}-grams:"]
        lines += [
            f"{-rng.random()} {' '.join(g)} {rng.choice(['', rng.gauss(0, 1)])}" for g in level
        ]
    (tmp_path / "lm").write_text("\n".join([*lines, "\\end\\"]))
    model = read_arpa(tmp_path / "lm")
    text = [rng.choices("aabbccdde", k=rng.randint(0, 12)) for _ in range(100)]
    expected = [oracle.sentence_log_prob(oracle.as_dictionary(model), words) for words in text]
    assert model.log_probs(read_sentences(text)) == pytest.approx(expected, abs=1e-4)


ARPA = """\\data\\
ngram 1=3
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-0.25\t词\t-0.125

\\2-grams:
-0.5\t<s> 词
-2\t词 </s>

\\end\\
"""


@pytest.mark.parametrize(
    "content",
    [
        ARPA.encode(),
        gzip.compress(ARPA.encode()),
        ARPA.replace("\n", "\r\n").encode("utf-8-sig"),
        (
            "A comment.\n\n" + ARPA.replace("ngram 1=3", "ngram  1=   3").replace("-99", "-inf")
        ).encode(),
    ],
    ids=["plain", "gzip", "windows", "other tools"],
)
def test_arpa_as_tools_save_it(tmp_path, content):
    (tmp_path / "lm").write_bytes(content)
    log_probs = read_arpa(tmp_path / "lm").log_probs(read_sentences(["词 词", "new"]))
    assert log_probs / math.log(10) == pytest.approx([-0.5 - 0.375 - 2, -100.5 - 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("iARPA\n\n" + ARPA, "line 1: this is IRSTLM's iARPA form.*compile-lm"),
        ("qARPA 2 256 256\n" + ARPA, "qARPA form"),
        ("just some text\n", "not an ARPA file"),
        ("mmap lm http://kheafield.com/code format version 5\n\0\udcff", "binary language model"),
        (ARPA[: ARPA.index("-2")], "line 10: the header promises 2 2-grams, but there are 1"),
        (ARPA.replace("\\end\\", ""), "the end of the file"),
        (ARPA.replace("-2\t", "0.5\t"), "line 12: expected a log-probability"),
        (ARPA.replace("-0.125", "nan"), "line 8: expected a log-probability"),
        (ARPA.replace("<s> 词", "<s> 字"), "line 11: '字' is not among the 1-grams"),
        (ARPA.replace("词 </s>", "<s> 词"), "line 12: '<s> 词' is listed twice"),
        (ARPA.replace("</s>", "x"), "must include <s> and </s>"),
        (
            ARPA.replace("2=2", "2=2\nngram 3=1").replace(
                "\\end", "\\3-grams:\n-1 词 词 词\n\\end"
            ),
            "line 16: '词 词 词' lacks its context",
        ),
    ],
)
def test_faulty_arpa_is_refused(tmp_path, content, message):
    (tmp_path / "lm").write_bytes(content.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=message):
        read_arpa(tmp_path / "lm")


def test_markers_in_capitals_count_unless_the_model_has_both(tmp_path):
    def log10_probs(content):
        (tmp_path / "lm").write_text(content)
        return read_arpa(tmp_path / "lm").log_probs(read_sentences(["new", "<UNK>"])) / math.log(10)

    content = ARPA.replace("1=3", "1=4").replace("-1\t", "-3\t<UNK>\n-1\t")
    assert log10_probs(content) == pytest.approx([-4.5, -4.5])
    assert log10_probs(content.replace("s>", "S>")) == pytest.approx([-4.5, -4.5])
    both = content.replace("1=4", "1=5").replace("-1\t", "-2\t<unk>\n-1\t")
    assert log10_probs(both) == pytest.approx([-3.5, -4.5])


def test_figures_are_written_to_seven_digits():
    model = estimate(read_sentences([[str(n) for n in range(5000)]]), 1)
    rng = np.random.default_rng(0)
    values = -(10 ** rng.uniform(-6, 7, len(model.word))).astype(np.float32)
    values[:6] = np.array([0, 1, -10, -0.5, -0.99999999, -1e-4]) * math.log(10)
    lines = b"".join(arpa_bytes(replace(model, log_prob=values))).decode().splitlines()
    written = [line.split()[0] for line in lines if "\t" in line]
    assert written == [f"{value:.7g}" for value in (values / math.log(10)).tolist()]


@pytest.mark.parametrize("order", [1, 2, 6, 7])
def test_an_order_that_kenlm_would_refuse_is_remarked(tmp_path, caplog, order):
    write_arpa(estimate(read_sentences(["a b"]), order), tmp_path / "lm")
    assert ("only orders 2 to 6" in caplog.text) == (order in (1, 7))


def test_the_command_follows_a_link_and_spares_its_inputs(tmp_path):
    text, test, link = tmp_path / "text", tmp_path / "test", tmp_path / "link"
    for path in text, test:
        path.write_text("a b\n")
    for path in text, test:
        with pytest.raises(StsgError, match="would replace the input"):
            run(["lm", str(text), "--test", str(test), "-o", str(path), "--overwrite"])
        assert path.read_text() == "a b\n"
    link.symlink_to(tmp_path / "lm")
    run(["lm", str(text), "-o", str(link)])
    assert link.is_symlink()
    assert read_arpa(tmp_path / "lm").order == 4


def test_estimate_equals_lmplz(peer, tmp_path):
    text = random_text(random.Random(0), 2000, words=2000)
    (tmp_path / "text").write_text("".join(" ".join(words) + "\n" for words in text))
    options = ["-o", "3", "-S", "100M", "-T", tmp_path, "--text", "text", "--arpa", "lm"]
    subprocess.run([peer("moses") / "bin/lmplz", *options], cwd=tmp_path, check=True)
    theirs = oracle.as_dictionary(read_arpa(tmp_path / "lm"))
    ours = oracle.as_dictionary(estimate(read_sentences(text), 3))
    assert ours.keys() == theirs.keys()
    assert np.allclose([ours[ngram] for ngram in theirs], list(theirs.values()), atol=1e-4)
