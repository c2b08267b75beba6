"""Writing predictions: as JSONL, or as a table for those who go on in a spreadsheet, R or Stata."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import xlsxwriter
from pydantic_core import to_json

from truegain.core.errors import TruegainError
from truegain.core.report.blocks import Table
from truegain.core.report.formats import to_csv
from truegain.core.storage.files import atomic_path

TABLES = (".csv", ".xlsx")
_OTHER_FORMATS = {".tsv", ".xls", ".ods", ".parquet", ".rds", ".rdata", ".dta", ".sav", ".gz", ".zip"}
_ROWS_AT_ONCE = 1000
_EXCEL_ROWS = 1_048_575
# Excel keeps fifteen digits, and a tweet's id has nineteen.
_EXCEL_NUMBERS = 10**15
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}


def require_format(out: Path) -> None:
    if out.suffix.lower() in _OTHER_FORMATS:
        raise TruegainError(
            f"{out.suffix} files are not written. Give --out a name in .jsonl, .csv or .xlsx."
        )


def require_room(out: Path, rows: int) -> None:
    if out.suffix.lower() == ".xlsx" and rows > _EXCEL_ROWS:
        raise TruegainError(f"Excel holds {_EXCEL_ROWS:,} rows, not {rows:,}. Give --out a name in .csv.")


def write_jsonl(out: Path, records: Iterable[dict[str, Any]]) -> None:
    with atomic_path(out) as partial, partial.open("wb") as file:
        file.writelines(_json(record) + b"\n" for record in records)


def write_table(out: Path, rows: Iterable[list[Any]]) -> None:
    """Write a header and rows as CSV or for Excel. A list or a mapping becomes JSON."""
    flat = (list(map(_flat, row)) for row in rows)
    with atomic_path(out) as partial:
        (_write_csv if out.suffix.lower() == ".csv" else _write_excel)(partial, flat)


def write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any) -> None:
    """Write to an XlsxWriter sheet. Text stays text, though it looks like a formula or an address."""
    cell = _for_excel(_flat(cell))
    if not isinstance(cell, str):
        failed = sheet.write(row, column, cell, style)
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup, unless it comes in pieces.
        failed = sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], *filter(None, [style]))
    else:
        failed = sheet.write_string(row, column, cell, style)
    if failed:
        raise TruegainError(f"Row {row:,} is too large for Excel. Give --out a name in .csv.")


def _flat(cell: Any) -> Any:
    return _json(cell).decode() if isinstance(cell, list | dict) else cell


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64")


def _write_csv(path: Path, rows: Iterator[list[Any]]) -> None:
    columns = next(rows)
    header = to_csv(Table("", columns, []))
    # Without the byte order mark, Excel would misread every umlaut.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(header)
        while chunk := list(islice(rows, _ROWS_AT_ONCE)):
            file.write(to_csv(Table("", columns, chunk)).removeprefix(header))


def _write_excel(path: Path, rows: Iterator[list[Any]]) -> None:
    options = {"constant_memory": True, "nan_inf_to_errors": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
        for number, row in enumerate(rows):
            for place, cell in enumerate(row):
                write_cell(sheet, number, place, cell, formats.get(type(cell)))


def _for_excel(cell: Any) -> Any:
    """The cell, or its text if Excel has no exact form for it."""
    if cell is None or cell != cell:
        return None
    if isinstance(cell, int):
        return cell if abs(cell) < _EXCEL_NUMBERS else str(cell)
    plain_time = type(cell) in _TIME_FORMATS and not getattr(cell, "tzinfo", None)
    return (
        cell if isinstance(cell, float) or (plain_time and getattr(cell, "year", 1900) >= 1900) else str(cell)
    )
