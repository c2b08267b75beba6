import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import Indel

from truegain.core.text import near_copies
from truegain.core.text.keys import match_key
from truegain.core.text.near_copies import NEAR, CopyIndex, Match

WINTER = "Ich habe große Angst vor dem kommenden Winter, weil das Gas knapp wird."


def test_case_and_punctuation_do_not_hide_a_copy():
    index = CopyIndex(["Der Ausschuss tagt am Montag.", WINTER])
    assert index.closest("ich habe grosse angst vor dem kommenden winter weil das gas knapp wird") == Match(
        1, 1.0, True
    )
    assert index.closest("Wir freuen uns über den neuen Radweg.") is None


def test_similarity_is_twice_the_common_subsequence_over_both_lengths():
    # The key has 58 letters, and "sehr" adds four.
    match = CopyIndex([WINTER]).closest(WINTER.replace("große", "sehr große"))
    assert (match.similarity, match.exact) == (pytest.approx(2 * 58 / (58 + 62)), False)


def test_links_and_mentions_do_not_hide_a_copy():
    repost = f"RT @jemand_mit_langem_namen: {WINTER} https://example.org/ein/langer/pfad?mit=anhang"
    assert CopyIndex([WINTER]).closest(repost) == Match(0, 1.0, False)


def test_pairs_name_positions_and_a_repeat_keeps_its_first():
    index = CopyIndex([WINTER, WINTER.upper(), "Der Ausschuss tagt am Montag.", WINTER.replace("Gas", "Öl")])
    assert index.pairs().tolist() == [[0, 3]]


def test_nearly_all_that_a_full_comparison_finds_is_found(sample, monkeypatch):
    monkeypatch.setattr(near_copies, "_MAX_UNSORTED", 100)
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
        expected |= {(number, position) for _, _, position in full[:1]}
        found |= {(number, match.index) for match in index.search([query]) if match}
    assert found <= expected
    assert len(found) >= 0.99 * len(expected) > 500


def test_an_index_that_grew_finds_the_pairs_of_one_made_at_once(sample, monkeypatch):
    monkeypatch.setattr(near_copies, "_MAX_UNSORTED", 30)
    texts = [f"{opening} {row.text}" for opening in ("", "Ja,", "Nun,") for row in sample.rows[:200]]
    grown = CopyIndex(texts[:50])
    for text in texts[50:]:
        grown.add(text)
    assert len(grown.pairs()) >= 400
    assert grown.pairs().tolist() == CopyIndex(texts).pairs().tolist()


@given(st.text("abcdé中", min_size=40, max_size=60), st.integers(1, 60), st.integers(1, 12))
def test_counting_letters_rules_out_no_near_copy(part, repeats, added):
    text = part * repeats
    longer = text + "x" * (len(text) * added // 36)
    letters = near_copies._letter_counts([text, longer]).astype(int)
    assert 0 < abs(letters[0] - letters[1]).sum() <= Indel.distance(text, longer)


def test_a_template_does_not_hide_a_copy():
    rng = random.Random(0)
    endings = ["".join(rng.choices("abcdefghijklmnop", k=40)) for _ in range(5000)]
    texts = [f"Sehr geehrte Damen und Herren, wir fürchten {ending}" for ending in endings]
    index = CopyIndex(texts)
    for position in range(4900, 5000):
        query = texts[position].replace("fürchten", "befürchten")
        assert index.closest(query).index == position


@given(st.lists(st.text(max_size=30), min_size=1, max_size=8))
def test_every_text_is_an_exact_copy_of_itself_however_it_was_indexed(texts):
    at_once, one_by_one = CopyIndex(texts), CopyIndex()
    for text in texts:
        one_by_one.add(text)
    keys = [match_key(text) for text in texts]
    assert (
        at_once.search(texts)
        == one_by_one.search(texts)
        == [Match(keys.index(key), 1.0, True) for key in keys]
    )


def test_a_rewrite_may_resemble_its_source_but_not_equal_it():
    index = CopyIndex([WINTER, WINTER.replace("Gas", "Öl")])
    rewrite = WINTER.replace("große", "riesige")
    assert index.closest(rewrite).index == 0
    assert index.closest(rewrite, besides=WINTER).index == 1
    assert CopyIndex([WINTER]).closest(rewrite, besides=WINTER) is None
    assert index.closest(WINTER, besides=WINTER) == Match(0, 1.0, True)
