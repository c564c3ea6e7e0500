"""The line to the checker for tensor PCA."""

from dataclasses import dataclass, replace

import numpy as np

from ..._data import threads
from ...check import Certificate
from ...check.exports import Rejected, digest
from ...check.tensors import cubic_form, judge_tensor_pca
from ..inputs import Tensor


@dataclass(frozen=True)
class Ruling:
    """An accepted certificate, and the gap that it leaves."""

    certificate: Certificate
    gap: float


class Referee:
    """Make it before the search, which then hides the time of the digest."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self._digest = threads.start(tensor.given.size, digest, tensor.given)

    def submit(self, vector: np.ndarray, norm: float) -> Ruling | None:
        """`norm` is in the units of the tensor's `values`. None means rejection."""
        values, unit = self._tensor.values, self._tensor.unit
        value, error = cubic_form(values, vector)
        claim = {
            "status": "bounded",
            "objective": (value - 4 * error) * unit,
            "upper_bound": norm * unit,
        }
        offer = Certificate("tensor-pca", "", claim, {"vector": vector.copy()})
        try:
            with np.errstate(all="ignore"):
                gap = judge_tensor_pca(values, unit, offer).gap
        except Rejected:
            return None
        return Ruling(replace(offer, digest=self._digest()), gap)
