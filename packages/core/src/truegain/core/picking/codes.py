"""Reading the coders' answers from sheets as they come back: sorted, cut, retyped or saved as CSV."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.labels import LabelSet, label_key
from truegain.core.picking.record import Record, references
from truegain.core.picking.sheet import LABEL, NO_LABEL, NOTE, REFERENCE, TEXT, own_columns
from truegain.core.reading import cells
from truegain.core.reading.formats import open_tables
from truegain.core.reading.table import FileTable, quoted
from truegain.core.runtime.console import notice
from truegain.core.text.keys import match_key

Place = tuple[Record, int]
"""A picked row: the record of its pick, and its number there."""

_SEPARATOR = r"[,;|\n]"


@dataclass(frozen=True)
class SheetCopy:
    """One coder's copy of a sheet, and the picked row that each of its lines stands for."""

    table: FileTable
    lines: list[tuple[int, Place, dict[str, Any]]]

    def codes(self, label_set: LabelSet, *, multi_label: bool) -> dict[Place, list[str]]:
        """The labels of each row that was coded. With `multi_label`, a row may have several or none."""
        columns = [column for column in self.table.columns if LABEL.fullmatch(label_key(column))]
        self._check_columns(columns, label_set, multi_label)
        found: dict[Place, tuple[int, list[str]]] = {}
        for line, place, row in self.lines:
            where = f"{self.table.path}, {self.table.unit} {line}"
            named = (name for column in columns for name in _names(row.get(column), label_set, where))
            if not (labels := sorted(set(named))):
                continue
            if len(labels) > 1 and (NO_LABEL in labels or not multi_label):
                raise self.table.error(line, f"{quoted(labels)} exclude each other. Keep one of them")
            if labels == [NO_LABEL] and not multi_label:
                label_set.resolve(NO_LABEL, place=where)
            if place in found:
                raise self.table.error(
                    line,
                    f"this row is also coded in {self.table.unit} {found[place][0]}. Delete one of the two, "
                    "or if they are two coders', save each coder's rows as a file of their own",
                )
            found[place] = line, [name for name in labels if name != NO_LABEL]
        if not found:
            raise TruegainError(
                f"{self.table.path} has no codes under {quoted(columns)}. Fill it in and save it."
            )
        return {place: labels for place, (_, labels) in found.items()}

    def notes(self) -> dict[Place, str]:
        written = (
            (p, str(row.get(c, "")).strip()) for c in self.table.named(NOTE) for _, p, row in self.lines
        )
        return {place: note for place, note in written if note}

    def _check_columns(self, columns: Sequence[str], label_set: LabelSet, multi_label: bool) -> None:
        """Refuse codes that would be passed over, or taken for one coder's when they are several coders'."""
        if not columns:
            raise TruegainError(
                f'{self.table.path} has no column "label". It has {quoted(self.table.columns)}. '
                "Give the column with the codes that title."
            )
        records = {record for _, (record, _), _ in self.lines}
        written = {title for record in records for title in own_columns(record.frame)}
        known = {*written, *self.table.named(REFERENCE, TEXT, NOTE, "picked", "stratum", "sampling_weight")}
        added = [c for c in self.table.columns if c not in {*known, *columns} and self._holds(c, label_set)]
        filled = [column for column in columns if self._holds(column, label_set)]
        if added or (len(filled) > 1 and not multi_label):
            raise TruegainError(
                f"{self.table.path} has codes under {quoted([*filled, *added])}. Save a copy for each coder, "
                'with their codes alone, in the column "label".'
            )

    def _holds(self, column: str, label_set: LabelSet) -> bool:
        values = [str(row[column]) for _, _, row in self.lines if column in row]
        return 2 * sum(label_set.find(value) is not None for value in values) > len(values)


class Picked:
    """The rows of some picks, to be looked up by their references or their texts."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._by_reference: dict[str, Place] = {}
        self._by_text: dict[str, list[Place]] = defaultdict(list)
        for record in records:
            for number, (name, text) in enumerate(
                zip(references(record.frame), record.frame["text"], strict=True)
            ):
                if self._by_reference.setdefault(name, (record, number))[0] is record:
                    self._by_text[match_key(text)].append((record, number))

    def copies(self, path: Path) -> Iterator[SheetCopy]:
        """The copies in a file. A workbook may have a worksheet for each coder."""
        tables = [table for table in open_tables(path, Options()) if table.named(REFERENCE, TEXT)]
        if not tables:
            raise TruegainError(
                f'{path} has neither of the columns "{REFERENCE}" and "{TEXT}". Give a sheet that '
                "`corpus pick` wrote, with its first row as it was."
            )
        for table in tables:
            yield SheetCopy(table, list(self._lines(table)))

    def _lines(self, table: FileTable) -> Iterator[tuple[int, Place, dict[str, Any]]]:
        titles = [next(iter(table.named(title)), "") for title in (REFERENCE, TEXT)]
        altered = []
        for line, row in table.records():
            name, text = (str(row.get(title, "")).strip() for title in titles)
            if not name and not text:
                if any(LABEL.fullmatch(label_key(column)) for column in row):
                    raise table.error(
                        line, "this code stands beside no text. Move it to its row, or delete it"
                    )
                continue
            same = self._by_text.get(match_key(text)) or self._by_text.get(
                match_key(text.removeprefix("'")), []
            )
            place = self._by_reference.get(name.lower()) if name else same[0] if len(same) == 1 else None
            if place is None:
                raise table.error(line, _unknown(name, text, ambiguous=len(same) > 1))
            if text and place not in same:
                if any(record is place[0] for record, _ in same):
                    raise table.error(
                        line,
                        f'the text is not that of "{name}", but of another row. Some columns were sorted or '
                        "moved without the others. If the codes still stand beside their texts, delete "
                        f'the column "{REFERENCE}"',
                    )
                altered.append(line)
            yield line, place, row
        if altered:
            notice(
                f"{table.path}: {len(altered):,} of the texts were changed, first in {table.unit} "
                f"{altered[0]}. Their codes go with the texts as they were picked."
            )


def _unknown(name: str, text: str, *, ambiguous: bool) -> str:
    remedy = 'Name the file that `corpus pick` wrote beside the sheet, "NAME.picked-....jsonl", with --picked'
    if name:
        return f'"{name:.40}" is no row of a known pick. {remedy}'
    if ambiguous:
        return f'the text "{text:.40}" has no "{REFERENCE}", and was picked more than once. {remedy}'
    return f'the text "{text:.40}" has no "{REFERENCE}", and is in no known pick. {remedy}'


def _names(cell: Any, label_set: LabelSet, place: str) -> list[str]:
    """The labels in a cell. A class's own name counts first, though it be "NA" or hold a comma."""
    spelled = "" if cell is None else str(cell).strip()
    number = cells.name(spelled) if cells.fits(spelled, cells.name) else spelled
    if label := next(filter(None, map(label_set.find, (spelled, number, spelled.removeprefix("'")))), None):
        return [label.name]
    if label_key(spelled).strip("()") == NO_LABEL.strip("()"):
        return [NO_LABEL]
    if cells.is_missing(spelled):
        return []
    if len(parts := re.split(_SEPARATOR, spelled)) > 1:
        return [name for part in parts for name in _names(part, label_set, place)]
    nearest = label_set.nearest(spelled)
    raise TruegainError(
        f'{place}: "{spelled:.60}" is not one of {", ".join(label_set.names)}. '
        + (f'Did you mean "{nearest}"? ' if nearest else "")
        + "Correct or empty the cell, or list a new class in the label set that --labels names."
    )
