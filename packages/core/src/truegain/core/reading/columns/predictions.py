"""The columns that `trainer predict` adds to a table, told apart from a user's columns of the same names.

Where a name is taken, the new column gets the prefix `truegain_`, then `truegain2_`, and so on. A reader
takes the newest.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from truegain.core.labels import label_key
from truegain.core.reading import names
from truegain.core.reading.table import FileTable

_ADDED = ("text", "prediction", "probabilities", "predicted_by", "model_split", "synthetic_check")
_PREFIXED = re.compile(r"truegain(\d*)_(.+)", re.DOTALL)
_ESCAPED_FORMULA = r"^'(\s*[=+\-@])"


def free_prefix(columns: Iterable[str], field: str) -> str:
    """The prefix under which a new column for `field` is taken for that field, and replaces none."""
    number = 1 + max((number for number, _, found in map(_parse, columns) if found == field), default=-1)
    return {0: "", 1: "truegain_"}.get(number, f"truegain{number}_")


def with_newest_names(table: FileTable) -> FileTable:
    """The newest column of each field loses its prefix, and the others get `own_`."""
    parsed = {} if table.is_json else {column: _parse(column) for column in table.columns}
    newest = {field: number for number, _, field in sorted(parsed.values()) if number and field in _ADDED}
    renamed = {
        column: bare if number == newest[field] else names.own(column, parsed)
        for column, (number, bare, field) in parsed.items()
        if field in newest
    }
    return _renamed(table, renamed, pl.all()) if renamed else table


def unescaped(table: FileTable) -> FileTable:
    """A CSV file of predictions, without the ' that keeps a spreadsheet from running a cell as a formula."""
    if ".csv" not in table.path.name.lower() or not table.named("prediction"):
        return table
    titles = {column: re.sub(_ESCAPED_FORMULA, r"\1", column) for column in table.columns}
    return _renamed(table, titles, pl.col(pl.String).str.replace(_ESCAPED_FORMULA, "$1"))


def _renamed(table: FileTable, renamed: dict[str, str], cells: pl.Expr) -> FileTable:
    return replace(
        table,
        columns=[renamed.get(column, column) for column in table.columns],
        batches=lambda: (batch.with_columns(cells).rename(renamed) for batch in table.batches()),
    )


def _parse(column: str) -> tuple[int, str, str]:
    """The number of a column's prefix, its name without it, and the field that this name stands for."""
    number, bare = (int(found[1] or 1), found[2]) if (found := _PREFIXED.fullmatch(column)) else (0, column)
    field = "probabilities" if names.PROBABILITY.fullmatch(bare) else label_key(bare).replace(" ", "_")
    return number, bare, "text" if field in names.TEXT else field
