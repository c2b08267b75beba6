"""The human reference: how far a measure strays between two samples of human text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.terms import Floats, Integers

MIN_SAMPLE = 10
FALSE_ALARMS = 0.005
"""The chance that human text exceeds any range at all in one family of measures."""


@dataclass(frozen=True)
class Estimate:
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
    def of_samples(cls, values: Floats, size: int, *, step: float = 0.0) -> "Estimate":
        """From a measure of each of the three samples (columns) in many draws (rows)."""
        anchor, human, synthetic = values.T
        error = math.sqrt(np.mean((human - anchor) ** 2))
        return cls(synthetic.mean(), values[:, :2].mean(), error, min(size, len(values)), step)

    @classmethod
    def of_distances(cls, values: Floats, size: int, *, step: float = 0.0) -> "Estimate":
        """From the anchor's distance to the human and to the synthetic sample (columns) in many draws."""
        human, synthetic = values.T
        # The value and its reference both vary, hence twice the variance.
        error = math.sqrt(2 * human.var(ddof=1))
        return cls(synthetic.mean(), human.mean(), error, min(size, len(values)), step)

    @classmethod
    def of_scores(cls, human: Integers, synthetic: Integers, size: int) -> "Estimate":
        """From a score for each member of two samples, in which `size` members are independent."""
        size = min(size, len(human), len(synthetic))
        if size < MIN_SAMPLE:
            return cls(math.nan, math.nan, math.nan, size)
        return cls(synthetic.mean(), human.mean(), math.sqrt(2 * human.var(ddof=1) / size), size, 1 / size)


@dataclass(frozen=True)
class Measure:
    """A value for synthetic text, the value for human text, and the range that human text stays within.

    A bound is None on a side where no value counts as a difference.
    """

    synthetic: float
    human: float
    low: float | None
    high: float | None

    @property
    def verdict(self) -> Literal["lower", "higher", "within"]:
        if self.low is not None and self.synthetic < self.low:
            return "lower"
        return "higher" if self.high is not None and self.synthetic > self.high else "within"

    @property
    def differs(self) -> bool:
        return self.verdict != "within"

    def to_dict(self) -> dict[str, object]:
        values = {"synthetic": self.synthetic, "human": self.human, "interval": [self.low, self.high]}
        return values | {"verdict": self.verdict, "differs": self.differs}


def judge(estimates: Mapping[str, Estimate], *, tests: int) -> dict[str, Measure]:
    """Give each defined estimate a range that is wide enough for `tests` ranges to hold at once.

    A measure is left out where the rows are so few that no value could leave its range.
    """
    measures = {
        key: _measure(key, estimate, tests)
        for key in MEASURES
        if (estimate := estimates.get(key)) and math.isfinite(estimate.synthetic + estimate.error)
    }
    return {key: m for key, m in measures.items() if m.low or m.high not in (None, MEASURES[key].ceiling)}


def _measure(key: str, estimate: Estimate, tests: int) -> Measure:
    definition = MEASURES[key]
    quantile = stdtrit(estimate.observations - 1, 1 - FALSE_ALARMS / (2 * tests))
    # The last term keeps rounding from making a difference of two equal values.
    reach = math.hypot(quantile * estimate.error, quantile**2 / 2 * estimate.step) + 1e-9
    centre = float(estimate.human) if estimate.centre is None else estimate.centre
    return Measure(
        float(estimate.synthetic),
        float(estimate.human),
        max(0.0, centre - reach) if definition.lower else None,
        min(definition.ceiling or math.inf, centre + reach) if definition.higher else None,
    )
