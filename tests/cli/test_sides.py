"""The commands see which side of a file is which, and what its values are."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planted import find_blocks, read_matrix

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIELD = FIXTURES / "field"
COUNTS = "blocks --weighting counts -k 1 --theta 0.15 --json"


def shape(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["inputs"][0]["shape"]


@pytest.mark.parametrize(
    "name",
    ["tenx", "tenx/matrix.mtx", "cells.loom", "otus_hdf5.biom", "otus_json.biom", "parse_DGE"],
)
def test_a_weighting_gets_samples_in_rows(planted, name):
    assert shape(planted(f"{COUNTS} -o out", FIELD / name)) == [30, 24]
    assert planted("verify", FIELD / name, "out").status == 0


@pytest.mark.parametrize("name", ["v12.gct", "geo_series_matrix.txt.gz", "featurecounts.txt"])
def test_gene_tables_of_a_known_format_are_turned(planted, name):
    assert shape(planted(f"{COUNTS} --no-prove", FIXTURES / "files" / name)) == [8, 12]


@pytest.mark.parametrize(
    ("options", "expected"),
    [("--transpose", [30, 24]), ("--no-transpose", [24, 30]), ("--weighting none", [24, 30])],
)
def test_the_options_refer_to_the_file_as_stored(planted, options, expected):
    line = COUNTS.replace("--weighting counts", "") if "weighting" in options else COUNTS
    assert shape(planted(f"{line} --no-prove {options}", FIELD / "tenx")) == expected


@pytest.mark.parametrize(
    ("rows", "cols"), [("ENSG{:011}", "s{}"), ("Rpl{}", "s{}"), ("g{}", "AAACCTGAGTCAGTAA-{}")]
)
def test_genes_in_the_rows_of_a_plain_table_are_noticed(planted, rows, cols):
    values = np.random.default_rng(0).poisson(5, (9, 6))
    frame = pd.DataFrame(values, [*map(rows.format, range(9))], [*map(cols.format, range(6))])
    frame.to_csv("a.csv")
    assert "give --transpose" in planted(f"{COUNTS} a.csv").error
    frame.T.to_csv("a.csv")
    assert shape(planted(f"{COUNTS} --no-prove a.csv")) == [6, 9]


@pytest.mark.parametrize(
    ("name", "doubt"), [("tenx", "expects cells in rows"), ("logged_x.h5ad", "like logarithms")]
)
def test_the_library_warns_of_the_same(name, doubt):
    with pytest.warns(UserWarning, match=doubt) as caught:
        find_blocks(read_matrix(FIELD / name), 1, weighting="counts", prove=False)
    assert caught[0].filename == __file__


def test_logarithms_are_not_taken_for_counts(planted):
    path = FIELD / "logged_x.h5ad"
    assert "--layer can also read 'counts'" in planted(COUNTS, path).error
    assert "look like logarithms" in planted(f"{COUNTS} --no-prove --layer X", path).err
    assert "logarithms" not in planted(f"{COUNTS} --no-prove --layer counts", path).err


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("".join(f"{i} {j}\n" for i in (1, 2, 3) for j in (1, 2, 3)), 9),
        ("source,target\n0,1\n0,2\n1,0\n1,2\n2,1\n", 2),
        ("user,item\n5,7\n5,8\n7,7\n7,8\n9,5\n", 4),
        ("ann,tea\nann,jam\nbo,tea\nbo,jam\ncy,tea\n", 4),
        ("1 1\n1 1\n0 1\n", 4),
        ((FIELD / "out.shoppers").read_text(), 20),
    ],
)
def test_the_columns_of_a_bipartite_list_are_its_sides(planted, text, edges):
    Path("a.txt").write_text(text)
    assert f"with {edges} edges: proved" in planted("clique a.txt --bipartite -o out").out
    assert planted("verify a.txt out").status == 0


def test_names_on_both_sides_need_a_layout(planted):
    Path("a.csv").write_text("from,to\nann,bo\nbo,cy\ncy,di\ndi,ann\n")
    assert "--layout long if they are two sides" in planted("clique a.csv --bipartite").error
    assert "with 4 edges" in planted("clique a.csv --bipartite --layout edges").out
