"""Reading one cell as a label, a number or a structure. A cell that is none raises ValueError."""

import ast
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic_core import from_json

from truegain.core.contract import Origin, Split

# How R, pandas and Excel write a missing value. These never apply to the text.
_MISSING = {"", "NA", "<NA>", "NaN", "nan", "NULL", "N/A", "n/a", "#N/A", "#NV"}
_FORMULA_ERROR = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|BEZUG!|WERT!|ZAHL!)")
_TICKS = dict.fromkeys(["1", "x", "true", "yes", "wahr", "ja"], 1)
_TICKS |= dict.fromkeys(["0", "false", "no", "falsch", "nein"], 0)
_WHOLE = re.compile(r"(-?\d+)[.,]0")

SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "development": "validation",
    "validierung": "validation",
    "test": "test",
    "testing": "test",
}
ORIGIN_NAMES: dict[str, Origin] = {"original": "original", "human": "original", "synthetic": "synthetic"}


def is_missing(cell: Any) -> bool:
    return cell is None or str(cell).strip() in _MISSING


def all_fit(parse: Callable[[Any], Any], column: Iterable[Any]) -> bool:
    """Whether `parse` can read each cell that has a value."""
    try:
        for cell in column:
            if not is_missing(cell):
                parse(cell)
    except ValueError:
        return False
    return True


def name(cell: Any) -> str:
    """A label. Where a column has gaps, pandas saves the class 1 as 1.0."""
    if isinstance(cell, (list, dict)):
        raise ValueError("one name is needed")
    spelled = str(cell).strip()
    if _FORMULA_ERROR.fullmatch(spelled):
        raise ValueError("a formula failed; mend it in the spreadsheet")
    return whole[1] if (whole := _WHOLE.fullmatch(spelled)) else spelled


def names(cell: Any, separator: str | None = None) -> list[str]:
    """Labels, from a list or from a cell that has `separator` between them."""
    parts = structure(cell) if is_structure(cell, list) else str(cell).split(separator or "\0")
    return [name(part) for part in parts if not is_missing(part)]


def number(cell: Any) -> float:
    """A number, with a decimal point or a decimal comma."""
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("a number is needed")
    return int(value) if value.is_integer() else value


def tick(cell: Any) -> bool:
    """Whether a cell says that its column's label applies."""
    spelled = str(cell).strip().lower()
    value = _TICKS[spelled] if spelled in _TICKS else number(cell)
    if value not in (0, 1):
        raise ValueError("0 or 1 is needed; for counts of votes, use `corpus import --vote-column`")
    return bool(value)


def split(cell: Any) -> Split:
    if (key := str(cell).strip().lower()) not in SPLIT_NAMES:
        raise ValueError("write train, validation or test")
    return SPLIT_NAMES[key]


def origin(cell: Any) -> Origin:
    if (key := str(cell).strip().lower()) not in ORIGIN_NAMES:
        raise ValueError("write original or synthetic")
    return ORIGIN_NAMES[key]


def is_structure(cell: Any, kind: type[list[Any] | dict[str, Any]]) -> bool:
    """Whether a cell is a list, or else a mapping, or looks like a printed one."""
    if not isinstance(cell, str):
        return isinstance(cell, kind)
    return cell.strip()[:1] + cell.strip()[-1:] == ("[]" if kind is list else "{}")


def structure(cell: Any) -> Any:
    """A list or mapping: itself, or as JSON or Python prints it. Parquet pads mappings with nulls."""
    if isinstance(cell, str):
        try:
            cell = from_json(cell) if '"' in cell[:3] or "'" not in cell else _python_literal(cell)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            raise ValueError("a JSON list or object is needed") from None
    return (
        {key: value for key, value in cell.items() if value is not None} if isinstance(cell, dict) else cell
    )


def _python_literal(cell: str) -> Any:
    # NumPy prints ['fear' 'joy'], which Python would read as one string.
    return ast.literal_eval(re.sub(r"'\s+'", "', '", cell.strip()))
