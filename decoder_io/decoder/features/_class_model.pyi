from decoder_io.decoder.features._stateful import StatefulFeature
from decoder_io.ngram.model import CompiledModel

def feature_for(lm: CompiledModel) -> StatefulFeature | None: ...
