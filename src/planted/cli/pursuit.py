"""`planted pursuit`, and the options that it shares with `complete` and `robust-pca`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..io.options import ReadOptions
from .options import EFFORT, OUTPUT, READING, SEARCH, Effort, Output, Reading


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How closely to fit.

    Attributes:
        noise: The standard deviation of one measurement. By default it is estimated, and is zero
            where the data is exact. Zero demands an exact fit.
        penalty: The weight of the norm against half the squared residual, instead of --noise.
        method: convex returns the convex optimum, even if a simpler fit is found.
    """

    noise: float | None = None
    penalty: float | None = None
    method: Literal["auto", "convex"] = "auto"


Fit = Annotated[FitOptions, Parameter(name="*", group=SEARCH)]
FIT = FitOptions()


def pursuit(
    matrix: Path,
    measurements: Path,
    /,
    *,
    intercept: Annotated[bool, Parameter(group=SEARCH)] = False,
    fit: Fit = FIT,
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    reading: Reading = READING,
) -> int:
    """Find a sparse solution of Ax = b.

    Args:
        matrix: A, with a row for each measurement. The reading options apply to this file.
        measurements: b, as one row or one column, in the order of A's rows.
        intercept: Add a constant that is not penalised, as a regression needs.
    """
    from ..jobs.sources import Source
    from .run import run

    sources = [Source(matrix, reading), Source(measurements, ReadOptions())]
    settings = {"intercept": intercept} | asdict(fit) | effort.settings()
    return run("pursuit", sources, settings, output)
