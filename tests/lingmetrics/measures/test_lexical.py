import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lexicalrichness import LexicalRichness
from scipy.spatial import distance

from truegain.lingmetrics.measures.lexical import jaccard, jsd, length_spread, mattr, mtld, ttr

TOKENS = st.lists(st.integers(0, 25), min_size=5, max_size=200)
COUNTS = st.lists(st.integers(0, 50), min_size=6, max_size=6).filter(any)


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
    texts = [terms(np.arange(6).repeat(counts)) for counts in (first, second)]
    assert jsd(*texts) == pytest.approx(expected, abs=1e-12)


def test_length_spread_is_the_mean_distance_from_the_mean():
    assert length_spread(np.array([2, 4, 9])) == pytest.approx((3 + 1 + 4) / 3)


def test_a_measure_without_enough_tokens_is_not_defined():
    nothing = terms([])
    values = [ttr(nothing), mtld(nothing), mattr(terms([1, 2])), jaccard(nothing, nothing)]
    assert all(map(math.isnan, [*values, jsd(nothing, terms([1]))]))
