"""Tron, by the rules of the 2010 Google AI Challenge.

The names in `__init__.pyi` are imported on first use, so that `contest` starts without JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
