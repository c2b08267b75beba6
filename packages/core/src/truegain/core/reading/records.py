"""A record with the contract's field names as a row, though pandas or R has written its values."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from truegain.core.contract import MAX_TEXT_LENGTH, Row
from truegain.core.reading import cells
from truegain.core.reading.layout import Dropped, parse_cell
from truegain.core.reading.sheet import Record

# `Row.model_validate` adds a third to the time that a row takes.
_validate: Callable[[Record], Row] = Row.__pydantic_validator__.validate_python
_NAMES = ("label", "id", "text", "group", "prediction")
_OPTIONAL = Row.model_fields.keys() - {"text"}
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "split": cells.split,
    "origin": cells.origin,
    "votes": cells.structure,
    "probabilities": cells.structure,
    "provenance": cells.structure,
}


def to_row(record: Record) -> Row:
    row = None
    # Where a column has gaps, pandas writes them as NaN and the class 1 as 1.0. Neither is a name.
    if float not in map(type, map(record.get, _NAMES)):
        try:  # noqa: SIM105 (`suppress` would add a tenth to the time)
            row = _validate(record)
        except ValidationError:
            pass
    if row is None or (row.label and row.label.isspace()):
        row = _validate(_tidied(record))
    if row.labels and len(row.labels) > 2 and {"0", "1", "0.0", "1.0"}.issuperset(row.labels):
        raise ValueError("the labels are a list of 0 and 1. Give their names, or a column for each label")
    return row


def _tidied(record: Record) -> Record:
    text = record.get("text", "")
    if not isinstance(text, str) and _is_gap(text):
        raise Dropped("no text")
    if isinstance(text, str) and len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
    tidy = {name: value for name, value in record.items() if name not in _OPTIONAL or not _is_gap(value)}
    if record.get("group") == "":
        tidy["group"] = ""
    tidy |= {field: cells.name(tidy[field]) for field in _NAMES if isinstance(tidy.get(field), float)}
    for field in _PARSERS.keys() & tidy.keys():
        tidy[field] = parse_cell(field, tidy[field], _PARSERS[field])
    given = [field for field in ("label", "labels") if field in tidy]
    if len(given) == 1:
        target = tidy.pop(given[0])
        tidy["labels" if isinstance(target, list) else "label"] = (
            str(target) if isinstance(target, bool) else target
        )
    return {name: value for name, value in tidy.items() if value is not None or name not in _OPTIONAL}


def _is_gap(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())
