from decoder_io.decoder.features._stateful import StatefulFeature
from decoder_io.ngram.model import CompiledModel

class LanguageModel(StatefulFeature):
    def __init__(self, name: str, model: CompiledModel) -> None: ...
