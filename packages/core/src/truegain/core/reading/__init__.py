"""From a user's file to rows of the contract."""

from collections import Counter
from collections.abc import Callable, Iterator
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
from truegain.core.reading.predictions import free_prefix, newest_names, unescaped, with_names
from truegain.core.reading.presets import GOEMOTIONS_HEADER, is_goemotions, recognise
from truegain.core.reading.records import to_row
from truegain.core.reading.sheet import Record, Sheet

__all__ = ["Options", "field_names", "free_prefix", "iter_rows", "numbered_rows", "records_and_rows"]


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


def records_and_rows(
    path: Path, options: Options
) -> tuple[dict[str, str], Iterator[tuple[Record, Row | None]]]:
    """Each column's title as the file spells it, and every record as it stands there, beside its row.

    This is for text that need not have labels. A record without text has no row. One of a table whose other
    cells do not fit their fields has a row with the text alone.
    """
    own, options = _open_sheet(path, options)
    sheet, layout, options = _interpret(own, options, seek_labels=False)
    renamed = dict(zip(own.columns, sheet.columns, strict=True))
    whole, text = _reader(sheet, layout, options), layout.get("text")

    def row_of(number: int, record: Record) -> Row | None:
        try:
            try:
                return whole(record)
            except (Dropped, ValueError):
                if text is None:
                    raise
                return to_row({"text": text.read(record)})
        except Dropped:
            return None
        except ValueError as error:
            raise _refusal(sheet, number, error) from None

    def pairs() -> Iterator[tuple[Record, Row | None]]:
        for number, record in own.records():
            yield record, row_of(number, {renamed.get(column, column): v for column, v in record.items()})
        for note in sorted(own.notes):
            notice(f"{path}: {note}.")

    return dict(zip(own.columns, own.titles or own.columns, strict=True)), pairs()


def _open(path: Path, options: Options, seek_labels: bool) -> tuple[Sheet, Layout, Options]:
    return _interpret(*_open_sheet(path, options), seek_labels=seek_labels)


def _open_sheet(path: Path, options: Options) -> tuple[Sheet, Options]:
    if options.preset == "goemotions" or (not options.header and is_goemotions(path)):
        options = replace(options, preset="goemotions", header=GOEMOTIONS_HEADER)
    sheet = open_sheet(path, options)
    if not (sheet.head and sheet.columns):
        return Sheet(path, sheet.unit, [], lambda: iter(())), options
    return unescaped(sheet), options


def _interpret(sheet: Sheet, options: Options, *, seek_labels: bool) -> tuple[Sheet, Layout, Options]:
    if not sheet.columns:
        return sheet, {}, options
    sheet = sheet if sheet.is_json else with_names(sheet, newest_names(sheet.columns))
    options = replace(options, preset=options.preset or recognise(sheet))
    return sheet, find_layout(sheet, options, seek_labels=seek_labels), options


def _reader(sheet: Sheet, layout: Layout, options: Options) -> Callable[[Record], Row]:
    kept = kept_columns(sheet, layout, options)
    readers = [(field, source.read) for field, source in layout.items()]

    def row_of(record: Record) -> Row:
        own = {name: v for c, v in record.items() if (name := kept.get(c, c)) is not None}
        return to_row({field: v for field, read in readers if (v := read(record)) is not None} | own)

    return row_of if readers or kept else to_row


def _refusal(sheet: Sheet, number: int, error: ValueError) -> TruegainError:
    problem = explain(error) if isinstance(error, ValidationError) else error
    return TruegainError(f"{sheet.path}, {sheet.unit} {number}: {problem}.")


def _rows(sheet: Sheet, layout: Layout, options: Options) -> Iterator[tuple[int, Row]]:
    row_of, dropped = _reader(sheet, layout, options), Counter[str]()
    for number, record in sheet.records():
        try:
            yield number, row_of(record)
        except Dropped as reason:
            dropped[str(reason)] += 1
        except ValueError as error:
            raise _refusal(sheet, number, error) from None
    for note in sorted(sheet.notes):
        notice(f"{sheet.path}: {note}.")
    for why, count in dropped.items():
        notice(f"{sheet.path}: left out {count:,} {'row' if count == 1 else 'rows'} with {why}.")
