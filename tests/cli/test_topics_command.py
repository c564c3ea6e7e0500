"""`planted topics`, on folders and on tables of texts."""

import json
from pathlib import Path

import pandas as pd
import pytest

from planted import InputError
from planted.io import read_texts

TEXTS = {
    "sport/a.txt": 'The striker scored a goal; the "keeper" missed the goal.',
    "sport/b.txt": "A late goal, and the keeper blamed\nthe striker.",
    "sport/c.md": "Keeper, striker and goal: we've seen 90 minutes.",
    "food/a.txt": "Whisk the crème with butter and sugar.",
    "food/b.txt": "Sugar, butter, and cre\u0300me.",
    "other.txt": "Nothing in common.",
}
SEARCH = "-k 2 --theta 0.3"
FRAME = pd.DataFrame({"kind": "news", "file": list(TEXTS), "body": list(TEXTS.values())})


def write_folder(folder):
    for name, text in (TEXTS | {".hidden.txt": "goal", "scan.pdf": "goal"}).items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.mark.parametrize("source", ["texts", "texts.csv"])
def test_topics_have_their_words_and_documents(planted, source):
    write_folder(Path("texts"))
    FRAME.to_csv("texts.csv", index=False)
    outcome = planted(f"topics {source} {SEARCH} -o out")
    assert outcome.out.split()[:3] == ["Topic", "Texts", "Words"]
    words, documents = (
        pd.read_csv(f"out/{name}.csv").groupby("topic")["name"].agg(set).tolist()
        for name in ("words", "documents")
    )
    assert words == [{"goal", "keeper", "striker"}, {"butter", "crème", "sugar"}]
    assert documents == [{name for name in TEXTS if topic in name} for topic in ("sport", "food")]
    assert planted(f"verify {source} out").status == 0


def test_verify_counts_the_words_again_in_the_same_way(planted):
    folder = write_folder(Path("texts"))
    planted(f"topics texts {SEARCH} --stop-words english,goal --min-documents 1 -o out")
    assert "goal" not in json.loads(Path("out/result.json").read_text())["blocks"][0]["col_names"]
    assert planted("verify texts out").status == 0
    (folder / "other.txt").write_text("butter")
    assert planted("verify texts out").status == 1


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(index=False, sep=";", lineterminator="\r\n"),
        "\ufeff" + FRAME.to_csv(index=False, sep="\t"),
        "My corpus\n\n" + FRAME.to_csv(index=False),
        "# From a survey, 2024\n" + FRAME.to_csv(index=False) + ",,\n",
        FRAME.to_csv(index=False, columns=["body", "file"]),
        FRAME.to_csv(),
    ],
)
def test_a_table_of_texts_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    table = read_texts(tmp_path / "a.csv")
    assert table.row_names == list(TEXTS)
    assert table.col_names == ["butter", "crème", "goal", "keeper", "striker", "sugar"]
    assert table.values.toarray()[0].tolist() == [0, 0, 2, 1, 1, 0]


def test_a_file_with_a_text_on_each_line(tmp_path):
    (tmp_path / "a.txt").write_text('"Goal, said the keeper\nThe keeper, a goal\nno, goal"\n')
    assert read_texts(tmp_path / "a.txt").values.toarray().tolist() == [[1, 1], [1, 1], [1, 0]]


def test_a_stray_quote_never_joins_texts(tmp_path):
    text = 'id,text\na,"one goal\nb,two goal\nc,no goal\n'
    (tmp_path / "a.tsv").write_text(text.replace(",", "\t"))
    assert read_texts(tmp_path / "a.tsv").row_names == ["a", "b", "c"]
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="row 2 has a stray quote"):
        read_texts(tmp_path / "a.csv")


def test_a_table_of_one_column(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False, columns=["body"])
    assert read_texts(tmp_path / "a.csv").values.shape == (6, 6)


def test_two_columns_of_texts_need_a_choice(tmp_path):
    FRAME.assign(reply=FRAME["body"]).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="'body', 'reply'; give --text-column"):
        read_texts(path)
    assert read_texts(path, text_column="reply", name_column="kind").row_names == ["news"] * 6


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"scan.pdf": b"x"}, "no text files"),
        ({"a.txt": b"one text"}, "has 1 text;"),
        ({"a.txt": b"apple", "b.txt": b"pear"}, "--min-documents"),
        ({"a.txt": b"1", "b.txt": b""}, "no words"),
        ({"a.txt": b"apple", "b.txt": b"cr\xe8me"}, "b.txt is not utf-8 text"),
    ],
)
def test_unusable_folders_are_one_line(planted, files, cause):
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert cause in planted("topics .").error
