"""Writes a vector and a norm up as a claim, and submits it."""

import numpy as np

from ..._core.referee import Referee, Ruling
from ..._data import threads
from ...check.exports import digest
from ...check.tensors import cubic_form, judge_tensor_pca
from ..inputs import Tensor


def referee_for(tensor: Tensor) -> Referee:
    """Make it before the search, which then hides the time of the digest."""
    return Referee(
        "tensor-pca",
        lambda offer: judge_tensor_pca(tensor.values, tensor.unit, offer).gap,
        threads.start(tensor.given.size, digest, tensor.given),
    )


def submit_bound(
    referee: Referee, tensor: Tensor, vector: np.ndarray, norm: float
) -> Ruling | None:
    """`norm` is in the units of the tensor's `values`. None means rejection."""
    value, error = cubic_form(tensor.values, vector)
    claim = {
        "status": "bounded",
        "objective": (value - 4 * error) * tensor.unit,
        "upper_bound": norm * tensor.unit,
    }
    return referee.submit(claim, {"vector": vector.copy()})
