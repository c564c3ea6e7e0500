"""The public functions for blocks."""

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._core.inputs import MatrixLike, Seed, as_count, as_number
from .._core.progress import Progress, ProgressCallback
from .._core.result import Interrupted, weakest
from .._linalg.operators import LowRank
from .._linalg.spectral import low_rank_triplets
from .._linalg.threads import serial_blas
from .convex import solve_convex
from .results import Block, Blocks, ConvexSolution, StopReason
from .run import Run


def find_block(
    A: MatrixLike,
    *,
    theta: float | None = None,
    size: float = 1,
    weighting: str | None = None,
    method: str = "auto",
    p_values: bool = False,
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> Block:
    """Find the strongest large, approximately rank-one block of a matrix.

    The block is the support of a rank-one X that minimises ‖X‖* + θ‖X‖₁ subject to A•X ≥ 1
    (Doan, Toh and Vavasis). `proved` says that it is the only optimum over all X, of any rank. It
    does not say that the block matters.

    Args:
        A: An array, a sparse matrix, a DataFrame, or the result of `read_matrix`.
        theta: The penalty on size. About 1 / √(rows x columns) of the block that you expect; larger
            gives smaller blocks.
        weighting: None, or "tfidf" for word counts with documents in rows.
        method: "auto"; or one of the paper's far slower methods, "proximal-point" and "sdp".
        prove: True for a bounded effort on the proof, False for none, or a budget in seconds.
        rng: The seed, so that a call is repeatable.
        progress: A function to call with each `Progress`.

    Raises:
        InputError: An argument is not valid.
    """
    run = Run(
        A,
        theta=theta,
        size=size,
        weighting=weighting,
        method=method,
        prove=prove,
        rng=rng,
        progress=progress,
    )
    with serial_blas():
        block = run.next_block(test=theta is None or p_values, stop=theta is None, deflate=False)
    run.problem.progress(Progress("blocks", 1, 1))
    return block or run.block(None)


def find_blocks(
    A: MatrixLike,
    n_blocks: int | None = None,
    *,
    theta: float | None = None,
    size: float = 1,
    weighting: str | None = None,
    method: str = "auto",
    p_values: bool = False,
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> Blocks:
    """Find blocks one after another: a greedy factorisation A ≈ W H.

    After each block, its best rank-one fit w hᵀ is subtracted. Nonnegative data becomes
    max(A - w hᵀ, 0), so its factors are nonnegative. Each block is proved for the residual that it
    was found in, and asking for more blocks never changes the earlier ones.

    Args:
        n_blocks: The most blocks to return; ten by default.

    The other arguments are those of `find_block`.
    """
    wanted = None if n_blocks is None else as_count("n_blocks", n_blocks)
    run = Run(
        A,
        theta=theta,
        size=size,
        weighting=weighting,
        method=method,
        prove=prove,
        rng=rng,
        progress=progress,
    )
    blocks: list[Block] = []
    try:
        with serial_blas():
            while len(blocks) != wanted and (
                block := run.next_block(
                    test=wanted is None or p_values, deflate=True, stop=wanted is None
                )
            ):
                blocks.append(block)
                run.problem.progress(Progress("blocks", len(blocks), wanted))
    except KeyboardInterrupt as interrupt:
        raise Interrupted(_collect(run, blocks, StopReason.INTERRUPTED)) from interrupt
    return _collect(run, blocks, run.stop_reason or StopReason.REQUESTED)


def _collect(run: Run, blocks: list[Block], stop_reason: StopReason) -> Blocks:
    deflations = run.deflations[: len(blocks)]
    return Blocks(
        status=weakest(block.status for block in blocks),
        gap=max((block.gap for block in blocks), default=math.inf),
        certificate=blocks[-1].certificate if blocks else None,
        blocks=tuple(blocks),
        W=np.array([part.w for part in deflations]).reshape(-1, run.shape[0]).T * run.unit,
        H=np.array([part.h for part in deflations]).reshape(-1, run.shape[1]),
        stop_reason=stop_reason,
    )


def solve_laros(
    A: MatrixLike,
    theta: float,
    *,
    tol: float = 1e-6,
    weighting: str | None = None,
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> ConvexSolution:
    """Minimise ‖X‖* + θ‖X‖₁ subject to A•X ≥ 1, whatever the rank of the optimum.

    The status is `proved` for a unique optimum of rank one, and otherwise `bounded`. The gap is
    above `tol` only if the effort ran out.

    Args:
        tol: The relative gap at which to stop.
        prove: True, or a budget in seconds. The bound is the stopping rule, so False saves no
            time: it only leaves the certificate out.

    The other arguments are those of `find_block`.
    """
    tol = as_number("tol", tol, 1e-9, 1)
    theta = as_number("theta", theta, 0, math.inf)
    run = Run(
        A,
        theta=theta,
        size=1,
        weighting=weighting,
        method="auto",
        prove=prove or True,
        rng=rng,
        progress=progress,
    )
    with serial_blas():
        found = run.find(test=False, stop=False)
        pair, ruling = (found.pair, found.ruling) if found else (None, None)
        if pair and ruling:
            ruling = solve_convex(run.problem, pair, ruling, tol)
    certificate = run.problem.referee.record(ruling) if ruling and run.problem.referee else None
    summary = run.block(
        found and replace(found, ruling=ruling if prove else None), certificate if prove else None
    )
    solution = (
        ruling.solution(run.shape) if ruling else LowRank(summary.u[:, None], summary.v[:, None])
    )
    triplets = low_rank_triplets(solution)
    if pair:
        scaled = triplets.excess(0)
        correlation = np.vdot(scaled.left, run.problem.matrix.times(scaled.right))
        triplets = replace(triplets, values=triplets.values / correlation / run.unit)
    return ConvexSolution(
        status=summary.status,
        gap=summary.gap,
        certificate=summary.certificate,
        U=triplets.u,
        s=triplets.values,
        Vt=triplets.v.T,
        rows=np.flatnonzero(triplets.u.any(axis=1)),
        cols=np.flatnonzero(triplets.v.any(axis=1)),
        theta=theta,
        objective=ruling.claim["objective"] if ruling else summary.objective,
        lower_bound=summary.lower_bound,
        sparse=sp.issparse(run.table.values),
    )
