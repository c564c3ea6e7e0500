"""Find the structure hidden in a matrix, fast, with a proof that anyone can recheck."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._blocks.api import find_block as find_block
    from ._blocks.api import find_blocks as find_blocks
    from ._blocks.api import solve_laros as solve_laros
    from ._blocks.api import theta_path as theta_path
    from ._blocks.results import Block as Block
    from ._blocks.results import Blocks as Blocks
    from ._blocks.results import ConvexSolution as ConvexSolution
    from ._blocks.results import StopReason as StopReason
    from ._core.inputs import Table as Table
    from ._core.progress import Progress as Progress
    from ._core.result import Interrupted as Interrupted
    from ._core.result import Status as Status
    from ._core.verify import verify as verify
    from ._data.sources import chunks_of as chunks_of
    from ._graphs.api import find_biclique as find_biclique
    from ._graphs.api import find_clique as find_clique
    from ._graphs.api import find_clusters as find_clusters
    from ._graphs.results import Biclique as Biclique
    from ._graphs.results import Clique as Clique
    from ._graphs.results import Clusters as Clusters
    from ._recovery.api import basis_pursuit as basis_pursuit
    from ._recovery.api import complete_matrix as complete_matrix
    from ._recovery.api import recover_low_rank as recover_low_rank
    from ._recovery.api import robust_pca as robust_pca
    from ._recovery.results import LowRankMatrix as LowRankMatrix
    from ._recovery.results import RobustSplit as RobustSplit
    from ._recovery.results import SparseSolution as SparseSolution
    from ._subspace.api import detect_sparse_vector as detect_sparse_vector
    from ._subspace.api import sparse_basis as sparse_basis
    from ._subspace.api import sparsest_vector as sparsest_vector
    from ._subspace.results import Detection as Detection
    from ._subspace.results import SparseBasis as SparseBasis
    from ._subspace.results import SparseVector as SparseVector
    from ._tensors.api import decompose_tensor as decompose_tensor
    from ._tensors.api import tensor_pca as tensor_pca
    from ._tensors.results import Decomposition as Decomposition
    from ._tensors.results import TensorComponent as TensorComponent
    from .check import Certificate as Certificate
    from .check import InputError as InputError
    from .check import Verdict as Verdict
    from .io import read_matrix as read_matrix
    from .jobs.load import load as load

# Names load on first use, so that `planted --help` and `verify` never wait for Numba.
_NAMES = {
    "._blocks.api": ("find_block", "find_blocks", "solve_laros", "theta_path"),
    "._blocks.results": ("Block", "Blocks", "ConvexSolution", "StopReason"),
    "._core.inputs": ("Table",),
    "._core.progress": ("Progress",),
    "._core.result": ("Interrupted", "Status"),
    "._core.verify": ("verify",),
    "._data.sources": ("chunks_of",),
    "._graphs.api": ("find_biclique", "find_clique", "find_clusters"),
    "._graphs.results": ("Biclique", "Clique", "Clusters"),
    "._recovery.api": ("basis_pursuit", "complete_matrix", "recover_low_rank", "robust_pca"),
    "._recovery.results": ("LowRankMatrix", "RobustSplit", "SparseSolution"),
    "._subspace.api": ("detect_sparse_vector", "sparse_basis", "sparsest_vector"),
    "._subspace.results": ("Detection", "SparseBasis", "SparseVector"),
    "._tensors.api": ("decompose_tensor", "tensor_pca"),
    "._tensors.results": ("Decomposition", "TensorComponent"),
    ".check": ("Certificate", "InputError", "Verdict"),
    ".io": ("read_matrix",),
    ".jobs.load": ("load",),
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
_MODULES = ("check", "estimators", "io", "models", "plot", "tl")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        value = getattr(import_module(_HOMES[name], __name__), name)
    elif name in _MODULES:
        value = import_module(f".{name}", __name__)
    elif name == "__version__":
        value = import_module("importlib.metadata").version(__name__)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])
