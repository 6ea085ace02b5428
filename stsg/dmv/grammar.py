"""The dependency model with valence (Klein & Manning 2004) as a PCFG over tags.

A head takes its right dependents, then its left ones. Each choice of the model is the choice among
one nonterminal's rules, so no probabilities are tied. For a head tag h and any dependent tag d:

    ROOT   -> X[d]
    X[h]   -> R[h] | LA[h]      stop or go on leftwards, with no dependent there yet
    LA[h]  -> X[d] LM[h]        attach on the left
    LM[h]  -> R[h] | LA[h]      stop or go on, with one or more
    R[h]   -> h | RA[h]         and the same rightwards
    RA[h]  -> RM[h] X[d]
    RM[h]  -> h | RA[h]
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor import Adaptor, CompiledGrammar, Grammar, Rule, Token, compile_grammar
from stsg.dmv.universal import FUNCTION_TAGS, LEAF_WEIGHT, ROOT_WEIGHTS


def dmv_grammar(
    tags: Sequence[str], adapted: Collection[str], prior: float, universal: Mapping[str, str]
) -> CompiledGrammar:
    """Its rules are in the order of `tables`. Whole constituents of `adapted` tags are cached.

    `universal` gives the UPOS of each tag for which the prior is to follow Universal Dependencies.
    """
    rules = [Rule("ROOT", (f"X[{tag}]",)) for tag in tags]
    rules += [Rule(f"LA[{h}]", (f"X[{d}]", f"LM[{h}]")) for h in tags for d in tags]
    rules += [Rule(f"RA[{h}]", (f"RM[{h}]", f"X[{d}]")) for h in tags for d in tags]
    for parents, attach in ((("X", "LM"), "LA"), (("R", "RM"), "RA")):
        for h in tags:
            stop: str | Token = f"R[{h}]" if attach == "LA" else Token(h)
            for parent in parents:
                rules += [Rule(f"{parent}[{h}]", (child,)) for child in (stop, f"{attach}[{h}]")]
    adaptors = {f"X[{tag}]": Adaptor() for tag in adapted}
    weights = np.full(len(rules), float(prior))
    root, _, valence = tables(weights, len(tags))
    root *= [ROOT_WEIGHTS.get(universal.get(tag, ""), 1) for tag in tags]
    valence[:, [universal.get(tag) in FUNCTION_TAGS for tag in tags], :, 0] *= LEAF_WEIGHT
    weighted = (
        x._replace(weight=weight) for x, weight in zip(rules, weights.tolist(), strict=True)
    )
    return compile_grammar(Grammar("ROOT", tuple(weighted), adaptors), tags)


def tables(by_rule: NDArray[np.float64], tags: int) -> list[NDArray[np.float64]]:
    """Views of [root], [side, head, dependent] and [side, head, has a dependent, goes on].

    The left side is 0.
    """
    root, attach, valence = np.split(by_rule, [tags, tags + 2 * tags * tags])
    return [root, attach.reshape(2, tags, tags), valence.reshape(2, tags, 2, 2)]


def head_is_right(grammar: Grammar) -> NDArray[np.uint8]:
    """For each rule, whether the second of two children holds the head."""
    return np.array([rule.parent.startswith("LA[") for rule in grammar.rules], np.uint8)


def harmonic_counts(compiled: CompiledGrammar, sentences: Sentences) -> NDArray[np.float64]:
    """The rules' expected counts if each word chose its head alone, by the inverse of distance.

    Each word's chance to be the root, or to be a head, is in proportion to its odds in the prior.
    """
    counts = np.zeros(len(compiled.rule_prior))
    root, attach, valence = tables(counts, len(compiled.terminals))
    as_root, _, stops = tables(compiled.rule_prior, len(compiled.terminals))
    as_root, as_head = as_root / as_root.max(), stops[0, :, 0, 1] / stops[0, :, 0, 0]
    for start, end in pairwise(sentences.start.tolist()):
        tags, n = sentences.word[start:end], end - start
        is_root = as_root[tags] / as_root[tags].sum()
        np.add.at(root, tags, is_root)
        offset = np.arange(n) - np.arange(n)[:, None]  # [head, dependent]
        near = (offset != 0) / np.maximum(abs(offset), 1) * as_head[tags, None]
        chance = near / (near.sum(0) if n > 1 else 1) * (1 - is_root)
        for side, arcs in enumerate([chance * (offset < 0), chance * (offset > 0)]):
            np.add.at(attach[side], (tags[:, None], tags), arcs)
            some = 1 - (1 - arcs).prod(1)
            decisions = [1 - some, some, some, np.maximum(arcs.sum(1) - some, 0)]
            np.add.at(valence[side], tags, np.column_stack(decisions).reshape(n, 2, 2))
    return counts
