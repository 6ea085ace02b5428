"""How long the tuning set's translations should be, beside its references.

A tuning set is often a few documents, each by a translator who is wordy or terse throughout. Output
fitted to just their length is then too long or too short for the next documents. The training pairs
have far more translators, but may be of another kind of text. So the target moves from the
references' length towards what the training pairs predict, by at most its standard error.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import lsqr

from corpora.bitext import Sentences
from decoder_io.ngram.vocabulary import ABSENT, places
from decoder_io.tuning.pool import Vector

_RUNS = 12  # of consecutive sentences, which stand for documents
_LEAST_SENTENCES = 100
_MOST_PAIRS = 50_000


def length_target(
    source: Sentences,
    references: Sequence[Sentences],
    training_source: Sentences,
    training_target: Sentences,
) -> float:
    """The length to tune for, as a share of the references'."""
    if min(len(source), len(training_source)) < _LEAST_SENTENCES:
        return 1.0
    usual, fertility = _fertilities(training_source, training_target)
    known = places(source.words, training_source.words)
    by_token = np.where(known == ABSENT, usual, fertility[known])[source.word]
    cuts = np.linspace(0, len(source), _RUNS + 1).astype(int)
    predicted = np.diff(np.append(0, np.cumsum(by_token))[source.start[cuts]])
    actual = np.mean([np.diff(reference.start[cuts]) for reference in references], axis=0)
    ratio = predicted.sum() / actual.sum()
    error = np.std(predicted - ratio * actual, ddof=1) * _RUNS**0.5 / predicted.sum()
    # Rounded, since the regression's last digits depend on the BLAS.
    return round(float(np.clip(ratio, 1 - error, 1 + error)), 3)


def _fertilities(source: Sentences, target: Sentences) -> tuple[float, Vector]:
    """The target words that a source word gives: on average, and for each by ridge regression."""
    rows = slice(None, None, 1 + len(source) // _MOST_PAIRS)
    entries = np.ones(len(source.word), np.float32), source.word, source.start
    counts = csr_array(entries, (len(source), len(source.words)))[rows]
    words, wanted = np.diff(source.start)[rows], np.diff(target.start)[rows]
    usual = wanted.sum() / words.sum()
    weight = (words + 1.0) ** -0.5  # a translation's length has a variance in step with its own
    excess = lsqr(diags_array(weight) @ counts, (wanted - usual * words) * weight, 1, iter_lim=30)
    return usual, usual + excess[0]
