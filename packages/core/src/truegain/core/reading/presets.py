"""The layouts of four published corpora."""

import re
from pathlib import Path
from typing import Any

from truegain.core.contract import derived_id
from truegain.core.errors import TruegainError
from truegain.core.reading import cells
from truegain.core.reading.layout import Dropped, Layout, Source, fits, from_cell, text_of
from truegain.core.reading.lines import open_bytes
from truegain.core.reading.options import Preset
from truegain.core.reading.sheet import Record, Sheet
from truegain.core.reading.targets import ticked, vote_counts

GOEMOTIONS_HEADER = ("text", "labels", "id")

_WIDMANN_EMOTIONS = ("anger", "fear", "disgust", "sadness", "joy", "enthusiasm", "pride", "hope")
_WIDMANN_VOTES = {name: f"h_{name}" for name in _WIDMANN_EMOTIONS} | {"no emotion": "h_none"}
_WIDMANN_CODERS = 5
_BRIGHTER_EMOTIONS = ("anger", "disgust", "fear", "joy", "sadness", "surprise")


def is_goemotions(path: Path) -> bool:
    """Whether a file starts as GoEmotions does: no header, but a text, label numbers and a comment's id."""
    if ".tsv" not in path.name.lower() or not path.is_file():
        return False
    with open_bytes(path) as file:
        return bool(re.fullmatch(rb"[^\t]+\t\d+(,\d+)*\t[a-z0-9]{7}\s*", file.readline(10_000)))


def recognise(sheet: Sheet) -> Preset | None:
    """The preset that a sheet's columns belong to. A file in the contract's form has none."""
    if sheet.named("label", "labels", "votes"):
        return None
    if all(map(sheet.named, ["text", *_WIDMANN_VOTES.values()])):
        return "widmann"
    if all(map(sheet.named, ["text", "target", "augmented_text"])):
        return "parrot"
    if all(map(sheet.named, ["id", "text", *_BRIGHTER_EMOTIONS])):
        ticks = [column for column in sheet.columns if fits(sheet, column, cells.tick)]
        return "brighter" if set(ticks) <= set(sheet.named(*_BRIGHTER_EMOTIONS)) else None
    return None


def preset_layout(preset: Preset, sheet: Sheet) -> Layout:
    layouts = {"widmann": _widmann, "brighter": _brighter, "goemotions": _goemotions, "parrot": _parrot}
    return {"text": text_of(sheet.column("text"))} | layouts[preset](sheet)


def _widmann(sheet: Sheet) -> Layout:
    counts = vote_counts({label: sheet.column(name) for label, name in _WIDMANN_VOTES.items()})

    def votes(record: Record) -> Any:
        if found := counts.read(record):
            return found
        raise Dropped('no vote but "cannot be coded"')

    return {
        "id": from_cell(sheet.column("TextID"), cells.name),
        "votes": Source(counts.columns, votes),
        "coders": Source([], lambda _: _WIDMANN_CODERS),
    }


def _brighter(sheet: Sheet) -> Layout:
    # Some of its languages lack an emotion.
    columns = sorted(sheet.named(*_BRIGHTER_EMOTIONS), key=str.lower)
    return {"labels": ticked(columns or [sheet.column("anger")])}


def _goemotions(sheet: Sheet) -> Layout:
    beside = [sheet.path.with_name(name) for name in ("labels.txt", "emotions.txt")]
    if (listing := next(filter(Path.exists, beside), None)) is None:
        raise TruegainError(f"{sheet.path} gives its labels as numbers. List their names in {beside[0]}.")
    names = {str(n): name for n, name in enumerate(listing.read_text(encoding="utf-8-sig").split())}

    def labels(cell: Any) -> list[str]:
        try:
            return [names[number] for number in cells.names(cell, ",")]
        except KeyError:
            raise ValueError(f"{listing} has the labels 0 to {len(names) - 1}") from None

    return {"labels": from_cell(sheet.column("labels"), labels)}


def _parrot(sheet: Sheet) -> Layout:
    layout = {"label": from_cell(sheet.column("target"), cells.name)}
    if not sheet.named("augmented_text"):
        return layout
    seed = text_of(sheet.column("text"))
    return layout | {
        "text": text_of(sheet.column("augmented_text")),
        "origin": Source([], lambda _: "synthetic"),
        "provenance": Source(seed.columns, lambda record: {"source": derived_id(str(seed.read(record)))}),
    }
