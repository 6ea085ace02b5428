"""A learned dependency grammar."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from corpora.declarations import check_option
from stsg.adaptor.variational import Posterior, map_forests
from stsg.adaptor.variational.settings import Decode
from stsg.dmv._attachments import best_heads
from stsg.dmv.grammar import dmv_grammar, head_is_right
from stsg.dmv.settings import DmvSettings
from stsg.dmv.treebank import Sentence, Treebank, TreebankSource, encode, read_treebank
from stsg.runs.archives import load_archive, save_archive
from stsg.runs.files import Format, blaming
from stsg.runs.job import read_report
from stsg.runs.threads import ThreadPool

RUN = Format("stsg-dmv", 1)
MODEL = Format("stsg-dmv-model", 2)  # 1 had no universal tags
MODEL_FILE = "model.npz"

_MANY_UNKNOWN = 0.2  # of the words


@dataclass(frozen=True)
class Parse:
    """Heads count from 1, and 0 is the root."""

    sentence: Sentence
    word_heads: list[int]  # among the words that the model sees

    @property
    def heads(self) -> list[int]:
        """For every token, punctuation included."""
        return self.sentence.token_heads(self.word_heads)

    def conllu_lines(self) -> Iterator[str]:
        return self.sentence.conllu_lines(self.heads)


@dataclass(frozen=True)
class DependencyModel:
    posterior: Posterior
    nouns: Sequence[str]  # the adapted tags
    settings: DmvSettings
    universal: Mapping[str, str]  # the UPOS tags that the prior went by, if it did

    @property
    def tags(self) -> list[str]:
        """Those of the training sentences, then one that stands for any other."""
        return self.posterior.compiled.terminals

    def parse(
        self,
        sentences: TreebankSource,
        *,
        decode: Decode | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> list[Parse]:
        """Give each sentence its heads.

        Args:
            sentences: A CoNLL-U or CoNLL-X file ("-" is standard input), or lists of tags.
            decode: "mbr" or "viterbi", if not the run's choice.
            encoding: The file's.
            threads: All cores by default. The result does not depend on it.
        """
        check_option("--decode", decode or self.settings.decode, Decode)
        treebank = read_treebank(sentences, self.settings, encoding)
        treebank.require_parsable()
        with ThreadPool(threads) as pool:
            return self.parse_treebank(treebank, decode or self.settings.decode, pool)

    def parse_treebank(self, treebank: Treebank, decode: Decode, pool: Executor) -> list[Parse]:
        lines, compiled = encode(treebank.sentences, self.tags), self.posterior.compiled
        unknown = np.count_nonzero(lines.word == len(self.tags) - 1)
        if unknown > _MANY_UNKNOWN * len(lines.word):
            logging.getLogger(__name__).warning(
                "%s: %d of its %d words have tags that the training sentences had not",
                treebank.source,
                unknown,
                len(lines.word),
            )
        sides = head_is_right(compiled.grammar)
        parts = map_forests(
            lambda forest, start, word: best_heads(forest, sides, start, word),
            self.posterior,
            lines,
            decode,
            [0] * len(sides),  # attachments are counted, not nodes
            pool,
        )
        heads = [head for part in parts for head in part.tolist()]
        bounds = pairwise(lines.start.tolist())
        return [Parse(x, heads[a:b]) for x, (a, b) in zip(treebank.sentences, bounds, strict=True)]

    def save(self, path: Path) -> None:
        facts, arrays = self.posterior.stored()
        facts |= {"tags": self.tags, "nouns": self.nouns, "universal": self.universal}
        facts["settings"] = asdict(self.settings)
        save_archive(path, MODEL, facts, arrays)


def load_model(run: str | Path) -> DependencyModel:
    """Open the model of a finished run.

    Args:
        run: The run's folder.

    >>> from stsg.dmv import induce
    >>> _ = induce([["NN", "VB"], ["VB"], ["VB", "NN"]] * 9, output="dmv")
    >>> load_model("dmv").parse([["NN", "VB", "."]])[0].heads
    [2, 0, 2]
    """
    read_report(run, RUN)
    path = Path(run) / MODEL_FILE
    facts, arrays, version = load_archive(path, MODEL)
    with blaming(path):
        settings = DmvSettings.from_stored(facts["settings"], path)
        nouns, universal = facts["nouns"], facts["universal"] if version > 1 else {}
        compiled = dmv_grammar(facts["tags"], nouns, settings.prior, universal)
        return DependencyModel(
            Posterior.restore(compiled, facts, arrays), nouns, settings, universal
        )
