import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.text import Spelling, match_key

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
