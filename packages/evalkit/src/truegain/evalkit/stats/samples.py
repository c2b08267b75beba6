"""A corpus and its gold rows as the arrays that shares are estimated from."""

from dataclasses import dataclass

import numpy as np

from truegain.core.scores import Floats, Ints, ratio
from truegain.evalkit.stats.moments import Moments, crossed, sum_by


@dataclass(frozen=True)
class Outputs:
    """What a model says of a corpus, by group and class."""

    rows: Floats
    """A column with each group's size."""
    each: Moments
    """The distribution of one row's output."""
    noise: Floats
    """The variance of the mean output, with the rows of a unit counted together."""

    @classmethod
    def of(cls, outputs: Floats, group: Ints, unit: Ints) -> "Outputs":
        """From each row's outputs, group and unit. Every group up to the last has a row."""
        rows = np.bincount(group).astype(float)[:, None]
        mean = sum_by(group, outputs) / rows
        cell, cell_group = crossed(group, unit)
        units = np.bincount(cell_group)
        variance, third, noise = np.zeros((3, *mean.shape))
        # A class at a time, so that a large corpus is not copied.
        for k, column in enumerate(outputs.T):
            gap = column - mean[group, k]
            variance[:, k], third[:, k] = np.bincount(group, gap * gap), np.bincount(group, gap * gap * gap)
            noise[:, k] = np.bincount(cell_group, np.bincount(cell, gap) ** 2) * ratio(units, units - 1)
        return cls(rows, Moments(mean, variance / rows, third / rows), noise / rows**2)


@dataclass(frozen=True)
class Sample:
    """Gold rows. `truth` and `outputs` are rows by classes, and the others have a value for each row."""

    truth: Floats
    """1 for a row's classes, otherwise 0."""
    outputs: Floats
    """The model's probabilities, or 1 for the classes that it gives."""
    group: Ints
    unit: Ints
    """Rows of one unit, such as a speech, were not drawn independently."""
    weight: Floats
    """In proportion to the inverse of the chance of being drawn."""
    stratum: Ints
    decided: Floats
    """0 for a row whose votes are tied, otherwise 1."""

    def scaled_weight(self, groups: int) -> Floats:
        """A column of weights that sum in each group to its effective number of rows (Kish)."""
        total, squares = (np.bincount(self.group, self.weight**power, groups) for power in (1, 2))
        return (self.weight * ratio(total, squares)[self.group])[:, None]

    def design_effect(self, gaps: Floats) -> Floats:
        """For each class, how much the units raise the variance of a sum of these weighted deviations.

        The deviations are those from their group's mean, so a group's only unit shows nothing. One further
        unit whose rows are all alike is therefore assumed.
        """
        cell, cell_group = crossed(self.group, self.unit)
        units, sizes = np.bincount(cell_group), np.bincount(cell)
        together = (sum_by(cell, gaps) ** 2).sum(axis=0)
        apart = (1 - 1 / units[self.group]) @ gaps**2
        if len(sizes) == len(cell):
            return np.ones(len(apart))
        # A class with hardly any deviations takes after the others.
        seen = ratio(together + ratio(together.sum(), apart.sum()), apart + 1)
        free = len(sizes) - np.count_nonzero(units)
        effect: Floats = np.maximum((free * seen + (sizes**2).sum() / sizes.sum()) / (free + 1), 1)
        return effect
