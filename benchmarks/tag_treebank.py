"""An induced TAG as a language model, beside the treebank's PCFG and a Kneser-Ney trigram.

    python -m benchmarks.tag_treebank TRAIN TEST

All three know the same words and classes. The test sentences are those of up to 30 words, and
perplexity is over those that all three can derive, with each end counted as a word.
"""

import argparse
import math
import time
from pathlib import Path

import nltk
import numpy as np

from corpora import read_sentences, read_trees, to_nltk, to_tokens
from decoder_io.ngram.estimate import estimate
from stsg.tag import LanguageModel, from_pcfg, induce
from stsg.tag.unknown_words import known_form

MOST_WORDS = 30


def bits_of(name: str, model: LanguageModel, sentences: list[list[str]]) -> list[float]:
    started = time.process_time()
    model.prefix_probability([])
    ready = time.process_time()
    bits = [sum(model.surprisals(words)) for words in sentences]
    speed = sum(map(len, sentences)) / (time.process_time() - ready)
    print(
        f"{name}: {len(model.grammar.trees):,} trees, set up in {ready - started:.1f} s; "
        f"{sum(map(math.isfinite, bits))} of {len(bits)} finite; {speed:.0f} words a second",
        flush=True,
    )
    return bits


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every nth test sentence")
    arguments = parser.parse_args()
    started = time.process_time()
    grammar = induce(arguments.train)
    print(f"induced in {time.process_time() - started:.1f} s", flush=True)
    vocabulary, text = set(grammar.vocabulary), read_sentences(arguments.test)
    test = [to_tokens(text, line) for line in range(0, len(text), arguments.every)]
    test = [words for words in test if 0 < len(words) <= MOST_WORDS]
    bits = {"TAG": bits_of("TAG", LanguageModel(grammar), test)}

    test = [[known_form(word, vocabulary) for word in words] for words in test]
    treebank = read_trees(arguments.train)
    trees = list(filter(None, (to_nltk(treebank, number) for number in range(len(treebank)))))
    for tree in trees:
        for tagged in tree.subtrees(lambda node: isinstance(node[0], str)):
            tagged[0] = known_form(tagged[0], vocabulary)
    rules = [rule for tree in trees for rule in tree.productions()]
    pcfg = from_pcfg(nltk.induce_pcfg(rules[0].lhs(), rules))
    bits["PCFG"] = bits_of("PCFG", LanguageModel(pcfg), test)
    trigram = estimate(read_sentences([tree.leaves() for tree in trees]), 3)
    bits["trigram"] = (-trigram.log_probs(read_sentences(test)) / math.log(2)).tolist()

    table = np.array(list(bits.values()))
    shared = np.isfinite(table).all(0)
    words = sum(len(each) + 1 for each, is_shared in zip(test, shared, strict=True) if is_shared)
    for name, row in zip(bits, table, strict=True):
        print(
            f"{name}: perplexity {2 ** (row[shared].sum() / words):.1f} on {shared.sum()} sentences"
        )


if __name__ == "__main__":
    main()
