"""Tables as CSV and Markdown, and a folder of table and figure files for a paper."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from truegain.core.report.blocks import Cell, Figure, IntervalCell, Table, one_line
from truegain.core.report.latex import to_latex
from truegain.core.report.replacing import BLOCK, protect_blocks, stem
from truegain.core.storage.files import write_text
from truegain.core.storage.outputs import record_output

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#]")
# A sign that stands alone is text to every spreadsheet.
_FORMULA = re.compile(r"\s*(?![+-]\Z)[=+\-@]")
_NUMBER = re.compile(r"\s*[+-][.,]?\d[\d.,]*([eE][+-]?\d+)? ?%?")


def to_markdown(table: Table) -> str:
    """A pipe table between its title and its note."""
    header, *rows = (_pipes(map(_markdown, row)) for row in (table.columns, *table.rows))
    rule = _pipes("---:" if numeric else "---" for numeric in table.numeric)
    note = ["", _markdown(table.note)] if table.note else []
    return "\n".join([f"**{_markdown(table.title)}**", "", header, rule, *rows, *note, ""])


def to_csv(table: Table) -> str:
    """The header and the rows, numbers unrounded. Text that a spreadsheet would run gets a leading '."""
    columns: list[Sequence[Cell]] = []
    for name, *cells in zip(table.columns, *table.rows, strict=True):
        if any(isinstance(cell, IntervalCell) for cell in cells):
            numbers = (
                cell.numbers if isinstance(cell, IntervalCell) else (cell, None, None) for cell in cells
            )
            columns += zip((name, f"{name}, from", f"{name}, to"), *numbers, strict=True)
        else:
            columns.append([name, *cells])
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_inert, row) for row in zip(*columns, strict=True))
    return buffer.getvalue()


_TABLE_FORMATS: dict[str, Callable[[Table], str]] = {"tex": to_latex, "csv": to_csv, "md": to_markdown}
_FIGURE_FORMATS = ("svg", "pdf")


def write_blocks(
    folder: Path, blocks: Mapping[str, Table | Figure], *, inputs: Sequence[Path] = ()
) -> list[Path]:
    """Write each table as .tex, .csv and .md and each figure as .svg and .pdf, and return the files.

    "Figure 5" becomes `figure-5.svg`. Nothing is written if a file would replace one of the user's.
    """
    stems = {stem(name): block for name, block in blocks.items()}
    if len(stems) < len(blocks):
        raise ValueError(f"Two of these names would share a file: {list(blocks)}")
    files = {
        folder / f"{name}.{suffix}": block
        for name, block in stems.items()
        for suffix in (_TABLE_FORMATS if isinstance(block, Table) else _FIGURE_FORMATS)
    }
    tables = [name for name, block in blocks.items() if isinstance(block, Table)]
    protect_blocks(folder, tables=tables, figures=blocks.keys() - tables, inputs=inputs)
    for path, block in files.items():
        if isinstance(block, Table):
            write_text(path, _TABLE_FORMATS[path.suffix[1:]](block))
        else:
            # Tables alone need no matplotlib.
            from truegain.core.report.drawing import save

            save(block.drawing, path)
        record_output(path, BLOCK)
    return list(files)


def _markdown(cell: Cell) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(cell))


def _inert(cell: Cell) -> Cell:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def _pipes(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"
