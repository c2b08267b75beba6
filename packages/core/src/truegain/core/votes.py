"""Pooling the rows of a repeated sentence, and reading one label or several from its votes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from truegain.core.contract import Row
from truegain.core.rows.columns import (
    HUMAN,
    TARGET,
    distinct_members,
    is_labelled,
    keyed,
    members_by,
    per_text,
)
from truegain.core.rows.frame import FIELDS, KEY, to_column
from truegain.core.text.keys import match_key, signs

# Widmann and Wich count an emotion as present when one coder in five ticked it.
_PRESENT_AMONG_CODERS = 0.2
_PRESENT_AMONG_ROWS = 0.5


def plurality(votes: Mapping[str, float]) -> str | None:
    """The label with the most votes, or None for a tie or no votes."""
    if len(votes) == 1:
        return next(iter(votes))
    most = max(votes.values(), default=0)
    leaders = [label for label, count in votes.items() if count == most]
    return leaders[0] if len(leaders) == 1 else None


@dataclass(frozen=True, slots=True)
class Sentence:
    """The rows that share a match key, signs, origin and split, with their votes averaged over them."""

    key: str
    rows: list[Row]
    votes: dict[str, float]

    @classmethod
    def of(cls, rows: list[Row], key: str | None = None) -> "Sentence":
        """These rows as one sentence, whose match key is by default that of the first."""
        return cls(match_key(rows[0].text) if key is None else key, rows, mean_votes(rows))

    @property
    def row(self) -> Row:
        """The first row, which stands for the sentence: its id, text, origin and split."""
        return self.rows[0]

    @property
    def label(self) -> str | None:
        """The plurality label, or None for a tie."""
        return plurality(self.votes)

    @property
    def shares(self) -> dict[str, float]:
        """For each label, the share of coders who chose it. Coders may choose several."""
        coders = sum(_coders(row) for row in self.rows) / len(self.rows)
        return {label: min(1.0, count / coders) for label, count in self.votes.items()}

    @property
    def labels(self) -> list[str]:
        """The labels that are present: by one coder in five for votes, else in half of the rows."""
        needed = _PRESENT_AMONG_ROWS if self.row.votes is None else _PRESENT_AMONG_CODERS
        return [label for label, share in self.shares.items() if share >= needed - 1e-9]

    @property
    def weight(self) -> float:
        return sum(row.weight for row in self.rows) / len(self.rows)


def _coders(row: Row) -> float:
    return 1 if row.votes is None else row.coders or sum(row.votes.values())


def pool(rows: Iterable[Row], frame: pl.DataFrame | None = None) -> list[Sentence]:
    """The labelled sentences of `rows`, in order of first appearance. Unlabelled rows are left out.

    `frame` is the same rows with their keys, for a caller who has it already.
    """
    rows = list(rows)
    frame = keyed(rows if frame is None else frame)
    frame, rows = frame.filter(is_labelled(frame)), [row for row in rows if row.labelled]
    members = _sentences(frame)
    together = ([rows[number] for number in numbers] for numbers in members.to_list())
    keys = frame[KEY].gather(members.list.first())
    return list(map(Sentence.of, together, keys))


def pooled_labels(frame: pl.DataFrame) -> pl.DataFrame:
    """The first row of each labelled sentence of a keyed frame, with the sentence's `label` and `labels`."""
    frame = frame.filter(is_labelled(frame))
    members = _sentences(frame)
    tallies, places = distinct_members(frame, members, TARGET)
    sentences = [Sentence.of(rows) for rows in tallies]
    return frame[members.list.first()].with_columns(
        to_column([getattr(each, field) for each in sentences], FIELDS[field]).gather(places).alias(field)
        for field in ("label", "labels")
    )


def class_counts(sentences: pl.DataFrame, *, multi_label: bool = False) -> Counter[tuple[str | None, str]]:
    """How many of the `pooled_labels` each label has in each split. Tied votes count under None."""
    pairs = sentences.select("labels" if multi_label else "label", "split")
    pairs = pairs.explode("labels", empty_as_null=False) if multi_label else pairs
    return Counter(pairs.iter_rows())


def _sentences(frame: pl.DataFrame) -> pl.Series:
    """The row numbers of each sentence."""
    return members_by(frame, KEY, per_text(frame, signs).alias("signs"), HUMAN, "split")


def mean_votes(rows: list[Row]) -> dict[str, float]:
    """Each label's votes, averaged over the rows."""
    total: dict[str, float] = {}
    for row in rows:
        for label, count in row.counts.items():
            total[label] = total.get(label, 0) + count
    return {label: count / len(rows) for label, count in total.items()}
