"""Predictions as CSV, for those who go on in a spreadsheet, R or Stata."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from truegain.core.files import atomic_path
from truegain.core.report.blocks import Table
from truegain.core.report.formats import to_csv

_ROWS_AT_ONCE = 1000


def write_csv(source: Path, out: Path, fields: Sequence[str] = ()) -> None:
    """Write a JSONL file of predictions as CSV, with a column `p_LABEL` for each probability.

    `fields` are the columns of the file that was labelled. They keep their order, and stay if they are empty.
    """
    given = [field for field in fields if field != "probabilities"]
    columns = list(dict.fromkeys(chain(given, chain.from_iterable(_records(source)))))
    columns.sort(key=lambda column: column == "prediction" or column.startswith("p_"))
    header = to_csv(Table("", columns, []))
    rows = ([cells.get(column) for column in columns] for cells in _records(source))
    # Without the byte order mark, Excel would misread every umlaut.
    with atomic_path(out) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(header)
        while chunk := list(islice(rows, _ROWS_AT_ONCE)):
            file.write(to_csv(Table("", columns, chunk)).removeprefix(header))


def _records(source: Path) -> Iterator[dict[str, Any]]:
    with source.open("rb") as file:
        for line in file:
            fields = json.loads(line)
            for label, probability in fields.pop("probabilities").items():
                if (column := f"p_{label}") in fields:
                    fields[f"own_{column}"] = fields.pop(column)
                fields[column] = probability
            yield {
                name: json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
                for name, value in fields.items()
            }
