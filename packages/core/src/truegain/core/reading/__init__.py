"""From a user's file to rows of the contract."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.errors import TruegainError, explain
from truegain.core.reading.fields import find_layout
from truegain.core.reading.formats import open_sheet
from truegain.core.reading.layout import Dropped
from truegain.core.reading.options import Options
from truegain.core.reading.presets import GOEMOTIONS_HEADER, is_goemotions, recognise

__all__ = ["Options", "iter_rows"]


def iter_rows(path: Path, options: Options | None = None) -> Iterator[Row]:
    """The rows of a file as they stand in it: no id is derived and no label is looked up."""
    options = options or Options()
    if options.preset == "goemotions" or is_goemotions(path):
        options = replace(options, preset="goemotions", header=GOEMOTIONS_HEADER)
    sheet = open_sheet(path, options)
    if not sheet.head:
        return
    options = replace(options, preset=options.preset or recognise(sheet))
    plain = sheet.is_json and options == Options() and "target" not in sheet.columns
    layout = {} if plain else find_layout(sheet, options)
    used = {column for source in layout.values() for column in source.columns}
    dropped: Counter[str] = Counter()
    for number, record in sheet.records():
        try:
            if layout:
                own = {
                    f"own_{c}" if c in Row.model_fields else c: v for c, v in record.items() if c not in used
                }
                record = {
                    f: v for f, source in layout.items() if (v := source.read(record)) is not None
                } | own
            yield Row.model_validate(record)
        except Dropped as reason:
            dropped[str(reason)] += 1
        except ValueError as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise TruegainError(f"{sheet.place(number)}: {problem}.") from None
    for why, count in dropped.items():
        notice(f"{path}: left out {count:,} with {why}.")
