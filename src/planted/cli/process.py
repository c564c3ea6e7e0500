"""Start-up savings that only the owner of a process may make. A short command is mostly imports."""

import atexit
import gc
import sys
from typing import Any

_ALLOCATIONS_PER_COLLECTION = 200_000


def tune_process() -> None:
    # Imports and tables make many objects and few cycles, and the exit need not look for any.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _WithoutPandas())


class _WithoutPandas:
    """Arrow and scikit-learn import pandas if they can, which takes longer than most reading."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas" and "dask" not in sys.modules:  # Dask compares its workers' versions.
            raise ModuleNotFoundError("the commands do not use pandas", name=name)
