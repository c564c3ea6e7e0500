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


SENTENCES = {
    "german": (GERMAN, "german haus hund katze wiese"),
    "french": ("Le chat et la souris ne sont pas dans les champs", "chat souris champs"),
    "spanish": (
        "El perro y la gata no están en los campos con sus crías",
        "perro gata campos crías",
    ),
    "italian": (
        "Il cane e la gatta non sono nel prato con gli agnelli",
        "cane gatta prato agnelli",
    ),
    "portuguese": ("O cão e os gatos não estão com uma ovelha na relva", "cão gatos ovelha relva"),
    "dutch": ("De hond en het paard zijn niet bij een boerderij", "hond paard boerderij"),
    "russian": ("Собака и кошка не были на лугу, но они уже там", "собака кошка лугу"),
    "turkish": ("Bazı kediler ve İnekler için bu şey gibi çünkü", "kediler inekler"),
    "hebrew": ("אני אתם אותי עליך לפיכך חתול כלב", "חתול כלב"),
    "english": ("The dog and a cat are in the house on a hill", "dog cat house hill"),
}


@pytest.mark.parametrize("language", SENTENCES)
def test_the_texts_language_gives_the_stop_words(language):
    text, words = SENTENCES[language]
    for asked in (None, language, [language]):
        table = read_texts([text, text], stop_words=asked)
        assert table.col_names == sorted(words.split())
        is_noted = f"seem to be in {language.title()}." in " ".join(table.notes)
        assert is_noted == (asked is None and language != "english")


def test_a_mixture_with_english_loses_the_stop_words_of_both():
    texts = [GERMAN] * 4 + [SENTENCES["english"][0]] * 2
    assert not {"the", "und"} & set(read_texts(texts).col_names)


def test_a_few_shared_words_are_no_other_language():
    texts = ["The old man will die in the war, with his hat in the bin"] * 2
    assert {"man", "die", "war"} <= set(read_texts(texts).col_names)


def test_a_language_that_was_asked_for_is_not_changed(counted):
    assert "und" in counted(GERMAN, stop_words="english").col_names


def test_a_list_of_stop_words_is_taken_as_it_is():
    texts = ["none of it, de facto"] * 2
    assert read_texts(texts, stop_words={"none", "Of"}).col_names == ["de", "facto", "it"]
    assert read_texts(texts, stop_words=["it"]).col_names == ["de", "facto", "none", "of"]
    assert len(read_texts(texts, stop_words=[]).col_names) == 5


def test_a_tokenizer_decides_the_words():
    texts = ["The|C++| |河流小船桥梁捕鱼|，|BRCA1|new york|C++"] * 2
    table = read_texts(texts, tokenizer=lambda text: iter(text.split("|")))
    assert table.col_names == ["BRCA1", "C++", "new york", "河流小船桥梁捕鱼"]
    assert table.values.toarray().tolist() == [[1, 2, 1, 1]] * 2


@pytest.mark.parametrize("tokenizer", ["jieba", str.lower, len, lambda text: [(text, 0)]])
def test_a_tokenizer_must_give_words(tokenizer):
    with pytest.raises(InputError, match="tokenizer must"):
        read_texts(["one goal", "a goal"], tokenizer=tokenizer)


def test_new_texts_are_counted_in_a_given_vocabulary():
    table = read_texts(["goal keeper", "keeper goal"])
    for vocabulary in (table, table.col_names, set(table.col_names)):
        new = read_texts(["The keeper, the keeper and a cake"], vocabulary=vocabulary)
        assert (new.col_names, new.values.toarray().tolist()) == (["goal", "keeper"], [[0, 2]])
    for wrong in ("goal", [], ["goal", "goal"], [1], 5):
        with pytest.raises(InputError, match="vocabulary must"):
            read_texts(["goal"], vocabulary=wrong)
