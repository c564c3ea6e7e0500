"""Strict access to a certificate's untrusted contents."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .errors import require
from .rounding import HUGE


class Fields:
    """Hands out each value once, after checking its type, shape and range.

    `finish` then rejects whatever is left, so no part of a certificate goes unexamined.
    """

    def __init__(self, values: object, where: str) -> None:
        require(isinstance(values, Mapping), f"{where} is not a table of fields")
        assert isinstance(values, Mapping)
        self._values = dict(values)
        self._where = where

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def take(self, name: str) -> Any:
        require(name in self._values, f"{self._where} lacks {name!r}")
        return self._values.pop(name)

    def group(self, prefix: str) -> "Fields":
        """The fields named `prefix/...`, without the prefix."""
        names = [name for name in self._values if str(name).startswith(f"{prefix}/")]
        return Fields({name[len(prefix) + 1 :]: self.take(name) for name in names}, prefix)

    def choice(self, name: str, options: Collection[Any]) -> Any:
        value = self.take(name)
        known = any(type(value) is type(option) and value == option for option in options)
        require(known, f"{name} in {self._where} is not one of {list(options)}")
        return value

    def number(self, name: str, low: float, high: float) -> float:
        value = self.take(name)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        require(
            is_number and low <= value <= high,
            f"{name} in {self._where} is not a number from {low:.3g} to {high:.3g}",
        )
        return float(value)

    def floats(self, name: str, *shape: int | None, limit: float = HUGE) -> np.ndarray:
        """A float64 copy of an array with entries of at most `limit`. None is any length."""
        values = self.array(name, "f", shape).astype(np.float64)
        require(
            -limit <= values.min(initial=0) and values.max(initial=0) <= limit,
            f"{name} in {self._where} holds NaN, infinity or a number beyond {limit:.3g}",
        )
        return values

    def indices(self, name: str, length: int) -> np.ndarray:
        """At least one index below `length`, strictly increasing."""
        values = self.array(name, "i", (None,)).astype(np.int64)
        require(
            values.size and values[0] >= 0 and values[-1] < length,
            f"{name} in {self._where} is empty or out of range",
        )
        require((values[1:] > values[:-1]).all(), f"{name} in {self._where} is not increasing")
        return values

    def finish(self) -> None:
        unknown = list(self._values)
        require(not unknown, f"{self._where} has unknown fields: {reprlib.repr(unknown)}")

    def array(
        self, name: str, kind: str, shape: tuple[int | None, ...], sizes: Collection[int] = (4, 8)
    ) -> np.ndarray:
        """An array of this `dtype.kind`, size of entry and shape. The caller checks the entries."""
        values = self.take(name)
        require(
            type(values) is np.ndarray
            and values.dtype.kind == kind
            and values.itemsize in sizes
            and values.ndim == len(shape)
            and all(want in (None, have) for want, have in zip(shape, values.shape, strict=True)),
            f"{name} in {self._where} has the wrong type or shape",
        )
        return values
