"""The greedy loop: select a block, certify it, take it out, and repeat."""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from .._core.effort import Effort
from .._core.inputs import MatrixLike, Seed, as_choice, as_generator, as_number, names_at
from .._core.progress import ProgressCallback, as_callback
from .._core.result import Status
from ..check import Certificate, InputError
from ..check.blocks import MAX_THETA, MIN_THETA
from .deflation import Deflation, deflation
from .dual_search import DualSearch
from .methods import METHODS
from .polish import Pair
from .prepare import prepare
from .problem import Problem
from .prove import certify
from .results import Block, StopReason
from .search import Search
from .selection import Selected, Selector


class Run:
    """Validates a call's arguments, and then hands out its blocks one at a time."""

    CARRIED = (
        *(f"problem.search.{name}" for name in Search.CARRIED),
        *(f"problem.dual_search.{name}" for name in DualSearch.CARRIED),
        *(f"selector.{name}" for name in Selector.CARRIED),
    )
    """All that one block passes to the next, besides the `history`."""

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
        self.data = data = prepare(data, weighting, proving=not effort.spent)
        self.shape = data.matrix.shape
        if not finder.fits(self.shape):
            raise InputError(
                f'method="{method}" {finder.limit}, and the matrix is {self.shape[0]} x '
                f'{self.shape[1]}; use method="auto"'
            )

        # Separate streams, so that testing or proving a block does not change the search.
        self.seeds = generator.integers(2**63, size=3).tolist()
        searching, proving, testing = map(np.random.default_rng, self.seeds)
        self.selector = Selector(
            data.matrix, copy(data.matrix), data.nonnegative, finder, theta, size, testing
        )
        self.problem = Problem(
            matrix=data.matrix,
            theta=theta or self.selector.rule.usual,
            search=Search(self.shape, searching),
            dual_search=DualSearch(self.shape, proving),
            referee=data.referee,
            effort=effort,
            rng=proving,
            progress=progress,
        )
        # The first matrix is let go when it is deflated, with the copies that it has made.
        self.data = replace(data, matrix=self.selector.totals.original, referee=None)
        self.history: list[tuple[Selected, Deflation]] = []
        self.stop_reason = StopReason.CONSTANT if theta is None and data.is_constant() else None

    def next_block(self, *, test: bool, stop: bool, deflate: bool) -> Block | None:
        """The next block, or None with a `stop_reason`. `deflate` prepares to take it out."""
        self._take_out_last()
        if self.history and self.problem.effort.spent:
            self.problem = replace(self.problem, referee=None)
        found = self.find(test=test, stop=stop)
        if found is None:
            return None
        matrix, nonnegative = self.problem.matrix, self.data.nonnegative
        removal = deflation(matrix, found.pair, nonnegative, found.clear_above) if deflate else None
        return self._close(found, removal)

    def replay(self, found: Selected, removal: Deflation) -> Block:
        """The next block, as an earlier run of the same call found it."""
        self._take_out_last()
        self.problem = replace(self.problem, theta=found.theta)
        if self.problem.referee and found.ruling:
            self.problem.referee.confirm(found.ruling, found.theta, found.pair.factors)
        return self._close(found, removal)

    def _take_out_last(self) -> None:
        if self.history:
            removal = self.history[-1][1]
            self.selector.totals.note(removal)
            matrix = removal.apply(self.problem.matrix, self.data.nonnegative)
            self.problem = replace(self.problem, matrix=matrix)

    def _close(self, found: Selected, removal: Deflation | None) -> Block:
        if removal:
            self.history.append((found, removal))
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
        # Only now, since noise is slow to settle and ends the run anyway.
        found = (
            replace(found, pair=self.problem.polished(found.pair)) if not found.ruling else found
        )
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
            status, objective = Status.UNPROVED, 1 / found.pair.value / self.data.unit
        pair, significance = found.pair, found.significance
        ruling = found.ruling if certificate else None
        return Block(
            status=ruling.status if ruling else status,
            gap=ruling.gap if ruling else math.inf,
            certificate=certificate,
            rows=pair.rows,
            cols=pair.cols,
            row_names=names_at(self.data.table.row_names, pair.rows),
            col_names=names_at(self.data.table.col_names, pair.cols),
            u=pair.u,
            v=pair.v,
            theta=found.theta,
            objective=ruling.claim["objective"] if ruling else objective,
            lower_bound=ruling.claim["lower_bound"] if ruling else 0.0,
            p_value=significance.p_value if significance else None,
            background=found.background,
            cleared=cleared,
            null_strengths=significance.null_values * self.data.unit if significance else None,
        )
