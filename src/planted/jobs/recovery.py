"""Pursuit, completion and robust PCA as saved results, and what their certificates fix."""

from typing import Any

import numpy as np

from .._core.inputs import Table, names_at
from .._core.progress import ProgressCallback
from .._data.problems import as_observations, for_problem
from .._recovery.groups import connected_groups
from ..check import Certificate
from ..check.exports import require
from ..check.recovery import Data, Entries, Grid, System, corrupt_count, largest
from . import recovery_report as report
from . import recovery_tables as tables
from .job import finite
from .kind import JobKind, Record, Settings, Solved, solver

MOST_CORRUPTIONS = 200_000
_LINE_FIELDS = ("offsets", "groups")
_UNCHECKED = {
    "noise": "the noise level",
    "unknown": "the number of unknown entries",
    **dict.fromkeys(("thin_rows", "thin_cols"), "which rows and columns are thin"),
    "corrupt": "the number of corruptions",
}


def _solve_robust(data: list[Table], settings: Settings, progress: ProgressCallback | None) -> Any:
    options = dict(settings)
    if image_shape := options.pop("image_shape", None):
        from ..plot._recovery import images_are_rows

        images_are_rows(data[0].values.shape, image_shape)  # which fails before the work is done
    return solver("robust_pca")(data, options, progress)


def _fit(result: Any) -> Record:
    return {"exact": result.exact, "noise": result.noise, "penalty": finite(result.penalty)}


def _claimed(certificate: Certificate, problem: str, data: Data) -> Record:
    require(certificate.problem == problem, f"the certificate is not about {problem}")
    claim = certificate.claim
    with np.errstate(over="ignore"):
        penalty = np.ldexp(float(claim["penalty"]), data.exponent + data.map_exponent)
    fields = {"exact": not claim["penalty"], "penalty": finite(penalty)}
    return {"status": claim["status"], "gap": float(claim["gap"]), **fields}


def _pursuit_answer(solved: Solved) -> Record:
    found = solved.result
    return _fit(found) | {
        "length": found.x.size,
        "support": found.support.tolist(),
        "names": found.names,
        "values": found.x[found.support].tolist(),
    }


def _pursuit_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    system, arrays = System(*for_problem("pursuit", tuple(data))), certificate.arrays
    fields = _claimed(certificate, "pursuit", system)
    values = np.ldexp(arrays["x"].astype(np.float64), system.exponent - system.map_exponent)
    fields |= {"length": system.shape[1], "support": arrays["support"].tolist()}
    # The same matrix in another format may have names where the first had none, or none.
    if data[0].col_names and record["names"]:
        fields["names"] = names_at(data[0].col_names, arrays["support"])
    return fields | {"values": values.tolist()}


def _matrix_answer(solved: Solved) -> Record:
    found = solved.result
    record = _fit(found) | {"rank": found.rank, "unknown": found.n_unknown}
    record |= {"s": found.s.tolist(), "U": found.U.tolist(), "V": found.Vt.T.tolist()}
    for side in ("row", "col"):
        record[f"{side}_names"] = getattr(found, f"{side}_names")
        record[f"thin_{side}s"] = getattr(found, f"thin_{side}s").tolist()
        record |= {f"{side}_{f}": getattr(found, f"{side}_{f}").tolist() for f in _LINE_FIELDS}
    return record


def _matrix_certified(
    certificate: Certificate, problem: str, data: Entries | Grid, table: Table, record: Record
) -> Record:
    fields, arrays = _claimed(certificate, problem, data), certificate.arrays
    fields |= {"rank": arrays["s"].size, "U": arrays["u"].tolist(), "V": arrays["v"].tolist()}
    fields["s"] = np.ldexp(arrays["s"].astype(np.float64), data.exponent).tolist()
    sides = ("row", "col"), data.shape, connected_groups(data), (table.row_names, table.col_names)
    for side, length, groups, names in zip(*sides, strict=True):
        offsets = arrays.get(f"{side}_offsets", np.zeros(length)).astype(np.float64)
        fields[f"{side}_offsets"] = np.ldexp(offsets, data.exponent).tolist()
        fields[f"{side}_groups"] = groups.tolist()
        if names and record[f"{side}_names"]:
            fields[f"{side}_names"] = names
    return fields


def _completion_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    return _matrix_certified(
        certificate, "completion", Entries(as_observations(data[0])), data[0], record
    )


def _robust_answer(solved: Solved) -> Record:
    sparse = solved.result.sparse
    places = np.flatnonzero(sparse)
    listed = places[np.argsort(-np.abs(sparse.flat[places]), kind="stable")[:MOST_CORRUPTIONS]]
    rows, cols = np.divmod(listed, sparse.shape[1])
    return _matrix_answer(solved) | {
        "lam": solved.result.lam,
        "corrupt": places.size,
        "corrupt_rows": rows.tolist(),
        "corrupt_cols": cols.tolist(),
        "corrupt_values": sparse.flat[listed].tolist(),
    }


def _robust_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    grid, claim, arrays = Grid(as_observations(data[0])), certificate.claim, certificate.arrays
    fields = _matrix_certified(certificate, "robust-pca", grid, data[0], record)
    fitted = grid.measure(arrays["u"] * arrays["s"].astype(np.float64), arrays["v"])
    residual, knee = grid.b - fitted, claim["lam"] * claim["penalty"]
    sparse = residual - np.clip(residual, -knee, knee)
    at = np.array([record["corrupt_rows"], record["corrupt_cols"]], np.intp)
    places = np.ravel_multi_index(tuple(at), grid.shape)
    values = np.ldexp(np.array(record["corrupt_values"], np.float64), -grid.exponent)
    # Entries come from cancellation, so they agree relative to the matrix, not to themselves.
    rounding = 1e-9 * largest(fitted) + 1e-12 * np.abs(values)
    require(
        (np.abs(sparse[places] - values) <= rounding).all()
        and np.unique(places).size == places.size == min(record["corrupt"], MOST_CORRUPTIONS),
        "the corruptions in result.json are not those of the certificate",
    )
    cut = np.abs(values).min() if places.size == MOST_CORRUPTIONS else 0
    require(
        largest(np.delete(sparse, places)) <= cut + 1000 * grid.level * largest(fitted),
        "result.json leaves out a corruption",
    )
    if claim["status"] == "proved":
        fields["corrupt"] = corrupt_count(arrays["y"], claim["lam"])
    checked = {f"corrupt_{f}": record[f"corrupt_{f}"] for f in ("rows", "cols", "values")}
    return fields | checked | {"lam": float(claim["lam"])}


PURSUIT = JobKind(
    name="pursuit",
    files=(tables.SOLUTION,),
    solve=solver("basis_pursuit"),
    answer=_pursuit_answer,
    tables=tables.pursuit_tables,
    certified=_pursuit_certified,
    unchecked=_UNCHECKED,
    lead=report.pursuit_lead,
    summary=report.pursuit_summary,
    present=report.present_pursuit,
)
COMPLETE = JobKind(
    name="complete",
    files=(*tables.FACTORS, tables.COMPLETED),
    solve=solver("complete_matrix"),
    answer=_matrix_answer,
    tables=tables.completion_tables,
    certified=_completion_certified,
    unchecked=_UNCHECKED,
    lead=report.matrix_lead,
    summary=report.matrix_summary,
    present=report.present_matrix,
)
ROBUST_PCA = JobKind(
    name="robust-pca",
    files=(*tables.FACTORS, tables.LOW_RANK, tables.CORRUPTIONS, report.FRAMES),
    solve=_solve_robust,
    answer=_robust_answer,
    tables=tables.robust_tables,
    certified=_robust_certified,
    unchecked=_UNCHECKED,
    lead=report.matrix_lead,
    summary=report.matrix_summary,
    present=report.present_robust,
)
