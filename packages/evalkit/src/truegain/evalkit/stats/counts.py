"""Hits, predictions and true cases of each class under resampling, and the scores that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats, f1, ratio
from truegain.evalkit.results import OVERALL, ByClass
from truegain.evalkit.stats.bootstrap import JEFFREYS, Bootstrap, centred, estimate, macro


@dataclass(frozen=True)
class Counts:
    """Draws by runs by classes."""

    hits: Floats
    predicted: Floats
    actual: Floats

    @classmethod
    def of(cls, gold: GoldMatrix, runs: Sequence[Floats], bootstrap: Bootstrap) -> "Counts":
        """Count the classes that several runs chose on the same rows, under the same resamples."""
        hits, predicted, _ = zip(*map(gold.tallies, runs), strict=True)
        sums = np.stack(bootstrap.sums([*hits, *predicted, gold.positive]), axis=1)
        return cls(sums[:, : len(runs)], sums[:, len(runs) : -1], sums[:, -1:])

    @classmethod
    def of_own_rows(cls, runs: Sequence[tuple[GoldMatrix, Floats]], bootstrap: Bootstrap) -> "Counts":
        """Count runs that each have their own rows. `bootstrap` resamples those of all, one after another."""
        kinds = zip(*(gold.tallies(chosen) for gold, chosen in runs), strict=True)
        sums = bootstrap.sums(sparse.block_diag([*map(sparse.csr_array, kind)]) for kind in kinds)
        return cls(*(draws.reshape(len(draws), len(runs), -1) for draws in sums))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.hits + other.hits, self.predicted + other.predicted, self.actual + other.actual)

    def __getitem__(self, runs: slice) -> "Counts":
        return Counts(self.hits[:, runs], self.predicted[:, runs], self.actual)

    def plus(self, hits: Floats, misses: Floats, false_alarms: Floats) -> "Counts":
        return Counts(self.hits + hits, self.predicted + hits + false_alarms, self.actual + hits + misses)

    @property
    def f1(self) -> Floats:
        return f1(self.hits, self.predicted, self.actual)


def label_scores(
    gold: GoldMatrix, chosen: Floats, bootstrap: Bootstrap, *, multi_label: bool
) -> dict[str, ByClass]:
    """F1, precision, recall and the accuracies, with their means over classes."""
    weight = gold.weight[:, None]
    right = weight * (chosen == (gold.positive > 0)).all(axis=1, keepdims=True)
    hits, predicted, actual, correct, total = bootstrap.sums([*gold.tallies(chosen), right, weight])
    hit, miss, alarm = (bootstrap.pseudo_count(gold.positive) for _ in range(3))
    counts = Counts(hits, predicted, actual).plus(hit, miss, alarm)
    others = np.maximum(total - actual, 0) + alarm
    rejected = np.maximum(total - actual - predicted + hits, 0)
    # A class without rows has no recall, and one with all rows no specificity, to average.
    present, rivalled = actual[0] > 0, others[0] > 1e-9
    recall, specificity = ratio(counts.hits, counts.actual), ratio(rejected, others) * rivalled
    by_class = {
        "f1": counts.f1,
        "precision": ratio(counts.hits, counts.predicted),
        "recall": recall,
        "accuracy": ratio(counts.hits + rejected, counts.actual + others),
        "balanced_accuracy": (recall + specificity) / (present.astype(int) + rivalled),
    }

    units = bootstrap.effective_units(gold.positive)
    balanced = by_class["balanced_accuracy" if multi_label else "recall"]
    prior_right, prior_wrong = (bootstrap.pseudo_count(weight) for _ in range(2))
    overall = {
        "accuracy": ratio(correct + prior_right, total + prior_right + prior_wrong)[:, 0],
        "balanced_accuracy": macro(balanced[:, present], units[present]),
        "micro_f1": f1(hits.sum(axis=1), predicted.sum(axis=1), actual.sum(axis=1)),
    }
    shares = ratio(actual, actual.sum(axis=1, keepdims=True))
    for name in ("f1", "precision", "recall"):
        overall[f"macro_{name}"] = macro(by_class[name], units)
        overall[f"weighted_{name}"] = (centred(by_class[name]) * shares).sum(axis=1)

    found = {name: {OVERALL: bootstrap.estimate(draws, gold.weight)} for name, draws in overall.items()}
    for name, draws in by_class.items():
        each = {k: estimate(own, informed=present[k]) for k, own in enumerate(draws.T)}
        found[name] = found.get(name, {}) | each
    return found


def paired_f1(sides: Sequence[Counts], gold: GoldMatrix, bootstrap: Bootstrap) -> list[Floats]:
    """Two sides' F1 as draws by runs by classes, and the macro-F1 as one more class."""

    def with_prior(pseudo_count: float) -> list[Floats]:
        """The prior's rows are those on which the sides disagree: a hit of one is a miss of the other."""
        hit, other_hit, alarm, other_alarm = (
            bootstrap.pseudo_count(gold.positive, pseudo_count)[:, None] for _ in range(4)
        )
        return [sides[0].plus(hit, other_hit, alarm).f1, sides[1].plus(other_hit, hit, other_alarm).f1]

    # A pseudo-count for each class would add up to more disagreement than two like models have, so in
    # the mean the classes share one. Without any, two rows that differ would be a clear difference.
    units = bootstrap.effective_units(gold.positive)
    by_class, shared = with_prior(JEFFREYS), with_prior(JEFFREYS / np.count_nonzero(units))
    return [np.dstack([own, macro(mean, units)]) for own, mean in zip(by_class, shared, strict=True)]


def confusion_matrix(gold: GoldMatrix, chosen: Floats) -> Floats:
    """True classes by predicted classes, and a last column for answers outside the label set."""
    return gold.positive.T @ np.column_stack([chosen, ~chosen.any(axis=1)])


def binary_confusion(gold: GoldMatrix, chosen: Floats) -> Floats:
    """For each class, the rows that have and lack it, by whether it was chosen or not."""
    cells = [rows * said for rows in (gold.positive, gold.negative) for said in (chosen, 1 - chosen)]
    return np.column_stack([cell.sum(axis=0) for cell in cells]).reshape(-1, 2, 2)
