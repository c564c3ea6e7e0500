"""`planted clusters`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .options import EFFORT, OUTPUT, READING, SEARCH, Effort, Output, Reading


def clusters(
    file: Path,
    /,
    *,
    k: Annotated[int, Parameter(name=("--clusters", "-k"), group=SEARCH)],
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    reading: Reading = READING,
) -> int:
    """Split a weighted graph into dense clusters.

    Args:
        file: An edge list, a DIMACS graph or a symmetric matrix of weights.
        k: The number of clusters.
    """
    from ..jobs.sources import Source
    from .run import run

    return run("clusters", [Source(file, reading)], {"k": k} | effort.settings(), output)
