"""How kernels are compiled: serial, without the GIL, cached where possible, and never silently."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile on first use. Keep a kernel's callees in its file: the cache watches only that."""
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder for the cache is writable.
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """A small piece of other kernels, compiled only as part of them."""
    return cast(_Function, numba.njit(inline="always")(function))


class _CompileNotice(event.Listener):
    """Explains the pause, once. Numba sends no such event when it loads from the cache."""

    told = False

    def on_start(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith("planted."):
            self.told = True
            logging.getLogger("planted").warning(
                "planted: compiling kernels for this machine; this takes a few seconds, once."
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
