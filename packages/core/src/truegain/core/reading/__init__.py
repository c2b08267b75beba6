"""From a user's file to rows of the contract.

`formats` opens a file as a table of cells. `columns` finds the text, the labels and the other fields among
the table's columns, and reads them into a frame.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.reading.columns.annotation_tools import label_studio
from truegain.core.reading.columns.conversion import to_frames
from truegain.core.reading.columns.fields import find_layout
from truegain.core.reading.columns.joining import with_labels
from truegain.core.reading.columns.predictions import free_prefix, unescaped, with_newest_names
from truegain.core.reading.columns.presets import GOEMOTIONS_HEADER, is_goemotions
from truegain.core.reading.formats import open_table
from truegain.core.reading.table import FileTable, Record, records_of
from truegain.core.rows.frame import LINE, to_rows

__all__ = ["Options", "free_prefix", "iter_frames", "iter_rows", "read_frame", "records_and_rows"]


def read_frame(path: Path, options: Options) -> tuple[pl.DataFrame, str]:
    """The rows of the file at `path`, read as `options` say, with no id derived and no label looked up.

    The result is a frame (see `truegain.core.rows.frame`), and whether the file counts in "line"s or "row"s.
    """
    table, options = _open(path, options, hold=True)
    if options.labels_from:
        table, options = with_labels(table, Path(options.labels_from), options)
    table = with_newest_names(table)
    frames = [frame for _, frame in to_frames(table, find_layout(table, options, seek_labels=True))]
    if not any(map(len, frames)):
        raise TruegainError(f"{path} has no rows.")
    return frames[0], table.unit


def iter_rows(path: Path) -> Iterator[Row]:
    """The rows of a file as they stand in it, one at a time: no id is derived and no label is looked up.

    This is for text that need not have labels. Columns that only may be labels pass through.
    """
    return (row for frame in iter_frames(path) for row in to_rows(frame))


def iter_frames(path: Path) -> Iterator[pl.DataFrame]:
    """The rows of `iter_rows` as frames, a batch at a time."""
    table, options = _open(path, Options(), hold=False)
    table = with_newest_names(table)
    return (frame for _, frame in to_frames(table, find_layout(table, options, seek_labels=False)))


def records_and_rows(
    path: Path, options: Options
) -> tuple[dict[str, str], Iterator[tuple[Record, Row | None]]]:
    """Each column's title as the file spells it, and every record as it stands there, beside its row.

    This is for text that need not have labels. A record without text has no row, and a table's cell that
    does not fit its field gives none.
    """
    own, options = _open(path, options, hold=False)
    table = replace(with_newest_names(own), lenient=not own.is_json)
    layout = find_layout(table, options, seek_labels=False)
    original = dict(zip(table.columns, own.columns, strict=True))

    def pairs() -> Iterator[tuple[Record, Row | None]]:
        for batch, frame in to_frames(table, layout, tell_dropped=False):
            rows, has_row = to_rows(frame), batch[LINE].is_in(frame[LINE].implode())
            for record, found in zip(records_of(batch.rename(original, strict=False)), has_row, strict=True):
                yield record, next(rows) if found else None

    return dict(zip(own.columns, own.titles or own.columns, strict=True)), pairs()


def _open(path: Path, options: Options, *, hold: bool) -> tuple[FileTable, Options]:
    if options.preset == "goemotions" or (not options.header and is_goemotions(path)):
        options = replace(options, preset="goemotions", header=GOEMOTIONS_HEADER)
    table = open_table(path, options, hold=hold)
    table, options = label_studio(table, options)
    return replace(unescaped(table), missing=table.missing.union(options.missing or ())), options
