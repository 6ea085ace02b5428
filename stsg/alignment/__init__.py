"""Word alignment: `align_words` trains and links, and `load_model` reads a stored aligner."""

import lazy_loader

# The names are in __init__.pyi. They load on first use, which keeps `stsg --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
