"""JSON: a record a line, or one document."""

import io
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.reading import cells
from truegain.core.reading.encoding import (
    BLOCK_BYTES,
    MAX_LINE_LENGTH,
    detect_encoding,
    open_bytes,
    open_text,
    read_lines,
)
from truegain.core.reading.table import HEAD, FileTable, batched
from truegain.core.rows.frame import JSON, LINE, from_records, json_encode

# The parser's own limit.
MAX_NESTING = 200
# Each key is a column, which takes memory in the rows that lack it too.
MAX_KEYS = 5000


def read_json(path: Path, options: Options) -> dict[str, FileTable]:
    """The content decides, since Hugging Face writes lines to .json and people save lists as .jsonl."""
    encoding = options.encoding or detect_encoding(path)

    def lines(skipped: int = 0) -> Iterator[tuple[int, Any]]:
        for number, line in islice(enumerate(read_lines(path, encoding), 1), skipped, None):
            try:
                yield number, from_json(line, cache_strings="keys")
            except ValueError as error:
                if line.strip():
                    raise _not_json(f"{path}, line {number}", error, "line 1 ") from None

    def batches() -> Iterator[pl.DataFrame]:
        read = (yield from _uniform_blocks(path)) if encoding == "utf_8" else 0
        if read is not None:
            yield from json_table(path, "line", partial(lines, read)).batches()

    with open_text(path, encoding) as file:
        start = file.read(MAX_LINE_LENGTH // 100).lstrip("\ufeff \t\r\n")
        first, _, rest = start.replace("\r", "\n").partition("\n")
        closed = first.rstrip().endswith("}") and rest.strip()
        by_name = ".json" not in map(str.lower, path.suffixes) and first.strip() != "{"
        if not start.startswith("[") and (closed or by_name or not start):
            return {"": replace(json_table(path, "line", lines), batches=batches)}
    with open_text(path, encoding) as file:
        content = file.read().removeprefix("\ufeff")
    try:
        document = from_json(content, cache_strings="keys")
    except ValueError as error:
        raise _not_json(str(path), error) from None
    tables = _tables(document, join=options.sheet is None)
    return {name: _listed(path, rows) for name, rows in tables.items()}


def _uniform_blocks(path: Path) -> Generator[pl.DataFrame, None, int | None]:
    """Yield what polars can read without loss. Return how many lines that is, or None if it is all.

    polars is quicker, but bends values to one type a column. So it must be able to write the same bytes back.
    """
    read = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK_BYTES) + file.readline(MAX_LINE_LENGTH):
            try:
                frame, written = pl.read_ndjson(block, infer_schema_length=1), io.BytesIO()
                frame.write_ndjson(written)
            except pl.exceptions.PolarsError:
                return read
            if written.getvalue() != block or any(c.has_nulls() for c in frame) or frame.width > MAX_KEYS:
                return read
            others = (column for column in frame if column.dtype not in (pl.String, pl.Int64, pl.Float64))
            nested = (json_encode(column).cast(JSON) for column in others)
            yield frame.with_columns(nested).with_row_index(LINE, read + 1)
            read += len(frame)
    return None


def _not_json(place: str, error: ValueError, hidden: str = "") -> TruegainError:
    if "recursion limit" in str(error):
        return TruegainError(f"{place}: the limit for nesting is {MAX_NESTING} levels. Flatten the record.")
    return TruegainError(f"{place}: this is not JSON ({str(error).replace(hidden, '')}).")


def _tables(document: Any, *, join: bool) -> dict[str, list[Any]]:
    """The lists of records in a document, in the shapes that pandas, R and web services write."""
    if not isinstance(document, dict) or isinstance(document.get("text"), str):
        return {"": document if isinstance(document, list) else [document]}
    if isinstance(document.get("columns"), list) and _all(list, document.get("data")):
        return {"": [dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"]]}
    values = list(document.values())
    lists = {name: value for name, value in document.items() if _all(dict, value)}
    if lists and not any(
        _all(str, value) and len(value) == len(next(iter(lists.values()))) for value in values
    ):
        if join and len(lists) > 1 and all(name.lower() in cells.SPLIT_NAMES for name in lists):
            return {"": [{**row, "split": name} for name, rows in lists.items() for row in rows]}
        return lists
    if _all(list, values) and len(set(map(len, values))) == 1:
        return {"": [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]}
    if _all(dict, values):
        if "text" in values[0]:
            return {"": [{"id": key, **row} for key, row in document.items()]}
        keys = {key: None for column in values for key in column}
        return {"": [{name: column.get(key) for name, column in document.items()} for key in keys]}
    return {"": [document]}


def _all(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def _listed(path: Path, rows: list[Any]) -> FileTable:
    records = [{"text": text} for text in rows] if _all(str, rows) else rows
    return json_table(path, "row", lambda: enumerate(records, 1))


def json_table(path: Path, unit: str, numbered: Callable[[], Iterable[tuple[int, Any]]]) -> FileTable:
    """The table of numbered records. Its columns are the keys of the first ones."""

    def batches() -> Iterator[pl.DataFrame]:
        keys: set[str] = set()
        for batch in batched(numbered()):
            for number, record in batch:
                if not isinstance(record, dict):
                    raise table.error(number, 'a row is an object, such as {"text": "..."}')
                keys.update(record)
                if len(keys) > MAX_KEYS:
                    raise table.error(number, f"the limit is {MAX_KEYS:,} different keys. Nest the others")
            lines, records = zip(*batch, strict=True)
            yield pl.DataFrame({LINE: pl.Series(lines, dtype=pl.UInt32)} | from_records(records).to_dict())

    first = (record for _, record in islice(numbered(), HEAD) if isinstance(record, dict))
    table = FileTable(
        path, unit, list({key: None for record in first for key in record}), batches, is_json=True
    )
    return table
