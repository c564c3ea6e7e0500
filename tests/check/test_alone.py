"""A copy of the checker, under another name, needs only NumPy and SciPy."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

from check.problems import NAMES, example

import planted.check

# Chunks have two dimensions, and no missing entries.
ONLY_WHOLE = ("completion", "robust-pca", "low-rank", "tensor-pca")

SCRIPT = """
import importlib.abc, pathlib, pickle, sys

class Only(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        root = name.partition(".")[0]
        allowed = {"numpy", "scipy", "sceptic", *sys.stdlib_module_names}
        if root not in allowed and not root.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Only())
import sceptic

for path in sorted(pathlib.Path().glob("*.data")):
    data, certificate = pickle.loads(path.read_bytes()), path.with_suffix(".npz")
    matrix, *rest = data if isinstance(data, tuple) else (data,)
    forms = [data]
    if not path.stem.startswith(tuple(sys.argv[1:])):
        chunks = sceptic.chunks_of([matrix[:3], matrix[3:]])
        forms.append((chunks, *rest) if rest else chunks)
    reasons = (sceptic.verify(form, certificate).reason or "ok" for form in forms)
    print(path.stem, *reasons, sep=": ")
assert "planted" not in sys.modules
"""


def save_examples(folder):
    shutil.copytree(Path(planted.check.__file__).parent, folder / "sceptic")
    for name in NAMES:
        data, certificate = example(name)
        (folder / f"{name}.data").write_bytes(pickle.dumps(data))
        certificate.save(folder / f"{name}.npz")


def test_a_copy_verifies_every_problem_whole_and_from_chunks(tmp_path):
    save_examples(tmp_path)
    command = [sys.executable, "-c", SCRIPT, *ONLY_WHOLE]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    expected = {name + ": ok" * (1 if name.startswith(ONLY_WHOLE) else 2) for name in NAMES}
    assert set(result.stdout.splitlines()) == expected
