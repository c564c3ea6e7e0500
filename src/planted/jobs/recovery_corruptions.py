"""Robust PCA's list of corruptions: how it is saved, and how it is compared cell by cell."""

import numpy as np

from ..check import Certificate
from ..check.exports import gamma, norm_above, require
from ..check.recovery import SINGLE_LEVEL, Grid, doubtful_sizes, largest, proved_corrupt
from .kind import Record

MOST_CORRUPTIONS = 200_000
CORRUPTION_FIELDS = ("corrupt", "corrupt_rows", "corrupt_cols", "corrupt_values")


def listed_corruptions(sparse: np.ndarray) -> Record:
    """Their number, and the largest of them in order."""
    places = np.flatnonzero(sparse)
    listed = places[np.argsort(-np.abs(sparse.flat[places]), kind="stable")[:MOST_CORRUPTIONS]]
    rows, cols = np.divmod(listed, sparse.shape[1])
    values = places.size, rows.tolist(), cols.tolist(), sparse.flat[listed].tolist()
    return dict(zip(CORRUPTION_FIELDS, values, strict=True))


def checked_corruptions(
    given: Grid, grid: Grid, certificate: Certificate, record: Record
) -> Record:
    """The record's own fields, unless they are not what the certificate gives for the data.

    Their number is left out, and so unchecked, if the entries that are not listed fit badly.

    Args:
        grid: The `given` data less its outliers.
    """
    sparse, errors, surely, perhaps = _corruptions(given, grid, certificate)
    at = np.array([record["corrupt_rows"], record["corrupt_cols"]], np.intp)
    places = np.ravel_multi_index(tuple(at), grid.shape)
    values = np.array(record["corrupt_values"], np.float64)
    require(
        np.unique(places).size == places.size == min(record["corrupt"], MOST_CORRUPTIONS)
        and perhaps[places].all()
        and values.shape == places.shape
        and (np.abs(sparse[places] - values) <= errors[places]).all(),
        "the corruptions in result.json are not those of the certificate",
    )
    least_listed = np.abs(values).min() if places.size == MOST_CORRUPTIONS else -np.inf
    missed = surely & (np.abs(sparse) - errors > least_listed)
    missed[places] = False
    require(not missed.any(), "result.json leaves out a corruption")
    require(
        np.count_nonzero(surely) <= record["corrupt"] <= np.count_nonzero(perhaps),
        "the number of corruptions in result.json is not that of the certificate",
    )
    doubtful = places.size < MOST_CORRUPTIONS and _misses_others(grid, certificate, sparse, places)
    return {
        name: record[name] for name in CORRUPTION_FIELDS if not (doubtful and name == "corrupt")
    }


def _misses_others(
    grid: Grid, certificate: Certificate, sparse: np.ndarray, listed: np.ndarray
) -> bool:
    """Whether an exact fit misses the entries that are not listed by more than their rounding."""
    rest = np.ldexp(np.delete(sparse, listed), -grid.exponent)
    size = max(
        norm_above(certificate.arrays["s"].astype(np.float64)),
        norm_above(np.delete(grid.b, listed)),
    )
    return not certificate.claim["penalty"] and norm_above(rest) > 4 * grid.allowed_level * size


def _corruptions(given: Grid, grid: Grid, certificate: Certificate) -> tuple[np.ndarray, ...]:
    """The sparse part and its rounding errors, and which entries must and may be called corrupt."""
    claim = certificate.claim
    u, s, v = (certificate.arrays[name].astype(np.float64) for name in "usv")
    fitted = ((u * s) @ v.T).ravel()
    errors = 16 * gamma(s.size) * (((np.abs(u) * s) @ np.abs(v).T).ravel() + np.abs(grid.b))
    residual = grid.b - (fitted if grid.known is None else fitted * grid.known)
    sizes, knee = np.abs(residual), claim["lam"] * claim["penalty"]
    if claim["status"] == "proved":
        surely = perhaps = proved_corrupt(certificate.arrays["y"], claim["lam"])
    elif knee:
        surely, perhaps = sizes > knee + errors, sizes >= knee - errors
    else:
        scale = np.maximum(np.abs(grid.b), 2 * norm_above(s) / sizes.size**0.5)
        perhaps = sizes > grid.level / 2 * scale
        surely = sizes > 2 * grid.allowed_level * scale
        # In float32 data, the smallest corruptions cannot be told from the fit's own errors.
        # Faint components need not be orthonormal, but no row of true singular vectors exceeds 1.
        u, v = (x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1) for x in (u, v))
        for _ in range(3 if grid.allowed_level == SINGLE_LEVEL else 0):
            clean = sizes * ~surely
            limits = doubtful_sizes(u, v, largest(clean), norm_above(clean))
            surely &= sizes > 1.2 * np.add.outer(*limits).ravel()

    sparse = np.ldexp(residual - np.clip(residual, -knee, knee), grid.exponent)
    errors, at = np.ldexp(errors, grid.exponent), grid.outliers
    sparse[at] = given.given_b[at] - np.ldexp(fitted[at], grid.exponent)
    errors[at] += 1e-14 * np.abs(sparse[at])
    surely[at] = perhaps[at] = True
    return sparse, errors, surely, perhaps
