"""`planted tensor`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from .options import EFFORT, OUTPUT, READING, SEARCH, Effort, Output, Reading


def tensor(
    file: Path,
    /,
    *,
    rank: Annotated[int | None, Parameter(group=SEARCH)] = None,
    method: Annotated[Literal["auto", "partial-trace"], Parameter(group=SEARCH)] = "auto",
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    reading: Reading = READING,
) -> int:
    """Find a symmetric 3-tensor's leading component, or decompose it.

    Args:
        file: A d x d x d array in a .npy file, or any table of d lines with d² numbers each.
        rank: Decompose the tensor into at most this many terms.
        method: For the leading component; partial-trace is the spectral algorithm alone.
    """
    from ..check import InputError
    from ..jobs.sources import Source
    from ..jobs.tensors import unfolded_cube
    from .run import run

    if rank is None:
        kind, settings = "tensor", {"method": method} | effort.settings()
    elif method == "auto":
        kind, settings = "decomposition", {"rank": rank, "rng": effort.seed}
    else:
        raise InputError("--method is for the leading component; give either it or --rank")
    if not (cube := unfolded_cube(file)):
        return run(kind, [Source(file, reading)], settings, output)
    if reading != READING:
        raise InputError("the reading options are for tables; leave them out for a 3-D array")
    table, content = cube
    if output.output is None or rank is not None or not effort.prove:
        return run(kind, [Source(file, reading)], settings, output, [table])
    # `verify` reads matrices, so a result with a certificate carries the tensor as one.
    name = f"{file.stem}-unfolded.npy"
    source = Source(output.output / name, reading)
    return run(kind, [source], settings, output, [table], {name: content})
