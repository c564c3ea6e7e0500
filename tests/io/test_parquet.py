"""Parquet and Feather, against what pandas wrote."""

import numpy as np
import pandas as pd
import pytest

import planted

FRAME = pd.DataFrame(np.random.default_rng(0).random((4, 3)), columns=list("abc"))


@pytest.fixture
def saved(tmp_path):
    def read(frame, **options):
        frame.to_parquet(tmp_path / "a.parquet")
        return planted.read_matrix(tmp_path / "a.parquet", **options)

    return read


@pytest.mark.parametrize(
    ("index", "first"),
    [
        (pd.MultiIndex.from_product([["x", "y"], [2001, 2005]], names=["site", "year"]), "x/2001"),
        (pd.MultiIndex.from_product([[10, 20], [0.5, 4]]), "10/0.5"),
        (pd.RangeIndex(2001, 2005, name="year"), "2001"),
        (pd.period_range("2020", periods=4, freq="M"), "2020-01"),
        (pd.date_range("2020", periods=4), "2020-01-01"),
        (pd.CategoricalIndex(list("pqrs")), "p"),
    ],
)
@pytest.mark.parametrize("row_names", [None, True])
def test_an_index_is_never_data(saved, index, first, row_names):
    table = saved(FRAME.set_axis(index), row_names=row_names)
    np.testing.assert_array_equal(table.values, FRAME)
    assert (table.row_names[0], table.col_names) == (first, list("abc"))


def test_numbered_categories_are_annotations(saved):
    frame = FRAME.assign(k=pd.Categorical([1, 2, 1, 2]))
    assert (saved(frame).col_names, saved(frame, keep="k").col_names) == (list("abc"), list("abck"))


def test_a_column_of_vectors(saved):
    frame = pd.DataFrame({"word": list("pqrs"), "vector": list(FRAME.to_numpy())})
    np.testing.assert_array_equal(saved(frame).values, FRAME)
    frame["age"] = [5, 1, 9, 3]
    with pytest.raises(planted.InputError, match="--drop 'vector', or --columns 'vector'"):
        saved(frame)
    np.testing.assert_array_equal(saved(frame, columns="vector").values, FRAME)
    assert saved(frame, drop="vector").col_names == ["age"]


def test_a_folder_of_parts_is_read_in_order(tmp_path):
    for row, number in enumerate((1, 2, 10, 11)):
        FRAME[row : row + 1].to_parquet(tmp_path / f"part.{number}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    np.testing.assert_array_equal(planted.read_matrix(tmp_path).values, FRAME)


def test_a_key_of_the_partitions_is_an_annotation(tmp_path):
    FRAME.assign(year=[1, 1, 2, 2]).to_parquet(tmp_path, partition_cols=["year"])
    np.testing.assert_array_equal(planted.read_matrix(tmp_path).values, FRAME)


def test_feather(tmp_path):
    FRAME.set_axis(list("pqrs")).to_feather(tmp_path / "a.feather")
    table = planted.read_matrix(tmp_path / "a.feather")
    assert (table.values.tolist(), table.row_names) == (FRAME.to_numpy().tolist(), list("pqrs"))


def test_a_filtered_long_table_is_still_long(saved):
    frame = pd.DataFrame({"user": [1, 1, 2], "item": [5, 6, 5], "rating": [1, 2, 4]}, [0, 3, 9])
    assert saved(frame).values.toarray().tolist() == [[1, 2], [4, 0]]
