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
    from ..jobs.tensors import TensorSource
    from .run import run

    if rank is None:
        kind, settings = "tensor", {"method": method} | effort.settings()
    elif method == "auto":
        kind, settings = "decomposition", {"rank": rank, "rng": effort.seed}
    else:
        raise InputError("--method is for the leading component; give either it or --rank")
    return run(kind, [TensorSource(file, reading)], settings, output)
