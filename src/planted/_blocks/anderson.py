"""Anderson acceleration of a fixed-point iteration x = g(x)."""

import numpy as np
from scipy.linalg.lapack import dgesv


class Anderson:
    """Proposes the mixture of recent images whose residuals best cancel.

    A proposal can be worse than the plain step. Callers judge that, and then `reset`.
    """

    def __init__(self, size: int, memory: int) -> None:
        self._image_steps = np.empty((memory, size))
        self._residual_steps = np.empty((memory, size))
        self._gram = np.empty((memory, memory))
        self.reset()

    def reset(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        self._steps = 0

    def propose(self, image: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The next x, given g(x) and g(x) - x, which must not be written afterwards."""
        last, self._last = self._last, (image, residual)
        if last is None:
            return image
        slot = self._steps % len(self._gram)
        self._steps += 1
        used = min(self._steps, len(self._gram))
        np.subtract(image.ravel(), last[0].ravel(), out=self._image_steps[slot])
        np.subtract(residual.ravel(), last[1].ravel(), out=self._residual_steps[slot])
        steps = self._residual_steps[:used]
        self._gram[slot, :used] = self._gram[:used, slot] = steps @ steps[slot]
        gram = self._gram[:used, :used]
        # The ridge keeps the weights modest when the residual has stopped changing.
        ridge = 1e-10 * gram.diagonal() + 1e-8 * float(np.vdot(residual, residual)) + 1e-300
        weights = dgesv(gram + np.diag(ridge), steps @ residual.ravel())[2]
        return image - (weights @ self._image_steps[:used]).reshape(image.shape)
