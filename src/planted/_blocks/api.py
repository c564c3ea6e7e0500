"""The public functions for blocks."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._core.inputs import MatrixLike, Seed, as_count, as_number
from .._core.progress import Progress, ProgressCallback
from .._core.result import Interrupted, weakest
from .._data.threads import serial_blas
from .._linalg.operators import LowRank
from .._linalg.spectral import low_rank_triplets
from ..check.blocks import MAX_THETA, MIN_THETA
from .checkpoint import Checkpoint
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
    does not say that the block matters. Without `theta`, the status is `nothing` if randomised
    data has as strong a block.

    Args:
        A: An array, a sparse matrix, a DataFrame, or the result of `read_matrix`. One that is on
            disk, in Dask or on a GPU is used where it is.
        theta: The penalty on size: about 1 / √(rows x columns) of the block. Automatic by default.
        size: Above 1 for larger blocks than the automatic θ gives, and below 1 for smaller.
        weighting: With samples in rows, "tfidf" for word counts, "counts" for single-cell counts,
            or "zscore" for measurements in different units.
        method: "auto"; or one of the paper's far slower methods, "proximal-point" and "sdp".
        p_values: Measure `p_value` even where nothing depends on it.
        prove: True for a bounded effort on the proof, False for none, or a budget in seconds.
        rng: The seed, so that a call is repeatable.
        progress: A function to call with each `Progress`.

    Raises:
        InputError: An argument is not valid.
    """
    with serial_blas():
        run = Run(A, theta, size, weighting, method, prove, rng, progress)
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
    checkpoint: str | os.PathLike[str] | None = None,
) -> Blocks:
    """Find blocks one after another: a greedy factorisation A ≈ W H.

    After each block, its best rank-one fit w hᵀ is subtracted. Nonnegative data becomes
    max(A - w hᵀ, 0), so its factors are nonnegative. With the automatic θ, a block that would
    survive this is set to zero instead. Each block is proved for the residual that it was found
    in, and asking for more blocks never changes the earlier ones.

    Args:
        n_blocks: The most blocks to return. By default the run stops when the next block is no
            stronger than randomised data gives, at the 1% level.
        checkpoint: A folder in which to save each finished block. If it holds some already, the
            run goes on from there, to the same result as an unbroken one. It is never deleted.

    The other arguments are those of `find_block`.

    Raises:
        InputError: An argument is not valid.
        Interrupted: After Ctrl-C. Its `result` has the blocks that were finished.
    """
    wanted = None if n_blocks is None else as_count("n_blocks", n_blocks)
    stop = wanted is None
    blocks: list[Block] = []
    with serial_blas():
        run = Run(A, theta, size, weighting, method, prove, rng, progress)
        saved = None
        if checkpoint is not None:
            options = {"theta": theta and float(theta), "size": float(size), "method": method}
            options |= {"weighting": weighting, "prove": bool(prove), "stopping rule": stop}
            options |= {"p_values": stop or bool(p_values), "rng": rng is not None and run.seeds}
            saved = Checkpoint(checkpoint, run, options)
            if blocks := saved.restore(wanted):
                run.problem.progress(Progress("blocks", len(blocks), wanted))
        try:
            while len(blocks) != wanted and (
                block := run.next_block(test=stop or p_values, stop=stop, deflate=True)
            ):
                blocks.append(block)
                if saved:
                    saved.save()
                run.problem.progress(Progress("blocks", len(blocks), wanted))
        except KeyboardInterrupt as interrupt:
            raise Interrupted(_collect(run, blocks, StopReason.INTERRUPTED)) from interrupt
    return _collect(run, blocks, run.stop_reason or StopReason.REQUESTED)


def _collect(run: Run, blocks: list[Block], stop_reason: StopReason) -> Blocks:
    deflations = [removal for _, removal in run.history[: len(blocks)]]
    return Blocks(
        status=weakest(block.status for block in blocks),
        gap=max((block.gap for block in blocks), default=math.inf),
        certificate=blocks[-1].certificate if blocks else None,
        blocks=tuple(blocks),
        W=np.array([part.w for part in deflations]).reshape(-1, run.shape[0]).T * run.data.unit,
        H=np.array([part.h for part in deflations]).reshape(-1, run.shape[1]),
        stop_reason=stop_reason,
    )


def theta_path(
    A: MatrixLike,
    thetas: Iterable[float] | None = None,
    *,
    weighting: str | None = None,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> list[Block]:
    """The best block at each θ, unproved. A size that holds over many θ marks a clear-cut block.

    Args:
        thetas: By default 17 values, from a sixteenth of the usual θ to sixteen times it.

    The other arguments are those of `find_block`.
    """
    path = []
    with serial_blas():
        run = Run(A, weighting=weighting, rng=rng, progress=progress)
        if thetas is None:
            thetas = np.clip(run.problem.theta * np.geomspace(1 / 16, 16, 17), MIN_THETA, MAX_THETA)
        thetas = [as_number("theta", theta, MIN_THETA, MAX_THETA) for theta in thetas]
        for theta in thetas:
            path.append(run.block(run.find_at(theta)))
            run.problem.progress(Progress("thetas", len(path), len(thetas)))
    return path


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
    tol, theta = as_number("tol", tol, 1e-9, 1), as_number("theta", theta, MIN_THETA, MAX_THETA)
    solution, certificate = None, None
    with serial_blas():
        run = Run(A, theta, weighting=weighting, prove=prove or True, rng=rng, progress=progress)
        found, problem = run.find(test=False, stop=False), run.problem
        if found and found.ruling and problem.referee:
            ruling = solve_convex(problem, found.pair, found.ruling, tol)
            found, solution = replace(found, ruling=ruling), ruling.solution(run.shape)
            certificate = problem.referee.record(ruling)
    summary = run.block(found, certificate if prove else None)
    triplets = low_rank_triplets(solution or LowRank(summary.u[:, None], summary.v[:, None]))
    correlation = np.vdot(triplets.u * triplets.values, problem.matrix.times(triplets.v))
    return ConvexSolution(
        status=summary.status,
        gap=summary.gap,
        certificate=summary.certificate,
        U=triplets.u,
        s=triplets.values / correlation / run.data.unit,
        Vt=triplets.v.T,
        rows=np.flatnonzero(triplets.u.any(axis=1)),
        cols=np.flatnonzero(triplets.v.any(axis=1)),
        theta=theta,
        objective=run.block(found, certificate).objective,
        lower_bound=summary.lower_bound,
        sparse=getattr(run.data.table.values, "sparse", False),
    )
