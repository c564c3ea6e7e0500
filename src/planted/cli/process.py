"""Start-up savings that only the owner of a process may make. A short command is mostly imports."""

import atexit
import gc

_ALLOCATIONS_PER_COLLECTION = 200_000


def tune_process() -> None:
    # Imports and tables make many objects and few cycles, and the exit need not look for any.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
