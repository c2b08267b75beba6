"""The table under the header of a spreadsheet or a delimited file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.labels import label_key
from truegain.core.reading import cells, names
from truegain.core.reading.formats.header import TOP, Header, Line, filled, read_header
from truegain.core.reading.table import FileTable, batched, records_of
from truegain.core.rows.frame import LINE, to_column

SHORT_LINE = "has fewer cells than the header; check it for a stray line break"


class Malformed(TruegainError):
    """A line that is not a row of the table, at least with this delimiter and this quotation mark."""

    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(
            f'{path}, line {line}: {problem}. Put a cell that contains the delimiter or " in double quotes, '
            'and write those inside it as "". If the file has other signs, or quotes no cell, say so with '
            "`corpus import --delimiter C` or `--quote C|none`."
        )


def from_grid(
    path: Path,
    unit: str,
    lines: Callable[[], Iterable[Line]],
    options: Options,
    body: Callable[[FileTable, Header], Iterable[pl.DataFrame]] | None = None,
) -> FileTable:
    """The table, without what stands above its header and a row of totals. `body` may read its rows."""
    top = list(islice(lines(), TOP))
    header = read_header(top, options)

    def batches() -> Iterator[pl.DataFrame]:
        # Each batch is held back by one, so that the last row can be looked at.
        last = None
        for batch in filter(len, body(table, header) if body else to_batches(table, header, lines())):
            if last is not None:
                yield last
            last = batch
        if last is not None and _is_total(last[-1]):
            table.notes.add(f"left out the totals in {unit} {last[LINE][-1]}")
            last = last[:-1]
        if last is not None:
            yield last

    table = FileTable(path, unit, header.columns, batches, titles=header.titles)
    if any(number < header.line and filled(row) for number, row in top):
        table.notes.add(f"took {unit} {header.line} as the header, and left out what stands above it")
    if header.end > header.line:
        table.notes.add("left out the further header lines of Qualtrics")
        # Its code for a question that was seen and not answered.
        return replace(table, missing=frozenset(["-99"]))
    return table


def to_batches(table: FileTable, header: Header, lines: Iterable[Line]) -> Iterator[pl.DataFrame]:
    """The lines under the header, without empty ones and repeated headers."""
    width = len(header.columns)
    # Where every line ends in a delimiter, a cell too many pushes the last one under an empty title.
    titled = max(
        (n for n, name in enumerate(header.columns, 1) if not names.UNTITLED.fullmatch(name)), default=0
    )
    below = ((n, row) for n, row in lines if n > header.end and row != header.cells and _has_cells(row))
    for batch in batched(below):
        for number, row in batch:
            if len(row) > width and (filled(row[titled:]) or _is_cut(row, header)):
                raise Malformed(table.path, number, f"there are {len(row)} cells for {width} columns")
            if len(row) < width and not any(note.endswith(SHORT_LINE) for note in table.notes):
                table.notes.add(f"{table.unit} {number} {SHORT_LINE}")
        numbers, rows = zip(*batch, strict=True)
        columns = {
            name: to_column([None if cell == "" else cell for cell in column])
            for name, *column in islice(zip_longest(header.columns, *rows), width)
        }
        yield pl.DataFrame({LINE: pl.Series(numbers, dtype=pl.UInt32)} | columns)


def _is_cut(row: Sequence[object], header: Header) -> bool:
    """Whether a cell goes on with a text, as " drei" does in "Zwei, drei,", where the label is empty."""
    continues = [any(re.match(r" \w", str(cell)) for cell in line[1:]) for line in (row, header.cells)]
    return continues == [True, False]


def _has_cells(row: Sequence[object]) -> bool:
    return bool(row and (str(row[0]).strip() or filled(row)))


def _is_total(row: pl.DataFrame) -> bool:
    first, *rest = next(records_of(row)).values()
    sums = all(cells.is_missing(cell) or cells.fits(cell, cells.number) for cell in rest)
    return row.width > 2 and sums and label_key(str(first)).rstrip(":") in names.TOTAL
