import numpy as np
import pytest
from scipy import stats

from truegain.lingmetrics.reference.ranges import MeanDifference


def test_the_range_is_a_t_interval_for_all_tests_at_once():
    # In each of 30 draws, the human samples give 10 and 12 and the synthetic one 25.
    difference = MeanDifference.of_draws(np.array([[10.0, 12.0, 25.0]] * 30), size=100)
    measure = difference.judge(5, lower=True, higher=True, ceiling=np.inf)
    assert measure.interval == pytest.approx(stats.t.interval(1 - 0.005 / 5, 29, loc=11, scale=2))
    assert (measure.synthetic, measure.human, measure.verdict) == (25, 11, "higher")


def test_a_value_beyond_an_open_side_is_no_difference():
    measure = MeanDifference(0.1, 0.5, 0.01, 40).judge(21, lower=False, higher=True, ceiling=1)
    assert (measure.interval[0], measure.verdict, measure.differs) == (None, "within", False)


def test_a_range_that_nothing_could_leave_gives_no_verdict():
    assert (
        MeanDifference(0.99, 0.5, 0.2, 20, centre=0.5).judge(21, lower=False, higher=True, ceiling=1) is None
    )
