"""Runs one of the published algorithms, and returns its own estimate. All rows are on the host."""

import numpy as np

from .._core.progress import ProgressCallback
from .._linalg.arrays import fetch, product
from ..check import InputError
from . import l1, noisy, sos, spectral
from .exact import near_zeros
from .polish import polish
from .sample import Sample, Sampler, sample_sizes
from .solve import Answer
from .tall import Tall
from .whiten import whitener

METHODS = ("auto", "partial-trace", "degree4", "sos", "lp", "adm")
ADM_STARTS = 64

_MOST_ENTRIES = 2**28
_MOST_QUARTIC_WORK = 4e12
_MOST_PROGRAM_WORK = 2e7
_MOST_TOTAL_PROGRAM_WORK = 2e9
_MOST_ADM_WORK = 4e9


def estimate(
    tall: Tall,
    method: str,
    centred: bool,
    starts: int | None,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> Answer:
    count, width = tall.shape
    starts = min(count, starts or (ADM_STARTS if method == "adm" else count))
    _require_feasible(method, count, min(width, count), starts)
    size = sample_sizes(count, width)[0]
    sample = Sampler(tall, [size, count], rng).draw(size)
    if not sample.rank:
        return Answer.none(sample)
    q, coefficients = _orthonormal(sample, rng)
    if sample.rank == 1:
        z = np.ones(1)
    elif method == "partial-trace":
        z = spectral.partial_trace(q, centred, rng)
    elif method == "degree4":
        z = spectral.degree4(q, rng)
    elif method == "sos":
        z = sos.sum_of_squares(q, rng, progress)
    elif method == "lp":
        z = l1.linear_programs(q, starts, progress)
    else:
        z = l1.alternating_directions(q, starts, progress)
    x = coefficients @ z
    return _as_exact(sample, x, rng) or Answer.inexact(sample, noisy.estimate_of(tall, x), 0.0)


def _require_feasible(method: str, count: int, width: int, starts: int) -> None:
    program = l1.program_work(count, width)
    too_slow = {
        "partial-trace": False,
        "degree4": spectral.quartic_work(count, width) > _MOST_QUARTIC_WORK,
        "sos": width > sos.MAX_DIMENSION,
        "lp": program > _MOST_PROGRAM_WORK or starts * program > _MOST_TOTAL_PROGRAM_WORK,
        "adm": starts * count * width > _MOST_ADM_WORK,
    }[method]
    if count * width > _MOST_ENTRIES:
        raise InputError(
            f"method {method!r} needs all rows in memory, and a {count:,} x {width:,} basis has "
            f"more than {_MOST_ENTRIES:,} entries; use method='auto'"
        )
    if too_slow:
        raise InputError(
            f"method {method!r} cannot finish on a {count:,} x {width:,} basis; use method='auto'"
        )


def _orthonormal(sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis and its coefficients. One that is given costs O(nd) to recognise."""
    tall = sample.tall
    given, identity = fetch(tall.take(np.arange(tall.shape[0]))), np.eye(tall.shape[1])
    probe = rng.standard_normal(tall.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        if np.abs((given @ probe) @ given - probe).max() < 16 * tall.level:
            return given, identity
    coefficients = sample.coefficients(fetch(sample.columns.whitener))
    q = given @ coefficients
    largest = max(q.max(), -q.min())
    q, coefficients = q / largest, coefficients / largest
    for _ in range(2):
        step = whitener(q)
        q, coefficients = q @ step, coefficients @ step
    if not np.abs(given @ coefficients[:, -1] - q[:, -1]).max() < 1e-3:
        raise InputError(
            "the rows' scales differ too much for this method's orthonormal basis; use "
            "method='auto', which does not depend on them"
        )
    return q, coefficients


def _as_exact(sample: Sample, coefficients: np.ndarray, rng: np.random.Generator) -> Answer | None:
    """The same vector with true zeros, if it already has them to a solver's tolerance."""
    view = sample.base
    values = sample.values((coefficients / sample.col_scales)[sample.columns.kept])
    z = product(values / np.abs(values).max(), view.y)
    z /= np.linalg.norm(z)
    zeros = near_zeros(sample, view, z)
    exact = None if zeros.all() else polish(sample, view, z, zeros, rng)
    return Answer.confirmed(sample, [exact]) if exact else None
