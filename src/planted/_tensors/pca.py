"""`tensor_pca`: spectral starts, power steps in float32, and Newton's method on the best."""

import math
from contextlib import suppress

import numpy as np
import scipy.linalg

from .._core.effort import Effort
from .._core.inputs import Seed, as_choice, as_generator
from .._core.progress import Progress, ProgressCallback, as_callback
from .._core.result import Status
from .._linalg import threads
from ..check import Certificate
from ..check.digest import digest
from ..check.errors import Rejected
from ..check.tensors.pca import cubic_form, judge_tensor_pca
from .results import TensorComponent
from .tensor import Tensor, TensorLike, slices, unit_rows

_SPECTRAL_STARTS, _RANDOM_STARTS = 11, 4
_POWER_STEPS = 60
_SHIFT = 0.15
_NEWTON_STEPS = 100
# Covers the error of a norm that was computed in float32.
_SAFETY = 1 + 1e-5


def tensor_pca(
    T: TensorLike,
    *,
    method: str = "auto",
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> TensorComponent:
    """Find the unit vector x that maximises T(x, x, x), for a symmetric 3-tensor.

    The answer is `bounded` by the spectral norm of T's unfolding. That is tight for a tensor of
    rank one, and loose in noise, even where x is right.

    Args:
        T: A symmetric d x d x d array.
        method: "partial-trace" returns the top eigenvector of Σ tr(Tᵢ) Tᵢ as it is (Hopkins,
            Schramm, Shi and Steurer, 2016). "auto" takes that as one of its starts.
        prove: False skips the bound, whose cost is fixed.
        rng: The seed of the random starts.
        progress: Called with a `Progress` between steps.
    """
    Effort.of(prove)
    as_choice("method", method, ("auto", "partial-trace"))
    generator, report, tensor = as_generator(rng), as_callback(progress), Tensor.of(T)
    vector, objective, certificate, gap = np.zeros(len(tensor.values)), 0.0, None, math.inf
    status = Status.UNPROVED if tensor.single.any() else Status.NOTHING
    if status == Status.UNPROVED:
        digested = threads.start(tensor.given.size, digest, tensor.given) if prove else None
        with threads.serial_blas():
            squares, leading = np.linalg.eigh(tensor.single @ tensor.single.T)
            vector = _partial_trace(tensor.values)
            if method == "auto":
                randoms = generator.standard_normal((_RANDOM_STARTS, vector.size))
                starts = np.vstack([vector, leading.T[-_SPECTRAL_STARTS:], unit_rows(randoms)])
                vector = _polished(tensor.values, _climb(tensor.single, starts, report))
            value, error = cubic_form(tensor.values, vector)
            vector, objective = math.copysign(1, value) * vector, abs(value) * tensor.unit
            if digested:
                claim = {
                    "status": "bounded",
                    "objective": (abs(value) - 4 * error) * tensor.unit,
                    "upper_bound": math.sqrt(squares[-1]) * _SAFETY * tensor.unit,
                }
                offer = Certificate("tensor-pca", digested(), claim, {"vector": vector.copy()})
                with suppress(Rejected), np.errstate(all="ignore"):
                    gap = judge_tensor_pca(tensor.values, tensor.unit, offer).gap
                    status, certificate = Status.BOUNDED, offer
    return TensorComponent(
        status=status,
        gap=gap,
        certificate=certificate,
        vector=vector,
        objective=certificate.claim["objective"] if certificate else objective,
        upper_bound=certificate.claim["upper_bound"] if certificate else math.inf,
    )


def _partial_trace(matrix: np.ndarray) -> np.ndarray:
    side = len(matrix)
    traces = matrix[:, :: side + 1].sum(axis=1)
    return scipy.linalg.eigh(slices(matrix, traces), subset_by_index=(side - 1, side - 1))[1][:, 0]


def _climb(single: np.ndarray, starts: np.ndarray, progress: ProgressCallback) -> np.ndarray:
    """Power steps from all starts at once, until the best has settled well clear of the noise."""
    vectors = starts.astype(np.float32)
    for step in range(_POWER_STEPS):
        progress(Progress("power steps", step, _POWER_STEPS))
        images = (slices(single, vectors) @ vectors[:, :, None])[:, :, 0]
        values = np.einsum("ij,ij->i", images, vectors)
        best = np.abs(values).argmax()
        leader = vectors[best] * math.copysign(1, values[best])
        # A start that is still wandering can overtake a local maximum of the noise.
        cosines = np.abs(values) / np.maximum(np.linalg.norm(images, axis=1), 1e-30)
        if cosines.min() > 0.999 or (cosines[best] > 0.9995 and step < _POWER_STEPS // 3):
            break
        vectors = unit_rows(unit_rows(images) + _SHIFT * np.sign(values)[:, None] * vectors)
    return unit_rows(leader.astype(np.float64))


def _polished(matrix: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Newton's method on the sphere, damped wherever it would not go uphill."""
    section, damping = slices(matrix, x), 0.0
    for _ in range(_NEWTON_STEPS):
        image = section @ x
        value, size = float(image @ x), float(np.linalg.norm(section))
        gradient = image - value * x
        if np.linalg.norm(gradient) <= 1e-12 * size:
            break
        tangent = section - np.outer(x, image) - np.outer(gradient, x)
        with suppress(np.linalg.LinAlgError):
            factor = scipy.linalg.cho_factor((value + damping) * np.eye(x.size) - 2 * tangent)
            trial = unit_rows(x + scipy.linalg.cho_solve(factor, gradient))
            following = slices(matrix, trial)
            if trial @ following @ trial >= value - 1e-14 * size:
                x, section, damping = trial, following, damping / 4
                continue
        damping = max(4 * damping, 1e-3 * size)
    return x
