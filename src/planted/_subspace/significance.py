"""P-values for the two spectral tests, by simulating random subspaces of the same size.

The rows are first brought to equal leverage, which is Tyler's (1987) normalisation. What is left
does not depend on the basis or on the rows' scales, so simulated Gaussian rows have its exact law.
Where the basis has independent entries that are not Gaussian, its columns are shuffled instead.
"""

import math
from collections.abc import Callable

import numpy as np

from .._core.progress import Progress, ProgressCallback
from .._linalg.arrays import Array, beside, cast, fetch, scale_rows, squared_lengths, unit_rows
from .entries import independent_entries
from .sample import Sample
from .spectral import quartic_top, quartic_work, weighted_top
from .whiten import whitener

TESTS = ("partial-trace", "degree4")

_MOST_ENTRIES = 2**21
_ROUNDS = 12
_WORK = 5e11
_DRAWS = (199, 99, 39, 19)
_ENOUGH_EXCEEDANCES = 10
_HOPELESS = 15
"""Deviations above the simulated mean, beyond which more draws could not matter."""


def sample_size(width: int) -> int:
    return max(8 * width, _MOST_ENTRIES // max(width, 16))


def p_value(
    sample: Sample, test: str, rng: np.random.Generator, progress: ProgressCallback
) -> float:
    count, width = sample.rows.shape
    if width < 2 or count < width + 2:
        return 1.0
    if (entries := independent_entries(sample)) is None:
        q, log_lengths = _normalised(sample.base.single)
        log_lengths += sample.log_scales
    else:
        q, log_lengths = _from_entries(entries, sample)

    def statistic(q: Array, log_lengths: np.ndarray) -> float:
        if test == "degree4":
            return quartic_top(q, rng, 1e-3)[0]
        return weighted_top(q, _length_weights(log_lengths, width), rng, 1e-3)[0]

    observed = statistic(q, log_lengths)
    # Otherwise, calls with one seed would share their draws, and so their error of simulation.
    draws = np.random.default_rng(
        [int(rng.integers(2**32)), round(1e3 * math.log1p(count * abs(observed)))]
    )

    def simulate() -> float:
        if entries is not None:
            return statistic(*_from_entries(draws.permuted(entries, axis=0), sample))
        rows = beside(draws.standard_normal((count, width), np.float32), sample.rows)
        q, found = _normalised(unit_rows(rows))
        return statistic(q, found + log_lengths)

    work = 16 * count * width * (width + 20) + (test == "degree4") * quartic_work(count, width)
    most = next((number for number in _DRAWS if number * work <= _WORK), _DRAWS[-1])
    return _sequential(observed, simulate, most, progress)


def _from_entries(entries: np.ndarray, sample: Sample) -> tuple[Array, np.ndarray]:
    rows = beside(entries, sample.rows)
    return _normalised(cast(rows @ whitener(rows), "float32"))


def _normalised(y: Array) -> tuple[Array, np.ndarray]:
    """An orthonormal basis with rows of equal length, and the logarithms of what they had."""
    share = y.shape[1] / y.shape[0]
    factors = 1 / np.sqrt(fetch(squared_lengths(y)))
    log_lengths = np.zeros(y.shape[0])
    for _ in range(_ROUNDS):
        log_lengths -= np.log(factors)
        y = scale_rows(y, factors)
        y = y @ whitener(y)
        leverages = fetch(squared_lengths(y)).clip(1e-12, 1 - 1e-4)
        # A row's weight multiplies its leverage's odds, which makes this nearly Newton's method.
        factors = np.sqrt(share / (1 - share) * (1 - leverages) / leverages).clip(0.25, 4)
        if factors.std() < 2e-3:
            break
    return y, log_lengths


def _length_weights(log_lengths: np.ndarray, width: int) -> np.ndarray:
    """The partial trace's centred weights, standardised so that no row's scale dominates."""
    centred = log_lengths - np.median(log_lengths)
    # Lengths that vary far less than a Gaussian row's hold only our own error of estimation.
    spread = max(1.48 * float(np.median(np.abs(centred))), 0.5 / math.sqrt(width))
    weights = (centred / spread).clip(-2, 5)
    return ((weights - weights.mean()) / max(weights.std(), 0.6)).astype(np.float32)


def _sequential(
    observed: float, simulate: Callable[[], float], most: int, progress: ProgressCallback
) -> float:
    """Besag and Clifford's p-value, which stops early when it is clearly not small."""
    draws: list[float] = []
    exceedances, deviations = 0, 0.0
    while len(draws) < most:
        draws.append(simulate())
        progress(Progress("simulation", len(draws), most))
        exceedances += draws[-1] >= observed
        if exceedances == _ENOUGH_EXCEEDANCES:
            return exceedances / len(draws)
        if len(draws) >= _DRAWS[-1] and not exceedances:
            deviations = float((observed - np.mean(draws)) / (np.std(draws) + 1e-30))
            if deviations > _HOPELESS:
                break
    if exceedances:
        return (exceedances + 1) / (most + 1)
    # Beyond every draw: an exponential tail, wider than that of an extreme eigenvalue.
    return min(1 / (len(draws) + 1), math.exp(-0.8 * min(deviations, _HOPELESS)))
