"""A nonnegative factorisation of a whole matrix into exactly k factors, started from blocks."""

from dataclasses import dataclass

import numpy as np

from ..._data.threads import serial_blas
from ..._linalg.operators import LowRank
from ...check.blocks import Residual
from ...check.exports import Stored
from ..matrix.storage import as_matrix
from .refit import Fit, best_factor, refit
from .seeds import seed_blocks

_EXACT_SWEEPS = 500
_TRIAL_STEPS = 6


@dataclass(frozen=True)
class Components:
    """`h` is k x columns, with rows of unit length or zero."""

    h: np.ndarray
    steps: int
    converged: bool


def fit_components(
    values: Stored,
    rank: int,
    seeds: LowRank | None,
    tolerance: float,
    max_steps: int,
    rng: np.random.Generator,
) -> Components:
    """Refit these seeds, or else rough blocks. Random factors make up any that are missing."""
    scaled = Residual.of(values)
    matrix = as_matrix(scaled.stored, LowRank.zero(values.shape), nonnegative=True)
    with serial_blas():
        if seeds is None:
            # The strongest blocks are not always the best factors, so spares get a trial.
            seeds = seed_blocks(matrix, rank + rank // 4 * 2, rng)
        else:
            seeds = seeds.scaled(2.0**-scaled.exponent)
        if seeds.rank > rank:
            seeds = _most_useful(
                refit(matrix, seeds.left, seeds.right, tolerance, _TRIAL_STEPS), rank
            )
        missing = rank - seeds.rank
        seeds += LowRank(
            np.zeros((values.shape[0], missing)), rng.random((values.shape[1], missing))
        )
        fit = refit(matrix, seeds.left, seeds.right, tolerance, max_steps)
    h = fit.h.T.astype(np.float64) * fit.w.T.any(axis=1, keepdims=True)
    lengths = np.linalg.norm(h, axis=1, keepdims=True)
    return Components(h / np.where(lengths > 0, lengths, 1), fit.steps, fit.converged)


def _most_useful(fit: Fit, rank: int) -> LowRank:
    """Drop factors one at a time: each time the one that the others can best stand in for."""
    kept = np.arange(fit.w.shape[1])
    grams = [(side.T @ side).astype(np.float64) for side in (fit.w, fit.h)]
    while kept.size > rank:
        of_w, of_h = (gram[kept][:, kept] for gram in grams)
        losses = np.minimum(of_w.diagonal() * _own_parts(of_h), of_h.diagonal() * _own_parts(of_w))
        kept = np.delete(kept, losses.argmin())
    return LowRank(fit.w[:, kept], fit.h[:, kept])


def _own_parts(gram: np.ndarray) -> np.ndarray:
    """Each vector's squared distance from the span of the others."""
    ridge = np.diag(1e-6 * gram.diagonal() + 1e-30)
    return 1 / np.linalg.inv(gram + ridge).diagonal()


def loadings(products: np.ndarray, h: np.ndarray) -> np.ndarray:
    """The W ≥ 0 that minimises ‖A - W H‖_F, given A Hᵀ."""
    products = np.ascontiguousarray(products)
    return best_factor(products, h @ h.T, np.zeros(products.shape), _EXACT_SWEEPS)


def members(factors: np.ndarray) -> np.ndarray:
    """For each row of nonnegative factors, the entries over a third of its typical large one."""
    shares = factors / np.maximum(factors.max(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    return 3 * shares * shares.sum(axis=1, keepdims=True) > np.square(shares).sum(
        axis=1, keepdims=True
    )
