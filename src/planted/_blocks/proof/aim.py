"""How hard the dual search presses for a witness, and when it gives up.

Margins are fractions of the block's value, and are negative while the witness's norm is above it.
"""

from dataclasses import dataclass

_NEAR_MISS = 0.025
_HOPELESS_HORIZON = 3  # How many times the gain of two rounds may be left to go.

# How far below the block's value the aim is: at first, after each stall, and at the least.
_FIRST_DEPTH, _EASING, _LEAST_DEPTH = 0.08, 0.6, 0.01
_CALM, _CALM_SHARE = 0.003, 0.25
_LONGEST_WAIT = 16  # In rounds, for the margins to calm down.


@dataclass(frozen=True)
class Patience:
    """When a search counts as stalled, and when a stall ends it.

    Attributes:
        span: The rounds over which a gain is measured.
        horizon, last_horizon: How many such gains may be left to go: to ease the aim, and to stop.
        reach: In depths of the aim, the widest miss that easing may yet make up.
    """

    span: int
    horizon: float
    last_horizon: float
    reach: float


HURRIED, PATIENT = Patience(2, 4, 8, 0.5), Patience(3, 6, 25, 2)


def is_hopeless(margins: list[float]) -> bool:
    """Whether a wide miss is closing steadily, but too slowly. An erratic one often leaps."""
    if len(margins) < 6:
        return False
    first, second, third = margins[-3:]
    return first < second < third < -max(_NEAR_MISS, _HOPELESS_HORIZON * (third - first))


class Aim:
    """A low aim is fastest, but it trades overlapping runners-up for each other.

    That leaves a miss in proportion to the aim's depth, so the aim rises when the search stalls.
    """

    def __init__(self) -> None:
        self._depth, self._last_miss = _FIRST_DEPTH, float("inf")
        self._shortfalls: list[float] = []
        self.spent = False

    @property
    def value(self) -> float:
        return 1 - self._depth

    def note(self, shortfall: float, patience: Patience) -> None:
        """Take in how far a round's margin is from enough."""
        self._shortfalls.append(shortfall)
        is_last = self._depth * _EASING < _LEAST_DEPTH
        if not self._stalls(patience.span, patience.last_horizon if is_last else patience.horizon):
            return
        miss = min(self._shortfalls)
        in_vain = patience.last_horizon * (self._last_miss - miss) < miss
        self.spent = is_last or in_vain or miss > patience.reach * self._depth
        self._depth, self._last_miss, self._shortfalls = self._depth * _EASING, miss, []

    def _stalls(self, least_span: int, horizon: float) -> bool:
        shortfalls = self._shortfalls
        # A long stage has the odd bad round, which must not end it.
        span = max(least_span, len(shortfalls) // 3)
        if len(shortfalls) <= span:
            return False
        recent, latest = min(shortfalls[-span:]), shortfalls[-least_span - 1 :]
        is_calm = max(latest) - min(latest) < max(_CALM, _CALM_SHARE * recent)
        gain = (min(shortfalls[:-span]) - recent) * least_span / span
        return horizon * gain < recent and (is_calm or len(shortfalls) > _LONGEST_WAIT)
