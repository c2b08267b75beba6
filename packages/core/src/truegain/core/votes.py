"""Pooling the rows of a repeated sentence, and reading one label or several from its votes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from truegain.core.contract import Row
from truegain.core.memory import no_collection
from truegain.core.text import match_key, signs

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


@no_collection()
def pool(rows: Iterable[Row]) -> list[Sentence]:
    """The labelled sentences of `rows`, in order of first appearance. Unlabelled rows are left out."""
    together: dict[tuple[str, str, str, str | None], list[Row]] = {}
    for row in rows:
        if row.labelled:
            together.setdefault((match_key(row.text), signs(row.text), row.origin, row.split), []).append(row)
    return [Sentence(key, same, mean_votes(same)) for (key, *_), same in together.items()]


def mean_votes(rows: list[Row]) -> dict[str, float]:
    """Each label's votes, averaged over the rows."""
    total: dict[str, float] = {}
    for row in rows:
        for label, count in row.counts.items():
            total[label] = total.get(label, 0) + count
    return {label: count / len(rows) for label, count in total.items()}
