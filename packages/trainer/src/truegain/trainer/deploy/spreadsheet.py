"""Predictions as a table, for those who go on in a spreadsheet, R or Stata."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import xlsxwriter

from truegain.core.errors import TruegainError
from truegain.core.files import atomic_path
from truegain.core.report.blocks import Table
from truegain.core.report.formats import to_csv

TABLES = (".csv", ".xlsx")
_ROWS_AT_ONCE = 1000
_EXCEL_ROWS = 1_048_575


def require_room(out: Path, rows: int) -> None:
    if out.suffix.lower() == ".xlsx" and rows > _EXCEL_ROWS:
        raise TruegainError(f"Excel holds {_EXCEL_ROWS:,} rows, not {rows:,}. Give --out a name in .csv.")


def write_table(source: Path, out: Path, fields: Sequence[str] = ()) -> None:
    """Write a JSONL file of predictions as CSV or for Excel, with a column `p_LABEL` for each probability.

    `fields` are the columns of the file that was labelled. They keep their order, and stay if they are empty.
    """
    given = [field for field in fields if field != "probabilities"]
    columns = list(dict.fromkeys(chain(given, chain.from_iterable(_records(source)))))
    columns.sort(key=lambda column: column == "prediction" or column.startswith("p_"))
    rows = ([cells.get(column) for column in columns] for cells in _records(source))
    with atomic_path(out) as partial:
        (_write_csv if out.suffix.lower() == ".csv" else _write_excel)(partial, columns, rows)


def _write_csv(path: Path, columns: list[str], rows: Iterator[list[Any]]) -> None:
    header = to_csv(Table("", columns, []))
    # Without the byte order mark, Excel would misread every umlaut.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(header)
        while chunk := list(islice(rows, _ROWS_AT_ONCE)):
            file.write(to_csv(Table("", columns, chunk)).removeprefix(header))


def _write_excel(path: Path, columns: list[str], rows: Iterator[list[Any]]) -> None:
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        # Text stays text, though it looks like a formula or an address.
        sheet.add_write_handler(str, type(sheet).write_string)
        for number, row in enumerate(chain([columns], rows)):
            if sheet.write_row(number, 0, row):
                raise TruegainError(f"Row {number:,} is too large for Excel. Give --out a name in .csv.")


def _records(source: Path) -> Iterator[dict[str, Any]]:
    with source.open("rb") as file:
        for line in file:
            fields = json.loads(line)
            has_text = bool(fields["text"].strip())
            for label, probability in fields.pop("probabilities").items():
                if (column := f"p_{label}") in fields:
                    fields[f"own_{column}"] = fields.pop(column)
                fields[column] = probability if has_text else None
            if not has_text:
                fields["prediction"] = None
            yield {
                name: json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
                for name, value in fields.items()
            }
