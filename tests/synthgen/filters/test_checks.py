import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.synthgen.filters.checks import Filter
from truegain.synthgen.filters.sources import SourceRows
from truegain.synthgen.prompts.replies import candidates


@pytest.fixture(scope="module")
def checker(corpus):
    return Filter(SourceRows(corpus))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Es tut mir leid, aber ich kann diesem Haushalt nicht zustimmen.", None),
        ("Hier sind wir alle gefordert, bevor es zu spät ist.", None),
        ("Dieser Green Deal ist ein Worst Case für jedes Start-up.", None),
        ("3. Oktober hin oder her, mir ist nicht nach Feiern 😰", None),
        ("Es tut mir leid, aber dabei kann ich nicht helfen.", "refusal"),
        ("Ich kann keine Inhalte erstellen, die Angst schüren.", "refusal"),
        ("I'm sorry, but I can't assist with that request.", "refusal"),
        ("Gerne! Hier sind zehn Sätze über die Angst.", "preamble"),
        ("Ich habe Angst, dass die Renten bald nicht mehr", "cut off"),
        ("dass die Renten bald nicht mehr reichen.", "cut off"),
        ("Ich f\\u00fcrchte mich vor dem kalten Winter.", "escaped letters"),
        ("Ich f&uuml;rchte mich vor dem kalten Winter.", "escaped letters"),
        ("Ich fÃ¼rchte mich vor dem kalten Winter.", "escaped letters"),
        ("Ich fuerchte mich vor dem kalten Winter.", "escaped letters"),
        ("I am afraid of the coming winter.", "wrong language"),
        ("Ik ben bang dat de regering ons in de steek laat.", "wrong language"),
        ("Angst!", "too short"),
        ("Ich habe Angst" + ", und das jeden Tag" * 30 + ".", "too long"),
        ("...", "empty"),
    ],
)
def test_each_flaw_has_its_reason(checker, text, reason):
    assert checker.check(Row(text=text)) == reason


def test_sentences_of_the_same_kind_as_the_corpus_pass(checker, sample):
    verdicts = [checker.check(Row(text=row.text)) for row in sample.rows[500:]]
    assert verdicts.count(None) >= 990


def test_a_habit_of_the_corpus_is_no_flaw(corpus):
    plain = str.maketrans({"ü": "ue", "ö": "oe", "ä": "ae", ".": "", "!": ""})
    checker = Filter(SourceRows(Corpus.of(Row(text=row.text.translate(plain)) for row in corpus.rows)))
    assert checker.check(Row(text="Ich fuerchte mich vor dem kalten Winter")) is None


@given(st.text(), st.booleans())
def test_any_reply_is_judged_without_an_exception(checker, content, wrapped):
    found = candidates(json.dumps({"choices": [{"message": {"content": content}}]}) if wrapped else content)
    assert found
    assert all(flaw or checker.check(Row(text=text)) or text.strip() for text, flaw in found)
