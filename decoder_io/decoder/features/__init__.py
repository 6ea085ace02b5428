"""Features whose value for a string is not the sum of those for its parts."""

from decoder_io.decoder.features._language_model import LanguageModel
from decoder_io.decoder.features._stateful import StatefulFeature

__all__ = ["LanguageModel", "StatefulFeature"]
