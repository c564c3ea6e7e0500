"""The half step that every climb repeats: the best u for a given v, or v for a given u."""

import numpy as np

from .._linalg.jit import inlined, kernel
from .matrix.box import NEVER

_RUN = 128
_NEWTON_STEPS = 40


def shrink(
    products: np.ndarray, costs: np.ndarray, values: np.ndarray, sign: int | np.ndarray = 0
) -> np.ndarray:
    """Overwrite each column y with the unit u that maximises uᵀy / (1 + cost ‖u‖₁).

    That u is soft(y, cost * value), normalised, where value is the maximum. `values` holds guesses
    on entry and the maxima on return. `sign`, for all columns or for each, is 1 for u >= 0, -1 for
    u <= 0, or 0 for either. Returns each ‖u‖₁.
    """
    count = products.shape[1]
    totals = np.zeros(count)
    signs = np.full(count, sign, np.int8)
    if products.flags.f_contiguous:
        _shrink_rows(products.T, costs, signs, values, totals)
        return totals
    run = np.empty((4, count * -(-_RUN // count)), products.dtype)
    _shrink(products.reshape(-1), costs, signs, values, totals, np.zeros((2, count)), run)
    return totals


@inlined
def _newton_step(cut: float, cost: float, total: float, square: float) -> float:
    """The value of the vector whose soft-thresholded entries have this sum and sum of squares."""
    return (square + cut * total) / (np.sqrt(square) + cost * total)


@kernel
def _shrink_rows(
    rows: np.ndarray, costs: np.ndarray, signs: np.ndarray, values: np.ndarray, totals: np.ndarray
) -> None:
    real = rows.dtype.type
    for index in range(len(rows)):
        row, cost, sign = rows[index], costs[index], signs[index]
        kept_low = kept_high = scale = real(0)
        for _ in range(_NEWTON_STEPS):
            guess = values[index]
            cut = real(cost * guess)
            low, high = real(-NEVER) if sign > 0 else -cut, real(NEVER) if sign < 0 else cut
            total = square = real(0)
            for at in range(row.size):
                excess = abs(row[at] - _clipped(row[at], low, high))
                total += excess
                square += excess * excess
            if square > 0:
                norm = np.sqrt(np.float64(square))
                kept_low, kept_high, scale, totals[index] = low, high, real(1 / norm), total / norm
                values[index] = _newton_step(np.float64(cut), cost, total, np.float64(square))
                if abs(norm - guess) <= 0.05 * norm or values[index] == guess:
                    break
            elif scale:
                break
            else:
                values[index] = 0.0  # The guess was too high, or there is nothing to keep.
                if not cut:
                    break
        for at in range(row.size):
            row[at] = (row[at] - _clipped(row[at], kept_low, kept_high)) * scale


@inlined
def _clipped(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@kernel
def _shrink(
    flat: np.ndarray,
    costs: np.ndarray,
    signs: np.ndarray,
    values: np.ndarray,
    totals: np.ndarray,
    kept: np.ndarray,
    run: np.ndarray,
) -> None:
    # The columns are interleaved in `flat`. Repeating their thresholds along a run makes one long
    # loop that vectorises for any number of columns.
    count, length = costs.size, run.shape[1]
    lows, highs, sums, squares = run[0], run[1], run[2], run[3]
    kept_cuts, kept_norms = kept[0], kept[1]
    for _ in range(_NEWTON_STEPS):
        for at in range(length):
            cut, sign = costs[at % count] * values[at % count], signs[at % count]
            lows[at], highs[at] = -NEVER if sign > 0 else -cut, NEVER if sign < 0 else cut
            sums[at], squares[at] = 0, 0
        for first in range(0, flat.size, length):
            part = flat[first : first + length]
            for at in range(part.size):
                excess = abs(part[at] - min(max(part[at], lows[at]), highs[at]))
                sums[at] += excess
                squares[at] += excess * excess
        settled = True
        for column in range(count):
            total, square, guess = 0.0, 0.0, values[column]
            cut = min(-lows[column], highs[column])
            for at in range(column, length, count):
                total += sums[at]
                square += squares[at]
            if square > 0:
                norm = np.sqrt(square)
                kept_cuts[column], kept_norms[column], totals[column] = cut, norm, total / norm
                values[column] = _newton_step(cut, costs[column], total, square)
                settled &= abs(norm - guess) <= 0.05 * norm or values[column] == guess
            elif cut > 0 and kept_norms[column] == 0:
                values[column], settled = 0.0, False  # The guess was too high.
            elif kept_norms[column] == 0:
                values[column] = 0.0
        if settled:
            break
    for at in range(length):
        cut, norm, sign = kept_cuts[at % count], kept_norms[at % count], signs[at % count]
        lows[at], highs[at] = -NEVER if sign > 0 else -cut, NEVER if sign < 0 else cut
        sums[at] = 1 / norm if norm > 0 else 0.0
    for first in range(0, flat.size, length):
        part = flat[first : first + length]
        for at in range(part.size):
            part[at] = (part[at] - min(max(part[at], lows[at]), highs[at])) * sums[at]
