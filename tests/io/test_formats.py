"""Workbooks, Parquet, arrays, coordinate files and single-cell files."""

import datetime
import gzip
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import planted

FILES = Path(__file__).parents[1] / "fixtures" / "files"
VALUES = np.array([[5.125, 0, 1], [0, 2, 1234.5]])
SHEET = [["id", "a", "b", "c"], ["x", 5.125, 0, 1], ["y", 0, 2, 1234.5]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize(
    "sheets",
    [
        {"notes": [["Made by", "me"], ["Version", 2]], "data": SHEET, "blank": []},
        {"data": [["My title"], [], *([None, *row] for row in SHEET)]},
        {"data": [[str(cell) for cell in row] for row in SHEET]},
        {"data": [*SHEET[:2], ["y", 0, 2, "1,234.5"], ["Total", 5.125, 2, 1235.5]]},
    ],
)
def test_workbooks(tmp_path, sheets):
    table = planted.read_matrix(workbook(tmp_path, **sheets))
    assert (table.values.tolist(), table.row_names) == (VALUES.tolist(), ["x", "y"])


def test_a_typed_number_is_never_taken_for_thousands(tmp_path):
    with pytest.raises(planted.InputError, match="which is not a number"):
        planted.read_matrix(workbook(tmp_path, data=[*SHEET[:2], ["y", 0, "2,5", "1.234,5"]]))


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path, raw=SHEET, scaled=[*SHEET, ["z", 1, 1, 1]])
    with pytest.raises(planted.InputError, match=r"'raw', 'scaled'\); give --sheet"):
        planted.read_matrix(path)
    with pytest.raises(planted.InputError, match="no sheet 'Raw'; it has 'raw', 'scaled'"):
        planted.read_matrix(path, sheet="Raw")
    assert planted.read_matrix(path, sheet="scaled").values.shape == (3, 3)


def test_names_that_excel_turned_into_numbers_and_dates(tmp_path):
    rows = [
        ["gene", 2019, 2020],
        [7001, 1, 2],
        [datetime.datetime(2024, 3, 1), 4, 3],
        ["Brx1", 5, 0],
    ]
    table = planted.read_matrix(workbook(tmp_path, data=rows))
    assert (table.row_names, table.col_names) == (["7001", "2024-03-01", "Brx1"], ["2019", "2020"])
    assert "look like dates" in table.notes[-1]


def test_parquet_keeps_the_index_and_the_bits(tmp_path):
    frame = pd.DataFrame(np.float32([[0.1, 2], [3, np.nan]]), [70, 9], ["a", "b"])
    frame.assign(tissue=pd.Categorical(["lung", "gut"])).to_parquet(tmp_path / "a.parquet")
    table = planted.read_matrix(tmp_path / "a.parquet")
    assert (table.row_names, table.col_names) == (["70", "9"], ["a", "b"])
    np.testing.assert_array_equal(table.values, frame.to_numpy(np.float64))


def test_a_long_table_in_parquet(tmp_path):
    pd.read_csv(FILES / "ratings.csv").to_parquet(tmp_path / "a.parquet")
    stored, text = (planted.read_matrix(p) for p in (tmp_path / "a.parquet", FILES / "ratings.csv"))
    assert ((stored.values != text.values).nnz, stored.col_names) == (0, text.col_names)


@pytest.mark.parametrize(
    ("name", "save"), [("a.npz", lambda p, v: np.savez(p, **v)), ("a.mat", scipy.io.savemat)]
)
def test_one_of_several_variables_must_be_chosen(tmp_path, name, save):
    save(tmp_path / name, {"train": VALUES, "test": VALUES.T, "labels": np.arange(3)})
    with pytest.raises(planted.InputError, match=r"\('train', 'test'\); give --variable"):
        planted.read_matrix(tmp_path / name)
    assert planted.read_matrix(tmp_path / name, variable="test").values.shape == (3, 2)


def test_a_sparse_matlab_matrix_stays_sparse(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"A": sp.csc_array(VALUES)})
    assert planted.read_matrix(tmp_path / "a.mat").values.toarray().tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((2, 3, 4)), r"shape \(2, 3, 4\)"),
        (np.zeros((0, 3)), r"shape \(0, 3\)"),
        (VALUES * 1j, "complex128 values"),
        (np.array([[{}, {}]]), "allow_pickle=False"),
    ],
)
def test_an_array_that_is_no_matrix_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(planted.InputError, match=cause):
        planted.read_matrix(tmp_path / "a.npy")


def test_names_can_come_from_files(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    (tmp_path / "names.txt").write_text("NA\r\n007\r\nx y\r\n")
    table = planted.read_matrix(tmp_path / "a.npy", col_labels=tmp_path / "names.txt", drop="007")
    assert (table.col_names, table.values.shape) == (["NA", "x y"], (2, 2))
    with pytest.raises(planted.InputError, match="3 names for 2 rows"):
        planted.read_matrix(tmp_path / "a.npy", row_labels=tmp_path / "names.txt")


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("store", [np.asarray, sp.coo_array])
@pytest.mark.usefixtures("either_parser")
def test_matrix_market_agrees_with_scipy(tmp_path, symmetry, store):
    square = np.random.default_rng(0).normal(size=(4, 4))
    matrix = square + {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * square.T
    scipy.io.mmwrite(tmp_path / "a.mtx", store(matrix), symmetry=symmetry)
    values = planted.read_matrix(tmp_path / "a.mtx").values
    np.testing.assert_array_equal(sp.coo_array(values).toarray(), matrix)


MARKET = "%%MatrixMarket matrix coordinate integer general\n% note\n2 3 2\n1 1 5\n"


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (MARKET + "2 2 1,5\n", "a.mtx", "line 5 has '2 2 1,5'"),
        (MARKET + "2 2 1.0D+\n", "a.mtx", "line 5 has"),
        (MARKET + "0x2 2 1\n", "a.mtx", "line 5 has"),
        (MARKET + f"2 2 {'9' * 10**5}z\n", "a.mtx", "line 5 has"),
        (f"p edge {'9' * 5000} 1\ne 1 2\n", "a.clq", "no line 'p edge"),
        (MARKET + "2 2\n", "a.mtx", "line 5 has '2 2' where there should be 3 numbers"),
        (MARKET + "0 2 1\n", "a.mtx", r"entry 2 is at \(0, 2\), outside the declared 2 x 3"),
        (MARKET + "2 2 1\n2 3 1\n", "a.mtx", "declares 2 entries but has 3"),
        ("p edge 3 3\ne 1 2\n", "a.clq", "declares 3 edges but has 1"),
        ("c note\np edge 3 1\ne 1 x\n", "a.clq", "line 3 has '1 x'"),
        ("#1.2\n3\t1\nName\tDescription\ta\nx\tna\t1\n", "a.gct", "declares 3 rows but has 1"),
        ('!Series_title\t"x"\n!series_matrix_table_begin\nID\ta\nx\t1\n', "a.txt", "cut short"),
    ],
    ids=lambda value: value[-20:],
)
@pytest.mark.usefixtures("either_parser")
def test_contents_that_disagree_with_the_header_are_refused(read, text, name, cause):
    with pytest.raises(planted.InputError, match=cause):
        read(text, name)


def test_a_fraction_in_an_integer_file_is_kept_whole(read):
    assert read(gzip.compress(f"{MARKET}2 2 1.75\n".encode()), "a.mtx.gz").values[1, 1] == 1.75


def test_h5ad_layers(tmp_path):
    data = anndata.AnnData(sp.csr_matrix(VALUES))
    data.raw = data
    data = data[:, :2].copy()
    data.layers["counts"] = np.ones((2, 2))
    data.write_h5ad(path := tmp_path / "a.h5ad")
    assert planted.read_matrix(path).values.toarray().tolist() == VALUES[:, :2].tolist()
    assert planted.read_matrix(path, layer="counts").values.sum() == 4
    assert planted.read_matrix(path, layer="raw").col_names == ["0", "1", "2"]
    with pytest.raises(planted.InputError, match="no layer 'spliced'; it has 'counts'"):
        planted.read_matrix(path, layer="spliced")


@pytest.mark.parametrize("version", [2, 3])
def test_tenx_hdf5(tmp_path, version):
    matrix = sp.csc_array(VALUES)
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        for name in ("data", "indices", "indptr", "shape"):
            group[name] = getattr(matrix, name)
        group["barcodes"] = np.bytes_(["AC-1", "AG-1", "AT-1"])
        group["features/name" if version == 3 else "gene_names"] = np.bytes_(["NA", "CD3"])
        group["features/feature_type"] = np.bytes_(["Gene Expression", "Antibody Capture"])
    table = planted.read_matrix(path)
    assert (table.values.toarray().tolist(), table.row_names) == (VALUES.tolist(), ["NA", "CD3"])
    if version == 3:
        assert "mix feature types" in table.notes[1]
        assert planted.read_matrix(path, layer="Gene Expression").row_names == ["NA"]


def test_a_tenx_folder_from_geo_has_prefixed_names(tmp_path):
    for file in (FILES / "tenx_v3").iterdir():
        (tmp_path / f"GSM1_{file.name}").write_bytes(file.read_bytes())
    assert planted.read_matrix(tmp_path).values.shape == (12, 8)
    (tmp_path / "GSM2_matrix.mtx.gz").touch()
    with pytest.raises(planted.InputError, match="several samples"):
        planted.read_matrix(tmp_path)
