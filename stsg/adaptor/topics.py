"""An LDA-like topic model as an adaptor grammar (after Johnson 2010). Each line is a document.

Every token is a string of its own, behind a marker of its document. A whole document as one string
would almost never be accepted, as its topic weights would be frozen at their prior.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.grammar import Adaptor, Child, Grammar, Rule, Token, Wildcard
from stsg.adaptor.settings import InputOptions
from stsg.adaptor.trees import CLOSE, Brackets, Open

TOPIC_PRIOR = 0.1  # of each topic in a document
WORD = "<any>"
_START = "Document"
_TOPIC = Adaptor(discount=0, concentration=10)
_FOLD_IN_STEPS = 50


def topic_grammar(lines: Sentences, options: InputOptions) -> tuple[Grammar, Sentences]:
    """The grammar, grounded, and its strings."""
    topics = [f"Topic{number + 1}" for number in range(options.topics)]
    documents = [f"Document{line + 1}" for line in range(len(lines))]
    markers = [f"line {line + 1}" for line in range(len(lines))]  # no token has a space
    rules = [
        *(Rule(_START, (document,)) for document in documents),
        *(
            Rule(document, (Token(marker), topic), TOPIC_PRIOR)
            for document, marker in zip(documents, markers, strict=True)
            for topic in topics
        ),
        *(Rule(topic, (WORD,)) for topic in topics),
        Rule(WORD, (Wildcard.ANY,), options.rule_prior),
    ]
    grammar = Grammar(
        _START,
        tuple(rules),
        dict.fromkeys(topics, _TOPIC),
        source="the topics grammar",
        hidden=frozenset([WORD, *documents]),
    )
    marker = len(lines.words) + np.repeat(np.arange(len(lines)), np.diff(lines.start))
    pairs = np.column_stack([marker, lines.word]).astype(np.int32).ravel()
    strings = Sentences([*lines.words, *markers], np.arange(0, len(pairs) + 1, 2), pairs)
    return grammar.grounded(lines.words), strings


def word_weights(
    grammar: Grammar, terminals: Sequence[str], rule_weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each terminal's weight in the base that the topics share, with the unseen token's last."""
    number: dict[Child, int] = {Token(token): place for place, token in enumerate(terminals)}
    base = np.zeros(len(number) + 1)
    for rule, weight in zip(grammar.rules, rule_weights, strict=True):
        if rule.parent == WORD:
            base[number.get(rule.children[0], -1)] = weight
    return base


def documents(lines: Sentences, token_trees: Iterable[Brackets]) -> Iterator[Brackets]:
    """Each line's tree from those of its tokens, without their markers."""
    trees = iter(token_trees)
    for length in np.diff(lines.start).tolist():
        below = [each for tree in islice(trees, length) for each in tree[2:-1]]
        yield [Open(_START), *below, CLOSE] if length else []


def fold_in(
    topics: Sequence[str], tokens: Sequence[str], probabilities: NDArray[np.float64]
) -> tuple[Brackets, float]:
    """A new document's tree and log-probability, given `probabilities[topic, token]`.

    Its topic weights are fitted by EM, and each token takes its most probable topic.
    """
    weights = np.full((len(topics), 1), 1 / len(topics))
    for _ in range(_FOLD_IN_STEPS):
        joint = weights * probabilities
        weights = (joint / joint.sum(0)).sum(1, keepdims=True) + TOPIC_PRIOR
        weights /= weights.sum()
    joint = weights * probabilities
    tree: Brackets = [Open(_START)]
    for topic, token in zip(joint.argmax(0), tokens, strict=True):
        tree += [Open(topics[topic], 1), token, CLOSE]
    return [*tree, CLOSE], float(np.log(joint.sum(0)).sum())
