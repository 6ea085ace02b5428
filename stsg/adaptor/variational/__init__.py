"""Variational inference for adaptor grammars (Cohen, Blei & Smith 2010).

`fit_variational` is the whole job. The names here are the engine, for a model such as `stsg.dmv`
that writes its own grammar: start a `Posterior`, give it sticks with `choose_strings`, fit it with
`Training`, and decode with `map_forests`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
