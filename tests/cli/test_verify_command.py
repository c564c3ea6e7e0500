"""`planted verify` accepts a whole result folder, and no edited one."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planted import Certificate, Status
from planted._blocks import api

STORED = Path(__file__).parents[1] / "fixtures" / "result-version-1"


def edit_record(folder, change):
    record = json.loads((folder / "result.json").read_text())
    change(record)
    (folder / "result.json").write_text(json.dumps(record))


def test_an_untouched_result_is_accepted(planted, saved):
    outcome = planted("verify data.csv out")
    assert (outcome.status, outcome.out.startswith("Accepted. ")) == (0, True)
    verdict = json.loads(planted("verify data.csv out --json").out)
    assert (verdict["ok"], verdict["reason"], verdict["gap"] < 1e-6) == (True, "", True)


def test_a_folder_stored_by_version_1_is_accepted(planted):
    assert planted("verify", STORED / "data.csv", STORED).status == 0


def test_other_data_is_rejected(planted, saved, frame):
    frame.iloc[20, 15] += 1e-9
    frame.to_csv("other.csv")
    outcome = planted("verify other.csv out")
    assert (outcome.status, "other data" in outcome.out) == (1, True)
    assert json.loads(planted("verify other.csv out --json").out)["gap"] is None


def test_the_same_values_under_other_names_are_rejected(planted, saved, frame):
    frame.set_axis(frame.index[::-1]).to_csv("other.csv")
    assert "row_names" in planted("verify other.csv out").out


def test_the_readers_options_are_replayed(planted, frame):
    with pd.ExcelWriter("book.xlsx") as book:
        frame.to_excel(book, sheet_name="raw")
        (frame.T * 4).round().assign(age=40).to_excel(book, sheet_name="counts")
    Path("names.txt").write_text("\n".join(f"name {i}" for i in range(23)))
    options = "--sheet counts --transpose --drop age --drop gene23 --row-labels names.txt"
    assert (
        planted(f"blocks book.xlsx -k 1 --theta 0.15 --weighting tfidf {options} -o out").status
        == 0
    )
    Path("names.txt").unlink()
    assert planted("verify book.xlsx out").status == 0
    edit_record(Path("out"), lambda record: record["inputs"][0]["options"].pop("transpose"))
    assert planted("verify book.xlsx out").status == 1


RECORD_EDITS = {
    "a row": lambda r: r["blocks"][0]["rows"].__setitem__(7, 9),
    "a column fewer": lambda r: r["blocks"][1]["cols"].pop(),
    "a name": lambda r: r["blocks"][0]["col_names"].__setitem__(0, "s15"),
    "a weight": lambda r: r["blocks"][0]["row_weights"].__setitem__(0, 0.9),
    "status": lambda r: r["blocks"][1].update(status="bounded"),
    "theta": lambda r: r["blocks"][0].update(theta=0.16),
    "objective": lambda r: r["blocks"][0].update(objective=r["blocks"][0]["objective"] * 0.999),
    "strength": lambda r: r["blocks"][0].update(strength=1e6),
    "lower bound": lambda r: r["blocks"][0].update(lower_bound=1.0),
    "gap": lambda r: r["blocks"][0].update(gap=0.0),
    "NaN": lambda r: r["blocks"][0].update(gap=float("nan")),
    "no gap": lambda r: r["blocks"][0].pop("gap"),
    "p-value, here only": lambda r: r["blocks"][0].update(p_value=1e-9),
    "the run's status": lambda r: r.update(status="unproved"),
    "the run's gap": lambda r: r.update(gap=0.0),
    "weighting": lambda r: r["settings"].update(weighting="tfidf"),
    "the theta asked for": lambda r: r["settings"].update(theta=0.3),
    "shape": lambda r: r["inputs"][0].update(shape=[2400, 16]),
    "a block more": lambda r: r["blocks"].append(r["blocks"][0]),
    "a block fewer": lambda r: r["blocks"].pop(),
    "order": lambda r: r["blocks"].reverse(),
}
TABLE_EDITS = [
    ("rows.csv", '"gene3"', '"gene23"'),
    ("rows.csv", r"\n1,3,", "\n1,23,"),
    ("rows.csv", r"\n2,10,.*", ""),
    ("rows.csv", r"\Z", '2,23,"gene23",0.1\n'),
    ("columns.csv", r'"s0",0\.', '"s0",1.'),
    ("columns.csv", r"\n1,0,", "\n2,0,"),
    ("blocks.csv", '"proved"', '"bounded"'),
    ("blocks.csv", r",0\.15,", ",0.25,"),
    ("blocks.csv", r"\n1,8,", "\n1,9,"),
    ("blocks.csv", '"objective","lower_bound"', '"lower_bound","objective"'),
]


def test_every_edit_is_rejected(planted, saved):
    accepted = []
    for name, change in RECORD_EDITS.items():
        edit_record(shutil.copytree(saved, Path("copy"), dirs_exist_ok=True), change)
        accepted += [name] * (planted("verify data.csv copy").status != 1)
    for name, old, new in TABLE_EDITS:
        table = shutil.copytree(saved, Path("copy"), dirs_exist_ok=True) / name
        table.write_text(re.sub(old, new, table.read_text(), count=1))
        outcome = planted("verify data.csv copy")
        accepted += [new] * (outcome.status != 1 or name not in outcome.out)
    assert accepted == []


def test_a_false_certificate_is_rejected(planted, saved):
    certificate = Certificate.load(saved / "certificate.npz")
    certificate.claim["blocks"][0]["theta"] = 0.3
    certificate.save(saved / "certificate.npz")
    assert planted("verify data.csv out").status == 1


def test_tables_that_a_spreadsheet_saved_again_are_accepted(planted, saved):
    table = pd.read_csv(saved / "rows.csv")
    table.to_csv(saved / "rows.csv", index=False, float_format="%.15g", lineterminator="\r\n")
    assert planted("verify data.csv out").status == 0


@pytest.mark.parametrize("name", ["result.json", "certificate.npz", "rows.csv"])
def test_a_missing_or_empty_file_is_not_a_false_proof(planted, saved, name):
    (saved / name).write_bytes(b"")
    assert name in planted("verify data.csv out").error
    (saved / name).unlink()
    assert name in planted("verify data.csv out").error


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: record.update(version=3), "upgrade planted"),
        (lambda record: record.update(kind="future"), "upgrade planted"),
        (lambda record: record.update(inputs=None), "does not follow the format"),
        (lambda record: record["inputs"][0].update(options={"turn": 1}), "'turn'"),
    ],
)
def test_a_record_of_another_format_is_refused(planted, saved, change, cause):
    edit_record(saved, change)
    assert cause in planted("verify data.csv out").error


def test_a_certificate_that_expands_beyond_memory_is_refused(planted, saved):
    np.savez_compressed(saved / "certificate.npz", header=np.zeros(2**26 + 1, np.uint8))
    assert "expands to" in planted("verify data.csv out").error


def test_proofs_are_kept_when_a_later_block_has_none(planted, frame, monkeypatch):
    find_blocks = api.find_blocks

    def out_of_time(*arguments, **options):
        found = find_blocks(*arguments, **options)
        unproved = {"status": Status.UNPROVED, "gap": np.inf, "certificate": None}
        last = replace(found[1], lower_bound=0.0, **unproved)
        return replace(found, blocks=(found[0], last), **unproved)

    monkeypatch.setattr(api, "find_blocks", out_of_time)
    frame.to_csv("data.csv")
    planted("blocks data.csv -k 2 --theta 0.15 --proof-seconds 60 -o out")
    assert "8 x 6 block" in planted("verify data.csv out").out
    edit_record(Path("out"), lambda record: record["blocks"][1].update(status="proved"))
    assert planted("verify data.csv out").status == 1


def test_a_number_beyond_floating_point_is_an_error(planted, saved):
    edit_record(saved, lambda record: record.update(gap=10**400))
    assert "does not follow the format" in planted("verify data.csv out").error
