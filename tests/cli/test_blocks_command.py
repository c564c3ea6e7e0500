"""`planted blocks` and `planted demo`, from the file to the result folder."""

import json
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from matplotlib.image import imread
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score

from planted import load

SEARCH = "-k 2 --theta 0.15"


def test_the_table_is_on_stdout_and_the_notes_on_stderr(planted, frame):
    frame.to_csv("data.csv")
    outcome = planted(f"blocks data.csv {SEARCH}")
    heading, first, second, lead = outcome.out.splitlines()
    assert outcome.status == 0
    assert heading.split()[:4] == ["Block", "Rows", "Columns", "Strength"]
    assert (first.split()[:3], second.split()[:3]) == (["1", "8", "6"], ["2", "6", "5"])
    assert lead.startswith("2 blocks in 24 rows and 16 columns: all proved.")
    assert "24 rows ('gene0', 'gene1', 'gene2', ...) and 16 columns ('s0'," in outcome.err
    assert "\x1b" not in outcome.out + outcome.err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_the_result_folder(saved):
    record = json.loads((saved / "result.json").read_text())
    files = {
        "result.json",
        "report.html",
        "certificate.npz",
        "blocks.csv",
        "rows.csv",
        "columns.csv",
        "labels.csv",
        "groups.csv",
        "markers.csv",
        "group_markers.csv",
        "blocks.gmt",
        "model.npz",
    }
    assert {path.name for path in saved.iterdir()} == set(record["files"]) == files
    assert (record["format"], record["version"], record["status"]) == (
        "planted-result",
        2,
        "proved",
    )
    assert record["blocks"][1]["cols"] == [8, 9, 10, 11, 12]
    rows = pd.read_csv(saved / "rows.csv")
    assert list(rows.columns) == ["block", "index", "name", "weight"]
    assert set(rows.query("block == 2")["name"]) == {f"gene{i}" for i in range(10, 16)}
    assert rows.query("block == 1")["weight"].is_monotonic_decreasing
    assert pd.read_csv(saved / "blocks.csv")["status"].tolist() == ["proved", "proved"]


def test_a_result_names_no_folder_of_its_maker(planted, frame, tmp_path_factory):
    private = tmp_path_factory.mktemp("private")
    frame.to_csv(private / "data.csv")
    (private / "names.txt").write_text("\n".join("abcdefghijklmnop"))
    words = private / "data.csv", "-o", private / "out", "--col-labels", private / "names.txt"
    assert planted(f"blocks {SEARCH}", *words).status == 0
    for file in (private / "out").iterdir():
        assert private.name.encode() not in file.read_bytes()


def _long(frame, path):
    frame.stack().rename_axis(["gene", "sample"]).rename("value").to_csv(path)


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "a.txt": lambda frame, path: np.savetxt(path, frame.to_numpy()),
    "long.csv": _long,
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path),
    "a.npy": lambda frame, path: np.save(path, frame.to_numpy()),
    "a.npz": lambda frame, path: np.savez(path, x=frame.to_numpy(), y=np.arange(24)),
    "sparse.npz": lambda frame, path: sp.save_npz(path, sp.csc_array(frame.to_numpy())),
    "a.mat": lambda frame, path: scipy.io.savemat(path, {"x": frame.to_numpy(), "note": "hi"}),
    "a.mtx": lambda frame, path: scipy.io.mmwrite(path, sp.coo_array(frame.to_numpy())),
    "a.h5ad": lambda frame, path: anndata.AnnData(frame).write_h5ad(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_blocks_and_fits_the_same_certificate(planted, frame, name):
    frame = frame.round(12)  # Excel keeps 15 digits.
    frame.to_csv("data.csv")
    WRITERS[name](frame, name)
    first = json.loads(planted(f"blocks data.csv {SEARCH} --json -o out").out)
    second = json.loads(planted(f"blocks {name} {SEARCH} --json").out)
    for one, other in zip(first["blocks"], second["blocks"], strict=True):
        assert (one["rows"], one["cols"]) == (other["rows"], other["cols"])
        assert one["objective"] == pytest.approx(other["objective"], rel=1e-9)
    assert planted(f"verify {name} out").status == 0


def test_options_reach_the_library(planted, frame):
    frame.to_csv("data.csv")
    line = "blocks data.csv -k 1 --size 2 --seed 5 --no-prove --weighting zscore --json"
    record = json.loads(planted(line).out)
    assert record["settings"] == {
        "n_blocks": 1,
        "groups": None,
        "size": 2,
        "theta": None,
        "weighting": "zscore",
        "p_values": False,
        "method": "auto",
        "prove": False,
        "rng": 5,
    }
    assert (record["status"], record["gap"], len(record["blocks"])) == ("unproved", None, 1)


@pytest.mark.parametrize("transpose", ["", "--transpose"])
def test_image_shape_writes_a_grid_for_pixels_on_either_side(planted, frame, transpose):
    np.save("a.npy", frame.to_numpy())
    assert planted(f"blocks a.npy {SEARCH} --image-shape 4x4 {transpose}").status == 0
    picture = imread("planted-blocks/features.png")
    assert (picture[..., 0] - picture[..., 2] > 0.3).mean() > 0.1  # The blocks' red pixels.


def test_without_options_blocks_are_tested_and_the_search_stops_by_itself(planted, frame):
    frame.to_csv("data.csv")
    outcome = planted("blocks data.csv -o out")
    assert "p-value" in outcome.out.splitlines()[0]
    assert "Stopped: " in outcome.out
    assert pd.read_csv("out/blocks.csv")["p_value"].notna().all()
    assert planted("verify data.csv out").status == 0


def test_no_block_is_an_answer(planted):
    np.save("zero.npy", np.zeros((5, 4)))
    outcome = planted("blocks zero.npy -o out")
    assert (outcome.status, outcome.out.startswith("No block in 5 rows")) == (0, True)
    assert json.loads(Path("out/result.json").read_text())["status"] == "nothing"
    assert "nothing to recheck" in planted("verify zero.npy out").error


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("blocks", "FILE"),
        ("blocks data.csv --thta 1", "--thta"),
        ("blocks data.csv -k many", "many"),
        ("blocks data.csv --weighting log", "tfidf"),
        ("blocks data.csv --image-shape 28", "HEIGHTxWIDTH"),
        ("blocks data.csv --sheet one", "--sheet does not apply to a text table"),
        ("blocks absent.csv", "cannot read absent.csv: No such file"),
        ("blokcs data.csv", "blokcs"),
        ("verify out", "planted verify FILE DIR"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(planted, frame, line, cause):
    frame.to_csv("data.csv")
    assert cause in planted(line).error


def test_a_missing_value_is_named_and_stops_a_run_at_a_given_theta(planted, frame):
    frame.iloc[2, 3] = np.nan
    frame.to_csv("gaps.csv")
    outcome = planted("blocks gaps.csv --theta 0.1")
    assert (outcome.status, outcome.out) == (2, "")
    assert "1, the first in row 'gene2', column 's3'. (See --fill" in outcome.err
    assert "1 NaN" in outcome.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("option", "cause"), [("--image-shape 3x3", "9 pixels"), ("-k 0", "least 1")]
)
def test_a_bad_setting_leaves_nothing_behind(planted, frame, option, cause):
    frame.to_csv("data.csv")
    outcome = planted(f"blocks data.csv {option} -o out")
    assert (outcome.status, cause in outcome.err.splitlines()[-1]) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_names_stay_text_in_the_terminal_and_the_tables(planted, frame):
    names = ["=1+1", "[red]x[/red]", "\x1b[2Jwiped", "@SUM(A1)", "+1", "-x", "Zoë;=1", "<b>x</b>"]
    frame.index = [*names, *frame.index[8:]]
    frame.iloc[:3, :6] += 1
    frame.to_csv("data.csv")
    outcome = planted(f"blocks data.csv {SEARCH} -o out")
    assert all(name in outcome.out for name in ("=1+1", "[red]x[/red]", r"\x1b[2Jwiped"))
    assert "\x1b" not in outcome.out + outcome.err
    stored = pd.read_csv("out/rows.csv").query("block == 1").sort_values("index")["name"].tolist()
    assert stored == ["'=1+1", *names[1:3], "'@SUM(A1)", "'+1", "'-x", *names[6:]]
    assert '"Zoë;=1"' in Path("out/rows.csv").read_text("utf-8")
    assert planted("verify data.csv out").status == 0


def test_the_demo_proves_blocks_and_can_be_rechecked(planted):
    Path("planted-demo").mkdir()
    outcome = planted("demo")
    assert outcome.status == 0
    assert outcome.out.splitlines()[-1] == f"Report: {Path('planted-demo-2/report.html')}"
    # Proving costs no block, and leaves none far from a proof.
    blocks = json.loads(Path("planted-demo-2/result.json").read_text())["blocks"]
    plain = json.loads(planted("blocks planted-demo-2/digits.csv --no-prove --json").out)["blocks"]
    for name in ("rows", "cols", "theta", "p_value"):
        assert [block[name] for block in blocks] == [block[name] for block in plain]
    # With 64 pixels the relaxation is seldom tight, but it is close, and the groups are the digits.
    assert {block["status"] for block in blocks} == {"proved", "bounded"}
    assert max(block["gap"] for block in blocks) < 0.07
    labels = load("planted-demo-2").labels()
    assert adjusted_mutual_info_score(load_digits().target, labels) > 0.8
    known = pd.crosstab(labels, load_digits().target).to_numpy()
    *table, lead, _ = outcome.out.splitlines()[-len(known) - 2 :]
    assert [list(map(int, line.split())) for line in table] == [
        [number, counts.argmax(), *counts[counts > 0]] for number, counts in enumerate(known, 1)
    ]
    assert f"{known.max(axis=1).sum() / 1797:.0%} of the images" in lead
    assert Path("planted-demo-2/features.png").exists()
    assert planted("verify planted-demo-2/digits.csv planted-demo-2").status == 0


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from planted.cli import main; main(['blocks', '--help']); main(['--help']);"
        "sys.exit(', '.join({'numpy', 'scipy', 'numba', 'pyarrow'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert all(word in done.stdout for word in ("--theta", "--transpose", "verify", "topics"))
