import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.stats import describe
from truegain.core.text.keys import match_key, signs
from truegain.core.text.spelling import Spelling
from truegain.core.text.words import word_count
from truegain.core.votes import pool

GERMAN = st.text("abßäÖÜ -,.!€„“:*1", min_size=1).filter(lambda text: any(map(str.isalpha, text)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Die EU-Kommission zögert!", "die eukommission zögert"),
        ("Bürger:innen", "Bürger*innen"),
        ("Das kostet 4,55 €.", "das kostet 4 55"),
        ("Schön", unicodedata.normalize("NFD", "Schön")),
        ("Straße", "STRASSE"),
    ],
)
def test_spellings_of_one_sentence_share_a_key(one, other):
    assert match_key(one) == match_key(other)


@pytest.mark.parametrize(
    ("one", "other"), [("schon", "schön"), ("1,5 Grad", "15 Grad"), ("Na 😀", "Na 😡"), ("!!!", "???")]
)
def test_different_sentences_have_different_keys(one, other):
    assert match_key(one) != match_key(other)


@given(GERMAN)
def test_a_spelling_is_recognised_in_what_it_produced(text):
    reduced = Spelling(lowercased=True, unpunctuated=True)
    assert Spelling.of([reduced.apply(text)]) == reduced


def test_a_stray_row_does_not_change_the_profile():
    assert str(Spelling.of(["wir haben angst"] * 99 + ["Wirklich?"])) == "lower-cased and unpunctuated"
    assert Spelling.of(["wir haben angst", "Wirklich?"]) == Spelling()


@pytest.mark.parametrize(
    "endings",
    [(":)", ":("), (";-)", ""), ("<3", "</3"), ("^^", "-_-"), ("+1", "-1"), (":/", ":|"), ("C++", "C#")],
)
def test_emoticons_and_signs_tell_two_sentences_apart(endings):
    rows = [
        Row(text=f"Schon wieder Dienstag {end}", label=label)
        for end, label in zip(endings, "ab", strict=True)
    ]
    assert [sentence.label for sentence in pool(rows)] == ["a", "b"]


def test_ordinary_punctuation_holds_no_sign():
    assert (
        signs("Er sagte (leise): „Die EU-Wahl 2019-2024 – naja; siehe https://example.org/a-1 #Wahl!“") == ""
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Wir haben – Angst.", 4),
        ("这家 饭馆 的 菜 非常 好吃。", 6),
        ("ฉัน ชอบ อาหาร ร้าน นี้ มาก", 6),
        ("मुझे यह पसंद है", 4),
    ],
)
def test_words_are_counted_in_scripts_without_spaces(text, words):
    written = text.replace(" ", "") if text[0] in "这ฉ" else text
    assert word_count(written) == pytest.approx(words, abs=1)


@pytest.mark.parametrize(
    "text", ["这家饭馆的菜非常好吃。 https://example.org/menu", "الطعام لذيذ جدا.", "음식이 맛있어요."]
)
def test_a_script_without_capitals_is_not_lower_cased(text):
    assert Spelling.of([text]) == Spelling()
    assert describe(Corpus.of([Row(text=text, label="a")])).spelling == "in a script without capitals"
