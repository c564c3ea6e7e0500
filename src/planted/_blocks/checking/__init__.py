"""Compiled loops that a run hands to the checker. `verify` uses the plain ones instead.

A run's statuses depend on them, so they share no arithmetic with the solvers. docs/audit.md says
what they must keep.
"""

from ...check.blocks import Kernels, Residual
from .clip import CompiledClip
from .step import CompiledStep

COMPILED = Kernels(CompiledStep, CompiledClip)

# The plain loops check a matrix of this size in a few milliseconds, with nothing to compile.
_SMALL_ENTRIES = 2**20


def kernels_for(residual: Residual) -> Kernels:
    rows, cols = residual.shape
    return COMPILED if rows * cols > _SMALL_ENTRIES else Kernels()
