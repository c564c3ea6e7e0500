"""`planted.plot` draws a stored result without solving again, and draws its groups."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import planted
from planted import plot
from planted.cli import main

SIZES = [50, 40, 30]


def drawn(draw, *arguments, **options):
    return draw(*arguments, ax=Figure().subplots(), **options)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.fixture(scope="module")
def cells():
    """Three types with 20 genes each. The first and the last share 40 more."""
    types = np.repeat([0, 1, 2], SIZES)
    rates = np.c_[np.repeat(np.eye(3), 20, axis=1), np.tile([[1], [0], [1]], 40)]
    counts = np.random.default_rng(0).poisson(0.4 + 6 * rates[types])
    return pd.DataFrame(counts, [f"c{i}" for i in range(120)], [f"g{j}" for j in range(100)])


@pytest.fixture(scope="module")
def stored(cells, tmp_path_factory):
    """The same run in memory, in a folder and in an .h5ad file that has two more genes."""
    folder = tmp_path_factory.mktemp("stored")
    cells.to_csv(folder / "cells.csv")
    options = ["--weighting", "counts", "--no-prove", "-o", str(folder / "out")]
    assert main(["blocks", str(folder / "cells.csv"), *options]) == 0
    wider = cells.assign(x=1, y=2)[["x", *cells, "y"]]
    adata = anndata.AnnData(0.0 * wider, layers={"raw": wider.to_numpy()})
    used = adata.var_names.isin(cells.columns)
    planted.tl.blocks(adata, layer="raw", mask_var=used, weighting="counts", prove=False)
    adata.write_h5ad(folder / "cells.h5ad")
    found = planted.find_blocks(cells, weighting="counts", prove=False)
    return found, planted.load(folder / "out"), anndata.read_h5ad(folder / "cells.h5ad")


def test_a_folder_and_an_anndata_give_the_pictures_of_the_run(cells, stored, monkeypatch):
    found, loaded, adata = stored
    monkeypatch.setattr("planted._blocks.api.set_up", None)  # Any search would fail.
    expected = drawn(plot.heatmap, cells, found, weighting="counts")
    for arguments in ((cells, loaded), (adata,)):
        heatmap = drawn(plot.heatmap, *arguments)
        assert heatmap.figure.axes[1].get_ylabel() == "value after counts weighting"
        assert [p.get_bbox().bounds for p in heatmap.patches] == [
            p.get_bbox().bounds for p in expected.patches
        ]
        assert (
            ticks(drawn(plot.markers, *arguments).xaxis) == found.markers(cells, 3)["name"].tolist()
        )
        strengths = [
            y for line in drawn(plot.strengths, arguments[-1]).lines for y in line.get_ydata()
        ]
        assert sorted(strengths) == pytest.approx(sorted(block.strength for block in found))
    pyplot.switch_backend("agg")
    pyplot.close(plot.blocks(adata))


def test_the_tree_first_joins_the_types_that_share_genes(stored):
    for result in stored:
        ax = drawn(plot.tree, result)
        first = min(ax.lines, key=lambda line: line.get_xdata().max())
        assert {ticks(ax.yaxis)[int(at)] for at in first.get_ydata()} == {"1 (50)", "3 (30)"}
    assert len(ticks(drawn(plot.tree, stored[1], 2).yaxis)) == 2


def test_dots_show_each_groups_share_and_mean(cells, stored):
    names, types = ["g25", "g0", "g65"], np.repeat([0, 1, 2], SIZES)
    dots = drawn(plot.markers, stored[2], columns=names).collections[0]
    shares = (cells[names] > 0).groupby(types).mean().to_numpy().ravel()
    assert dots.get_sizes() / dots.get_sizes().max() == pytest.approx(shares / shares.max())
    means = cells.div(cells.sum(axis=1), axis=0)[names].groupby(types).mean()
    levels = (means - means.min()) / (means.max() - means.min())
    assert dots.get_array().tolist() == pytest.approx(levels.to_numpy().ravel())


def test_what_is_not_stored_is_refused(cells, stored):
    found, _, adata = stored
    for message, draw, arguments, options in (
        ("has no blocks", plot.heatmap, [adata], {"key": "other"}),
        ("lost or gained genes", plot.heatmap, [adata[:, :50]], {}),
        ("chosen or reordered", plot.markers, [adata[::-1]], {}),
        ("the matrix and its blocks", plot.heatmap, [cells], {}),
        ("no column 'x'", plot.markers, [adata], {"columns": ["x"]}),
        ("needs the data", plot.markers, [cells[:9], found], {"columns": [0]}),
        ("only one group", plot.tree, [found, 1], {}),
        ("all that find_blocks", plot.tree, [found[0]], {}),
    ):
        with pytest.raises(planted.InputError, match=message):
            drawn(draw, *arguments, **options)
