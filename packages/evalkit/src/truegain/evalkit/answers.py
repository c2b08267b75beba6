"""A model's predictions and probabilities as arrays over the label set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.scores import Floats
from truegain.evalkit.gold import Columns, numbered

_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Answers:
    """Rows by classes. An answer outside the label set leaves its row of `chosen` empty, and so is wrong."""

    chosen: Floats
    probabilities: Floats | None
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Sequence[Row], label_set: LabelSet, *, several: bool, name: str) -> "Answers":
        """Read what the model said: one class a row or, with `several`, any number."""
        columns = Columns(label_set)
        said = [_said(row, several, name) for row in rows]
        chosen = np.minimum(columns.matrix(said), 1)
        given = [row.probabilities for row in rows if row.probabilities]
        probabilities = columns.matrix(given)[:, :-1] if len(given) == len(rows) else None
        notes = []
        if chosen[:, -1].any():
            notes.append(_outside(Counter(label for labels in said for label in labels), columns, name))
        if probabilities is None and given:
            lacking = len(rows) - len(given)
            notes.append(f"{name}: no score from probabilities is given, as rows lack them ({lacking:,}).")
        if probabilities is not None and not probabilities.any():
            raise TruegainError(
                f"{name}: the probabilities are those of {', '.join(given[0])}, and the classes are "
                f"{', '.join(label_set.names)}. Rename them, or list them as aliases in a label set."
            )
        if probabilities is not None and (gaps := _gaps(given, columns)).any():
            lacking_classes = ", ".join(np.array(label_set.names)[gaps.any(axis=0)][:10])
            where = f"{name}: rows lack a probability for {lacking_classes} ({gaps.any(axis=1).sum():,})"
            # A model may list only its likeliest classes, but its own answer is among those.
            if (gaps * chosen[:, :-1]).any():
                probabilities = None
                notes.append(
                    f"{where}, even where it is the prediction. No score from probabilities is given."
                )
            else:
                notes.append(f"{where}. It counts as 0.")
        return cls(chosen[:, :-1], probabilities, notes)

    def __add__(self, other: "Answers") -> "Answers":
        """The answers on the rows of both."""
        chosen = np.vstack([self.chosen, other.chosen])
        if self.probabilities is None or other.probabilities is None:
            return Answers(chosen, None)
        return Answers(chosen, np.vstack([self.probabilities, other.probabilities]))

    def repeats(self, other: "Answers") -> bool:
        """Whether both say exactly the same."""
        if self.probabilities is None or other.probabilities is None:
            return np.array_equal(self.chosen, other.chosen)
        return np.array_equal(self.chosen, other.chosen) and np.array_equal(
            self.probabilities, other.probabilities
        )


def _gaps(given: Sequence[Mapping[str, float]], columns: Columns) -> NDArray[np.bool_]:
    """Rows by classes: where no probability is given."""
    keys = [tuple(row) for row in given]
    distinct = [dict.fromkeys(names, 1.0) for names in dict.fromkeys(keys)]
    gaps: NDArray[np.bool_] = columns.matrix(distinct)[:, :-1] == 0
    return gaps[numbered(keys)]


def _said(row: Row, several: bool, name: str) -> dict[str, float]:
    prediction = row.prediction
    if isinstance(prediction, str):
        return {prediction: 1}
    if prediction is not None and (several or len(prediction) == 1 or not (prediction or row.probabilities)):
        return dict.fromkeys(prediction, 1)
    if probabilities := row.probabilities:
        if several:
            return {label: 1 for label, p in probabilities.items() if p >= _THRESHOLD}
        return {max(probabilities, key=probabilities.__getitem__): 1}
    if prediction is None:
        raise TruegainError(
            f'{name}: the row "{row.id}" has neither "prediction" nor "probabilities". '
            "Add them with `trainer predict`, or from your own model."
        )
    raise TruegainError(
        f'{name}: the row "{row.id}" has one gold label and the predictions {", ".join(prediction)}. '
        'Give one prediction, or "probabilities" to choose it by.'
    )


def _outside(said: Counter[str], columns: Columns, name: str) -> str:
    """A note on answers outside the label set. What looks like a misnamed class is refused."""
    outside = Counter({label: count for label, count in said.items() if columns[label] == columns.outside})
    used = {columns[label] for label in said}
    mostly = outside.total() == said.total() or outside.total() > max(10, said.total() / 2)
    for label, _ in outside.most_common(20):
        nearest = columns.label_set.nearest(label)
        if mostly or (nearest and columns[nearest] not in used):
            columns.label_set.resolve(label, place=f"{name}, among the predictions")
    listed = ", ".join(f'"{label}" ({count:,})' for label, count in outside.most_common(5))
    return f"{name}: predictions outside the label set get no credit and add no class: {listed}."
