"""A policy's parameters in an `.npz` file, which holds numbers and text and never code."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrts.compute.parameters import is_key, key_data
from jaxrts.errors import InputError
from jaxrts.io import files
from jaxrts.store.arrays import Arrays, Tree

MAX_BYTES = 2048 * files.MIB
_HEADER = "header"
_ARRAY = "array:"
_NUMBERS = jax.Array, np.ndarray, np.generic, jax.ShapeDtypeStruct, int, float


class Archive(NamedTuple):
    """A file's contents."""

    header: Any
    """A JSON document."""
    arrays: Arrays


def is_archive(path: files.PathLike) -> bool:
    """Whether the file begins as an `.npz` file does."""
    with files.open_binary(path, MAX_BYTES) as stream:
        return stream.read(2) == b"PK"


def write_archive(path: files.PathLike, header: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes a JSON text and some arrays, atomically. Equal contents give equal bytes."""
    members: dict[str, Any] = {_ARRAY + name: array for name, array in arrays.items()}
    np.savez(buffer := io.BytesIO(), **members, **{_HEADER: header})  # type: ignore[arg-type]
    if buffer.tell() > MAX_BYTES:
        raise InputError(f"the parameters are larger than {files.size_text(MAX_BYTES)}")
    files.write_bytes(path, buffer.getvalue())


def read_archive(path: files.PathLike) -> Archive:
    """Reads what `write_archive` wrote. A pickle in it is refused."""
    with files.open_binary(path, MAX_BYTES) as stream:
        try:
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                members = dict(archive) if size <= MAX_BYTES else {}
        except Exception as error:  # zipfile and NumPy have many kinds of error for bad bytes.
            raise InputError(f"a damaged .npz file ({error})") from None
        if size > MAX_BYTES:
            raise InputError(f"unpacked, it is over the limit of {files.size_text(MAX_BYTES)}")
        header = members.pop(_HEADER, None)
        if not isinstance(header, np.ndarray) or header.dtype.kind != "U" or header.ndim:
            raise InputError(f"not a policy file: it has no '{_HEADER}' text")
        for name, array in members.items():
            if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
                raise InputError(f"{files.quoted(name)} is not an array of numbers")
        arrays = {name.removeprefix(_ARRAY): array for name, array in members.items()}
        return Archive(files.parse_json(header.item()), arrays)


def numbers_in(tree: Any) -> Arrays:
    """The arrays and numbers among a pytree's leaves, by their paths."""
    found = {name: np.asarray(key_data(leaf)) for name, leaf in _number_leaves(tree).items()}
    for name, array in found.items():
        if array.dtype.kind == "V" and not array.dtype.names:
            found[name] = array.astype(np.float32)  # The format lacks bfloat16 and its like.
        elif array.dtype.kind not in "biufc":
            raise InputError(f"cannot save {name}: its dtype is {array.dtype}")
    return found


def without_numbers(tree: Any) -> Any:
    """The rest of a pytree: its structure, and its leaves that are no numbers."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, [leaf for leaf in leaves if not isinstance(leaf, _NUMBERS)]


def with_numbers(like: Tree, arrays: Arrays) -> Tree:
    """A copy of `like` with the numbers that `numbers_in` took from a pytree of its shape."""
    wanted = _number_leaves(like).keys()
    for names, side in ((arrays.keys() - wanted, "file"), (wanted - arrays.keys(), "policy given")):
        if names:
            raise InputError(f"only the {side} has the parameter {min(names)[:200]}")

    def restored(path: Any, leaf: Any) -> Any:
        name = jax.tree_util.keystr(path)
        return _restored(name, arrays[name], leaf) if name in arrays else leaf

    return jax.tree.map_with_path(restored, like)


def _number_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(at): leaf for at, leaf in leaves if isinstance(leaf, _NUMBERS)}


def _restored(name: str, saved: np.ndarray, leaf: Any) -> Any:
    if saved.shape != (shape := np.shape(key_data(leaf))):
        raise InputError(f"{name} has shape {saved.shape} in the file, and {shape} in the policy")
    if is_key(leaf):
        return jax.random.wrap_key_data(jnp.uint32(saved), impl=jax.random.key_impl(leaf))
    if not hasattr(leaf, "dtype"):
        return type(leaf)(saved.item()) if _is_member(leaf) else saved.item()
    saved = saved.astype(leaf.dtype) if leaf.dtype.kind == "V" else saved
    return saved if isinstance(leaf, np.ndarray | np.generic) else jnp.asarray(saved)


def _is_member(leaf: Any) -> bool:
    """Whether a Python number is of a class of its own, as a member of an `IntEnum` is."""
    return type(leaf) not in (bool, int, float)
