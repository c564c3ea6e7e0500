"""Chooses groups of rows, and a test for each, that give the checker a large bound for the work.

Trying every subset certifies nearly all of a group's rows, but only in a few dimensions. The
degree-4 test certifies up to a third of them once they number d², and the coherence test a few
percent of any group.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._linalg.arrays import Array, beside, squared_lengths
from ..check.exports import Rejected
from ..check.subspace import (
    MAX_PAIRED_ROWS,
    Frame,
    coherence_support,
    every_subset_is_light,
    quartic_support,
)
from .spectral import quartic_top, quartic_work
from .whiten import View, whitener

_MOST_PAIRED = 4096
_LIFTED_ENTRIES = 2**23
_SUBSET_WORK = 2e9
_SMALL_SUBSET_WORK = 1e8
_GROUP_WORK = 5e7
_EIGENVALUE_MARGIN = 1e-4


@dataclass(frozen=True)
class Plan:
    """A test, and the number of equal groups that the rows are split into."""

    test: str
    groups: int
    work: float
    """About the operations that one group takes, for us and the checker together."""


@dataclass(frozen=True)
class Group:
    """A claim for the checker: every vector has claim["support"] nonzeros among these rows."""

    rows: np.ndarray
    weights: np.ndarray
    claim: dict[str, Any]


def plans(count: int, width: int) -> list[Plan]:
    """The ways to bound `count` rows in `width` dimensions, the cheapest in all first."""
    if count < width:
        return []
    pairs = width * (width + 1) // 2
    listed = width
    while listed < count and _subset_work(listed + 1, listed + 1 - width) <= _SMALL_SUBSET_WORK:
        listed += 1
    largest_quartic = max(_MOST_PAIRED, _LIFTED_ENTRIES // pairs)
    splits = {
        ("coherence", max(count // (3 * width + 8), math.ceil(count / MAX_PAIRED_ROWS))),
        ("coherence", math.ceil(count / max(_MOST_PAIRED, 1.5 * width)) if width > 64 else 0),
        ("coherence", int(count <= 1024)),
        ("quartic", math.ceil(count / largest_quartic) if 6 * count > width**1.5 else 0),
        ("exhaustive", math.ceil(count / listed) if listed > width + 1 else 0),
        ("exhaustive", int(count <= 256)),
    }
    options = [
        Plan(test, groups, _work(test, math.ceil(count / groups), width))
        for test, groups in sorted(splits)
        if groups and count // groups >= width
    ]
    return sorted(options, key=lambda plan: plan.groups * plan.work)


def _subset_work(count: int, size: int) -> float:
    return min(math.comb(count, size), 10**30) * (3e4 + 600.0 * size**2)


def _work(test: str, count: int, width: int) -> float:
    work = _GROUP_WORK + 60 * count * width * (width + 20)
    if test == "coherence":
        return work + count**2 * (4 * width + 1500)
    if test == "quartic":
        order = min(count, width * (width + 1) // 2)
        return work + 2 * quartic_work(count, width) + 2 * count * order**2
    return work + 2 * min(_SUBSET_WORK, _subset_work(count, count - width))


def propose(
    test: str,
    indices: np.ndarray,
    rows: np.ndarray,
    radii: np.ndarray,
    like: Array,
    rng: np.random.Generator,
) -> Group | None:
    """The strongest claim that this test should support, or None if the rows lack full rank.

    The weights and the eigenvalue are worked out beside `like`.
    """
    # A row that is lost in its rounding errors would only spoil the others.
    usable = squared_lengths(rows) > np.square(100 * radii)
    indices, rows, radii = indices[usable], rows[usable], radii[usable]
    if len(rows) < rows.shape[1]:
        return None
    try:
        with np.errstate(all="ignore"):
            weights = 1 / np.sqrt(squared_lengths(rows))
            if test != "exhaustive":
                units = beside(rows * weights[:, None], like)
                weights *= View.of(units, whitener(units)).evened(3).weights
                weights /= weights.max()
            frame = Frame.of(rows, radii, weights)
    except (Rejected, np.linalg.LinAlgError):
        return None
    claim: dict[str, Any] = {"test": test}
    if test == "coherence":
        claim["support"] = coherence_support(frame)
    elif test == "quartic":
        eigenvalue = max(quartic_top(beside(frame.q, like), rng, _EIGENVALUE_MARGIN / 10)[0], 0)
        claim["eigenvalue"] = eigenvalue * (1 + _EIGENVALUE_MARGIN) + 1e-10
        claim["support"] = quartic_support(frame, claim["eigenvalue"])
    else:
        claim["support"] = 1 + _largest_light_size(frame)
    return Group(indices, weights, claim)


def _largest_light_size(frame: Frame) -> int:
    count, width = frame.q.shape
    sizes = [k for k in range(count - width + 1) if _subset_work(count, k) <= _SUBSET_WORK]
    # Generic rows pass at the largest size. Otherwise bisect: subsets of light sets are light.
    low, high, middle = 0, len(sizes), len(sizes) - 1
    while high - low > 1:
        if every_subset_is_light(frame, sizes[middle]):
            low = middle
        else:
            high = middle
        middle = (low + high) // 2
    return sizes[low]
