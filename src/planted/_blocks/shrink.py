"""The half step that every climb repeats: the best u for a given v, or v for a given u."""

import numpy as np

from .._linalg.jit import kernel

_RUN = 128
_NEWTON_STEPS = 40


def shrink(products: np.ndarray, costs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Overwrite each column y with the unit u that maximises uᵀy / (1 + cost ‖u‖₁).

    That u is soft(y, cost * value), normalised, where value is the maximum. `values` holds guesses
    on entry and the maxima on return. Returns each ‖u‖₁.
    """
    count = products.shape[1]
    totals = np.zeros(count)
    run = np.empty((3, count * -(-_RUN // count)), products.dtype)
    _shrink(products.reshape(-1), costs, values, totals, np.zeros((2, count)), run)
    return totals


@kernel
def _shrink(
    flat: np.ndarray,
    costs: np.ndarray,
    values: np.ndarray,
    totals: np.ndarray,
    kept: np.ndarray,
    run: np.ndarray,
) -> None:
    # The columns are interleaved in `flat`. Repeating their thresholds along a run makes one long
    # loop that vectorises for any number of columns.
    count, length = costs.size, run.shape[1]
    cuts, sums, squares = run[0], run[1], run[2]
    kept_cuts, kept_norms = kept[0], kept[1]
    zero = flat.dtype.type(0)
    for _ in range(_NEWTON_STEPS):
        for at in range(length):
            cuts[at], sums[at], squares[at] = costs[at % count] * values[at % count], 0, 0
        for first in range(0, flat.size, length):
            part = flat[first : first + length]
            for at in range(part.size):
                excess = max(abs(part[at]) - cuts[at], zero)
                sums[at] += excess
                squares[at] += excess * excess
        settled = True
        for column in range(count):
            total, square, guess = 0.0, 0.0, values[column]
            for at in range(column, length, count):
                total += sums[at]
                square += squares[at]
            if square > 0:
                norm = np.sqrt(square)
                kept_cuts[column], kept_norms[column], totals[column] = (
                    cuts[column],
                    norm,
                    total / norm,
                )
                values[column] = (square + cuts[column] * total) / (norm + costs[column] * total)
                settled &= abs(norm - guess) <= 0.05 * norm or values[column] == guess
            elif cuts[column] > 0 and kept_norms[column] == 0:
                values[column], settled = 0.0, False  # The guess was too high.
            elif kept_norms[column] == 0:
                values[column] = 0.0
        if settled:
            break
    for at in range(length):
        norm = kept_norms[at % count]
        cuts[at], sums[at] = kept_cuts[at % count], 1 / norm if norm > 0 else 0.0
    for first in range(0, flat.size, length):
        part = flat[first : first + length]
        for at in range(part.size):
            part[at] = (part[at] - min(max(part[at], -cuts[at]), cuts[at])) * sums[at]
