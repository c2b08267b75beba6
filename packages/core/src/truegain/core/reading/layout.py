"""Which columns of a sheet give which fields of the contract."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from truegain.core.reading import cells
from truegain.core.reading.sheet import Record, Sheet


@dataclass(frozen=True)
class Source:
    """The columns that give one field, and how. `read` gives None where the field has no value."""

    columns: Sequence[str]
    read: Callable[[Record], Any]


Layout = dict[str, Source]


class Dropped(Exception):
    """A record that gives no row. The message says why."""


def parse_cell(column: str, cell: Any, parse: Callable[[Any], Any]) -> Any:
    """A cell's value, None for a gap, or a ValueError that names the column."""
    try:
        return None if cells.is_missing(cell) else parse(cell)
    except ValueError as error:
        raise ValueError(f'"{column}" is "{cell!s:.60}": {error}') from None


def from_cell(column: str, parse: Callable[[Any], Any]) -> Source:
    """A field that is one cell."""
    value = partial(parse_cell, column, parse=parse)
    # Labels and counts repeat, so most cells have been parsed before.
    remembered = lru_cache(maxsize=2048, typed=True)(value)

    def read(record: Record) -> Any:
        cell = record.get(column)
        return value(cell) if isinstance(cell, (list, dict)) else remembered(cell)

    return Source([column], read)


def from_cells(columns: dict[str, str], parse: Callable[[Any], Any]) -> Source:
    """A field that maps labels to the cells of their columns. `columns` gives each label's column."""
    readers = {label: from_cell(column, parse).read for label, column in columns.items()}

    def read(record: Record) -> dict[str, Any] | None:
        return {label: value for label, get in readers.items() if (value := get(record)) is not None} or None

    return Source(list(columns.values()), read)


def text_of(column: str) -> Source:
    """The text, exactly as it stands."""

    def read(record: Record) -> Any:
        cell = record.get(column)
        if cell is None or cell != cell or not str(cell).strip():
            raise Dropped("no text")
        return cell if isinstance(cell, (str, list, dict)) else str(cell)

    return Source([column], read)


def or_empty(text: Source) -> Source:
    """The text, or an empty one where its row would be left out."""

    def read(record: Record) -> Any:
        try:
            return text.read(record)
        except Dropped:
            return ""

    return Source(text.columns, read)


def fits(sheet: Sheet, column: str, parse: Callable[[Any], Any]) -> bool:
    """Whether a column has values, and `parse` can read its first ones."""
    sample = sheet.sample(column)
    return not all(map(cells.is_missing, sample)) and cells.all_fit(parse, sample)
