"""Sparse vectors and bases as saved results: fields, tables, and what a certificate fixes."""

from operator import getitem
from typing import Any

import numpy as np

from .._core.inputs import Table, as_chunked_table, names_at
from ..check import Certificate
from ..check.exports import ByRow, Rejected, padded, relative_gap, require
from . import subspace_report as report
from .kind import JobKind, Record, Solved, solver
from .tables import Rows

_COEFFICIENTS = "coefficients.csv"


def _entry_names(table: Table, null_space: bool) -> list[str] | None:
    return table.col_names if null_space else table.row_names


def _vector_entry(
    solved: Solved, vector: np.ndarray, support: np.ndarray, coefficients: Any, exact: bool
) -> Record:
    return {
        "exact": exact,
        "support": support.tolist(),
        "names": names_at(_entry_names(solved.data[0], solved.settings["null_space"]), support),
        "values": vector[support].tolist(),
        "coefficients": None if coefficients is None else coefficients.tolist(),
    }


def _space(solved: Solved, length: int, vectors: list[Record]) -> Record:
    names = None if solved.settings["null_space"] else solved.data[0].col_names
    return {"length": length, "rank": solved.result.rank, "col_names": names, "vectors": vectors}


def _vector_answer(solved: Solved) -> Record:
    found = solved.result
    entry = _vector_entry(solved, found.vector, found.support, found.coefficients, found.exact)
    vectors = [entry] if found.support.size else []
    return {"lower_bound": found.lower_bound, **_space(solved, found.vector.size, vectors)}


def _basis_answer(solved: Solved) -> Record:
    basis = solved.result
    combinations = [None] * basis.rank if basis.coefficients is None else basis.coefficients.T
    parts = zip(basis.vectors.T, combinations, basis.exact_vectors.tolist(), strict=True)
    vectors = [_vector_entry(solved, v, np.flatnonzero(v), c, exact) for v, c, exact in parts]
    return _space(solved, len(basis.vectors), vectors)


def _tables(record: Record) -> dict[str, Rows]:
    entries: Rows = [("vector", "index", "name", "value")]
    coefficients: Rows = [("vector", "column", "name", "coefficient")]
    for number, vector in enumerate(record["vectors"], 1):
        entries += [(number, *entry) for entry in report.entries(vector)]
        for index, value in enumerate(vector["coefficients"] or ()):
            name = record["col_names"] and record["col_names"][index]
            coefficients.append((number, index, name, value))
    if record["settings"]["null_space"]:
        return {"vectors.csv": entries}
    return {"vectors.csv": entries, _COEFFICIENTS: coefficients}


def _certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    claim, arrays, table = certificate.claim, certificate.arrays, data[0]
    require(
        certificate.problem == "subspace" and claim["has_vector"],
        "the certificate is not about a sparse vector",
    )
    require(len(record["vectors"]) == 1, "result.json does not hold exactly one vector")
    null_space, support, saved = claim["null_space"], arrays["support"], record["vectors"][0]
    _require_values(certificate, table, saved)
    vector: Record = {"exact": True, "support": support.tolist()}
    vector |= {name: saved[name] for name in ("values", "coefficients")}  # Checked above.
    # The same matrix in another format may have names where the first had none, or none.
    if (names := _entry_names(table, null_space)) and saved["names"]:
        vector["names"] = names_at(names, support)
    width, kept = table.values.shape[1], arrays["kept"].size
    fields = {
        "status": claim["status"],
        "gap": float(relative_gap(support.size, claim["lower_bound"])),
        "lower_bound": claim["lower_bound"],
        "length": table.values.shape[null_space],
        "rank": width - kept if null_space else kept,
        "vectors": [vector],
        "settings": {"null_space": null_space},
    }
    if table.col_names and record["col_names"]:
        fields["col_names"] = table.col_names
    return fields


def _require_values(certificate: Certificate, table: Table, saved: Record) -> None:
    """Entries come from cancellation, so they agree relative to their terms, not to themselves."""
    arrays = certificate.arrays
    scales = arrays["col_scales"] / arrays["col_scales"].max()
    if certificate.claim["null_space"]:
        values = sizes = arrays["coefficients"] * scales[arrays["support"]]
        pairs = {"values": (values, values)}
        require(saved["coefficients"] is None, "result.json has coefficients for a null space")
    else:
        x = padded(arrays["coefficients"], arrays["kept"], scales.size) * scales
        on_support = np.isin(np.arange(table.values.shape[0]), arrays["support"])
        rows = as_chunked_table(table).values.then(getitem, ByRow(on_support))
        values, sizes = rows.times(x), rows.then(abs).times(np.abs(x))
        pairs = {"values": (values, sizes), "coefficients": (x, x)}
    peak = values[np.abs(values).argmax()]
    # Entries that tie for the largest size leave the sign to rounding.
    sign = np.sign(saved["values"][np.abs(values).argmax()])
    unit = peak * sign * np.linalg.norm(values / peak)
    slack = 1e-9 + 1e-13 * np.abs(sizes / peak).max()
    for name, (true, terms) in pairs.items():
        errors = slack * np.abs(true / unit) + 1e-12 * np.abs(terms / unit) + 1e-300
        given = np.array(saved[name], np.float64)
        require(
            sign and given.shape == true.shape and (np.abs(given - true / unit) <= errors).all(),
            f"the vector's {name} in result.json are not those of the certificate",
        )


def _uncertified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    raise Rejected("a sparse basis has no certificate")


SPARSE_VECTOR = JobKind(
    name="sparse-vector",
    files=("vectors.csv", _COEFFICIENTS),
    solve=solver("sparsest_vector"),
    answer=_vector_answer,
    tables=_tables,
    certified=_certified,
    lead=report.vector_lead,
    summary=report.vector_summary,
    present=report.present_vector,
    takes_chunks=True,
)
SPARSE_BASIS = JobKind(
    name="sparse-basis",
    files=("vectors.csv", _COEFFICIENTS),
    solve=solver("sparse_basis"),
    answer=_basis_answer,
    tables=_tables,
    certified=_uncertified,
    lead=report.basis_lead,
    summary=report.basis_summary,
    present=report.present_basis,
)
