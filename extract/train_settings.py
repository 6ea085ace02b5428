"""What `stsg train` can be asked for. Light enough for `--help` to import."""

from dataclasses import dataclass

from corpora.declarations import Options
from corpora.options import CorpusOptions
from corpora.raw.settings import RawSettings
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.settings import ArpaFile, Classes
from decoder_io.tuning.settings import TuningSettings
from extract.settings import LmOrder, Settings, TableOptions


@dataclass(frozen=True)
class ModelSettings(Options):
    """How a run becomes a model.

    >>> ModelSettings(lm_order=3, tuning=TuningSettings(rounds=5)).search.pop_limit
    100
    """

    lm: ArpaFile = None
    lm_order: LmOrder = None
    table: TableOptions = TableOptions()  # its `format` and `filter` play no part
    search: SearchSettings = SearchSettings()
    tuning: TuningSettings = TuningSettings()
    lm_classes: Classes = None


@dataclass(frozen=True)
class TrainSettings(Options):
    """The settings of each stage, from raw text to a model.

    >>> TrainSettings(RawSettings("en", "fr"), sampling=Settings(sweeps=10)).raw.parser
    'none'
    """

    raw: RawSettings = RawSettings()
    reading: CorpusOptions = CorpusOptions()
    sampling: Settings = Settings()
    model: ModelSettings = ModelSettings()
