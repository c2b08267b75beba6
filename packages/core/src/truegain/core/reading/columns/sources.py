"""Which columns of a table give a field of the contract, and reading the field from them.

Cells repeat, so each distinct one is parsed and checked once, and the column is built by lookup.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic import ValidationError

from truegain.core.contract import Row
from truegain.core.errors import explain
from truegain.core.reading import cells
from truegain.core.reading.table import FileTable, Record, records_of
from truegain.core.rows.frame import FIELDS, JSON, LINE, to_column

TARGETS = ("label", "labels", "votes")
TARGET_FIELDS = (*TARGETS, "coders")

_PROBABILITY = r'"[^"\\\x00-\x1f]+": ?(0(\.[0-9]+)?|1(\.0+)?|[1-9](\.[0-9]+)?e-0?[1-9][0-9]?)'
_PROBABILITIES = rf"^\{{{_PROBABILITY}(, ?{_PROBABILITY})*\}}$"


def _only(parsed: Record) -> Any:
    return next(iter(parsed.values()), None)


@dataclass(frozen=True)
class Source:
    """`parse` reads a cell. `combine` makes the field, or None, from the parsed cells that have a value."""

    columns: Sequence[str]
    parse: Callable[[Any], Any] = cells.name
    combine: Callable[[Record], Any] = _only
    literal: bool = False
    """Whether a cell such as "NA" is a value, as in a text and in JSON."""
    required: str = ""
    """If a row without this field is left out: what it lacks, for the notice."""
    at_once: Callable[[pl.DataFrame], pl.Series | None] = lambda _: None
    """Reads whole columns whose cells seldom repeat. It gives None unless all of them are plainly valid."""


def constant(value: Any) -> Source:
    return Source([], combine=lambda _: value)


def text_of(column: str) -> Source:
    return Source([column], cells.text, literal=True, required="no text")


def probabilities_in(column: str, parse: Callable[[Any], Any], *, literal: bool = False) -> Source:
    """Probabilities from a column of mappings."""

    def at_once(given: pl.DataFrame) -> pl.Series | None:
        if given.dtypes not in ([JSON], [pl.String]):
            return None
        texts = given.to_series().cast(pl.String)
        return texts.cast(JSON) if texts.str.contains(_PROBABILITIES).all() else None

    return Source([column], parse, literal=literal, at_once=at_once)


def probabilities_of(labels: dict[str, str]) -> Source:
    """Probabilities from a column for each class. `labels` gives each column's class."""

    def at_once(given: pl.DataFrame) -> pl.Series | None:
        usable = all(dtype == pl.String or dtype.is_numeric() for dtype in given.dtypes)
        if not usable or given.width != len(set(labels.values())) or given.width != len(labels):
            return None
        numbers = given.cast(pl.Float64, strict=False)
        if not all(column.is_between(0, 1).fill_null(False).all() for column in numbers):
            return None
        return numbers.rename(labels).to_struct().struct.json_encode().cast(JSON)

    def combine(found: Record) -> Record | None:
        return {labels[column]: p for column, p in found.items()} or None

    return Source(list(labels), cells.number, combine, at_once=at_once)


def read_field(table: FileTable, batch: pl.DataFrame, field: str, source: Source) -> pl.Series:
    """One field of a batch's rows, checked against the contract."""
    given = batch[[LINE, *dict.fromkeys(column for column in source.columns if column in batch)]]
    if given.width == 2 and _stands_as_it_is(field, given.to_series(1)):
        return given.to_series(1).cast(pl.String)
    if (whole := source.at_once(given.drop(LINE))) is not None:
        return whole
    # A constant has no columns, and all rows agree in it.
    same_cells = [pl.nth(n) for n in range(1, given.width)] or [pl.col(LINE).is_null()]
    first_line = given.select(pl.col(LINE).first().over(same_cells)).to_series()
    distinct = given.filter(given[LINE] == first_line)
    missing = table.missing if field in TARGET_FIELDS else frozenset()
    values = []
    for line, record in zip(distinct[LINE], records_of(distinct), strict=True):
        try:
            values.append(_checked(field, source.combine(_parsed(record, source, missing))))
        except ValueError as error:
            if not table.lenient:
                raise table.error(line, error) from None
            values.append(None)
    return to_column(values, FIELDS[field]).gather(distinct[LINE].search_sorted(first_line))


def _stands_as_it_is(field: str, column: pl.Series) -> bool:
    """Texts and ids seldom repeat, and nearly always need no parsing."""
    if field in ("id", "group") and column.dtype == pl.String:
        return (column.str.contains(r"^\w([\w:/ -]*\w)?$") & ~column.is_in(cells.MISSING)).all()
    return (field, column.dtype) in [("text", pl.String()), ("id", pl.Int64())]


def _parsed(record: Record, source: Source, missing: frozenset[str]) -> Record:
    parsed = {}
    for column, cell in record.items():
        if not cells.is_missing(cell, missing, literal=source.literal):
            try:
                parsed[column] = source.parse(cell)
            except ValueError as error:
                raise ValueError(f'"{column}" is "{cell!s:.60}": {error}') from None
    return parsed


def _checked(field: str, value: Any) -> Any:
    if value is None or (field == "text" and isinstance(value, str)):
        return value
    try:
        value = getattr(Row.__pydantic_validator__.validate_python({"text": "", field: value}), field)
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    if field == "labels" and len(value) > 2 and {"0", "1", "0.0", "1.0"}.issuperset(value):
        raise ValueError("the labels are a list of 0 and 1. Give their names, or a column for each label")
    return value.model_dump(exclude_unset=True) if field == "provenance" else value
