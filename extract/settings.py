"""What extraction can be asked for, with every default. Light enough for `--help` to import."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from corpora.errors import StsgError
from corpora.options import Binarization, require_choice
from stsg.runs.threads import all_cores

Method = Literal["sampled", "ghkm"]
Preset = Literal["default", "paper"]
Prior = Literal["flat", "hierarchical"]
Base = Literal["lexical", "paper"]
TableFormat = Literal["text", "jsonl", "parquet", "moses", "travatar", "cdec", "joshua", "niutrans"]
Scores = Literal["smoothed", "plain"]
Size = float | Literal["auto", "all"]
TreeSide = Literal["target", "source"]


def fields_of(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that are fields of the dataclass `kind`."""
    return {each.name: values[each.name] for each in fields(kind) if each.name in values}


def _require_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        wanted = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise StsgError(f"--{name} must be {wanted}, not {value}")


def _require_range_or_fit(name: str, value: float | str, low: float, high: float) -> None:
    if not isinstance(value, str):
        _require_range(name, value, low, high)
    elif value != "fit":
        raise StsgError(f"--{name} must be a number or 'fit', not {value!r}")


@dataclass(frozen=True)
class Settings:
    """How derivations are found. `Settings.of("paper", seed=2)` starts from a preset."""

    preset: Preset = "default"
    method: Method = "sampled"
    binarize: Binarization = "right"
    base: Base = "lexical"
    alpha: float | Literal["fit"] = "fit"
    discount: float | Literal["fit"] = 0.0
    prior: Prior = "flat"
    family: tuple[str, ...] = ()  # each has labels that share a restaurant, separated by spaces
    sweeps: int = 30
    samples: int = 10  # the last state, and the latest ones at multiples of `sample_every`
    sample_every: int = 2
    anneal: int = 0  # first sweeps, over which the temperature falls to 1
    swap: bool = True
    seed: int = 1

    def __post_init__(self) -> None:
        require_choice("--preset", self.preset, Preset)
        require_choice("--method", self.method, Method)
        require_choice("--binarize", self.binarize, Binarization)
        require_choice("--base", self.base, Base)
        require_choice("--prior", self.prior, Prior)
        _require_range_or_fit("alpha", self.alpha, 1e-20, 1e20)
        _require_range_or_fit("discount", self.discount, 0, 0.999)
        families = [self.family] if isinstance(self.family, str) else self.family
        object.__setattr__(self, "family", tuple(families))
        if self.family and self.prior != "hierarchical":
            raise StsgError("--family needs --prior hierarchical")
        _require_range("sweeps", self.sweeps, 0)
        _require_range("samples", self.samples, 1, 1000)
        _require_range("sample-every", self.sample_every, 1)
        _require_range("anneal", self.anneal, 0)
        _require_range("seed", self.seed, 0, 2**63 - 1)

    @property
    def keeps_tables(self) -> bool:
        """Whether the prior needs the seating of its restaurants, and so samples on one thread."""
        return self.prior == "hierarchical" or self.discount != 0

    @classmethod
    def of(cls, preset: Preset = "default", **given: Any) -> "Settings":
        """A preset's settings, changed by those given that are not None."""
        chosen = {name: value for name, value in given.items() if value is not None}
        return cls(preset, **((_PAPER_SETTINGS if preset == "paper" else {}) | chosen))


@dataclass(frozen=True)
class TableOptions:
    """How derivations become a table. None means the default for the run: see `for_run`."""

    format: TableFormat = "moses"
    tree_side: TreeSide = "target"
    compose: int | None = None
    max_variables: int = 2
    max_words: int = 10
    ghkm_weight: float | None = None  # GHKM's share of a count; the samples have the rest
    scores: Scores | None = None
    size: Size | None = None  # as a share of GHKM's rules under the same options
    min_count: float = 0.0
    max_translations: int | None = None  # for one source side; 0 keeps all
    filter: str | Path | None = None
    learn: bool | None = None  # whether to add the `learned` feature

    def __post_init__(self) -> None:
        require_choice("--format", self.format, TableFormat)
        require_choice("--tree-side", self.tree_side, TreeSide)
        _require_range("compose", self.compose, 1, 20)
        _require_range("max-variables", self.max_variables, 0, 20)
        _require_range("max-words", self.max_words, 0, 10_000)
        _require_range("ghkm-weight", self.ghkm_weight, 0, 1)
        require_choice("--scores", self.scores or "plain", Scores)
        if not isinstance(self.size, str):
            _require_range("size", self.size, 0.001)
        elif self.size not in ("auto", "all"):
            raise StsgError(f"--size must be a number, 'auto' or 'all', not {self.size!r}")
        _require_range("min-count", self.min_count, 0)
        _require_range("max-translations", self.max_translations, 0)
        if self.learn and not self._can_learn:
            raise StsgError("--learn needs --tree-side source, and a format other than niutrans")

    @property
    def _can_learn(self) -> bool:
        """Parsing the training text is too slow, and NiuTrans's rules have lost their tags."""
        return self.tree_side == "source" and self.format != "niutrans"

    def for_run(self, settings: Settings) -> "TableOptions":
        """These options, with each None replaced by the default for a run with those settings."""
        is_paper = settings.preset == "paper"
        compose = self.compose or (1 if is_paper else 4)
        keeps_all = compose == 1 or self.format in ("text", "jsonl", "parquet")
        is_plain_method = keeps_all or is_paper or settings.method == "ghkm"
        defaults: dict[str, Any] = {
            "compose": compose,
            "ghkm_weight": 0.0 if is_paper else 0.3,
            "scores": "plain" if is_paper or compose == 1 else "smoothed",
            "size": "all" if is_plain_method else "auto",
            "learn": self._can_learn and not is_plain_method,
            "max_translations": 0 if keeps_all else {"source": 20, "target": 100}[self.tree_side],
        }
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})


def default_threads() -> int:
    """Each thread copies the counts and repeats the others' changes, so many do not pay."""
    return min(all_cores(), 8)


CHECKPOINT_EVERY = 10
# Below the tables of Travatar's and of Moses's own extractors.
AUTO_SIZE = {"source": 0.9, "target": 0.7}
# Of binarised trees: about 700,000 words. It bounds what `--learn` costs in time and memory.
NODES_TO_LEARN_FROM = 1_500_000

_PAPER_SETTINGS: dict[str, Any] = {
    "binarize": "none",
    "base": "paper",
    "alpha": 1e6,
    "sweeps": 300,
    "samples": 1,
}
