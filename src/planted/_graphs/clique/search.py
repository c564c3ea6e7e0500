"""The search for a large clique, in stages of rising cost, so that a proof can end it early."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from ..._core.effort import Effort
from ..._core.progress import Progress, ProgressCallback
from . import kernels
from .exhaustion import Exhaustion
from .peeling import Peeling
from .polish import maximal

# The checker takes a few seconds to repeat the most steps of exhaustion.
_FIRST_EXHAUSTION, _MOST_EXHAUSTION = 2**21, 2**24
# Work is counted in entries touched. A batch takes a few hundredths of a second.
_BATCH_WORK = 2**25
_PEEL_WORK = 2**29
_WANDER_WORK = 2**26
_WANDERS = 16


class CliqueSearch:
    """Holds the largest maximal clique that is known, as `best`."""

    def __init__(
        self, edges: sp.csr_array, rng: np.random.Generator, progress: ProgressCallback
    ) -> None:
        self.edges, self._rng, self._progress = edges, rng, progress
        self.peeling = Peeling.of(edges)
        self.best = maximal(edges, self.peeling.innermost_clique(), -self.peeling.depths)
        self._pointers, self._inner = self.peeling.inner_neighbours(edges, self.best.size)
        self._exhaustion = Exhaustion(self._pointers, self._inner)
        self._colours = np.zeros(self._pointers.size - 1, np.int32)
        seen_by = np.zeros(self._colours.size + 2, np.int32)
        kernels.colour(self._pointers, self._inner, self._colours, seen_by)

    @property
    def core(self) -> np.ndarray:
        return self.peeling.core(self.best.size)

    @property
    def colours(self) -> np.ndarray:
        """A colouring of the core, from 1."""
        return self._colours[: self.core.size]

    @property
    def exhausted(self) -> bool:
        return self._exhaustion.finished

    def stages(self) -> Iterator[None]:
        """Pause before each stage and after the last. Ends once `best` is known to be a maximum."""
        yield
        for stage in (
            lambda: self._exhaustion.run(self.best.size, _FIRST_EXHAUSTION, self._progress),
            self._peel_neighbourhoods,
            self._wander,
            lambda: self._exhaustion.run(self.best.size, _MOST_EXHAUSTION, self._progress),
        ):
            if self.exhausted or self.colours.max(initial=0) <= self.best.size:
                return
            self._take(stage())
            yield

    def persist(self, budget: Effort) -> None:
        """Go on with the local search until the budget is spent, or no larger clique can exist."""
        while not (budget.spent or self.exhausted or self.colours.max(initial=0) <= self.best.size):
            self._take(self._wander(budget))

    def _take(self, depths: np.ndarray) -> None:
        if depths.size:
            self.best = maximal(self.edges, self.peeling.nodes[depths], -self.peeling.depths)

    def _inner_edges(self, count: int) -> sp.csr_array:
        pointers = self._pointers[: count + 1]
        parts = np.ones(pointers[-1], bool), self._inner[: pointers[-1]], pointers
        return sp.csr_array(parts, shape=(count, count))

    def _peel_neighbourhoods(self) -> np.ndarray:
        """Among one member's neighbours, a clique keeps its size while the noise is thinned."""
        size = found = self.best.size
        counts = self.peeling.degrees[: self.core.size].astype(np.float64)
        seeds = np.flatnonzero(counts >= size)
        work = np.cumsum((counts * counts + self._inner_edges(counts.size) @ counts)[seeds])
        cuts = np.searchsorted(work, np.arange(_BATCH_WORK, _PEEL_WORK + 1, _BATCH_WORK))
        batches = [batch for batch in np.split(seeds, cuts)[:-1] if batch.size]

        most = int(counts.max()) + 1
        best, degrees = np.empty((2, most), np.int32)
        places, local = np.zeros(counts.size, np.int32), np.empty(most * most, np.uint8)
        for done, batch in enumerate(batches):
            self._progress(Progress("peeling neighbourhoods", done, len(batches)))
            found = kernels.peel_neighbourhoods(
                self._pointers, self._inner, batch, best, found, places, local, degrees
            )
        return best[: found if found > size else 0]

    def _wander(self, budget: Effort | None = None) -> np.ndarray:
        size = found = self.best.size
        count = min(self.core.size, kernels.MOST_WANDERED)
        joined = self._inner_edges(count).toarray()
        apart = (~(joined | joined.T)).view(np.uint8)
        np.fill_diagonal(apart, 0)
        steps = min(_WANDER_WORK // count, count * count)
        best, members = np.empty((2, count), np.int32)
        for done in range(_WANDERS):
            if budget and budget.spent:
                break
            self._progress(Progress("local search", done, _WANDERS))
            # Short delays suit most graphs. A clique of nodes with low degrees needs one that
            # keeps about three nodes in four under a penalty.
            delay = max(9 * count // (10 * found), 2) if done % 4 else 1 + done // 4 % 2
            draws = self._rng.integers(4096, size=steps, dtype=np.int32)
            keys, penalties = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
            found = kernels.wander(apart, draws, delay, best, found, members, keys, penalties)
        return best[: found if found > size else 0]
