"""Gold labels as a matrix of rows by classes, and the F1 of a model's answers against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from truegain.core.scores import Floats, Mask, f1
from truegain.core.votes import Sentence

Chosen = Mask | Floats
"""Rows by classes: true, or 1, for each class that a model gives the row."""


def label_matrix(rows: Sequence[Mapping[str, float]], columns: Mapping[str, int], width: int) -> Floats:
    """Rows by `width` columns, with each row's value for a name added to the column of that name."""
    at = np.repeat(np.arange(len(rows)) * width, [len(row) for row in rows])
    at += np.array([columns[name] for row in rows for name in row], dtype=np.intp)
    values = [value for row in rows for value in row.values()]
    return np.bincount(at, values, len(rows) * width).astype(float, copy=False).reshape(-1, width)


@dataclass(frozen=True)
class GoldMatrix:
    """What rows truly are. A row counts `weight` times, of which `positive` belong to each class."""

    positive: Floats
    weight: Floats

    @classmethod
    def of(
        cls,
        targets: Sequence[Mapping[str, float]],
        classes: Sequence[str],
        *,
        multi_label: bool,
        weight: Floats | float = 1.0,
    ) -> Self:
        """Build the matrix from each row's count for each label.

        Args:
            targets: For each row, 1 for each of its labels, or the votes for each.
            classes: The labels, in the order of the columns.
            multi_label: Whether each class is judged alone, so that a row counts once whatever its labels.
                Otherwise it counts once for each vote, and not at all if it has none.
            weight: A further factor for each row.
        """
        factor = np.ones(len(targets)) * weight
        columns = {name: column for column, name in enumerate(classes)}
        positive = label_matrix(targets, columns, len(classes)) * factor[:, None]
        return cls(positive, factor if multi_label else positive.sum(axis=1))

    @classmethod
    def by_label(
        cls,
        sentences: Sequence[Sentence],
        classes: Sequence[str],
        *,
        multi_label: bool,
        weight: Floats | float = 1.0,
    ) -> Self:
        """Each sentence with its plurality label, a tie weighing nothing, or with all labels that apply."""
        present = (each.labels if multi_label else filter(None, [each.label]) for each in sentences)
        targets = [dict.fromkeys(labels, 1.0) for labels in present]
        return cls.of(targets, classes, multi_label=multi_label, weight=weight)

    @classmethod
    def by_vote(
        cls, sentences: Sequence[Sentence], classes: Sequence[str], *, weight: Floats | float = 1.0
    ) -> Self:
        """Each sentence counted once for each of its votes."""
        return cls.of([each.votes for each in sentences], classes, multi_label=False, weight=weight)

    def __add__(self, other: "GoldMatrix") -> "GoldMatrix":
        """The rows of both."""
        return GoldMatrix(np.vstack([self.positive, other.positive]), np.append(self.weight, other.weight))

    @property
    def negative(self) -> Floats:
        """Rows by classes: how much of the row does not belong to the class."""
        return np.maximum(self.weight[:, None] - self.positive, 0)

    def tallies(self, chosen: Chosen) -> tuple[Floats, Floats, Floats]:
        """What each row adds to each class's true positives, predicted cases and actual cases."""
        return self.positive * chosen, self.weight[:, None] * chosen, self.positive

    def class_f1(self, chosen: Chosen) -> Floats:
        """Each class's F1. It is 0 for a class with no row, as with scikit-learn's `zero_division=0`."""
        return f1(*(tally.sum(axis=0) for tally in self.tallies(chosen)))

    def macro_f1(self, chosen: Chosen) -> float:
        """The mean F1 of all classes, as scikit-learn gives it with `labels=` all of them.

        Leaving out a class with no row until a model predicts it would score models on different classes.
        """
        return float(self.class_f1(chosen).mean())
