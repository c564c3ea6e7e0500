"""Where a block ends: the θ, on a finer grid, whose level best parts its members from the rest.

A row is a member when its weighted mean over the block's columns passes the level τ = θs, and so
is a column.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ...._linalg.operators import Operator
from ...matrix.vectors import Vectors
from ...matrix.vectorwise import Vectorwise
from ...polish import Pair
from . import tuning
from .climb import Climbs, Met, climb_together

_QUARTER_OCTAVES = np.arange(-6, 9)
_MOST_SEPARATION = 100.0


def follow(
    matrix: Vectorwise, pair: Pair, thetas: np.ndarray, max_steps: int = 40
) -> tuple[Climbs, np.ndarray]:
    """What the block becomes at each θ, and whether that is still the same block."""
    u, v = Vectors.of(pair.u[:, None]), Vectors.of(pair.v[:, None])
    signs, alone = np.full(thetas.size, pair.sign), np.arange(thetas.size)
    found = climb_together(matrix, Met.untried(v[0 * alone]), thetas, signs, alone, max_steps)
    return found, np.minimum(u.cosines(found.u), v.cosines(found.v))[0] > tuning.SAME_BLOCK


def best_edge(
    matrix: Vectorwise, theta: float, pair: Pair, variances: np.ndarray
) -> tuple[float, Vectors]:
    """A θ near this one, and the block's right vector there. `variances` are the columns'.

    The level goes where few lines lie near it, if there is such a place: that makes a planted block
    exact. Otherwise it rises until few rows pass it by chance.
    """
    thetas = theta * 2.0 ** (_QUARTER_OCTAVES / 4)
    found, same = follow(matrix, pair, thetas)
    allowed = same & (found.thinness() <= tuning.THIN) | (_QUARTER_OCTAVES == 0)
    u_totals, v_totals = (side.power_sums()[0] + 1e-30 for side in (found.u, found.v))
    sizes = np.column_stack([found.u.counts, found.v.counts])
    levels = thetas * found.values
    widths = 2**0.5 * tuning.CLEAR_CUT * (levels + found.values / u_totals / v_totals) + 1e-30

    def crowding(products: np.ndarray, sign: int, totals: np.ndarray, at: np.ndarray) -> np.ndarray:
        distances = products if sign else np.abs(products, out=products)
        distances *= ((sign or 1) / (totals * widths)[at].clip(1e-30)).astype(np.float32)
        distances -= (levels / widths)[at].astype(np.float32)
        np.square(distances.clip(-8, 8, out=distances), out=distances)
        near = np.full(thetas.size, np.inf)
        near[at] = np.exp(np.negative(distances, out=distances), out=distances).sum(axis=0)
        return near

    of_rows = crowding(matrix.times(found.v[allowed]), pair.sign, v_totals, allowed)
    of_rows /= sizes[:, 0].clip(1)
    # The columns matter only where the rows' edge is clear.
    of_cols = np.full(thetas.size, np.inf)
    if (at := of_rows < tuning.CLEAR_CUT).any():
        of_cols = crowding(matrix.transposed_times(found.u[at]), abs(pair.sign), u_totals, at)
        of_cols /= sizes[:, 1].clip(1)
    here = int(np.flatnonzero(_QUARTER_OCTAVES == 0)[0])
    padded = np.concatenate([[0], np.where(allowed, of_rows, 0), [0]])
    is_valley = (of_rows <= np.minimum(padded[:-2], padded[2:])) | (of_rows < tuning.CLEAR_CUT)
    for near, limit in (
        (of_rows + of_cols, tuning.CLEAR_CUT),
        (np.where(is_valley, of_rows, np.inf), tuning.CLEAR_ROWS),
    ):
        if near.min() < limit:
            # Of the clear edges, the one whose members stay the same over the most θ.
            clear = np.flatnonzero((near < limit) | (of_rows < tuning.CLEAR_CUT))
            spans = (sizes[clear, None] == sizes[allowed]).all(axis=2).sum(axis=1)
            best = int(clear[np.lexsort((near[clear], -spans))[0]])
            # Staying saves a search, where no line would change sides.
            best = here if _same_support(found, here, best) else best
            return float(thetas[best]), found.v[best : best + 1]

    scaled = found.v.weights * np.sqrt(variances[found.v.places], dtype=np.float32)
    deviations = np.sqrt(replace(found.v, weights=scaled).power_sums()[1]) + 1e-300
    by_chance = matrix.shape[0] * ndtr(-levels * v_totals / deviations)
    clean = by_chance <= tuning.NOISE_ROWS * sizes[:, 0]
    best = here + int((clean & allowed)[here:].argmax())
    return float(thetas[best]), found.v[best : best + 1]


def separation(scores: np.ndarray, members: np.ndarray) -> float:
    """The sensitivity index d′ between the members' scores and the others'."""
    if members.all():
        return 0.0
    inside, outside = scores[members], scores[~members]
    distance, spread = inside.mean() - outside.mean(), ((inside.var() + outside.var()) / 2) ** 0.5
    return float(distance / max(spread, abs(distance) / _MOST_SEPARATION, 1e-300))


def slice_separation(members: np.ndarray) -> float:
    """The d′ that a cut through an even gradient gives, √12, plus what chance adds to few rows."""
    fewer = max(min(members.sum(), (~members).sum()), 1)
    return float(12**0.5 * (1 + 2 / fewer**0.5))


def row_scores(matrix: Operator, pair: Pair) -> np.ndarray:
    """How far each row is towards the block."""
    return _signed(matrix.times(pair.v[:, None])[:, 0], pair.sign)


def _signed(products: np.ndarray, sign: int) -> np.ndarray:
    return sign * products if sign else np.abs(products)


def _same_support(found: Climbs, first: int, second: int) -> bool:
    return all(
        np.array_equal(side.column(first) != 0, side.column(second) != 0)
        for side in (found.u, found.v)
    )
