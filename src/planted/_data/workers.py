"""Where the tasks on a matrix's chunks run. These are this process's threads."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..check.chunks import DEFAULT_MEMORY, ByRow, unchanged
from ..check.errors import InputError
from .passes import finish_chunk
from .spill import Packed, Place, Spill
from .threads import THREADS, Task

# Each holds a few copies of a chunk.
_TASKS_AT_ONCE = min(8, THREADS + 1)
# A solver holds up to this many matrices of one size, at 12 bytes for each stored entry.
_MATRICES_HELD = 8
_FILED_BYTES_PER_SECOND = 2e9
# A copy of all the data must gain far more, since it may not fit in the system's cache.
_SLOW_STORE_BYTES_PER_SECOND = 4e8


@dataclass(frozen=True)
class _Pending:
    task: Callable[..., Any]
    arguments: tuple[Any, ...]


class Workers:
    """Runs pure tasks, so any of them may be run twice. A subclass can run them on a cluster.

    `memory` is the bytes that they may use, which decides what is kept between passes.
    """

    def __init__(self, memory: float = DEFAULT_MEMORY) -> None:
        self.memory = memory

    @property
    def room(self) -> float:
        """The stored entries of the largest matrix that is kept."""
        return self.memory / (12 * _MATRICES_HELD)

    @property
    def are_local(self) -> bool:
        """Whether a task's result is in this process already, so that reading it costs nothing."""
        return type(self) is Workers

    def has_room(self, stored_entries: int) -> bool:
        return stored_entries <= self.room

    def can_keep(self, stored_entries: int) -> bool:
        """Whether `keep` can hold a matrix of this size, be it in memory or not."""
        return self.has_room(stored_entries)

    def later(self, task: Callable[..., Any], *arguments: Any) -> Any:
        """Stands for the task's value, as an argument of another task or of the methods below."""
        return _Pending(task, arguments)

    def shared(self, value: Any) -> Any:
        """Stands for a value that many tasks take."""
        return value

    def shares(self, argument: ByRow, runs: list[slice]) -> list[Any]:
        """Stands for each run's share of the argument."""
        return [argument.values[run] for run in runs]

    def results(self, pending: list[Any]) -> Iterator[Any]:
        """The values in order. Only a few are ever waiting to be read."""
        if len(pending) == 1:
            yield _value(pending[0])
            return
        started: deque[Task[Any]] = deque()
        try:
            for item in pending:
                started.append(Task(_value, item))
                if len(started) >= _TASKS_AT_ONCE:
                    yield started.popleft().result()
                    finish_chunk()
            while started:
                yield started.popleft().result()
        finally:
            for task in started:
                task.cancel()

    def total(self, pending: list[Any]) -> Any:
        """The sum of the values, in an order that does not depend on timing."""
        values = self.results(pending)
        return sum(values, next(values))

    def keep(self, pending: list[Any]) -> list[Any]:
        """Stands for the same values, which are now worked out only once."""
        return list(self.results(pending))

    def store(
        self, pending: list[Any], stored_entries: int, is_essential: bool = False
    ) -> list[Any]:
        """As `keep`, for chunks that are costly to work out. Large ones go to a temporary file.

        Those for which the disk has no room stay as they are, unless the file `is_essential`.
        """
        if self.has_room(stored_entries):
            return self.keep(pending)
        if all(map(_is_filed, pending)):
            return pending
        spill, stored = Spill(), list[Any]()
        for value in self.results(pending):
            try:
                if not (is_essential or spill.is_small_beside_the_disk()):
                    break
                stored.append(self.later(spill.read, spill.write(Packed.of(value))))
            except OSError as cause:
                if not is_essential:
                    break
                raise InputError(
                    f"cannot write the weighted matrix to a temporary file: {cause}; set TMPDIR to "
                    "a folder with free space"
                ) from cause
        return stored + pending[len(stored) :]

    def remembered(self, pending: list[Any], stored_entries: int) -> list[Any]:
        """Stands for the same values. One that proves slower to work out than to read is filed."""
        spill = Spill()
        return [
            self.later(_Remembered(item, spill)) if isinstance(item, _Pending) else item
            for item in pending
        ]

    def copied_if_slow(self, pending: list[Any]) -> list[Any]:
        """As `remembered`, for the chunks of a store, which may be compressed or far away."""
        spill = Spill()
        return [
            self.later(_Remembered(self.later(unchanged, item), spill, True)) for item in pending
        ]


@dataclass
class _Remembered:
    """Only the task's own work counts, unless it `is_read` from a store. A full disk costs time."""

    source: _Pending | Place
    spill: Spill
    is_read: bool = False

    def __call__(self) -> Any:
        if isinstance(source := self.source, Place):
            return self.spill.read(source)
        asked = time.perf_counter()
        arguments = [_value(argument) for argument in source.arguments]
        start = time.thread_time()
        value = source.task(*arguments)
        seconds, packed = time.thread_time() - start, Packed.of(value)
        rate = _FILED_BYTES_PER_SECOND
        if self.is_read:
            seconds, rate = time.perf_counter() - asked, _SLOW_STORE_BYTES_PER_SECOND
        if seconds > packed.size / rate:
            with suppress(OSError):
                if self.spill.is_small_beside_the_disk():
                    # This lets go of the arguments, which may be files themselves.
                    self.source = self.spill.write(packed)
        return value


def _is_filed(item: Any) -> bool:
    task = item.task if isinstance(item, _Pending) else None
    return isinstance(task, _Remembered) and isinstance(task.source, Place)


def _value(item: Any) -> Any:
    return item.task(*map(_value, item.arguments)) if isinstance(item, _Pending) else item
