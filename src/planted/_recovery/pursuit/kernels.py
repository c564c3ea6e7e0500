"""Products with a dense matrix held as 16-bit `codes`, each row times its own step.

They work on the rows from `start` to `stop`, four at a time. Indices are unsigned, so that Numba
adds no code for negative ones.
"""

import numpy as np

from ..._linalg.jit import kernel

_LEVELS = 32766


@kernel
def quantise(bits: np.ndarray, codes: np.ndarray, steps: np.ndarray) -> None:
    """From the bit patterns of float64 values, whose maximum is faster to find than theirs."""
    top = np.zeros(1, np.int64)
    for row in range(np.uint64(len(bits))):
        largest = 0
        for col in range(np.uint64(bits.shape[1])):
            largest = max(largest, bits[row, col] & 0x7FFFFFFFFFFFFFFF)
        top[0] = largest
        steps[row] = max(top.view(np.float64)[0] / _LEVELS, 1e-30)
        values, scale = bits[row].view(np.float64), 1 / steps[row]
        for col in range(np.uint64(bits.shape[1])):
            codes[row, col] = np.int16(np.int32(np.rint(values[col] * scale)))


@kernel
def _four(first: int, stop: int) -> tuple[np.uint64, ...]:
    """Rows from the first, with the last repeated where they run out."""
    row, last = np.uint64(first), np.uint64(stop - 1)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    return row, min(row + one, last), min(row + two, last), min(row + three, last)


@kernel
def subtract_products(
    codes: np.ndarray, steps: np.ndarray, x: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    for first in range(start, stop, 4):
        r0, r1, r2, r3 = _four(first, stop)
        s0 = s1 = s2 = s3 = np.float32(0)
        for col in range(np.uint64(codes.shape[1])):
            s0 += np.float32(codes[r0, col]) * x[col]
            s1 += np.float32(codes[r1, col]) * x[col]
            s2 += np.float32(codes[r2, col]) * x[col]
            s3 += np.float32(codes[r3, col]) * x[col]
        sums = s0, s1, s2, s3
        for row in range(first, min(first + 4, stop)):
            out[row] -= sums[row - first] * steps[row]


@kernel
def _add_rows(
    codes: np.ndarray, steps: np.ndarray, y: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    for first in range(start, stop, 4):
        r0, r1, r2, r3 = _four(first, stop)
        y0, y1 = np.float32(y[r0] * steps[r0]), np.float32(y[r1] * steps[r1] * (r1 > r0))
        y2 = np.float32(y[r2] * steps[r2] * (r2 > r1))
        y3 = np.float32(y[r3] * steps[r3] * (r3 > r2))
        for col in range(np.uint64(codes.shape[1])):
            out[col] += (
                np.float32(codes[r0, col]) * y0
                + np.float32(codes[r1, col]) * y1
                + np.float32(codes[r2, col]) * y2
                + np.float32(codes[r3, col]) * y3
            )


@kernel
def row_sum(
    codes: np.ndarray, steps: np.ndarray, y: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Weighted by y."""
    out = np.zeros(codes.shape[1], np.float32)
    _add_rows(codes, steps, y, out, start, stop)
    return out


@kernel
def residual_and_sum(
    codes: np.ndarray, steps: np.ndarray, x: np.ndarray, y: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """`subtract_products` from y, and then `row_sum` while those rows are still in the cache."""
    out = np.zeros(codes.shape[1], np.float32)
    for first in range(start, stop, 4):
        subtract_products(codes, steps, x, y, first, min(first + 4, stop))
        _add_rows(codes, steps, y, out, first, min(first + 4, stop))
    return out
