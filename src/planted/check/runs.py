"""A large matrix as runs of rows, which are built and multiplied on several cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from .data import Stored, entries
from .rounding import norm_above

_Item = TypeVar("_Item")
_Value = TypeVar("_Value")

_ONE_RUN_ENTRIES = 2**17
_TWO_RUN_ENTRIES = 2**20


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(min(8, os.cpu_count() or 1), thread_name_prefix="planted-check")


def each(task: Callable[[_Item], _Value], items: list[_Item]) -> Iterator[_Value]:
    """The task's results, in order."""

    def quietly(item: _Item) -> _Value:
        with np.errstate(all="ignore"):  # as in `verify`; a thread has its own setting
            return task(item)

    return map(task, items) if len(items) == 1 else _pool(os.getpid()).map(quietly, items)


def row_runs(matrix: Stored) -> list[slice]:
    """Runs with about as many entries each. They depend on the matrix, never on the machine."""
    size, rows = entries(matrix).size, matrix.shape[0]
    if size <= _ONE_RUN_ENTRIES:
        return [slice(0, rows)]
    count = 2 * -(-size // _TWO_RUN_ENTRIES)
    pointers = (
        np.arange(rows) * matrix.shape[1] if isinstance(matrix, np.ndarray) else matrix.indptr
    )
    cuts = np.searchsorted(pointers, np.arange(count) * size // count)
    return [slice(*ends) for ends in pairwise(sorted({*cuts.tolist(), rows}))]


class Runs:
    """Matrices stacked one on another. Splitting a sum by runs only changes its order."""

    def __init__(self, parts: Iterable[Stored]) -> None:
        self.parts = list(parts)
        self._ends = np.cumsum([part.shape[0] for part in self.parts]).tolist()
        self.shape = (self._ends[-1], self.parts[0].shape[1])
        self.sparse = not isinstance(self.parts[0], np.ndarray)

    @cached_property
    def _transposes(self) -> list[tuple[Stored, slice]]:
        rows = (slice(*ends) for ends in pairwise([0, *self._ends]))
        return [(part.T, run) for part, run in zip(self.parts, rows, strict=True)]

    @cached_property
    def frobenius_above(self) -> float:
        return norm_above(np.array([norm_above(entries(part)) for part in self.parts]))

    def times(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate(list(each(lambda part: part @ x, self.parts)))

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        products = each(lambda pair: pair[0] @ x[pair[1]], self._transposes)
        total = next(products)
        for product in products:
            total += product
        return total

    def to_dense(self) -> np.ndarray:
        return np.vstack([p if isinstance(p, np.ndarray) else p.toarray() for p in self.parts])
