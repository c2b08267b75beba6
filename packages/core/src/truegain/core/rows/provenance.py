"""Following the provenance of synthetic rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain

import polars as pl

from truegain.core.contract import Row, derived_id
from truegain.core.rows.columns import distinct, per_text

_DERIVED_ID = re.compile("[0-9a-f]{16}")


def parents(row: Row) -> list[str]:
    """Ids of the rows that a synthetic row was made from: its source, then its examples."""
    if row.provenance is None:
        return []
    return [*filter(None, [row.provenance.source]), *row.provenance.examples]


class Ancestry:
    """The parents of a frame's rows. Provenance calls a row by its id, or by that of its text."""

    def __init__(self, frame: pl.DataFrame) -> None:
        rows, self._places = distinct(frame, ["provenance"])
        self._ids, self._parents = frame["id"], list(map(parents, rows))
        self.all_named = list(set(chain.from_iterable(self._parents)))
        self._named = pl.Series(self.all_named, dtype=pl.String)
        self._names_derived = any(map(_DERIVED_ID.fullmatch, self.all_named))

    def named(self, ids: pl.Series) -> set[str]:
        """Those of the ids that some row names as a parent."""
        return set(ids.filter(self._is_named(ids)).unique())

    def names_of(self, frame: pl.DataFrame) -> set[str]:
        """The ids by which these rows are named as parents."""
        return self.named(frame["id"]) | self.named(self._derived_ids(frame))

    def is_parent(self, frame: pl.DataFrame) -> pl.Series:
        """Whether each of these rows is named as a parent."""
        return self._is_named(frame["id"]) | self._is_named(self._derived_ids(frame))

    def has(self, test: Callable[[list[str]], bool]) -> pl.Series:
        """Whether each row's list of parents passes the test."""
        return pl.Series(list(map(test, self._parents)), dtype=pl.Boolean).gather(self._places)

    def descends_from(self, ids: set[str]) -> pl.Series:
        """Whether each row has one of these parents."""
        return self.has(lambda named: not ids.isdisjoint(named))

    def lineage(self, ids: Iterable[str], *, clean: set[str]) -> set[str]:
        """These ids, and those of the parents that descend from them at any remove.

        Two files may both count from 1. Provenance then means the human row, so an id in `clean` is left out.
        """
        children, linking = defaultdict(list), self._is_named(self._ids) & self.has(bool)
        for id_, place in zip(self._ids.filter(linking), self._places.filter(linking), strict=True):
            for parent in self._parents[place]:
                children[parent].append(id_)
        found, pending = set(), list(ids)
        while pending:
            if (id_ := pending.pop()) not in clean:
                found.add(id_)
                pending += children.pop(id_, [])
        return found

    def _is_named(self, ids: pl.Series) -> pl.Series:
        return ids.is_in(self._named.implode()).fill_null(False)

    def _derived_ids(self, frame: pl.DataFrame) -> pl.Series:
        return per_text(frame, derived_id) if self._names_derived else frame["id"].clear(len(frame))
