"""Finding the package's modules and public names."""

import importlib
import pkgutil

import jaxrts


def module_names():
    """Every module, except the scalar code that only the kernel's compiler imports."""

    def within(package):
        yield package.__name__
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            if found.name.endswith((".kernel", ".scalar", ".__main__")):
                continue
            yield from within(importlib.import_module(found.name)) if found.ispkg else [found.name]

    return list(within(jaxrts))


def public_names():
    """What each name in an `__all__` stands for, by its import path."""
    modules = map(importlib.import_module, module_names())
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in modules
        for name in getattr(module, "__all__", ())
    }
