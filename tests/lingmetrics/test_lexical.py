import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lexicalrichness import LexicalRichness
from scipy.spatial import distance
from sklearn.metrics import roc_auc_score

from truegain.lingmetrics.detector import auc
from truegain.lingmetrics.lexical import jaccard, mattr, mtld, ttr
from truegain.lingmetrics.resampled import length_spread
from truegain.lingmetrics.syntax import jsd
from truegain.lingmetrics.terms import Terms, offsets_of

TOKENS = st.lists(st.integers(0, 25), min_size=5, max_size=200)
COUNTS = st.lists(st.integers(0, 50), min_size=6, max_size=6).filter(any)
SCORES = st.lists(st.integers(0, 9), min_size=1, max_size=30)


def terms(tokens):
    return np.array(tokens, dtype=np.int32)


@given(TOKENS, st.integers(1, 5))
def test_ttr_mattr_and_mtld_equal_lexicalrichness(tokens, window):
    oracle = LexicalRichness([f"w{token}" for token in tokens], preprocessor=None, tokenizer=None)
    assert ttr(terms(tokens)) == pytest.approx(oracle.ttr)
    assert mattr(terms(tokens), window) == pytest.approx(oracle.mattr(window))
    assert mtld(terms(tokens)) == pytest.approx(oracle.mtld(threshold=0.72))


@given(TOKENS, TOKENS)
def test_jaccard_equals_scipy(first, second):
    present = [np.isin(np.arange(26), tokens) for tokens in (first, second)]
    assert jaccard(terms(first), terms(second)) == pytest.approx(1 - distance.jaccard(*present))


@given(COUNTS, COUNTS)
def test_jsd_is_the_square_of_scipys_distance_in_bits(first, second):
    expected = np.nan_to_num(distance.jensenshannon(first, second, base=2)) ** 2
    assert jsd(np.array(first), np.array(second)) == pytest.approx(expected, abs=1e-12)


@given(SCORES, SCORES)
def test_auc_equals_scikit_learn(negatives, positives):
    expected = roc_auc_score([0] * len(negatives) + [1] * len(positives), negatives + positives)
    assert auc(np.array(negatives), np.array(positives)) == pytest.approx(expected)


def test_length_spread_is_the_mean_distance_from_the_mean():
    assert length_spread(np.array([2, 4, 9])) == pytest.approx((3 + 1 + 4) / 3)


def test_a_measure_without_enough_tokens_is_not_defined():
    nothing = terms([])
    values = [ttr(nothing), mtld(nothing), mattr(terms([1, 2])), jaccard(nothing, nothing)]
    assert all(map(math.isnan, [*values, jsd(np.zeros(2), np.ones(2))]))


@given(st.lists(st.text("abc", max_size=7), min_size=1, max_size=8), st.integers(1, 5), st.booleans())
def test_ngrams_stay_within_a_text(texts, n, opening):
    letters = terms(["abc".index(letter) for letter in "".join(texts)])
    offsets = offsets_of(np.array([len(text) for text in texts]))
    ngrams = Terms(letters, offsets, 3, "abc".__getitem__).ngrams(n, opening=opening)
    for number, text in enumerate(texts):
        expected = [" ".join(text[start : start + n]) for start in range(len(text) - n + 1)]
        found = [ngrams.name(term) for term in ngrams.take(np.array([number]))]
        assert found == (expected[:1] if opening else expected)
