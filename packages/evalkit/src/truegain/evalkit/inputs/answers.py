"""A model's predictions and probabilities as arrays over the label set."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.gold import label_matrix
from truegain.core.labels import LabelSet
from truegain.core.scores import Floats

_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Answers:
    """Rows by classes. An answer outside the label set leaves its row of `chosen` empty, and so is wrong."""

    chosen: Floats
    probabilities: Floats | None
    notes: Sequence[str] = ()

    @classmethod
    def read(cls, corpus: Corpus, *, multi_label: bool) -> "Answers":
        """What the model said of each row: one class or, with `multi_label`, any number."""
        said = [_said(row, multi_label, corpus.name) for row in corpus.rows]
        chosen = np.minimum(_matrix(said, corpus.label_set), 1)
        probabilities, notes = _probabilities(corpus, chosen[:, :-1])
        if chosen[:, -1].any():
            notes.insert(0, _outside(Counter(label for labels in said for label in labels), corpus))
        return cls(chosen[:, :-1], probabilities, notes)

    def __add__(self, other: "Answers") -> "Answers":
        """The answers on the rows of both."""
        given = all_probabilities([self, other])
        return Answers(np.vstack([self.chosen, other.chosen]), np.vstack(given) if given else None)

    def repeats(self, other: "Answers") -> bool:
        """Whether both say exactly the same."""
        given = all_probabilities([self, other])
        return np.array_equal(self.chosen, other.chosen) and (not given or np.array_equal(given[0], given[1]))


def all_probabilities(answers: Iterable[Answers]) -> list[Floats]:
    """The probabilities of each, or an empty list if any has none."""
    given = [each.probabilities for each in answers]
    present = [each for each in given if each is not None]
    return present if len(present) == len(given) else []


def _matrix(rows: Sequence[Mapping[str, float]], label_set: LabelSet) -> Floats:
    """Rows by classes, whichever of its names a class goes by, and a last column for any other name."""
    labels = {name: label_set.find(name) for name in set().union(*rows)}
    names = label_set.names
    columns = {name: names.index(label.name) if label else len(names) for name, label in labels.items()}
    return label_matrix(rows, columns, len(names) + 1)


def _probabilities(corpus: Corpus, chosen: Floats) -> tuple[Floats | None, list[str]]:
    """The probabilities, or None if they cannot be scored, and a note on what they lack."""
    name, classes = corpus.name, corpus.label_set.names
    given = [row.probabilities for row in corpus.rows if row.probabilities]
    if lacking := len(corpus.rows) - len(given):
        note = f"{name}: no score from probabilities is given, as rows lack them ({lacking:,})."
        return None, [note] if given else []
    probabilities = _matrix(given, corpus.label_set)[:, :-1]
    if not probabilities.any():
        raise TruegainError(
            f"{name}: the probabilities are those of {', '.join(given[0])}, and the classes are "
            f"{', '.join(classes)}. Rename them, or list them as aliases in a label set."
        )
    if probabilities.all():
        return probabilities, []
    gaps = _matrix([dict.fromkeys(row, 1) for row in given], corpus.label_set)[:, :-1] == 0
    lacking_classes = ", ".join(np.array(classes)[gaps.any(axis=0)][:10])
    note = f"{name}: rows lack a probability for {lacking_classes} ({gaps.any(axis=1).sum():,})"
    # A model may list only its likeliest classes, but its own answer is among those.
    if (gaps * chosen).any():
        return None, [f"{note}, even where it is the prediction. No score from probabilities is given."]
    return probabilities, [f"{note}. It counts as 0."] if gaps.any() else []


def _said(row: Row, multi_label: bool, name: str) -> dict[str, float]:
    said, probabilities = row.prediction, row.probabilities
    if isinstance(said, str):
        return {said: 1}
    if said is not None and (multi_label or len(said) == 1 or not (said or probabilities)):
        return dict.fromkeys(said, 1)
    if probabilities and multi_label:
        return {label: 1 for label, p in probabilities.items() if p >= _THRESHOLD}
    if probabilities:
        return {max(probabilities, key=probabilities.__getitem__): 1}
    if said is None:
        raise TruegainError(
            f'{name}: the row "{row.id}" has neither "prediction" nor "probabilities". '
            "Add them with `trainer predict`, or from your own model. A cross-validated study has them for "
            "its coded rows in folds/gold.jsonl."
        )
    raise TruegainError(
        f'{name}: the row "{row.id}" has one gold label and the predictions {", ".join(said)}. '
        'Give one prediction, or "probabilities" to choose it by.'
    )


def _outside(said: Counter[str], corpus: Corpus) -> str:
    """A note on answers outside the label set. What looks like a misnamed class is refused."""
    used = [corpus.label_set.find(name) for name in said]
    outside = Counter({name: count for name, count in said.items() if not corpus.label_set.find(name)})
    mostly = outside.total() == said.total() or outside.total() > max(10, said.total() / 2)
    for name, _ in outside.most_common(20):
        nearest = corpus.label_set.nearest(name)
        if mostly or (nearest and corpus.label_set.find(nearest) not in used):
            corpus.label_set.resolve(name, place=f"{corpus.name}, among the predictions")
    listed = ", ".join(f'"{name}" ({count:,})' for name, count in outside.most_common(5))
    return f"{corpus.name}: predictions outside the label set get no credit and add no class: {listed}."
