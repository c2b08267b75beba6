import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from truegain.lingmetrics.parsing.terms import Terms, offsets_of


@given(st.lists(st.text("abc", max_size=7), min_size=1, max_size=8), st.integers(1, 5), st.booleans())
def test_ngrams_stay_within_a_text(texts, n, opening):
    letters = np.array(["abc".index(letter) for letter in "".join(texts)], dtype=np.int32)
    offsets = offsets_of(np.array([len(text) for text in texts]))
    ngrams = Terms(letters, offsets, 3, "abc".__getitem__).ngrams(n, opening=opening)
    for number, text in enumerate(texts):
        expected = [" ".join(text[start : start + n]) for start in range(len(text) - n + 1)]
        found = [ngrams.name(term) for term in ngrams.take(np.array([number]))]
        assert found == (expected[:1] if opening else expected)


def test_presence_and_totals_are_by_text_and_leave_the_terms_in_order():
    terms = Terms(np.array([2, 0, 2, 1], dtype=np.int32), np.array([0, 3, 3, 4]), 3, str)
    assert terms.presence().toarray().tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert terms.totals(terms.values).tolist() == [4, 0, 1]
    assert terms.values.tolist() == [2, 0, 2, 1]
