"""Short vectors that stay in registers: 32 unsigned bytes, or four signed 32-bit integers.

LLVM turns them into whatever the processor has, which may be scalar code. The integers have the
operators `+ - * & << >>`, with a vector or a number on the right, and wrap around.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from jaxrts.compute.scalar.memory import address_in

LANES = 32
Vector = Any
"""For annotations."""

_BYTE, _HALF, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_FOUR_BYTES = ir.VectorType(_BYTE, 4)


class _VectorType(types.Type):
    def __init__(self, item: ir.IntType, lanes: int) -> None:
        self.llvm = ir.VectorType(item, lanes)
        super().__init__(f"Vector{lanes}x{item}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


_BYTES, _WORDS = _VectorType(_BYTE, LANES), _VectorType(_HALF, 4)


def _repeated(builder: Any, number: Any, vector: _VectorType = _BYTES) -> Any:
    item = builder.trunc(number, vector.llvm.element)
    one = builder.insert_element(vector.llvm(None), item, _HALF(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_HALF, vector.llvm.count)(None))


def _reduced(builder: Any, operation: str, vector: Any) -> Any:
    item, lanes = vector.type.element, vector.type.count
    name, kind = (
        f"llvm.vector.reduce.{operation}.v{lanes}{item}",
        ir.FunctionType(item, [vector.type]),
    )
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), [vector])


def _comparison(operator: str) -> tuple[Any, Any]:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        holds = builder.icmp_unsigned(operator, given[0], _repeated(builder, given[1]))
        return builder.zext(builder.bitcast(holds, ir.IntType(LANES)), _WORD)

    return types.int64(_BYTES, types.int64), build


@intrinsic
def vector_at(_: Any, span: Any, start: Any) -> Any:
    """`LANES` bytes of a span of bytes."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = address_in(builder, given[0], span.item, given[1], _WORD(LANES))
        return builder.load(builder.bitcast(pointer, _BYTES.llvm.as_pointer()), align=1)

    return _BYTES(span, types.int64), build


@intrinsic
def gaps(_: Any, vector: Any, number: Any) -> Any:
    """How far each byte is from a number."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        a, b = given[0], _repeated(builder, given[1])
        below = builder.icmp_unsigned("<", a, b)
        return builder.sub(builder.select(below, b, a), builder.select(below, a, b))

    return _BYTES(_BYTES, types.int64), build


@intrinsic
def plus(_: Any, first: Any, second: Any) -> Any:
    """The sums of two vectors' bytes, modulo 256."""
    return _BYTES(_BYTES, _BYTES), lambda _, builder, __, given: builder.add(*given)


@intrinsic
def only(_: Any, vector: Any, tags: Any, bits: Any) -> Any:
    """The bytes whose tag has all of these bits, and 255 for the others."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        wanted = _repeated(builder, given[2])
        lacking = builder.icmp_unsigned("!=", builder.and_(given[1], wanted), wanted)
        return builder.or_(given[0], builder.sext(lacking, _BYTES.llvm))

    return _BYTES(_BYTES, _BYTES, types.int64), build


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """The smallest byte."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.zext(_reduced(builder, "umin", given[0]), _WORD)

    return types.int64(_BYTES), build


@intrinsic
def at_most(_: Any, vector: Any, number: Any) -> Any:
    """A bit for each byte, set where it is no more than the number."""
    return _comparison("<=")


@intrinsic
def at_least(_: Any, vector: Any, number: Any) -> Any:
    """A bit for each byte, set where it is no less than the number."""
    return _comparison(">=")


@intrinsic
def four(_: Any, number: Any) -> Any:
    """Four integers with this value."""
    return _WORDS(types.int64), lambda _, builder, __, given: _repeated(builder, given[0], _WORDS)


@intrinsic
def widened(_: Any, word: Any) -> Any:
    """A word's four low bytes as four integers."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        each = builder.bitcast(builder.trunc(given[0], _HALF), _FOUR_BYTES)
        return builder.zext(each, _WORDS.llvm)

    return _WORDS(types.int64), build


@intrinsic
def four_of(_: Any, span: Any) -> Any:
    """The bits of the first four 32-bit items of a span."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = address_in(builder, given[0], span.item, _WORD(0), _WORD(4))
        return builder.load(builder.bitcast(pointer, _WORDS.llvm.as_pointer()), align=4)

    return _WORDS(span), build


@intrinsic
def put_four(_: Any, span: Any, vector: Any) -> Any:
    """Sets the bits of the first four 32-bit items of a span."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = address_in(builder, given[0], span.item, _WORD(0), _WORD(4))
        builder.store(given[1], builder.bitcast(pointer, _WORDS.llvm.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(span, _WORDS), build


@intrinsic
def looked_up(_: Any, table: Any, places: Any) -> Any:
    """Four entries of a constant NumPy array of 32-bit integers. The places are not checked."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        start, found = context.make_array(table)(context, builder, given[0]).data, given[1]
        for lane in map(_HALF, range(4)):
            place = builder.zext(builder.extract_element(given[1], lane), _WORD)
            found = builder.insert_element(found, builder.load(builder.gep(start, [place])), lane)
        return found

    return _WORDS(table, _WORDS), build


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    """The larger of each pair of integers."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *given), *given)

    return _WORDS(_WORDS, _WORDS), build


@intrinsic
def greatest(_: Any, vector: Any) -> Any:
    """The largest of four integers."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.sext(_reduced(builder, "smax", given[0]), _WORD)

    return types.int64(_WORDS), build


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def type_it(context: Any) -> Any:
        return lambda a, b: a(a, types.unliteral(b)) if a == _WORDS else None

    @lower_builtin(symbol, _WORDS, types.Any)
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        is_vector = signature.args[1] == _WORDS
        other = given[1] if is_vector else _repeated(builder, given[1], _WORDS)
        return getattr(builder, instruction)(given[0], other)


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.and_, "and_")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "ashr")
