import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from truegain.trainer.model import regression
from truegain.trainer.model.regression import Regression

ROWS, LABELS = 120, 4


def problem(seed):
    """Correlated dense features of unlike sizes, sparse ones, soft targets and weights."""
    random = np.random.default_rng(seed)
    dense = (random.normal(size=(ROWS, 6)) @ random.normal(size=(6, 6)) * [1, 1, 30, 1, 0.1, 1] + 5).astype(
        "f"
    )
    sparse = random_array((ROWS, 40), density=0.1, format="csr", dtype="f", rng=random)
    logits = scale(dense.astype(float))[:, :LABELS] + 3 * sparse @ random.normal(size=(40, LABELS))
    return dense, sparse, logits, random.uniform(0.2, 2, ROWS).astype("f")


def oracle(dense, sparse, targets, weights, penalties):
    """A soft target is the row once for each label, and a penalty is a scale of the features."""
    parts = [scale(dense.astype(float)) / np.sqrt(dense.shape[1]), sparse.toarray()]
    features = np.hstack([part / np.sqrt(penalty) for part, penalty in zip(parts, penalties, strict=True)])
    rows, labels = np.indices(targets.shape).reshape(2, -1)
    model = LogisticRegression(tol=1e-10, max_iter=1000)
    return model.fit(features[rows], labels, weights[rows] * targets.ravel()).predict_proba(features)


@pytest.mark.parametrize("seed", range(3))
def test_one_label_a_text_agrees_with_scikit_learn_under_each_penalty_in_turn(seed, monkeypatch):
    monkeypatch.setattr(regression, "_BLOCK", 50)
    dense, sparse, logits, weights = problem(seed)
    targets = softmax(logits, axis=1)
    ours = Regression(dense, sparse, csr_array(targets, dtype="f"), weights, multi_label=False)
    for penalties in [(1, 1), (0.1, 3), (9, 0.3)]:
        found = softmax(ours.fit(*penalties)[0].logits(dense, sparse), axis=1)
        assert found == pytest.approx(oracle(dense, sparse, targets, weights, penalties), abs=0.01)


def test_several_labels_agree_with_a_regression_for_each_in_which_partial_rows_deny_nothing():
    dense, sparse, logits, weights = problem(0)
    targets = expit(logits - 1)
    partial = np.arange(ROWS) % 3 == 0
    targets[partial] = targets[partial] > 0.5
    ours = Regression(
        dense, sparse, csr_array(targets, dtype="f"), weights, multi_label=True, partial=partial
    )
    found = expit(ours.fit(0.5, 2)[0].logits(dense, sparse))
    for label, shares in enumerate(targets.T):
        expected = oracle(dense, sparse, np.c_[(1 - shares) * ~partial, shares], weights, (0.5, 2))[:, 1]
        assert found[:, label] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_label_without_rows_is_never_given_and_constant_or_missing_features_do_no_harm(multi_label):
    dense, sparse, logits, weights = problem(0)
    dense[:, 5] = 7
    targets = csr_array(np.c_[softmax(logits, axis=1), np.zeros(ROWS)], dtype="f")
    fitted, _ = Regression(dense, sparse[:, :0], targets, weights, multi_label=multi_label).fit(1, 1)
    found = fitted.logits(dense, sparse[:, :0])
    assert np.isfinite(found).all() and not fitted.dense[5].any()
    assert found[:, -1].max() < -20
