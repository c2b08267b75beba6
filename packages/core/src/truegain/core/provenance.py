"""Tracing rows back to the held-out rows that they must not come from."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from truegain.core.contract import Row, derived_id
from truegain.core.text import match_key

if TYPE_CHECKING:
    from truegain.core.near_copies import CopyIndex

Leak = Literal["copy", "source", "example"]

_SHORTEST_QUOTE = 30


def parents(row: Row) -> list[str]:
    """Ids of the rows that a synthetic row was made from: its source, then its examples."""
    if row.provenance is None:
        return []
    return [*filter(None, [row.provenance.source]), *row.provenance.examples]


def lineage(ids: Iterable[str], made: Iterable[Row], *, clean: Container[str]) -> set[str]:
    """These ids, and those of the `made` rows that descend from them at any remove.

    Two files may both count from 1. Provenance then means the human row, so an id in `clean` is left out.
    """
    children = defaultdict(list)
    for row in made:
        for parent in parents(row):
            children[parent].append(row.id)
    found, pending = set(), list(ids)
    while pending:
        if (id_ := pending.pop()) not in clean:
            found.add(id_)
            pending += children.pop(id_, [])
    return found


@dataclass(frozen=True)
class HeldOut:
    """The ids, match keys and texts of rows that training must not see."""

    ids: frozenset[str]
    keys: frozenset[str]
    texts: tuple[str, ...]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "HeldOut":
        """Guard these rows, under their own ids and under those derived from their text."""
        rows = list(rows)
        texts = tuple(dict.fromkeys(row.text for row in rows))
        ids = {row.id for row in rows}.union(map(derived_id, texts))
        return cls(frozenset(ids), frozenset(map(match_key, texts)), texts)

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

    def echoed_by(self, text: str) -> bool:
        """Whether `text` copies a held-out text, exactly or nearly, or holds one of 30 letters or more."""
        key, lengths = match_key(text), self._lengths_by_opening
        return self._index.closest(text) is not None or any(
            key[start : start + length] in self.keys
            for start in range(len(key) - _SHORTEST_QUOTE + 1)
            for length in lengths.get(key[start : start + _SHORTEST_QUOTE], ())
        )

    @cached_property
    def _lengths_by_opening(self) -> dict[str, set[int]]:
        lengths = defaultdict(set)
        for key in self.keys:
            lengths[key[:_SHORTEST_QUOTE]].add(len(key))
        return lengths

    @cached_property
    def _index(self) -> "CopyIndex":
        # The `corpus` command does without the `copies` extra.
        from truegain.core.near_copies import CopyIndex

        return CopyIndex(self.texts)
