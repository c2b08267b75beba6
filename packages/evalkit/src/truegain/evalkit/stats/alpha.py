"""Krippendorff's alpha for nominal codes, by class and overall, with resamples.

Alpha is 1 − observed / expected disagreement: 1 for perfect agreement, 0 for that of chance (Krippendorff
2019, chapter 12). Both disagreements are sums over the classes, each taken against the rest. With one code a
coder that sum is the usual nominal alpha, and with several it extends it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truegain.core.scores import Floats, ratio
from truegain.evalkit.stats.bootstrap import JEFFREYS, Bootstrap


@dataclass(frozen=True)
class Coincidences:
    """What each text adds to the table of pairs of codes."""

    codes: Floats
    """A column: how many of its codes can be paired."""
    chosen: Floats
    """Texts by classes: how many of those give the class."""
    disputed: Floats
    """Texts by classes: how many of those are paired with a code that does not."""

    @classmethod
    def among(cls, votes: Floats, coders: Floats) -> "Coincidences":
        """Coders with one another, from each text's votes by class and a column of how many coded it."""
        paired = coders > 1
        return cls(coders * paired, votes * paired, ratio(votes * (coders - votes), coders - 1) * paired)

    @classmethod
    def between(cls, answers: Floats, votes: Floats, coders: Floats) -> "Coincidences":
        """A model's answers, 0 or 1, paired with each coder's code."""
        disputed = answers * (coders - votes) + (1 - answers) * votes
        return cls(2 * coders, answers * coders + votes, disputed)

    def weighted(self, weight: Floats) -> "Coincidences":
        """With each text counted as often as a column of weights says."""
        return Coincidences(weight * self.codes, weight * self.chosen, weight * self.disputed)

    @property
    def varied(self) -> list[bool]:
        """For each class, and then for all, whether the codes vary. Otherwise alpha is undefined."""
        chosen = self.chosen.sum(axis=0)
        each = (chosen > 0) & (chosen < self.codes.sum())
        return [*each.tolist(), bool(each.any())]


def alphas(tables: Sequence[Coincidences], bootstrap: Bootstrap) -> list[Floats]:
    """For each table, draws of each class's alpha and then of the overall one, under the same resamples."""
    sums = bootstrap.sums(tally for each in tables for tally in (each.codes, each.chosen, each.disputed))
    found = []
    for table, at in zip(tables, range(0, len(sums), 3), strict=True):
        codes, chosen, disputed = sums[at : at + 3]
        # Half a pair that agrees on the class and half a pair that disputes it, so that a few codes that
        # all agree do not give an interval of no width. Overall, the classes share these.
        agreed, split = bootstrap.random.standard_gamma(JEFFREYS, (2, *chosen.shape))
        agreed[0] = split[0] = 0
        varied = np.array(table.varied[:-1])
        observed, expected = _disagreement(codes, chosen, disputed, agreed, split)
        shared = [prior[:, :1] * varied / max(varied.sum(), 1) for prior in (agreed, 2 * split)]
        overall = _disagreement(codes, chosen, disputed, *shared).sum(axis=2)
        draws = 1 - np.column_stack([ratio(observed, expected), ratio(*overall)])
        found.append(bootstrap.student(draws, bootstrap.degrees_of_freedom(table.codes[:, 0])))
    return found


def _disagreement(codes: Floats, chosen: Floats, disputed: Floats, agreed: Floats, split: Floats) -> Floats:
    """Observed and expected disagreement by class, with further pairs that have `agreed` or are `split`."""
    codes, chosen = codes + 2 * (agreed + split), chosen + 2 * agreed + split
    return np.array([disputed + split, ratio(chosen * (codes - chosen), np.maximum(codes - 1, 1))])
