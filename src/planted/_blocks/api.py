"""The public functions for blocks."""

import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .._core.inputs import MatrixLike, Seed, as_count, as_number
from .._core.progress import Progress, ProgressCallback, reporting_passes
from .._core.result import Interrupted
from .._data.threads import serial_blas
from .._linalg.operators import LowRank
from .._linalg.spectral import low_rank_triplets
from ..check import InputError
from ..check.blocks import MAX_THETA, MIN_THETA
from .assemble import as_block, as_blocks, no_block, with_labels
from .batches import warn_if_confounded
from .checkpoint import Checkpoint
from .choose import Choice
from .convex.working_set import solve_convex
from .greedy import Step, greedy, next_block
from .labels.fit import early_subjects
from .polish import FINE, polished
from .proof.certify import certify
from .proof.prover import Proof
from .results import Block, Blocks, ConvexSolution, StopReason
from .rules.contrast import Extent
from .rules.near import Columns, Near
from .setup import Setup, set_up


def find_block(
    A: MatrixLike,
    *,
    near: Columns | None = None,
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
            disk, in Dask or on a GPU is used where it is. Without `theta`, NaN and masked entries
            are filled by a fixed rule, in memory, and the result's `missing` counts them.
        near: Names or indices of columns, to find the block around them instead. It is `proved`
            only if it is also the strongest of the whole matrix, and `gap` is measured from that.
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

    Example:
        >>> import planted
        >>> data = planted.models.planted_blocks((200, 100), (30, 15))
        >>> block = planted.find_block(data.matrix)
        >>> print(len(block.rows), len(block.cols), block.status)
        30 15 proved
    """
    with serial_blas(), reporting_passes(progress):
        run = set_up(
            A, theta=theta, size=size, weighting=weighting, method=method, p_values=p_values,
            near=near, stop=theta is None, prove=prove, rng=rng, progress=progress,
        )  # fmt: skip
        step = next_block(run.first_state(), run.residual, run.rule, run.prover)
    run.progress(Progress("blocks", 1, 1))
    if isinstance(step, StopReason):
        return no_block(run.data, run.rule.theta)
    run.prover.record(step.proof)
    return as_block(run.data, step, run.prover.certificate(0))


def find_blocks(
    A: MatrixLike,
    n_blocks: int | None = None,
    *,
    theta: float | None = None,
    size: float = 1,
    weighting: str | None = None,
    batch: ArrayLike | None = None,
    near: Columns | None = None,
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
    in, and asking for more blocks never changes the earlier ones. Proving changes a block only
    where it meets a strictly better one at the same θ.

    Args:
        n_blocks: The most blocks to return. By default the run stops when the next block is no
            stronger than randomised data gives, at the 1% level.
        batch: A label for each row. Differences between batches are then background.
        near: As for `find_block`. There is then at most one block.
        checkpoint: A folder in which to save each finished block. If it holds some already, the
            run goes on from there, to the same result as an unbroken one. It is never deleted.

    The other arguments are those of `find_block`.

    Raises:
        InputError: An argument is not valid.
        Interrupted: After Ctrl-C. Its `result` has the blocks that were finished.

    Example:
        >>> import planted
        >>> A = planted.models.planted_blocks((200, 100), (30, 15), n_blocks=2).matrix
        >>> blocks = planted.find_blocks(A)
        >>> print(len(blocks), blocks.status)
        2 proved
        >>> [(len(block.rows), len(block.cols)) for block in blocks]
        [(30, 15), (30, 15)]
    """
    most = None if n_blocks is None else as_count("n_blocks", n_blocks)
    stop = most is None
    if near is not None and (most := most or 1) > 1:
        raise InputError("near finds one block; leave out the number of blocks, or give 1")
    with serial_blas(), reporting_passes(progress):
        run = set_up(
            A, theta=theta, size=size, weighting=weighting, method=method, p_values=p_values,
            batch=batch, near=near, stop=stop, prove=prove, rng=rng, progress=progress,
        )  # fmt: skip
        state, saved = run.first_state(), None
        if checkpoint is not None:
            options = {
                "theta": theta and float(theta), "size": float(size), "method": method,
                "weighting": weighting, "prove": bool(prove), "stopping rule": stop,
                "p_values": stop or bool(p_values), "rng": rng is not None and run.seeds,
                "batch": run.data.excess and run.data.excess.batch_digest,
                "near": run.rule.cols.tolist() if isinstance(run.rule, Near) else None,
            }  # fmt: skip
            saved = Checkpoint(checkpoint, run.data.digest(), options)
            state = saved.restore(most, run.prover) or state

        def on_choice(choice: Choice) -> None:
            run.report_proving(state.steps, choice, most)

        def on_step() -> None:
            if saved:
                saved.save(state)
            run.report_finished(state.steps, most)

        if state.steps:
            run.report_finished(state.steps, most)
        try:
            subjects = early_subjects(run.data)
            reason = greedy(
                state,
                run.residual,
                run.rule,
                run.prover,
                most,
                on_choice,
                on_step,
                run.proof_threads,
            )
            if run.data.excess and batch is not None:
                warn_if_confounded(batch, run.data.excess, [step.choice for step in state.steps])
            blocks = as_blocks(run.data, state.steps, run.prover, reason)
            return with_labels(run.data, blocks, subjects)
        except KeyboardInterrupt as interrupt:
            finished = as_blocks(run.data, state.steps, run.prover, StopReason.INTERRUPTED)
            raise Interrupted(finished) from interrupt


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

    Example:
        >>> import planted
        >>> A = planted.models.planted_blocks((200, 100), (30, 15), strength=3).matrix
        >>> path = planted.theta_path(A, [0.001, 0.1, 0.2])
        >>> [(len(block.rows), len(block.cols)) for block in path]
        [(200, 100), (30, 15), (30, 15)]
    """
    path = []
    with serial_blas(), reporting_passes(progress):
        run = set_up(A, theta=1, weighting=weighting, rng=rng, progress=progress)
        if thetas is None:
            usual = Extent(run.residual.matrix).usual_theta
            thetas = np.clip(usual * np.geomspace(1 / 16, 16, 17), MIN_THETA, MAX_THETA)
        thetas = [as_number("theta", theta, MIN_THETA, MAX_THETA) for theta in thetas]
        matrix, search = run.residual.matrix, run.plain_search()
        for theta in thetas:
            if pair := search.best(matrix, theta):
                choice = Choice(theta, polished(matrix, theta, pair, FINE))
                path.append(as_block(run.data, Step(choice)))
            else:
                path.append(no_block(run.data, theta))
            run.progress(Progress("thetas", len(path), len(thetas)))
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

    Example:
        >>> import planted
        >>> A = planted.models.planted_blocks((40, 30), (10, 8), strength=3).matrix
        >>> solution = planted.solve_laros(A, theta=0.3)
        >>> print(solution.rank, len(solution.rows), len(solution.cols), solution.status)
        1 10 8 proved
    """
    tol, theta = as_number("tol", tol, 1e-9, 1), as_number("theta", theta, MIN_THETA, MAX_THETA)
    with serial_blas(), reporting_passes(progress):
        run = set_up(
            A, theta=theta, weighting=weighting, prove=prove or True, rng=rng, progress=progress
        )
        matrix, solution = run.residual.matrix, None
        checked = summary = no_block(run.data, theta)
        if step := _convex_optimum(run, theta, tol):
            run.prover.record(step.proof)
            solution = step.proof and step.proof.ruling.solution(matrix.shape)
            checked = as_block(run.data, step, run.prover.certificate(0))
            summary = checked if prove else as_block(run.data, step)
    triplets = low_rank_triplets(solution or LowRank(summary.u[:, None], summary.v[:, None]))
    correlation = np.vdot(triplets.u * triplets.values, matrix.times(triplets.v))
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
        objective=checked.objective,
        lower_bound=summary.lower_bound,
        sparse=getattr(run.data.table.values, "sparse", False),
    )


def _convex_optimum(run: Setup, theta: float, tolerance: float) -> Step | None:
    """The best block, with a ruling whose evidence holds the optimum. None for a zero matrix."""
    matrix, search = run.residual.matrix, run.plain_search()
    if not (pair := search.best(matrix, theta)):
        return None
    pair, ruling = polished(matrix, theta, pair), None
    if run.prover.active:
        problem = run.prover.problem(matrix, theta, search.runners_up)
        pair, ruling = certify(problem, pair)
        ruling = ruling and solve_convex(problem, pair, ruling, tolerance, run.progress)
    return Step(Choice(theta, pair), Proof(pair, ruling) if ruling else None)
