"""How kernels are compiled: serial, without the GIL, and cached where possible.

The cache only saves time, so nothing that goes wrong with it may stop a run or change an answer.
"""

import inspect
import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event, serialize
from numba.core.caching import FunctionCache, IndexDataCacheFile

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile on first use. The cache watches the kernel's file, and those it imports code from."""
    return _compiled(function, _OPTIONS)


def strict_kernel(function: _Function) -> _Function:
    """A kernel whose floating-point operations stay as written, so that their errors are known."""
    return _compiled(function, _OPTIONS | {"fastmath": False})


def _compiled(function: _Function, options: dict[str, Any]) -> _Function:
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError, OSError):  # No writable folder for the cache, or no source.
        dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def inlined(function: _Function) -> _Function:
    """A small piece of other kernels, compiled only as part of them."""
    return cast(_Function, numba.njit(inline="always")(function))


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), _imports_stamp(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _warn_unsaved()


def _imports_stamp(function: Callable[..., Any]) -> list[int]:
    """Numba alone would keep old machine code after an upgrade that changed only a callee."""
    package = function.__module__.partition(".")[0]
    homes = {getattr(value, "__module__", None) or "" for value in function.__globals__.values()}
    homes.discard(function.__module__)
    return [_checksum(home) for home in sorted(homes) if home.startswith(f"{package}.")]


@cache
def _checksum(module: str) -> int:
    return zlib.crc32(Path(inspect.getfile(sys.modules[module])).read_bytes())


class _CheckedFiles(IndexDataCacheFile):
    """Numba's files, with a checksum: it would run damaged machine code.

    An entry also holds its key and its source's stamp. The index is written first, so after a
    failed write it can point at another entry.
    """

    def save(self, key: Any, data: Any) -> None:
        entry = serialize.dumps((key, self._source_stamp, data))
        super().save(key, (zlib.crc32(entry), entry))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            checksum, entry = super().load(key)
            if checksum == zlib.crc32(entry):
                *labels, data = pickle.loads(entry)
                if labels == [key, self._source_stamp]:
                    return data
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}


@cache
def _warn_unsaved() -> None:
    logging.getLogger("planted").warning(
        "planted: compiled kernels cannot be saved, so each run will pause to compile them; set "
        "NUMBA_CACHE_DIR to a writable folder with free space."
    )


@cache
def _explain_pause() -> None:
    """Once for each cache, though other kinds of data will compile other kernels later."""
    try:
        Path(FunctionCache(kernel).cache_path, "compile-notice").touch(exist_ok=False)
    except FileExistsError:
        return
    except (OSError, RuntimeError):
        _warn_unsaved()
    else:
        logging.getLogger("planted").warning(
            "planted: compiling kernels for this machine. The first use of each kind of problem "
            "or data takes a few seconds longer."
        )


class _CompileListener(event.Listener):
    """Numba sends no such event when it loads from the cache."""

    def on_start(self, event: Any) -> None:
        if (event.data["dispatcher"].py_func.__module__ or "").startswith("planted."):
            _explain_pause()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
