"""Whether data was rounded to float32, judged by its values alone, as its digest is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

_LEAST_EVIDENCE = 8
"""A rounded value uses its last bit half the time, so this many that do not are no accident."""

_COARSE_STEP = 2.0**-10


@dataclass(frozen=True)
class Precision:
    """The bits that some values use.

    Attributes:
        single: Whether all are float32 numbers.
        whole: Whether all are whole numbers up to 2²⁴.
        coarse: Whether all are multiples of 2⁻¹⁰.
        endings: The distinct values of 256 times a float32's exponent plus its last byte, where
            that byte is not zero.
    """

    single: bool = True
    whole: bool = True
    coarse: bool = True
    endings: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint16))

    @classmethod
    def of(cls, pieces: Iterable[np.ndarray]) -> "Precision":
        """Of values that are given in pieces of one type. It reads no more than it needs."""
        found = cls()
        for values in pieces:
            with np.errstate(over="ignore"):
                single = values.astype(np.float32)
            if not (single == values).all():
                return cls(single=False)
            if not found._is_surely_rounded:
                found = cls.joined([found, cls._of_singles(single)])
            if found._is_surely_rounded and values.dtype == np.float32:
                break
        return found

    @classmethod
    def _of_singles(cls, values: np.ndarray) -> "Precision":
        whole = bool(((np.rint(values) == values) & (np.abs(values) <= 2**24)).all())
        steps = values.astype(np.float64) / _COARSE_STEP
        coarse = whole or bool((np.rint(steps) == steps).all())
        bits = values.view(np.uint32)
        bits = bits[(bits & 255) > 0]
        counts = np.bincount((bits >> 15) & 0xFF00 | bits & 255)
        return cls(True, whole, coarse, np.flatnonzero(counts).astype(np.uint16))

    @classmethod
    def joined(cls, parts: Sequence["Precision"]) -> "Precision":
        endings = np.unique(np.concatenate([part.endings for part in parts]))
        single, whole, coarse = map(
            all, zip(*((p.single, p.whole, p.coarse) for p in parts), strict=True)
        )
        return cls(single, whole, coarse, endings)

    @property
    def may_be_rounded(self) -> bool:
        """Whether the checker accepts a claim at float32's rounding level."""
        return self.single and not self.whole

    @property
    def is_rounded(self) -> bool:
        """Whether the values show it. Exact ones, such as whole numbers times a power of two, use
        their last bit at one exponent at most, and leave it spare at the others. If only some
        were halved, they use it at several, and leave it spare below those.
        """
        if not (self.may_be_rounded and self.endings.size):
            return False
        exponents, full = self.endings >> 8, self._full_exponents
        if full.size > 1:
            spare = np.count_nonzero(exponents < full[0])
            return not self.coarse or bool(spare < 2 * _LEAST_EVIDENCE)
        return bool(np.count_nonzero(~np.isin(exponents, full)) < _LEAST_EVIDENCE)

    @property
    def _full_exponents(self) -> np.ndarray:
        """Those at which some value uses its last bit."""
        return np.unique(self.endings[self.endings % 2 == 1] >> 8)

    @property
    def _is_surely_rounded(self) -> bool:
        return not self.coarse and self._full_exponents.size > 1
