"""A purely functional JAX laboratory for real-time strategy AI.

The names in `__init__.pyi` are imported on first use, since the Tron bot must make its first move
before JAX could be imported.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
