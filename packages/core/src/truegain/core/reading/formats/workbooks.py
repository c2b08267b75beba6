"""Excel and OpenDocument workbooks."""

from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from truegain.core.file_options import Options
from truegain.core.reading.cells import whole
from truegain.core.reading.formats.grid import from_grid
from truegain.core.reading.table import FileTable


def read_workbook(path: Path, file: BinaryIO, options: Options) -> dict[str, FileTable]:
    """The worksheets by name. A hidden one counts only when it is asked for."""
    book = CalamineWorkbook.from_filelike(file)
    return {
        sheet.name: from_grid(path, "row", partial(enumerate, _cells(book, sheet.name), 1), options)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        and (sheet.visible == SheetVisibleEnum.Visible or sheet.name == options.sheet)
    }


def _cells(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    try:
        worksheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = worksheet.merged_cell_ranges
    except MergedCellsNotSupported:
        worksheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = [list(map(whole, row)) for row in worksheet.to_python(skip_empty_area=False)]
    # A cell that is merged down over several rows is stored in the first alone.
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows
