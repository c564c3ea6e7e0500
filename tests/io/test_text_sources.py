"""The same texts give the same counts, wherever they are kept."""

import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from planted import InputError
from planted.io import read_texts

TEXTS = ['A "goal",\r\nand the goal', "Crème, then\u2028a goal", "crème and more crème"]
NAMES = ["007", "NA", "=1+1"]
COUNTS = [[0, 2], [1, 1], [2, 0]]
FRAME = pd.DataFrame({"score": [0.5, 1.5, 2.5], "kind": "news", "id": NAMES, "body": TEXTS})
RECORDS = FRAME.to_dict("records")
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def assert_read(table, names=NAMES):
    assert (table.row_names, table.col_names) == (names, ["crème", "goal"])
    assert table.values.toarray().tolist() == COUNTS


@pytest.mark.parametrize("make", [list, tuple, iter, np.array])
def test_a_plain_list_has_no_names(make):
    assert_read(read_texts(make(TEXTS)), None)


@pytest.mark.parametrize(
    "texts",
    [
        pd.Series(TEXTS, NAMES),
        pd.Series(TEXTS, NAMES, dtype="category"),
        dict(zip(NAMES, TEXTS, strict=True)),
        FRAME,
        FRAME.set_axis([9, 4, 7]),
        FRAME.set_index("id").assign(other=["a", "b", "c"]),
        FRAME.to_dict("list"),
        RECORDS,
        pa.Table.from_pandas(FRAME),
    ],
)
def test_names_travel_with_texts_in_memory(texts):
    assert_read(read_texts(texts))


def test_missing_texts_keep_their_rows():
    table = read_texts(pd.Series(["a goal", None, np.nan, pd.NA, 5, "goal"], dtype=object))
    assert table.values.toarray().ravel().tolist() == [1, 0, 0, 0, 0, 1]
    assert "Kept 3 empty texts, with no words." in table.notes


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (set(TEXTS), "not a set"),
        (None, "not a NoneType"),
        ([], "has 0 texts"),
        ([1, 2], "text 1 is of type int"),
        (["a goal", b"goal"], "text 2 is of type bytes"),
        ([text.split() for text in TEXTS], "join its words"),
        ({"a": ["one", "goal"], "b": ["goal"]}, "neither to texts nor to columns"),
        ("One text, and not a list of them. " * 20, "put it in a list"),
        (FRAME[["score", "id"]], "holds texts of several words"),
        (FRAME.assign(reply=TEXTS), "any of 'body', 'reply'"),
    ],
)
def test_what_is_not_texts_is_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        read_texts(texts)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES.encode()),
        ("a.NDJSON", ("\ufeff\n" + LINES.replace("\n", "\r\n\r\n")).encode()),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.json", LINES.encode()),
        ("a.jsonl", json.dumps(RECORDS).encode()),
        ("a.json", json.dumps(RECORDS, indent=1).encode()),
        ("a.json", json.dumps({"count": 3, "items": RECORDS}).encode()),
        ("a.json", json.dumps(FRAME.to_dict("list")).encode()),
        ("a.json", json.dumps(dict(zip(NAMES, TEXTS, strict=True))).encode()),
        ("a.jsonl", "\n".join(json.dumps({"doc": r, "tags": ["a b"]}) for r in RECORDS).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_json(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert_read(read_texts(tmp_path / name))


def test_json_names_are_exact_or_else_lines(tmp_path):
    path, ids = tmp_path / "a.jsonl", [2**63 + 1, 2**63 + 2, 2**63 + 3]
    path.write_text(
        "\n".join(json.dumps({"id": n, "t": t}) for n, t in zip(ids, TEXTS, strict=True))
    )
    assert_read(read_texts(path), list(map(str, ids)))
    path.write_text("\n\n".join(map(json.dumps, TEXTS)))
    assert_read(read_texts(path), ["line 1", "line 3", "line 5"])


def test_a_broken_line_of_json_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(LINES.replace('"NA"', "'NA'").encode())
    with pytest.raises(InputError, match="line 2 is not valid JSON"):
        read_texts(tmp_path / "a.jsonl")


def test_parquet_and_feather(tmp_path):
    FRAME.assign(vector=[[1, 2]] * 3).to_parquet(tmp_path / "a.parquet")
    FRAME.set_index("id").to_parquet(tmp_path / "b.pq")
    FRAME.to_feather(tmp_path / "c.feather")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/README.md").write_text("About the data")
    FRAME[:2].to_parquet(tmp_path / "parts/part-2.parquet", index=False)
    FRAME[2:].to_parquet(tmp_path / "parts/part-10.parquet", index=False)
    for name in ("a.parquet", "b.pq", "c.feather", "parts"):
        assert_read(read_texts(tmp_path / name))
    assert_read(read_texts(tmp_path / "b.pq", name_column="score"), ["0.5", "1.5", "2.5"])


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_excel(tmp_path):
    rows = [["Survey of 2024"], [], ["id", "body"], *zip([11, 12, 13], TEXTS, strict=True)]
    path = write_workbook(tmp_path / "a.xlsx", about=[["Version 2"]], answers=rows)
    assert_read(read_texts(path), ["11", "12", "13"])
    write_workbook(path, first=rows, second=[[None, None], *([None, row[1]] for row in rows[2:])])
    with pytest.raises(InputError, match="any of 'first', 'second'; give --sheet"):
        read_texts(path)
    assert_read(read_texts(path, sheet="second"), ["line 3", "line 4", "line 5"])
    with pytest.raises(InputError, match="no sheet 'third'"):
        read_texts(path, sheet="third")


def test_measurements_are_not_names(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    assert_read(read_texts(tmp_path / "a.csv"))
    assert read_texts(tmp_path / "a.csv", legacy="0.1").row_names == ["0.5", "1.5", "2.5"]


def test_a_column_of_texts_without_spaces_is_found():
    frame = pd.DataFrame({"author": ["Li Na", "Wu Yi"], "body": ["河流小船桥梁捕鱼"] * 2})
    assert read_texts(frame, tokenizer=list).col_names == sorted("河流小船桥梁捕鱼")
