from decoder_io.decoder._options import Options

class Cube:
    def __init__(self, options: Options) -> None: ...
