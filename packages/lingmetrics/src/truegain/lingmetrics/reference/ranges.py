"""How far a measure varies between two samples of human text, and whether synthetic text lies beyond."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import stdtrit

from truegain.lingmetrics.parsing.terms import Floats, Integers

MIN_SAMPLE = 10
FALSE_ALARMS = 0.005
"""The chance that human text exceeds any range at all in one family of measures."""


@dataclass(frozen=True)
class Measure:
    """A value for synthetic text, the value for human text, and the range that human text stays within.

    A bound of `interval` is None on a side where no value counts as a difference.
    """

    synthetic: float
    human: float
    interval: tuple[float | None, float | None]
    verdict: Literal["lower", "higher", "within"]
    differs: bool


@dataclass(frozen=True)
class MeanDifference:
    """A measure on synthetic and on human samples, and the standard error of their difference.

    `step` is what one row can add to a count. It keeps the range open where human text has no case at all.
    `centre` is the value that chance gives, where that is known.
    """

    synthetic: float
    human: float
    error: float
    observations: int
    step: float = 0.0
    centre: float | None = None

    @classmethod
    def of_draws(cls, values: Floats, size: int, is_count: bool = False) -> Self:
        """From a row for each draw: a value for each sample, or the anchor's distance to the other two."""
        *human, synthetic = values.T
        # A distance and its reference both vary, hence twice the variance.
        variance = np.mean((human[1] - human[0]) ** 2) if len(human) == 2 else 2 * human[0].var(ddof=1)
        observations, step = min(size, len(values)), is_count / size
        return cls(synthetic.mean(), values[:, :-1].mean(), math.sqrt(variance), observations, step)

    @classmethod
    def of_scores(cls, human: Integers, synthetic: Integers, size: int) -> Self:
        """From a score for each member of two samples, in which `size` members are independent."""
        size = min(size, len(human), len(synthetic))
        if size < MIN_SAMPLE:
            return cls(math.nan, math.nan, math.nan, size)
        return cls(synthetic.mean(), human.mean(), math.sqrt(2 * human.var(ddof=1) / size), size, 1 / size)

    def judge(self, tests: int, *, lower: bool, higher: bool, ceiling: float) -> Measure | None:
        """Compare with a t interval that is Bonferroni-corrected for `tests`, and bounded on the sides asked.

        The result is None if the difference is not defined, or if no possible value lies outside the range.
        """
        quantile = stdtrit(self.observations - 1, 1 - FALSE_ALARMS / (2 * tests))
        # The last term keeps rounding from making a difference of two equal values.
        reach = math.hypot(quantile * self.error, quantile**2 / 2 * self.step) + 1e-9
        centre = float(self.human) if self.centre is None else self.centre
        low = max(0.0, centre - reach) if lower else 0.0
        high = min(ceiling, centre + reach) if higher else ceiling
        if not math.isfinite(self.synthetic + self.error) or (low, high) == (0, ceiling):
            return None
        value, interval = float(self.synthetic), (low if lower else None, high if higher else None)
        if low <= value <= high:
            return Measure(value, float(self.human), interval, "within", differs=False)
        return Measure(value, float(self.human), interval, "lower" if value < low else "higher", differs=True)
