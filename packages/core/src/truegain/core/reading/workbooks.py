"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from truegain.core.reading.grid import Line, from_grid
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import Sheet


def read_workbook(path: Path, file: BinaryIO, options: Options) -> dict[str, Sheet]:
    """The worksheets by name. A hidden one counts only when it is asked for."""
    book = CalamineWorkbook.from_filelike(file)
    return {
        sheet.name: _sheet(path, book.get_sheet_by_name(sheet.name), options)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        and (sheet.visible == SheetVisibleEnum.Visible or sheet.name == options.sheet)
    }


def _sheet(path: Path, worksheet: CalamineSheet, options: Options) -> Sheet:
    rows: list[list[Any]] = worksheet.to_python(skip_empty_area=False)
    # A cell that is merged down over several rows is stored in the first alone.
    for (top, column), (bottom, _) in worksheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    for row in rows:
        row[:] = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)

    def lines() -> Iterator[Line]:
        return enumerate(rows, 1)

    return from_grid(path, "row", lines, options)
