"""Parquet and Feather: tables whose columns have types, and which may carry a pandas index."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._core.inputs import Table
from ..check import InputError
from .files import quoted
from .limits import check_expansion
from .names import expanded
from .options import ReadOptions
from .tables import interpret
from .tables.grid import Grid
from .tables.numbers import Kind, parse_columns

_UNNAMED = re.compile(r"^__(?:index_level_\d+|null_dask_index)__$")


def read_parquet(path: Path, options: ReadOptions) -> Table:
    table, keys = load_parquet(path)
    return _interpreted(table, options, keys)


def load_parquet(path: Path) -> tuple[pa.Table, list[str]]:
    """A file or a folder of parts, and the columns by which the folder is partitioned."""
    import pyarrow.dataset

    files = parts_of(path) if path.is_dir() else [path]
    folder = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
    dataset = pyarrow.dataset.dataset(list(map(str, files)), format="parquet", **folder)
    cells = dataset.count_rows() * len(dataset.schema)
    check_expansion(8 * cells, sum(file.stat().st_size for file in files))
    keys = dataset.partitioning.schema.names if folder and files[0].parent != path else []
    return dataset.to_table() if folder else _read_file(path), keys


def _read_file(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        return file.read()


def parts_of(folder: Path) -> list[Path]:
    """The files that Spark or Dask wrote for one table, in order: part 2 comes before part 10."""
    files = [*folder.glob("*.parquet")] or [*folder.glob("*=*/**/*.parquet")]
    return sorted(
        (file for file in files if file.name[0] not in "._"),
        key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)),
    )


def read_feather(path: Path, options: ReadOptions) -> Table:
    from pyarrow import feather

    return _interpreted(feather.read_table(path), options, [])


def _interpreted(table: pa.Table, options: ReadOptions, partition_keys: list[str]) -> Table:
    described = table.schema.pandas_metadata or {}
    # pandas stores a DataFrame's index last, or as a description if it is a range.
    stored = [name for name in described.get("index_columns", []) if isinstance(name, str)]
    levels = {name: table[name] for name in stored}
    if described and not options.legacy:
        levels = _pandas_index(table, stored)
    columns = [*levels.items(), *_flattened(table, stored, options)]
    vectors = {field.name for field in table.schema if pa.types.is_nested(field.type)}
    patterns = [f"{name}[*]" if name in vectors else name for name in options.columns]
    options = replace(options, columns=tuple(patterns))
    header = [_UNNAMED.sub("", name) for name, _ in columns]

    values = np.full((len(columns), table.num_rows), np.nan)
    kinds = np.empty(values.shape, np.int8)
    for j, (_, column) in enumerate(columns):
        if _is_number(column.type):
            values[j] = column.cast(pa.float64(), safe=False).to_numpy()
            kinds[j] = np.where(np.isnan(values[j]), Kind.MISSING, Kind.NUMBER)
        else:
            text = column.cast(pa.string()).fill_null("")
            values[j], kinds[j], _ = parse_columns([text], options.decimal, semicolons=False)
    lines = np.arange(1, table.num_rows + 1)
    grid = Grid(header, [column for _, column in columns], values, kinds, lines)
    if not options.legacy:
        labels = {
            c["name"]
            for c in described.get("columns", [])
            if c["pandas_type"] == "categorical" or c["numpy_type"].startswith("period")
        }
        categories = [j for j, name in enumerate(header) if name in {*labels, *partition_keys}]
        grid = replace(grid, index=tuple(range(len(levels))), categories=tuple(categories))
    elif levels and options.row_names is None:
        options = replace(options, row_names=True)
    return interpret(grid, options, notes=[])


def _pandas_index(table: pa.Table, stored: list[str]) -> dict[str, pa.ChunkedArray]:
    """Each level as pandas shows it: a period, for one, is stored as a count of months."""
    import pandas as pd

    index = table.select(stored).to_pandas().index
    if not stored and index.name is None and index.equals(pd.RangeIndex(len(index))):
        return {}
    if len(index) != table.num_rows or (stored == ["__null_dask_index__"] and index.dtype == int):
        return {}
    names = stored or [str(index.name or "")]
    return {
        name: pa.chunked_array([index.get_level_values(level).astype(str).tolist()], pa.string())
        for level, name in enumerate(names)
    }


def _flattened(
    table: pa.Table, index: list[str], options: ReadOptions
) -> list[tuple[str, pa.ChunkedArray]]:
    """The other columns. One of vectors becomes several, if it is plainly the data."""
    columns = [
        pair for pair in zip(table.column_names, table.columns, strict=True) if pair[0] not in index
    ]
    dropped, chosen = (expanded(p, table.column_names) for p in (options.drop, options.columns))
    unwanted = {name for name, _ in columns if name in dropped or (chosen and name not in chosen)}
    numeric = [
        name
        for name, column in columns
        if name not in unwanted and (_is_number(column.type) or pa.types.is_nested(column.type))
    ]
    flat = []
    for name, column in columns:
        if not pa.types.is_nested(column.type):
            flat.append((name, column))
        elif name in unwanted:
            flat.append((name, pa.chunked_array([pa.nulls(len(column), pa.string())])))
        elif (width := _vector_length(column)) and (chosen or numeric == [name]):
            flat += [(f"{name}[{k}]", pc.list_element(column, k)) for k in range(width)]
        else:
            choice = f", or --columns {quoted(name)} to read only it" * bool(width)
            raise InputError(
                f"column {quoted(name)} holds lists; give --drop {quoted(name)}{choice}"
            )
    return flat


def _vector_length(column: pa.ChunkedArray) -> int:
    """The length of its lists, if they all have the same and hold numbers; and else 0."""
    if not _is_number(getattr(column.type, "value_type", pa.null())):
        return 0
    lengths = pc.list_value_length(column).unique().to_pylist()
    return (lengths[0] or 0) if len(lengths) == 1 else 0


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
