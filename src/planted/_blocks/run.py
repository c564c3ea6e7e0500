"""The greedy loop: select a block, certify it, take it out, and repeat."""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from .._core.effort import Effort
from .._core.inputs import MatrixLike, Seed, as_choice, as_generator, as_number, as_table, names_at
from .._core.progress import ProgressCallback, as_callback
from .._core.result import Status
from .._core.weighting import weigh
from .._linalg import threads
from .._linalg.dual_search import DualSearch
from .._linalg.operators import LowRank
from .._linalg.storage import as_matrix
from ..check import Certificate, InputError
from ..check.blocks import MAX_THETA, MIN_THETA, Residual
from ..check.data import entries
from ..check.digest import digest
from .deflation import Deflation, deflation
from .methods import METHODS
from .polish import Pair
from .problem import Problem
from .prove import certify
from .referee import Referee
from .results import Block, StopReason
from .search import Search
from .selection import Selected, Selector


class Run:
    """Validates a call's arguments, and then hands out its blocks one at a time."""

    def __init__(
        self,
        data: MatrixLike,
        theta: float | None = None,
        size: float = 1,
        weighting: str | None = None,
        method: str = "auto",
        prove: bool | float = False,
        rng: Seed = 0,
        progress: ProgressCallback | None = None,
    ) -> None:
        effort, generator, progress = Effort.of(prove), as_generator(rng), as_callback(progress)
        finder = METHODS[as_choice("method", method, METHODS)]
        size = as_number("size", size, 1e-3, 1e3)
        if theta is not None:
            theta = as_number("theta", theta, MIN_THETA, MAX_THETA)
            if size != 1:
                raise InputError("give theta or size, not both: size adjusts the automatic theta")
        self.table = as_table(data)
        raw = self.table.values
        self.shape: tuple[int, int] = raw.shape
        if not finder.fits(self.shape):
            raise InputError(
                f'method="{method}" {finder.limit}, and the matrix is {self.shape[0]} x '
                f'{self.shape[1]}; use method="auto"'
            )

        raw_digest = None if effort.spent else threads.start(entries(raw).size, digest, raw)
        weighted = weigh(raw, weighting)
        first = Residual.of(weighted.chunks, weighted.centres)
        self.unit, self.nonnegative = 2.0**first.exponent, first.nonnegative
        matrix = as_matrix(
            first.stored.to_memory(), LowRank(first.left, first.right), self.nonnegative
        )
        # Separate streams, so that testing or proving a block does not change the search.
        searching, proving, testing = map(np.random.default_rng, generator.integers(2**63, size=3))
        self.selector = Selector(
            matrix, copy(matrix), self.nonnegative, finder, theta, size, testing
        )
        self.problem = Problem(
            matrix=matrix,
            theta=theta or self.selector.rule.usual,
            search=Search(self.shape, searching),
            dual_search=DualSearch(self.shape, proving),
            referee=raw_digest and Referee(raw_digest, weighting, weighted.tables, first),
            effort=effort,
            rng=proving,
            progress=progress,
        )
        self.deflations: list[Deflation] = []
        self.stop_reason: StopReason | None = None
        if theta is None and raw.min() == raw.max() != 0:
            self.stop_reason = StopReason.CONSTANT

    def next_block(self, *, test: bool, stop: bool, deflate: bool) -> Block | None:
        """The next block, or None with a `stop_reason`. `deflate` prepares to take it out."""
        if self.deflations:
            matrix = self.deflations[-1].apply(self.problem.matrix, self.nonnegative)
            referee = None if self.problem.effort.spent else self.problem.referee
            self.problem = replace(self.problem, matrix=matrix, referee=referee)
        found, removal = self.find(test=test, stop=stop), None
        if found is None:
            return None
        if deflate:
            removal = deflation(
                self.problem.matrix, found.pair, self.nonnegative, found.clear_above
            )
            self.deflations.append(removal)
        referee, certificate = self.problem.referee, None
        if referee and found.ruling:
            certificate = referee.record(found.ruling, removal)
        if certificate is None:
            # Each block's certificate includes the earlier ones, so no later block can have one.
            self.problem = replace(self.problem, referee=None)
        return self.block(found, certificate, cleared=bool(removal and removal.cleared))

    def find(self, *, test: bool, stop: bool) -> Selected | None:
        """The current residual's block, certified if that is wanted."""
        found = self.stop_reason or self.selector.select(self.problem, test=test, stop=stop)
        if isinstance(found, StopReason):
            self.stop_reason = found
            return None
        self.problem = replace(self.problem, theta=found.theta)
        if self.problem.referee and not found.ruling:
            found = found.revised(*certify(self.problem, found.pair, found.flexible))
            self.problem = replace(self.problem, theta=found.theta)
        return found

    def find_at(self, theta: float) -> Selected | None:
        """The current residual's block at another θ, with nothing tested or proved."""
        self.problem = problem = replace(self.problem, theta=theta)
        pair = problem.search.best(problem.matrix, theta)
        return Selected(theta, problem.polished(pair)) if pair else None

    def block(
        self, found: Selected | None, certificate: Certificate | None = None, cleared: bool = False
    ) -> Block:
        """The result, in the data's units and with its names; for None, the empty block."""
        if found is None:
            status, objective = Status.NOTHING, math.inf
            found = Selected(
                self.problem.theta, Pair(np.zeros(self.shape[0]), np.zeros(self.shape[1]), 0.0)
            )
        else:
            status, objective = Status.UNPROVED, 1 / found.pair.value / self.unit
        pair, significance = found.pair, found.significance
        ruling = found.ruling if certificate else None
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
            theta=found.theta,
            objective=ruling.claim["objective"] if ruling else objective,
            lower_bound=ruling.claim["lower_bound"] if ruling else 0.0,
            p_value=significance.p_value if significance else None,
            background=found.background,
            cleared=cleared,
            null_strengths=significance.null_values * self.unit if significance else None,
        )
