"""How input is prepared for a rule table, and how that is undone on the table's output."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from corpora.arrays import tree_yields
from corpora.binarize import binarize
from corpora.bitext import Sentences, Trees
from corpora.errors import InputError, StsgError
from corpora.inputs import Source
from corpora.options import Binarization, CorpusOptions, require_choice
from corpora.reading import read_sentences, read_trees

# A run has no direction of translation, so its two languages are named by their form.
Side = Literal["tree", "string"]

RECIPE_FILE = "recipe.json"
_FORMAT, _VERSION = "stsg-recipe", 2
# Version 1 had no file of its own. A model's folder has a run.json too, so the order matters.
_VERSION_1_FILES = ("model.json", "export.json", "run.json")

_PENN_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_PENN_BRACKET = re.compile(f"-({'|'.join(_PENN_BRACKETS)})-", re.IGNORECASE)


@dataclass(frozen=True)
class Recipe:
    """What was done to a training corpus, and so must be done to all later input.

    Runs, models and exports each hold one.

    Args:
        binarize: How trees are binarised.
        keep_function_tags: Whether a label such as NP-SBJ keeps its tag.

    >>> from corpora import to_penn
    >>> to_penn(Recipe(binarize="left").trees(["(NP-SBJ (A a) (B b) (C c))"]), 0)
    "(TOP (NP (NP' (A a) (B b)) (C c)))"
    """

    binarize: Binarization = "right"
    keep_function_tags: bool = False

    def __post_init__(self) -> None:
        require_choice("--binarize", self.binarize, Binarization)

    def apply(
        self, source: Source | Trees | Sentences, side: Side, encoding: str = "utf-8"
    ) -> Trees | Sentences:
        """What a table matches when it translates from `side`: see `trees` and `sentences`."""
        if side == "string":
            return self.sentences(source, side, encoding)
        if isinstance(source, Sentences):
            raise StsgError("expected trees, but these are sentences")
        return self.trees(source, encoding)

    def trees(self, source: Source | Trees, encoding: str = "utf-8") -> Trees:
        """Binarised trees, from a path, a list with an item for each, or trees already read."""
        if not isinstance(source, Trees):
            source = read_trees(source, self._reading(encoding))
        return binarize(source, self.binarize)

    def sentences(
        self, source: Source | Trees | Sentences, side: Side, encoding: str = "utf-8"
    ) -> Sentences:
        """The tokens of text in either language, such as references or a language model's text."""
        if isinstance(source, Trees):
            return tree_yields(source)
        if isinstance(source, Sentences):
            return source
        return read_sentences(source, self._reading(encoding))

    def undo(self, lines: Iterable[str], side: Side) -> Iterator[str]:
        """Text as people write it, from lines of tokens in the language of `side`."""
        if side == "string":
            return iter(lines)
        return (_PENN_BRACKET.sub(lambda m: _PENN_BRACKETS[m[1].upper()], line) for line in lines)

    def stored(self) -> dict[str, Any]:
        """The content of recipe.json. Equal recipes give equal content."""
        return {
            "format": _FORMAT,
            "format_version": _VERSION,
            "binarize": self.binarize,
            "keep_function_tags": self.keep_function_tags,
        }

    def save(self, folder: str | Path) -> None:
        """Write the recipe into a folder that is being built."""
        text = json.dumps(self.stored(), indent=1, ensure_ascii=False)
        (Path(folder) / RECIPE_FILE).write_bytes(f"{text}\n".encode())

    @classmethod
    def load(cls, folder: str | Path) -> "Recipe":
        """The recipe of a run, model or export that this or any earlier release stored."""
        paths = (Path(folder) / name for name in (RECIPE_FILE, *_VERSION_1_FILES))
        path = next((path for path in paths if path.is_file()), Path(folder) / RECIPE_FILE)
        try:
            stored = json.loads(path.read_bytes())
            version = stored["format_version"]
            if path.name != RECIPE_FILE and version != 1:
                raise FileNotFoundError
            if version > _VERSION:
                raise InputError(path, None, "a newer stsg wrote this; upgrade to read it")
            stored = stored["settings"] if path.name == "run.json" else stored
            return cls(stored["binarize"], stored["keep_function_tags"])
        except FileNotFoundError:
            raise InputError(folder, None, f"{RECIPE_FILE} is missing") from None
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, StsgError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(path, None, f"the file is damaged: {cause}") from error

    def _reading(self, encoding: str) -> CorpusOptions:
        return CorpusOptions(encoding=encoding, keep_function_tags=self.keep_function_tags)
