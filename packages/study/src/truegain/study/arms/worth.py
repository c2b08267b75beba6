"""What a gain is worth in coded rows, read off the learning curve of the plain control's linear head.

Macro-F1 on n training sentences is taken to be a - b / n^decay. The gain between the fewest sentences and all
of them gives b. A corpus is too small to give the decay, so intervals allow for a range of them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.scores import Floats

# At a decay of 0, each doubling of the rows adds the same. Below 0, rare classes are just being learned.
_DECAY = 0.1
_DECAYS = (-0.1, 0.35)
# The curve is followed up to this many times the training sentences.
_REACH = 4
_MORE = 500


@dataclass(frozen=True)
class Worth:
    """How many more coded training sentences would give a gain. A number above `most` is infinite."""

    rows: float
    low: float
    high: float
    most: int

    @property
    def in_words(self) -> str:
        """Such as "about 900 more coded rows (300 to 2,400)"."""
        rows, low, high = (f"{_rounded(min(n, self.most)):,}" for n in (self.rows, self.low, self.high))
        if not self.rows:
            upper = f" (at most {high})" if math.isfinite(self.high) else " (but perhaps many)"
            return "no more coded rows" + upper * bool(self.high)
        if math.isinf(self.rows):
            lower = f" (but perhaps as few as {low})" if self.low else " (but perhaps none)"
            return f"over {rows} more coded rows" + lower * math.isfinite(self.low)
        return f"about {rows} more coded rows ({low} to {'over ' * math.isinf(self.high)}{high})"

    def to_dict(self) -> dict[str, Any]:
        """A number above `most` is null."""
        rows, low, high = (round(n) if math.isfinite(n) else None for n in (self.rows, self.low, self.high))
        return {"rows": rows, "rows_interval": [low, high], "most": self.most, "summary": self.in_words}


@dataclass(frozen=True)
class LearningCurve:
    """The macro-F1 of linear heads on more and more of the coded training sentences."""

    rows: list[int]
    """Rising, up to all of them. With folds, those of one fold."""
    macro_f1: list[float]
    rise: evalkit.Estimate
    """From the first point to the last."""

    @classmethod
    def of(cls, runs: Mapping[int, Sequence[Corpus]], seed: int = 0) -> "LearningCurve":
        """From the test predictions of the heads that learned so many sentences. The most have one."""
        *fewer, most = sorted(runs)
        # Without probabilities, the scores that need no threshold are spared.
        runs = {
            n: [replace(c, rows=[r.replace(probabilities=None) for r in c.rows]) for c in runs[n]]
            for n in runs
        }
        # Which sentences were drawn is luck, as a seed is.
        losses = [
            evalkit.effect(
                runs[most], runs[n], seedless=True, allow_collapsed=True, resamples=2_000, seed=seed
            ).macro
            for n in fewer
        ]
        low, high = losses[0].true.interval
        scores = [*(loss.augmented for loss in losses), losses[0].baseline]
        return cls([*fewer, most], scores, evalkit.Estimate(-losses[0].true, (-high, -low)))

    @property
    def most(self) -> int:
        """The most further sentences that anything is said about."""
        return _rounded((_REACH - 1) * self.rows[-1])

    @property
    def more(self) -> int:
        """The further sentences whose gain is reported."""
        return min(_MORE, self.most)

    @property
    def rises(self) -> bool:
        return self.rise.interval[0] > 0

    def gain_of(self, more: float) -> evalkit.Estimate:
        """What so many more coded training sentences, drawn as the others were, would add to macro-F1."""
        bounds = np.outer(self.rise.interval, [self._steps(more, decay) for decay in _DECAYS]).clip(0)
        gain, room = max(self.rise * float(self._steps(more, _DECAY)), 0), 1 - self.macro_f1[-1]
        return evalkit.Estimate(
            min(gain, room), (min(float(bounds.min()), room), min(float(bounds.max()), room))
        )

    def worth(self, gain: evalkit.Estimate) -> Worth | None:
        """The coded sentences that would give as much as a linear head's `gain`. None unless the curve rises.

        The interval is Fieller's. A control that is lucky on the test rows lessens the gain and steepens the
        curve, so their errors have a correlation of about -1/2.
        """
        if not self.rises:
            return None
        more = np.linspace(0, self.most, 1_001)

        def first(decay: float, side: int) -> float:
            """The fewest sentences that make up the gain, with both errors at that side."""
            steps = self._steps(more, decay)
            own = abs(gain.interval[side > 0] - gain)
            other = abs(self.rise.interval[side < 0] - self.rise) * steps
            enough = self.rise * steps >= gain + side * np.sqrt(own**2 + own * other + other**2)
            return float(more[enough.argmax()]) if enough.any() else math.inf

        return Worth(first(_DECAY, 0), first(_DECAYS[0], -1), first(_DECAYS[1], 1), self.most)

    @property
    def summary(self) -> str:
        gain, more = self.gain_of(self.more), f"Coding {self.more:,} more rows"
        low, high = gain.interval
        if not self.rises:
            return f"{more} would add at most {high:.3f} to a linear head's macro-F1."
        return f"{more} would add about {gain:.3f} to a linear head's macro-F1 ({low:.3f} to {high:.3f})."

    def to_dict(self) -> dict[str, Any]:
        gain = self.gain_of(self.more)
        found = {"more_rows": self.more, "gain": float(gain), "gain_interval": list(gain.interval)}
        return {"rows": self.rows, "macro_f1": self.macro_f1, **found, "summary": self.summary}

    def _steps(self, more: Floats | float, decay: float) -> Floats:
        """The gain of `more` sentences, as a multiple of the `rise`."""
        fewest, now = self.rows[0], self.rows[-1]
        return np.asarray((1 - (1 + more / now) ** -decay) / ((now / fewest) ** decay - 1))


def _rounded(rows: float) -> int:
    """To two digits, and to tens at least."""
    return int(round(rows, min(-1, 1 - int(math.log10(max(rows, 1))))))
