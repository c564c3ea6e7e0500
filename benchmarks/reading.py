"""Times `read_matrix` beside the fastest installable reader of each format.

Each peer is told the layout, and its time includes getting the matrix and the names.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars
import scipy.io
import scipy.sparse as sp
import zarr
from harness import chosen, duration, header, main, ratio, row, timed

import planted

RNG = np.random.default_rng(7)


def frame(shape, counts=False):
    values = RNG.poisson(3, shape) if counts else RNG.random(shape)
    names = ([f"{side}{at}" for at in range(n)] for side, n in zip("rc", shape, strict=True))
    return pd.DataFrame(values, *names).rename_axis("id")


def cells():
    matrix = sp.random_array((20_000, 2000), density=0.05, format="csr", rng=RNG)
    matrix.data = np.ceil(9 * matrix.data)
    return matrix


def from_polars(read, path, **options):
    table = read(path, **options)
    return table.drop("id").to_numpy(), table["id"].to_list(), table.columns


def from_pandas(read, path, **options):
    table = read(path, **options)
    return table.to_numpy(), table.index.tolist(), table.columns.tolist()


def csv_case(shape, counts=False, comma=False):
    marks = {"sep": ";", "decimal": ","} if comma else {}
    for_polars = {"separator": ";", "decimal_comma": True} if comma else {}
    peers = {
        "Polars": partial(from_polars, polars.read_csv, **for_polars),
        "pandas": partial(from_pandas, pd.read_csv, index_col=0, **marks),
    }
    return (
        "a.csv",
        lambda path: frame(shape, counts).round(4 if comma else 17).to_csv(path, **marks),
        peers,
    )


def annotated():
    return anndata.AnnData(sp.csr_matrix(cells(), dtype=np.float32))


MARKET = {"SciPy": lambda path: scipy.io.mmread(path, spmatrix=False).tocsr()}
CASES = {
    "CSV, 100 × 20": csv_case((100, 20)),
    "CSV, 200 × 10,000 counts": csv_case((200, 10_000), counts=True),
    "CSV, 200 × 10,000 floats": csv_case((200, 10_000)),
    "CSV, 100,000 × 20 counts": csv_case((100_000, 20), counts=True),
    "CSV, 100,000 × 20 floats": csv_case((100_000, 20)),
    "CSV, 100,000 × 20, decimal commas": csv_case((100_000, 20), comma=True),
    "Parquet, 100,000 × 20": (
        "a.parquet",
        lambda path: frame((100_000, 20)).to_parquet(path),
        {
            "Polars": partial(from_polars, polars.read_parquet),
            "pandas": partial(from_pandas, pd.read_parquet),
        },
    ),
    "Excel, 2000 × 50": (
        "a.xlsx",
        lambda path: frame((2000, 50)).to_excel(path),
        {"pandas, calamine": partial(from_pandas, pd.read_excel, index_col=0, engine="calamine")},
    ),
    "MatrixMarket, 2e6 entries": ("a.mtx", lambda path: scipy.io.mmwrite(path, cells()), MARKET),
    ".npy, 10,000 × 2000": (
        "a.npy",
        lambda path: np.save(path, RNG.random((10_000, 2000))),
        {"NumPy": np.load},
    ),
    "Zarr, 5000 × 2000": (
        "a.zarr",
        lambda path: zarr.create_array(path, data=RNG.random((5000, 2000))),
        {"Zarr": zarr.load},
    ),
    ".h5ad, 2e6 entries": (
        "a.h5ad",
        lambda path: annotated().write_h5ad(path),
        {"AnnData": anndata.read_h5ad},
    ),
}


def readers(options):
    header("File", "`read_matrix`", "Fastest peer", "Speed-up", "Other peer")
    for case in chosen(options, CASES):
        name, write, peers = CASES[case]
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            write(path := Path(folder) / name)
            # Interleaved, since whoever runs first pays for memory that was never touched.
            everyone = planted.read_matrix, *peers.values()
            rounds = [[timed(read, path)[0] for read in everyone] for _ in range(5)]
        ours, *theirs = np.median(rounds, axis=0)
        times = sorted(zip(theirs, peers, strict=True))
        best, *others = (f"{duration(seconds)} ({peer})" for seconds, peer in times)
        row(case, duration(ours), best, ratio(times[0][0], ours), *others or [""])


if __name__ == "__main__":
    main(__doc__, [readers])
