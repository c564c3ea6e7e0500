"""Readers: from the files that people have to a matrix with names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .read import read_matrix as read_matrix
    from .texts.read import read_texts as read_texts

# Loaded on first use, so that `planted --help` can list the options without importing NumPy.
_HOMES = {"read_matrix": ".read", "read_texts": ".texts.read"}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
