"""What the translation workflow needs of the other packages, so that `import extract` has all."""

from corpora.errors import StsgError as StsgError
from corpora.options import CorpusOptions as CorpusOptions
from corpora.raw.settings import RawSettings as RawSettings
from decoder_io.decoder.settings import SearchSettings as SearchSettings
from decoder_io.formats import read_table as read_table
from decoder_io.model import Model as Model
from decoder_io.prepare import prepare_input as prepare_input
from decoder_io.prepare import prepare_lm_text as prepare_lm_text
from decoder_io.prepare import unescape_output as unescape_output
from decoder_io.tuning.settings import TuningSettings as TuningSettings
