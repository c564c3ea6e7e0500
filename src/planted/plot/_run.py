"""A run of blocks to draw, from a result or from an AnnData that holds one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .._blocks.results import Block, Blocks
from .._core.inputs import MatrixLike
from ..check import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Found: TypeAlias = Block | Sequence[Block]
Data: TypeAlias = "MatrixLike | AnnData"


class Run(NamedTuple):
    """`k` is the number of groups that an AnnData's labels were made with."""

    found: Found
    weighting: str | None
    k: int | None = None

    @property
    def whole(self) -> Blocks:
        if not isinstance(self.found, Blocks):
            raise InputError("groups need all that find_blocks or planted.load returned")
        return self.found


def run_of(source: Any, key: str = "blocks") -> Run:
    if hasattr(source, "uns"):
        from ..tl._stored import stored_blocks

        found, params = stored_blocks(source, key), source.uns[key]["params"]
        return Run(found, params.get("weighting"), params.get("n_groups"))
    if not isinstance(source, Block | Sequence) or isinstance(source, str):
        raise InputError("give the blocks, as find_blocks or planted.load returns them, or adata")
    if isinstance(source, Blocks) and source.has_labels:
        return Run(source, source._fitted.projection.weighting.name)
    return Run(source, None)


def data_and_run(A: Any, result: Found | None, key: str) -> tuple[MatrixLike, Run]:
    if result is not None:
        return A, run_of(result)
    if not hasattr(A, "uns"):
        raise InputError("give the matrix and its blocks, or an AnnData that tl.blocks has run on")
    from ..tl._stored import stored_table

    return stored_table(A, key), run_of(A, key)
