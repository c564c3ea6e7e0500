"""An acceptance states how the data was read, and all in the folder that was not checked."""

import json
import shlex
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.results import COMMANDS, data_files, forge

from planted.io.options import ReadOptions, TextOptions
from planted.jobs.scope import _typed

NOTES, GROUPS = (
    "the author's notes and other settings",
    "the groups and labels, which are estimates",
)
ALWAYS = [
    NOTES,
    "the files 'blocks.gmt', 'group_markers.csv', 'groups.csv', 'labels.csv', 'markers.csv', "
    "'model.npz', 'report.html'",
]
BLOCKS = ["which blocks are background", "why the search stopped", GROUPS]


def accepted(planted, files="data.csv", *options):
    """The verdict as JSON. The text must give the same claim."""
    text, as_json = (planted(f"verify {files} out {form}", *options) for form in ("", "--json"))
    assert (text.status, as_json.status) == (0, 0), text
    verdict = json.loads(as_json.out)
    assert text.out.splitlines()[0] == f"Accepted. {verdict['claim']}"
    assert verdict["claim"].endswith(f" Not checked: {'; '.join(verdict['unchecked'])}.")
    return verdict


def options(record):
    return record["inputs"][0]["options"]


@pytest.mark.parametrize(("command", "files"), COMMANDS)
def test_every_kind_states_its_options_and_what_it_leaves_out(planted, command, files):
    data_files()
    option = "--min-documents 1" if files == "texts.txt" else "--encoding cp1252"
    if files == "cube.npy":
        np.save(files, np.ones((3, 9)))
    assert planted(f"{command} {files} {option} -o out").status == 0
    honest = accepted(planted, files)
    assert honest["claim"].startswith(f"For {files.split()[0]} read with {option}: ")
    assert honest["unchecked"][-2] == NOTES
    assert "'report.html'" in honest["unchecked"][-1]
    assert "the field" not in honest["claim"], "the kind lacks a line in `unchecked`"

    forge(lambda record: record.update(conclusion="causal", files=[]))
    Path("out/notes.csv").write_text("row,label\n")
    listed = honest["unchecked"][-1].split(" ", 2)[2]
    assert set(accepted(planted, files)["unchecked"]) - set(honest["unchecked"]) == {
        "the field 'conclusion'",
        f"the files {listed}".replace("'report", "'notes.csv', 'report"),
    }


def test_a_clique_of_part_of_a_graph_says_so(planted):
    edges = [(a, b) for nodes in ("abcd", "xyz") for a in nodes for b in nodes if a < b]
    Path("g.txt").write_text("".join(f"{a} {b}\n" for a, b in edges))
    assert planted("clique g.txt --layout edges --drop a --drop b -o out").status == 0
    forge(lambda record: record["inputs"][0].update(notes=["Nothing was left out."]))
    verdict = accepted(planted, "g.txt")
    assert verdict["claim"].startswith("For g.txt read with --layout edges --drop a --drop b: ")
    assert any(note.startswith("Left out") for note in verdict["inputs"][0]["notes"])
    assert "Nothing was" not in planted("verify g.txt out").out


def test_options_are_stated_in_full_and_as_text(planted, frame):
    frame.iloc[20, 15] = np.nan
    frame.index = [*frame.index[:23], "x: all\x1b[2K"]
    frame.T.to_csv("data.csv")
    dropped = [
        word for name in frame.index[[8, 9, *range(16, 20), 21, 23]] for word in ("--drop", name)
    ]
    command = "blocks data.csv -k 1 --theta 0.15 --transpose --fill 0 -o out"
    assert planted(command, *dropped).status == 0
    stated = shlex.join(["--transpose", *dropped, "--fill", "0.0"]).replace("\x1b", "\\x1b")
    assert accepted(planted)["claim"].startswith(f"For data.csv read with {stated}: ")


def test_an_option_that_the_format_lacks_is_not_stated(planted, frame):
    frame.to_csv("data.csv", sep=";")
    np.save("data.npy", frame.to_numpy())
    planted("blocks data.csv -k 1 --theta 0.15 --separator ; -o out")
    verdict = accepted(planted, "data.npy")
    assert (verdict["claim"][:8], verdict["inputs"][0]["options"]) == ("At theta", {})
    assert verdict["unchecked"] == [
        "why the search stopped",
        "which blocks are background",
        "row names",
        "column names",
        GROUPS,
        *ALWAYS,
    ]


@pytest.mark.parametrize(
    "field", [*fields(ReadOptions), *fields(TextOptions)], ids=lambda f: f.name
)
def test_every_option_is_spelled_as_the_commands_take_it(planted, field):
    is_switch = "bool" in str(field.type)
    flag = _typed(field.name, is_switch or "x")[0]
    command = "blocks" if field in fields(ReadOptions) else "topics"
    assert "Unknown option" not in planted(f"{command} absent {flag}").error


def test_a_switch_that_reads_as_its_opposite_is_refused(planted, frame):
    frame.T.to_csv("data.csv")
    planted("blocks data.csv -k 1 --theta 0.15 --transpose -o out")
    forge(lambda record: options(record).update(transpose="false"))
    assert "transpose" in planted("verify data.csv out").error


def test_a_field_given_twice_is_refused(planted, saved):
    text = (saved / "result.json").read_text()
    (saved / "result.json").write_text(text.replace("{", '{"gap": 0,', 1))
    assert "twice" in planted("verify data.csv out").error


def test_word_counts_do_not_pass_for_a_matrix(planted):
    data_files()
    planted("topics texts.txt -k 1 --theta 0.2 -o out")
    forge(lambda record: record.update(kind="blocks"))
    outcome = planted("verify texts.txt out")
    assert (outcome.status, "reader" in outcome.out) == (1, True)


def test_invented_blocks_and_p_values_are_listed(planted, saved):
    assert sorted(accepted(planted)["unchecked"]) == sorted([*BLOCKS, *ALWAYS])

    def invent(record):
        unproved = {"status": "unproved", "gap": None}
        record["blocks"] += [record["blocks"][0] | unproved | {"lower_bound": 0.0}] * 2
        record["blocks"][0]["p_value"] = 1e-30
        record.update(unproved)

    forge(invent)
    assert {"unproved blocks (no. 3, 4)", "p-values"} <= set(accepted(planted)["unchecked"])


def test_a_label_file_cannot_switch_off_the_check_of_names(planted, saved):
    def rename(record):
        record["blocks"][0]["col_names"][0] = "s15"
        options(record)["col_labels"] = "genes.txt"

    forge(rename)
    outcome = planted("verify data.csv out")
    assert (outcome.status, "'s15'" in outcome.out) == (1, True)
    forge(lambda record: record["blocks"][0]["col_names"].__setitem__(0, "TP53"))
    phrase = "the label file 'genes.txt', whose names replace those in data.csv"
    assert phrase in accepted(planted)["unchecked"]
    forge(lambda record: record["blocks"][0]["row_names"].__setitem__(0, "TP53"))
    assert planted("verify data.csv out").status == 1


@pytest.mark.parametrize(
    ("command", "files", "option"),
    [
        ("sparse-vector", "basis", "row_labels"),
        ("pursuit", "A b.npy", "col_labels"),
        ("complete", "holed", "row_labels"),
        ("robust-pca", "corrupt", "col_labels"),
        ("clique", "graph", "row_labels"),
        ("clique --bipartite", "graph", "col_labels"),
        ("clusters -k 2", "graph", "row_labels"),
    ],
)
def test_no_kind_accepts_names_that_were_moved(planted, command, files, option):
    data_files()
    name, *others = files.split()
    frame = pd.DataFrame(np.load(f"{name}.npy"))
    frame.add_prefix("n").add_prefix("n", axis=0).to_csv("data.csv")
    frame = frame.set_axis(frame.index[::-1]).set_axis(frame.columns[::-1], axis=1)
    moved = frame.index if option == "row_labels" else frame.columns
    Path("names.txt").write_text("".join(f"n{at}\n" for at in moved))
    flags = [f"--{option.replace('_', '-')}", "names.txt"]
    if name == "graph" and "bipartite" not in command:
        flags += ["--col-labels", "names.txt"]
    files = " ".join(["data.csv", *others])
    made = planted(f"{command} {files} -o out", *flags)
    assert f"Recheck: planted verify {files} out {' '.join(flags)}\n" in made.err
    outcome = planted(f"verify {files} out")
    assert (outcome.status, "if a label file moved" in outcome.out) == (1, True)
    assert "names" not in " ".join(accepted(planted, files, *flags)["unchecked"])


def test_labels_may_replace_numbers_and_be_dropped_by(planted, frame):
    pd.DataFrame(frame.to_numpy(), columns=frame.columns).to_csv("data.csv")
    np.save("data.npy", frame.to_numpy())
    Path("names.txt").write_text("".join(f"{at + 1}\n" for at in range(24)))
    command = "-k 1 --theta 0.15 --row-labels names.txt -o out --overwrite"
    planted(f"blocks data.csv --row-names {command}")
    assert "label file 'names.txt'" in accepted(planted)["claim"]
    planted(f"blocks data.npy --drop 24 {command}")
    assert "names" not in accepted(planted, "data.npy", "--row-labels", "names.txt")["unchecked"]
    Path("names.txt").write_text("".join(f"{at + 1}\n" for at in [1, 0, *range(2, 24)]))
    assert planted("verify data.npy out --row-labels names.txt").status == 1
