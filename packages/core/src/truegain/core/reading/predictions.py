"""The columns that `trainer predict` adds to a table, told apart from a user's columns of the same names.

Where a name is taken, the new column gets the prefix `truegain_`, then `truegain2_`, and so on. A reader
takes the newest.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from truegain.core.labels import label_key
from truegain.core.reading import names
from truegain.core.reading.sheet import Sheet

_ADDED = ("text", "prediction", "probabilities", "model_split", "synthetic_check")
_PREFIXED = re.compile(r"truegain(\d*)_(.+)", re.DOTALL)
_ESCAPED_FORMULA = re.compile(r"'\s*[=+\-@]")


def free_prefix(columns: Iterable[str], field: str) -> str:
    """The prefix under which a new column for `field` is taken for that field, and replaces none."""
    number = 1 + max((number for number, _, found in map(_parse, columns) if found == field), default=-1)
    return {0: "", 1: "truegain_"}.get(number, f"truegain{number}_")


def newest_names(columns: Iterable[str]) -> dict[str, str]:
    """New names for the columns: the newest of each field loses its prefix, and the others get `own_`."""
    parsed = {column: _parse(column) for column in columns}
    newest = {field: number for number, _, field in sorted(parsed.values()) if number and field in _ADDED}
    renamed = {}
    for column, (number, bare, field) in parsed.items():
        if field in newest:
            name = bare if number == newest[field] else f"own_{column}"
            while name != bare and name in parsed:
                name = f"own_{name}"
            renamed[column] = name
    return renamed


def with_names(sheet: Sheet, renamed: dict[str, str]) -> Sheet:
    if not renamed:
        return sheet
    return replace(
        sheet,
        columns=[renamed.get(column, column) for column in sheet.columns],
        records=lambda: ((n, {renamed.get(c, c): v for c, v in r.items()}) for n, r in sheet.records()),
    )


def unescaped(sheet: Sheet) -> Sheet:
    """A CSV file of predictions, without the ' that keeps a spreadsheet from running a cell as a formula."""
    if ".csv" not in sheet.path.name.lower() or not sheet.named("prediction"):
        return sheet
    sheet = with_names(sheet, {column: _plain(column) for column in sheet.columns if column[0] == "'"})
    return replace(
        sheet, records=lambda: ((n, {c: _plain(v) for c, v in r.items()}) for n, r in sheet.records())
    )


def _plain(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and _ESCAPED_FORMULA.match(cell) else cell


def _parse(column: str) -> tuple[int, str, str]:
    """The number of a column's prefix, its name without it, and the field that this name stands for."""
    number, bare = (int(found[1] or 1), found[2]) if (found := _PREFIXED.fullmatch(column)) else (0, column)
    field = "probabilities" if names.PROBABILITY.fullmatch(bare) else label_key(bare).replace(" ", "_")
    return number, bare, "text" if field in names.TEXT else field
