"""Data in chunks or in a store is read into memory, with its gaps and its observed zeros."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from recovery.cases import CASES, error

import planted
from planted import InputError
from planted._data.problems import as_observations
from planted._data.sources import chunks_of
from planted.check.recovery.measurements import Entries, Grid

da, zarr = pytest.importorskip("dask.array"), pytest.importorskip("zarr")


def as_list(values):
    return values if values.ndim == 1 else np.split(values, [3, 3, 11])


def as_dask(values):
    return da.from_array(values, chunks=17)


def as_zarr(values):
    return zarr.array(values, chunks=(17,) * values.ndim)


def as_chunks(values):
    return values if values.ndim == 3 else chunks_of(as_list(values.reshape(len(values), -1)))


def as_chunks_of_zarr(values):
    return values if values.ndim != 2 else chunks_of(as_zarr(values))


@pytest.mark.parametrize("store", [as_list, as_dask, as_zarr, as_chunks, as_chunks_of_zarr])
def test_every_function_and_its_check_read_any_store(case, store):
    arguments = [store(argument) for argument in case.arguments]
    result = case.solve(*arguments)
    assert result.status == "proved"
    assert error(result, case.truth) < 1e-10
    assert case.verify(result.certificate)
    assert case.verify(result.certificate, *arguments)


def test_chunks_of_any_kind_keep_what_was_observed():
    stored = sp.csr_array(([0.0, 5, np.nan], [0, 1, 2], [0, 3]), shape=(1, 4))
    dense, masked = np.array([[0, 1, np.nan, 2]]), np.ma.masked_equal([[3, 9, 0, 4]], 9)
    parts = [dense, stored, masked, pd.DataFrame([[0, None, 6, 7]], dtype=float)]
    for reader, absent in ((Entries, np.nan), (Grid, 0)):
        whole = [[0, 1, np.nan, 2], [0, 5, np.nan, absent], [3, np.nan, 0, 4], [0, np.nan, 6, 7]]
        for data in (parts, chunks_of(parts)):
            assert reader(as_observations(data)).digest() == reader(whole).digest()


def test_a_list_of_masked_rows_keeps_its_masks():
    matrix = np.ma.masked_equal([[1, 9], [2, 3]], 9)
    assert Entries(list(matrix)).digest() == Entries(matrix).digest()


def test_chunks_with_more_to_be_done_are_read_with_that_done():
    matrix = CASES["robust-pca"].arguments[0]
    assert Grid(chunks_of(matrix).then(np.negative)).digest() == Grid(-matrix).digest()


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array])
def test_an_error_in_a_chunk_gives_the_row_in_the_whole_matrix(kind):
    with pytest.raises(InputError, match="row 3, column 1"):
        planted.complete_matrix([np.ones((3, 2)), kind([[1, np.inf]])])


def test_a_store_that_fails_is_bad_input(case):
    def failing(chunk):
        raise OSError("the disk is gone")

    data = as_dask(case.arguments[-1]).map_blocks(failing, meta=np.empty(0))
    with pytest.raises(InputError, match=r"cannot read.*the disk is gone"):
        case.solve(*case.with_data(data))


def test_a_label_is_not_taken_for_a_method():
    frame = pd.DataFrame(np.eye(2), columns=["compute", "to_memory"])
    assert planted.complete_matrix(frame).exact
    assert planted.basis_pursuit(frame, frame.iloc[0]).names == ["compute"]
