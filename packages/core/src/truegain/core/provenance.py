"""Following the provenance of synthetic rows."""

from collections import defaultdict
from collections.abc import Container, Iterable

from truegain.core.contract import Row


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
