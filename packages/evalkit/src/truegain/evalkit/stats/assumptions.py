"""Tests of what the two ways to a share assume: a random sample, or errors that are alike in every group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from truegain.core.scores import Floats, ratio
from truegain.evalkit.stats.moments import Moments, sum_by
from truegain.evalkit.stats.samples import Outputs, Sample

# The parts of the level of significance for any class, for each of two directions, and for any group.
_LEVELS = 0.3, 0.3, 0.3, 0.1
_SMALLEST_SHARE = 0.005


@dataclass(frozen=True)
class Evidence:
    """A p-value that allows for all classes and groups that were tested, and where it is strongest."""

    p_value: float
    label: int
    group: int | None
    """None where it is that of all groups together."""
    higher: bool
    """Whether the model gives the class more often there than expected."""

    def finding(self, classes: Sequence[str]) -> str:
        return f'{"more" if self.higher else "less"} "{classes[self.label]}"'

    @property
    def significance(self) -> str:
        return "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"


def against_random_sample(gold: Sample, corpus: Outputs) -> Evidence:
    """Whether the model's outputs on the gold rows differ from those on the same groups of the corpus."""
    groups, group = len(corpus.rows), gold.group
    weight = gold.scaled_weight(groups)
    surplus = gold.outputs - corpus.each.mean[group]
    size, observed = sum_by(group, weight, groups), sum_by(group, weight * surplus, groups)
    effect = gold.design_effect(weight * (surplus - ratio(observed, size)[group]))
    # As in any test of two samples, the variance is that of both together.
    squares = corpus.rows * corpus.each.variance + sum_by(group, weight * surplus**2, groups)
    variance = size * squares / (corpus.rows + size)
    if np.ptp(gold.weight) > 0:
        # Weights may depend on the outputs, which only the sample itself can show.
        variance = np.maximum(variance, sum_by(group, (weight * surplus) ** 2, groups))
    variance = effect * variance + size**2 * corpus.noise
    third = effect**2 * sum_by(group, weight**3, groups) * corpus.each.third
    totals = [each.sum(axis=0, keepdims=True) for each in (observed, variance, third)]
    overall, single = _strongest(*totals), _strongest(observed, variance, third)
    directed = _directed(gold, surplus, weight, corpus)
    p_values = np.array([overall.p_value, *directed, single.p_value]) / _LEVELS
    if p_values.argmin() == len(_LEVELS) - 1 and np.count_nonzero(size) > 1:
        return replace(single, p_value=min(float(p_values.min()), 1))
    return replace(overall, p_value=min(float(p_values.min()), 1), group=None)


def _directed(gold: Sample, surplus: Floats, weight: Floats, corpus: Outputs) -> Floats:
    """One-sided p-values for two likely ways in which gold rows were drawn by class.

    One is towards the rare classes. The other is towards those that the gold labels have more of than the
    model expects. That excess is taken from a regression, so that the outputs' own noise has no part in it.
    """
    expected = np.average(corpus.each.mean[gold.group], 0, weight[:, 0]) + _SMALLEST_SHARE
    root = np.sqrt(weight * gold.decided[:, None])
    design = root * np.column_stack([np.ones(len(surplus)), surplus])
    coded = np.linalg.lstsq(design, root * gold.truth)[0][0].clip(0) + _SMALLEST_SHARE
    directions = np.log(np.column_stack([1 / expected, coded / expected]))
    by_unit, size = sum_by(gold.unit, weight * surplus @ directions), np.bincount(gold.group, weight[:, 0])
    noise = size**2 @ corpus.noise[: len(size)] @ (directions - directions.mean(axis=0)) ** 2
    # Outputs that never vary leave only rounding errors, which must not add up to a finding.
    p_values: Floats = special.ndtr(-by_unit.sum(axis=0) / np.sqrt((by_unit**2).sum(axis=0) + noise + 1e-9))
    return p_values


def against_equal_errors(gold: Sample, *, multi_label: bool) -> Evidence:
    """Whether the outputs on rows of one true class differ between groups.

    A group's outputs for a class are compared with what its mix of true classes should give: on the rows
    that have the class, and on the others.
    """
    groups, classes = gold.group.max() + 1, gold.truth.shape[1]
    weight = (gold.weight * gold.decided)[:, None]
    gaps, moments = np.zeros_like(gold.truth), np.zeros((3, 2, groups, classes))
    for k in range(classes):
        kind = gold.truth[:, k].astype(np.intp) if multi_label else gold.truth.argmax(axis=1)
        of_kind = weight * (kind[:, None] == np.arange(2 if multi_label else classes))
        mass, output = of_kind.sum(axis=0), gold.outputs[:, k]
        gaps[:, k] = weight[:, 0] * (output - ratio(output @ of_kind, mass)[kind])
        # The moments of a sum over rows drawn without replacement, as if the groups were shuffled.
        rows = np.count_nonzero(of_kind, axis=0)
        part = ratio(sum_by(gold.group, of_kind), mass)
        spread = part * (1 - part) * ratio(rows, rows - 1)
        second, third = (gaps[:, k] ** power @ (of_kind > 0) for power in (2, 3))
        observed = sum_by(gold.group, gaps[:, k, None] * (of_kind > 0))
        terms = np.array([observed, spread * second, spread * (1 - 2 * part) * third])
        moments[:, 0, :, k] = terms[:, :, 1 if multi_label else k]
        moments[:, 1, :, k] = terms.sum(axis=2) - moments[:, 0, :, k]
    means = ratio(sum_by(gold.group, gaps), sum_by(gold.group, weight))
    effect = gold.design_effect(gaps - weight * means[gold.group])
    observed, variance, third = moments.reshape(3, -1, classes)
    # Of two groups, each mirrors the other, and so it does with two classes.
    mirrored = (2 if groups == 2 else 1) * (2 if classes == 2 and not multi_label else 1)
    found = _strongest(observed, effect * variance, effect**2 * third, mirrored)
    return Evidence(found.p_value, found.label, int((found.group or 0) % groups), found.higher)


def _strongest(observed: Floats, variance: Floats, third: Floats, mirrored: int = 1) -> Evidence:
    """Bonferroni's test of sums, by group and class, that should each be 0."""
    tested = variance > 1e-12
    p_values = np.where(tested, Moments(np.zeros_like(third), variance, third).p_value(observed), 1)
    group, label = np.unravel_index(p_values.argmin(), p_values.shape)
    p_value = min(float(p_values.min()) * max(np.count_nonzero(tested) / mirrored, 1), 1)
    return Evidence(p_value, int(label), int(group), bool(observed[group, label] > 0))
