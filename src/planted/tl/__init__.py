"""Tools for AnnData objects, in scanpy's conventions: results are written into the object."""

from ._apply import apply
from ._blocks import blocks
from ._verify import verify

__all__ = ["apply", "blocks", "verify"]
