"""What all results are made of: numbers that carry their interval, and a way to become JSON."""

from dataclasses import fields
from typing import Any, Self

Interval = tuple[float, float]


class Estimate(float):
    """A number with its 95% interval."""

    interval: Interval

    def __new__(cls, value: float, interval: Interval) -> Self:
        self = super().__new__(cls, value)
        self.interval = interval
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[float, Interval]]:
        return type(self), (float(self), self.interval)


def count(rows: float) -> float:
    """A number of rows, as an int where it is whole. Votes and means over seeds can leave fractions."""
    return round(rows) if abs(rows - round(rows)) < 1e-6 else float(rows)


class Result:
    """A dataclass that can be written as JSON. Fields kept out of its repr are kept out of the JSON."""

    def to_dict(self: Any) -> dict[str, Any]:
        """Plain values. An estimate `x` gives the keys `x` and `x_interval`, both null if it is undefined."""
        data: dict[str, Any] = {}
        for field in fields(self):
            if field.repr:
                value = getattr(self, field.name)
                data[field.name] = _plain(value)
                if field.type in (Estimate, Estimate | None):
                    data[f"{field.name}_interval"] = None if value is None else list(value.interval)
        return data


def _plain(value: object) -> object:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return float(value) if isinstance(value, float) else value
