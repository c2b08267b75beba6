import numpy as np
import pytest
from sklearn import metrics

from truegain.evalkit.stats.ranking import Curve


def test_the_optimism_of_average_precision_is_that_of_counting_each_row_as_its_own_hit():
    # The class has the ranks 1, 3 and 4. Among the rows above them, it has none, 1 of 2, and 2 of 3.
    positive, probabilities = np.array([1.0, 0, 1, 1, 0]), np.array([0.9, 0.8, 0.7, 0.6, 0.5])
    expected = metrics.average_precision_score(positive, probabilities) - (1 + 1 / 2 + 2 / 3) / 3
    for copies in (1, 5):
        curve = Curve.of(positive.repeat(copies), np.ones(5 * copies), probabilities.repeat(copies))
        assert curve.optimism(copies) == pytest.approx(expected)
