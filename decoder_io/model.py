"""A translation model: all that `stsg translate` needs, in memory or in a folder."""

from collections.abc import Iterator
from dataclasses import InitVar, asdict, dataclass, replace
from pathlib import Path
from typing import Any

from corpora.bitext import Sentences, Trees
from corpora.direction import Side
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.recipe import Recipe
from decoder_io.decoder.grammar import Grammar
from decoder_io.decoder.search import Decoder, Prepared
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.model import CompiledModel
from decoder_io.weights import DECODER_FEATURES, Weights
from stsg.runs.files import (
    DamagedFileError,
    Format,
    read_json,
    write_json,
)
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import all_cores

MODEL = Format("stsg-model", 2)
_MODEL_FILE, _GRAMMAR_FILE, _LM_FILE = "model.json", "grammar.npz", "lm.npz"
_INPUTS_AT_ONCE = 1024


@dataclass(frozen=True)
class Model:
    """What `extract.tune.tune` returns and `Model.load` reads."""

    grammar: Grammar
    lm: CompiledModel
    weights: Weights
    search: SearchSettings
    recipe: Recipe = Recipe()
    keep_function_tags: InitVar[bool | None] = None

    def __post_init__(self, keep_function_tags: bool | None) -> None:
        if keep_function_tags is not None:
            object.__setattr__(self, "recipe", Recipe(self.recipe, keep_function_tags))  # type: ignore[arg-type]

    @property
    def sides(self) -> tuple[Side, Side]:
        """The recipe's sides that the model translates from and into."""
        return ("tree", "string") if self.grammar.tree_side == "source" else ("string", "tree")

    def translate(
        self,
        source: Source | Trees | Sentences,
        *,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress = silent,
    ) -> Iterator[str]:
        """A line for each input; a blank line or a failed parse gives an empty one.

        `source` is a path ("-" is standard input), or a list of lines, token lists or NLTK trees.
        """
        for batch in self._batches(source, encoding, threads, progress):
            yield from self.recipe.undo(batch.n_best(self.weights, 1).best(), self.sides[1])

    def n_best(
        self,
        source: Source | Trees | Sentences,
        size: int = 1,
        *,
        derivations: bool = False,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress = silent,
    ) -> Iterator[list[dict[str, Any]]]:
        """For each input, its best distinct translations with their scores and features."""
        for batch in self._batches(source, encoding, threads, progress):
            if derivations:
                lists, steps = batch.derive(self.weights, size)
            else:
                lists = batch.n_best(self.weights, size)
            for first, end in zip(lists.start[:-1], lists.start[1:], strict=True):
                entries = []
                for index in range(first, end):
                    values = dict(
                        zip(lists.feature_names, lists.features[index].tolist(), strict=True)
                    )
                    score = sum(weight * values[name] for name, weight in self.weights.items())
                    [text] = self.recipe.undo([" ".join(lists.tokens(index))], self.sides[1])
                    entry = {
                        "translation": text,
                        "score": round(score, 4),
                        "features": {name: round(value, 4) for name, value in values.items()},
                    }
                    entries.append(entry | {"derivation": next(steps)} if derivations else entry)
                yield entries

    def _batches(
        self,
        source: Source | Trees | Sentences,
        encoding: str,
        threads: int | None,
        progress: Progress,
    ) -> Iterator[Prepared]:
        tree_side = self.grammar.tree_side
        inputs = self.recipe.apply(source, self.sides[0], encoding)
        threads = threads or all_cores()
        frugal = tree_side == "source"  # a chart needs much the same rules for every sentence
        decoder = Decoder(self.grammar, self.lm, tree_side, self.search, threads, frugal)
        prepared = decoder.prepare(inputs)
        for first in range(0, len(inputs), _INPUTS_AT_ONCE):
            progress("Translating", first, len(inputs))
            yield replace(prepared, start=prepared.start[first : first + _INPUTS_AT_ONCE + 1])
        progress("Translating", len(inputs), len(inputs))

    def save(self, folder: str | Path) -> None:
        """Write the model's files into a folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MODEL_FILE).unlink(missing_ok=True)  # written last, it marks a whole model
        self.grammar.save(folder / _GRAMMAR_FILE)
        self.lm.save(folder / _LM_FILE)
        self.recipe.save(folder)
        settings = {"search": asdict(self.search), "weights": dict(self.weights)}
        write_json(folder / _MODEL_FILE, MODEL.header() | settings)

    @classmethod
    def load(cls, folder: str | Path) -> "Model":
        """Read a model that this or any earlier release stored."""
        folder = Path(folder)
        path = folder / _MODEL_FILE
        if not path.is_file():
            raise StsgError(
                f"{folder} is not a model: it has no {_MODEL_FILE}. `stsg tune` makes one"
            )
        stored = read_json(path)
        try:
            MODEL.check(path, stored)
            weights = {name: float(weight) for name, weight in stored["weights"].items()}
            search = SearchSettings(**stored["search"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DamagedFileError(f"{path} is damaged: {error!r}") from error
        grammar = Grammar.load(folder / _GRAMMAR_FILE)
        if missing := [f for f in (*grammar.features, *DECODER_FEATURES) if f not in weights]:
            raise DamagedFileError(
                f"{path} has no weight for {', '.join(missing)}. To turn a feature off, give it 0"
            )
        lm = CompiledModel.load(folder / _LM_FILE)
        return cls(grammar, lm, weights, search, Recipe.load(folder))
