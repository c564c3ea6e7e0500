"""How much to spend on a proof."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from threading import Event

import numpy as np

from .inputs import as_number

_TIMED_PATIENCE = 10


@dataclass(frozen=True)
class Effort:
    """Default effort is counted in steps, so that a status does not depend on the machine's load.

    A budget in seconds stops at its deadline, and allows more steps before it. Work on another
    thread raises `CancelledError` at its next step once it is `called_off`.
    """

    deadline: float | None = None
    called_off: Event | None = None

    @classmethod
    def of(cls, prove: bool | float) -> "Effort":
        if isinstance(prove, bool | np.bool_):
            return cls(None if prove else -math.inf)
        return cls(
            time.monotonic() + as_number("prove (True, False or seconds)", prove, 0, math.inf)
        )

    @property
    def spent(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def steps(self, usual: int) -> Iterator[int]:
        """Count the steps allowed. The first always is, so that there is something to show."""
        for step in range(usual if self.deadline is None else usual * _TIMED_PATIENCE):
            if self.called_off and self.called_off.is_set():
                raise CancelledError
            if step and self.spent:
                return
            yield step
