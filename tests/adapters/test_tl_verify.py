"""`tl.verify` accepts what `tl.blocks` stored, says what that covers, and rejects any edit."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from planted import InputError, tl


def counts():
    values = np.random.default_rng(0).poisson(0.3, (60, 40)).astype(np.float32)
    values[:12, :8] += 9
    values[20:30, 10:17] += 6
    return values


@pytest.fixture(scope="module")
def found():
    adata = anndata.AnnData(counts())
    tl.blocks(adata, 2, theta=0.1, p_values=True)
    return adata


def summary(adata):
    return adata.uns["blocks"]["summary"]


def reverse(part, key):
    part[key] = np.asarray(part[key])[::-1]


def scale(part, key, factor):
    part[key] = part[key] * factor


def add_block(adata):
    summary(adata).loc["3"] = summary(adata).loc["2"]


EDITS = {
    "obs reversed": lambda a: reverse(a.obs, "blocks"),
    "obs swapped": lambda a: a.obs.update(a.obs["blocks"].map({"1": "2", "2": "1", "3": "3"})),
    "a cell unlabelled": lambda a: a.obs.loc.__setitem__(("0", "blocks"), np.nan),
    "a cell relabelled": lambda a: a.obs.loc.__setitem__(("59", "blocks"), "2"),
    "no obs": lambda a: a.obs.pop("blocks"),
    "obsm reversed": lambda a: reverse(a.obsm, "X_blocks"),
    "obsm doubled": lambda a: scale(a.obsm, "X_blocks", 2),
    "a score off the block": lambda a: a.obsm["X_blocks"].__setitem__((0, 1), 1e-30),
    "no obsm": lambda a: a.obsm.pop("X_blocks"),
    "varm reversed": lambda a: reverse(a.varm, "blocks"),
    "varm with NaN": lambda a: scale(a.varm, "blocks", np.nan),
    **{
        column: lambda a, column=column: scale(summary(a), column, 2)
        for column in ("n_cells", "n_genes", "strength", "gap", "theta", "objective", "lower_bound")
    },
    "a block's status": lambda a: summary(a).__setitem__("status", ["proved", "bounded"]),
    "the run's status": lambda a: a.uns["blocks"].update(status="bounded"),
    "a block more": add_block,
    "the blocks' numbers": lambda a: setattr(summary(a), "index", ["2", "1"]),
    "no summary": lambda a: a.uns["blocks"].pop("summary"),
    "weighting": lambda a: a.uns["blocks"]["params"].update(weighting="counts"),
    "the theta asked for": lambda a: a.uns["blocks"]["params"].update(theta=0.2),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_rejected(found, edit):
    forged = found.copy()
    assert tl.verify(forged).ok
    EDITS[edit](forged)
    verdict = tl.verify(forged)
    assert (verdict.ok, verdict.claim, bool(verdict.reason)) == (False, "", True)


def test_the_claim_lists_what_no_proof_covers(found):
    forged = found.copy()
    summary(forged)["cell_type"] = ["T", "B"]
    claim, unchecked = tl.verify(forged).claim.split(" Not checked: ")
    assert claim.startswith("Of 2 blocks")
    for phrase in (
        "p-values",
        "background",
        "'cell_type'",
        "stopped",
        "labels in obs",
        "names of cells",
    ):
        assert phrase in unchecked


@pytest.mark.parametrize("weighting", [None, "tfidf", "counts", "zscore"])
@pytest.mark.parametrize(
    ("options", "stated"),
    [
        ({"layer": "other"}, "For the layer 'other': "),
        (
            {"use_raw": True, "mask_var": np.arange(40) > 1},
            "For adata.raw, and only the 38 of 40 genes in genes_used: ",
        ),
    ],
)
def test_the_claim_states_which_values_were_used(tmp_path, weighting, options, stated):
    adata = anndata.AnnData(sp.csr_matrix(counts()), layers={"other": counts() * 1000})
    adata.raw = adata
    tl.blocks(adata, 2, weighting=weighting, **options)
    adata.write_h5ad(tmp_path / "a.h5ad")
    assert tl.verify(anndata.read_h5ad(tmp_path / "a.h5ad")).claim.startswith(stated)


def test_every_label_has_two_cells_or_more():
    values = np.zeros((12, 14))
    values[:6, :5], values[:4, 5:9], values[11, 10:] = 9, 0.1, 6
    adata = anndata.AnnData(values)
    tl.blocks(adata, 3, theta=0.3)
    assert summary(adata)["n_cells"].tolist() == [6, 1, 4]
    assert adata.obs["blocks"].value_counts().to_dict() == {"1": 5, "2": 4, "3": 2}
    assert tl.verify(adata).ok
    # As version 0.1 stored them.
    del adata.uns["blocks"]["labels"]
    adata.obs["blocks"] = pd.Categorical.from_codes([0] * 6 + [-1] * 5 + [1], ["1", "2", "3"])
    assert tl.verify(adata).ok


@pytest.mark.parametrize("header", ["{", "[]", '{"problem": "blocks"}'])
def test_a_damaged_certificate_is_bad_input(found, header):
    adata = found.copy()
    adata.uns["blocks"]["certificate"]["header"] = header
    with pytest.raises(InputError, match="damaged"):
        tl.verify(adata)
