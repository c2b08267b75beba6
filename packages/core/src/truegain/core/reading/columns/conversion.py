"""From a table's batches to frames in the contract's columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from truegain.core.contract import MAX_TEXT_LENGTH
from truegain.core.reading.columns.sources import TARGETS, Source, read_field
from truegain.core.reading.table import FileTable
from truegain.core.rows.frame import LINE, with_all_fields
from truegain.core.runtime.console import notice


@dataclass(frozen=True)
class Layout:
    """Each field's source, and the columns that do not pass through: their new names, or None."""

    sources: dict[str, Source]
    renamed: dict[str, str | None]


def to_frames(
    table: FileTable, layout: Layout, *, tell_dropped: bool = True
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each batch beside its frame. What was odd or left out is told at the end."""
    dropped: Counter[str] = Counter()
    for batch in table.batches() if table.head else ():
        yield batch, _to_frame(table, batch, layout, dropped)
    for note in sorted(table.notes):
        notice(f"{table.path}: {note}.")
    for lack, count in dropped.items() if tell_dropped else ():
        notice(f"{table.path}: left out {count:,} {'row' if count == 1 else 'rows'} with {lack}.")


def _to_frame(table: FileTable, batch: pl.DataFrame, layout: Layout, dropped: Counter[str]) -> pl.DataFrame:
    text = layout.sources["text"].columns[0]
    if not layout.sources["text"].required:
        absent = batch[text].is_null() if text in batch else batch[LINE].is_not_null()
        _refuse(table, batch, absent, 'the field "text" is missing')
    fields = batch[[LINE]]
    # The text comes first, since a row that is left out may hold anything in its other cells.
    for field, source in sorted(layout.sources.items(), key=lambda item: item[0] != "text"):
        if field != "text" and source.columns and not any(column in batch for column in source.columns):
            continue
        values = read_field(table, batch, field, source)
        fields = fields.with_columns(values.alias(field))
        lacking = values.is_null()
        if field == "text" and source.required:
            lacking |= values.str.strip_chars_start() == ""
        if (field == "text" or (source.required and not table.lenient)) and lacking.any():
            dropped[source.required or "no text"] += int(lacking.sum())
            batch, fields = batch.filter(~lacking), fields.filter(~lacking)
    further = {name: c for c in batch if (name := layout.renamed.get(c.name, c.name)) is not None}
    frame = with_all_fields(pl.DataFrame(further | fields.to_dict()))
    _check(table, frame)
    return frame


def _check(table: FileTable, frame: pl.DataFrame) -> None:
    several = frame.select(pl.col(TARGETS).is_not_null()).sum_horizontal() > 1
    _refuse(table, frame, several, 'a row has one of "label", "labels" and "votes"; remove the others')
    long = frame.filter(pl.col("text").str.len_bytes() > MAX_TEXT_LENGTH)
    for line, text in long.select(LINE, "text").iter_rows():
        if len(text) > MAX_TEXT_LENGTH:
            raise table.error(
                line, f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}"
            )


def _refuse(table: FileTable, frame: pl.DataFrame, faulty: pl.Series, problem: str) -> None:
    if faulty.any():
        raise table.error(frame[LINE].filter(faulty)[0], problem)
