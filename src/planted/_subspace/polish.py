"""Turns a guess at the zero rows into a vector whose zeros are exact, or refuses."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from .._linalg.arrays import (
    beside,
    fetch,
    frobenius,
    identity,
    inverse_factor,
    product,
    singular_triples,
    squared_lengths,
    take,
    times,
    triangle,
    unit_rows,
)
from .exact import (
    DEVIATIONS,
    UNLIKELY,
    Exact,
    classify,
    log_chance,
    median,
    near_zeros,
    zero_cosine,
)
from .sample import Sample
from .vertices import support_sizes, vertices
from .whiten import View

_ROUNDS = 14
_RIDGE = 1e-11
_MEDIAN_SIZE = 0.6745


class _ZeroRows:
    """Least squares on some rows, for the direction near z that they map closest to zero."""

    def __init__(self, sample: Sample, view: View, zeros: np.ndarray, z: np.ndarray) -> None:
        self.sample, self.view, self.zeros = sample, view, zeros
        self.y = y = take(view.y, np.flatnonzero(zeros))
        pin = beside(z, y)
        pinned = y.T @ y / view.count + pin[:, None] * pin[None, :] + _RIDGE * identity(z.size, y)
        self.root = inverse_factor(pinned)

    def solve(self, x: np.ndarray) -> np.ndarray:
        """Residuals come from the unwhitened rows, so that whitening's errors do not stay in x."""
        view = self.view
        for _ in range(3):
            residual = (view.weights * self.sample.values(x))[self.zeros] / view.count
            x = x - product(view.transform, self.root @ (times(residual, self.y) @ self.root))
        return x

    def leverages(self) -> np.ndarray:
        return fetch(squared_lengths(self.y @ self.root)) / self.view.count


def polish(
    sample: Sample, view: View, z: np.ndarray, zeros: np.ndarray, rng: np.random.Generator
) -> Exact | None:
    """Alternate between solving for the zero rows' null vector and deciding which rows are zero."""
    z = z.astype(np.float64)
    x, deviation = view.coefficients(z), math.inf
    for _ in range(_ROUNDS):
        count = np.count_nonzero(zeros)
        if count <= sample.rank:
            return None
        system = _ZeroRows(sample, view, zeros, z)
        x = system.solve(x)
        values = view.weights * sample.values(x)
        z = product(values, view.y) / len(values)
        if not (length := float(np.linalg.norm(z))) > 1e-3:
            return None
        x, z, values = x / length, z / length, np.abs(values) / length
        exact, found = classify(sample, x, sample.ratios(x), zeros)
        if exact and (found == zeros).all():
            return _sparsest_within(system, exact, rng)
        if exact:
            zeros = found
            continue
        # The fit has used up d - 1 of the residuals' degrees of freedom.
        freedom = math.sqrt(1 - (sample.rank - 1) / count)
        previous, deviation = deviation, median(values[zeros]) / _MEDIAN_SIZE / freedom
        if deviation > 0.95 * previous:
            return None
        zeros = values <= DEVIATIONS * deviation
    return None


def _sparsest_within(system: _ZeroRows, exact: Exact, rng: np.random.Generator) -> Exact | None:
    sample, zeros = system.sample, system.zeros
    if log_chance(sample, sample.ratios(exact.x), zeros) > UNLIKELY:
        return None
    shared, others = _relatives(system, rng)
    if shared <= 1:
        return exact
    best = min([exact, *islice(others, 1)], key=lambda vector: vector.size)
    if best is not exact:
        zeros = classify(sample, best.x, sample.ratios(best.x), zeros)[1]
    # A few dependent rows among otherwise generic ones are not a sparse vector.
    if np.count_nonzero(zeros) - (sample.rank - 1) < shared - 1:
        return None
    return replace(best, nested=True)


def relatives(
    sample: Sample, view: View, z: np.ndarray, zeros: np.ndarray, rng: np.random.Generator
) -> list[Exact]:
    """Sparse vectors that span all those with these zeros; none if z is the only one."""
    return list(_relatives(_ZeroRows(sample, view, zeros, z), rng)[1])


def _relatives(system: _ZeroRows, rng: np.random.Generator) -> tuple[int, Iterator[Exact]]:
    """The dimension of the vectors that share the zeros beyond chance, and a basis, sparsest first.

    A sum of sparse vectors leaves its zero rows short of rank. A row that alone holds up the rank
    was made zero by choice, and another choice may do better.
    """
    sample, view, zeros = system.sample, system.view, system.zeros
    zero, core = zero_cosine(sample), zeros.copy()
    core[zeros] = system.leverages() < 1 - 1e-6
    if (core == zeros).all() and frobenius(system.root) < 1e3 * sample.rank**0.5:
        return 1, iter(())
    _, values, axes = singular_triples(triangle(take(view.y, np.flatnonzero(core))))
    rank = int(np.count_nonzero(fetch(values) > zero * math.sqrt(len(core))))
    if rank >= sample.rank - 1:
        return 1, iter(())
    shared = fetch(axes[rank:, :])
    rest = product(view.y, shared.T)[~core]
    alive = squared_lengths(rest) > zero**2 * view.count * view.leverages[~core]
    if len(shared) > np.count_nonzero(alive):
        return 1, iter(())
    options = vertices(rest[alive], rng)
    sizes = support_sizes(rest[alive], sample.counts[~core][alive], options, zero)
    options = options[np.argsort(sizes, kind="stable")]

    def independent() -> Iterator[Exact]:
        remainders = options
        while (fresh := np.flatnonzero(squared_lengths(remainders) > 1e-6)).size:
            axis = unit_rows(remainders[fresh[:1]])
            remainders = remainders - remainders @ axis.T @ axis
            z = options[fresh[0]] @ shared
            guess = near_zeros(sample, view, z)
            x = _ZeroRows(sample, view, guess, z).solve(view.coefficients(z))
            if vector := classify(sample, x, sample.ratios(x), guess)[0]:
                yield vector

    return len(shared), independent()
