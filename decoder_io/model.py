"""A translation model: all that `stsg translate` needs, in memory or in a folder."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from corpora.bitext import Sentences, Trees
from corpora.declarations import check_option
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.recipe import Recipe
from decoder_io.batches import input_batches
from decoder_io.decoder.grammar import Grammar
from decoder_io.decoder.search import Decoder, Prepared, feature_names
from decoder_io.decoder.settings import ListSize, SearchSettings
from decoder_io.n_best_lists import best_combinations, candidates, describe
from decoder_io.ngram.model import CompiledModel
from decoder_io.suitability import require_suitable
from decoder_io.weights import Weights
from stsg.runs.files import DamagedFileError, Format, blaming, read_json, write_json
from stsg.runs.progress import Progress, silent
from stsg.runs.threads import ThreadPool, all_cores

# Version 1 held the recipe too.
MODEL = Format("stsg-model", 2)
_MODEL_FILE, GRAMMAR_FILE, LM_FILE = "model.json", "grammar.npz", "lm.npz"
_INPUTS_AT_ONCE, _TRANSLATIONS_AT_ONCE = 1024, 100_000

_Input = Source | Trees | Sentences
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Model:
    """What training and tuning return, and `Model.load` reads.

    Args:
        grammar: The rules, facing one direction.
        lm: The language model of the target.
        weights: A weight for each feature.
        search: How widely to search.
        recipe: How input is prepared, and output restored.
    """

    grammar: Grammar
    lm: CompiledModel
    weights: Weights
    search: SearchSettings
    recipe: Recipe = Recipe()

    def translate(
        self,
        source: _Input,
        *,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress = silent,
    ) -> Iterator[str]:
        """A line for each input. A blank line, or a failed parse among given trees, gives "".

        Args:
            source: A path, or a list. It holds raw text if the model was trained on that, and
                otherwise tokens or trees in any form that `corpora` reads. "-" is standard
                input. From a pipe or a terminal, each line is answered as it arrives.
            encoding: That of the file.
            threads: By default, all cores.
            progress: Is told how many lines are done.
        """

        def best(inputs: Prepared) -> Iterator[str]:
            return iter(inputs.n_best(self.weights, 1).best())

        return map(
            self._text, self._decode(source, best, _INPUTS_AT_ONCE, encoding, threads, progress)
        )

    def n_best(
        self,
        source: _Input,
        size: int = 1,
        *,
        derivations: bool = False,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress = silent,
    ) -> Iterator[list[dict[str, Any]]]:
        """For each input, its best distinct translations with their scores and features.

        Args:
            source: As for `translate`, as are `encoding`, `threads` and `progress`.
            size: The most translations in a list.
            derivations: Whether each also gets its rules.
        """
        check_option("n_best", size, ListSize)
        for sentences in self._decode(
            source,
            lambda inputs: candidates(inputs, self.weights, size, derivations),
            min(_INPUTS_AT_ONCE, _TRANSLATIONS_AT_ONCE // size),
            encoding,
            threads,
            progress,
        ):
            entries: dict[str, dict[str, Any]] = {}
            for chosen in best_combinations(list(chain.from_iterable(sentences)), size):
                tokens = (candidate.tokens for candidate in chosen)
                text = self._text([list(islice(tokens, len(parts))) for parts in sentences])
                entries.setdefault(text, describe(text, chosen, self.weights, derivations))
            yield list(entries.values())

    def _text(self, sentences: list[list[str]]) -> str:
        tokens = [" ".join(filter(None, parts)) for parts in sentences]
        return self.recipe.undo_sentences(tokens, self.grammar.direction.target)

    def _decode(
        self,
        source: _Input,
        decode: Callable[[Prepared], Iterator[_Result]],
        at_once: int,
        encoding: str,
        threads: int | None,
        progress: Progress,
    ) -> Iterator[list[list[_Result]]]:
        """For each line, what `decode` gives for each part of each of its sentences."""
        grammar, decoder = self.grammar, self._decoder(threads)
        done, is_checked = 0, False
        for batch in input_batches(
            source, self.recipe, self.grammar.direction.source, encoding, threads
        ):
            if not is_checked and len(batch.inputs.word):
                words = grammar.source_words, grammar.target_words
                require_suitable(batch.inputs, grammar.labels, *words)
                is_checked = True
            slices = _slices(decoder.prepare(batch.inputs), at_once)
            results = chain.from_iterable(map(decode, slices))
            for parts in batch.parts:
                if done % at_once == 0:
                    progress("Translating", done, batch.total)
                yield [list(islice(results, count)) for count in parts]
                done += 1
        progress("Translating", done, done)

    def _decoder(self, threads: int | None) -> Decoder:
        frugal = (
            self.grammar.direction.reads_trees
        )  # a chart needs much the same rules for every sentence
        threads = all_cores() if threads is None else threads
        return Decoder(self.grammar, self.lm, self.grammar.tree_side, self.search, threads, frugal)

    def save(self, folder: str | Path) -> None:
        """Write the model's files into a folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MODEL_FILE).unlink(missing_ok=True)  # written last, it marks a whole model
        self.grammar.save(folder / GRAMMAR_FILE)
        self.lm.save(folder / LM_FILE)
        self.complete(folder)

    def complete(self, folder: Path) -> None:
        """Write the rest into a folder that has the grammar and the language model already."""
        self.recipe.save(folder)
        settings = {"search": asdict(self.search), "weights": dict(self.weights)}
        write_json(folder / _MODEL_FILE, MODEL.header() | settings)

    @classmethod
    def load(cls, folder: str | Path, parser: str | None = None) -> "Model":
        """Read a model that this or any earlier release stored.

        Args:
            folder: It may come from anyone: no command that it names is run, and no code imported.
            parser: As `--parser`. If a command parsed the source text, it must be given again.
        """
        folder = Path(folder)
        path = folder / _MODEL_FILE
        if not path.is_file():
            raise StsgError(
                f"{folder} is not a model: it has no {_MODEL_FILE}. "
                "`stsg train` or `stsg tune` makes one"
            )
        stored = read_json(path)
        MODEL.check(path, stored)
        with blaming(path):
            weights = {name: float(weight) for name, weight in stored["weights"].items()}
            search = SearchSettings.from_stored(stored["search"], path)
        with ThreadPool(2) as pool:  # most of their time goes on checksums, without the GIL
            loading_grammar = pool.submit(Grammar.load, folder / GRAMMAR_FILE, warm=True)
            loading_lm = pool.submit(CompiledModel.load, folder / LM_FILE, warm=True)
            recipe = Recipe.load(folder, parser)
            if recipe.raw:
                recipe.raw.warm_up()
            grammar, lm = loading_grammar.result(), loading_lm.result()
        names = feature_names(grammar, lm, search)
        if missing := [name for name in names if name not in weights]:
            raise DamagedFileError(
                f"{path} has no weight for {', '.join(missing)}. To turn a feature off, give it 0"
            )
        return cls(grammar, lm, weights, search, recipe)


def _slices(inputs: Prepared, size: int) -> Iterator[Prepared]:
    for first in range(0, len(inputs.start) - 1, size):
        yield replace(inputs, start=inputs.start[first : first + size + 1])
