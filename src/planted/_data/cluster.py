"""A Dask array as chunks, whose tasks run on the user's own scheduler."""

import math
import shutil
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from uuid import uuid4

import dask
import numpy as np
import scipy.sparse as sp
from dask.delayed import Delayed

from ..check import InputError
from ..check.chunks import DEFAULT_MEMORY, ByRow
from ..check.data import require_shape
from .chunks import ParallelChunks
from .passes import finish_chunk
from .sources import validated
from .workers import Workers

_FAN_IN = 16
_MORE_ROOM = 2
# The data, its strips and a witness may all be on the workers' disks, and leave as much free.
_MATRICES_ON_DISK = 8
_LARGE_SHARE_BYTES = 2**16


class DaskWorkers(Workers):
    """Arguments go into the graph and are never scattered, so that lost work can be redone."""

    def __init__(self) -> None:
        owner = getattr(dask.base.get_scheduler(), "__self__", None)
        self.client: Any = owner if hasattr(owner, "scheduler_info") else None
        workers = self.client.scheduler_info(n_workers=-1)["workers"] if self.client else {}
        limits = (worker["memory_limit"] or DEFAULT_MEMORY for worker in workers.values())
        super().__init__(sum(limits) or DEFAULT_MEMORY)
        self._shares: dict[tuple[int, ...], list[Any]] = {}

    def can_keep(self, stored_entries: int) -> bool:
        """Dask moves what a worker's memory cannot hold to that worker's disk."""
        return (
            self.has_room(stored_entries) or 12 * stored_entries * _MATRICES_ON_DISK <= self._disk
        )

    @cached_property
    def _disk(self) -> float:
        """The bytes that all the workers can spill. Those of one host share its disk."""
        replies = self.client.run(_room_to_spill, on_error="ignore") if self.client else {}
        rooms = [room for _, room in replies.values()]
        return sum(dict(replies.values()).values()) if all(rooms) else 0

    def later(self, task: Callable[..., Any], *arguments: Any) -> Delayed:
        sealed = (item if isinstance(item, Delayed) else _Sealed(item) for item in arguments)
        key = f"planted{task.__name__}-{uuid4().hex}"
        return _delayed_call(_Sealed(task), *sealed, dask_key_name=key)

    def shared(self, value: Any) -> Delayed:
        return self.later(_share, value)

    def shares(self, argument: ByRow, runs: list[slice]) -> list[Any]:
        """A large argument that comes again stays with the workers for as long as it lives."""
        shares = super().shares(argument, runs)
        if not self.client or getattr(shares[0], "nbytes", 0) < _LARGE_SHARE_BYTES:
            return shares
        key = id(argument), *(run.stop for run in runs)
        if key not in self._shares:
            self._shares[key] = []
            weakref.finalize(argument, self._shares.pop, key)
            return shares
        if not self._shares[key]:
            self._shares[key] = self.keep([self.shared(share) for share in shares])
        return self._shares[key]

    def results(self, pending: list[Any]) -> Iterator[Any]:
        with _computing():
            if self.client is None or len(pending) <= _FAN_IN:
                return iter(dask.compute(*pending, optimize_graph=False))
            return iter(self._as_they_finish(pending))

    def _as_they_finish(self, pending: list[Any]) -> list[Any]:
        """If all the results waited on the workers and left at once, they could fill them."""
        from distributed import as_completed

        futures, values = self.client.compute(pending, optimize_graph=False), {}
        try:
            for batch in as_completed(futures).batches():
                for future, value in zip(batch, self.client.gather(batch), strict=True):
                    values[future.key] = value
                    future.release()
                finish_chunk()
        finally:
            for future in futures:
                future.release()
        return [values[future.key] for future in futures]

    def total(self, pending: list[Any]) -> Any:
        while len(pending) > 1:
            groups = (pending[at : at + _FAN_IN] for at in range(0, len(pending), _FAN_IN))
            pending = [self.later(_add, *group) for group in groups]
        return next(self.results(pending))

    def keep(self, pending: list[Any]) -> list[Any]:
        with _computing():
            return list(dask.persist(*pending, optimize_graph=False))

    def store(
        self, pending: list[Any], stored_entries: int, is_essential: bool = False
    ) -> list[Any]:
        """Only two such matrices are held at once, so each may have more than the usual room."""
        fits = stored_entries <= _MORE_ROOM * self.room or self.can_keep(stored_entries)
        return self.keep(pending) if fits else pending

    def remembered(self, pending: list[Any], stored_entries: int) -> list[Any]:
        return self.keep(pending) if self.can_keep(stored_entries) else pending


def dask_chunks(array: Any, name: str) -> ParallelChunks:
    if np.isnan(array.shape).any():
        raise InputError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    require_shape(array.shape, name)
    workers = DaskWorkers()
    parts = [row[0] if len(row) == 1 else workers.later(_join, *row) for row in array.to_delayed()]
    return validated(parts, array.chunks[0], array.shape[1], workers, name)


def _room_to_spill(dask_worker: Any) -> tuple[str, float]:
    """A worker's host, and the bytes that it may put on disk: none if it does not spill."""
    limit = dask_worker.memory_manager.max_spill or math.inf
    free = shutil.disk_usage(dask_worker.local_directory).free
    return dask_worker.ip, min(free, limit) if hasattr(dask_worker.data, "disk") else 0


@contextmanager
def _computing() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # The vectors of a pass are in its graph on purpose.
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    except OSError as cause:
        raise InputError(f"Dask could not compute a chunk of the data: {cause}") from cause


class _Sealed:
    """Hides a value from Dask, which would search it for tasks and hash it."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(*sealed: Any) -> Any:
    task, *arguments = (item.value if isinstance(item, _Sealed) else item for item in sealed)
    return task(*arguments)


_delayed_call = dask.delayed(_call, pure=False)


def _share(value: Any) -> Any:
    return value


def _add(first: Any, *others: Any) -> Any:
    return sum(others, first)


def _join(*pieces: Any) -> Any:
    """One row of a grid of chunks."""
    if any(map(sp.issparse, pieces)):
        return sp.hstack([sp.csr_array(piece) for piece in pieces], format="csr")
    return (np.ma if any(map(np.ma.is_masked, pieces)) else np).concatenate(pieces, axis=1)
