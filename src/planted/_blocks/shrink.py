"""The half step that every climb repeats: the best u for a given v, or v for a given u."""

import numpy as np

from .._linalg.jit import kernel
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
    run = np.empty((4, count * -(-_RUN // count)), products.dtype)
    signs = np.full(count, sign, np.int8)
    _shrink(products.reshape(-1), costs, signs, values, totals, np.zeros((2, count)), run)
    return totals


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
                values[column] = (square + cut * total) / (norm + costs[column] * total)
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
