"""Data with missing values, as the checker's rule completes it."""

from dataclasses import dataclass

from .._core.inputs import MatrixLike, Table, from_cluster, named
from .._data.problems import as_observations
from ..check import InputError
from ..check.blocks import FILLED_WEIGHTINGS, Fill, Incomplete
from ..check.exports import MissingValues


@dataclass(frozen=True)
class Filled:
    """`table` has no gaps."""

    table: Table
    incomplete: Incomplete
    fill: Fill

    @classmethod
    def of(cls, data: MatrixLike) -> "Filled":
        incomplete = incomplete_values(data)
        if incomplete.gaps.all():
            raise InputError("every entry of the matrix is missing; check how it was read")
        fill = incomplete.filled()
        return cls(named(data, fill.values), incomplete, fill)


def incomplete_values(data: MatrixLike) -> Incomplete:
    return Incomplete.of(as_observations(from_cluster(data)))


def refusal(cause: MissingValues, weighting: str | None) -> InputError:
    """For a call that does not fill gaps."""
    if weighting not in FILLED_WEIGHTINGS:
        return InputError(
            f"{cause}. The {weighting} weighting takes no missing values: if they are counts of "
            "zero, fill them with 0; if the data is on a log scale, use the logged weighting"
        )
    return InputError(f"{cause}. Or find blocks without a given theta, which takes missing values")
