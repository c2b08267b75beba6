"""From a user's file to rows of the contract."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.errors import TruegainError, explain
from truegain.core.reading import names
from truegain.core.reading.fields import find_layout, kept_columns
from truegain.core.reading.formats import open_sheet
from truegain.core.reading.layout import Dropped, Layout, or_empty
from truegain.core.reading.options import Options
from truegain.core.reading.presets import GOEMOTIONS_HEADER, is_goemotions, recognise
from truegain.core.reading.records import to_row
from truegain.core.reading.sheet import Sheet

__all__ = ["Options", "field_names", "iter_rows", "numbered_rows"]


def iter_rows(path: Path) -> Iterator[Row]:
    """The rows of a file as they stand in it, one at a time: no id is derived and no label is looked up.

    This is for text that need not have labels. Columns that only may be labels pass through.
    """
    return (row for _, row in numbered_rows(path, Options(), seek_labels=False)[1])


def numbered_rows(
    path: Path, options: Options, *, seek_labels: bool = True, keep_textless: bool = False
) -> tuple[str, Iterator[tuple[int, Row]]]:
    """Whether the file counts in lines or rows, and each row with its number there."""
    sheet, layout, options = _open(path, options, seek_labels)
    if keep_textless and "text" in layout:
        layout["text"] = or_empty(layout["text"])
    return sheet.unit, _rows(sheet, layout, options)


def field_names(path: Path, options: Options) -> list[str]:
    """What each column of text to be labelled is called in its rows, even one that has no values."""
    sheet, layout, options = _open(path, options, seek_labels=False)
    fields = {column: field for field, source in layout.items() for column in source.columns}
    renamed = kept_columns(sheet, layout, options) | fields
    # A spreadsheet's margins are columns too, with neither title nor values.
    titled = (column for column in sheet.columns if not names.UNTITLED.fullmatch(column))
    return list(dict.fromkeys(name for column in titled if (name := renamed.get(column, column))))


def _open(path: Path, options: Options, seek_labels: bool) -> tuple[Sheet, Layout, Options]:
    if options.preset == "goemotions" or (not options.header and is_goemotions(path)):
        options = replace(options, preset="goemotions", header=GOEMOTIONS_HEADER)
    sheet = open_sheet(path, options)
    if not (sheet.head and sheet.columns):
        return Sheet(path, sheet.unit, [], lambda: iter(())), {}, options
    options = replace(options, preset=options.preset or recognise(sheet))
    return sheet, find_layout(sheet, options, seek_labels=seek_labels), options


def _rows(sheet: Sheet, layout: Layout, options: Options) -> Iterator[tuple[int, Row]]:
    kept = kept_columns(sheet, layout, options)
    readers = [(field, source.read) for field, source in layout.items()]
    dropped: Counter[str] = Counter()
    for number, record in sheet.records():
        try:
            if readers or kept:
                own = {name: v for c, v in record.items() if (name := kept.get(c, c)) is not None}
                record = {field: v for field, read in readers if (v := read(record)) is not None} | own
            yield number, to_row(record)
        except Dropped as reason:
            dropped[str(reason)] += 1
        except ValueError as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise TruegainError(f"{sheet.path}, {sheet.unit} {number}: {problem}.") from None
    for note in sorted(sheet.notes):
        notice(f"{sheet.path}: {note}.")
    for why, count in dropped.items():
        notice(f"{sheet.path}: left out {count:,} {'row' if count == 1 else 'rows'} with {why}.")
