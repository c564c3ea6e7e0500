"""`planted sparse-basis`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .options import OUTPUT, READING, SEARCH, Device, Output, Reading
from .sparse_vector import NullSpace


def sparse_basis(
    file: Path,
    /,
    *,
    null_space: NullSpace = False,
    seed: Annotated[int, Parameter(group=SEARCH)] = 0,
    output: Output = OUTPUT,
    device: Device = "cpu",
    reading: Reading = READING,
) -> int:
    """Find a basis of sparse vectors for the span of a matrix's columns.

    Args:
        file: A table or an array whose columns span the subspace.
        null_space: Find a basis of the matrix's null space instead.
        seed: The seed of the random start. The default is 0.
    """
    from ..jobs.placement import Placement
    from ..jobs.sources import Source
    from .run import run

    settings = {"null_space": null_space, "rng": seed}
    placement = Placement(device=device)
    return run("sparse-basis", [Source(file, reading)], settings, output, placement)
