"""Turns the loop's steps into results, in the data's units and with its names."""

import math
from dataclasses import replace

import numpy as np

from .._core.inputs import names_at
from .._core.result import Status, weakest
from ..check import Certificate
from .choose import Choice
from .greedy import Step
from .labels.embedding import Subjects
from .labels.fit import fit_model
from .polish import Pair
from .prepare import Prepared
from .proof.prover import Prover
from .results import Block, Blocks, Outliers, StopReason


def as_block(data: Prepared, step: Step, certificate: Certificate | None = None) -> Block:
    """The step's proof counts only with its certificate."""
    choice, significance = step.choice, step.choice.significance
    proof = step.proof if certificate else None
    pair = proof.pair if proof else choice.pair
    if data.excess and pair.value:
        pair = data.excess.in_data(pair)
    if proof:
        status, objective = proof.ruling.status, proof.ruling.claim["objective"]
    elif pair.value:
        status, objective = Status.UNPROVED, 1 / pair.value / data.unit
    else:
        status, objective = Status.NOTHING, math.inf
    return Block(
        status=status,
        gap=proof.ruling.gap if proof else math.inf,
        certificate=certificate,
        rows=pair.rows,
        cols=pair.cols,
        row_names=names_at(data.table.row_names, pair.rows),
        col_names=names_at(data.table.col_names, pair.cols),
        u=pair.u,
        v=pair.v,
        theta=choice.theta,
        objective=objective,
        lower_bound=proof.ruling.claim["lower_bound"] if proof else 0.0,
        p_value=significance.p_value if significance else None,
        background=choice.background,
        sign=pair.sign,
        missing=data.missing,
        separation=choice.separation,
        stability=choice.stability,
        cleared=bool(step.deflation and step.deflation.cleared),
        null_strengths=significance.null_values * data.unit if significance else None,
    )


def no_block(data: Prepared, theta: float) -> Block:
    rows, cols = data.matrix.shape
    return as_block(data, Step(Choice(theta, Pair(np.zeros(rows), np.zeros(cols), 0.0))))


def as_blocks(data: Prepared, steps: list[Step], prover: Prover, stop_reason: StopReason) -> Blocks:
    blocks = [as_block(data, step, prover.certificate(index)) for index, step in enumerate(steps)]
    deflations = [step.deflation for step in steps if step.deflation]
    rows, cols = data.matrix.shape
    fits = [(part.w, part.h) for part in deflations]
    if data.excess:
        fits = [data.excess.padded(*fit) for fit in fits]
    return Blocks(
        status=weakest(block.status for block in blocks),
        gap=max((block.gap for block in blocks), default=math.inf),
        certificate=blocks[-1].certificate if blocks else None,
        blocks=tuple(blocks),
        W=np.array([w for w, _ in fits]).reshape(-1, rows).T * data.unit,
        H=np.array([h for _, h in fits]).reshape(-1, cols),
        stop_reason=stop_reason,
        outliers=data.excess.outliers if data.excess else Outliers.none(),
        missing=data.missing,
        _model="the run was interrupted; finish it",
    )


def with_labels(data: Prepared, blocks: Blocks, subjects: Subjects | None = None) -> Blocks:
    """The blocks with what their labels and scores need, which takes a few passes."""
    return replace(blocks, _model=fit_model(data, blocks, subjects))
