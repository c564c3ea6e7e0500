"""The one thread pool, which runs serial kernels and the tasks on chunks.

Numba's own `parallel=True` can kill a forked child, or abort when two threads call it. A thread
pool around kernels that release the GIL does neither.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

_Value = TypeVar("_Value")

# As Numba counts them. Importing it would slow down `verify`.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = max(1, int(os.environ.get("NUMBA_NUM_THREADS") or _CORES))

# Handing work to a thread takes about as long as this many simple operations.
_LEAST_WORK = 200_000


_this_thread = threading.local()
_blas_owner = threading.Lock()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "planted", setattr, (_this_thread, "in_pool", True))


class Task(Generic[_Value]):
    """A call that has been handed to the pool. It may start tasks of its own, and wait for them."""

    def __init__(self, function: Callable[..., _Value], *arguments: Any) -> None:
        self._call = partial(function, *arguments)
        self._future = _pool().submit(self._call)

    def result(self) -> _Value:
        # If all the pool's threads waited for tasks in its queue, none would ever run them.
        if hasattr(_this_thread, "in_pool") and self._future.cancel():
            return self._call()
        return self._future.result()

    def cancel(self) -> None:
        self._future.cancel()


def start(work: int, task: Callable[..., _Value], *arguments: Any) -> Callable[[], _Value]:
    """Begin a task, on another thread if its `work` repays that. Call the result for its value."""
    if THREADS > 1 and work >= _LEAST_WORK:
        return cache(Task(task, *arguments).result)
    value = task(*arguments)
    return lambda: value


def over_rows(
    rows: int | np.ndarray, work: int, task: Callable[[int, int], _Value]
) -> list[_Value]:
    """`task(start, stop)` on ranges that cover the rows. Row pointers balance them by entries."""
    count = rows if isinstance(rows, int) else len(rows) - 1
    parts = min(THREADS, work // _LEAST_WORK, count)
    if parts <= 1:
        return [task(0, count)]
    if isinstance(rows, int):
        cuts = [count * part // parts for part in range(1, parts)]
    else:
        cuts = np.searchsorted(rows, np.arange(1, parts) * rows[-1] // parts).tolist()
    first, *others = pairwise([0, *cuts, count])
    started = [Task(task, *bounds) for bounds in others]
    return [task(*first), *(other.result() for other in started)]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Its own spin after each call, and would take the cores from ours.

    Only the thread that set a limit can be relied on to lift it. So the first of overlapping calls
    does both, and the others leave BLAS as they find it.
    """
    owner = _blas_owner
    if not owner.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        owner.release()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _forget_threads() -> None:
    global _blas_owner
    _pool.cache_clear()
    _blas_owner = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
