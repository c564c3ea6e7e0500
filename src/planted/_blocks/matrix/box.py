"""How far a witness may be from the matrix, entry by entry."""

from dataclasses import dataclass

NEVER = 1e38
"""A limit that no entry reaches, and that float32 holds. Kernels assume finite numbers."""


@dataclass(frozen=True)
class Box:
    """The offsets Y - A that are within `tau` of zero, on the sides that bind for this `sign`.

    A high block's witness may be any amount above the matrix, and a low block's any amount below.
    """

    tau: float
    sign: int = 0

    @property
    def limits(self) -> tuple[float, float]:
        tau = float(self.tau)
        return -NEVER if self.sign < 0 else -tau, NEVER if self.sign > 0 else tau
