"""The arithmetic of one Lanczos step for WᵀW, where W is a stored matrix plus left rightᵀ."""

from dataclasses import dataclass

import numpy as np

from .data import Stored
from .products import inner_products, sum_of_squares, tall_times


@dataclass(frozen=True)
class Sums:
    """For y = W x: storedᵀ y, leftᵀ y, and the sum of y's squares."""

    of_stored: np.ndarray
    of_left: np.ndarray
    of_squares: float

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.of_stored + other.of_stored,
            self.of_left + other.of_left,
            self.of_squares + other.of_squares,
        )


class LanczosStep:
    """Done plainly. A subclass may add up the same products in another order."""

    @staticmethod
    def there_and_back(chunk: Stored, x: np.ndarray, left: np.ndarray, inner: np.ndarray) -> Sums:
        """One chunk's part of the sums, given `inner` = rightᵀ x."""
        image = chunk @ x + tall_times(left, inner)
        return Sums(chunk.T @ image, inner_products(left, image), sum_of_squares(image))

    @staticmethod
    def following(
        sums: Sums, right: np.ndarray, current: np.ndarray, coupling: float, previous: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The recurrence's next vector f, unscaled; rightᵀ f; and the sum of f's squares."""
        result = tall_times(right, sums.of_left)
        result += sums.of_stored
        result -= sums.of_squares * current
        result -= coupling * previous
        return result, inner_products(right, result), sum_of_squares(result)
