"""No partition into k clusters is denser: duals of the semidefinite relaxation."""

import sys
from typing import Any

import numpy as np

from ..certificate import Certificate
from ..data import Stored, canonical, entries, normalise
from ..digest import digest
from ..errors import require
from ..fields import Fields
from ..norms import is_positive_definite
from ..rounding import HUGE, above, exact_sum, gamma
from ..scale import range_warning
from ..verdict import Verdict, relative_gap
from .graph import NAME, require_symmetric_weights


def check_clusters(data: Any, certificate: Certificate) -> Verdict:
    matrix = canonical(data, NAME)
    require_symmetric_weights(matrix)
    require(digest(matrix) == str(certificate.digest), "the certificate is for other data")
    return judge_clusters(matrix, certificate)


def judge_clusters(matrix: Stored, certificate: Certificate) -> Verdict:
    claim, arrays = Fields(certificate.claim, "the claim"), Fields(certificate.arrays, "the file")
    count = matrix.shape[0]
    k = claim.number("k", 1, count)
    names, labels = np.unique(arrays.floats("labels", count), return_inverse=True)
    require(names.size == k and (names == np.arange(k)).all(), "the labels are not 0 to k - 1")
    values = arrays.floats("entries", count * (count - 1) // 2)
    cross, lower = np.zeros((count, count)), np.tri(count, k=-1, dtype=bool)
    cross[lower] = values
    cross.T[lower] = values

    weights, unit = symmetric_part(matrix)
    value, error = total_density(weights, labels)
    objective, bound = (
        claim.number(name, -sys.float_info.max, sys.float_info.max)
        for name in ("objective", "upper_bound")
    )
    require(
        value - 8 * error <= objective / unit <= value - error,
        "the stated objective is not the clusters'",
    )
    level = claim.number("level", -HUGE, HUGE)
    subject = f"The stated partition with k = {names.size:,}"
    if claim.choice("status", ("proved", "bounded")) == "proved":
        _require_optimum(weights, labels, cross, level)
        require(
            value + error <= bound / unit <= value + 8 * error,
            "the stated upper bound is not the clusters' objective",
        )
        gap = 0.0
        sentence = f"{subject} has a greater sum of densities than any other."
    else:
        upper = _upper_bound(weights, names.size, arrays.floats("y", count), cross, level)
        require(upper <= bound / unit, "the witness does not give the stated upper bound")
        gap = relative_gap(objective, bound)
        sentence = (
            f"{subject} has a sum of densities of at least {objective!r}, and no other has more "
            f"than {bound!r}.{range_warning(weights.ravel(), gap)}"
        )
    claim.finish()
    arrays.finish()
    return Verdict(True, sentence, gap=gap)


def symmetric_part(matrix: Stored) -> tuple[np.ndarray, float]:
    """(W + Wᵀ) / 2 as a dense array, in units of a power of two, and that unit."""
    matrix, exponent = normalise(matrix, _largest(entries(matrix)))
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    part = dense + dense.T
    part *= 0.5
    return part, 2.0**exponent


def total_density(weights: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The objective, and twice a bound on its rounding error."""
    sizes = np.bincount(labels)
    within = np.einsum("ij,ij->i", weights, labels[:, None] == labels)
    value = exact_sum(within / sizes[labels])
    return value, above(8 * gamma(labels.size + 8) * labels.size * _largest(weights))


def _means(matrix: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix's row means over each cluster, and means over each pair of clusters."""
    sizes = np.bincount(labels)
    members = (labels[:, None] == np.arange(sizes.size)).astype(np.float64)
    row_means = matrix @ members / sizes
    return row_means, members.T @ row_means / sizes[:, None]


def _require_optimum(
    weights: np.ndarray, labels: np.ndarray, cross: np.ndarray, level: float
) -> None:
    """Build the exact dual that `cross` and `level` define, and test it to within rounding."""
    same, sizes = labels[:, None] == labels, np.bincount(labels)[labels]
    require(not cross[same].any(), "the witness has entries inside a cluster")
    centred = np.where(same, weights, cross)
    row_means, pair_means = _means(centred, labels)
    centred -= row_means[:, labels]
    centred -= row_means.T[labels]
    centred += pair_means[labels][:, labels]
    own_means = row_means[np.arange(labels.size), labels]
    y = 2 * own_means - pair_means.diagonal()[labels] - level / sizes

    scale = above(max(_largest(weights), _largest(cross)) + abs(level))
    error = above(16 * gamma(labels.size + 8) * scale)
    multipliers = np.add.outer(0.5 * y, 0.5 * y)
    multipliers += centred
    multipliers -= weights
    require((same | (multipliers > error)).all(), "the witness has a negative multiplier")
    shifted = np.multiply(same, scale / sizes, out=multipliers)
    shifted -= centred
    np.fill_diagonal(shifted, shifted.diagonal() + level)
    require(
        is_positive_definite(shifted, above(labels.size * error)),
        "the witness has no gap below its level",
    )


def _upper_bound(
    weights: np.ndarray, k: int, y: np.ndarray, multipliers: np.ndarray, level: float
) -> float:
    require(multipliers.min() >= 0, "the witness has a negative multiplier")
    shifted = 0.5 * (y[:, None] + y) - weights - multipliers
    np.fill_diagonal(shifted, shifted.diagonal() + level)
    scale = _largest(weights) + _largest(multipliers) + _largest(y) + abs(level)
    require(
        is_positive_definite(shifted, above(y.size * gamma(8) * scale)),
        "the witness has an eigenvalue above its level",
    )
    return above(exact_sum(np.concatenate([y, np.full(k, level)])))


def _largest(values: np.ndarray) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))
