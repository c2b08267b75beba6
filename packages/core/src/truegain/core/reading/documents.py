"""JSON: a record a line, or one document."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from truegain.core.errors import TruegainError
from truegain.core.reading import cells
from truegain.core.reading.lines import MAX_LINE_LENGTH, detect_encoding, open_text, read_lines
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import HEAD, Record, Sheet, choose_sheet

# The parser's own limit.
MAX_NESTING = 200


def read_json(path: Path, options: Options) -> Sheet:
    """The content decides, since Hugging Face writes lines to .json and people save lists as .jsonl."""
    encoding = options.encoding or detect_encoding(path)

    def lines() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_lines(path, encoding), 1):
            try:
                yield number, from_json(line, cache_strings="keys")
            except ValueError as error:
                if line.strip():
                    raise _not_json(f"{path}, line {number}", error, "line 1 ") from None

    with open_text(path, encoding) as file:
        start = file.read(MAX_LINE_LENGTH // 100).lstrip("\ufeff \t\r\n")
        first, _, rest = start.replace("\r", "\n").partition("\n")
        closed = first.rstrip().endswith("}") and rest.strip()
        by_name = ".json" not in map(str.lower, path.suffixes) and first.strip() != "{"
        if not start.startswith("[") and (closed or by_name or not start):
            return _sheet(path, "line", lines)
    with open_text(path, encoding) as file:
        content = file.read().removeprefix("\ufeff")
    try:
        document = from_json(content, cache_strings="keys")
    except ValueError as error:
        raise _not_json(str(path), error) from None
    tables = _tables(document, join=options.sheet is None)
    return choose_sheet(path, {name: _listed(path, rows) for name, rows in tables.items()}, options)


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


def _listed(path: Path, rows: list[Any]) -> Sheet:
    records = [{"text": text} for text in rows] if _all(str, rows) else rows
    return _sheet(path, "row", lambda: enumerate(records, 1))


def _sheet(path: Path, unit: str, values: Callable[[], Iterator[tuple[int, Any]]]) -> Sheet:
    def records() -> Iterator[tuple[int, Record]]:
        for number, value in values():
            if not isinstance(value, dict):
                raise TruegainError(
                    f'{path}, {unit} {number}: a row is an object, such as {{"text": "..."}}.'
                )
            yield number, value

    columns = list({key: None for _, record in islice(records(), HEAD) for key in record})
    return Sheet(path, unit, columns, records, is_json=True)
