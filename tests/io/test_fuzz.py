"""Seeded damage to every file layout: the outcome is a matrix, or an error that gives a cause.

Set PLANTED_FUZZ_ROUNDS for a longer search.
"""

import gzip
import json
import os
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
import scipy.sparse as sp
import zarr

import planted
from planted.check import Chunks
from planted.io import coordinates
from planted.io.tables import body

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = int(os.environ.get("PLANTED_FUZZ_ROUNDS", 12))
FILES = Path(__file__).parents[1] / "fixtures" / "files"
TEXTS = sorted(
    path.name
    for path in FILES.iterdir()
    if path.is_file() and path.suffix not in (".h5ad", ".json")
)
TOKENS = [
    *(b"", b" ", b"\t", b",", b";", b"\n", b"\r", b"\n\n", b'"', b"#", b"%", b"::", b"\0", b"-1"),
    *(b"0", b"007", b"1,5", b"1e999", b"9" * 30, b"9" * 5000, b"nan", b"NA", b"Total", b"id"),
    *("é".encode(), "\u2028".encode(), "٣".encode(), b"sep=;", b"TRUE", b"source", b"rating"),
]
CELLS = [b"1.234", b"1,234", b"1.5", b"+2", b" 2 ", b'"2"', b"2.", b"0x1", b"inf", b"1e", b"null"]
OPTIONS = {
    "header": [True, False],
    "row_names": [True, False],
    "layout": ["wide", "long", "edges"],
    "skip_rows": [1, 3, 99],
    "separator": [",", "tab", "space"],
    "decimal": ["comma"],
    "drop": ["1", "2", "id"],
    "sum_repeats": [True],
    "fill": [0],
}
ODD_VALUES = [None, -1, 0, 10**12, 1.5, "", "csc_matrix", [], [0, 0], [3], [10**9, 10**9], [-4, 5]]


def damaged(raw, rng):
    for _ in range(rng.randint(1, 4)):
        pieces = re.split(rng.choice([rb"([\s,;]+)", rb"(?<=\n)"]), raw)
        at = min(rng.randrange(len(pieces)), rng.randrange(len(pieces)))
        span = rng.choice([0, 1, 1, 2, len(pieces)])
        pieces[at : at + span] = [rng.choice([rng.choice(TOKENS), rng.choice(pieces), b""])]
        raw = b"".join(pieces)
    return raw


def outcome(path, **options):
    """The error, or None once the table is seen to be whole."""
    try:
        table = planted.read_matrix(path, **options)
        values = table.values.to_memory() if isinstance(table.values, Chunks) else table.values
    except planted.InputError as error:
        return error
    for names, length in zip((table.row_names, table.col_names), values.shape, strict=True):
        assert length > 0
        assert names is None or (len(names), set(map(type, names))) == (length, {str})
    return None


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(tmp_path, name):
    raw, path = (FILES / name).read_bytes(), tmp_path / name.removesuffix(".gz")
    raw, rng = gzip.decompress(raw) if name.endswith(".gz") else raw, random.Random(name)
    for _ in range(ROUNDS):
        path.write_bytes(damaged(raw, rng))
        chosen = rng.sample(list(OPTIONS), rng.choice([0, 0, 1, 2]))
        options = {option: rng.choice(OPTIONS[option]) for option in chosen}
        # We parse these ourselves, so an error that only repeats an exception is our bug.
        assert "may be damaged" not in str(outcome(path, **options)), (path.read_bytes(), options)


def summary(path):
    try:
        table = planted.read_matrix(path)
    except planted.InputError as error:
        return str(error)
    values = table.values.toarray() if sp.issparse(table.values) else table.values
    return str(values.tolist()), table.row_names, table.col_names, table.notes


@pytest.mark.parametrize("name", [n for n in TEXTS if n.startswith(("r_", "mm_", "featurecounts"))])
def test_the_parsers_for_long_files_agree_with_the_others(tmp_path, monkeypatch, name):
    rng, path = random.Random(name), tmp_path / name
    for _ in range(ROUNDS):
        cells = re.split(rb"([\s,;]+)", (FILES / name).read_bytes())
        cells[rng.randrange(len(cells))] = rng.choice(TOKENS + CELLS)
        path.write_bytes(b"".join(cells))
        expected = summary(path)
        with monkeypatch.context() as patch:
            patch.setattr(coordinates, "_WORTH_ARROW_BYTES", 0)
            patch.setattr(body, "_PLAIN_BYTES", 0)
            patch.setattr(body, "_PLAIN_WIDTHS", range(1000))
            assert summary(path) == expected, path.read_bytes()


def test_tables_of_texts(tmp_path):
    rng, path = random.Random(0), tmp_path / "a.csv"
    raw = b"id,text\n" + b'a,"the cat, the dog"\nb,dog eats cat\n' * 3
    for _ in range(ROUNDS):
        path.write_bytes(damaged(raw, rng))
        try:
            outcome = planted.io.read_texts(path)
        except planted.InputError as error:
            outcome = error
        assert "may be damaged" not in str(outcome), path.read_bytes()


def test_tenx_folders(tmp_path):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        shutil.copytree(FILES / "tenx_v2", tmp_path, dirs_exist_ok=True)
        file = rng.choice(sorted(tmp_path.iterdir()))
        file.write_bytes(damaged(file.read_bytes(), rng))
        assert "may be damaged" not in str(outcome(tmp_path))


def test_array_headers(tmp_path):
    rng, path = random.Random(0), tmp_path / "a.npy"
    for _ in range(4 * ROUNDS):
        header = {
            "descr": rng.choice(["<f8", ">i2", "|b1", "<f2", "|O", "<U2", "|V0", "<c16", "<g"]),
            "fortran_order": rng.random() < 0.5,
            "shape": tuple(rng.choices([-3, 0, 1, 3, 150, 10**10], k=rng.choice([0, 1, 2, 2, 3]))),
        }
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            file.write(bytes(rng.choice([0, 72, 180_000])))
        outcome(path, memory="1MiB", transpose=rng.random() < 0.5)


def odd_array(values, rng):
    changes = [lambda x: x[:-1], lambda x: x[::-1], lambda x: x[None], lambda x: x[:0]]
    if values.dtype.kind in "iuf":
        changes += [lambda x: -x, lambda x: x * 10**6, lambda x: x + 0.5, lambda x: x.astype("S3")]
    return rng.choice(changes)(values)


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_annotated_stores(tmp_path, suffix):
    rng, path = random.Random(0), tmp_path / f"a.{suffix}"
    data = anndata.AnnData(sp.csr_matrix(np.arange(12_000.0).reshape(120, 100)))
    getattr(data, f"write_{suffix}")(whole := tmp_path / f"whole.{suffix}")
    for _ in range(ROUNDS):
        shutil.rmtree(path, ignore_errors=True)
        (shutil.copytree if whole.is_dir() else shutil.copy)(whole, path)
        (path / ".zmetadata").unlink(missing_ok=True) if whole.is_dir() else None
        root = zarr.open(path) if whole.is_dir() else h5py.File(path, "r+")
        key = rng.choice(["X", "obs", "X/data", "X/indices", "X/indptr", "var/_index"])
        if key == "var/_index" and hasattr(root[key], "keys"):
            key += "/values"  # Later versions of AnnData store names in a group.
        if "/" in key:
            values = odd_array(root[key][...], rng)
            del root[key]
            with suppress(TypeError, ValueError):
                root[key] = values
        else:
            with suppress(TypeError):
                root[key].attrs[rng.choice(sorted(root[key].attrs))] = rng.choice(ODD_VALUES)
        del root
        outcome(path, memory=rng.choice([None, "1MiB"]), drop=rng.choice([(), "7"]))


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_metadata(tmp_path, version):
    rng, path = random.Random(version), tmp_path / "a.zarr"
    zarr.create_array(path, data=np.ones((120, 100)), chunks=(60, 50), zarr_format=version)
    file = path / (".zarray" if version == 2 else "zarr.json")
    metadata = json.loads(file.read_text())
    for _ in range(ROUNDS):
        file.write_text(json.dumps(metadata | {rng.choice(list(metadata)): rng.choice(ODD_VALUES)}))
        outcome(path, memory=rng.choice([None, "1MiB"]))
