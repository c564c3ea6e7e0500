"""A cache line of numbers as one SIMD value: 8 in float64, or 16 in float32.

Offsets are flat, into C-ordered arrays, and nothing checks them. No operation may be reordered.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from ..._linalg.jit import inlined

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as an argument.

_BYTES = 64
DOUBLES, SINGLES = _BYTES // 8, _BYTES // 4
TILE = 8
"""The rows that `tile_times` multiplies at once."""


def line_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = math.prod(shape)
    memory: np.ndarray = np.zeros(size + SINGLES, dtype)
    start = -memory.ctypes.data % _BYTES // memory.itemsize
    return memory[start : start + size].reshape(shape)


def readable(array: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """A read-only, C-ordered form. Numba would compile again for each other one."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def pattern(chunk: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix's pointers, columns and values. The checker's limit on a side fits int32."""
    return readable(chunk.indptr, np.int64), readable(chunk.indices, np.int32), readable(chunk.data)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        count = 8 * _BYTES // vector.dtype.bitwidth
        super().__init__(manager, vector, ir.VectorType(element, count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _spread(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    """Zeros of the array's type."""
    vector = Vector(like.dtype)
    return vector(like), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, pointer), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def repeated(_: Any, array: Any, offset: Any) -> Any:
    """One entry, in every place."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = builder.load(_address(context, builder, signature, arguments))
        return _spread(builder, context.get_value_type(signature.return_type), scalar)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), 4)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def add(_: Any, x: Any, y: Any) -> Any:
    return x(x, x), lambda _, builder, __, arguments: builder.fadd(*arguments)


@intrinsic
def multiply_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z, fused where the processor can."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        name = f"llvm.fmuladd.v{vector.count}f{x.dtype.bitwidth}"
        kind = ir.FunctionType(vector, [vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return x(x, x, x), emit


@intrinsic
def total(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = arguments[0]
        width = count = value.type.count
        while width := width // 2:
            order = ir.VectorType(cgutils.int32_t, count)([i ^ width for i in range(count)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, order))
        return builder.extract_element(value, cgutils.int32_t(0))

    return x.dtype(x), emit


@intrinsic
def not_between(_: Any, x: Any, least: Any, most: Any) -> Any:
    """A bit for each place where least <= x <= most is false."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value, low, high = arguments
        flags = builder.or_(
            builder.fcmp_unordered("<", value, low), builder.fcmp_unordered(">", value, high)
        )
        return builder.zext(builder.bitcast(flags, ir.IntType(value.type.count)), ir.IntType(64))

    return types.int64(x, x, x), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, given: builder.cttz(given[0], cgutils.false_bit)


@inlined
def tile_starts(factor: np.ndarray, first: int) -> tuple[int, ...]:
    """The offsets of a tile's rows. The last row stands in for any beyond it."""
    rank = factor.shape[1]
    at, last = first * rank, (len(factor) - 1) * rank
    return (
        at, min(at + rank, last), min(at + 2 * rank, last), min(at + 3 * rank, last),
        min(at + 4 * rank, last), min(at + 5 * rank, last), min(at + 6 * rank, last),
        min(at + 7 * rank, last),
    )  # fmt: skip


@inlined
def tile_times(
    factor: np.ndarray, first: int, small: np.ndarray, start: int, out: np.ndarray
) -> None:
    """out = a tile of the factor's rows, times the vectors of `small` from `start`."""
    rows, width = tile_starts(factor, first), out.shape[1]
    a = b = c = d = e = f = g = h = zeros(small)
    for k in range(factor.shape[1]):
        vector = load(small, start + k * width)
        a = multiply_add(repeated(factor, rows[0] + k), vector, a)
        b = multiply_add(repeated(factor, rows[1] + k), vector, b)
        c = multiply_add(repeated(factor, rows[2] + k), vector, c)
        d = multiply_add(repeated(factor, rows[3] + k), vector, d)
        e = multiply_add(repeated(factor, rows[4] + k), vector, e)
        f = multiply_add(repeated(factor, rows[5] + k), vector, f)
        g = multiply_add(repeated(factor, rows[6] + k), vector, g)
        h = multiply_add(repeated(factor, rows[7] + k), vector, h)
    results = a, b, c, d, e, f, g, h
    for row in range(TILE):
        store(out, row * width, results[row])
