"""The memory allowance, which decides whether a matrix is loaded or read in chunks."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._data.workers import Workers
from ..check import InputError
from ..check.exports import LEAST_MEMORY

_SIZE = re.compile(r"(\d++\.?\d*|\.\d+) *([kmgt])(i?)b?", re.IGNORECASE)
_ASSUMED_MACHINE = 2**34


def allowance(memory: float | str) -> float:
    """The bytes meant by a number, a size such as "2GB" or "500MiB", or "auto"."""
    if memory == "auto":
        return _machine_memory() / 2
    size = memory
    if isinstance(memory, str) and (match := _SIZE.fullmatch(memory.strip())):
        size = float(match[1]) * (1024 if match[3] else 1000) ** (
            "kmgt".index(match[2].lower()) + 1
        )
    if isinstance(size, str) or not isinstance(size, int | float) or not size >= LEAST_MEMORY:
        raise InputError(f"--memory must be a size of 1MiB or more, such as 2GB, not {memory!r}")
    return size


def fits(matrix: Any, allowed: float) -> bool:
    """Whether a solver has room for its copies of a matrix, which may still be on disk."""
    if hasattr(matrix, "group"):
        return Workers(allowed).has_room(int(matrix.group["indptr"][-1:][0]))
    return Workers(allowed).has_room(getattr(matrix, "nnz", math.prod(matrix.shape)))


def _machine_memory() -> int:
    """The installed memory, or a container's or batch job's limit. Never what is free just now."""
    if not hasattr(os, "sysconf"):
        return _ASSUMED_MACHINE
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition(":")[2].strip().lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", group, "memory.max").read_text()))
    return min(limits)
