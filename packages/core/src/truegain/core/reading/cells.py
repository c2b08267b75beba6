"""Reading one cell as a label, a number or a structure. A cell that is none raises ValueError."""

import ast
import math
import re
from collections.abc import Callable, Collection
from typing import Any, get_args

from pydantic_core import from_json

from truegain.core.contract import Origin, Picked, Split

# How R, pandas and Excel write a missing value. These never apply to the text.
MISSING = {"", "NA", "<NA>", "NaN", "nan", "NULL", "N/A", "n/a", "#N/A", "#NV"}
_FORMULA_ERROR = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|BEZUG!|WERT!|ZAHL!)")
_TICKS = dict.fromkeys(["1", "x", "true", "yes", "wahr", "ja"], 1)
_TICKS |= dict.fromkeys(["0", "false", "no", "falsch", "nein"], 0)
_WHOLE = re.compile(r"(-?\d+)[.,]0")
_OTHER_SPELLING = re.compile(r"-?\d(\.\d+)?[Ee]\+0[0-3]|[０-９]+")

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


def is_missing(cell: Any, codes: Collection[str] = (), *, literal: bool = False) -> bool:
    """Whether a cell is empty or one of the user's `codes`, or, unless it is `literal`, a mark such as NA."""
    if isinstance(cell, (list, dict)):
        return False
    spelled = str(cell).strip()
    marked = spelled.removesuffix(".0") in codes or (spelled in MISSING and not literal)
    return cell is None or cell != cell or marked


def fits(cell: Any, parse: Callable[[Any], Any]) -> bool:
    try:
        parse(cell)
    except ValueError:
        return False
    return True


def whole(cell: Any) -> Any:
    """Excel, R and SPSS keep whole numbers as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def text(cell: Any) -> Any:
    """A text that was saved as a number or a date is a text too."""
    return cell if isinstance(cell, (list, dict)) else str(cell)


def name(cell: Any) -> str:
    """A label. The class 1 may be saved as 1.0, 1E+00 or a full-width digit."""
    if isinstance(cell, (list, dict)):
        raise ValueError("one name is needed")
    spelled = str(cell).strip()
    if _FORMULA_ERROR.fullmatch(spelled):
        raise ValueError("a formula failed; mend it in the spreadsheet")
    if _OTHER_SPELLING.fullmatch(spelled):
        spelled = str(float(spelled))
    return found[1] if (found := _WHOLE.fullmatch(spelled)) else spelled


def names(cell: Any, separator: str | None = None) -> list[str]:
    """Labels, from a list or from a cell that has `separator` between them."""
    if is_structure(cell, dict) and "choices" in (chosen := structure(cell)):  # Label Studio's form
        cell = chosen["choices"]
    parts = structure(cell) if is_structure(cell, list) else str(cell).split(separator or "\0")
    return [name(part) for part in parts if not is_missing(part)]


def number(cell: Any) -> Any:
    """A number, with a decimal point or a decimal comma."""
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("a number is needed")
    return whole(value)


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


def picked(cell: Any) -> str:
    if (key := str(cell).strip().lower()) not in get_args(Picked):
        raise ValueError("write rare, doubt, random or audit")
    return key


def is_structure(cell: Any, kind: type[list[Any] | dict[str, Any]]) -> bool:
    """Whether a cell is a list, or else a mapping, or looks like a printed one."""
    if not isinstance(cell, str):
        return isinstance(cell, kind)
    return cell.strip()[:1] + cell.strip()[-1:] == ("[]" if kind is list else "{}")


def is_list(cell: Any) -> bool:
    """Whether a cell holds a list of labels."""
    return is_structure(cell, list) or (is_structure(cell, dict) and "choices" in str(cell))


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


def provenance(cell: Any) -> Any:
    """A generator's settings may be null, and stay. Its list of examples may not."""
    kept = isinstance(cell, dict) and cell.get("examples", ()) is not None
    return cell if kept else structure(cell)


def _python_literal(cell: str) -> Any:
    # NumPy prints ['fear' 'joy'], which Python would read as one string.
    return ast.literal_eval(re.sub(r"'\s+'", "', '", cell.strip()))
