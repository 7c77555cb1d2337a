"""Single machine instructions that Python has no word for, and a sort."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.memory import I64, Span, address_in

_BYTE, _HALF, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_SHORT_LIST = 24


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""
    defined = ir.IntType(1)(0)
    return types.int64(types.int64), lambda _, builder, __, given: builder.cttz(given[0], defined)


@intrinsic
def shift_down(_: Any, word: Any, by: Any) -> Any:
    """`word >> by`, with zeros coming in at the top."""
    return types.int64(types.int64, types.int64), lambda _, builder, __, given: builder.lshr(*given)


@intrinsic
def quotient(_: Any, number: Any, by: Any) -> Any:
    """`number // by`, for numbers from 0 to 2**32 - 1."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.zext(builder.udiv(*(builder.trunc(own, _HALF) for own in given)), _WORD)

    return types.int64(types.int64, types.int64), build


@intrinsic
def where(context: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` without a branch, for conditions that cannot be predicted."""
    result = context.unify_types(types.unliteral(yes), types.unliteral(no))

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        chosen = builder.select(*given)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return result(types.boolean, result, result), build


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """The 32 bits of a float."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.zext(builder.bitcast(given[0], _HALF), _WORD)

    return types.int64(types.float32), build


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    """The float with these 32 bits."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.bitcast(builder.trunc(given[0], _HALF), ir.FloatType())

    return types.float32(types.int64), build


@intrinsic
def eight_bytes(_: Any, span: Any, start: Any) -> Any:
    """Eight bytes of a span of bytes, as one little-endian word."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = address_in(builder, given[0], span.item, given[1], _WORD(8))
        return builder.load(builder.bitcast(pointer, _WORD.as_pointer()), align=1)

    return types.int64(span, types.int64), build


@intrinsic
def equal_bytes(_: Any, span: Any, start: Any, value: Any) -> Any:
    """A bit for each of 64 bytes of a span, set where the byte equals `value`."""
    vector = ir.VectorType(_BYTE, 64)

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = address_in(builder, given[0], span.item, given[1], _WORD(64))
        found = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)
        one = builder.insert_element(vector(None), given[2], _HALF(0))
        wanted = builder.shuffle_vector(one, one, ir.VectorType(_HALF, 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), _WORD)

    return types.int64(span, types.int64, types.uint8), build


@intrinsic
def is_raised(_: Any, flag: Any) -> Any:
    """Whether the first byte of a span, which another thread may set at any time, is not 0."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = address_in(builder, given[0], flag.item, _WORD(0))
        return builder.icmp_unsigned("!=", builder.load_atomic(pointer, "monotonic", 1), _BYTE(0))

    return types.boolean(flag), build


@scalar
def sort(keys: Span[I64], count: int) -> None:
    """Sorts the first `count` keys, by Shell's method: most lists are short or nearly sorted."""
    gap = 1
    while gap * _SHORT_LIST < count:
        gap = 3 * gap + 1
    while gap > 0:
        for unsorted in range(gap, count):
            key, at = keys[unsorted], unsorted
            while at >= gap and keys[at - gap] > key:
                keys[at] = keys[at - gap]
                at -= gap
            keys[at] = key
        gap = quotient(gap, 3)
