"""The batches of a file's rows, for `--batch`."""

from dataclasses import dataclass
from pathlib import Path

from .._core.inputs import Table
from ..check import InputError
from ..io.files import listed, read_lines, reading, suffix
from ..io.names import names_in, numbered


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InBatches(Table):
    """A table with a number for each row's batch."""

    batches: list[int]


def batches_of(table: Table) -> list[int] | None:
    return table.batches if isinstance(table, InBatches) else None


def read_batches(given: str, data: Path, rows: int) -> list[int]:
    """A number for each row's batch, from a file with a line for each or a column of `obs`."""
    if (file := Path(given)).is_file():
        with reading(file, "a list of batches"):
            labels = names_in(file, read_lines(file, "utf-8"), rows, [])
    elif suffix(data) == ".h5ad":
        with reading(data, "AnnData"):
            labels = _in_obs(data, given)
    else:
        raise InputError(f"--batch {given} is not a file; give one with a line for each row")
    if len(labels) != rows:
        raise InputError(f"--batch {given} has {len(labels):,} labels for {rows:,} rows")
    if not all(labels):
        raise InputError(f"--batch {given} has no label for row {labels.index('') + 1}")
    return numbered(labels)[1].tolist()


def _in_obs(data: Path, column: str) -> list[str]:
    import h5py
    from anndata.io import read_elem

    with h5py.File(data) as file:
        obs = read_elem(file["obs"])
    if column not in obs:
        raise InputError(f"--batch {column} is neither a file nor in obs: {listed(list(obs))}")
    return obs[column].astype("string").fillna("").tolist()
