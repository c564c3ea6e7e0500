"""The status, and the fields that every result has."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from ..check import Certificate


class Status(StrEnum):
    """What is known about an answer, strongest first.

    A proof is about the optimisation problem, never about whether the structure matters.
    """

    PROVED = "proved"
    """The checker accepted a proof that this answer is the optimum."""
    BOUNDED = "bounded"
    """The checker accepted a bound: no answer is better by more than `gap`, relatively."""
    UNPROVED = "unproved"
    """The best answer found; no bound was asked for or reached."""
    NOTHING = "nothing"
    """No structure was found."""


def weakest(statuses: Iterable[Status]) -> Status:
    """The status of a run with these parts: `nothing` if it has none."""
    return max(statuses, key=list(Status).index, default=Status.NOTHING)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """An answer, and what is known about it.

    Attributes:
        status: Only the independent checker grants `proved` or `bounded`.
        gap: No answer is better by more than this, relatively; infinite without a certificate.
        certificate: What `planted.verify` rechecks, or None.
    """

    status: Status
    gap: float
    certificate: Certificate | None

    def _describe(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        gap = f", gap={self.gap:.1e}" if self.status == Status.BOUNDED else ""
        return f"{type(self).__name__}({self._describe()}, {self.status}{gap})"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, during a call that has something to show: `result` holds what was finished."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result
