"""Refits nonnegative factors to the whole matrix: minimise ‖A - W Hᵀ‖_F over W, H ≥ 0.

Each half step is a few sweeps of exact coordinate descent, after one product with the data
(accelerated HALS: Gillis and Glineur, 2012). The factors are extrapolated between steps for as long
as that lowers the error (Ang and Gillis, 2019).
"""

from dataclasses import dataclass

import numpy as np

from ..._linalg.jit import kernel
from ..matrix.interface import Matrix

_SWEEPS = 3
_TILE = 256
# An extrapolation can fail a few times running, so progress is judged over this many steps.
_WINDOW = 6


@dataclass(frozen=True)
class Fit:
    """`w` is rows x k and `h` is columns x k."""

    w: np.ndarray
    h: np.ndarray
    squared_error: float
    steps: int
    converged: bool = False


def refit(matrix: Matrix, w: np.ndarray, h: np.ndarray, tolerance: float, max_steps: int) -> Fit:
    """Stop when steps lower the squared error by less than `tolerance` each, relatively."""
    total = float(matrix.energies(0.0)[0].sum(dtype=np.float64))
    w, h = (np.ascontiguousarray(side, np.float32) for side in (w, h))
    h_ahead, w_ahead, momentum, most = h, w, 0.5, 1.0
    best, errors = Fit(w, h, np.inf, 0), [np.inf] * _WINDOW
    still = 0
    for step in range(1, max_steps + 1):
        new_w = best_factor(matrix.times(h_ahead), h_ahead.T @ h_ahead, w_ahead, _SWEEPS)
        w_ahead = _extrapolated(new_w, w, momentum * (step > 1))
        products, gram = matrix.transposed_times(w_ahead), w_ahead.T @ w_ahead
        new_h = best_factor(products, gram, h_ahead, _SWEEPS)
        error = total - 2 * _inner(products, new_h) + _inner(gram, new_h.T @ new_h)
        small = tolerance * error + 1e-7 * total
        # Two steps that neither gain nor overshoot are no failed extrapolation.
        still = still + 1 if abs(error - best.squared_error) <= small / 2 else 0
        if error < best.squared_error:
            best = Fit(w_ahead, new_h, error, step)
            h_ahead = _extrapolated(new_h, h, momentum * (step > 1))
            momentum, most = min(most, 1.05 * momentum), min(1.0, 1.01 * most)
        else:
            h_ahead, w_ahead, momentum, most = new_h, new_w, momentum / 1.5, momentum
        w, h = new_w, new_h
        errors.append(best.squared_error)
        if (
            still == 2
            or errors[-1 - _WINDOW] - errors[-1] <= _WINDOW * tolerance * errors[-1] + 1e-7 * total
        ):
            return Fit(best.w, best.h, max(best.squared_error, 0), step, converged=True)
    return Fit(best.w, best.h, max(best.squared_error, 0), step)


def best_factor(
    products: np.ndarray, gram: np.ndarray, start: np.ndarray, sweeps: int
) -> np.ndarray:
    """Descend towards the W ≥ 0 nearest to the data for a fixed H, given A H and Hᵀ H."""
    factor = start.copy()
    _descend(products, gram, factor, sweeps, np.empty((2 * len(gram) + 1, _TILE), start.dtype))
    return factor


def _extrapolated(new: np.ndarray, old: np.ndarray, momentum: float) -> np.ndarray:
    ahead = new - old
    ahead *= momentum
    ahead += new
    return np.maximum(ahead, 0, out=ahead)


def _inner(first: np.ndarray, second: np.ndarray) -> float:
    """Summed pairwise, since the error is a small difference of these."""
    return float((first * second).sum())


@kernel
def _descend(
    products: np.ndarray, gram: np.ndarray, factor: np.ndarray, sweeps: int, scratch: np.ndarray
) -> None:
    # Rows are independent, so a tile of them is transposed to let the loops run along it.
    rank, zero = len(gram), factor.dtype.type(0)
    slack = scratch[2 * rank]
    for first in range(0, len(factor), _TILE):
        count = min(_TILE, len(factor) - first)
        for at in range(count):
            for term in range(rank):
                scratch[term, at] = factor[first + at, term]
                scratch[rank + term, at] = products[first + at, term]
        for _ in range(sweeps):
            moved = 0
            for term in range(rank):
                if gram[term, term] > 0:
                    for at in range(count):
                        slack[at] = scratch[rank + term, at]
                    for other in range(rank):
                        weight, line = gram[term, other] if other != term else zero, scratch[other]
                        for at in range(count):
                            slack[at] -= weight * line[at]
                    for at in range(count):
                        value = max(slack[at] / gram[term, term], zero)
                        moved += abs(value - scratch[term, at]) > 1e-9 * value
                        scratch[term, at] = value
            if not moved:
                break
        for at in range(count):
            for term in range(rank):
                factor[first + at, term] = scratch[term, at]
