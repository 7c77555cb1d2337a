"""Named arrays and pytrees in `.npz` files."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Shaped
from numpy.typing import ArrayLike

from jaxrts.compute.parameters import is_key, key_data
from jaxrts.errors import InputError
from jaxrts.io.files import explained
from jaxrts.store import version

_ARRAY = "array:"

Tree = TypeVar("Tree")
Arrays = dict[str, Shaped[np.ndarray, "..."]]


def write_arrays(path: Path, values: Mapping[str, ArrayLike], compress: bool = False) -> None:
    arrays: dict[str, Any] = {version.FORMAT_KEY: version.FORMAT}
    for key, value in values.items():
        array = arrays[_ARRAY + key] = np.asarray(value)
        if array.dtype.kind not in "biufcSU":
            raise InputError(f"cannot store {key}: its dtype is {array.dtype}")
    (np.savez_compressed if compress else np.savez)(path, **arrays)


def read_arrays(path: Path) -> Arrays:
    with explained(f"cannot read {path}"), path.open("rb") as file:
        try:
            if (member := zipfile.ZipFile(file).testzip()) is not None:
                raise zipfile.BadZipFile(f"{member} fails its checksum")
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            number = arrays.pop(version.FORMAT_KEY).item()
        except Exception as error:  # zipfile and NumPy have many kinds of error for bad bytes.
            raise version.damaged(path, error) from error
    version.check_format(path, number)
    return {key.removeprefix(_ARRAY): array for key, array in arrays.items()}


def flatten(tree: Any) -> dict[str, ArrayLike]:
    """A pytree's leaves by their paths, with PRNG keys as plain data."""
    return {key: key_data(leaf) for key, leaf in _leaves(tree).items()}


def read_tree(path: Path, template: Tree) -> Tree:
    """The pytree that was flattened into `path`, with leaves of the same kinds as `template`'s."""
    saved, leaves = read_arrays(path), _leaves(template)
    if odd := sorted(saved.keys() ^ leaves.keys()):
        raise InputError(f"{path} does not fit this run: the fields {', '.join(odd)} differ")
    restored = [_restore(f"{path}: {key}", saved[key], leaf) for key, leaf in leaves.items()]
    return jax.tree.unflatten(jax.tree.structure(template), restored)


def _leaves(tree: Any) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def _restore(where: str, saved: Shaped[np.ndarray, "..."], leaf: Any) -> Any:
    like = key_data(leaf) if hasattr(leaf, "dtype") else np.asarray(leaf)
    if (saved.shape, saved.dtype) != (like.shape, like.dtype):
        raise InputError(
            f"{where} is {saved.dtype}{list(saved.shape)}, "
            f"but this run needs {like.dtype}{list(like.shape)}"
        )
    if is_key(leaf):
        return jax.random.wrap_key_data(jnp.asarray(saved), impl=jax.random.key_impl(leaf))
    if isinstance(leaf, jax.Array | jax.ShapeDtypeStruct):
        return jnp.asarray(saved)
    return saved if hasattr(leaf, "dtype") else saved.item()
