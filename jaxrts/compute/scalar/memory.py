"""Structs and spans: typed views of raw memory, which Numba passes around as plain pointers.

Numba's own arrays carry seven words each and wrap negative indices, which costs a kernel much of
its speed and of its time to compile. Every integer is read as 64 bits, whatever its stored width.

    class Unit(Struct):
        hp: I16
        path: Annotated[Span[U8], 32]   # 32 bytes, in place
        others: Span[I32]               # the address and length of something elsewhere

In a build with bounds checks, an index out of range ends the process.
"""

import abc
import operator
import os
import typing
from typing import Annotated, Any, Generic, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    typeof_impl,
)

from jaxrts.compute.library import BOUNDS_CHECKS, ON_GPU

Item = TypeVar("Item")
U8 = Annotated[int, types.uint8]
U16 = Annotated[int, types.uint16]
I16 = Annotated[int, types.int16]
I32 = Annotated[int, types.int32]
I64 = Annotated[int, types.int64]
F32 = Annotated[Any, types.float32]

_WORD = ir.IntType(64)
_CHECKED = bool(os.environ.get(BOUNDS_CHECKS))


class Span(Generic[Item]):
    """Numbers or structs that lie side by side. It has `[]` and `len`."""

    @abc.abstractmethod
    def __getitem__(self, index: int) -> Item: ...

    @abc.abstractmethod
    def __setitem__(self, index: int, value: Item) -> None: ...

    @abc.abstractmethod
    def __len__(self) -> int: ...


class _SpanType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Span[{item}]")


BYTES = _SpanType(types.uint8)
"""For intrinsics: the Numba type of a `Span[U8]`."""


class _StructType(types.Type):
    def __init__(self, declaration: type) -> None:
        # Numba takes two types of one name for the same type.
        super().__init__(f"{declaration.__module__}.{declaration.__qualname__}")
        self.fields: dict[str, tuple[Any, int, int | None]] = {}
        """Each field's type and offset, and its length if it is a span in place."""
        self.size, self.alignment = 0, 1
        for name, hint in typing.get_type_hints(declaration, include_extras=True).items():
            field, length = _parsed(hint)
            size, alignment = _layout(field.item if length else field)
            offset = self.size + -self.size % alignment
            self.fields[name] = field, offset, length
            self.size = offset + size * (length or 1)
            self.alignment = max(self.alignment, alignment)
        self.size += -self.size % self.alignment


class _StructClass(type):
    numba_type: _StructType

    def __init__(cls, *arguments: Any) -> None:
        super().__init__(*arguments)
        cls.numba_type = _StructType(cls)


class Struct(metaclass=_StructClass):
    """Subclass it, and annotate the fields. They are laid out as in C."""


class _StructClassType(types.Dummy):
    def __init__(self, instance_type: _StructType) -> None:
        self.instance_type = instance_type
        super().__init__(f"type[{instance_type}]")


def size_of(struct: _StructClass) -> int:
    return struct.numba_type.size


def offset_of(struct: _StructClass, field: str) -> int:
    return struct.numba_type.fields[field][1]


def _parsed(hint: Any) -> tuple[Any, int | None]:
    """The Numba type of an annotation, and the length if it is a span in place."""
    if isinstance(hint, _StructClass):
        return hint.numba_type, None
    inner, *notes = typing.get_args(hint)
    if typing.get_origin(hint) is Span:
        return _SpanType(_parsed(inner)[0]), None
    return (_parsed(inner)[0], notes[0]) if isinstance(notes[0], int) else (notes[0], None)


def _layout(stored: Any) -> tuple[int, int]:
    """The size and the alignment."""
    if isinstance(stored, _StructType):
        return stored.size, stored.alignment
    return (16, 8) if isinstance(stored, _SpanType) else (stored.bitwidth // 8,) * 2


def _as_read(stored: Any) -> Any:
    return types.int64 if isinstance(stored, types.Integer) else stored


typeof_impl.register(_StructClass)(lambda value, _: _StructClassType(value.numba_type))
register_model(_StructClassType)(models.OpaqueModel)
register_model(_StructType)(models.OpaqueModel)


@register_model(_SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: _SpanType) -> None:
        super().__init__(manager, span, [("start", types.voidptr), ("length", types.int64)])


def _span(builder: Any, start: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [start, length])


def _tagged(builder: Any, access: Any, name: str) -> Any:
    """Tells LLVM that accesses with different names never touch the same memory."""
    module, zero = builder.module, _WORD(0)
    kind = module.add_metadata([name, module.add_metadata(["kernel"]), zero])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))
    return access


def _read(context: Any, builder: Any, pointer: Any, stored: Any, name: str) -> Any:
    if isinstance(stored, _StructType):
        return pointer
    typed = builder.bitcast(pointer, context.get_value_type(stored).as_pointer())
    value = _tagged(builder, builder.load(typed), name)
    return context.cast(builder, value, stored, _as_read(stored))


def _write(context: Any, builder: Any, pointer: Any, value: Any, stored: Any, name: str) -> None:
    value = context.cast(builder, value, _as_read(stored), stored)
    _tagged(builder, builder.store(value, builder.bitcast(pointer, value.type.as_pointer())), name)


def trap_unless(builder: Any, condition: Any) -> None:
    """For intrinsics: ends the process unless the condition holds."""
    with builder.if_then(builder.not_(condition), likely=False):
        nothing = ir.FunctionType(ir.VoidType(), [])
        builder.call(builder.module.declare_intrinsic("llvm.trap", fnty=nothing), [])


def address_in(builder: Any, span: Any, item: Any, index: Any, count: Any = _WORD(1)) -> Any:
    """For intrinsics: the address of `count` items of a span, from `index` on."""
    if _CHECKED:
        length = builder.extract_value(span, 1)
        trap_unless(builder, builder.icmp_unsigned("<=", index, length))
        trap_unless(builder, builder.icmp_unsigned("<=", count, builder.sub(length, index)))
    offset = builder.mul(index, _WORD(_layout(item)[0]), flags=["nsw"])
    return builder.gep(builder.extract_value(span, 0), [offset], inbounds=True)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return _as_read(struct.fields[name][0]) if name in struct.fields else None


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, struct: _StructType, start: Any, name: str) -> Any:
    stored, offset, length = struct.fields[name]
    pointer = builder.gep(start, [_WORD(offset)], inbounds=True)
    if length:
        return _span(builder, pointer, _WORD(length))
    return _read(context, builder, pointer, stored, f"{struct}.{name}")


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (struct, given), (start, value) = signature.args, arguments
    stored, offset, _ = struct.fields[name]
    pointer = builder.gep(start, [_WORD(offset)], inbounds=True)
    value = context.cast(builder, value, given, _as_read(stored))
    _write(context, builder, pointer, value, stored, f"{struct}.{name}")


@type_callable(operator.getitem)
def _type_get_item(context: Any) -> Any:
    def typer(span: Any, index: Any) -> Any:
        return _as_read(span.item)(span, types.int64) if isinstance(span, _SpanType) else None

    return typer


@type_callable(operator.setitem)
def _type_set_item(context: Any) -> Any:
    def typer(span: Any, index: Any, value: Any) -> Any:
        if isinstance(span, _SpanType):
            return types.none(span, types.int64, _as_read(span.item))
        return None

    return typer


@type_callable(len)
def _type_length(context: Any) -> Any:
    return lambda span: types.int64 if isinstance(span, _SpanType) else None


@lower_builtin(operator.getitem, _SpanType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    item, (span, index) = signature.args[0].item, arguments
    return _read(context, builder, address_in(builder, span, item, index), item, str(item))


@lower_builtin(operator.setitem, _SpanType, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    item, (span, index, value) = signature.args[0].item, arguments
    _write(context, builder, address_in(builder, span, item, index), value, item, str(item))
    return context.get_dummy_value()


@lower_builtin(len, _SpanType)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@intrinsic
def bytes_at(_: Any, address: Any, size: Any) -> Any:
    """`size` bytes from an address."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _span(builder, builder.inttoptr(arguments[0], cgutils.voidptr_t), arguments[1])

    return BYTES(types.int64, types.int64), build


@intrinsic
def view(_: Any, source: Any, item: Any) -> Any:
    """A span's or a struct's memory as a span of other items: a `Struct`, or a NumPy type."""
    each, alignment = _layout(item.instance_type)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(source, _StructType):
            return _span(builder, arguments[0], _WORD(source.size // each))
        start, length = cgutils.unpack_tuple(builder, arguments[0], 2)
        if _CHECKED and ON_GPU:  # A GPU faults where a CPU only slows down.
            odd = builder.urem(builder.ptrtoint(start, _WORD), _WORD(alignment))
            trap_unless(builder, builder.icmp_unsigned("==", odd, _WORD(0)))
        size = builder.mul(length, _WORD(_layout(source.item)[0]))
        return _span(builder, start, builder.udiv(size, _WORD(each)))

    return _SpanType(item.instance_type)(source, item), build


@intrinsic
def part(_: Any, span: Any, start: Any, count: Any) -> Any:
    """`count` items of a span, from `start` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, first, length = arguments
        return _span(builder, address_in(builder, whole, span.item, first, length), length)

    return span(span, types.int64, types.int64), build


@intrinsic
def copy(_: Any, to: Any, source: Any, count: Any) -> Any:
    """Copies the first `count` items of a span to another, which does not overlap it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *spans, length = arguments
        first, second = (address_in(builder, own, to.item, _WORD(0), length) for own in spans)
        cgutils.raw_memcpy(builder, first, second, length, _layout(to.item)[0])
        return context.get_dummy_value()

    return types.none(to, to, types.int64), build


@intrinsic
def fill(_: Any, span: Any, byte: Any) -> Any:
    """Sets every byte of a span."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, length = cgutils.unpack_tuple(builder, arguments[0], 2)
        size = builder.mul(length, _WORD(_layout(span.item)[0]))
        cgutils.memset(builder, start, size, arguments[1])
        return context.get_dummy_value()

    return types.none(span, types.uint8), build
