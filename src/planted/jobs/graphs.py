"""Cliques, bicliques and clusters as saved results: fields, tables, and what a proof fixes."""

import numpy as np

from .._core.inputs import Table, names_at
from .._data.adapters import as_stored
from ..check import Certificate
from ..check.exports import relative_gap, require
from . import graphs_report as report
from .job import finite
from .kind import JobKind, Record, Solved, solver
from .tables import Rows


def _claimed(certificate: Certificate, problem: str, objective: float) -> Record:
    require(certificate.problem == problem, f"the certificate's problem is not {problem!r}")
    status, bound = certificate.claim["status"], certificate.claim["upper_bound"]
    gap = 0.0 if status == "proved" else float(relative_gap(objective, bound))
    return {"status": status, "gap": gap, "upper_bound": float(bound)}


def _named(key: str, names: list[str] | None, indices: np.ndarray, record: Record) -> Record:
    """The same matrix in another format may have names where the first had none, or none."""
    return {key: names_at(names, indices)} if names and record[key] else {}


def _bound(solved: Solved) -> Record:
    bound = solved.result.upper_bound
    return {"upper_bound": bound if finite(bound) is not None else None}


def _clique_answer(solved: Solved) -> Record:
    return _bound(solved) | {"nodes": solved.result.indices.tolist(), "names": solved.result.names}


def _clique_tables(record: Record) -> dict[str, Rows]:
    return {"nodes.csv": [("index", "name"), *report.members(record["nodes"], record["names"])]}


def _clique_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    nodes = certificate.arrays.get("nodes", np.empty(0))
    fields = _claimed(certificate, "clique", nodes.size) | {"nodes": nodes.tolist()}
    return fields | _named("names", data[0].row_names, nodes, record)


def _biclique_answer(solved: Solved) -> Record:
    found = solved.result
    sides = {"rows": found.row_indices.tolist(), "cols": found.col_indices.tolist()}
    return _bound(solved) | sides | {"row_names": found.row_names, "col_names": found.col_names}


def _biclique_tables(record: Record) -> dict[str, Rows]:
    return {
        file: [("index", "name"), *report.members(record[f"{side}s"], record[f"{side}_names"])]
        for file, side in (("rows.csv", "row"), ("columns.csv", "col"))
    }


def _biclique_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    rows, cols = (certificate.arrays.get(side, np.empty(0)) for side in ("rows", "cols"))
    least = {name: side for name, side in certificate.claim.items() if name.startswith("min_")}
    return (
        _claimed(certificate, "biclique", rows.size * cols.size)
        | {"rows": rows.tolist(), "cols": cols.tolist()}
        | ({"settings": least} if least else {})
        | _named("row_names", data[0].row_names, rows, record)
        | _named("col_names", data[0].col_names, cols, record)
    )


def _clusters_answer(solved: Solved) -> Record:
    found = solved.result
    return _bound(solved) | {
        "objective": found.objective,
        "densities": found.densities.tolist(),
        "labels": found.labels.tolist(),
        "names": found.names,
    }


def _clusters_tables(record: Record) -> dict[str, Rows]:
    clusters: Rows = [("cluster", "nodes", "density")]
    nodes: Rows = [("cluster", "index", "name")]
    for label, group in enumerate(report.cluster_members(record)):
        clusters.append((label, len(group), record["densities"][label]))
        nodes += [(label, *member) for member in group]
    tables = {"clusters.csv": clusters, "nodes.csv": nodes}
    if record["version"] == 1:
        return tables
    # Programs rely on `cluster` from 0, so the number that people see is a column of its own.
    return {
        name: [(*headings, "number"), *((*line, int(line[0] or 0) + 1) for line in lines)]
        for name, (headings, *lines) in tables.items()
    }


def _clusters_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    fields = _claimed(certificate, "clusters", certificate.claim.get("objective", 0))
    labels, matrix = certificate.arrays["labels"].astype(np.int64), as_stored(data[0])
    groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    inner = [matrix[nodes][:, nodes] for nodes in groups]
    densities = np.array([weights.sum() / weights.shape[0] for weights in inner])
    # Weights of both signs cancel, so a density agrees relative to its weights, not to itself.
    slack = np.array([1e-11 * abs(weights).sum() / weights.shape[0] for weights in inner])
    saved = np.array([*record["densities"], record["objective"]], np.float64)
    require(
        saved.size == densities.size + 1
        and (np.abs(saved - [*densities, densities.sum()]) <= [*slack, slack.sum()]).all(),
        "the densities in result.json are not those of the certificate's clusters",
    )
    fields |= {name: record[name] for name in ("densities", "objective")}  # Checked above.
    fields |= {"labels": labels.tolist(), "settings": {"k": len(groups)}}
    return fields | _named("names", data[0].row_names, np.arange(labels.size), record)


CLIQUE = JobKind(
    name="clique",
    files=("nodes.csv",),
    solve=solver("find_clique"),
    answer=_clique_answer,
    tables=_clique_tables,
    certified=_clique_certified,
    lead=report.clique_lead,
    summary=report.clique_summary,
    present=report.present_clique,
)
BICLIQUE = JobKind(
    name="biclique",
    files=("rows.csv", "columns.csv"),
    solve=solver("find_biclique"),
    answer=_biclique_answer,
    tables=_biclique_tables,
    certified=_biclique_certified,
    lead=report.biclique_lead,
    summary=report.biclique_summary,
    present=report.present_biclique,
)
CLUSTERS = JobKind(
    name="clusters",
    version=2,
    files=("clusters.csv", "nodes.csv"),
    solve=solver("find_clusters"),
    answer=_clusters_answer,
    tables=_clusters_tables,
    certified=_clusters_certified,
    lead=report.clusters_lead,
    summary=report.clusters_summary,
    present=report.present_clusters,
)
