"""Gold labels as arrays, whether a row has one label, several, or coders' votes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from truegain.core.contract import Row
from truegain.core.corpus import Corpus, Kind
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.scores import Floats
from truegain.core.units import units
from truegain.core.votes import Sentence, pool
from truegain.evalkit.bootstrap import Ints
from truegain.evalkit.results import count

_FEW_UNITS = 20


class Columns(dict[str, int]):
    """The column of each name that a class goes by. Any other name gets the column after the last."""

    def __init__(self, label_set: LabelSet) -> None:
        super().__init__((name, column) for column, name in enumerate(label_set.names))
        self.label_set = label_set
        self.outside = len(label_set.labels)

    def __missing__(self, name: str) -> int:
        label = self.label_set.find(name)
        return self.setdefault(name, self[label.name] if label else self.outside)

    def matrix(self, rows: Sequence[Mapping[str, float]]) -> Floats:
        """Rows by classes, and a last column for names outside the label set."""
        width = self.outside + 1
        at = np.repeat(np.arange(len(rows)) * width, [len(row) for row in rows])
        at += np.array([self[name] for row in rows for name in row], dtype=np.intp)
        values = [value for row in rows for value in row.values()]
        return np.bincount(at, values, len(rows) * width).astype(float, copy=False).reshape(-1, width)


@dataclass(frozen=True)
class Gold:
    """What the rows truly are. A row counts `weight` times, of which `positive` belong to each class.

    With votes, the rows of a repeated sentence share its pooled votes and together count once. `positive`
    is then the plurality label, and a tie weighs nothing.
    """

    rows: Sequence[Row]
    label_set: LabelSet
    kind: Kind
    unit_names: Sequence[str]
    positive: Floats
    weight: Floats
    sentences: Sequence[Sentence] = ()
    """With votes, the sentence of each row."""

    @classmethod
    def of(cls, rows: Sequence[Row], label_set: LabelSet, *, name: str) -> "Gold":
        """Read labelled rows. Synthetic rows of one request or source are resampled together."""
        kind = Corpus(list(rows), label_set).kind
        unit = units([_grouped(row) for row in rows])
        sentences: list[Sentence] = []
        targets, weight = [row.counts for row in rows], np.ones(len(rows))
        if kind == "votes":
            pooled = {id(row): sentence for sentence in pool(rows) for row in sentence.rows}
            sentences = [pooled[id(row)] for row in rows]
            targets = [{label: 1} if (label := sentence.label) else {} for sentence in sentences]
            weight = _shares(sentences) * [bool(target) for target in targets]
        positive = _positive(targets, weight, label_set)
        if not positive.any():
            cause = "the votes on every sentence are tied" if sentences else "every list of labels is empty"
            raise TruegainError(f"{name} has no gold label to score against: {cause}.")
        return cls(rows, label_set, kind, unit, positive, weight, sentences)

    def __add__(self, other: "Gold") -> "Gold":
        """The rows of both."""
        return replace(
            self,
            rows=[*self.rows, *other.rows],
            unit_names=[*self.unit_names, *other.unit_names],
            positive=np.vstack([self.positive, other.positive]),
            weight=np.concatenate([self.weight, other.weight]),
            sentences=(),
        )

    @property
    def classes(self) -> list[str]:
        return self.label_set.names

    @cached_property
    def units(self) -> Ints:
        return numbered(self.unit_names)

    @property
    def negative(self) -> Floats:
        return np.maximum(self.weight[:, None] - self.positive, 0)

    @property
    def size(self) -> int:
        """How many rows are scored; with votes, how many sentences that have a plurality label."""
        return round(float(self.weight.sum()))

    @cached_property
    def support(self) -> list[float]:
        return [count(rows) for rows in self.positive.sum(axis=0)]

    @cached_property
    def sentence_counts(self) -> Ints:
        """Each class's distinct sentences, so that repeating rows does not make a class look larger."""
        texts = numbered(row.text for row in self.rows)
        distinct = [len(np.unique(texts[rows > 0])) for rows in self.positive.T]
        return np.minimum(distinct, np.ceil(self.support)).astype(np.intp)

    @property
    def ties(self) -> int:
        return round(float(_shares(self.sentences).sum())) - self.size

    @property
    def notes(self) -> list[str]:
        """What the reader of a score on these rows must know."""
        notes = []
        if absent := [label for label, rows in zip(self.classes, self.support, strict=True) if not rows]:
            notes.append(f"A class with no test row counts as 0 in macro scores: {', '.join(absent)}.")
        sizes = np.bincount(self.units)
        if (separate := round(sizes.sum() ** 2 / (sizes**2).sum())) < min(_FEW_UNITS, len(self.rows)):
            notes.append(
                "Intervals are rough: rows that share a sentence or a group are resampled together, and "
                f"these weigh as few separate ones ({separate})."
            )
        return notes

    def by_vote(self) -> "Gold":
        """The view in which every vote is a test row."""
        votes = [sentence.votes for sentence in self.sentences]
        positive = _positive(votes, _shares(self.sentences), self.label_set)
        return replace(self, positive=positive, weight=positive.sum(axis=1))

    def by_any_vote(self) -> "Gold":
        """The view in which a class is present when one coder in five chose it."""
        present = [dict.fromkeys(sentence.labels, 1) for sentence in self.sentences]
        weight = _shares(self.sentences)
        return replace(self, kind="multi", positive=_positive(present, weight, self.label_set), weight=weight)


def _shares(sentences: Sequence[Sentence]) -> Floats:
    return np.array([1 / len(sentence.rows) for sentence in sentences])


def _positive(targets: Sequence[Mapping[str, float]], weight: Floats, label_set: LabelSet) -> Floats:
    return Columns(label_set).matrix(targets)[:, :-1] * weight[:, None]


def numbered(names: Iterable[Hashable]) -> Ints:
    """Each name as a number, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


def _grouped(row: Row) -> Row:
    if row.origin == "original" or row.group or not row.provenance:
        return row
    parent = row.provenance.source or row.provenance.request
    return row.replace(group=f"made from {parent}") if parent else row
