"""The greedy loop: find a block, certify it, subtract its factor, and repeat."""

import math
from dataclasses import replace

import numpy as np

from .._core.effort import Effort
from .._core.inputs import MatrixLike, Seed, as_choice, as_generator, as_number, as_table, names_at
from .._core.progress import ProgressCallback, as_callback
from .._core.result import Status
from .._core.weighting import weigh
from .._linalg.dual_search import DualSearch
from .._linalg.operators import LowRank
from .._linalg.storage import as_matrix
from ..check import Certificate, InputError
from ..check.blocks import MAX_THETA, MIN_THETA
from ..check.data import entries, normalise
from .methods import METHODS
from .polish import Pair, polish
from .problem import Problem
from .prove import certify
from .referee import Referee, Ruling
from .results import Block, StopReason
from .search import Search

# A block this much weaker than the first is what rounding left of the earlier ones.
_EXHAUSTED = 1e-12


def default_theta(shape: tuple[int, int]) -> float:
    """The paper's 1 / side for the smallest block that it can recover, eased for large matrices."""
    entries = shape[0] * shape[1]
    return min(entries**-0.25, 20 * entries**-0.5)


class Run:
    """Validates a call's arguments, and then hands out its blocks one at a time."""

    def __init__(
        self,
        data: MatrixLike,
        *,
        theta: float | None,
        size: float,
        weighting: str | None,
        method: str,
        prove: bool | float,
        rng: Seed,
        progress: ProgressCallback | None,
    ) -> None:
        effort, generator = Effort.of(prove), as_generator(rng)
        self.method = METHODS[as_choice("method", method, METHODS)]
        self.table = as_table(data)
        self.shape: tuple[int, int] = self.table.values.shape
        if not self.method.fits(self.shape):
            raise InputError(
                f'method="{method}" {self.method.limit}, and the matrix is {self.shape[0]} x '
                f'{self.shape[1]}; use method="auto"'
            )
        self.stop_reason: StopReason | None = None
        if theta is None:
            theta = default_theta(self.shape) / as_number("size", size, 1e-3, 1e3)
            if self.table.values.min() == self.table.values.max():
                self.stop_reason = StopReason.CONSTANT
        theta = as_number("theta", theta, MIN_THETA, MAX_THETA)
        weighted = weigh(self.table.values, weighting)
        referee = None if effort.spent else Referee(self.table.values, weighted)
        scaled, exponent = normalise(weighted.values)
        self.unit = 2.0**exponent
        self.nonnegative = bool(entries(weighted.values).min(initial=0) >= 0)
        self.problem = Problem(
            matrix=as_matrix(scaled),
            theta=theta,
            search=Search(self.shape, theta, generator),
            dual_search=DualSearch(self.shape, generator),
            referee=referee,
            effort=effort,
            rng=generator,
            progress=as_callback(progress),
        )
        self.factors = LowRank.zero(self.shape, np.float64)
        self._pending: LowRank | None = None
        self._floor = 0.0

    def find(self) -> tuple[Pair, Ruling | None] | None:
        """The current residual's best block and the ruling on it, or None with a `stop_reason`."""
        if self.stop_reason:
            return None
        if self._pending:
            w, h = self._pending.left[:, 0], self._pending.right[:, 0]
            matrix = self.problem.matrix.deflated(w, h, self.nonnegative)
            self.problem, self._pending = replace(self.problem, matrix=matrix), None
        if self.problem.effort.spent:
            self.problem = replace(self.problem, referee=None)
        problem = self.problem
        pair, ruling = (None, None)
        if problem.matrix.largest() > self._floor:
            pair, ruling = self.method.find(problem)
        if pair is None or pair.value <= self._floor:
            self.stop_reason = StopReason.EXHAUSTED
            return None
        self._floor = self._floor or _EXHAUSTED * pair.value
        return certify(problem, pair) if problem.referee and not ruling else (pair, ruling)

    def next_block(self, subtract: bool) -> Block | None:
        found = self.find()
        if found is None:
            return None
        pair, ruling = found
        if subtract:
            self._pending = self._factor(pair)
            self.factors += self._pending
        referee, certificate = self.problem.referee, None
        if referee and ruling:
            certificate = referee.record(ruling, self._pending)
        if certificate is None:
            # Each block's certificate includes the earlier ones, so no later block can have one.
            self.problem, ruling = replace(self.problem, referee=None), None
        return self.block(pair, ruling, certificate)

    def block(
        self,
        pair: Pair | None,
        ruling: Ruling | None = None,
        certificate: Certificate | None = None,
    ) -> Block:
        """The result for a pair; for None, the empty block."""
        status, objective = Status.NOTHING, math.inf
        if pair is None:
            pair = Pair(np.zeros(self.shape[0]), np.zeros(self.shape[1]), 0.0)
        else:
            status, objective = Status.UNPROVED, 1 / pair.value / self.unit
        return Block(
            status=ruling.status if ruling else status,
            gap=ruling.gap if ruling else math.inf,
            certificate=certificate,
            rows=pair.rows,
            cols=pair.cols,
            row_names=names_at(self.table.row_names, pair.rows),
            col_names=names_at(self.table.col_names, pair.cols),
            u=pair.u,
            v=pair.v,
            theta=self.problem.theta,
            objective=ruling.claim["objective"] if ruling else objective,
            lower_bound=ruling.claim["lower_bound"] if ruling else 0.0,
        )

    def _factor(self, pair: Pair) -> LowRank:
        """The block's leading singular pair. Subtracting s u vᵀ would leave half the block behind."""
        start = pair.v[pair.cols]
        block = self.problem.matrix.restrict(pair.rows, pair.cols)
        leading = polish(block, 0.0, np.abs(start) if self.nonnegative else start)
        w, h = leading.u[:, None] * leading.value, leading.v[:, None]
        factor = LowRank(np.abs(w), np.abs(h)) if self.nonnegative else LowRank(w, h)
        return factor.padded(pair.rows, pair.cols, self.shape)
