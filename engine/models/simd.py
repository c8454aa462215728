"""A few portable vector operations for Numba kernels.

They emit generic LLVM vectors, which compile to AVX-512, AVX2, NEON or plain code as the CPU allows.
Callers pad their arrays to whole vectors; bounds are checked only under NUMBA_BOUNDSCHECK=1.

`cgutils` and the `context` methods are internal to Numba, so its version is capped. The tests that compile
the vote afresh with bounds checked, in tests/models/test_neighbours.py, fail if any of them goes.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_model

_FEATURES = getattr(config, "CPU_FEATURES", None)
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# As many single-precision lanes as lets eight accumulators stay in registers.
LANES = 32 if "+avx512f" in _FEATURES else 8
DOUBLE_LANES = 8

# Callers leave out an intrinsic's first parameter, which a type checker cannot know.
intrinsic: Any = _intrinsic


class Vector(types.Type):
    """Numba's type for a vector of floats."""

    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        self.width = LANES if dtype == types.float32 else DOUBLE_LANES
        super().__init__(f"Vector({dtype}, {self.width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _element(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, width: int = 1) -> Any:
    parts = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(width - 1))):
            cgutils.do_boundscheck(context, builder, index, parts.nitems)
    return builder.gep(parts.data, [offset])


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, width: int = 0) -> Any:
    vector = ir.VectorType(context.get_value_type(array_type.dtype), width or Vector(array_type.dtype).width)
    return builder.bitcast(
        _element(context, builder, array_type, array, offset, vector.count), vector.as_pointer()
    )


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at a flat offset into a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def splat(_: Any, array: Any, offset: Any) -> Any:
    """The element at a flat offset, in every lane."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_element(context, builder, array, *args))
        blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(blank, value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.width)(None))

    return vector(array, types.intp), emit


def _lanewise(build: Callable[..., Any], vector: Vector, arity: int) -> Any:
    return vector(*[vector] * arity), lambda context, builder, signature, args: build(builder, *args)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.fadd(a, b), a, 2)


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.fsub(a, b), a, 2)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), a, 2)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, 2)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(
        lambda builder, a, b, *either: builder.select(builder.fcmp_ordered("<", a, b), *either), a, 4
    )


@intrinsic
def where_set(_: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """Chooses by each lane's bit, lane 0 lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lowest = builder.trunc(args[0], ir.IntType(then.width))
        return builder.select(builder.bitcast(lowest, ir.VectorType(ir.IntType(1), then.width)), *args[1:])

    return then(types.int64, then, then), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a x b + c."""
    name = f"llvm.fmuladd.v{a.width}f{a.dtype.bitwidth}"

    def build(builder: Any, *args: Any) -> Any:
        function = ir.FunctionType(args[0].type, [args[0].type] * 3)
        return builder.call(builder.module.declare_intrinsic(name, fnty=function), args)

    return _lanewise(build, a, 3)


@intrinsic
def infinite_where_equal(_: Any, a: Any, b: Any, values: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, values: Any) -> Any:
        infinity = ir.Constant(values.type, [float("inf")] * values.type.count)
        return builder.select(builder.fcmp_ordered("==", a, b), infinity, values)

    return _lanewise(build, a, 3)


@intrinsic
def lanes_at_most(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which a <= b, lane 0 lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(a.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), emit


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
            _address(context, builder, *each, 4) for each in ((sums, *args[:2]), (values, *args[2:]))
        )
        builder.store(
            builder.fadd(builder.load(target, align=4), builder.load(source, align=4)), target, align=4
        )

    return types.void(sums, types.intp, values, types.intp), emit
