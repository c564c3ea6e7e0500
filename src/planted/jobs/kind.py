"""What the shared machinery needs to know about a kind of result."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, TypeAlias

from .._core.inputs import Table
from .._core.progress import ProgressCallback
from .._core.result import Status
from ..check import Certificate
from ..check.exports import Rejected
from ..report import Listing, Picture, Section
from . import sources
from .tables import Labelled, Rows

KINDS = {
    "blocks": "blocks:BLOCKS",
    "topics": "topics:TOPICS",
    "labels": "apply:APPLIED",
    "factors": "nmf:NMF",
    "sparse-vector": "subspace:SPARSE_VECTOR",
    "sparse-basis": "subspace:SPARSE_BASIS",
    "pursuit": "recovery:PURSUIT",
    "complete": "recovery:COMPLETE",
    "robust-pca": "recovery:ROBUST_PCA",
    "clique": "graphs:CLIQUE",
    "biclique": "graphs:BICLIQUE",
    "clusters": "graphs:CLUSTERS",
    "tensor": "tensors:TENSOR",
    "decomposition": "tensors:DECOMPOSITION",
}

Record: TypeAlias = dict[str, Any]
"""The contents of result.json: the shared fields, and beside them the kind's own."""

Settings: TypeAlias = dict[str, Any]
Solver: TypeAlias = Callable[[list[Table], Settings, ProgressCallback | None], Any]


@dataclass(frozen=True)
class Solved:
    """A library call's result, with the data and the settings that it was given.

    `cache` is for what its kind works out from the data once, and uses twice.
    """

    data: list[Table]
    settings: Settings
    result: Any
    cache: dict[str, Any] = field(default_factory=dict)


class Estimate:
    """A result of a kind that has no proofs."""

    status, gap, certificate = Status.UNPROVED, math.inf, None


def _never_certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    raise Rejected("no certificate covers this kind of result")


@dataclass(frozen=True)
class Presentation:
    """A report's own sections, and any pictures to save beside it as PNG files, by file name.

    The `opening` comes before the kind's summary, and the `sections` after it.
    """

    sections: list[Section]
    pictures: dict[str, Picture] = field(default_factory=dict)
    opening: list[Section] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class JobKind:
    """A kind of result.

    Attributes:
        name: Its key in `KINDS`, stored in result.json.
        version: That of its result.json. The earlier ones still open.
        files: Every other file that it can write.
        solve: Makes the library call, with a progress callback.
        answer: The kind's own fields of result.json.
        tables: The CSV tables, by file name. They are made from result.json alone, so that
            `verify` can make them again.
        extras: The contents of other files, by name. `verify` lists them as not checked.
        certified: What an accepted certificate and the data say that result.json must hold,
            `status` and `gap` included. The verdict lists every other field as not checked.
        unchecked: What the verdict calls those other fields, by key. Each estimate has a line.
        lead: The answer in a sentence or two.
        summary: The short table for the terminal and the report.
        details: Any further tables for both. They end the one, and open the other.
        present: The rest of the report.
        certificate: The certificate to save.
        reader: The reader that its entries in result.json name.
        read_again: Reads a data file for `verify`, as `sources.read_again` does.
        takes_chunks: Whether `verify` may leave the data on disk or on a cluster.
    """

    name: str
    version: int = 1
    files: tuple[str, ...]
    solve: Solver
    answer: Callable[[Solved], Record]
    tables: Callable[[Record], Mapping[str, Rows | Labelled]] = lambda record: {}
    extras: Callable[[Solved, Record], dict[str, bytes]] = lambda solved, record: {}
    certified: Callable[[Certificate, list[Table], Record], Record] = _never_certified
    unchecked: Mapping[str, str] = field(default_factory=dict)
    lead: Callable[[Record], str]
    summary: Callable[[Record], Listing]
    details: Callable[[Record], list[Listing]] = lambda record: []
    present: Callable[[Solved, Record], Presentation] = lambda solved, record: Presentation([])
    certificate: Callable[[Any], Certificate | None] = lambda result: result.certificate
    reader: str = "matrix"
    read_again: Callable[..., Table] = sources.read_again
    takes_chunks: bool = False


def kind_named(name: str) -> JobKind:
    return resolve_name(f"{__package__}.{KINDS[name]}")


def solver(name: str) -> Solver:
    """Calls the public function. It is imported only then, so `verify` never waits for Numba."""
    return lambda data, settings, progress: resolve_name(f"planted:{name}")(
        *data, progress=progress, **settings
    )
