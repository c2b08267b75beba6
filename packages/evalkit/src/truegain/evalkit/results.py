"""What all results are made of: numbers that carry their interval, and a way to become JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, dataclass_transform

from truegain.core.report.blocks import IntervalCell, signed_bound

Interval = tuple[float, float]
ByClass = dict[int, Any]
"""One field of a result, for each class that has it by the class's column, and for all under `OVERALL`."""

OVERALL = -1


class Estimate(float):
    """A number with its 95% interval."""

    interval: Interval

    def __new__(cls, value: float, interval: Interval) -> Self:
        self = super().__new__(cls, value)
        self.interval = interval
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[float, Interval]]:
        return type(self), (float(self), self.interval)

    @property
    def in_words(self) -> str:
        """As a difference, with its sign."""
        return f"{self:+z.3f} (95% interval {' to '.join(map(signed_bound, self.interval))})"

    def cell(self, *, signed: bool = False) -> IntervalCell:
        """For a table. A difference is `signed`."""
        return IntervalCell(self, *self.interval, signed=signed)


def count(rows: float) -> float:
    """A number of rows, as an int where it is whole. Votes and means over seeds can leave fractions."""
    return round(rows) if abs(rows - round(rows)) < 1e-6 else float(rows)


def of_class(found: Mapping[str, ByClass], column: int) -> dict[str, Any]:
    """The fields that one class has, or with `OVERALL` those of all classes together."""
    return {name: values[column] for name, values in found.items() if column in values}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Result:
    """A subclass is a frozen dataclass that can be written as JSON, less the fields kept out of its repr."""

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        dataclass(cls, frozen=True, kw_only=kw_only)

    def to_dict(self: Any) -> dict[str, Any]:
        """Plain values. An estimate `x` gives the keys `x` and `x_interval`, both null if it is undefined."""
        data: dict[str, Any] = {}
        for each in fields(self):
            if each.repr:
                value = getattr(self, each.name)
                data[each.name] = _plain(value)
                if each.type in (Estimate, Estimate | None):
                    data[f"{each.name}_interval"] = None if value is None else list(value.interval)
        return data


def _plain(value: object) -> object:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return float(value) if isinstance(value, float) else value
