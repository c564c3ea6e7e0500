"""Where a job's data is held and its work is done. That has no say in the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table
from .._data import device
from ..check import InputError
from ..io.memory import allowance
from ..io.read import read_matrix


@dataclass(frozen=True)
class Placement:
    """By default, everything is in this process's memory.

    Attributes:
        memory: As for `read_matrix`. On a cluster, it is each worker's.
        scheduler: The address of a Dask scheduler.
        device: "cpu" or "cuda".
    """

    memory: str | None = None
    scheduler: str | None = None
    device: str = "cpu"

    @contextmanager
    def ready(self) -> Iterator[None]:
        """Fail before any reading if the work cannot run there. The cluster is held meanwhile."""
        if self.memory is not None:
            allowance(self.memory)
        if self.device == "cuda":
            if self.scheduler is not None:
                raise InputError("give --device cuda or --scheduler, not both")
            device.require_cuda()
        if self.scheduler is None:
            yield
        else:
            from .scheduler import connected

            with connected(self.scheduler):
                yield

    def read_matrix(self, path: Path, options: dict[str, Any]) -> Table:
        if self.scheduler is None:
            return read_matrix(path, memory=self.memory, **options)
        from .scheduler import read_on_workers

        return read_on_workers(path, options, self.memory)

    def for_solver(self, table: Table) -> Table:
        """The table on the device. Reports and `verify` keep to the host's."""
        if self.device == "cpu":
            return table
        return replace(table, values=_on_gpu(table.values))


def _on_gpu(values: Any) -> device.DeviceArray:
    """Gaps are kept, and so is float32, since it sets the level of rounding."""
    gaps = np.isnan(values) if isinstance(values, np.ndarray) else np.array(False)
    array = device.to_cuda(np.where(gaps, 0, values) if gaps.any() else values)
    xp = device.namespace(array)
    if gaps.any():
        array[device.to_device(gaps, array)] = np.nan
    return xp.astype(array, xp.float32) if getattr(values, "dtype", None) == np.float32 else array


IN_MEMORY = Placement()
