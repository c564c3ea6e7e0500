"""The CSV tables of pursuit, completion and robust PCA, from result.json alone."""

import numpy as np

from .kind import Record
from .tables import Labelled, Rows

SOLUTION, REFIT, CORRUPTIONS = "solution.csv", "refit.csv", "corruptions.csv"
COMPLETED, LOW_RANK = "completed.csv", "low_rank.csv"
FACTORS = ("singular_values.csv", "rows.csv", "columns.csv")
MOST_CELLS = 2**20


def nonzeros(record: Record) -> list[tuple[int, str | None, float]]:
    names = record["names"] or [None] * len(record["support"])
    return list(zip(record["support"], names, record["values"], strict=True))


def pursuit_tables(record: Record) -> dict[str, Rows]:
    solutions = {SOLUTION: record} | ({REFIT: record["refit"]} if "refit" in record else {})
    return {name: _solution(fields) for name, fields in solutions.items()}


def _solution(fields: Record) -> Rows:
    constant = [(None, "intercept", fields["intercept"])] if "intercept" in fields else []
    return [("index", "name", "value"), *nonzeros(fields), *constant]


def label(record: Record, side: str, index: int) -> str:
    names = record[f"{side}_names"]
    return names[index] if names else str(index)


def _lines(record: Record, side: str, factor: str) -> Rows:
    components = (f"component_{number}" for number in range(1, record["rank"] + 1))
    table: Rows = [("index", "name", "offset", "group", "thin", *components)]
    names, thin = record[f"{side}_names"], set(record[f"thin_{side}s"])
    for at, loadings in enumerate(record[factor]):
        facts = record[f"{side}_offsets"][at], record[f"{side}_groups"][at], at in thin
        table.append((at, names and names[at], *facts, *loadings))
    return table


def is_written_out(record: Record) -> bool:
    return len(record["U"]) * len(record["V"]) <= MOST_CELLS


def _matrix(record: Record) -> Labelled:
    """Summed term by term, without BLAS, so that every machine gets the same last digits."""
    values = np.add.outer(record["row_offsets"], record["col_offsets"])
    for s, u, v in zip(record["s"], np.array(record["U"]).T, np.array(record["V"]).T, strict=True):
        values += np.outer(s * u, v)
    values[np.not_equal.outer(record["row_groups"], record["col_groups"])] = np.nan
    height, width = values.shape
    rows = [label(record, "row", at) for at in range(height)]
    return Labelled(values, rows, [label(record, "col", at) for at in range(width)])


def _matrix_tables(record: Record, whole: str) -> dict[str, Rows | Labelled]:
    values: Rows = [("component", "singular_value"), *enumerate(record["s"], 1)]
    factors = values, _lines(record, "row", "U"), _lines(record, "col", "V")
    tables: dict[str, Rows | Labelled] = dict(zip(FACTORS, factors, strict=True))
    return tables | {whole: _matrix(record)} if is_written_out(record) else tables


def completion_tables(record: Record) -> dict[str, Rows | Labelled]:
    return _matrix_tables(record, COMPLETED)


def corruptions(record: Record) -> list[tuple[int, int, float]]:
    """The largest first."""
    return list(zip(*(record[f"corrupt_{f}"] for f in ("rows", "cols", "values")), strict=True))


def robust_tables(record: Record) -> dict[str, Rows | Labelled]:
    rows, cols = record["row_names"], record["col_names"]
    listed: Rows = [("row", "column", "row_name", "column_name", "value")]
    listed += [(i, j, rows and rows[i], cols and cols[j], x) for i, j, x in corruptions(record)]
    return _matrix_tables(record, LOW_RANK) | {CORRUPTIONS: listed}
