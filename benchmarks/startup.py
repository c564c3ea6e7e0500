"""Times `planted --help` against `python -c "import numpy"`, and the first-ever call.

python benchmarks/startup.py
"""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np

PLANTED = Path(sysconfig.get_path("scripts")) / "planted"
REPEATS = 11


def seconds(command, **options):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - start


def main():
    commands = [sys.executable, "-c", "import numpy"], [PLANTED, "--help"]
    runs = [[seconds(command) for command in commands] for _ in range(REPEATS)]
    numpy, ours = map(statistics.median, zip(*runs, strict=True))
    print(f"import numpy {numpy:.3f} s, planted --help {ours:.3f} s: {ours / numpy:.1f}x")

    with tempfile.TemporaryDirectory() as folder:
        values = np.random.default_rng(0).random((100, 100))
        values[:10, :10] += 2
        np.save(Path(folder) / "matrix.npy", values)
        command = [PLANTED, "blocks", "matrix.npy", "-k", "1", "--theta", "0.1"]
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": folder}
        for call in ("first", "second"):
            print(f"{call} planted blocks: {seconds(command, cwd=folder, env=empty_cache):.1f} s")


if __name__ == "__main__":
    main()
