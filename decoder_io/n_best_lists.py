"""A model's n-best lists. That of a line of several sentences is made from theirs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from decoder_io.decoder.search import Derivation, Prepared
from decoder_io.weights import Weights


class Candidate(NamedTuple):
    """A translation of one input to the decoder."""

    tokens: str
    score: float
    features: dict[str, float]
    derivation: Derivation


def candidates(
    inputs: Prepared, weights: Weights, size: int, derivations: bool
) -> Iterator[list[Candidate]]:
    """Each input's list, best first."""
    lists, steps = (
        inputs.derive(weights, size) if derivations else (inputs.n_best(weights, size), None)
    )

    def candidate(index: int) -> Candidate:
        values = dict(zip(lists.feature_names, lists.features[index].tolist(), strict=True))
        score = sum(weight * values[name] for name, weight in weights.items())
        return Candidate(" ".join(lists.tokens(index)), score, values, next(steps) if steps else [])

    for first, end in zip(lists.start[:-1], lists.start[1:], strict=True):
        yield list(map(candidate, range(first, end)))


def best_combinations(lists: list[list[Candidate]], size: int) -> list[tuple[Candidate, ...]]:
    """The best ways to take one candidate from each list, best first."""
    best: list[tuple[float, tuple[Candidate, ...]]]
    best = [(each.score, (each,)) for each in lists[0]] if lists else [(0.0, ())]
    for further in lists[1:]:
        # The i-th of one list with the j-th of another is outscored by i * j - 1 other pairs.
        longer = [
            (score + each.score, (*chosen, each))
            for rank, (score, chosen) in enumerate(best, 1)
            for each in further[: size // rank]
        ]
        best = sorted(longer, key=lambda pair: -pair[0])[:size]
    return [chosen for _, chosen in best]


def describe(
    text: str, chosen: tuple[Candidate, ...], weights: Weights, derivations: bool
) -> dict[str, Any]:
    """An entry of a list. The derivations of several sentences follow each other."""
    names = chosen[0].features if chosen else weights
    entry = {
        "translation": text,
        "score": round(sum((each.score for each in chosen), 0.0), 4),
        "features": {
            name: round(sum((each.features[name] for each in chosen), 0.0), 4) for name in names
        },
    }
    if not derivations:
        return entry
    steps, offset = [], 0
    for each in chosen:
        steps += [step | {"span": [offset + at for at in step["span"]]} for step in each.derivation]
        offset += max((step["span"][1] for step in each.derivation), default=0)
    return entry | {"derivation": steps}
