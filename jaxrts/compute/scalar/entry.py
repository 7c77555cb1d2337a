"""The way into a kernel: XLA's call frame, or the host's list of buffers, becomes a `Call`.

The structs mirror those of `xla/ffi/api/c_api.h`, which lies under `jax.ffi.include_dir()`.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import BYTES, I32, I64, U8, Span, Struct, bytes_at, size_of, view

MOST_BUFFERS = 64

_malloc = types.ExternalFunction("malloc", types.int64(types.int64))
_free = types.ExternalFunction("free", types.void(types.int64))
_ITEM_BYTES = 0x8428421842110
"""A hexadecimal digit for each `XLA_FFI_DataType` up to F64."""
_METADATA_EXTENSION, _RESOURCE_EXHAUSTED = 1, 8
_ALIGNMENT = 64


class Buffer(Struct):
    address: I64
    size: I64
    """In bytes."""


class Call(Struct):
    """One call of a kernel. Under `vmap`, it is made once for each entry of the mapped axes."""

    operation: I64
    is_first: I64
    """Whether the workspace is new, rather than as the previous entry left it."""
    workspace: Span[U8]
    inputs: I64
    """How many of the buffers are inputs. The outputs follow."""
    thread: I64
    threads: I64
    """On a GPU: which of the threads that share the call this is, and how many they are."""
    buffers: Annotated[Span[Buffer], MOST_BUFFERS]


class _Header(Struct):
    """The first buffer of every call."""

    operation: I32
    extra_kib: I32
    """How much workspace the call needs beyond the kernel's fixed amount."""


class _XlaStruct(Struct):
    struct_size: I64
    extension: I64


class _XlaList(_XlaStruct):
    count: I64
    kinds: I64
    items: I64


class _XlaFrame(_XlaStruct):
    api: I64
    context: I64
    stage: I32
    arguments: _XlaList
    results: _XlaList


class _XlaBuffer(_XlaStruct):
    dtype: I32
    data: I64
    rank: I64
    sizes: I64


class _XlaExtension(Struct):
    struct_size: I64
    kind: I32
    following: I64
    metadata: I64


class _XlaVersion(_XlaStruct):
    major: I32
    minor: I32


class _XlaMetadata(Struct):
    struct_size: I64
    version: _XlaVersion
    traits: I32


class _XlaApi(_XlaStruct):
    version: _XlaVersion
    internal: I64
    create_error: I64


_CALL_BYTES = size_of(Call)
_ANY_SIZE = 1024
"""More than any of XLA's structs."""


@inline
def argument(call: Call, index: int) -> Span[U8]:
    """The bytes of an input, from 0, or from the last if `index` is negative."""
    buffer = call.buffers[1 + index if index >= 0 else call.inputs + index]
    return bytes_at(buffer.address, buffer.size)


@inline
def result(call: Call, index: int) -> Span[U8]:
    """The bytes of an output."""
    buffer = call.buffers[call.inputs + index]
    return bytes_at(buffer.address, buffer.size)


def entry_for(run: Callable[[Call], None], workspace: int) -> Callable[[int, int, int, int], int]:
    """The function that calls `run` with `workspace` bytes, for XLA or for the host.

    XLA gives its frame. The host gives 0 instead, the address of its `Buffer`s, and how many of
    them there are in all and as inputs. The result is 0, unless memory ran out.
    """

    def entry(frame: int, given: int, count: int, inputs: int) -> int:
        call, entries = view(_on_stack(), Call)[0], 1
        if frame == 0:
            call.inputs, buffers = inputs, view(bytes_at(given, 16 * count), Buffer)
            for i in range(count):
                call.buffers[i].address, call.buffers[i].size = buffers[i].address, buffers[i].size
        elif _answered_metadata(frame):
            return 0
        else:
            count, entries = _read_frame(frame, call)
        if entries == 0:
            return 0
        header = view(bytes_at(call.buffers[0].address, call.buffers[0].size), _Header)[0]
        size = workspace + 1024 * header.extra_kib
        memory = _malloc(size + _ALIGNMENT)
        if memory == 0:
            return _out_of_memory(frame) if frame else 1
        call.operation = header.operation
        call.workspace = bytes_at(memory + (-memory & _ALIGNMENT - 1), size)
        for number in range(entries):
            call.is_first = number == 0
            run(call)
            for i in range(count):
                call.buffers[i].address += call.buffers[i].size
        _free(memory)
        return 0

    return entry


@scalar
def _answered_metadata(address: int) -> bool:
    """Tells XLA which version of its interface this is, if that is what it asks."""
    frame = view(bytes_at(address, _ANY_SIZE), _XlaFrame)[0]
    if frame.extension == 0:
        return False
    extension = view(bytes_at(frame.extension, _ANY_SIZE), _XlaExtension)[0]
    if extension.kind != _METADATA_EXTENSION:
        return False
    metadata = view(bytes_at(extension.metadata, _ANY_SIZE), _XlaMetadata)[0]
    metadata.version.major, metadata.version.minor, metadata.traits = 0, 1, 0
    return True


@scalar
def _read_frame(address: int, call: Call) -> tuple[int, int]:
    """Lists the first entry of each buffer. Gives the numbers of buffers and of entries."""
    frame = view(bytes_at(address, _ANY_SIZE), _XlaFrame)[0]
    call.inputs = frame.arguments.count
    count, entries, mapped_axes = call.inputs + frame.results.count, 1, 0
    for i in range(count):
        items = frame.arguments.items if i < call.inputs else frame.results.items - 8 * call.inputs
        at = view(bytes_at(items + 8 * i, 8), np.int64)[0]
        buffer = view(bytes_at(at, _ANY_SIZE), _XlaBuffer)[0]
        sizes = view(bytes_at(buffer.sizes, 8 * buffer.rank), np.int64)
        if i == 0:
            mapped_axes = buffer.rank - 1
            for axis in range(mapped_axes):
                entries *= sizes[axis]
        size = _ITEM_BYTES >> 4 * buffer.dtype & 15
        for axis in range(mapped_axes, buffer.rank):
            size *= sizes[axis]
        call.buffers[i].address, call.buffers[i].size = buffer.data, size
    return count, entries


@scalar
def _out_of_memory(address: int) -> int:
    frame = view(bytes_at(address, _ANY_SIZE), _XlaFrame)[0]
    return _xla_error(view(bytes_at(frame.api, _ANY_SIZE), _XlaApi)[0].create_error)


@intrinsic
def _xla_error(_: Any, create: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        word = ir.IntType(64)
        message = context.insert_const_string(builder.module, "the kernel is out of memory")
        fields = [word(28), word(0), message, ir.IntType(32)(_RESOURCE_EXHAUSTED)]
        request = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, fields))
        function = builder.inttoptr(given[0], ir.FunctionType(word, [request.type]).as_pointer())
        return builder.call(function, [request])

    return types.int64(types.int64), build


@intrinsic
def _on_stack(context: Any) -> Any:
    """Room for a `Call`, as long as the calling function runs."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        word = ir.IntType(64)
        room = cgutils.alloca_once(builder, word, _CALL_BYTES // 8)
        start = builder.bitcast(room, cgutils.voidptr_t)
        return cgutils.make_anonymous_struct(builder, [start, word(_CALL_BYTES)])

    return BYTES(), build
