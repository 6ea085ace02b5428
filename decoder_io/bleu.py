"""The scores that are reported, all from sacreBLEU."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Score(NamedTuple):
    bleu: float
    chrf: float
    length_ratio: float  # the translations' length over the references'
    signature: str


def score(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], tokenize: str = "none"
) -> Score:
    """Corpus scores. `references[k]` holds the lines of the k-th reference."""
    from sacrebleu.metrics import BLEU, CHRF

    references = without_blanks(references)
    metric = BLEU(tokenize=tokenize, force=True)
    bleu = metric.corpus_score(hypotheses, references)
    chrf = CHRF().corpus_score(hypotheses, references)
    return Score(bleu.score, chrf.score, bleu.ratio, str(metric.get_signature()))


def without_blanks(references: Sequence[Sequence[str]]) -> list[list[Any]]:
    """The references for sacreBLEU, with None for a blank line where another reference has words.

    Otherwise a short translation would be nearest to the blank, and escape the brevity penalty.
    """
    has_words = [any(map(str.strip, lines)) for lines in zip(*references, strict=True)]
    return [
        [
            line if line.strip() or not other else None
            for line, other in zip(lines, has_words, strict=True)
        ]
        for lines in references
    ]
