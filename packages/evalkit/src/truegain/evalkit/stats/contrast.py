"""From the draws of two sides' runs to a difference, its interval and its p-value."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats, Ints, Mask, ratio
from truegain.evalkit.results import Estimate
from truegain.evalkit.stats.bootstrap import ALPHA, Bootstrap, estimate

POWER = 0.8
# The standard error of the effect on a class's F1, times the root of the class's test sentences, as it is
# between a linear head with and without further rows.
_TYPICAL_ERROR = 0.38


@dataclass(frozen=True)
class Folds:
    """The folds of a cross-validation whose models were trained once, each with a seed of its own."""

    of_row: Ints

    def jackknife(self, gold: GoldMatrix, difference: Callable[[GoldMatrix], Floats]) -> Floats:
        """Folds by scores: the `difference` between the sides without each fold's rows."""
        kept = (self.of_row != fold for fold in np.unique(self.of_row))
        return np.array([difference(GoldMatrix(gold.positive * k[:, None], gold.weight * k)) for k in kept])


@dataclass(frozen=True)
class Contrast:
    """Draws by scores of a difference between two sides' means, and the two sources of its variance."""

    draws: Floats
    from_rows: Floats
    from_seeds: Floats
    degrees_of_freedom: Floats
    informed: bool
    """False if the rows form one unit, which says nothing of the variance."""

    @classmethod
    def of(
        cls,
        baseline: Floats,
        augmented: Floats,
        bootstrap: Bootstrap,
        weight: Floats,
        jackknife: Floats | None = None,
    ) -> "Contrast":
        """Compare draws by runs by scores, over rows of these weights.

        Resampling a handful of seeds would understate their variance. It is estimated and added instead.
        With the `jackknife` of `Folds`, the estimate comes from the folds and not from the runs.
        """
        draws = augmented.mean(axis=1) - baseline.mean(axis=1)
        from_rows = draws[1:].var(axis=0)
        row_df = bootstrap.degrees_of_freedom(weight)
        from_seeds, inverse_df = np.zeros_like(from_rows), np.zeros_like(from_rows)
        if jackknife is not None:
            seed_df: Floats | int = len(jackknife) - 1
            between = seed_df * jackknife.var(axis=0)
            # Folds differ by the luck of their rows too. Under four cannot tell that from the seeds' luck.
            from_seeds = np.maximum(between - from_rows, 0)
            share = ratio(from_seeds if seed_df >= 3 else between, from_rows + from_seeds)
            inverse_df = np.sqrt(share) / seed_df
        elif sides := [side for side in (baseline, augmented) if side.shape[1] > 1]:
            between, from_seeds, seed_df = _seed_variance(sides)
            # Satterthwaite's formula squares the seeds' share of the variance. A lower power keeps the
            # degrees of freedom low where a few runs agree by chance.
            power = 0.5 if any(side.shape[1] == 2 for side in sides) else 1
            inverse_df = np.minimum(ratio(between, from_rows + from_seeds), 1) ** power / seed_df
        if inverse_df.any():
            draws[1:] += np.sqrt(from_seeds) * bootstrap.random.standard_normal(draws[1:].shape)
        inverse_df += ratio(from_rows, from_rows + from_seeds) ** 2 / max(row_df, 1)
        pooled = np.maximum(ratio(np.ones_like(inverse_df), inverse_df), 1)
        return cls(bootstrap.student(draws, pooled), from_rows, from_seeds, pooled, row_df > 0)

    def estimate(self, score: int, *, present: bool = True) -> Estimate:
        """The difference in one score. That of a class that is not `present` could be anything."""
        return estimate(self.draws[:, score], (-1.0, 1.0), informed=self.informed and present)

    def adjusted_p_values(self, present: Mask) -> Floats:
        """Two-sided, for each class and then their mean. Those of the `present` classes are Holm's.

        A p-value is twice the share of resamples that do not have the sign of the observed difference. Where
        there is none, Student's t gives the tail, or correcting for many classes would hide any effect.
        """
        against = (self.draws[1:] * np.sign(self.draws[0]) <= 0).sum(axis=0)
        counted = np.minimum(1.0, 2 * (against + 0.5) / len(self.draws))
        t = ratio(np.abs(self.draws[0]), np.sqrt(self.from_rows + self.from_seeds))
        tail = np.where(against == 0, 2 * stdtr(self.degrees_of_freedom, -t), 1)
        p_values = np.where(present & self.informed, np.minimum(counted, tail), 1.0)
        p_values[:-1][present[:-1]] = holm(p_values[:-1][present[:-1]])
        return p_values

    def detectable(self, score: int, alpha: float) -> float | None:
        """The smallest difference that these rows and runs would tell four times in five, if any."""
        error = math.sqrt(self.from_rows[score] + self.from_seeds[score])
        smallest = _errors_to_tell(self.degrees_of_freedom[score], alpha) * error
        return smallest if self.informed and smallest < 1 else None

    def rows_needed(self, score: int, rows: int, alpha: float) -> int | None:
        """Test rows with which a difference of the observed size would be told four times in five.

        None if no number would do: the difference is 0, or is lost in the variance between seeds.
        """
        z = ndtri(1 - alpha / 2) + ndtri(POWER)
        room = (self.draws[0, score] / z) ** 2 - self.from_seeds[score]
        if room <= 1e-12 or not self.informed:
            return None
        needed = max(rows * self.from_rows[score] / room, rows + 1)
        step = 10 ** max(0, int(math.log10(needed)) - 1)
        return int(math.ceil(needed / step) * step)


def typical_detectable(sentences: Ints, degrees_of_freedom: float) -> float:
    """What `Contrast.detectable` is likely to be for macro-F1, given only each class's test sentences."""
    error = _TYPICAL_ERROR * math.sqrt(ratio(1, sentences).sum()) / len(sentences)
    return min(_errors_to_tell(max(degrees_of_freedom, 1), ALPHA) * error, 1.0)


def _errors_to_tell(degrees_of_freedom: float, alpha: float) -> float:
    return float(stdtrit(degrees_of_freedom, [1 - alpha / 2, POWER]).sum())


def _seed_variance(sides: list[Floats]) -> tuple[Floats, Floats, Floats]:
    """The variance that the runs' spread gives the difference, the part of it that more test rows would
    leave, and Welch's degrees of freedom.

    Runs also differ by their luck on these rows, which resampling has counted already. The larger of
    Welch's variance and the pooled one is taken, since a side of few runs often agrees by chance.
    """
    runs = np.array([[side.shape[1]] for side in sides])
    spread = np.array([side[0].var(axis=0, ddof=1) for side in sides])
    luck = np.array([(side[1:] - side[1:].mean(axis=0)).var(axis=1, ddof=1).mean(axis=0) for side in sides])
    welch = (spread / runs).sum(axis=0)
    pooled = (spread * (runs - 1)).sum(axis=0) / (runs - 1).sum() * (1 / runs).sum()
    between = np.maximum(welch, pooled)
    welch_df = ratio(welch**2, ((spread / runs) ** 2 / (runs - 1)).sum(axis=0))
    return between, np.maximum(between - (luck / runs).sum(axis=0), 0), np.maximum(welch_df, 1)


def holm(p_values: Floats) -> Floats:
    """P-values adjusted so that the chance of any false verdict among them stays at 5% (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
