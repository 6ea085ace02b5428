"""The base of Cohn & Blunsom (2009), which knows nothing of the corpus but its vocabularies."""

import math

import numpy as np

from corpora.bitext import NO_WORD
from stsg.synchronous import Pairs
from stsg.synchronous.bases.tables import LOG_HALF, BaseTables, Families, productions


def paper_base(pairs: Pairs, families: Families | None = None) -> BaseTables:
    """Cohn and Blunsom's base: geometric numbers of children and words, all else uniform."""
    trees = pairs.bitext.trees
    production, example, children, _, label = productions(pairs, families)
    is_word = trees.word[example] != NO_WORD
    log_production = np.where(
        is_word,
        -math.log(len(trees.words)),
        children * (2 * LOG_HALF - math.log(len(trees.labels))),
    )
    is_tag_and_phrase = np.isin(label, np.intersect1d(label[is_word], label[~is_word]))
    return BaseTables(
        production,
        log_production + is_tag_and_phrase * LOG_HALF,
        length_offset=np.full(pairs.most_tree_words + 1, LOG_HALF),
        length_slope=np.full(pairs.most_tree_words + 1, LOG_HALF),
        length_term=np.array([math.lgamma(m + 1) for m in range(pairs.most_string_words + 1)]),
        lexicon=None,
    )
