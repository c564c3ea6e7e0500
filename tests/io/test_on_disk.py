"""Formats that can stay on disk give the same matrix whether they are loaded or read in chunks."""

import json
import pickle
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr

import planted
from planted.check import Chunks
from planted.io.memory import allowance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SMALL = "1MiB"
VALUES = np.random.default_rng(0).poisson(1.5, (160, 120)).astype(np.float32)
CELLS, GENES = [f"c{i}" for i in range(160)], [f"g{j}" for j in range(120)]


def annotated(values):
    return anndata.AnnData(values, pd.DataFrame(index=CELLS), pd.DataFrame(index=GENES))


def write_zarr(path, values, **options):
    zarr.create_array(path, data=values, **{"chunks": (32, 64)} | options)


WRITERS = {
    "c.npy": np.save,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x).astype(">f8")),
    "v2.zarr": lambda path, x: write_zarr(path, x, zarr_format=2),
    "unmarked": lambda path, x: write_zarr(path, x, shards=(64, 128)),
    "dense.h5ad": lambda path, x: annotated(x).write_h5ad(path, compression="gzip"),
    "csr.h5ad": lambda path, x: annotated(sp.csr_matrix(x)).write_h5ad(path),
    "csr.zarr": lambda path, x: annotated(sp.csr_matrix(x)).write_zarr(path),
}


def dense(table):
    values = table.values.to_memory() if isinstance(table.values, Chunks) else table.values
    return values.toarray() if sp.issparse(values) else values


@pytest.mark.parametrize("name", WRITERS)
def test_a_matrix_stays_on_disk_only_if_it_does_not_fit(tmp_path, name):
    WRITERS[name](tmp_path / name, VALUES)
    for memory, stays in ((None, False), ("auto", False), (10**7, False), (SMALL, True)):
        table = planted.read_matrix(tmp_path / name, memory=memory)
        assert isinstance(table.values, Chunks) == stays
        np.testing.assert_array_equal(dense(table), VALUES)
    assert len(table.values.runs) > 2


@pytest.mark.parametrize("memory", [None, SMALL])
@pytest.mark.parametrize(
    ("name", "transpose"),
    [("c.npy", False), ("c.npy", True), ("v2.zarr", True), ("csr.h5ad", False), ("csc", True)],
)
def test_reading_options_apply_to_chunks(tmp_path, name, transpose, memory):
    holed = VALUES.copy()
    holed[3, 4], holed[0], holed[:, 119] = np.nan, np.inf, np.inf
    if name == "csc":
        annotated(sp.csc_matrix(holed)).write_h5ad(path := tmp_path / "csc.h5ad")
    else:
        WRITERS[name](path := tmp_path / name, holed)
    expected = pd.DataFrame(holed, CELLS, GENES, float).fillna(0.1)
    expected = expected.drop(index=["c0", "c77"], columns="g119")
    expected, sides = (expected.T, (GENES, CELLS)) if transpose else (expected, (CELLS, GENES))
    files = {"row_labels": tmp_path / "rows.txt", "col_labels": tmp_path / "cols.txt"}
    for file, names in zip(files.values(), sides, strict=True):
        file.write_text("\n".join(names))
    options = {"transpose": transpose, "drop": ["c0", "c77", "g119"], "fill": 0.1, **files}
    table = planted.read_matrix(path, memory=memory, **options)
    assert isinstance(table.values, Chunks) == bool(memory)
    np.testing.assert_array_equal(dense(table), expected)
    assert (table.row_names, table.col_names) == (list(expected.index), list(expected.columns))


def test_a_loaded_array_is_the_callers_own(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    values = planted.read_matrix(tmp_path / "a.npy").values
    (tmp_path / "a.npy").write_bytes(b"")
    values += 1
    assert (type(values), values.dtype, values.min()) == (np.ndarray, np.float32, 1)


def test_what_cannot_be_read_in_chunks_says_why(tmp_path):
    annotated(sp.csc_matrix(VALUES)).write_h5ad(tmp_path / "csc.h5ad")
    with pytest.raises(planted.InputError, match=r"stored by columns.*give --transpose"):
        planted.read_matrix(tmp_path / "csc.h5ad", memory=SMALL)
    np.testing.assert_array_equal(dense(planted.read_matrix(tmp_path / "csc.h5ad")), VALUES)
    np.savez(tmp_path / "a.npz", VALUES)
    assert "Loaded whole" in planted.read_matrix(tmp_path / "a.npz", memory=SMALL).notes[-1]
    write_zarr(tmp_path / "a.zarr", np.ones((200, 200)), chunks=(200, 10))
    assert "200 rows tall" in planted.read_matrix(tmp_path / "a.zarr", memory=SMALL).notes[-1]


def test_a_bad_chunk_is_an_input_error_when_it_is_reached(tmp_path):
    holed = VALUES.copy()
    holed[150, 7] = np.nan
    write_zarr(tmp_path / "a.zarr", holed)
    chunks = planted.read_matrix(tmp_path / "a.zarr", memory=SMALL).values
    with pytest.raises(planted.InputError, match=r"a\.zarr .* at row 150, column 7"):
        chunks.to_memory()
    (tmp_path / "a.zarr/c/2/0").write_bytes(b"damaged")
    with pytest.raises(planted.InputError, match=r"a\.zarr .*damaged"):
        chunks.to_memory()


def test_an_array_of_a_zarr_group_is_chosen_like_a_variable(tmp_path):
    group = zarr.create_group(path := tmp_path / "a.zarr")
    group["train"], group["labels"] = VALUES, np.arange(160)
    assert planted.read_matrix(path).values.shape == (160, 120)
    group["more/test"] = VALUES.T
    with pytest.raises(planted.InputError, match=r"\('more/test', 'train'\); give --variable"):
        planted.read_matrix(path)
    assert planted.read_matrix(path, variable="more/test").values.shape == (120, 160)


def test_a_zarr_store_is_never_unpickled_or_blown_up(tmp_path):
    write_zarr(path := tmp_path / "a.zarr", VALUES, zarr_format=2, chunks=VALUES.shape)
    metadata = json.loads((path / ".zarray").read_text())
    (path / "0.0").write_bytes(pickle.dumps(VALUES))
    strings = {"dtype": "|O", "filters": [{"id": "vlen-utf8"}], "fill_value": ""}
    for change, cause in (
        ({"compressor": {"id": "pickle"}}, "pickle"),
        ({"compressor": {"id": "pickle"}, **strings}, "pickled"),
        ({"shape": [10**6, 10**6]}, "would expand"),
        ({"chunks": [10**6, 10**6]}, "would expand"),
    ):
        (path / ".zarray").write_text(json.dumps(metadata | change))
        with pytest.raises(planted.InputError, match=cause):
            planted.read_matrix(path)


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.parametrize("index", ["object", "category", "string"])
def test_names_and_layers_agree_with_anndata(tmp_path, suffix, index):
    data = annotated(VALUES)[:3, :2].copy()
    data.layers["counts"], data.X = sp.csc_matrix(data.X), None
    data.obs.index = pd.Index(["Zoë", "NA", "007"], dtype=index, name="cell")
    with anndata.settings.override(allow_write_nullable_strings=True):
        getattr(data, f"write_{suffix}")(path := tmp_path / f"a.{suffix}")
    table = planted.read_matrix(path)
    assert (table.row_names, table.col_names) == (["Zoë", "NA", "007"], ["g0", "g1"])
    np.testing.assert_array_equal(dense(table), VALUES[:3, :2])


def test_the_layout_of_early_anndata_files(tmp_path):
    matrix = sp.csr_array(VALUES[:2, :3])
    with h5py.File(path := tmp_path / "a.h5ad", "w") as file:
        file["X"] = VALUES[:2, :2]
        for frame, names in (("obs", "ab"), ("var", "xy"), ("raw.var", "xyz")):
            file[frame] = np.array([(n, 1) for n in names], [("index", "S4"), ("n", int)])
        for part in ("data", "indices", "indptr"):
            file[f"raw.X/{part}"] = getattr(matrix, part)
        file["raw.X"].attrs.update(h5sparse_format=np.bytes_("csr"), h5sparse_shape=(2, 3))
    table = planted.read_matrix(path, layer="raw")
    assert (table.row_names, table.col_names) == (["a", "b"], ["x", "y", "z"])
    np.testing.assert_array_equal(dense(table), VALUES[:2, :3])


@pytest.mark.parametrize(
    ("key", "at", "cause"), [("X/indices", 5, "indices must be <"), ("X/indptr", 5, "do not fit")]
)
def test_wild_indices_are_refused(tmp_path, key, at, cause):
    WRITERS["csr.h5ad"](path := tmp_path / "a.h5ad", VALUES)
    with h5py.File(path, "r+") as file:
        file[key][at] = 10**9
    with pytest.raises(planted.InputError, match=cause):
        planted.read_matrix(path, drop="g1")


def test_sizes():
    assert [allowance(size) for size in ("2GB", "1.5 g", "64MiB", 2**20)] == [
        2e9,
        1.5e9,
        2**26,
        2**20,
    ]
    for size in ("2", "lots", "1kB", -1, True, float("nan")):
        with pytest.raises(planted.InputError, match="such as 2GB"):
            allowance(size)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("csr.h5ad", "h5py", "bio"), ("v2.zarr", "zarr", "zarr")]
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    WRITERS[name](tmp_path / name, VALUES)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(planted.InputError, match=f"needs {module}; install .* `{extra}` extra"):
        planted.read_matrix(tmp_path / name)
