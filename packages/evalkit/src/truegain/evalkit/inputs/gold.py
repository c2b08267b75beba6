"""The gold labels of the scored rows, and the units in which those rows are resampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from truegain.core.contract import Row
from truegain.core.corpus import Corpus, Kind, kind_of
from truegain.core.errors import TruegainError
from truegain.core.gold import GoldMatrix
from truegain.core.labels import LabelSet
from truegain.core.rows.columns import keyed
from truegain.core.rows.frame import with_all_fields
from truegain.core.rows.units import generation_unit, units
from truegain.core.scores import Floats, Ints, numbered
from truegain.core.votes import Sentence, pool
from truegain.evalkit.inputs.sampling import sampling_weights
from truegain.evalkit.results import count

# Below this many sentences, a class's F1 is uncertain by about ±0.2.
FEW = 30
_FEW_UNITS = 20

Outline = tuple[str | None, ...]
_OUTLINE = ("text", "group", "label", "origin", "split")


@dataclass(frozen=True)
class Gold(GoldMatrix):
    """A gold matrix with its rows. With votes it holds the plurality label, and a sentence counts once."""

    rows: Sequence[Row]
    label_set: LabelSet
    kind: Kind
    units: Sequence[str]
    sentences: Sequence[Sentence]
    """With votes, the sentence of each row. Otherwise empty."""
    sampling: Floats
    """Each row's sampling weight, with a mean of 1. `positive` and `weight` include it."""

    @classmethod
    def read(cls, corpus: Corpus) -> "Gold":
        """The gold labels of a corpus in which every row has one."""
        rows, classes, sentences = corpus.rows, corpus.label_set.names, []
        sampling = sampling_weights(rows, corpus.name)
        frame, unit_names = _ties(tuple(map(_outline, rows)))
        kind = kind_of(rows)
        if kind == "votes":
            pooled = {id(row): sentence for sentence in pool(rows, frame) for row in sentence.rows}
            sentences = [pooled[id(row)] for row in rows]
            weight = _shares(sentences) * sampling
            matrix = GoldMatrix.by_label(sentences, classes, multi_label=False, weight=weight)
        else:
            targets = [row.counts for row in rows]
            matrix = GoldMatrix.of(targets, classes, multi_label=kind == "multi", weight=sampling)
        if not matrix.positive.any():
            cause = "the votes on every sentence are tied" if sentences else "every list of labels is empty"
            raise TruegainError(f"{corpus.name} has no gold label to score against: {cause}.")
        return cls(
            matrix.positive, matrix.weight, rows, corpus.label_set, kind, unit_names, sentences, sampling
        )

    @property
    def classes(self) -> list[str]:
        return self.label_set.names

    @property
    def multi_label(self) -> bool:
        return self.kind == "multi"

    @property
    def weighted(self) -> bool:
        """Whether the rows were drawn with unequal chances."""
        return bool(np.ptp(self.sampling) > 1e-9)

    @property
    def size(self) -> int:
        """How many rows are scored; with votes, how many sentences that have a plurality label."""
        return round(float((self.weight / self.sampling).sum()))

    @cached_property
    def support(self) -> list[float]:
        return [count(rows) for rows in (self.positive / self.sampling[:, None]).sum(axis=0)]

    @cached_property
    def sentence_counts(self) -> Ints:
        """Each class's distinct sentences, so that repeating rows does not make a class look larger."""
        texts = numbered(row.text for row in self.rows)
        distinct = [len(np.unique(texts[rows > 0])) for rows in self.positive.T]
        return np.minimum(distinct, np.ceil(self.support)).astype(np.intp)

    @property
    def notes(self) -> list[str]:
        """What the reader of a score on these rows must know."""
        notes = ["Rows count by their sampling weights."] if self.weighted else []
        if absent := [label for label, rows in zip(self.classes, self.support, strict=True) if not rows]:
            notes.append(f"A class with no test row counts as 0 in macro scores: {', '.join(absent)}.")
        sizes = np.bincount(numbered(self.units))
        if (separate := round(sizes.sum() ** 2 / (sizes**2).sum())) < min(_FEW_UNITS, len(self.rows)):
            notes.append(
                "Intervals are rough: rows that share a sentence or a group are resampled together, and "
                f"these weigh as few separate ones ({separate})."
            )
        return notes

    def every_vote(self) -> "Gold":
        """The view in which every vote is a test row."""
        votes = GoldMatrix.by_vote(
            self.sentences, self.classes, weight=_shares(self.sentences) * self.sampling
        )
        return replace(self, positive=votes.positive, weight=votes.weight)

    def any_vote(self) -> GoldMatrix:
        """The view in which a class is present when one coder in five chose it."""
        weight = _shares(self.sentences) * self.sampling
        return GoldMatrix.by_label(self.sentences, self.classes, multi_label=True, weight=weight)


def _shares(sentences: Sequence[Sentence]) -> Floats:
    """Each row's share of its sentence."""
    return np.array([1 / len(sentence.rows) for sentence in sentences])


def _outline(row: Row) -> Outline:
    """All that decides which rows belong together. Synthetic rows of one request or source form a group."""
    unit = row.origin == "synthetic" and not row.group and generation_unit(row)
    group = f"made from {unit}" if unit else row.group
    return row.text, group, min(row.counts, default=None), row.origin, row.split


@lru_cache(maxsize=8)
def _ties(rows: tuple[Outline, ...]) -> tuple[pl.DataFrame, Sequence[str]]:
    """The rows with their match keys, and their units. A study scores dozens of models on the same rows."""
    columns = dict(zip(_OUTLINE, zip(*rows, strict=True), strict=True))
    frame = keyed(with_all_fields(pl.DataFrame(columns, dict.fromkeys(_OUTLINE, pl.String))))
    return frame, units(frame).to_list()
