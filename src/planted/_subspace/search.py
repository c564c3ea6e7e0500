"""The default search on one sample: cheap stages first, and it stops at the first that succeeds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle

import numpy as np

from .._core.progress import Progress, ProgressCallback
from .._linalg.arrays import Array, cast, fetch, library, stack, take, unit_rows
from . import noisy
from .consensus import consensus, fitted_rows
from .descent import (
    DIRECT_SCHEDULE,
    LIGHT_TAIL_SCHEDULE,
    SCHEDULES,
    SHORT_SCHEDULE,
    descend,
    distinct,
    starts,
)
from .entries import shuffles, stands_out
from .exact import Exact, degenerate, near_zeros, zero_cosine
from .finish import SETTLED, Finished, finish
from .polish import polish
from .reweight import Posterior, Reweighting
from .sample import Sample
from .vertices import can_list, support_sizes, vertices
from .whiten import View

_FIRST_STARTS = 20
_LEADING_AXES = 4
_CANDIDATES = 8
_FEW_DIMENSIONS = 16
_LIGHT_DIMENSIONS = 100
_MOST_POLISHES = 24
_MOST_VERTICES = 512
_MIXTURES = ((0.1, 0.85), (0.4, 0.3))
_REWEIGHTED_BATCHES = 4
_BATCH = 384
_STARTS = 3456
_STARTS_PER_DIMENSION = 20
_DESCENT_WORK = 6e9
_BATCH_VALUES = 2**24
_DECISIVE = 1.0
"""Log odds for each row, which a plane through a minority of them seldom beats."""
_MANY_ZEROS = 0.1
_ZEROS_WORTH = 10.0
"""An exact zero's log odds, where values on a grid may give some by chance."""


@dataclass(frozen=True)
class Inexact:
    """A nearly sparse vector, the view that showed it, and the log odds against chance."""

    z: np.ndarray
    view: View
    log_odds: float


@dataclass
class Search:
    """Collects the exact vectors of a sample, or else its most convincing inexact one."""

    sample: Sample
    effort: float
    rng: np.random.Generator
    progress: ProgressCallback
    exact: list[Exact] = field(default_factory=list)
    inexact: Inexact | None = None

    def run(self, thorough: bool) -> None:
        self._run(thorough)
        # A row of pixels is an exact plane, and says far less than a floor that is nearly one.
        zeros = self.sample.counts.sum() - self._least_size()
        if (
            self._lacks_many_zeros()
            and self.inexact
            and self.inexact.log_odds > _ZEROS_WORTH * zeros
        ):
            self.exact.clear()

    def _lacks_many_zeros(self) -> bool:
        return self._least_size() > (1 - _MANY_ZEROS) * self.sample.counts.sum()

    def _run(self, thorough: bool) -> None:
        count, width = self.sample.rows.shape
        if width <= 2 or count <= width + 1:
            self.exact += filter(None, [degenerate(self.sample)])
            if self.exact or width <= 1 or count <= width + 1:
                return
        # Where there are two sparse vectors there may be many, so two more stages look for them.
        extra_stages = 2
        for _ in self._stages(thorough):
            if len(self.exact) > 1 or any(vector.nested for vector in self.exact):
                extra_stages -= 1
                if extra_stages < 0:
                    return
            elif self.exact or self.inexact:
                return

    def _stages(self, thorough: bool) -> Iterator[None]:
        sample = self.sample
        count, width = sample.rows.shape
        view = sample.given or sample.even
        if can_list(count, width):
            self._try_vertices(view)
            self._try_consensus()
            if self.exact or width <= _FEW_DIMENSIONS:
                return
        reweighting = Reweighting(view.single)
        self._try_first_starts(view, reweighting.step())
        if self.exact or self.inexact:  # which may end the search, and may be a poor plane
            self._try_consensus()
        yield
        self._try_vertices(view)
        self._try_consensus()
        yield
        if view is not sample.even and not self.exact:
            self._try_first_starts(sample.even, Reweighting(sample.even.single).step())
            yield
        if thorough or self.exact:
            yield from self._batches(view, reweighting)

    def _batches(self, view: View, reweighting: Reweighting) -> Iterator[None]:
        count, width = view.y.shape
        usual = min(_STARTS, _STARTS_PER_DIMENSION * width, _DESCENT_WORK / (count * width))
        total, done = math.ceil(self.effort * max(usual, 32)), 0
        # The direct schedule may start from a row that the others have used.
        unused = np.ones((2, count), bool)
        reweighting.step()
        schedules = (*SCHEDULES, LIGHT_TAIL_SCHEDULE) if width <= _LIGHT_DIMENSIONS else SCHEDULES
        most = min(_BATCH, 8 + _BATCH_VALUES // count, math.ceil(total / len(schedules)))
        for batch, schedule in enumerate(cycle(schedules)):
            if done >= total:
                return
            if batch < _REWEIGHTED_BATCHES:
                posterior = reweighting.step()
                turned = view.single @ posterior.axes
            size = min(most, total - done if done else _BATCH // 2)
            # Long schedules lead to the most prominent vector, and given several we want all.
            phases = SHORT_SCHEDULE if self.exact else schedule
            fresh = starts(
                turned, posterior, unused[int(phases is DIRECT_SCHEDULE)], size, self.rng
            )
            ends = descend(turned, fresh, phases) @ posterior.axes.T
            if phases is LIGHT_TAIL_SCHEDULE:
                # Its zeros lie apart from its other values, and no Gaussian mixture fits those.
                best = fetch(ends[0, :])
                zeros = np.abs(view.values(best)) < 0.5
                self._keep(polish(self.sample, view, best, zeros, self.rng))
            self._examine(view, ends, posterior.axes.T[:1, :])
            done += size
            self.progress(Progress("search", done, total))
            yield

    def _try_first_starts(self, view: View, posterior: Posterior) -> None:
        axes, width = posterior.axes.T, posterior.spread.size
        rows = take(view.single, np.argsort(-view.leverages)[:_FIRST_STARTS])
        ends = descend(
            view.single, stack(axes[: min(_LEADING_AXES, width), :], rows), SHORT_SCHEDULE
        )
        # The last axis is for a vector with lighter tails than a Gaussian, such as dense ±1.
        self._examine(view, ends, take(axes, np.array([0, width - 1])))

    def _try_vertices(self, view: View) -> None:
        sample, zero = self.sample, zero_cosine(self.sample)
        z = vertices(view.y, self.rng)
        sizes = support_sizes(view.y, sample.counts, z, zero)
        order = np.argsort(sizes, kind="stable")[:_MOST_VERTICES]
        tried: set[bytes] = set()
        # Every vertex has rank - 1 zeros, and a sparse vector has at least two more.
        for vertex in fetch(take(z, order[sizes[order] < sample.counts.sum() - sample.rank])):
            zeros = near_zeros(sample, view, vertex)
            if sample.counts[~zeros].sum() >= self._least_size() or len(tried) > _CANDIDATES:
                break
            if np.count_nonzero(zeros) > sample.rank and zeros.tobytes() not in tried:
                tried.add(zeros.tobytes())
                self._keep(polish(sample, view, vertex, zeros, self.rng))
        if not self.exact and sample.rank <= _FEW_DIMENSIONS:
            # With noise, the best vertices are still close: this is random sample consensus.
            xp, z = library(z), cast(z, "float32")
            cosines = z @ unit_rows(view.single[:: 1 + view.count // 1024, :]).T
            losses = fetch(xp.sum(xp.log(cosines * cosines + 1e-3 / sample.rank), axis=1))
            self._examine(view, take(z, np.argsort(losses)[:32]), z[:0, :])

    def _try_consensus(self) -> None:
        sample = self.sample
        if sample.rank > _FEW_DIMENSIONS or not self._lacks_many_zeros():
            return
        if self.inexact and self.inexact.log_odds > _DECISIVE * sample.counts.size:
            return
        view = sample.even
        rows = fetch(unit_rows(take(view.y, fitted_rows(view.count))))
        found = consensus(rows, self.effort, self.rng)
        for at in distinct(np.array([z for z, _ in found]), 3):
            z, band = found[at]
            zeros = np.square(view.values(z)) < band**2 * view.count * view.leverages
            is_exact = self._keep(polish(sample, view, z, zeros, self.rng))
            # A few dependent rows are no plane, however close they lie.
            if not is_exact and np.count_nonzero(zeros) > 2 * sample.rank + 2:
                self._offer(view, z)

    def _examine(self, view: View, ends: Array, others: Array) -> None:
        """Finish the best distinct ends of a descent, and the others, and polish what settles."""
        most = 8 * _CANDIDATES if self.exact else _CANDIDATES
        candidates = stack(take(ends, distinct(ends, most)), others)
        for share, narrow in _MIXTURES:
            finished = finish(view.single, candidates, share, narrow)
            self._polish_settled(view, finished)
            if self.exact:
                return
            self._weigh(view, finished, narrow)

    def _polish_settled(self, view: View, finished: Finished) -> None:
        settled = np.flatnonzero(finished.narrow < 5 * SETTLED)
        settled = settled[np.argsort(finished.share[settled])]
        failures, total = 0, self.sample.counts.sum()
        for index in settled[distinct(finished.z[settled], _MOST_POLISHES)]:
            zeros = finished.zeros(view.single, index)
            # The guess misses small nonzeros, so it seldom overstates a support.
            beaten = self.sample.counts[~zeros].sum() > 1.1 * self._least_size() + total**0.5
            if failures < 2 and not (beaten and len(self.exact) > 1):
                failures += not self._keep(
                    polish(self.sample, view, finished.z[index], zeros, self.rng)
                )

    def _weigh(self, view: View, finished: Finished, first_narrow: float) -> None:
        promising = np.flatnonzero(finished.narrow < min(0.6, 0.9 * first_narrow))
        promising = promising[np.argsort(finished.narrow[promising], kind="stable")]
        for index in promising[distinct(finished.z[promising], 3)]:
            self._offer(view, unit_rows(finished.z[[index]].astype(np.float64))[0])

    def _offer(self, view: View, z: np.ndarray) -> None:
        x = view.coefficients(z)
        log_odds = noisy.log_odds(self.sample, x)
        is_best = log_odds > (self.inexact.log_odds if self.inexact else noisy.CONVINCING)
        if is_best and stands_out(x, log_odds, self._shuffles):
            self.inexact = Inexact(z, view, log_odds)

    @cached_property
    def _shuffles(self) -> list[Sample]:
        return shuffles(self.sample, self.rng)

    def _least_size(self) -> float:
        return min((vector.size for vector in self.exact), default=math.inf)

    def _keep(self, vector: Exact | None) -> bool:
        """Add a vector unless it is a multiple of a known one. Returns whether there was one."""
        if vector is None:
            return False
        images = unit_rows(np.array([self.sample.values(one.x) for one in [vector, *self.exact]]))
        if not (np.abs(images[1:] @ images[0]) > 1 - 1e-9).any():
            self.exact.append(vector)
        return True
