"""Tracing rows back to the held-out rows that they must not come from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from truegain.core.contract import Row, derived_id
from truegain.core.text import match_key

Leak = Literal["copy", "source", "example"]


def parents(row: Row) -> list[str]:
    """Ids of the rows that a synthetic row was made from: its source, then its examples."""
    if row.provenance is None:
        return []
    return [*filter(None, [row.provenance.source]), *row.provenance.examples]


@dataclass(frozen=True)
class HeldOut:
    """The ids and match keys of rows that training must not see."""

    ids: frozenset[str]
    keys: frozenset[str]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "HeldOut":
        """Guard these rows, under their own ids and under those derived from their text."""
        rows = list(rows)
        ids = {row.id for row in rows} | {derived_id(row.text) for row in rows}
        return cls(frozenset(ids), frozenset(match_key(row.text) for row in rows))

    @classmethod
    def within(cls, rows: Iterable[Row]) -> "HeldOut":
        """Guard the human validation and test rows of a split corpus."""
        return cls.of(r for r in rows if r.origin == "original" and r.split in ("validation", "test"))

    def leak(self, row: Row) -> Leak | None:
        """How `row` would carry a held-out row into training, if it would."""
        if match_key(row.text) in self.keys:
            return "copy"
        if row.provenance and row.provenance.source in self.ids:
            return "source"
        return None if self.ids.isdisjoint(parents(row)) else "example"
