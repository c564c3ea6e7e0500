"""The fast way through a long table whose numbers a program wrote: Arrow types them as it splits.

Anything unusual makes it give up, and `body` then reads the table cell by cell.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .header import Head

_BLOCK_BYTES = 2**21


@dataclass(frozen=True)
class PlainColumns:
    """A table's columns as text. Those of numbers are split again only if they are asked for."""

    raw: bytes
    separator: str
    head: Head
    table: pa.Table

    @classmethod
    def read(cls, raw: bytes, separator: str, head: Head, mark: str) -> "PlainColumns | None":
        types = {
            str(j): pa.float64() if is_numeric else pa.string()
            for j, is_numeric in enumerate(head.numeric)
        }
        try:
            return cls(raw, separator, head, _read(raw, separator, head, types, mark))
        except pa.ArrowInvalid:
            return None

    def numbers(self, values: np.ndarray) -> None:
        """Write each column of numbers into its row of `values`."""
        for j in np.flatnonzero(self.head.numeric).tolist():
            pieces = [piece.to_numpy(zero_copy_only=False) for piece in self.table[j].chunks]
            np.concatenate(pieces, out=values[j])

    def __len__(self) -> int:
        return self.head.width

    def __getitem__(self, column: int) -> pa.ChunkedArray:
        return self._texts([column])[0] if self.head.numeric[column] else self.table[int(column)]

    def __iter__(self) -> Iterator[pa.ChunkedArray]:
        return iter(self._texts(list(range(len(self)))))

    def _texts(self, columns: list[int]) -> list[pa.ChunkedArray]:
        types = dict.fromkeys(map(str, columns), pa.string())
        return _read(self.raw, self.separator, self.head, types, "point").columns


def _read(raw: bytes, separator: str, head: Head, types: dict, mark: str) -> pa.Table:
    ending = raw[-16:]
    body = pa.py_buffer(raw)[: len(raw) - len(ending) + len(ending.rstrip(b"\r\n"))]
    return pa.csv.read_csv(
        pa.BufferReader(body),
        pa.csv.ReadOptions(
            block_size=_BLOCK_BYTES,
            skip_rows=head.start - 1,
            column_names=list(map(str, range(head.width))),
        ),
        pa.csv.ParseOptions(
            delimiter=separator, newlines_in_values=b'"' in raw, ignore_empty_lines=False
        ),
        pa.csv.ConvertOptions(
            check_utf8=False,
            column_types=types,
            include_columns=list(types),
            null_values=["NA", "null"],
            decimal_point="," if mark == "comma" else ".",
        ),
    )
