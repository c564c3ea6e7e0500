"""Where the tasks on a matrix's chunks run. These are this process's threads."""

import os
import pickle
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..check.chunks import DEFAULT_MEMORY
from ..check.errors import InputError
from .threads import THREADS, Task

# Each holds a few copies of a chunk.
_TASKS_AT_ONCE = min(8, THREADS + 1)
# A solver holds up to this many matrices of one size, at 12 bytes for each stored entry.
_MATRICES_HELD = 8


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

    def later(self, task: Callable[..., Any], *arguments: Any) -> Any:
        """Stands for the task's value, as an argument of another task or of the methods below."""
        return _Pending(task, arguments)

    def shared(self, value: Any) -> Any:
        """Stands for a value that many tasks take."""
        return value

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

    def store(self, pending: list[Any], stored_entries: int) -> list[Any]:
        """As `keep`, for chunks that are costly to work out. Large ones go to a temporary file."""
        if self.has_room(stored_entries):
            return self.keep(pending)
        spill = _Spill()
        return [self.later(spill.read, spill.write(value)) for value in self.results(pending)]


class _Spill:
    """A file that has no name, so that nothing else can write it, and it goes with this object."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        with _spilling():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, value: Any) -> int:
        with self._lock, _spilling():
            place = self._file.seek(0, os.SEEK_END)
            pickle.dump(value, self._file, protocol=5)
            self._file.flush()
        return place

    def read(self, place: int) -> Any:
        with self._lock:
            self._file.seek(place)
            return pickle.load(self._file)


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise InputError(
            f"cannot write the weighted matrix to a temporary file: {cause}; set TMPDIR to a "
            "folder with free space"
        ) from cause


def _value(item: Any) -> Any:
    return item.task(*map(_value, item.arguments)) if isinstance(item, _Pending) else item
