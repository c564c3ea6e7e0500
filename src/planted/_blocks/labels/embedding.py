"""A few coordinates for each row, in which rows that share blocks point the same way.

A block's profile is Aᵀw over all the columns, and not only over its own. Rows are centred and
projected on the span of the profiles. Few blocks give too coarse a picture, so the span is then
filled up with the leading principal directions of what it leaves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import tuning

_SPARE_DIRECTIONS = 10
_POWER_STEPS = 3
_ROUNDING = 1e-10
# Room in the fall of noise's singular values: for chance, and for so few power steps.
_NOISE_ROOM, _UNCONVERGED = 1.2, 0.03


def spread_sample(keys: np.ndarray, count: int) -> np.ndarray:
    """Rows that are evenly spaced in the order of their keys, so their places play no part."""
    order = np.argsort(keys, kind="stable")
    places = np.linspace(0, keys.size - 1, min(count, keys.size))
    return order[places.round().astype(np.intp)]


@dataclass(frozen=True)
class Centred:
    """The matrix less its columns' means, with zeros in the rows that are not `usual`."""

    matrix: Any
    means: np.ndarray
    usual: np.ndarray

    def times(self, x: np.ndarray) -> np.ndarray:
        product = self.matrix.times(x)
        product -= self.means @ x
        product[~self.usual] = 0
        return product

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        product = self.matrix.transposed_times(x if self.usual.all() else x * self.usual[:, None])
        product -= self.means[:, None] * (self.usual.astype(float) @ x)
        return product

    def on_rows(self, rows: np.ndarray) -> "Centred":
        part = self.matrix.window(rows, np.arange(self.means.size))
        return Centred(part, self.means, self.usual[rows])


class Embedding(NamedTuple):
    """The `directions` that centred rows are multiplied by, and what a sample of `rows` showed.

    Attributes:
        along_profiles: The sample's coordinates in the span of the profiles.
        rest: The largest singular value outside that span.
        explained: Whether the span leaves nothing to speak of.
    """

    directions: np.ndarray
    rows: np.ndarray
    along_profiles: np.ndarray
    rest: float
    explained: bool


Subjects = Callable[[Centred, np.ndarray], tuple[np.ndarray, np.ndarray]]


def embed(
    centred: Centred,
    profiles: np.ndarray,
    unseen: np.ndarray,
    keys: np.ndarray,
    subjects: Subjects | None,
) -> Embedding:
    """`unseen` is an orthonormal basis for directions to ignore. The `keys` choose a sample.

    Texts have `subjects`, which fill up the span in place of principal directions.
    """
    rows, sample = _sampled(centred, keys, tuning.TEXT_SAMPLE if subjects else tuning.SAMPLE)
    basis = orthonormal(profiles, unseen)
    wanted = 0 if subjects else max(tuning.DIMENSIONS - basis.shape[1], 0)
    others = _leading(sample, wanted, np.hstack([basis, unseen]))
    own, rest = np.hsplit(sample.times(np.hstack([basis, others])), [basis.shape[1]])
    axes, rest_spreads = _principal_axes(rest)
    explained, leading = _is_negligible(rest_spreads, own, others), axes[:, :wanted]

    added, along = subjects(sample, unseen) if subjects else (others @ leading, rest @ leading)
    axes, spreads = _principal_axes(np.hstack([own, along]))
    # With the roots of the spreads, the largest effect hides no other.
    directions = np.hstack([basis, added]) @ (axes if subjects else axes / np.sqrt(spreads))
    usual = sample.usual
    return Embedding(directions, rows[usual], own[usual], rest_spreads.max(initial=0), explained)


def subjects_of(sample: Centred, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions for the broad subjects of texts, and the sample's coordinates along them.

    Topics may be many and still hold few texts, so the subjects of all the texts stand beside them.
    These are principal directions with common words scaled down, as in correspondence analysis:
    otherwise they are mostly about style.
    """
    uses = np.abs(sample.means)
    scales = (uses + (uses.mean() or 1))[:, None] ** -0.5
    scales /= np.sqrt(np.average(scales[:, 0] ** 2, weights=uses + 1e-300))
    subjects = _leading(sample, tuning.TEXT_DIMENSIONS, orthonormal(scales * unseen), scales)
    subjects *= scales
    along = sample.times(subjects)
    leading = _principal_axes(along)[0][:, : tuning.TEXT_DIMENSIONS] * tuning.SUBJECT_WEIGHT
    return subjects @ leading, along @ leading


def _sampled(centred: Centred, keys: np.ndarray, count: int) -> tuple[np.ndarray, Centred]:
    rows = np.sort(spread_sample(keys, count))
    return rows, centred.on_rows(rows) if rows.size < keys.size else centred


def _leading(
    sample: Centred, count: int, known: np.ndarray, scales: np.ndarray | float = 1
) -> np.ndarray:
    """A basis for about the `count` leading directions, and some spare, beyond `known` ones."""
    vectors = np.random.default_rng(0).standard_normal((len(known), count + _SPARE_DIRECTIONS))
    for _ in range(_POWER_STEPS):
        vectors *= scales
        vectors = sample.transposed_times(sample.times(vectors))
        vectors *= scales
        vectors = orthonormal(vectors, known)
    return vectors


def _is_negligible(rest: np.ndarray, along_profiles: np.ndarray, others: np.ndarray) -> bool:
    """Whether the remaining singular values are small beside the blocks', or as flat as noise's.

    Those of noise fall from the edge of the Marchenko-Pastur law as their rank to the power 2/3.
    """
    own, shape = _principal_axes(along_profiles)[1], (len(along_profiles), others.any(axis=1).sum())
    if not rest.size or (own.size and rest[0] < tuning.FAINT_REST * own[-1]):
        return True
    roots, rank = np.sqrt(shape), min(rest.size, _SPARE_DIRECTIONS // 2)
    fall = (1.5 * np.pi * rank) ** (2 / 3) / 2 * (1 / roots).sum() ** (1 / 3) / roots.sum()
    return bool(1 - rest[rank - 1] / rest[0] < _NOISE_ROOM * fall + _UNCONVERGED)


def orthonormal(vectors: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """A basis for what the vectors add to a `known` one, beyond rounding."""
    lengths = np.sqrt(np.einsum("ij,ij->j", vectors, vectors))
    scales = 1 / np.where(lengths > 0, lengths, 1)
    if known is not None and known.size:
        vectors = vectors - known @ (known.T @ vectors)
    axes, spreads = _principal_axes(vectors, scales)
    return vectors @ (scales[:, None] * axes / spreads)[:, spreads**2 > _ROUNDING]


def _principal_axes(
    points: np.ndarray, scales: np.ndarray | float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The right singular vectors and values, largest first, without those at rounding level.

    They are those of the points with each coordinate multiplied by its scale.
    """
    squares, axes = np.linalg.eigh(points.T @ points * np.outer(scales, scales))
    kept = np.flatnonzero(squares > _ROUNDING * squares.max(initial=0))[::-1]
    return axes[:, kept], np.sqrt(squares[kept])


def unit_rows(points: np.ndarray) -> np.ndarray:
    """Each row at unit length, or zero."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(lengths > 0, lengths, 1)
