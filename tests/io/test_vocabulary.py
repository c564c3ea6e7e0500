"""What a word is, and which words are ignored."""

import pytest

from planted import InputError
from planted.io import read_texts

GERMAN = "Der Hund und die Katze sind nicht in dem Haus, aber auf der Wiese: german"


@pytest.fixture
def counted(tmp_path):
    def count(text, **options):
        (tmp_path / "a.txt").write_text(f"{text}\n{text}\n", encoding="utf-8")
        return read_texts(tmp_path / "a.txt", **options)

    return count


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("p53 IL6 IL10 H1N1 5G 2024 3.5 x", "p53 il6 il10 h1n1 5g"),
        ("COVID-19, IL-6; red-hot snake_case 1990-95", "covid-19 il-6 red hot snake case"),
        ("น้ำตก น้ำตาล ไข่", None),
        ("हिन्दी भाषा", None),
        ("שָׁלוֹם كَتَبَ", None),
        ("می\u200cخواهم", None),
        ("cre\u0300me Sil\xadbe", "crème silbe"),
        ("水 河流 小船 책", None),
    ],
)
def test_words_stay_whole(counted, text, words):
    assert counted(text).col_names == sorted((words or text).split())


@pytest.mark.parametrize(
    "text",
    ["河流小船桥梁捕鱼，岛屿小船。", "私は毎朝コーヒーを飲みます。", "ฉันชอบกินข้าวผัดกับไข่ดาวทุกวัน"],
)
def test_text_without_spaces_is_refused(counted, text):
    with pytest.raises(InputError, match="no spaces between words"):
        counted(text)


@pytest.mark.parametrize("language", ["german", "German", "de", "english, german"])
def test_a_language_stands_for_its_stop_words(counted, language):
    words = counted(GERMAN, stop_words=language).col_names
    assert words == ["german", "haus", "hund", "katze", "wiese"]


def test_an_unknown_language_is_never_silently_a_word(counted):
    with pytest.raises(InputError, match=r"nor a language with a list: arabic, .* german"):
        counted(GERMAN, stop_words="deutsch")
    assert "of the texts: 'germn'" in " ".join(counted(GERMAN, stop_words="english,germn").notes)
    table = counted(GERMAN, stop_words="Hund")
    assert "hund" not in table.col_names
    assert "only that word is ignored" in " ".join(table.notes)


def test_a_code_in_a_list_is_a_word(counted):
    assert counted("le chat de la der", stop_words="le,la,de").col_names == ["chat", "der"]


def test_another_language_is_noticed(counted):
    assert "give --stop-words german" in " ".join(counted(GERMAN).notes)
    assert "seem" not in " ".join(counted("The dog and a cat are in the house on a hill").notes)
