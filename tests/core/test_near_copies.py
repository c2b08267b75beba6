import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import Indel

from truegain.core import near_copies
from truegain.core.contract import Row
from truegain.core.near_copies import NEAR, CopyIndex, Match
from truegain.core.provenance import HeldOut
from truegain.core.text import match_key

WINTER = "Ich habe große Angst vor dem kommenden Winter, weil das Gas knapp wird."


def test_case_and_punctuation_do_not_hide_a_copy():
    index = CopyIndex(["Der Ausschuss tagt am Montag.", WINTER])
    assert index.matches("ich habe grosse angst vor dem kommenden winter weil das gas knapp wird") == [
        Match(1, 1.0, True)
    ]
    assert index.matches("Wir freuen uns über den neuen Radweg.") == []


def test_similarity_is_twice_the_common_subsequence_over_both_lengths():
    # The key has 58 letters, and "sehr" adds four.
    (match,) = CopyIndex([WINTER]).matches(WINTER.replace("große", "sehr große"))
    assert (match.similarity, match.exact) == (pytest.approx(2 * 58 / (58 + 62)), False)


def test_best_matches_come_first_and_repeats_keep_their_positions():
    index = CopyIndex([WINTER.replace("Gas", "Öl"), WINTER])
    assert index.add(WINTER.upper()) == 2
    assert [(m.index, m.exact) for m in index.matches(WINTER)] == [(1, True), (2, True), (0, False)]
    assert [m.index for m in index.matches(WINTER, limit=1)] == [1]


def test_nearly_all_that_a_full_comparison_finds_is_found(sample, monkeypatch):
    monkeypatch.setattr(near_copies, "_MIN_UNSORTED", 100)
    rng = random.Random(0)
    texts = [row.text for row in sample.rows]
    keys = [match_key(text) for text in texts]
    index = CopyIndex(texts[:500])
    for text in texts[500:]:
        index.add(text)
    expected, found = set(), set()
    for number, text in enumerate(texts):
        words = text.split()
        for _ in range(2):
            words[rng.randrange(len(words))] = rng.choice(rng.choice(texts).split())
        query = " ".join(words)
        full = process.extract(
            match_key(query), keys, scorer=Indel.normalized_similarity, score_cutoff=NEAR - 1e-6
        )
        expected |= {(number, position) for _, _, position in full}
        found |= {(number, match.index) for match in index.matches(query)}
    assert found <= expected
    assert len(found) >= 0.99 * len(expected) > 500


def test_a_template_neither_hides_a_copy_nor_makes_the_search_compare_everything():
    rng = random.Random(0)
    endings = ["".join(rng.choices("abcdefghijklmnop", k=40)) for _ in range(5000)]
    texts = [f"Sehr geehrte Damen und Herren, wir fürchten {ending}" for ending in endings]
    index = CopyIndex(texts)
    for position in range(4900, 5000):
        query = texts[position].replace("fürchten", "befürchten")
        assert index.matches(query)[0].index == position
        assert len(index._candidates(match_key(query))) < 1000


@given(st.lists(st.text(max_size=30), min_size=1, max_size=8))
def test_every_text_is_an_exact_copy_of_itself_however_it_was_indexed(texts):
    at_once, one_by_one = CopyIndex(texts), CopyIndex()
    assert [one_by_one.add(text) for text in texts] == list(range(len(texts)))
    for position, text in enumerate(texts):
        assert Match(position, 1.0, True) in at_once.matches(text)
        assert at_once.matches(text) == one_by_one.matches(text)


def test_a_rewrite_may_resemble_its_source_but_not_equal_it():
    index = CopyIndex([WINTER, WINTER.replace("Gas", "Öl")])
    rewrite = WINTER.replace("große", "riesige")
    assert index.closest(rewrite).index == 0
    assert index.closest(rewrite, besides=WINTER).index == 1
    assert CopyIndex([WINTER]).closest(rewrite, besides=WINTER) is None
    assert index.closest(WINTER, besides=WINTER) == Match(0, 1.0, True)


def test_a_text_echoes_a_sentence_that_it_quotes_but_not_a_short_phrase():
    guard = HeldOut.of([Row(text=WINTER), Row(text="Vielen Dank.")])
    assert guard.echoed_by(f"Gestern schrieb mir eine Rentnerin aus dem Wahlkreis: {WINTER}")
    assert not guard.echoed_by("Vielen Dank an alle, die den neuen Radweg gebaut haben.")


def test_every_quote_is_found_however_long_the_text_around_it(sample):
    rng, texts = random.Random(0), [row.text for row in sample.rows]
    guard, others = HeldOut.of(sample.rows[:300]), texts[300:]
    for text in texts[:300]:
        around = " ".join([*rng.sample(others, 10), text, *rng.sample(others, rng.choice([0, 10]))])
        key = match_key(around)
        assert guard.echoed_by(around) == any(len(held) >= 30 and held in key for held in guard.keys)
