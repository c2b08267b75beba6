"""From a user's file to rows of the contract."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from truegain.core.contract import Row
from truegain.core.errors import TruegainError, explain


def iter_rows(path: Path) -> Iterator[Row]:
    """The rows of a file as they stand in it: no id is derived and no label is looked up."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    yield Row.model_validate_json(line)
                except ValidationError as error:
                    raise TruegainError(f"{path}, row {number}: {explain(error)}.") from None
