"""The greedy loop: find a block, test it, certify it, take it out, and repeat."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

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
from ..check.data import digest, entries
from .background import Origin, Totals
from .deflation import Deflation, deflation
from .methods import METHODS
from .polish import Pair
from .problem import Problem
from .prove import certify
from .referee import Referee, Ruling
from .results import Block, StopReason
from .search import Search
from .significance import LEVEL, NullModel, Significance
from .theta import ThetaRule

# A block this much weaker than the first is what rounding left of the earlier ones.
_EXHAUSTED = 1e-12
_MOST_BACKGROUNDS = 2


@dataclass(frozen=True)
class Found:
    pair: Pair
    ruling: Ruling | None
    background: bool
    significance: Significance | None
    cleared: bool = False


class Run:
    """Validates a call's arguments, and then hands out its blocks one at a time."""

    def __init__(
        self,
        data: MatrixLike,
        *,
        theta: float | None = None,
        size: float = 1,
        weighting: str | None = None,
        method: str = "auto",
        prove: bool | float = False,
        rng: Seed = 0,
        progress: ProgressCallback | None = None,
    ) -> None:
        effort, generator = Effort.of(prove), as_generator(rng)
        self.method = METHODS[as_choice("method", method, METHODS)]
        size = as_number("size", size, 1e-3, 1e3)
        self.automatic = theta is None
        if not self.automatic and size != 1:
            raise InputError("give theta or size, not both: size adjusts the automatic theta")
        self.table = as_table(data)
        raw = self.table.values
        self.shape: tuple[int, int] = raw.shape
        if not self.method.fits(self.shape):
            raise InputError(
                f'method="{method}" {self.method.limit}, and the matrix is {self.shape[0]} x '
                f'{self.shape[1]}; use method="auto"'
            )
        self.rule = ThetaRule(self.shape, size)
        theta = (
            self.rule.usual if theta is None else as_number("theta", theta, MIN_THETA, MAX_THETA)
        )

        raw_digest = None if effort.spent else threads.start(entries(raw).size, digest, raw)
        weighted, tables = weigh(raw, weighting)
        first = Residual.of(weighted.values, weighted.centres)
        self.unit, self.nonnegative = 2.0**first.exponent, first.nonnegative
        # Separate streams, so that testing or proving a block does not change the search.
        searching, proving, testing = np.random.default_rng(generator.integers(2**63)).spawn(3)
        self.problem = Problem(
            matrix=as_matrix(first.stored, LowRank(first.left, first.right), self.nonnegative),
            theta=theta,
            search=Search(self.shape, searching),
            dual_search=DualSearch(self.shape, proving),
            referee=raw_digest and Referee(raw_digest, weighting, tables, first),
            effort=effort,
            rng=proving,
            progress=as_callback(progress),
        )
        self.totals = Totals(self.problem.matrix, self.nonnegative)
        self.null_model = NullModel(testing)
        self.deflations: list[Deflation] = []
        self.stop_reason: StopReason | None = None
        if self.automatic and raw.min() == raw.max() != 0:
            self.stop_reason = StopReason.CONSTANT
        self._floor, self._backgrounds = 0.0, 0

    def next_block(self, *, test: bool, stop: bool, deflate: bool) -> Block | None:
        """The next block, or None with a `stop_reason`.

        `test` measures its significance, `stop` ends the run where it has none, and `deflate`
        prepares to take it out.
        """
        if self.deflations:
            matrix = self.deflations[-1].apply(self.problem.matrix, self.nonnegative)
            self.problem = replace(self.problem, matrix=matrix)
            self.__dict__.pop("mean", None)
        found, removal = self.find(test=test, stop=stop), None
        if found is None:
            return None
        if deflate:
            clear_above = (
                self.mean if self.automatic and self.problem.theta != self.rule.broad else None
            )
            removal = deflation(self.problem.matrix, found.pair, self.nonnegative, clear_above)
            self.deflations.append(removal)
            found = replace(found, cleared=removal.cleared)
        referee, certificate = self.problem.referee, None
        if referee and found.ruling:
            certificate = referee.record(found.ruling, removal)
        if certificate is None or self.problem.effort.spent:
            # Each block's certificate includes the earlier ones, so no later block can have one.
            self.problem = replace(self.problem, referee=None)
        return self.block(found if certificate else replace(found, ruling=None), certificate)

    def find(self, *, test: bool, stop: bool) -> Found | None:
        if self.stop_reason:
            return None
        matrix, ruling, clear_cut = self.problem.matrix, None, True
        if self.automatic:
            choice = self.rule.choose(matrix, self.mean, self.problem.search)
            pair, clear_cut = choice.pair, choice.clear_cut
            self.problem = replace(self.problem, theta=choice.theta)
            pair, ruling = self.method.find(self.problem, pair) if pair else (None, None)
        else:
            pair, ruling = self.method.find(self.problem, None)
        if pair is None or pair.value <= self._floor:
            self.stop_reason = StopReason.EXHAUSTED
            return None
        self._floor = self._floor or _EXHAUSTED * pair.value

        theta = self.problem.theta
        origin, significance = self.totals.origin(theta, pair, self.mean), None
        background = origin == Origin.TOTALS
        if stop and origin == Origin.DEFLATION:
            self.stop_reason = StopReason.NOISE
            return None
        if stop and background and self._backgrounds == _MOST_BACKGROUNDS:
            self.stop_reason = StopReason.BACKGROUND
            return None
        if test:
            significance = self.null_model.test(matrix, theta, pair.value, not background)
            if stop and significance.p_value >= LEVEL:
                self.stop_reason = StopReason.NOISE
                return None
        self._backgrounds += background
        if background and not clear_cut and self.nonnegative and matrix.fill() > 2 / 3:
            self.problem = replace(self.problem, theta=self.rule.broad)
            search = self.problem.search
            pair, ruling = self.method.find(
                self.problem, search.follow(matrix, self.rule.broad, pair)
            )
            assert pair
        if self.problem.referee and not ruling:
            pair, ruling = certify(self.problem, pair)
        return Found(pair, ruling, background, significance)

    @cached_property
    def mean(self) -> float:
        ones = np.ones((self.shape[0], 1), np.float32)
        return float(self.problem.matrix.transposed_times(ones).mean()) / self.shape[0]

    def block(self, found: Found | None, certificate: Certificate | None = None) -> Block:
        """The result, in the data's units and with its names; for None, the empty block."""
        empty = Pair(np.zeros(self.shape[0]), np.zeros(self.shape[1]), 0.0)
        found = found or Found(empty, None, False, None)
        pair, ruling, significance = found.pair, found.ruling, found.significance
        status, objective = Status.NOTHING, math.inf
        if pair is not empty:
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
            p_value=significance.p_value if significance else None,
            background=found.background,
            cleared=found.cleared,
            null_strengths=significance.null_values * self.unit if significance else None,
        )
