"""Hits, predictions and true cases of each class, under resampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from truegain.core.scores import Floats, f1
from truegain.evalkit.answers import Answers
from truegain.evalkit.bootstrap import Bootstrap, centred, unbiased_spread
from truegain.evalkit.gold import Gold, numbered

# Jeffreys' prior: half a case of each outcome (for F1: Goutte and Gaussier 2005).
IMAGINED = 0.5
# Below this many sentences, a class's F1 is uncertain by about ±0.2.
FEW = 30


@dataclass(frozen=True)
class Counts:
    """Draws by runs by classes."""

    hits: Floats
    predicted: Floats
    actual: Floats

    @classmethod
    def of(cls, gold: Gold, runs: Sequence[Answers], bootstrap: Bootstrap) -> "Counts":
        """Count several runs on the same rows, under the same resamples."""
        hits = [gold.positive * run.chosen for run in runs]
        predicted = [gold.weight[:, None] * run.chosen for run in runs]
        sums = np.stack(bootstrap.sums([*hits, *predicted, gold.positive]), axis=1)
        return cls(sums[:, : len(runs)], sums[:, len(runs) : -1], sums[:, -1:])

    @classmethod
    def of_own_rows(
        cls, runs: Sequence[tuple[Gold, Answers]], resamples: int, seed: Sequence[int]
    ) -> "Counts":
        """Count runs that each have their own rows. A sentence that they share gets the same weights."""
        units = numbered(name for gold, _ in runs for name in gold.unit_names)
        parts = [(g.positive * a.chosen, g.weight[:, None] * a.chosen, g.positive) for g, a in runs]
        tallies = [
            sparse.block_diag([sparse.csr_array(part) for part in kind]) for kind in zip(*parts, strict=True)
        ]
        sums = Bootstrap(units, resamples, seed).sums(tallies)
        return cls(*(draws.reshape(len(draws), len(runs), -1) for draws in sums))

    def plus(
        self, *, hits: Floats | float = 0, misses: Floats | float = 0, false_alarms: Floats | float = 0
    ) -> "Counts":
        return Counts(self.hits + hits, self.predicted + hits + false_alarms, self.actual + hits + misses)

    def runs(self, which: slice) -> "Counts":
        return Counts(self.hits[:, which], self.predicted[:, which], self.actual)

    @property
    def f1(self) -> Floats:
        return f1(self.hits, self.predicted, self.actual)


def macro(by_class: Floats, units: Floats) -> Floats:
    """Draws of the mean over classes, the last axis. `units` is the evidence on each class."""
    mean: Floats = unbiased_spread(centred(by_class), units).mean(axis=-1)
    return mean


def confusion_matrix(gold: Gold, answers: Answers) -> Floats:
    """True classes by predicted classes, and a last column for answers outside the label set."""
    return gold.positive.T @ np.column_stack([answers.chosen, ~answers.chosen.any(axis=1)])
