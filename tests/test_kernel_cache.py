"""No state of the kernels' cache stops a run or changes its answer."""

import errno
import importlib
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from planted._linalg import jit


def halve(x):
    return x / 2


halve.__module__ = jit.__name__  # Only the package's own kernels are announced.


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def run(x=3):
    """As a new process would. Returns whether the kernel came from the cache."""
    jit._explain_pause.cache_clear()
    jit._warn_unsaved.cache_clear()
    compiled = jit.kernel(halve)
    assert compiled(x) == x / 2
    return bool(compiled.stats.cache_hits)


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def flipped(raw):
    at = raw.find(b"ELF") + 99 if b"ELF" in raw else len(raw) // 2
    return raw[:at] + bytes([raw[at] ^ 255]) + raw[at + 1 :]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda raw: b"", lambda raw: raw[:-99], flipped])
def test_a_damaged_entry_is_compiled_and_saved_again(cache, pattern, damage):
    assert [run(), run()] == [False, True]
    (file,) = cache.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [False, True]


def test_a_full_disk_costs_only_time(cache, monkeypatch, caplog):
    run(3)
    next(cache.rglob("*.nbi")).unlink()
    # The new index names the file that still holds the kernel for integers.
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", no_space)
    assert [run(2.5), run(2.5)] == [False, False]
    assert caplog.text.count("NUMBA_CACHE_DIR") == 2


def test_a_change_to_an_imported_callee_renews_its_callers(cache, monkeypatch):
    (package := cache / "upgraded").mkdir()
    monkeypatch.syspath_prepend(cache)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    start = "from planted._linalg.jit import inlined, kernel\n"
    (package / "caller.py").write_text(
        start + "from .callee import value\n@kernel\ndef call(): return value()"
    )

    def call_after_upgrade(value):
        (package / "callee.py").write_text(start + f"@inlined\ndef value(): return {value}")
        importlib.invalidate_caches()
        jit._checksum.cache_clear()
        call = importlib.import_module("upgraded.caller").call
        result = call(), bool(call.stats.cache_hits)
        for name in ("upgraded", "upgraded.caller", "upgraded.callee"):
            del sys.modules[name]
        return result

    assert list(map(call_after_upgrade, (1, 1, 2))) == [(1, False), (1, True), (2, False)]


def test_the_pause_is_explained_once(cache, caplog):
    assert [run(3), run(2.5), run(1j)] == [False] * 3
    assert caplog.text.count("compiling kernels") == 1
