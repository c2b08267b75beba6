"""The spreadsheet for coders. It has a drop-down of the classes, and nothing of the model's answers."""

import re
from datetime import date, time
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from truegain.core.contract import derived_id
from truegain.core.labels import LabelSet, label_key
from truegain.core.picking.record import references
from truegain.core.predictions.spreadsheet import require_room, write_cell, write_table
from truegain.core.reading import free_prefix, names
from truegain.core.rows.frame import FIELDS, KEY, LINE, to_values
from truegain.core.storage.files import atomic_path

REFERENCE, TEXT, NOTE = "ref", "text", "note"
LABEL = re.compile(r"labels?( ?\d+)?")
"""The keys of the titles under which coders write."""
NO_LABEL = "(none)"
"""In a multi-label sheet: the row was read, and no class applies."""

_SAMPLING = ("picked", "sampling_weight", "stratum")
_ANSWERS = ("prediction", "probabilities", "predicted_by")
_LABEL_COLUMNS = 4
_TEXT_WIDTH, _LINE_HEIGHT, _MOST_LINES = 90, 15, 27


def own_columns(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """The user's columns by their titles in the sheet, without those that hold an earlier model's answers."""
    further = [column for column in frame.drop(*FIELDS, LINE, KEY, strict=False) if column.count()]
    has_ids = any(not id_.startswith(derived_id(text)) for id_, text in frame[["id", "text"]].iter_rows())
    fields = [frame["id"]] * has_ids + [frame["group"]] * bool((frame["group"] != "").any())
    columns = {}
    for column in [*fields, *further]:
        key, bare = label_key(column.name), re.sub("^(own_)+", "", column.name)
        if key not in names.PREDICTION and not any(free_prefix([bare], field) for field in _ANSWERS):
            taken = key in (REFERENCE, TEXT, NOTE) or LABEL.fullmatch(key)
            columns[names.own(column.name, frame.columns) if taken else column.name] = column
    return columns


def write_sheet(out: Path, frame: pl.DataFrame, label_set: LabelSet, *, multi_label: bool) -> None:
    """Write picked rows for coders, as .xlsx or .csv."""
    columns = _columns(frame, label_set, multi_label)
    if out.suffix.lower() == ".csv":
        write_table(out, [list(columns), *map(list, zip(*columns.values(), strict=True))])
        return
    require_room(out, len(frame))
    with atomic_path(out) as partial:
        _write_workbook(partial, columns, label_set, multi_label)


def _write_workbook(
    path: Path, columns: dict[str, list[Any]], label_set: LabelSet, multi_label: bool
) -> None:
    rows = len(columns[TEXT])
    choices = [(label.name, label.description) for label in label_set.labels]
    choices += [(NO_LABEL, "None of the classes applies.")] * multi_label
    with path.open("wb") as file, xlsxwriter.Workbook(file) as book:
        sheet, classes = book.add_worksheet("Coding"), book.add_worksheet("Classes")
        # The format "@" keeps a class such as 1/2 from becoming a date when it is chosen.
        plain = {"num_format": "@", "valign": "top"}
        cell, wrapped = book.add_format(plain), book.add_format(plain | {"text_wrap": True})
        blank = book.add_format(plain | {"bg_color": "#FFF8DC", "border": 1, "border_color": "#D0D0D0"})
        bold = book.add_format(plain | {"bold": True, "bottom": 1})
        choice_width = min(40, max(12, *(len(name) + 4 for name, _ in choices)))
        for place, (title, values) in enumerate(columns.items()):
            style, width = {TEXT: (wrapped, _TEXT_WIDTH), NOTE: (wrapped, 24)}.get(title, (cell, 14))
            if LABEL.fullmatch(title):
                style, width = blank, choice_width
                drop_down = {"validate": "list", "source": f"=Classes!$A$2:$A${len(choices) + 1}"}
                # A row with more labels than there are columns has the rest typed, with commas.
                strictness = {"error_type": "warning" if multi_label else "stop"}
                sheet.data_validation(1, place, rows, place, drop_down | strictness)
            sheet.set_column(place, place, width, None, {"hidden": title in _SAMPLING})
            for row, value in enumerate([title, *values]):
                shown = str(value) if isinstance(value, date | time) else value
                write_cell(sheet, row, place, shown, style if row else bold)
        for row, text in enumerate(columns[TEXT], 1):
            lines = sum(len(line) // _TEXT_WIDTH + 1 for line in text.split("\n"))
            sheet.set_row(row, _LINE_HEIGHT * min(lines, _MOST_LINES))
        # Sorting by a filter's arrow moves whole rows.
        sheet.autofilter(0, 0, rows, len(columns) - 1)
        sheet.freeze_panes(1, 0)
        classes.set_column(0, 0, choice_width)
        classes.set_column(1, 1, _TEXT_WIDTH)
        for row, choice in enumerate([("class", "description"), *choices]):
            for place, value in enumerate(choice):
                write_cell(classes, row, place, value, wrapped if row else bold)


def _columns(frame: pl.DataFrame, label_set: LabelSet, multi_label: bool) -> dict[str, list[Any]]:
    """The sheet's cells, by title. With the sampling fields, any command can read it as a corpus."""
    count = min(_LABEL_COLUMNS, len(label_set.labels))
    labels = [f"label {number + 1}" for number in range(count)] if multi_label else ["label"]
    own = {title: to_values(column) for title, column in own_columns(frame).items()}
    return {
        REFERENCE: references(frame),
        TEXT: frame["text"].to_list(),
        **{title: [None] * len(frame) for title in [*labels, NOTE]},
        **own,
        **{field: frame[field].to_list() for field in _SAMPLING if frame[field].count()},
    }
