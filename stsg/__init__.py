"""The probabilistic models. Each loads on first use, as in `stsg.adaptor.sample`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
