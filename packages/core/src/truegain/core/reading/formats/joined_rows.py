"""Refusing a cell that holds other rows.

A quotation mark that opens one text and closes a later one makes one cell of the rows between, and the file
is still valid CSV. It shows in the cell's lines: labels or ids stand in them where other rows have them.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from truegain.core.reading.formats.grid import Malformed
from truegain.core.rows.frame import LINE

# Fewer rows than this do not show all the labels.
_FEW_ROWS = 50
_ROW_SHARE = 0.75
_LINE_BREAK = "[\r\n]+"
_WORDS = re.compile(r"[^\W\d]+( [^\W\d]+){0,2}")
_DIGITS = re.compile(r"\d+")


def refuse_joined_rows(path: Path, batch: pl.DataFrame, delimiter: str) -> None:
    """Raise `Malformed` at the first row of the batch whose lines are mostly rows themselves."""
    spanning = batch.filter(pl.col(LINE).diff(-1).fill_null(-2) < -1)
    cells = pl.col(pl.String)
    suspect = cells.str.contains(_LINE_BREAK) & cells.str.contains(delimiter, literal=True)
    if (suspects := spanning.filter(pl.any_horizontal(suspect))).is_empty():
        return
    # Prose seldom holds a tab, so after one any word may be a label.
    any_word = delimiter == "\t" or len(batch) < _FEW_ROWS
    belongs = [_belonging(column, any_word=any_word) for column in batch.drop(LINE)]
    for number, row in zip(suspects[LINE], suspects.drop(LINE).fill_null("").iter_rows(), strict=True):
        place = next(n for n, cell in enumerate(row) if re.search(_LINE_BREAK, cell))
        lines = re.split(_LINE_BREAK, delimiter.join(row))
        if sum(_is_row(line, delimiter, place, belongs) for line in lines) >= _ROW_SHARE * len(lines):
            problem = f"a quotation mark joins {len(lines)} rows into one cell"
            raise Malformed(path, number, f"{problem} (if it is one text, give --quote '\"')")


def _belonging(column: pl.Series, *, any_word: bool) -> Callable[[str], bool]:
    """A test for the cells of this column: labels must be known, and ids and dates must have their form."""

    def form(cell: str) -> str:
        return _DIGITS.sub("0", _WORDS.sub("a", cell) if any_word else cell)

    values = set(column.drop_nulls())
    if not any_word and 2 * len(values) < len(column):
        return values.__contains__
    forms = set(map(form, values))
    return lambda cell: form(cell) in forms


def _is_row(line: str, delimiter: str, place: int, belongs: Sequence[Callable[[str], bool]]) -> bool:
    """Whether the cells before and after the text, which is at `place`, belong in their columns."""
    cells = line.split(delimiter)
    # Empty cells at the end of a line are often left out of a file with tabs.
    cells += [""] * (len(belongs) - len(cells)) * (delimiter == "\t")
    if len(cells) < len(belongs):
        return False
    end = len(cells) - len(belongs) + place + 1
    before, text, after = cells[:place], delimiter.join(cells[place:end]), cells[end:]
    others = [(cell, test) for cell, test in zip([*before, "", *after], belongs, strict=True) if cell]
    # The commas in "2020, they said" and "1,500 people" are those of prose.
    borders = ("".join(before)[-1:] + text[:1], text[-1:] + "".join(after)[:1])
    in_number = delimiter == "," and any(len(pair) == 2 and pair.isdigit() for pair in borders)
    prose = in_number or not text[:1].strip()
    return bool(others) and not prose and all(test(cell) for cell, test in others)
