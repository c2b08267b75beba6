import unicodedata

import pytest

from truegain.core.corpus import Corpus
from truegain.core.text.spelling import Spelling
from truegain.lingmetrics import compare
from truegain.lingmetrics.parsing.spelling import respelled, tidy


def rewritten(corpus, change):
    return Corpus.of([row.replace(text=change(row.text)) for row in corpus.rows], name=corpus.name)


def figures(comparison):
    """All but the sentences that are quoted as written."""
    data = comparison.to_dict()
    return {
        key: data[key] for key in ("ttr", "jaccard", "pos_jsd", "ted", "structure", "measures", "by_label")
    }


@pytest.fixture
def small(halves):
    return [Corpus.of(half.rows[:120]) for half in halves]


def parsed_as(text, language="de"):
    return respelled(tidy(text), Spelling(), language)


@pytest.mark.parametrize("mark", ["*i", ":i", "_i", "/i", "/-i", "·i", "I", "*I"])
def test_every_gender_mark_gives_one_text(mark):
    assert parsed_as(f"Die Bürger{mark}nnen und ein Lehrer{mark}n.") == "Die Bürgerinnen und ein Lehrerin."


@pytest.mark.parametrize("text", ["Fazit: innen ist es kalt.", "Um 12:30 Uhr.", "CDU/CSU und/oder SPD"])
def test_other_colons_and_slashes_stay(text):
    assert parsed_as(text) == text


def test_an_emojis_invisible_parts_are_no_words():
    assert parsed_as("Super ❤\ufe0f 🤷\U0001f3fd\u200d♀\ufe0f") == "Super ❤ 🤷♀"


def test_typeset_signs_are_read_as_typed_ones():
    assert parsed_as("„Geht’s noch“ – na ja …") == '"Geht\'s noch" - na ja ...'


def test_gender_marks_are_german_only():
    assert parsed_as("Log:in now", "en") == "Log:in now"


def test_umlaut_encoding_gender_marks_and_white_space_change_no_figure(small, alike):
    def with_citizens(mark):
        return lambda text: text.replace("Menschen", f"Bürger{mark}innen")

    def pasted(text):
        spaced = with_citizens(":")(text).replace(" ", " \u00a0", 1).replace("ung", "\u00adung")
        return unicodedata.normalize("NFD", f" {spaced}\r\n")

    human, synthetic = (rewritten(corpus, with_citizens("*")) for corpus in small)
    assert all(any("*" in row.text for row in corpus.rows) for corpus in (human, synthetic))
    clean = compare(human, synthetic, pairs=200)
    assert figures(compare(human, rewritten(small[1], pasted), pairs=200)) == figures(clean)


def test_both_corpora_take_the_plainer_spelling_and_a_note_says_so(small):
    human, synthetic = (rewritten(corpus, Spelling(True, True).apply) for corpus in small)
    mixed = compare(human, small[1], pairs=200)
    assert figures(mixed) == figures(compare(human, synthetic, pairs=200))
    assert mixed.different is False
    assert "lower-cased and unpunctuated" in mixed.notes[0]
