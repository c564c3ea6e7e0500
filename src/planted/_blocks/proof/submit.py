"""Turns what the dual search reached into a pinned witness for the checker."""

from dataclasses import replace

import numpy as np

from ..._core.result import Status
from ..._linalg.operators import LowRank
from ..polish import Pair
from .packing import Packed, in_digits, in_floats
from .problem import Problem
from .referee import Ruling, stronger
from .witness import Dual, PinnedSet

# Of the margin: what packing may take, and the usual and the largest claim.
PACKING_LOSS, _USUAL_CLAIM, BOLDEST = 0.25, 0.15, 0.7
FINE_LOSS = 0.03
"""Of the claim: what rounding the multipliers may take."""


def pinned_dual(pinned: PinnedSet, guess: LowRank | Packed, level: float, margin: float) -> Dual:
    """The witness at `guess`, whose norm is estimated at `margin` below the level."""
    multipliers = pinned.multipliers(in_floats(guess))
    # What is not claimed of the margin speeds up the norm test; what is, serves Kantorovich's.
    return Dual(pinned.box.tau, True, level * (1 - _USUAL_CLAIM * margin), guess, multipliers)


def submit(
    problem: Problem,
    pair: Pair,
    pinned: PinnedSet,
    guess: LowRank | Packed,
    margin: float,
    needed: float = 0,
) -> Ruling | None:
    """A block with a very small weight has `needed` more of the margin than is usually claimed."""
    dual = pinned_dual(pinned, guess, pair.value, margin)
    if pair.sign:
        # Theorem 2 charges an error in the multipliers over the block's least weight.
        error = FINE_LOSS * (pair.value - dual.norm_bound) * least_weight(pair)
        dual = replace(dual, fine=in_digits(dual.fine, error))
    bolder = replace(dual, norm_bound=pair.value * (1 - BOLDEST * margin))
    if needed > BOLDEST * margin:
        return problem.judge(pair, dual)
    if needed > _USUAL_CLAIM * margin:
        return problem.judge(pair, bolder)
    ruling = problem.judge(pair, dual)
    if ruling and ruling.status != Status.PROVED:
        return stronger(ruling, problem.judge(pair, bolder))
    return ruling


def least_weight(pair: Pair) -> float:
    return float(min(np.abs(pair.u[pair.rows]).min(), np.abs(pair.v[pair.cols]).min()))
