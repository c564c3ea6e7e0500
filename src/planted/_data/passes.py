"""Tells a caller of the passes over a store or a cluster, which may each take minutes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_QUIET_SECONDS = 2


@dataclass
class _Counter:
    report: Callable[[int], object]
    done: int = -1
    reported_at: float = 0

    def send(self) -> None:
        self.report(self.done)
        self.reported_at = time.monotonic()


_counter: ContextVar[_Counter | None] = ContextVar("counter", default=None)


@contextmanager
def counting_passes(report: Callable[[int], object]) -> Iterator[None]:
    """Report how many passes are done as this thread starts each, and again during a long one."""
    token = _counter.set(_Counter(report))
    try:
        yield
    finally:
        _counter.reset(token)


def start_pass() -> None:
    if counter := _counter.get():
        counter.done += 1
        counter.send()


def finish_chunk() -> None:
    counter = _counter.get()
    if counter and counter.done >= 0 and time.monotonic() >= counter.reported_at + _QUIET_SECONDS:
        counter.send()
