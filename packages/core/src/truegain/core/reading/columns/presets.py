"""The layouts of four published corpora, and recognising these and the exports of annotation tools."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from truegain.core.contract import derived_id
from truegain.core.errors import TruegainError
from truegain.core.file_options import Preset
from truegain.core.reading import cells
from truegain.core.reading.columns import annotation_tools
from truegain.core.reading.columns.sources import Source, constant, text_of
from truegain.core.reading.columns.targets import ticked, vote_counts
from truegain.core.reading.encoding import open_bytes
from truegain.core.reading.table import FileTable

GOEMOTIONS_HEADER = ["text", "labels", "id"]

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


def recognise(table: FileTable) -> Preset | None:
    """The preset that a table's columns belong to. A file in the contract's form has none."""
    if annotation_tools.is_prodigy(table):
        return "prodigy"
    if table.named("labels", "votes"):
        return None
    if annotation_tools.is_doccano(table):
        return "doccano"
    if table.named("label"):
        return None
    if all(map(table.named, ["text", *_WIDMANN_VOTES.values()])):
        return "widmann"
    if all(map(table.named, ["text", "target", "augmented_text"])):
        return "parrot"
    if all(map(table.named, ["id", "text", *_BRIGHTER_EMOTIONS])):
        ticks = [column for column in table.columns if table.fits(column, cells.tick)]
        return "brighter" if set(ticks) <= set(table.named(*_BRIGHTER_EMOTIONS)) else None
    return None


def preset_sources(preset: Preset | None, table: FileTable) -> dict[str, Source]:
    """The fields that a preset gives. Label Studio and Qualtrics give ordinary tables, once opened."""
    sources = _SOURCES.get(preset or "")
    return sources(table) if sources else {}


def _widmann(table: FileTable) -> dict[str, Source]:
    votes = vote_counts({table.column(name): label for label, name in _WIDMANN_VOTES.items()})
    return {
        "id": Source([table.column("TextID")]),
        "votes": replace(votes, required='no vote but "cannot be coded"'),
        "coders": constant(_WIDMANN_CODERS),
    }


def _brighter(table: FileTable) -> dict[str, Source]:
    # Some of its languages lack an emotion.
    columns = sorted(table.named(*_BRIGHTER_EMOTIONS), key=str.lower)
    return {"labels": ticked(columns or [table.column("anger")])}


def _goemotions(table: FileTable) -> dict[str, Source]:
    beside = [table.path.with_name(name) for name in ("labels.txt", "emotions.txt")]
    if (listing := next(filter(Path.exists, beside), None)) is None:
        raise TruegainError(f"{table.path} gives its labels as numbers. List their names in {beside[0]}.")
    names = {str(n): name for n, name in enumerate(listing.read_text(encoding="utf-8-sig").split())}

    def labels(cell: Any) -> list[str]:
        try:
            return [names[number] for number in cells.names(cell, ",")]
        except KeyError:
            raise ValueError(f"{listing} has the labels 0 to {len(names) - 1}") from None

    return {"labels": Source([table.column("labels")], labels)}


def _parrot(table: FileTable) -> dict[str, Source]:
    sources = {"label": Source([table.column("target")])}
    if not table.named("augmented_text"):
        return sources
    return sources | {
        "text": text_of(table.column("augmented_text")),
        "origin": constant("synthetic"),
        "provenance": Source(
            [table.column("text")], lambda seed: {"source": derived_id(str(seed))}, literal=True
        ),
    }


_SOURCES = {
    "widmann": _widmann,
    "brighter": _brighter,
    "goemotions": _goemotions,
    "parrot": _parrot,
    "doccano": annotation_tools.doccano,
    "prodigy": annotation_tools.prodigy,
}
