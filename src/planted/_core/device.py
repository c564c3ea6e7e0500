"""Arrays on a GPU. Solvers compute on them through the Array API, so any namespace will do."""

from typing import Any, TypeAlias

import numpy as np

from ..check import InputError
from ..check.data import on_device, to_host

__all__ = ["DeviceArray", "adopt", "namespace", "on_device", "to_device", "to_host"]

DeviceArray: TypeAlias = Any

_DLPACK_CUDA = (2, 13)  # ordinary and managed memory


def adopt(array: DeviceArray) -> DeviceArray:
    """Another library's CUDA array as CuPy's, without a copy. Any other is returned as it is."""
    if array.__dlpack_device__()[0] not in _DLPACK_CUDA:
        return array
    try:
        import cupy
    except ImportError as missing:
        raise InputError(
            "the matrix is on a GPU, which needs CuPy; install the `gpu` extra, or copy the matrix "
            "to the host"
        ) from missing
    return array if isinstance(array, cupy.ndarray) else cupy.from_dlpack(array)


def namespace(array: DeviceArray) -> Any:
    return array.__array_namespace__()


def to_device(values: np.ndarray, like: DeviceArray) -> DeviceArray:
    """A copy of `values` beside `like`."""
    return namespace(like).asarray(values, device=like.device, copy=True)
