"""Finding each field of the contract among a sheet's columns."""

import re
from array import array
from collections.abc import Sequence

from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.labels import label_key
from truegain.core.reading import cells, names
from truegain.core.reading.layout import Layout, Source, fits, from_cell, from_cells, text_of
from truegain.core.reading.options import Options
from truegain.core.reading.presets import preset_layout
from truegain.core.reading.sheet import Ambiguous, Sheet, quoted
from truegain.core.reading.targets import find_target, last_resort, named_target

_TARGETS = ("label", "labels", "votes")
_TARGET_FIELDS = (*_TARGETS, "coders")


def find_layout(sheet: Sheet, options: Options, *, seek_labels: bool) -> Layout:
    """Each field's source: what an option names, else the preset's, else what the columns show.

    In JSON, a key that is a field's name is that field, and needs no source.
    """
    native = Row.model_fields.keys() & sheet.columns if sheet.is_json else set()
    layout = preset_layout(options.preset, sheet) if options.preset else {}
    if (target := named_target(sheet, options)) is not None:
        layout = {field: source for field, source in layout.items() if field not in _TARGET_FIELDS} | target
    layout |= _named_fields(sheet, options)
    if "text" in native and not layout and not seek_labels:
        return {}
    if "text" not in {*layout, *native}:
        layout["text"] = text_of(_text_column(sheet))

    def free() -> list[str]:
        used = {column for source in layout.values() for column in source.columns}
        return [column for column in sheet.columns if column not in used and column not in native]

    found = _plain_fields(sheet, free()) | _predictions(sheet, free(), options.label_separator)
    layout = {field: source for field, source in found.items() if field not in native} | layout
    if target is None and not options.preset and native.isdisjoint(_TARGETS):
        ignored = {*_row_numbers(sheet), *sheet.named(*Row.model_fields)}
        spare = [column for column in free() if column not in ignored and sheet.sample(column)]
        try:
            layout |= find_target(sheet, [c for c in free() if c not in ignored], options.label_separator)
        except Ambiguous:
            if seek_labels:
                raise
        if seek_labels and spare and {*layout, *native}.isdisjoint([*_TARGETS, "prediction"]):
            layout |= last_resort(sheet, spare, options.label_separator)
    return layout


def kept_columns(sheet: Sheet, layout: Layout, options: Options) -> dict[str, str | None]:
    """The columns that do not pass through as they are, each with its new name, or None."""
    used = {column for source in layout.values() for column in source.columns}
    taken = set(layout) if sheet.is_json else set(Row.model_fields)
    if options.unlabelled or not taken.isdisjoint(_TARGETS):
        taken.update(_TARGET_FIELDS)
    kept: dict[str, str | None] = dict.fromkeys([*used, *_row_numbers(sheet)])
    if "label" in layout and ("prediction" in layout or sheet.named("prediction")):
        # Beside predictions, a column such as "target" may be one to group the results by.
        for column in set(layout["label"].columns) & set(sheet.named(*names.LIKELY_LABEL)):
            del kept[column]
    for column in sheet.columns:
        if column in taken and column not in used:
            name = f"own_{column}"
            while name in sheet.columns:
                name = f"own_{name}"
            kept[column] = name
            if column in ("group", "weight") and column not in layout:
                notice(
                    f'{sheet.path}: the column "{column}" has no effect, and is kept as "{name}". '
                    f"To use it, run `corpus import --{column}-column {column}`."
                )
    return kept


def _row_numbers(sheet: Sheet) -> list[str]:
    """The index columns that R and pandas add."""
    named = [] if sheet.is_json else sheet.named(*names.ROW_NUMBER)
    samples = {column: [str(cell) for cell in sheet.sample(column)] for column in named}
    return [
        column
        for column, values in samples.items()
        if (column == sheet.columns[0] or len(column) > 1)
        and len(set(filter(str.isdigit, values))) == len(sheet.head)
    ]


def _named_fields(sheet: Sheet, options: Options) -> Layout:
    given = [
        ("id", options.id_column, cells.name),
        ("split", options.split_column, cells.split),
        ("group", options.group_column, cells.name),
        ("weight", options.weight_column, cells.number),
    ]
    layout = {field: from_cell(sheet.column(name), parse) for field, name, parse in given if name}
    if options.ungrouped:
        if options.group_column:
            raise TruegainError("Give one of --group-column and --ungrouped.")
        layout["group"] = Source([], lambda _: "")
    if options.text_column:
        layout["text"] = text_of(sheet.column(options.text_column))
    return layout


def _text_column(sheet: Sheet) -> str:
    # "Satz" may number the sentences, and "Kommentar" may be a coder's note beside them.
    found = [column for column in sheet.named(*names.TEXT) if not fits(sheet, column, cells.number)]
    if len(found) == 1:
        return found[0]
    if not found:
        worded = (column for column in sheet.columns if not names.PROBABILITY.fullmatch(column))
        longest = max(worded, key=lambda column: sum(len(str(c)) for c in sheet.sample(column)), default="")
        labels = sheet.named(*names.LABEL, *names.LIKELY_LABEL)
        prose = [c for c in sheet.columns if c not in labels and _is_prose(sheet, c)]
        if sheet.named(*names.LIKELY_TEXT) == [longest] or (labels and prose == [longest]):
            return longest
        if prose == [longest] and not sheet.is_json and _has_titles(sheet, longest):
            notice(f'{sheet.path}: taking the column "{longest}" as the text.')
            return longest
    option = "--text-column NAME" + (
        "" if sheet.is_json else "`, or for a file with no header `corpus import --header NAMES"
    )
    raise Ambiguous(sheet.path, f"the text may be in any of {quoted(found or sheet.columns)}", option)


def _is_prose(sheet: Sheet, column: str) -> bool:
    """Whether most rows have several words there, as a column of occasional notes has not."""
    sample = sheet.sample(column)
    return 2 * sum(isinstance(cell, str) and len(cell.split()) > 2 for cell in sample) > len(sheet.head)


def _has_titles(sheet: Sheet, text: str) -> bool:
    """Whether the first line cannot well be the first row of a file with no header."""
    like_a_row = (column.isdigit() or column in map(str, sheet.sample(column)) for column in sheet.columns)
    return bool(re.fullmatch(r"\w+( \w+)?", text)) and not any(like_a_row)


def _plain_fields(sheet: Sheet, free: Sequence[str]) -> Layout:
    """A column named like a field is that field only if it holds that field's values."""
    layout = {}
    for column in filter(free.__contains__, sheet.named("id", "split", "origin", "provenance")):
        field = label_key(column)
        values = {str(cell).strip().lower() for cell in sheet.sample(column) if not cells.is_missing(cell)}
        if field == "split" and not (values and values.isdisjoint(cells.SPLIT_NAMES)):
            layout[field] = from_cell(column, cells.split)
        elif field == "origin" and ("synthetic" in values or values.issubset(cells.ORIGIN_NAMES)):
            layout[field] = from_cell(column, cells.origin)
        elif field == "provenance" and all(value.startswith("{") for value in values):
            layout[field] = from_cell(column, cells.structure)
        elif field == "id" and _is_unique(sheet, column):
            layout[field] = from_cell(column, cells.name)
    likely = [column for column in sheet.named(*names.LIKELY_SPLIT) if column in free and not sheet.is_json]
    for column in likely:
        if fits(sheet, column, cells.split):
            layout.setdefault("split", from_cell(column, cells.split))
    return layout


def _is_unique(sheet: Sheet, column: str) -> bool:
    """Whether no value repeats in the whole file. Hashes keep this at eight bytes a row."""
    import numpy as np

    found = (record.get(column) for _, record in sheet.records())
    hashes = np.frombuffer(
        array("q", (hash(str(c).strip()) for c in found if not cells.is_missing(c))), np.int64
    )
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _predictions(sheet: Sheet, free: Sequence[str], separator: str | None) -> Layout:
    layout = {}
    named = [c for c in sheet.named("prediction") or sheet.named(*names.PREDICTION) if c in free]
    if len(named) == 1:
        several = separator or any(cells.is_structure(cell, list) for cell in sheet.sample(named[0]))
        parse = (lambda cell: cells.names(cell, separator)) if several else cells.name
        layout["prediction"] = from_cell(named[0], parse)
    for field in ("model_split", "synthetic_check"):
        if field in free:
            layout[field] = from_cell(field, cells.name)
    for column in sheet.named("probabilities"):
        if all(cells.is_structure(cell, dict) for cell in sheet.sample(column)):
            return layout | {"probabilities": from_cell(column, cells.structure)}
    prefixed = {
        match[1]: column
        for column in free
        if (match := names.PROBABILITY.fullmatch(column)) and _has_numbers(sheet, column)
    }
    if named and len(prefixed) > 1:
        layout["probabilities"] = from_cells(prefixed, cells.number)
    return layout


def _has_numbers(sheet: Sheet, column: str) -> bool:
    """Whether some cell is a number. One that is none is then an error, and does not hide the column."""
    return any(not cells.is_missing(c) and cells.all_fit(cells.number, [c]) for c in sheet.sample(column))
