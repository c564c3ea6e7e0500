"""Missing values, `--near` and stability, in result folders and in an AnnData."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from blocks.test_missing import holed
from blocks.test_near import three_blocks

from planted import InputError, load, tl


def test_a_file_with_gaps_is_solved_proved_verified_and_applied(planted):
    A = holed()
    pd.DataFrame(A).add_prefix("c").rename("r{}".format).to_csv("a.csv")
    count = int(np.isnan(A).sum())
    assert f"Filled {count:,} missing values" in planted("blocks a.csv --no-prove -o out").out
    assert planted("prove a.csv out").status == 0
    assert f"{count:,} are missing" in " ".join(planted("verify a.csv out").out.split())
    saved = load("out")
    assert saved.missing == count
    assert pd.read_csv("out/blocks.csv")["stability"][0] == pytest.approx(saved[0].stability)
    applied = json.loads(planted("apply out a.csv --json").out)
    assert applied["labels"] == (saved.labels() + 1).tolist()

    record = json.loads(Path("out/result.json").read_text())
    Path("out/result.json").write_text(json.dumps(record | {"missing": 1}))
    assert planted("verify a.csv out").status == 1


@pytest.mark.parametrize("near", ["g30 g90", "g30,g90", "g30 --near g90"])
def test_near_says_what_its_status_means(planted, near):
    three_blocks().rename("r{}".format).to_csv("a.csv")
    said = " ".join(planted(f"blocks a.csv --near {near} -o out").out.split())
    assert "lacks g90. It need not be the strongest block" in said
    assert load("out")[0].cols.tolist() == [*range(30, 42)]
    assert planted("verify a.csv out").status == 0


def test_an_anndata_takes_gaps_and_near():
    frame = three_blocks().rename(str)
    adata = anndata.AnnData(frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1))
    mask = np.arange(100) > 4
    tl.blocks(adata, near=["g30"], mask_var=mask)
    stored = adata.uns["blocks"]
    assert np.flatnonzero(adata.varm["blocks"]).tolist() == [*range(30, 42)]
    assert stored["summary"]["stability"].iloc[0] > 0.8
    assert "stabilities" in tl.verify(adata).claim
    new = adata.copy()
    tl.apply(new, adata)
    assert new.obs["blocks"].tolist() == adata.obs["blocks"].tolist()
    stored["missing"] = 1
    assert "missing values" in tl.verify(adata).reason
    with pytest.raises(InputError, match="mask_var leaves out 'g0'"):
        tl.blocks(adata, near="g0", mask_var=mask)
