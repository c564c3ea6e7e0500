"""Runs every command with its defaults on real data, and verifies each result.

python .ci/real_data.py DATA [COMMAND...]

DATA is the folder of data sets that the benchmarks take. The tests' data is small and made up, so
it can miss a fault that only a real size or a real file shows.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from planted.cli import COMMANDS

# Each run's command, data files and options. A file is in DATA, unless `derive` writes it.
RUNS = [
    ("demo", "", ""),
    ("blocks", "pbmc/matrix.npz", "--weighting counts"),
    ("blocks", "golub/matrix.npy", ""),
    ("blocks", "tenx/filtered_feature_bc_matrix.h5", "--weighting counts"),
    ("prove", "frey/frey_rawface.mat", ""),
    ("apply", "golub/matrix.npy", ""),
    ("nmf", "swimmer/matrix.npy", "-k 16"),
    ("topics", "articles.csv", ""),
    ("sparse-vector", "tables/concrete.csv", ""),
    ("sparse-basis", "tables/concrete.csv", ""),
    ("pursuit", "genes.npy gene.npy", ""),
    ("complete", "proteomes/matrix.npy", ""),
    ("robust-pca", "frames.npy", ""),
    ("clique", "dimacs/brock200_2.clq", ""),
    ("clique", "swimmer/matrix.npy", "--bipartite"),
    ("clusters", "football/matrix.npy", "-k 12"),
    ("tensor", "moments.npy", ""),
]
NEVER_PROVED = {"sparse-basis", "apply", "nmf"}


def derive(data: Path, folder: Path) -> None:
    """Inputs for the commands that no data set fits as it is, or fits only slowly."""
    pd.read_csv(data / "bbc/articles.csv")[::8].to_csv(folder / "articles.csv", index=False)
    expression = np.load(data / "golub/matrix.npy")
    np.save(folder / "genes.npy", expression[:, 1:])
    np.save(folder / "gene.npy", expression[:, 0])
    np.save(folder / "frames.npy", np.load(data / "escalator/matrix.npy")[:60, ::4])
    wines = np.loadtxt(data / "tables/whitewines.csv", delimiter=",", skiprows=1)
    scores = (wines - wines.mean(axis=0)) / wines.std(axis=0)
    np.save(folder / "moments.npy", np.einsum("ni,nj,nk->ijk", scores, scores, scores) / len(wines))


def planted(*words: str | Path) -> dict:
    """What the command prints, if it succeeds."""
    line = [sys.executable, "-m", "planted", *map(str, words), "--json"]
    environment = os.environ | {"PLANTED_TRACEBACK": "1"}
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(f"{' '.join(line[2:])}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main(data: Path, commands: list[str]) -> None:
    if missing := set(COMMANDS) - {"verify", *(run[0] for run in RUNS)}:
        sys.exit(f"add a line to RUNS for {', '.join(sorted(missing))}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        derive(data, scratch)
        for number, (command, files, options) in enumerate(RUNS):
            if commands and command not in commands:
                continue
            start, folder = cpu_seconds(), scratch / str(number)
            paths = [(data if "/" in file else scratch) / file for file in files.split()]
            if command == "prove":
                planted("blocks", *paths, "--no-prove", "-o", folder)
                result = planted(command, *paths, folder)
            elif command == "apply":
                planted("blocks", *paths, "--no-prove", "-o", folder)
                result = planted(command, folder, *paths)
            else:
                result = planted(command, *paths, *options.split(), "-o", folder)
            if command not in NEVER_PROVED:
                # The demo saves its data with its result.
                planted("verify", *(paths or [folder / result["inputs"][0]["name"]]), folder)
            spent, status = cpu_seconds() - start, result.get("status", "")
            print(f"{spent:5.1f} CPU s  {status:8}  {command} {files} {options}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
