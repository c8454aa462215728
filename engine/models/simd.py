"""A few portable vector operations for Numba kernels.

They emit generic LLVM vectors, which compile to AVX-512, AVX2, NEON or plain code as the CPU allows.
Callers pad their arrays to whole vectors; bounds are checked only under NUMBA_BOUNDSCHECK=1.

`cgutils` and the `context` methods are internal to Numba, so its version is capped. The tests that compile
the vote afresh with bounds checked, in tests/models/test_neighbours.py, fail if any of them goes.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic, models, register_model

_FEATURES = getattr(config, "CPU_FEATURES", None)
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# As many 32-bit lanes as lets eight accumulators stay in registers.
LANES = 32 if "+avx512f" in _FEATURES else 8
# x86 multiplies two pairs of 16-bit values in the time of one product.
VALUES_A_WORD = 2 if "+avx2" in _FEATURES else 1
_WORDS = ir.VectorType(ir.IntType(32), LANES)

# Callers leave out an intrinsic's first parameter, which a type checker cannot know.
intrinsic: Any = _intrinsic


class _Vector(types.Type):
    """Numba's type for a vector of 32-bit integers."""


_VECTOR = _Vector("Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, _WORDS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, width: int = LANES) -> Any:
    parts = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(width - 1))):
            cgutils.do_boundscheck(context, builder, index, parts.nitems)
    vector = ir.VectorType(context.get_value_type(array_type.dtype), width)
    return builder.bitcast(builder.gep(parts.data, [offset]), vector.as_pointer())


def _pick(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    chosen = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


def _lanewise(build: Callable[..., Any], arity: int) -> Any:
    return _VECTOR(*[_VECTOR] * arity), lambda context, builder, signature, args: build(builder, *args)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at a flat offset into a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _VECTOR(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, _VECTOR), emit


@intrinsic
def splat(_: Any, array: Any, offset: Any) -> Any:
    """The element at a flat offset, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(
            builder,
            builder.load(_address(context, builder, array, args[0], args[1], 1), align=4),
            [0] * LANES,
        )

    return _VECTOR(array, types.intp), emit


@intrinsic
def filled(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(builder, builder.insert_element(_WORDS(None), args[0], ir.IntType(32)(0)), [0] * LANES)

    return _VECTOR(types.int32), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.add(a, b), 2)


@intrinsic
def halved(_: Any, a: Any) -> Any:
    """Rounded down."""
    return _lanewise(lambda builder, a: builder.ashr(a, _WORDS([1] * LANES)), 1)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b), 2)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b), 2)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(
        lambda builder, a, b, *either: builder.select(builder.icmp_signed("<", a, b), *either), 4
    )


@intrinsic
def where_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(
        lambda builder, a, b, *either: builder.select(builder.icmp_signed("==", a, b), *either), 4
    )


@intrinsic
def dot_add(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """sums + a.b in each lane, whose word holds `VALUES_A_WORD` signed values."""

    def build(builder: Any, a: Any, b: Any, sums: Any) -> Any:
        if VALUES_A_WORD == 1:
            return builder.add(sums, builder.mul(a, b))
        # LLVM knows this pattern as PMADDWD.
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(each, narrow), wide) for each in (a, b)))
        even, odd = (_pick(builder, products, range(first, 2 * LANES, 2)) for first in (0, 1))
        return builder.add(sums, builder.add(even, odd))

    return _lanewise(build, 3)


@intrinsic
def lanes_at_most(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which a <= b, lane 0 lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed("<=", *args), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_VECTOR, _VECTOR), emit


@intrinsic
def lowest_lane(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@intrinsic
def add_four(_: Any, sums: Any, at: Any, values: Any, start: Any) -> Any:
    """sums[at : at + 4] += values[start : start + 4], at flat offsets."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, source = (
            _address(context, builder, kind, array, offset, 4)
            for kind, array, offset in ((sums, *args[:2]), (values, *args[2:]))
        )
        builder.store(
            builder.fadd(builder.load(target, align=4), builder.load(source, align=4)), target, align=4
        )

    return types.void(sums, types.intp, values, types.intp), emit
