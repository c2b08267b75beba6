"""The data files of R, SPSS and Stata."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from truegain.core.file_options import Options
from truegain.core.reading import cells
from truegain.core.reading.table import FileTable
from truegain.core.rows.frame import to_column


def read_r(path: Path, file: BinaryIO, suffix: str) -> dict[str, FileTable]:
    """The data frames by name."""
    import rdata

    # It warns of each class that it does not know, such as a tibble's, and reads the frame beneath.
    with warnings.catch_warnings(action="ignore"):
        parsed = rdata.parser.parse_data(file.read(), extension=suffix)
        content = rdata.conversion.convert(parsed, default_encoding="utf-8")
    objects = content if isinstance(content, dict) else {path.stem: content}
    return {
        str(name): _table(path, frame.astype(object).where(frame.notna(), None))
        for name, frame in objects.items()
        if hasattr(frame, "columns")
    }


def read_spss_or_stata(path: Path, file: BinaryIO, suffix: str, options: Options) -> FileTable:
    """Codes become their value labels. Those that the file or the user declares missing become empty."""
    import pyreadstat

    read: Any = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
    columns, described = read(file, output_format="dict", encoding=options.encoding)
    missing = options.missing or ()
    for column, labels in described.variable_value_labels.items():
        named = {code: None if cells.is_missing(code, missing) else name for code, name in labels.items()}
        columns[column] = [named.get(code, code) for code in columns[column]]
    return _table(path, columns)


def _table(path: Path, columns: Mapping[Any, Iterable[Any]]) -> FileTable:
    plain = {str(name): to_column(list(map(_plain, column))) for name, column in columns.items()}
    return FileTable.of(path, pl.DataFrame(plain))


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist"):  # A list column's cells are arrays.
        return cell.tolist()
    if cell is None or cell != cell or cell == "":
        return None
    return cells.whole(cell) if isinstance(cell, (str, int, float)) else str(cell)
