"""The one exception that commands show as a message, with no traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class TruegainError(Exception):
    """Something the user can mend. The message gives the place, the value and the remedy."""


def explain(error: "ValidationError") -> str:
    """Pydantic's first complaint as one clause."""
    first = error.errors()[0]
    field = ".".join(part for part in map(str, first["loc"]) if not part.startswith("constrained-"))
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        return f'the field "{field}" is missing'
    return f'"{field}" is {first["input"]!r:.60}: {message}' if field else message
