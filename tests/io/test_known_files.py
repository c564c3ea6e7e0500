"""One small matrix in the layouts that users bring, with the values or the error for each."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import planted

FILES = Path(__file__).parents[1] / "fixtures" / "files"
EXPECTED = json.loads((FILES / "expected.json").read_text())
ERRORS = {
    "hard/tenx_short_genes": "11 gene names for 12 rows",
    "hard/mm_truncated.mtx": "declares 41 entries but has 38, 3 fewer",
    "hard/mm_symmetric_both.mtx": "stores both triangles",
    "hard/geo_empty_series_matrix.txt": "has no rows",
    "hard/wrong_dims.gct": "declares 10 columns but has 8",
}


@pytest.mark.parametrize("name", [name for name in EXPECTED if "values" in EXPECTED[name]])
def test_values_and_names(name):
    table, expected = planted.read_matrix(FILES / name), EXPECTED[name]
    values = table.values.toarray() if sp.issparse(table.values) else table.values
    if expected.get("absent", "").startswith("missing"):
        values = np.full(values.shape, np.nan)
        stored = table.values.tocoo()
        values[stored.row, stored.col] = stored.data
    row_names, col_names = table.row_names, table.col_names
    if "align" in expected:
        rows = [row_names.index(row) for row in expected["row_names"]]
        cols = [col_names.index(col) for col in expected["col_names"]]
        assert values.shape == (len(rows), len(cols))
        values = values[np.ix_(rows, cols)]
    else:
        assert (row_names, col_names) == (expected["row_names"], expected["col_names"])
    np.testing.assert_array_equal(values, np.array(expected["values"], dtype=float))


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error" in EXPECTED[name]])
def test_errors(name):
    with pytest.raises(planted.InputError, match=ERRORS[name]):
        planted.read_matrix(FILES / name)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("htseq_count.tsv", "Left out summary rows: '__no_feature', '__ambiguous'"),
        ("featurecounts.txt", "annotation columns: 'Chr', 'Start', 'End', 'Strand', 'Length'"),
        ("v13.gct", "'symbol', 'length' and 2 annotation rows"),
        ("r_write_csv2.csv", "decimal comma"),
        ("r_write_table.tsv", "one name short"),
        ("hard/excel_bom_crlf_duplicate.csv", "Duplicate row names, all kept: '1-Mar'"),
        ("hard/excel_bom_crlf_duplicate.csv", "look like dates"),
        ("hard/numeric_ids.csv", "give --no-row-names if it is data"),
        ("ratings.csv", "not listed are missing"),
        ("tenx_v3", "genes in rows and cells in columns"),
    ],
)
def test_decisions_are_noted(name, note):
    assert note in " ".join(planted.read_matrix(FILES / name).notes)


def test_a_guess_about_numeric_names_can_be_overridden():
    table = planted.read_matrix(FILES / "hard/numeric_ids.csv", row_names=False)
    assert (table.row_names, table.col_names[0], table.values[0, 0]) == (None, "id", 7001)
