"""Features whose value for a string is not the sum of those for its parts.

Any module here that has a function `feature_for(lm)` adds the StatefulFeature that this returns, if
any, to the decoder.
"""

from importlib import import_module
from pkgutil import iter_modules

from decoder_io.decoder.features._language_model import LanguageModel
from decoder_io.decoder.features._stateful import StatefulFeature
from decoder_io.ngram.model import CompiledModel

__all__ = ["LanguageModel", "StatefulFeature", "stateful_features"]


def stateful_features(lm: CompiledModel) -> list[StatefulFeature]:
    """The language model, and then the others in the order of their modules' names."""
    names = sorted(module.name for module in iter_modules(__path__))
    modules = (import_module(f"{__name__}.{name}") for name in names)
    others = [module.feature_for(lm) for module in modules if hasattr(module, "feature_for")]
    return [LanguageModel("lm", lm), *filter(None, others)]
