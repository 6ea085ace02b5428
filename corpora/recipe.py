"""How input is prepared for a rule table, and how that is undone on the table's output."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpora.arrays import tree_yields
from corpora.binarize import binarize
from corpora.bitext import Sentences, Trees
from corpora.brackets import plain_brackets
from corpora.declarations import check_option
from corpora.direction import Side
from corpora.errors import InputError, StsgError
from corpora.inputs import Source
from corpora.options import Binarization, CorpusOptions, Phrases
from corpora.raw.lines import read_raw_lines
from corpora.reading import read_sentences, read_trees

if TYPE_CHECKING:  # the tokenisers are loaded only for raw text
    from corpora.raw.steps import RawSteps

RECIPE_FILE = "recipe.json"
_FORMAT, _VERSION = "stsg-recipe", 2
# Version 1 had no file of its own. A model's folder has a run.json too, so the order matters.
_VERSION_1_FILES = ("model.json", "export.json", "run.json")
_TREE_STEPS = ("binarize", "keep_function_tags", "mark", "phrases")


@dataclass(frozen=True)
class Recipe:
    """What was done to a training corpus, and so must be done to all later input.

    Runs, models and exports each hold one. A run has no direction of translation, so its two
    languages are the "tree" side and the "string" side.

    Args:
        binarize: How trees are binarised.
        keep_function_tags: Whether a label such as NP-SBJ keeps its tag.
        mark: What the labels that binarising adds end in.
        phrases: How dependency trees in a file are turned into phrases.
        raw: If the corpus was raw text, how it was tokenised and parsed.

    >>> from corpora import to_penn
    >>> to_penn(Recipe(binarize="left").trees(["(NP-SBJ (A a) (B b) (C c))"]), 0)
    "(TOP (NP (NP' (A a) (B b)) (C c)))"
    """

    binarize: Binarization = "right"
    keep_function_tags: bool = False
    mark: str = "'"
    phrases: Phrases = "flat"
    raw: "RawSteps | None" = None

    def __post_init__(self) -> None:
        check_option("binarize", self.binarize, Binarization)
        check_option("phrases", self.phrases, Phrases)
        if not self.mark or self.mark.strip("'"):
            raise StsgError(f"the mark of binarisation must be primes, not {self.mark!r}")

    def apply(
        self,
        source: Source | Trees | Sentences,
        side: Side,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> Trees | Sentences:
        """What a table matches when it translates from `side`: see `trees` and `sentences`."""
        if side == "string":
            return self.sentences(source, side, encoding, threads)
        if isinstance(source, Sentences):
            raise StsgError("expected trees, but these are sentences")
        return self.trees(source, encoding, threads)

    def trees(
        self, source: Source | Trees, encoding: str = "utf-8", threads: int | None = None
    ) -> Trees:
        """Binarised trees, from a path, a list with an item for each, or trees already read.

        A recipe for raw text takes lines of text, and parses them in `threads` processes.
        """
        if isinstance(source, Trees):
            trees = source
        elif self.raw:
            trees = self.raw.trees(read_raw_lines(source, encoding), threads)
        else:
            trees = read_trees(source, self._reading(encoding))
        return binarize(trees, self.binarize, self.mark)

    def sentences(
        self,
        source: Source | Trees | Sentences,
        side: Side,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> Sentences:
        """The tokens of text in either language, such as references or a language model's text."""
        if isinstance(source, Trees):
            return tree_yields(source)
        if isinstance(source, Sentences):
            return source
        if self.raw:
            return self.raw.tokenize(read_raw_lines(source, encoding), side, threads)
        return read_sentences(source, self._reading(encoding))

    def undo(self, lines: Iterable[str], side: Side) -> Iterator[str]:
        """Text as people write it, from lines of tokens in the language of `side`."""
        return (self.undo_sentences([line], side) for line in lines)

    def undo_sentences(self, sentences: Sequence[str], side: Side) -> str:
        """One line of text, from the tokens of each of its sentences."""
        if self.raw:
            return self.raw.language(side).undo(sentences)
        return plain_brackets(" ".join(sentences)) if side == "tree" else " ".join(sentences)

    def with_parser(self, parser: str | None) -> "Recipe":
        """With the parser that the user names now, as `--parser` does. None changes nothing."""
        if parser is None:
            return self
        if self.raw is None:
            raise StsgError("--parser is for what was trained on raw text; this takes parsed input")
        return replace(self, raw=self.raw.with_parser(parser))

    def stored(self) -> dict[str, Any]:
        """The content of recipe.json. Equal recipes give equal content."""
        steps = {name: getattr(self, name) for name in _TREE_STEPS}
        raw = self.raw.stored() if self.raw else None
        return {"format": _FORMAT, "format_version": _VERSION, **steps, "raw": raw}

    def save(self, folder: str | Path) -> None:
        """Write the recipe, and any parser's data that it needs, into a folder being built."""
        text = json.dumps(self.stored(), indent=1, ensure_ascii=False)
        (Path(folder) / RECIPE_FILE).write_bytes(f"{text}\n".encode(errors="backslashreplace"))
        if self.raw:
            self.raw.save_parser(Path(folder))

    @classmethod
    def load(cls, folder: str | Path, parser: str | None = None) -> "Recipe":
        """The recipe of a run, model or export that this or any earlier release stored.

        Loading runs no command and imports no code that the folder names. If a command parsed the
        training text, give it again as `parser`.
        """
        paths = (Path(folder) / name for name in (RECIPE_FILE, *_VERSION_1_FILES))
        path = next((path for path in paths if path.is_file()), Path(folder) / RECIPE_FILE)
        try:
            recipe = cls._from_stored(json.loads(path.read_bytes()), path)
        except FileNotFoundError:
            raise InputError(folder, None, f"{RECIPE_FILE} is missing") from None
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, StsgError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(path, None, f"the file is damaged: {cause}") from error
        return recipe.with_parser(parser)

    @classmethod
    def _from_stored(cls, stored: dict[str, Any], path: Path) -> "Recipe":
        if path.name != RECIPE_FILE:
            if stored["format_version"] != 1:
                raise FileNotFoundError
            stored = stored["settings"] if path.name == "run.json" else stored
            return cls(stored["binarize"], stored["keep_function_tags"])
        if stored["format_version"] > _VERSION:
            raise InputError(path, None, "a newer stsg wrote this; upgrade to read it")
        recipe = cls(**{name: stored[name] for name in _TREE_STEPS})
        if stored["raw"] is None:
            return recipe
        from corpora.raw.steps import RawSteps

        return replace(recipe, raw=RawSteps.from_stored(stored["raw"], path.parent))

    def _reading(self, encoding: str) -> CorpusOptions:
        return CorpusOptions(
            encoding=encoding, keep_function_tags=self.keep_function_tags, phrases=self.phrases
        )
