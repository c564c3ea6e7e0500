"""The proofs of a run's blocks. Each is a function of a residual, a θ and a block."""

from copy import copy
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from ..._core.effort import Effort
from ..._core.result import Status
from ..._linalg.operators import LowRank
from ...check import Certificate
from ..deflate import Deflation
from ..matrix.interface import Matrix
from ..polish import Pair, polished
from ..search import TIE, Candidates, Search
from .bound import first_ruling, quick_duals
from .certify import Swamp, certify, certify_as_is
from .dual_search import COSTLY_RANK, DualSearch
from .packing import in_floats
from .problem import Problem
from .referee import Referee, Ruling
from .submit import pinned_dual
from .witness import PinnedSet

# A witness with a wider gap is nothing like one that proves a block.
_USEFUL_GAP = 0.2


@dataclass(frozen=True)
class Proof:
    """What the checker accepted, and the block to the precision that it was checked at."""

    pair: Pair
    ruling: Ruling
    swamp: Swamp | None = None


@dataclass(frozen=True)
class WarmStart:
    """Where a dual search ended. The next block's witness is much the same."""

    dual: LowRank
    basis: np.ndarray
    sign: int = 0

    def suits(self, sign: int) -> bool:
        """A one-sided witness is slow to unlearn, which pays only if it was slower to build."""
        return sign == self.sign and (not sign or self.dual.rank >= COSTLY_RANK)


class Prover:
    """Proves blocks in order. Without a referee it proves none."""

    def __init__(self, referee: Referee | None, effort: Effort, seed: int) -> None:
        self._referee, self._effort, self._seed = referee, effort, seed
        self._terminated: Proof | None = None
        self._certificates: list[Certificate] = []

    @property
    def active(self) -> bool:
        """Whether the next block gets a proof. The first does however late it is found."""
        return self._referee is not None and not (self._certificates and self._effort.spent)

    def certificate(self, index: int) -> Certificate | None:
        """The certificate of the recorded blocks up to and including this one."""
        return self._certificates[index] if index < len(self._certificates) else None

    def prove(
        self,
        matrix: Matrix,
        theta: float,
        pair: Pair,
        runners_up: Candidates | None = None,
        warm_start: WarmStart | None = None,
    ) -> tuple[Pair, Proof | None, WarmStart | None]:
        """`pair` itself or a strictly better block; its proof, if any; and the next warm start."""
        if self._terminated and self._terminated.pair is pair:
            return pair, self._terminated, warm_start
        problem = self.problem(matrix, theta, runners_up, warm_start, pair.sign)
        best, ruling = certify(problem, polished(matrix, theta, pair))
        same = best.has_support_of(pair) and best.value <= pair.value * (1 + TIE)
        ended = WarmStart(problem.dual_search.current, problem.dual_search.basis, pair.sign)
        return pair if same else best, Proof(best, ruling) if ruling else None, ended

    def settled(self, matrix: Matrix, theta: float, pair: Pair) -> Pair:
        """The same block, to the precision that a proof needs."""
        if self._terminated and self._terminated.pair is pair:
            return pair
        exact = polished(matrix, theta, pair)
        return exact if exact.has_support_of(pair) else pair

    def prove_as_is(
        self,
        matrix: Matrix,
        theta: float,
        pair: Pair,
        runners_up: Candidates | None = None,
        like: Proof | None = None,
    ) -> Proof | None:
        """For a `settled` block that must stay. Its witness starts from that of one `like` it."""
        if self._terminated and self._terminated.pair is pair:
            return self._terminated
        problem = self.problem(matrix, theta, runners_up, None, pair.sign)
        if like and (swamp := like.swamp) and swamp.covers(theta, pair):
            ruling = _bound_like(problem, pair, like.ruling, swamp)
        else:
            if like and like.ruling.gap < _USEFUL_GAP:
                problem.dual_search.start_from(in_floats(like.ruling.coarse, np.float32))
            ruling, swamp = certify_as_is(problem, pair)
        return Proof(pair, ruling, swamp) if ruling else None

    def detached(self, called_off: Event) -> "Prover":
        """One for the current block alone, to use on another thread."""
        effort = replace(self._effort, called_off=called_off)
        return Prover(copy(self._referee), effort, self._seed)

    def after(self, theta: float, pair: Pair, deflation: Deflation) -> "Prover":
        """One for the next block above a background, which need not wait for this one's proof."""
        referee = self._referee and self._referee.after(theta, pair.factors, pair.sign, deflation)
        return Prover(referee, self._effort, self._seed)

    def terminates(self, matrix: Matrix, theta: float, pair: Pair, dual: np.ndarray) -> bool:
        """The termination test of the paper's method. A proof that it finds is kept for `prove`.

        It tries least squares multipliers, and then those nearest to the method's own `dual`.
        """
        if not (self._referee and self.active):
            return False
        pinned = PinnedSet.of_pair(matrix, theta, pair)
        for guess in (LowRank.zero(matrix.shape), LowRank.of_dense(dual).astype(np.float32)):
            witness = pinned_dual(pinned, guess, pair.value, margin=1e-3)
            ruling = self._referee.judge(theta, pair.factors, pair.value, witness, pair.sign)
            if ruling and ruling.status == Status.PROVED:
                self._terminated = Proof(pair, ruling)
                return True
        return False

    def problem(
        self,
        matrix: Matrix,
        theta: float,
        runners_up: Candidates | None = None,
        warm_start: WarmStart | None = None,
        sign: int = 0,
    ) -> Problem:
        """The next block's problem, with random numbers that depend only on its place."""
        assert self._referee
        rng = np.random.default_rng([self._seed, self._referee.place])
        dual_search = DualSearch(matrix.shape, rng, sign)
        if warm_start and warm_start.suits(sign):
            dual_search.start_from(warm_start.dual, warm_start.basis)
        search = Search(rng, runners_up or Candidates.none(matrix.shape[1]), sign=sign)
        return Problem(matrix, theta, search, dual_search, self._referee, self._effort, rng)

    def record(self, proof: Proof | None, deflation: Deflation | None = None) -> None:
        """Close the current block, and move the checker on to the next residual."""
        if self._referee and proof and (latest := self._referee.record(proof.ruling, deflation)):
            self._certificates.append(latest)
        else:
            # Each block's certificate includes the earlier ones, so no later block can have one.
            self._referee = None

    def replay(self, theta: float, proof: Proof | None, deflation: Deflation | None) -> None:
        """`record` a saved proof. Raises ValueError unless the checker accepts it again."""
        if self._referee and proof:
            self._referee.confirm(proof.ruling, theta, proof.pair.factors, proof.pair.sign)
        self.record(proof, deflation)


def _bound_like(problem: Problem, pair: Pair, like: Ruling, swamp: Swamp) -> Ruling | None:
    start, level = None, pair.value
    if 0 < like.rank <= swamp.rank and not like.claim["pinned"]:
        start = in_floats(like.coarse, np.float32)
        level = max(level, like.claim["tau"] / max(like.claim["theta"], problem.theta))
    return first_ruling(problem, pair, quick_duals(problem, level, swamp.rank, start))
