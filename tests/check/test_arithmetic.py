"""Nothing is proved by a thread whose floating-point settings are outside the model."""

import ctypes
import ctypes.util
import platform
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from check.forgery import THETA, proved_run
from check.stores import lazy

import planted
from planted._data import workers
from planted.check import InputError, verify

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets x86-64's MXCSR"
)
SETTINGS = {
    "down": 0x2000,
    "up": 0x4000,
    "to zero": 0x6000,
    "results flushed": 0x8000,
    "operands flushed": 0x40,
}
settings = pytest.mark.parametrize("name", SETTINGS)


@contextmanager
def arithmetic(name):
    library, state = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    library.fegetenv(state)
    changed = (ctypes.c_uint32 * 8)(*state[:7], state[7] | SETTINGS[name])
    library.fesetenv(changed)
    try:
        yield
    finally:
        library.fesetenv(state)


@settings
def test_in_the_calling_thread(name):
    data, certificate = proved_run()
    with arithmetic(name):
        with pytest.raises(InputError, match="nothing can be proved"):
            verify(data, certificate)
        with pytest.raises(InputError, match="nothing can be proved"):
            planted.find_block(data, theta=THETA)
        block = planted.find_block(data, theta=THETA, prove=False)
    np.testing.assert_array_equal(block.rows, range(4))


@settings
def test_in_a_worker(name):
    class Odd(workers.Workers):
        def results(self, pending):
            with arithmetic(name):
                return iter([workers._value(item) for item in pending])

    data, certificate = proved_run()
    with pytest.raises(InputError, match="nothing can be proved"):
        verify(lazy(data, 5, Odd(0)), certificate)
