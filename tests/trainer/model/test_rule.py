"""Calibration and offsets, on logits whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score

from truegain.core.gold import GoldMatrix
from truegain.trainer.data.selection import ValidationGold
from truegain.trainer.model.rule import fit_rule

PRIOR = np.array([0.7, 0.22, 0.06, 0.02])


def draw(size, seed, *, multi_label=False):
    """Exactly calibrated logits, and labels drawn from them."""
    random = np.random.default_rng(seed)
    logits = np.log(PRIOR) - multi_label + 1.2 * random.normal(size=(size, 4))
    if multi_label:
        present = random.random(logits.shape) < expit(logits)
    else:
        present = random.multinomial(1, softmax(logits, axis=1))
    matrix = GoldMatrix(present.astype(float), np.ones(size))
    return logits, ValidationGold(matrix, matrix, multi_label)


def macro_f1(scores, gold):
    chosen = scores > 0 if gold.multi_label else np.eye(4)[scores.argmax(axis=1)]
    return f1_score(gold.by_label.positive, chosen, average="macro")


@pytest.mark.parametrize("multi_label", [False, True])
def test_calibration_undoes_overconfidence_and_a_wrong_prior(multi_label):
    logits, gold = draw(8000, 0, multi_label=multi_label)
    distorted = 2.5 * (logits + np.array([-1, 0, 1, 1.5]))
    rule = fit_rule(distorted, gold, PRIOR)
    squash = expit if multi_label else lambda values: softmax(values, axis=1)
    assert rule.scale == pytest.approx(0.4, abs=0.02)
    assert np.abs(squash(rule.scale * distorted + rule.bias) - squash(logits)).mean() < 0.01


@pytest.mark.parametrize("multi_label", [False, True])
def test_offsets_raise_macro_f1_on_rows_that_they_were_not_fitted_on(multi_label):
    rule = fit_rule(*draw(300, 1, multi_label=multi_label), PRIOR)
    logits, gold = draw(20_000, 2, multi_label=multi_label)
    assert macro_f1(rule.scores(logits), gold) > macro_f1(logits, gold) + 0.02


def test_a_class_with_two_validation_rows_is_not_fitted_to_them():
    fresh, fresh_gold = draw(20_000, 0)
    best = macro_f1(fit_rule(fresh, fresh_gold, PRIOR).scores(fresh), fresh_gold)
    scores = [macro_f1(fit_rule(*draw(60, seed), PRIOR).scores(fresh), fresh_gold) for seed in range(1, 9)]
    assert min(scores) > best - 0.05


def test_an_undertrained_model_keeps_its_rare_classes_when_it_is_sharpened():
    def undertrained(logits):
        return np.log(PRIOR) + (logits - np.log(PRIOR)) / 3

    fresh, fresh_gold = draw(5000, 0)
    scores = []
    for seed in range(1, 5):
        logits, gold = draw(150, seed)
        scores.append(
            macro_f1(fit_rule(undertrained(logits), gold, PRIOR).scores(undertrained(fresh)), fresh_gold)
        )
    assert np.mean(scores) > macro_f1(fresh, fresh_gold)


def test_a_label_without_training_rows_does_not_flatten_the_others():
    logits, gold = draw(2000, 3)
    logits[:, 3] = -20
    rule = fit_rule(logits, gold, PRIOR * [1, 1, 1, 0])
    assert rule.scale == pytest.approx(1, abs=0.1)
    assert rule.bias[3] == rule.offsets[3] == 0
