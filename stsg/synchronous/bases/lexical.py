"""The default base, which favours the treebank's productions and words that are often linked."""

from dataclasses import dataclass

import numpy as np

from stsg.synchronous import Pairs, WordPairs
from stsg.synchronous.bases.tables import LOG_HALF, BaseTables, Families, Lexicon, productions
from stsg.synchronous.link_counts import count_links


@dataclass(frozen=True)
class LexicalConstants:
    free_words: float = 0.25  # mean string words of a fragment without words
    words_per_word: float = 0.9  # times the corpus's ratio of string words to tree words
    null_share: float = 0.15
    smoothing: float = 1.0  # links' worth of the unigram distribution in each t(. | e)


def lexical_base(
    pairs: Pairs, families: Families | None = None, constants: LexicalConstants = LexicalConstants()
) -> BaseTables:
    """The treebank PCFG, a Poisson length, and IBM Model 1 with the links' probabilities."""
    production, _, children, uses, label = productions(pairs, families)
    log_production = np.log(uses / np.bincount(label, uses)[label]) + children * LOG_HALF

    counts = count_links(pairs)
    tree, string, smoothing = counts.tree, counts.string, constants.smoothing
    unigram = string.occurrences / string.occurrences.sum()
    total = tree.links + smoothing
    lexicon = Lexicon(
        linked=WordPairs(tree.linked, string.linked, counts.together / total[tree.linked]),
        backoff=smoothing / total,
        unigram=unigram,
        null=(string.unlinked + smoothing * unigram) / (string.unlinked.sum() + smoothing),
        null_share=constants.null_share,
    )
    ratio = string.occurrences.sum() / tree.occurrences.sum()
    tree_words = np.arange(pairs.most_tree_words + 1)
    mean = constants.free_words + constants.words_per_word * ratio * tree_words
    return BaseTables(
        production,
        log_production,
        length_offset=-mean,
        length_slope=np.log(mean),
        length_term=np.zeros(pairs.most_string_words + 1),
        lexicon=lexicon,
    )
