"""In JSON, a key that is a field's name is that field, though pandas or R may have written its values."""

from collections.abc import Callable
from functools import partial
from typing import Any

from truegain.core.reading import cells
from truegain.core.reading.columns.sources import Source, probabilities_in
from truegain.core.reading.table import Record
from truegain.core.rows.frame import FIELDS

_PARSERS: dict[str, Callable[[Any], Any]] = {
    "split": cells.split,
    "origin": cells.origin,
    "picked": cells.picked,
    "votes": cells.structure,
    "probabilities": cells.structure,
    "provenance": cells.provenance,
}


def native_sources() -> dict[str, Source]:
    """A source for every field. Labels may stand under "label", and one label under "labels"."""
    sources = {field: Source([field], partial(_tidied, field), literal=True) for field in FIELDS}
    mappings = partial(_tidied, "probabilities")
    sources["probabilities"] = probabilities_in("probabilities", mappings, literal=True)
    targets = {
        field: Source(["label", "labels"], partial(_tidied, "label"), partial(_target, several), literal=True)
        for field, several in (("label", False), ("labels", True))
    }
    return sources | targets | {"text": Source(["text"], cells.text, literal=True)}


def _tidied(field: str, cell: Any) -> Any:
    # An empty group is the user's word that the row has none.
    if isinstance(cell, str) and not cell.strip() and (field, cell) != ("group", ""):
        return None
    # Where a column has gaps, pandas writes the class 1 as 1.0.
    if isinstance(cell, (float, bool)) and field in ("label", "id", "group", "prediction", "stratum"):
        return cells.name(cell)
    return _PARSERS[field](cell) if field in _PARSERS else cell


def _target(several: bool, parsed: Record) -> Any:
    given = [value for value in parsed.values() if value is not None]
    if len(given) > 1:
        raise ValueError('a row has one of "label", "labels" and "votes"; remove the others')
    return given[0] if given and isinstance(given[0], list) == several else None
