"""Prediction-powered shares: the gold rows' share, moved by how the model's answers on the corpus differ.

In each group the estimate is mean(y) + λ·(mean(f on the corpus) − mean(f on the gold rows)), for true labels
y and outputs f. It is unbiased for any model and any λ if the gold rows are a random sample, and λ is chosen
to make its variance least (PPI++: Angelopoulos, Duchi and Zrnic 2023).

Two things are added for rare classes. Each row's λ is fitted without that row, since a few cases would
otherwise fit themselves. And the interval is that of a Bayesian bootstrap with Jeffreys' prior, computed from
its moments, where the usual normal interval would shrink to nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from truegain.core.scores import Floats, Ints, ratio
from truegain.evalkit.stats.bootstrap import ALPHA, JEFFREYS
from truegain.evalkit.stats.moments import Moments, crossed, sum_by
from truegain.evalkit.stats.samples import Outputs, Sample

# In a group's λ, the other groups count for at most this many cases of the class.
_LENT_CASES = 20
# With no cases to go by, λ is this. The prior weighs as much as a quarter of one clear case.
_PRIOR_SLOPE, _PRIOR_WEIGHT = 0.5, 0.25
_STEEPEST = 3.0
# In a group's variance, the design effect of all groups counts for this many units.
_LENT_UNITS = 4


@dataclass(frozen=True)
class Direct:
    """Each group's shares from its own gold rows. All are groups by classes."""

    estimate: Floats
    """Unbiased, and so at times below 0 or above 1."""
    spread: Moments
    rows: Floats
    """The effective number of gold rows, given their weights and units."""
    unexplained: Floats
    """For each class, the part of its variance within groups that the model leaves."""
    slope: Floats
    """λ."""
    residuals: Floats
    """Gold rows by classes: what the outputs and the group leave unexplained."""


def prediction_powered(gold: Sample, corpus: Outputs) -> Direct:
    """Estimate every class's share in every group. A group without gold rows has 0 `rows`."""
    groups, group = len(corpus.rows), gold.group
    weight = gold.scaled_weight(groups)
    size = sum_by(group, weight, groups)
    truth, surplus = _without_ties(gold, weight, groups), gold.outputs - corpus.each.mean[group]
    cell, cell_group = crossed(group, gold.unit)
    # The corpus's own mean is uncertain too, which lowers the best λ.
    own, slope = _slopes(truth, surplus, weight, cell, cell_group, groups)
    damping = 1 / (1 + size / corpus.rows)
    values = truth - own[cell] * damping[group] * surplus
    slope *= damping

    def centred(rows: Floats) -> tuple[Floats, Floats]:
        mean = ratio(sum_by(group, weight * rows, groups), size)
        return mean, weight * (rows - mean[group])

    estimate, gaps = centred(values)
    effect = gold.design_effect(gaps)
    rows = size / effect
    squares, cubes, degrees_of_freedom = _sums_of_powers(gold, gaps, effect, groups)
    spread = _posterior(estimate, rows, squares / effect**2, cubes / effect**3, slope, corpus.each)
    # The posterior allows for few rows, but not for a variance that is judged from still fewer units.
    as_rows = np.bincount(group, minlength=groups)[:, None] + _LENT_UNITS
    student = special.stdtrit(degrees_of_freedom, ALPHA / 2) / special.stdtrit(as_rows, ALPHA / 2)
    variance = spread.variance * student**2 + slope**2 * corpus.noise
    unexplained = ((gaps**2).sum(axis=0) + 1) / ((centred(truth)[1] ** 2).sum(axis=0) + 1)
    spread = Moments(spread.mean, variance, spread.third * student**3)
    return Direct(estimate, spread, rows, unexplained, slope, gaps / weight)


def _without_ties(gold: Sample, weight: Floats, groups: int) -> Floats:
    """Values whose mean is the share among the rows that have a label (a ratio, linearised).

    Tied rows stay in the sample, because the corpus has such rows too.
    """
    if gold.decided.all():
        return gold.truth
    decided = gold.decided[:, None]
    cases, labelled, size = (sum_by(gold.group, weight * x, groups) for x in (gold.truth, decided, 1.0))
    share = np.where(labelled > 0, ratio(cases, labelled), ratio(cases.sum(axis=0), labelled.sum()))
    values: Floats = share[gold.group]
    return values + (gold.truth - values * decided) * ratio(size, labelled)[gold.group]


def _slopes(
    truth: Floats, surplus: Floats, weight: Floats, cell: Ints, cell_group: Ints, groups: int
) -> tuple[Floats, Floats]:
    """The regression of labels on outputs in each unit's group without that unit, and in each group."""
    terms = np.ones_like(truth), truth, surplus, truth * surplus, surplus**2
    of_cell = np.array([sum_by(cell, weight * term) for term in terms])
    of_group = np.array([sum_by(cell_group, sums, groups) for sums in of_cell])

    def products(sums: Floats) -> Floats:
        rows, y, f, yf, ff = sums
        rows = np.where(rows > 1e-9, rows, 0)
        return np.array([yf - ratio(y * f, rows), ff - ratio(f * f, rows)])

    within = products(of_group)
    rows, cases = of_group[:2].sum(axis=1, keepdims=True) - of_group[:2]
    lent = _LENT_CASES / np.maximum(np.minimum(cases, rows - cases), _LENT_CASES)
    prior = lent * (within.sum(axis=1, keepdims=True) - within)
    prior += _PRIOR_WEIGHT * np.array([_PRIOR_SLOPE, 1])[:, None, None]
    left_out = products(of_group[:, cell_group] - of_cell) + prior[:, cell_group]
    return ratio(*left_out).clip(0, _STEEPEST), ratio(*(within + prior)).clip(0, _STEEPEST)


def _sums_of_powers(gold: Sample, gaps: Floats, effect: Floats, groups: int) -> tuple[Floats, Floats, Floats]:
    """Each group's sums of squared and cubed deviations by unit, and the degrees of freedom of the first."""
    # A stratified sample is drawn row by row, so its units do not reach across strata.
    unit, unit_stratum = crossed(gold.stratum, gold.unit)
    part, part_group = crossed(gold.group, gold.stratum)
    cell, cell_part = crossed(part, unit)
    cell_group, by_unit = part_group[cell_part], sum_by(cell, gaps)
    squares = sum_by(cell_group, by_unit**2, groups)
    # A stratum's size is fixed, so its mean adds no noise. That is estimated without bias from its pairs.
    drawn = np.zeros((len(part_group), 1))
    drawn[part, 0] = np.bincount(unit_stratum)[gold.stratum]
    if gold.stratum.any():
        pairs = sum_by(cell_part, by_unit) ** 2 - sum_by(cell_part, by_unit**2)
        squares = np.maximum(squares - sum_by(part_group, ratio(pairs, drawn - 1), groups), 0)
    mass = np.bincount(cell, gold.weight)
    units = ratio(np.bincount(cell_group, mass, groups) ** 2, np.bincount(cell_group, mass**2, groups))[
        :, None
    ]
    free = np.maximum(units - 1, 0)
    expected = sum_by(gold.group, gaps**2, groups) * effect
    blended = (squares * units + _LENT_UNITS * expected) / (free + _LENT_UNITS)
    lent = np.minimum(_LENT_UNITS, free.sum() - free + 1)
    return blended, sum_by(cell_group, by_unit**3, groups), free + lent


def _posterior(
    estimate: Floats, rows: Floats, squares: Floats, cubes: Floats, slope: Floats, output: Moments
) -> Moments:
    """The moments of the mean under Dirichlet weights, with half a miss and half a false alarm added.

    With λ = 0 this is Jeffreys' interval for a proportion. The miss has the output of a typical row without
    the class, and the false alarm that of a typical row with it.
    """
    below, above = ratio(output.variance, 1 - output.mean), ratio(output.variance, output.mean)
    values = np.array([1 + slope * below, -slope * above])
    # An error on a kind of row that the sample is not even expected to hold cannot weigh half a row.
    kinds = np.array([ratio(above, above + below), ratio(below, above + below)])
    counts = JEFFREYS * np.where(above + below > 0, np.minimum(rows * kinds, 1), 1)
    total = rows + counts.sum(axis=0)
    centre = estimate.clip(0, 1)
    mean = ratio(rows * centre + (counts * values).sum(axis=0), total)
    shift, gaps = centre - mean, values - mean
    second = squares + rows * shift**2 + (counts * gaps**2).sum(axis=0)
    third = cubes + 3 * squares * shift + rows * shift**3 + (counts * gaps**3).sum(axis=0)
    pairs = total * (total + 1)
    return Moments(mean.clip(0, 1), ratio(second, pairs), ratio(2 * third, pairs * (total + 2)))
