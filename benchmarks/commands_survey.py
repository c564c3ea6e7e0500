"""Times every command as a whole process, beside a Python script that makes the same call."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from harness import chosen, duration, header, main, row, timed

from planted import models

PLANTED = Path(sysconfig.get_path("scripts")) / "planted"
SEED = 41


@dataclass(frozen=True)
class Case:
    """`make` gives the data for a shape, and `call` takes it as `a` and perhaps `b`."""

    options: str
    call: str
    make: object
    shapes: tuple


def texts(count, words):
    rng = np.random.default_rng(SEED)
    vocabulary = np.array(["".join(w) for w in rng.choice(list("abcdefghij"), (words, 7))])
    own = [rng.integers(20, size=25) + 20 * (at % 5) for at in range(count)]
    return "\n".join(" ".join(vocabulary[[*o, *rng.integers(words, size=50)]]) for o in own)


def one(model, *arguments, **options):
    return (model(*arguments, **options, rng=SEED)[0],)


CASES = {
    "blocks": Case(
        "-k 5",
        "find_blocks(a, 5)",
        lambda m, n: one(models.planted_blocks, (m, n), (m // 12, n // 12), 5, strength=2),
        ((120, 96), (3000, 1200)),
    ),
    "topics": Case(
        "-k 5",
        "find_blocks(a, 5, weighting='tfidf')",
        lambda count, words: (texts(count, words),),
        ((100, 500), (5000, 8000)),
    ),
    "sparse-vector": Case(
        "",
        "sparsest_vector(a)",
        partial(one, models.planted_subspace, density=0.05),
        ((200, 5), (20_000, 50)),
    ),
    "sparse-basis": Case(
        "",
        "sparse_basis(a)",
        lambda n, d: one(models.planted_subspace, n, d, n_sparse=d),
        ((200, 5), (10_000, 30)),
    ),
    "pursuit": Case(
        "",
        "basis_pursuit(a, b)",
        lambda m, n: models.planted_signal((m, n), m // 10, rng=SEED)[:2],
        ((40, 100), (1000, 4000)),
    ),
    "complete": Case(
        "",
        "complete_matrix(a)",
        lambda m, n: one(models.planted_completion, (m, n), 3, 8),
        ((70, 60), (1200, 800)),
    ),
    "robust-pca": Case(
        "",
        "robust_pca(a)",
        lambda m, n: one(models.planted_corruption, (m, n), 3, 0.05),
        ((70, 60), (1000, 600)),
    ),
    "clique": Case(
        "",
        "find_clique(a)",
        lambda n: one(models.planted_clique, n, int(3 * n**0.5)),
        ((60,), (1500,)),
    ),
    "clusters": Case(
        "-k 3",
        "find_clusters(a, 3)",
        lambda n: one(models.planted_clusters, n, 3),
        ((60,), (1200,)),
    ),
    "tensor": Case(
        "", "tensor_pca(a)", lambda d: one(models.planted_spike, d, 3 * d), ((10,), (120,))
    ),
}


def saved(data, stem):
    """The file's name, and the Python expression that loads it."""
    if isinstance(data, str):
        Path(f"{stem}.txt").write_text(data)
        return f"{stem}.txt", f"planted.io.read_texts('{stem}.txt')"
    if sp.issparse(data):
        sp.save_npz(f"{stem}.npz", data, compressed=False)
        return f"{stem}.npz", f"scipy.sparse.load_npz('{stem}.npz')"
    np.save(stem, data)
    return f"{stem}.npy", f"numpy.load('{stem}.npy')"


def seconds(*words, repeats=1, **environment):
    """The best time, or None if the command has nothing to do."""
    run = partial(subprocess.run, words, capture_output=True, env=os.environ | environment)
    runs = [timed(run) for _ in range(repeats)]
    if b"nothing to recheck" in runs[0][1].stderr:
        return None
    assert not runs[0][1].returncode, runs[0][1].stderr.decode()
    return min(time for time, _ in runs)


def each_case(options, sizes):
    """Yields each case's name, shape, files, and its lines for the shell and for Python."""
    for name in chosen(options, CASES):
        case = CASES[name]
        for shape in case.shapes[:sizes]:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                files, loads = zip(*map(saved, case.make(*shape), "ab"), strict=True)
                script = "import numpy, scipy.sparse, planted\n"
                script += "".join(f"{x} = {load}\n" for x, load in zip("ab", loads, strict=False))
                python = sys.executable, "-c", f"{script}planted.{case.call}"
                command = PLANTED, name, *files, *case.options.split()
                yield f"`{name}`", " × ".join(f"{side:,}" for side in shape), files, command, python


def warm(options):
    header("Command", "Size", "Python", "Command", "Ratio", "With `-o`", "`verify`")
    for name, shape, files, command, python in each_case(options, 2):
        plain = seconds(*command, repeats=2)
        peer, saving = seconds(*python, repeats=2), seconds(*command, "-o", "out")
        checking = seconds(PLANTED, "verify", *files, "out")
        cells = duration(peer), duration(plain), f"{plain / peer:.2f}", duration(saving)
        row(name, shape, *cells, duration(checking) if checking else "no proof")


def cold(options):
    header("Command", "Size", "Python", "Command")
    for name, shape, _, command, python in each_case(options, 1):
        lines = {"python": python, "command": command}
        times = [seconds(*words, NUMBA_CACHE_DIR=cache) for cache, words in lines.items()]
        row(name, shape, *map(duration, times))


def start(options):
    header("Process", "Time")
    row(
        "`python -c 'import numpy'`",
        duration(seconds(sys.executable, "-c", "import numpy", repeats=5)),
    )
    row("`planted --help`", duration(seconds(PLANTED, "--help", repeats=5)))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        row("`planted demo`", duration(seconds(PLANTED, "demo", repeats=2)))


def chunks(options):
    """A child starts with its parent's peak memory, so the file is written in pieces."""
    header("`--memory`", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rng, shape = np.random.default_rng(SEED), (40_000, 2500)
        with Path("a.npy").open("wb") as file:
            description = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, description)
            for _ in range(shape[0] // 1000):
                piece = rng.random((1000, shape[1]))
                piece[:20, :100] += 2
                piece.tofile(file)
        for memory in chosen(options, ("16GB", "200MB")):
            line = f"blocks a.npy -k 1 --theta 0.004 --memory {memory} -o {memory}"
            child = subprocess.Popen(
                [PLANTED, *line.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            time, (_, status, usage) = timed(os.wait4, child.pid, 0)
            assert not status
            assert json.loads(Path(memory, "result.json").read_text())["status"] == "proved"
            row(memory, duration(time), f"{usage.ru_maxrss * 1024 / 1e6:,.0f} MB")


if __name__ == "__main__":
    main(__doc__, [warm, cold, start, chunks])
