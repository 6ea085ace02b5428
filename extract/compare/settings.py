"""What a comparison can be asked for, with every default. Light enough for `--help` to import."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from corpora.declarations import COMMAS, Option, Options
from corpora.direction import Direction
from corpora.errors import StsgError
from corpora.options import CorpusOptions
from corpora.raw.settings import RawSettings
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.settings import ArpaFile, Classes
from decoder_io.tuning.settings import TuningSettings
from extract.settings import UNSTATED_SIDE, LmOrder, Settings, TreeSideOption

DecoderName = Literal["builtin", "moses", "travatar", "cdec", "joshua", "niutrans"]


@dataclass(frozen=True)
class CompareSettings(Options):
    """What is compared, and how. See docs/compare.md for how `systems` are written.

    >>> CompareSettings(systems=["ghkm", "default:sweeps=10"], seeds=[1, 2]).is_raw
    False
    """

    systems: Annotated[
        Sequence[str],
        Option(
            "A system may have settings, as in default:sweeps=10:compose=3, or be another "
            "tool's table, as in travatar:FILE. NAME= before it names it.",
            "A,B,..",
            split=COMMAS,
        ),
    ] = ("ghkm-minimal", "ghkm", "paper", "default")
    baseline: Annotated[
        str | None, Option("What p compares with.", "NAME", default="ghkm, or else the first")
    ] = None
    seeds: Annotated[
        Sequence[int],
        Option("Sample once with each seed.", "1,2,..", flags=("--seeds", "--seed"), split=COMMAS),
    ] = (Settings.seed,)
    tree_side: TreeSideOption = UNSTATED_SIDE
    decoder: Annotated[DecoderName, Option("The decoder.")] = "builtin"
    decoder_path: Annotated[
        str | Path | None, Option("Its program or built checkout.", "PATH", default="on the PATH")
    ] = None
    lm: ArpaFile = None
    lm_order: LmOrder = None
    tokenize: Annotated[
        str | None,
        Option(
            "sacreBLEU's tokeniser, such as 13a, zh or char.",
            "NAME",
            default="none; raw text: the usual one for the target's language",
        ),
    ] = None
    dev_size: Annotated[int | None, Option("Tune on the first N sentences only.", low=1)] = None
    test_size: Annotated[int | None, Option("Score the first N sentences only.", low=1)] = None
    test: Annotated[
        bool, Option("--no-test leaves the test set unread, and scores the dev set.")
    ] = True
    corpus: CorpusOptions = CorpusOptions()
    search: SearchSettings = SearchSettings()
    tuning: TuningSettings = TuningSettings()
    raw: RawSettings = RawSettings()  # its languages make the corpus raw text
    lm_classes: Classes = None  # if not given, baselines have none

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.systems:
            raise StsgError("--systems needs a list of one or more systems")
        if not self.seeds or len(set(self.seeds)) < len(self.seeds):
            raise StsgError("--seeds needs one or more different seeds, such as 1,2,3")
        if self.decoder == "builtin" and self.decoder_path:
            raise StsgError("--decoder-path needs a --decoder other than builtin")
        if self.is_raw and not (self.raw.source_lang and self.raw.target_lang):
            raise StsgError("a comparison of raw text needs --source-lang and --target-lang")

    @property
    def is_raw(self) -> bool:
        return self.raw != RawSettings()

    @property
    def table_format(self) -> str:
        """The format whose rule shape the tables get."""
        if self.decoder != "builtin":
            return self.decoder
        return "travatar" if Direction.of(self.tree_side).reads_trees else "moses"
