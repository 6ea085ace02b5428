"""Units for scripts without spaces, learned from the training text alone.

They translate best when they are close to a dictionary's short words. Frequency alone would join
common words into phrases and cut rare words into letters. So a unit stays within one script and a
length that suits the script, and SentencePiece's unigram model (Kudo 2018) chooses among the rest.
The exception is a Japanese verb or adjective, whose stem is a Han character and a kana.
"""

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import regex

from corpora.errors import StsgError
from corpora.raw.spacing import HAN, HIRAGANA, KATAKANA, SOUTHEAST_ASIAN

_SCRIPTS = {"han": HAN, "hiragana": HIRAGANA, "katakana": KATAKANA, "other": SOUTHEAST_ASIAN}
# Katakana is absent: a run of it is one borrowed word.
_LONGEST_UNIT = {"han": 2, "hiragana": 2, "other": 12}
_RUN_OF = {name: rf"[{script}][{script}\p{{M}}]*" for name, script in _SCRIPTS.items()}
_ONE_SCRIPT = regex.compile("|".join(f"(?P<{name}>{run})" for name, run in _RUN_OF.items()))
# What is cut without regard to its neighbours. The distinct ones are few, and each is cut once.
RUN = "|".join([f"{_RUN_OF['han']}(?:{_RUN_OF['hiragana']})?", *list(_RUN_OF.values())[1:]])
_HAN_AND_KANA = regex.compile(f"[{HAN}][{HIRAGANA}]")

# A particle follows any word alike. An ending follows its stem this many times more often.
_ENDING_AFFINITY = 8
_UNITS_BY_ROOT = 40  # at most this times the square root of the characters, as in Heaps's law
_MOST_RUNS = 150_000  # of a script, to learn from
LONGEST_RUN = 1000


@dataclass(frozen=True)
class Units:
    stems: frozenset[str] = frozenset()
    models: Mapping[str, bytes] = field(default_factory=dict)  # SentencePiece's, by script

    @classmethod
    def learn(cls, runs: Counter[str]) -> "Units":
        """From the counts of what RUN matches."""
        stems = _stems(runs)
        by_script: dict[str, Counter[str]] = {name: Counter() for name in _LONGEST_UNIT}
        for run, count in runs.items():
            for script, part in _parts(run, stems):
                if script in by_script and len(part) <= LONGEST_RUN:
                    by_script[script][part] += count
        models = {
            script: _train(parts.most_common(_MOST_RUNS), _LONGEST_UNIT[script])
            for script, parts in by_script.items()
            if parts
        }
        return cls(stems, models)

    def cutter(self) -> Callable[[str], list[str]]:
        from sentencepiece import SentencePieceProcessor

        try:
            models = {
                name: SentencePieceProcessor(model_proto=m) for name, m in self.models.items()
            }
        except RuntimeError as error:
            raise StsgError(f"the recipe's learned units are damaged: {error}") from error

        @lru_cache(1 << 18)
        def cut(script: str, part: str) -> list[str]:
            return models[script].encode(part, out_type=str) if script in models else [part]

        return lambda run: [unit for each in _parts(run, self.stems) for unit in cut(*each)]

    def stored(self) -> dict[str, Any]:
        models = {name: base64.b64encode(model).decode() for name, model in self.models.items()}
        return {"stems": " ".join(sorted(self.stems)), "models": models}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Units":
        models = {name: base64.b64decode(m, validate=True) for name, m in stored["models"].items()}
        return cls(frozenset(stored["stems"].split()), models)


def _stems(runs: Counter[str]) -> frozenset[str]:
    """The pairs of a Han character and a kana whose mutual information is high."""
    pairs: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    for run, count in runs.items():
        if found := _HAN_AND_KANA.search(run):
            pairs[found[0]] += count
    for pair, count in pairs.items():
        characters.update(dict.fromkeys(pair, count))
    total = pairs.total()
    return frozenset(
        pair
        for pair, count in pairs.items()
        if count * total > _ENDING_AFFINITY * characters[pair[0]] * characters[pair[1]]
    )


def _parts(run: str, stems: frozenset[str]) -> list[tuple[str, str]]:
    """The run's stretches of one script, and any stem between them, each with its kind."""
    parts = [(found.lastgroup, found[0]) for found in _ONE_SCRIPT.finditer(run)]
    if len(parts) == 2 and (stem := parts[0][1][-1] + parts[1][1][0]) in stems:
        parts = [("han", parts[0][1][:-1]), ("stem", stem), ("hiragana", parts[1][1][1:])]
    return [part for part in parts if part[1]]


def _train(counted: list[tuple[str, int]], longest_unit: int) -> bytes:
    from sentencepiece import SentencePieceTrainer

    def rows() -> Iterator[str]:
        # Its first candidates are the strings that it sees go on in two ways, whatever their
        # counts. With these rows, so does every run that is there twice.
        for run, count in counted:
            yield f"{run}\t{count - (count > 1)}"
            if count > 1:
                yield f"{run}.\t1"

    alphabet = len({character for run, _ in counted for character in run})
    characters = sum(len(run) * count for run, count in counted)
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=rows(),
        input_format="tsv",
        model_writer=model,
        vocab_size=alphabet + 10 + int(_UNITS_BY_ROOT * characters**0.5),
        hard_vocab_limit=False,
        character_coverage=1.0,
        max_sentencepiece_length=longest_unit,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        num_threads=4,  # fixed, since the order of its sums follows the threads
        minloglevel=2,
    )
    return model.getvalue()
