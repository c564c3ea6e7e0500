"""The files of particular tools. Most hold one matrix of 24 genes × 30 cells."""

import json
import shutil
from pathlib import Path

import anndata
import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import planted

FIELD = Path(__file__).parents[1] / "fixtures" / "field"
COUNTS = scipy.io.mmread(FIELD / "tenx" / "matrix.mtx").toarray()
BARCODE = "GCATAAATCGGTCCGA-1"


def dense(table):
    return sp.coo_array(table.values).toarray()


@pytest.mark.parametrize(
    ("name", "options", "values", "first_names"),
    [
        ("cells.loom", {}, COUNTS, ["Gn1", BARCODE]),
        ("otus_hdf5.biom", {}, COUNTS, ["Otu001", "pond1"]),
        ("otus_hdf5.biom", {"transpose": True}, COUNTS.T, ["pond1", "Otu001"]),
        ("otus_json.biom", {}, COUNTS, ["Otu001", "pond1"]),
        ("parse_DGE", {}, COUNTS.T, ["01_07_01", "Gn1"]),
        ("starsolo_velocyto", {"variable": "spliced"}, COUNTS, ["Gn1", BARCODE]),
        ("ponds.shared", {}, COUNTS.T, ["pond1", "Otu001"]),
        ("docword.toy.txt", {}, COUNTS.T, []),
        (
            "tenx/matrix.mtx",
            {"row_labels": FIELD / "tenx/features.tsv", "col_labels": FIELD / "tenx/barcodes.tsv"},
            COUNTS,
            ["Gn1", BARCODE],
        ),
        (
            "parse_DGE/count_matrix.mtx",
            {"col_labels": FIELD / "parse_DGE/all_genes.csv"},
            COUNTS.T,
            ["Gn1"],
        ),
    ],
)
def test_one_matrix_in_many_formats(name, options, values, first_names):
    table = planted.read_matrix(FIELD / name, **options)
    np.testing.assert_array_equal(dense(table), values)
    assert [names[0] for names in (table.row_names, table.col_names) if names] == first_names


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("starsolo_velocyto", r"'spliced', 'unspliced'\); give --variable"),
        ("molecule_info.h5", "filtered_feature_bc_matrix.h5"),
        ("proteinGroups.txt", r"choose one with --columns 'LFQ intensity \*' or"),
    ],
)
def test_a_file_of_several_things_asks(name, cause):
    with pytest.raises(planted.InputError, match=cause):
        planted.read_matrix(FIELD / name)


def test_proteomics_tables_give_only_their_intensities():
    chosen = planted.read_matrix(FIELD / "proteinGroups.txt", columns="LFQ intensity *")
    expected = pd.read_table(FIELD / "proteinGroups.txt", index_col=0).filter(like="LFQ")
    assert (chosen.row_names, chosen.col_names) == (list(expected.index), list(expected.columns))
    for table in (chosen, planted.read_matrix(FIELD / "report.pg_matrix.tsv")):
        np.testing.assert_array_equal(table.values, expected)


@pytest.mark.parametrize(
    ("cells", "genes", "matrix"),
    [
        ("cells_x_genes.barcodes.txt", "cells_x_genes.genes.txt", "cells_x_genes.mtx"),
        ("quants_mat_rows.txt", "quants_mat_cols.txt", "quants_mat.mtx"),
    ],
)
def test_folders_with_cells_in_rows(tmp_path, cells, genes, matrix):
    scipy.io.mmwrite(tmp_path / matrix, sp.coo_array(COUNTS[:2, :3]))
    (tmp_path / cells).write_text("AC\nAG\n")
    (tmp_path / genes).write_text("a\nb\nc\n")
    table = planted.read_matrix(tmp_path)
    assert (table.row_names, table.col_names) == (["AC", "AG"], ["a", "b", "c"])


def test_peaks_are_named_by_their_places(tmp_path):
    shutil.copytree(FIELD / "tenx", tmp_path, dirs_exist_ok=True)
    (tmp_path / "features.tsv").unlink()
    (tmp_path / "peaks.bed").write_text("".join(f"chr1\t{n}\t{n + 9}\n" for n in range(24)))
    assert planted.read_matrix(tmp_path).row_names[:2] == ["chr1:0-9", "chr1:1-10"]


def test_an_hdf5_file_is_known_by_its_contents(tmp_path):
    shutil.copy(FIELD / "cells.loom", path := tmp_path / "a.h5")
    with h5py.File(path, "r+") as file:
        file["layers/spliced"] = 2 * COUNTS
    assert planted.read_matrix(path, layer="spliced").values.sum() == 2 * COUNTS.sum()
    with h5py.File(path, "w") as file:
        file["run/counts"], file["labels"] = COUNTS, np.arange(3)
    np.testing.assert_array_equal(planted.read_matrix(path).values, COUNTS)


def test_a_layer_never_hides_the_matrix_of_its_name(tmp_path):
    ones = np.ones((2, 3))
    data = anndata.AnnData(ones, layers={"X": 2 * ones, "raw": 3 * ones})
    data.raw = anndata.AnnData(4 * ones)
    data.write_h5ad(path := tmp_path / "a.h5ad")
    layers = (None, "X", "layers/X", "layers/raw", "raw")
    assert [planted.read_matrix(path, layer=n).values[0, 0] for n in layers] == [1, 1, 2, 3, 4]


def test_an_old_categorical_index_gives_names(tmp_path):
    anndata.AnnData(np.ones((2, 3))).write_h5ad(path := tmp_path / "a.h5ad")
    with h5py.File(path, "r+") as file:
        del file["var"]
        var = file.create_group("var")
        var.attrs["_index"] = "symbol"
        var["__categories/symbol"], var["symbol"] = np.bytes_(["A", "B"]), np.int8([1, 0, 1])
    assert planted.read_matrix(path).col_names == ["B", "A", "B"]


def test_a_dense_biom_table(read):
    sides = {"rows": [{"id": "t"}], "columns": [{"id": "a"}, {"id": "b"}], "shape": [1, 2]}
    table = {"format": "Biological Observation Matrix 1.0.0", "matrix_type": "dense", **sides}
    assert read(json.dumps(table | {"data": [[3, 4]]}), "a.json").values.tolist() == [[3, 4]]


@pytest.mark.parametrize("symmetry", ["symmetric", "skew-symmetric"])
def test_stored_zeros_are_mirrored(read, tmp_path, symmetry):
    text = f"%%MatrixMarket matrix coordinate real {symmetry}\n3 3 3\n2 1 0\n3 1 2\n3 3 0\n"
    values, expected = read(text, "a.mtx").values, scipy.io.mmread(tmp_path / "a.mtx")
    assert (values.nnz, (values != expected).nnz) == (expected.nnz, 0)


def test_an_edge_of_weight_zero_is_stored(read):
    assert read("from,to,weight\na,b,0\nb,c,2\n").values.nnz == 4


def test_fortran_exponents(read):
    text = "%%MatrixMarket matrix array real general\n% made by hand\n2 1\n1.5D+03\n2.d-1\n"
    assert read(text, "a.mtx").values.tolist() == [[1500], [0.2]]


def test_graph_formats_agree(tmp_path):
    metis, market = (planted.read_matrix(FIELD / n) for n in ("friends.graph", "one_percent.mtx"))
    assert (dense(metis).tolist(), metis.values.sum()) == (dense(market).tolist(), 48)
    graph = nx.from_scipy_sparse_array(market.values)
    graph.add_node(12)
    nx.write_adjlist(graph, tmp_path / "a.adjlist")
    listed = planted.read_matrix(tmp_path / "a.adjlist")
    np.testing.assert_array_equal(dense(listed), nx.to_numpy_array(graph))


def test_metis_is_known_by_its_sizes(read):
    assert read((FIELD / "friends.graph").read_text(), "a.txt").values.sum() == 48


def test_metis_weights_and_lone_nodes(read):
    table = read("% note\n4 2 011\n9 2 5\n9 1 5 4 7\n9\n9 2 7\n", "a.graph")
    assert sp.triu(table.values).todok().items() == {(0, 1): 5, (1, 3): 7}.items()
    assert read("3 1\n3\n\n1\n", "a.graph").values.shape == (3, 3)
    with pytest.raises(planted.InputError, match="METIS graph, it declares 4 nodes but has 2"):
        read("4 3\n2 3 4\n1\n", "a.graph")


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("X\n\x00", "a.rds", "R data file.*writeMM"),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n', "a.net", "read_pajek"),
        ("graph [\n node [\n id 0\n ]\n]\n", "a.gml", "read_gml"),
        ('{"a": [1, 2],\n "b": [3, 4]}', "a.json", "read_json"),
        ("+1 1:0.5 3:2\n-1 2:1\n", "a1a", "load_svmlight_file"),
        ("% data\n@RELATION a\n@DATA\n1,2\n", "a.arff", "ARFF"),
        ("PK", "a.tar.gz", "unpack"),
    ],
)
def test_other_formats_are_named_with_the_way_to_convert_them(read, text, name, cause):
    with pytest.raises(planted.InputError, match=cause):
        read(text, name)
