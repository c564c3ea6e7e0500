"""Random sample consensus without a threshold, for a noisy hyperplane in few dimensions.

Each vector is scored at the width of the band around zero whose count of rows is least likely by
chance, as Moisan and Stival (2004) score a model. A descent has little to go on when most rows are
outliers, and a broad mixture settles between two planes.
"""

import math

import numpy as np
from scipy.special import betainc, rel_entr

_DRAWS = 4096
_DRAWS_PER_ROW = 8
_SCORED_ROWS, _FITTED_ROWS = 512, 4096
_COARSE_BANDS, _FINE_BANDS = 0.3 / 3.0 ** np.arange(5), 0.3 / 1.5 ** np.arange(24)
_CANDIDATES = 12
_REFITS = 12


def fitted_rows(count: int) -> np.ndarray:
    return np.arange(0, count, 1 + count // _FITTED_ROWS)


def consensus(
    rows: np.ndarray, effort: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, float]]:
    """Unit vectors that many of these unit rows are nearly orthogonal to, the best first.

    Each comes with the largest cosine in its band.
    """
    count, width = rows.shape
    scored = rows[:: 1 + count // _SCORED_ROWS].astype(np.float32)
    found = []
    draws = math.ceil(max(effort, 0.1) * min(_DRAWS, _DRAWS_PER_ROW * count))
    for done in range(0, draws, _DRAWS):
        subsets = rng.integers(count, size=(min(_DRAWS, draws - done), width - 1))
        z = np.linalg.qr(rows[subsets].transpose(0, 2, 1), mode="complete")[0][:, :, -1]
        sizes = np.abs(z.astype(np.float32) @ scored.T)
        scores = _surprises(sizes, _COARSE_BANDS, width).max(axis=0)
        found += [_refitted(rows, z[at]) for at in np.argsort(-scores)[:_CANDIDATES]]
    return [(z, band) for _, z, band in sorted(found, key=lambda one: -one[0])]


def _surprises(sizes: np.ndarray, bands: np.ndarray, width: int) -> np.ndarray:
    """For each band and each row of cosines, the log likelihood ratio of its count, per row."""
    limits = bands / math.sqrt(width)
    counts = np.array([np.count_nonzero(sizes < np.float32(limit), axis=1) for limit in limits])
    # Any vector can be made orthogonal to width - 1 rows.
    chances = betainc(0.5, (width - 1) / 2, limits**2)[:, None]
    shares = np.maximum((counts - (width - 1)) / sizes.shape[1], chances)
    return rel_entr(shares, chances) + rel_entr(1 - shares, 1 - chances)


def _refitted(rows: np.ndarray, z: np.ndarray) -> tuple[float, np.ndarray, float]:
    """Least squares on the best band, for as long as that raises its score."""
    best, width = (-1.0, z, 0.0), z.size
    for _ in range(_REFITS):
        sizes = np.abs(rows @ z)
        scores = _surprises(sizes[None], _FINE_BANDS, width)[:, 0]
        if scores.max() <= best[0]:
            break
        best = float(scores.max()), z, float(_FINE_BANDS[scores.argmax()]) / math.sqrt(width)
        near = rows[sizes < 1.5 * best[2]]
        z = np.linalg.eigh(near.T @ near)[1][:, 0]
    return best
