"""Times `read_matrix` against `pandas.read_csv` on wide and tall CSV files.

python benchmarks/reading.py
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import planted

SHAPES = ((200, 20_000), (200_000, 20))
REPEATS = 3


def write(path, values, decimal):
    spelling = str.maketrans(",.", ";,") if decimal == "," else {}
    with path.open("w") as file:
        file.write(f"id,{','.join(f'c{j}' for j in range(values.shape[1]))}\n".translate(spelling))
        for index, row in enumerate(values.tolist()):
            file.write(f"r{index},{','.join(map(repr, row))}\n".translate(spelling))


def seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def readers(decimal):
    options = {"index_col": 0, "sep": ";" if decimal == "," else ",", "decimal": decimal}
    # Only round_trip gives the nearest float64, as read_matrix does.
    exact = partial(pd.read_csv, **options, float_precision="round_trip")
    return planted.read_matrix, partial(pd.read_csv, **options), exact


def main():
    rng = np.random.default_rng(0)
    print(f"pandas {pd.__version__}; seconds, the best of {REPEATS} interleaved runs")
    print("file | planted | pandas | pandas, exact | ratio | ratio to exact")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matrix.csv"
        for shape in SHAPES:
            for kind, values, decimal in (
                ("counts", rng.poisson(3, shape), "."),
                ("floats", rng.random(shape), "."),
                ("4 decimals after a comma", rng.random(shape).round(4), ","),
            ):
                write(path, values, decimal)
                assert np.array_equal(planted.read_matrix(path).values, values)
                runs = [[seconds(read, path) for read in readers(decimal)] for _ in range(REPEATS)]
                ours, *peers = np.min(runs, axis=0)
                figures = (f"{x:.2f}" for x in (ours, *peers, *(ours / peer for peer in peers)))
                print(f"{shape[0]:,} x {shape[1]:,}, {kind}", *figures, sep=" | ")


if __name__ == "__main__":
    main()
