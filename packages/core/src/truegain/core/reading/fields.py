"""Finding each field of the contract among a sheet's columns."""

import re
from array import array
from collections.abc import Sequence

from truegain.core.contract import Row
from truegain.core.labels import label_key
from truegain.core.reading import cells
from truegain.core.reading.layout import Layout, Source, fits, from_cell, from_cells, text_of
from truegain.core.reading.options import Options
from truegain.core.reading.presets import preset_layout
from truegain.core.reading.sheet import LIKELY_TEXT_NAMES, TEXT_NAMES, Sheet, quoted
from truegain.core.reading.targets import find_target, named_target

TARGETS = ("label", "labels", "votes", "coders")

_PREDICTION_NAMES = ("prediction", "predictions", "predicted", "predicted label", "pred", "y pred")
_PROBABILITY = re.compile(r"(?:p|prob|proba|probability|probabilities)[ _.:](.+)", re.IGNORECASE)


def find_layout(sheet: Sheet, options: Options) -> Layout:
    """Each field's source: what an option names, else the preset's, else what the columns show."""
    layout = preset_layout(options.preset, sheet) if options.preset else {}
    if (target := named_target(sheet, options)) is not None:
        layout = {field: source for field, source in layout.items() if field not in TARGETS} | target
    layout |= _named_fields(sheet, options)
    if "text" not in layout:
        layout["text"] = text_of(_text_column(sheet))
    layout = _plain_fields(sheet, _free(sheet, layout)) | layout
    layout |= _predictions(sheet, _free(sheet, layout), options.label_separator)
    if target is None and not options.preset:
        free = [column for column in _free(sheet, layout) if label_key(column) not in Row.model_fields]
        layout |= find_target(sheet, free, options.label_separator)
    return layout


def _free(sheet: Sheet, layout: Layout) -> list[str]:
    used = {column for source in layout.values() for column in source.columns}
    return [column for column in sheet.columns if column not in used]


def _named_fields(sheet: Sheet, options: Options) -> Layout:
    given = [
        ("id", options.id_column, cells.name),
        ("split", options.split_column, cells.split),
        ("group", options.group_column, cells.name),
        ("weight", options.weight_column, cells.number),
    ]
    layout = {field: from_cell(sheet.column(name), parse) for field, name, parse in given if name}
    if options.text_column:
        layout["text"] = text_of(sheet.column(options.text_column))
    return layout


def _text_column(sheet: Sheet) -> str:
    if sheet.is_json and "text" in sheet.columns:
        return "text"
    # "Satz" may number the sentences, and "Kommentar" may be a coder's note beside them.
    found = [column for column in sheet.named(*TEXT_NAMES) if not fits(sheet, column, cells.number)]
    if len(found) == 1:
        return found[0]
    longest = max(sheet.columns, key=lambda column: sum(len(str(cell)) for cell in sheet.sample(column)))
    if not found and sheet.named(*LIKELY_TEXT_NAMES) == [longest]:
        return longest
    raise sheet.ambiguity(f"the text may be in any of {quoted(found or sheet.columns)}", "--text-column NAME")


def _plain_fields(sheet: Sheet, free: Sequence[str]) -> Layout:
    """A column named like a field is that field only if it holds that field's values."""
    layout = {}
    for column in free:
        field = label_key(column)
        values = {str(cell).strip().lower() for cell in sheet.sample(column)}
        if field == "split" and not values.isdisjoint(cells.SPLIT_NAMES):
            layout[field] = from_cell(column, cells.split)
        elif field == "origin" and ("synthetic" in values or fits(sheet, column, cells.origin)):
            layout[field] = from_cell(column, cells.origin)
        elif field == "provenance" and all(value.startswith("{") for value in values):
            layout[field] = from_cell(column, cells.structure)
        elif field == "id" and _is_unique(sheet, source := from_cell(column, cells.name)):
            layout[field] = source
    return layout


def _is_unique(sheet: Sheet, source: Source) -> bool:
    """Whether no value repeats in the whole file. Hashes keep this at eight bytes a row."""
    import numpy as np

    column = source.columns[0]
    found = (record.get(column) for _, record in sheet.records())
    hashes = np.frombuffer(
        array("q", (hash(str(c).strip()) for c in found if not cells.is_missing(c))), np.int64
    )
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _predictions(sheet: Sheet, free: Sequence[str], separator: str | None) -> Layout:
    layout = {}
    named = [c for c in sheet.named("prediction") or sheet.named(*_PREDICTION_NAMES) if c in free]
    predicted: set[str] = set()
    if len(named) == 1:
        sample = sheet.sample(named[0])
        several = separator or any(cells.is_structure(cell, list) for cell in sample)
        parse = (lambda cell: cells.names(cell, separator)) if several else cells.name
        layout["prediction"] = from_cell(named[0], parse)
        predicted = {label_key(str(cell)) for cell in sample}
    for column in sheet.named("probabilities"):
        if all(cells.is_structure(cell, dict) for cell in sheet.sample(column)):
            return layout | {"probabilities": from_cell(column, cells.structure)}
    shares = [column for column in free if fits(sheet, column, cells.number)]
    prefixed = {match[1]: column for column in shares if (match := _PROBABILITY.fullmatch(column))}
    if predicted and len(prefixed) > 1:
        layout["probabilities"] = from_cells(prefixed, cells.number)
    return layout
