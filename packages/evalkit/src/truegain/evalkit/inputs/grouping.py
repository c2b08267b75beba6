"""Dividing rows by the values of their fields, such as party and year."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.labels import label_key

MAX_GROUPS = 10_000
_MISSING = "(missing)"


def group_rows(rows: Sequence[Row], by: Sequence[str], name: str) -> dict[tuple[str, ...], list[int]]:
    """The rows of each combination of values, in natural order."""
    columns = [_spelled_alike(_values(rows, field, name)) for field in by]
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for i in range(len(rows)):
        groups[tuple(column[i] for column in columns)].append(i)
    if len(groups) > MAX_GROUPS:
        raise TruegainError(
            f"{name}: {', '.join(by)} makes {len(groups):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Choose coarser fields for --by."
        )
    return dict(sorted(groups.items(), key=lambda item: [_natural(value) for value in item[0]]))


def _values(rows: Sequence[Row], field: str, name: str) -> list[object]:
    """Each row's value of a field that is named in any letter case."""
    further = sorted({key for row in rows for key in row.model_extra or {}})
    # A spreadsheet's column is read as "own_group" where its name is that of a field of the contract.
    wanted = label_key(field), label_key(f"own_{field}")
    names = [field] if field in further else [key for key in further if label_key(key) in wanted]
    values: list[object] = [None] * len(rows)
    if names:
        values = [(row.model_extra or {}).get(names[0]) for row in rows]
    elif field in Row.model_fields:
        values = [getattr(row, field) for row in rows]
    if all(value is None for value in values):
        listed = ", ".join(further) or "none"
        raise TruegainError(f'{name}: no row has the field "{field}". Its further fields are: {listed}.')
    return values


def _spelled_alike(values: Sequence[object]) -> list[str]:
    """The values as text. "SPD", "spd" and "SPD." get the commonest spelling, and 2019.0 is 2019."""
    texts = ["" if value is None else str(value) for value in values]
    usual: dict[str, str] = {}
    spelling = {}
    for text, _ in Counter(texts).most_common():
        tidy = re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(unicodedata.normalize("NFKC", text).split()))
        spelling[text] = usual.setdefault(tidy.casefold().removesuffix("."), tidy or _MISSING)
    return [spelling[text] for text in texts]


def _natural(value: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())
