"""Opening a file by its kind."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic_core import from_json

from truegain.core.errors import TruegainError
from truegain.core.reading.delimited import read_delimited
from truegain.core.reading.lines import detect_encoding, open_text, read_lines
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import HEAD, Record, Sheet


def open_sheet(path: Path, options: Options) -> Sheet:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv", ".txt"):
        return read_delimited(path, options)
    encoding = options.encoding or detect_encoding(path)

    def records() -> Iterator[tuple[int, Record]]:
        if suffix == ".json":
            with open_text(path, encoding) as file:
                yield from enumerate(from_json(file.read()), 1)
            return
        for number, line in enumerate(read_lines(path, encoding), 1):
            try:
                if not line.isspace():
                    yield number, from_json(line)
            except ValueError as error:
                raise TruegainError(f"{path}, line {number}: this is not JSON ({error}).") from None

    columns = list({key: None for _, record in islice(records(), HEAD) for key in record})
    return Sheet(path, "line", columns, records, is_json=True)
