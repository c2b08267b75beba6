import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from truegain.lingmetrics.measures.detector import auc

SCORES = st.lists(st.integers(0, 9), min_size=1, max_size=30)


@given(SCORES, SCORES)
def test_auc_equals_scikit_learn(negatives, positives):
    expected = roc_auc_score([0] * len(negatives) + [1] * len(positives), negatives + positives)
    assert auc(np.array(negatives), np.array(positives)) == pytest.approx(expected)
