"""Sixteen numbers in one SIMD value, for Numba.

The sparse kernels' inner loops are too short for the compiler to vectorise well by itself. LLVM
lowers these operations to whatever the processor has. Nothing here checks bounds.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, register_model

LANES = 16
WIDE_REGISTERS = "+avx512f" in codegen.get_host_cpu_features()
"""Whether eight sums of lanes fit in the registers, beside their operands. Otherwise four do."""

_FAST = ("reassoc", "contract")


def aligned_zeros(shape: tuple[int, ...], dtype: type | np.dtype) -> np.ndarray:
    """Zeros that start on a cache line, so that no group of lanes straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _broadcast(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    """Zeros of the array's type."""
    lanes = Lanes(like.dtype)
    return lanes(like), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The lanes at a flat offset into a C-ordered array."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def multiply_add(_: Any, factor: Any, x: Any, y: Any) -> Any:
    """factor * x + y, where `factor` is lanes or a scalar."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first, second, third = arguments
        if factor != x:
            first = _broadcast(builder, second.type, first)
        return builder.fadd(builder.fmul(first, second, flags=_FAST), third, flags=_FAST)

    return x(x if factor == x else x.dtype, x, x), emit


@intrinsic
def total(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value, width = arguments[0], LANES
        while width := width // 2:
            order = ir.VectorType(cgutils.int32_t, LANES)([i ^ width for i in range(LANES)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, order))
        return builder.extract_element(value, cgutils.int32_t(0))

    return x.dtype(x), emit


@intrinsic
def outside(_: Any, x: Any, least: Any, most: Any) -> Any:
    """A bit for each lane that is below `least` or above `most`."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = arguments[0]
        low, high = (_broadcast(builder, value.type, limit) for limit in arguments[1:])
        flags = builder.or_(
            builder.fcmp_ordered(">", value, high),
            builder.fcmp_ordered("<", value, low),
        )
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(x, x.dtype, x.dtype), emit
