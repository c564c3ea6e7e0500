"""Proves blocks that no proof can change, beside each other and beside the search.

A proof depends only on its residual, its place and one earlier proof, which the θs pick. So it is
the same whatever the timing, and with no threads at all.
"""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Self

from ..._data.threads import THREADS
from ..choose import Choice
from ..deflate import Deflation
from ..matrix.dense import DenseMatrix
from ..matrix.interface import Matrix
from ..matrix.sparse import SparseMatrix
from ..polish import Pair
from .prover import Proof, Prover

# Below the first, Python's own work outweighs the kernels'. The second is for all threads together.
_LEAST_ENTRIES, _MOST_ENTRIES = 2**16, 2**25
_FACTOR_RANK = 128
_MOST_THREADS = 8
_SIMILAR_THETA = 2.1


def threads_for(matrix: Matrix) -> int:
    """How many proofs to run at once. Each holds copies of the matrix, and long factors."""
    in_memory = isinstance(matrix, DenseMatrix | SparseMatrix)
    if THREADS == 1 or not in_memory or matrix.stored_entries < _LEAST_ENTRIES:
        return 0
    held = matrix.stored_entries + _FACTOR_RANK * sum(matrix.shape)
    # One more than the cores, since a proof may wait for another.
    return min(THREADS + 1, _MOST_THREADS, _MOST_ENTRIES // held)


@dataclass(frozen=True)
class _Entry:
    theta: float
    sign: int
    proof: Future[Proof | None]


class ProofQueue:
    """Blocks are `put` in order, and their proofs taken in that order, each to be recorded at once.

    With no `threads`, a proof is made as it is taken. With any, the run is above a background.
    """

    def __init__(self, prover: Prover, earlier: list[Proof | None], threads: int) -> None:
        self._prover, self._threads, self._called_off = prover, threads, Event()
        # Apart from the kernels' pool, whose short tasks must not queue behind these long ones.
        self._pool = ThreadPoolExecutor(max(threads, 1), "planted-proof")
        self._ahead = prover.detached(self._called_off)
        self._entries: list[_Entry] = []
        self._waiting: deque[tuple[Future[Proof | None], partial[Proof | None] | None]] = deque()
        for proof in filter(None, earlier):
            self._entries.append(_Entry(proof.ruling.claim["theta"], proof.pair.sign, Future()))
            self._entries[-1].proof.set_result(proof)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._called_off.set()
        self._pool.shutdown(cancel_futures=True)

    @property
    def is_due(self) -> bool:
        """Whether to take a proof before the next block is put."""
        waiting = self._waiting
        return bool(waiting) and (len(waiting) > 2 * self._threads or waiting[0][0].done())

    def put(self, matrix: Matrix, choice: Choice, deflation: Deflation | None) -> None:
        prover = self._ahead if self._threads else self._prover
        future: Future[Proof | None] = Future()
        task = None
        if self._prover.active and prover.active:
            pair = prover.settled(matrix, choice.theta, choice.pair)
            task = partial(_prove, prover, matrix, choice, pair, self._most_like(choice))
            if self._threads:
                assert deflation
                future, task = self._pool.submit(task), None
                self._ahead = prover.after(choice.theta, pair, deflation)
            self._entries.append(_Entry(choice.theta, pair.sign, future))
        else:
            future.set_result(None)
        self._waiting.append((future, task))

    def take(self) -> Proof | None:
        future, task = self._waiting.popleft()
        if task:
            future.set_result(task())
        elif not self._prover.active:
            return None
        return future.result()

    def _most_like(self, choice: Choice) -> Future[Proof | None] | None:
        """The latest proof at the nearest θ. Another θ's witness takes longer to unlearn."""

        def distance(entry: _Entry) -> int:
            return round(2 * abs(math.log2(entry.theta / choice.theta)))

        alike = [
            entry
            for entry in reversed(self._entries)
            if entry.sign == choice.pair.sign
            and 1 / _SIMILAR_THETA < entry.theta / choice.theta < _SIMILAR_THETA
        ]
        return min(alike, key=distance).proof if alike else None


def _prove(
    prover: Prover, matrix: Matrix, choice: Choice, pair: Pair, like: Future[Proof | None] | None
) -> Proof | None:
    earlier = like.result() if like else None
    return prover.prove_as_is(matrix, choice.theta, pair, choice.runners_up, earlier)
