"""Empty, cut, binary, missing and enormous files: one line that names the file and the cause."""

import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import planted
from planted.io import limits

FILES = Path(__file__).parents[1] / "fixtures" / "files"
FRAME = pd.DataFrame(np.random.default_rng(0).random((30, 8)), columns=list("abcdefgh"))
WRITERS = {
    "a.csv.gz": FRAME.to_csv,
    "a.xlsx": FRAME.to_excel,
    "a.parquet": FRAME.to_parquet,
    "a.npy": lambda path: np.save(path, FRAME),
    "a.npz": lambda path: np.savez(path, FRAME),
    "a.mat": lambda path: scipy.io.savemat(path, {"A": FRAME.to_numpy()}),
    "a.mtx": lambda path: scipy.io.mmwrite(path, FRAME.to_numpy()),
    "a.h5ad": lambda path: path.write_bytes((FILES / "counts.h5ad").read_bytes()),
    "a.clq": lambda path: path.write_bytes((FILES / "bipartite.clq").read_bytes()),
    "a.gct": lambda path: path.write_bytes((FILES / "v12.gct").read_bytes()),
}


def refusal(path):
    with pytest.raises(planted.InputError) as error:
        planted.read_matrix(path)
    assert str(path) in str(error.value)
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("name", WRITERS)
def test_missing_cut_binary_and_empty_files(tmp_path, name):
    path = tmp_path / name
    assert "No such file" in refusal(path)
    WRITERS[name](path)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert any(words in refusal(path) for words in ("cut short", "declares", "should be"))
    path.write_bytes(np.random.default_rng(0).bytes(3000))
    assert "not" in refusal(path)
    path.write_bytes(b"")
    assert "empty" in refusal(path)


def test_zero_bytes_are_not_a_table(tmp_path):
    (tmp_path / "a.csv").write_bytes(bytes(3000))
    assert "binary" in refusal(tmp_path / "a.csv")


def test_a_sparse_archive_with_wild_indices_is_refused(tmp_path):
    parts = {"data": [1.0], "indices": [10**9], "indptr": [0, 1, 1], "shape": [2, 2]}
    np.savez(tmp_path / "a.npz", format="csc", **parts)
    assert "indices must be <" in refusal(tmp_path / "a.npz")
    np.savez(tmp_path / "a.npz", format="csc", **parts | {"indptr": [0, 10**6, 0]})
    assert "non-decreasing" in refusal(tmp_path / "a.npz")


def test_a_gzip_bomb_is_not_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 2**20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0" * 2**24) * 4)
    assert "would expand to at least 33,554,432" in refusal(tmp_path / "a.csv.gz")


def write_enormous_files(folder):
    side, header = 10**8, io.BytesIO()
    description = {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
    np.lib.format.write_array_header_1_0(header, description)
    (folder / "a.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(folder / "dense.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    sp.save_npz(folder / "sparse.npz", sp.coo_array(([1.0], ([0], [0])), shape=(side, side)))
    scipy.io.savemat(folder / "a.mat", {"A": sp.csc_array(([1.0], ([0], [0])), shape=(side, 2))})
    banner = "%%MatrixMarket matrix"
    (folder / "shape.mtx").write_text(f"{banner} coordinate real general\n{side} {side} 1\n1 1 1\n")
    (folder / "entries.mtx").write_text(f"{banner} coordinate real general\n9 9 {side**2}\n1 1 1\n")
    (folder / "dense.mtx").write_text(f"{banner} array real general\n{side} {side}\n1\n")
    (folder / "a.clq").write_text(f"p edge {side} 1\ne 1 2\n")
    (folder / "a.gct").write_text(f"#1.3\n{side}\t1\t0\t{side}\nid\ta\nx\t1\n")
    for name, end in (("lf.csv", "\n"), ("cr.csv", "\r")):
        (folder / name).write_text(("1," * 20_000 + end) * 9 + end * 10**6, newline="")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(folder / "a.xlsx")
    for name in ("a.h5", "a.h5ad"):
        with h5py.File(folder / name, "w") as file:
            file.create_dataset("X", (10**6, 10**6), "f8", chunks=(100, 100))


UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import anndata, planted.io.spreadsheets, planted.io.text_tables
from planted.cli import main
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29, in_use + 2**29))
print(*{main(["blocks", str(path)]) for path in Path(sys.argv[1]).iterdir()})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_small_files_that_declare_enormous_shapes_are_refused_under_a_memory_cap(tmp_path):
    write_enormous_files(tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path], capture_output=True, text=True
    )
    lines = done.stderr.splitlines()
    assert (done.stdout, len(lines)) == ("2\n", len(list(tmp_path.iterdir()))), done.stderr
    assert [line for line in lines if "declares" not in line and "would expand" not in line] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sep": ","}, "must be one of .*'separator'"),
        ({"encoding": "klingon"}, "not an encoding"),
        ({"separator": ", "}, "one character"),
        ({"layer": "counts"}, "--layer does not apply"),
        ({"skip_rows": -1}, "at least 0"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(planted.InputError, match=cause):
        planted.read_matrix(FILES / "r_write_csv.csv", **options)
