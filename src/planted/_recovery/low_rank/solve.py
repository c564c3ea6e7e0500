"""A low-rank problem from end to end: search, fall back on the convex program, and prove."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._core.result import Status
from ..._linalg.spectral import Triplets, dense_triplets
from ..task import NOTHING, UNPROVED, Proof, inconsistent
from .convex import Splitting
from .maps import GridMap, SensorMap
from .problem import Fit, Problem
from .search import Search
from .spectrum import Sum, factors, leading, norm_estimate, zero
from .witness import bound, prove

TOLERANCE = 1e-6
# Each is a tolerance and a share of the usual work. An exact fit is sought after each.
_STAGES = ((1e-2, 0.1), (1e-4, 0.3), (1e-7, 1.0))
FEWEST_FOR_NOISE = 50
_CHEAP_CONVEX = 2**16
_MOST_DENSE_ENTRIES = 2**22


@dataclass(frozen=True)
class Answer:
    """A matrix, and what is known about it.

    Attributes:
        fit: Its clean measurements, if it fits them exactly.
        penalty: Zero for the problem with equalities.
        offsets: Row and column offsets, under their names in a certificate.
        noise: The search's estimate of it, if one was needed.
    """

    x: Triplets
    proof: Proof
    fit: Fit | None = None
    penalty: float = 0.0
    offsets: dict[str, np.ndarray] | None = None
    noise: float | None = None


def penalty_per_noise(problem: Problem) -> float:
    """About the spectral norm of 𝒜* applied to noise of unit deviation."""
    rng = np.random.default_rng(0)  # Fixed, so that the problem does not depend on the seed.
    noise = problem.map.restricted(rng.standard_normal(problem.map.size))
    return norm_estimate(problem.map.spread(noise), rng, 8) or 1.0


def penalised(
    problem: Problem,
    penalty: float,
    start: Triplets | None = None,
    offsets: dict[str, np.ndarray] | None = None,
) -> Answer:
    splitting = Splitting(problem, start)
    splitting.run(penalty, TOLERANCE)
    answer = Answer(splitting.x, NOTHING, None, penalty, offsets)
    knee = (problem.lam or np.inf) * penalty
    if not splitting.x.values.size and np.abs(problem.b).max() <= knee:
        return answer
    return replace(answer, proof=bound(problem, splitting.x, splitting.y, penalty, offsets))


def solve(
    problem: Problem, noisy: Callable[[Problem, float | None], Answer] | None = None
) -> Answer:
    """Decide whether the data is exact, and solve it in that form.

    Args:
        noisy: Solves the penalised form, given the search's estimate of the noise, if any.
    """
    options, noisy = problem.task.options, noisy or _at_noise
    if not problem.b.any():
        x = zero(problem.map.shape)
        return Answer(x, NOTHING, problem.fit(x))
    if options.is_noisy:
        return noisy(problem, None)
    search = Search(problem)
    found = search.run()
    if found and (found.rank or options.proving):
        if not options.proving and not options.convex:
            return Answer(found.x, UNPROVED, found)
        if options.proving and (proof := prove(problem, found)):
            return Answer(found.x, proof, found)
    demanded = options.demands_exact or found is not None or problem.map.count < FEWEST_FOR_NOISE
    worthwhile = demanded or problem.lam or _is_small(problem)
    if worthwhile and (found or _is_consistent(problem)):
        # A matrix that is mostly zeros always splits into no low-rank part and itself.
        rival = found if found and found.rank else None
        if answer := _by_convex_program(problem, search, rival, demanded):
            return answer
    return replace(noisy(problem, search.noise), noise=search.noise)


def _is_small(problem: Problem) -> bool:
    return problem.map.shape[0] * problem.map.shape[1] <= _CHEAP_CONVEX


def _at_noise(problem: Problem, estimate: float | None) -> Answer:
    scale = penalty_per_noise(problem)
    if estimate is None:
        return penalised(problem, problem.task.given_penalty(scale))
    return penalised(problem, max(estimate, 1e-20) * scale)


def _by_convex_program(
    problem: Problem, search: Search, rival: Fit | None, demanded: bool
) -> Answer | None:
    """The convex optimum, or a simpler exact fit with the gap that the optimum's dual gives it."""
    options = problem.task.options
    splitting = Splitting(problem, rival.x if rival else None)
    fits = [rival] if rival else []
    only_a_bound = rival is not None and not options.convex and not _is_small(problem)
    for stage, (tolerance, share) in enumerate(_STAGES):
        splitting.run(0.0, tolerance, share / 5 if only_a_bound else share)
        if only_a_bound and not problem.lam and splitting.x.values.size > 3 * fits[0].rank:
            if stage:
                break
            continue
        overdetermined = problem.map.freedom(splitting.x.values.size) < problem.map.count
        fit = search.polish(splitting.x) if overdetermined else None
        if fit is None or fit.spare <= 0:
            if not demanded and not fits and (stage or not _is_small(problem)):
                return None
            continue
        simpler = rival is not None and rival.spare > fit.spare and not options.convex
        if options.proving and not simpler and (proof := prove(problem, fit, splitting.y)):
            return Answer(fit.x, proof, fit)
        fits.append(fit)
        if options.effort.spent and not options.convex:
            break
    if fits and not options.convex:
        best: Fit | None = max(fits, key=lambda fit: (fit.spare, -problem.objective(fit.x)))
    else:
        nearest = _nearest_exact(problem, splitting.x, splitting.y)
        best = min(
            filter(None, [*fits, nearest]), key=lambda f: problem.objective(f.x), default=None
        )
    if best is None:
        return Answer(splitting.x, UNPROVED)
    proof = bound(problem, best.x, splitting.y, 0.0)
    if proof["status"] == Status.BOUNDED and proof["gap"] < 1e-4 and best.spare >= 0:
        proof = prove(problem, best, splitting.y) or proof
    return Answer(best.x, proof, best)


def _nearest_exact(problem: Problem, x: Triplets, y: np.ndarray) -> Fit | None:
    """An exact fit near an approximate one, of whatever rank that takes."""
    if problem.lam:
        # Fit the entries that the dual calls clean, so that the sparse part has true zeros.
        known = problem.map.restricted(np.ones(y.size, bool))
        clean = GridMap(problem.map.shape, np.flatnonzero(~known | (np.abs(y) >= problem.lam)))
        plain = replace(problem, map=clean, b=clean.restricted(problem.b.copy()), lam=None)
        fit = Search(plain).polish(x)
        no_worse = fit and problem.objective(fit.x) <= problem.objective(x) * (1 + 100 * TOLERANCE)
        return problem.settled(fit.x if fit and no_worse else x)
    fit = Search(problem).polish(x)
    if fit is None and np.prod(problem.map.shape) <= _MOST_DENSE_ENTRIES:
        for _ in range(2):
            correction = problem.map.spread(problem.map.resolve(problem.residual(x), 1, 0))
            x = dense_triplets(Sum(correction, factors(x)).to_dense())
        fit = problem.fit(leading(x, int(np.count_nonzero(x.values > 1e-15 * x.top))))
    return fit if fit and problem.is_exact(fit) else None


def _is_consistent(problem: Problem) -> bool:
    """Whether any matrix fits. If none does and an exact fit was demanded, that is an error."""
    if not isinstance(problem.map, SensorMap):
        return True
    basis, b = problem.map.range.basis, problem.b
    misfit = float(np.linalg.norm(b - basis @ (basis.T @ b)) / np.linalg.norm(b))
    if misfit > problem.level and problem.task.options.demands_exact:
        raise inconsistent(misfit)
    return misfit <= problem.level
