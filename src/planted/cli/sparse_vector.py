"""`planted sparse-vector`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from .options import EFFORT, OUTPUT, READING, SCALE, SEARCH, Device, Effort, Output, Reading, Scale

Method = Literal["auto", "partial-trace", "degree4", "sos", "lp", "adm"]
NullSpace = Annotated[bool, Parameter(negative=(), group=SEARCH)]


def sparse_vector(
    file: Path,
    /,
    *,
    null_space: NullSpace = False,
    method: Annotated[Method, Parameter(group=SEARCH)] = "auto",
    search_effort: Annotated[float, Parameter(name="--effort", group=SEARCH)] = 1,
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    scale: Scale = SCALE,
    device: Device = "cpu",
    reading: Reading = READING,
) -> int:
    """Find the sparsest combination of a matrix's columns.

    Args:
        file: A table or an array whose columns span the subspace.
        null_space: Search the matrix's null space instead, for the shortest relation among its
            columns.
        method: The other methods are published algorithms, and return their own estimates.
        search_effort: Multiplies the number of starts tried before giving up.
    """
    from ..jobs.placement import Placement
    from ..jobs.sources import Source
    from .run import run

    settings = {"null_space": null_space, "method": method, "effort": search_effort}
    placement = Placement(scale.memory, scale.scheduler, device)
    return run(
        "sparse-vector", [Source(file, reading)], settings | effort.settings(), output, placement
    )
