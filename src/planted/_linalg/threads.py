"""Runs serial kernels on all cores.

Numba's own `parallel=True` can kill a forked child, or abort when two threads call it. A thread
pool around kernels that release the GIL does neither.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from .arrays import Array, on_host, stack

_Value = TypeVar("_Value")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

# Handing work to a thread takes about as long as this many simple operations.
_LEAST_WORK = 200_000


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="planted")


def start(work: int, task: Callable[..., _Value], *arguments: Any) -> Callable[[], _Value]:
    """Begin a task, on another thread if its `work` repays that. Call the result for its value."""
    if THREADS > 1 and work >= _LEAST_WORK:
        future: Future[_Value] = _pool().submit(task, *arguments)
        return future.result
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
    futures = [_pool().submit(task, *bounds) for bounds in others]
    return [task(*first), *(future.result() for future in futures)]


def in_threads(
    task: Callable[[Array, Array], tuple[Array, ...]], y: Array, z: Array
) -> tuple[Array, ...]:
    """The results of `task(y, z)`, which treats each row of z alone. The host shares them out."""
    # A thread repays itself from about 50 rows, on products with 2000 x 128.
    work = z.shape[0] * min(y.size // 64, 4000) if on_host(y) else 0
    parts = over_rows(z.shape[0], work, lambda start, stop: task(y, z[start:stop, :]))
    return tuple(stack(*results) for results in zip(*parts, strict=True))


class _SerialBlas:
    """Holds BLAS to one thread while any caller needs that, and then restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.callers:
                self.limit = _blas().limit(limits=1)
            self.callers += 1
        try:
            yield
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self.limit.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()
"""BLAS threads spin after each call, and would take the cores from our own."""


def _forget_threads() -> None:
    _pool.cache_clear()
    serial_blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
