"""R's .Rdata and .rds files."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import rdata

from truegain.core.reading.sheet import Record, Sheet


def read_r(path: Path, file: BinaryIO, suffix: str) -> dict[str, Sheet]:
    """The data frames by name."""
    # It warns of each class that it does not know, such as a tibble's, and reads the frame beneath.
    with warnings.catch_warnings(action="ignore"):
        parsed = rdata.parser.parse_data(file.read(), extension=suffix)
        content = rdata.conversion.convert(parsed, default_encoding="utf-8")
    objects = content if isinstance(content, dict) else {path.stem: content}
    return {str(name): _sheet(path, frame) for name, frame in objects.items() if hasattr(frame, "columns")}


def _sheet(path: Path, frame: Any) -> Sheet:
    columns = list(map(str, frame.columns))
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()

    def records() -> Iterator[tuple[int, Record]]:
        for number, row in enumerate(rows, 1):
            yield number, {c: _plain(cell) for c, cell in zip(columns, row, strict=True) if cell is not None}

    return Sheet(path, "row", columns, records)


def _plain(cell: Any) -> Any:
    """A list column's cells are arrays, and R keeps most whole numbers as floats."""
    if hasattr(cell, "tolist"):
        return cell.tolist()
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if isinstance(cell, (str, int)) else str(cell)
