"""The steps for clusters: search, then an exact dual as the proof, or else a bound."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from ..._core.effort import Effort
from ..._core.progress import ProgressCallback
from ..._data.threads import serial_blas
from ..spectrum import usual_steps
from ..steps import reported
from .polish import Partitions
from .referee import ClustersClaims
from .relaxation import relaxation_steps, solve_relaxation
from .search import rough_start, rounded, spectral_start
from .witness import ExactDuals

# Below this size, waking the BLAS threads costs more than they save.
_MOST_SERIAL_NODES = 500
# Where two starts end at one partition, perturbations seldom find a better one.
_SHARE_IF_AGREED = 0.2
# A budget in seconds buys the finer tolerance.
_TOLERANCE, _TIMED_TOLERANCE = 4e-3, 2e-4


def solve_clusters(
    partitions: Partitions,
    claims: ClustersClaims | None,
    effort: Effort,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> np.ndarray:
    weights, k, count = partitions.single, partitions.k, partitions.weights.shape[0]
    usual = usual_steps(weights.shape)
    best, objective = np.empty(0, np.int64), -np.inf

    def candidates() -> Iterator[tuple[np.ndarray, float]]:
        yield (rough := partitions.polished(rough_start(weights, k, rng), rng))
        yield (spectral := partitions.polished(spectral_start(weights, k, rng), rng))
        agreed = math.isclose(rough[1], spectral[1])
        yield partitions.perturbed(best, _SHARE_IF_AGREED if agreed else 1, rng, progress)
        if claims and usual:
            tolerance = _TOLERANCE if effort.deadline is None else _TIMED_TOLERANCE
            steps = reported("bounding", relaxation_steps(count, k), effort, progress)
            relaxed = solve_relaxation(claims.weights, best, tolerance, steps, rng)
            yield partitions.polished(rounded(relaxed.vectors), rng)
            claims.relaxed_dual(best, relaxed)

    def proved(claims: ClustersClaims) -> bool:
        duals = ExactDuals(claims.weights, best)
        if duals.could_exist() and not claims.exact_dual(best, *duals.start()) and usual:
            claims.exact_dual(best, *duals.search(reported("proving", usual, effort, progress)))
        return claims.proved

    with serial_blas() if count <= _MOST_SERIAL_NODES else nullcontext():
        for labels, value in candidates():
            if value - 1e-9 * abs(value) > objective:
                best, objective = _in_order(labels), value
                if claims and proved(claims):
                    break
    return best


def _in_order(labels: np.ndarray) -> np.ndarray:
    """Clusters numbered in the order of their first nodes."""
    return np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))[labels]
