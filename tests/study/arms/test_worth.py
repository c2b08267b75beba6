import math

import numpy as np
import pytest

from tests.evalkit.predictions import corpus, model
from truegain.evalkit import Estimate
from truegain.study.arms.worth import LearningCurve


def score(rows, decay=0.1):
    return 1.3 - 1.6 * rows**-decay


def estimate(value, error):
    return Estimate(value, (value - 1.96 * error, value + 1.96 * error))


def curve(rise, error, rows=800):
    return LearningCurve([rows // 8, rows], [0.45 - rise, 0.45], estimate(rise, error))


def test_a_curve_is_read_from_the_heads_predictions():
    found = LearningCurve.of({100: [corpus(model(n)) for n in (119, 121)], 800: [corpus(model(160))]})
    assert found.rows == [100, 800] and found.macro_f1 == pytest.approx([0.6, 0.8])
    assert 0.1 < found.rise.interval[0] < found.rise == pytest.approx(0.2)


def test_on_an_exact_power_law_the_gain_and_the_worth_are_that_laws():
    exact, gain = curve(score(800) - score(100), 0), score(1_300) - score(800)
    assert exact.gain_of(500) == pytest.approx(gain)
    assert exact.worth(estimate(gain, 0)).rows == pytest.approx(500, abs=3)
    assert f"500 more rows would add about {gain:.3f}" in exact.summary


@pytest.mark.parametrize("decay", [0.02, 0.1, 0.3])
def test_intervals_hold_the_truth_under_noise_and_another_decay(decay):
    truths, held = score(np.array([100, 800, 1_300]), decay), []
    truths *= 0.14 / (truths[1] - truths[0])
    for few, now, more in truths + np.random.default_rng(0).normal(0, 0.012, (400, 3)):
        found = curve(now - few, 0.017)
        worth, (low, high) = found.worth(estimate(more - now, 0.017)), found.gain_of(500).interval
        held.append([worth.low <= 500 <= worth.high, low <= truths[2] - truths[1] <= high])
    assert np.mean(held, axis=0).min() >= 0.94


def test_no_number_is_given_beyond_the_curves_reach_or_on_a_flat_curve():
    rising, flat = curve(0.1, 0.01), curve(0.02, 0.02)
    far = rising.worth(estimate(0.3, 0.01))
    assert (far.in_words, far.to_dict()["rows"]) == ("over 2,400 more coded rows", None)
    assert rising.worth(estimate(-0.1, 0.01)).in_words == "no more coded rows"
    unclear = rising.worth(estimate(0.02, 0.03))
    assert (unclear.low, unclear.high) == (0, math.inf) and "(0 to over 2,400)" in unclear.in_words
    assert flat.worth(estimate(0.05, 0.01)) is None and "at most" in flat.summary
    assert curve(0.1, 0.01, rows=100).summary.startswith("Coding 300 more rows")
