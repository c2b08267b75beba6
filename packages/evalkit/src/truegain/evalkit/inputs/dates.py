"""The year or month of dates, as spreadsheets and exports write them."""

import re
from collections.abc import Collection
from typing import Literal

from truegain.core.errors import TruegainError

Period = Literal["year", "month"]
PERIODS: tuple[Period, ...] = ("year", "month")

_YEAR = r"(?P<year>[12]\d{3})"
_YEAR_FIRST = re.compile(_YEAR + r"(?:[-/.年](?P<month>\d\d?)(?:[-/.月].*)?|\.0)?")
_COMPACT = re.compile(_YEAR + r"(?P<month>\d\d)[0-3]\d(?:\.0|T.*)?")
_YEAR_LAST = re.compile(r"(?:(\d\d?)([-/.]) ?)?(\d\d?)[-/.] ?" + _YEAR + r"(?:\D.*)?")
_MONTH_NAMES = "jan|jän feb mar|mär|mrz apr may|mai jun jul aug sep oct|okt nov dec|dez"
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES.split(), 1) for name in names.split("|")}
_NAMED_MONTH = re.compile(rf"\b({'|'.join(_MONTHS)}).*?(?<![-+\d]){_YEAR}\b", re.IGNORECASE)


def periods(dates: Collection[str], period: Period, place: str) -> dict[str, str]:
    """Each date as "2021" or "2021-03". Whether the day or the month comes first is told from all of them."""
    last = [found for date in dates if (found := _YEAR_LAST.fullmatch(date)) and found[1]]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in last)
    month_first = any(int(found[3]) > 12 for found in last)
    unclear = next((found[0] for found in last if int(found[1]) != int(found[3])), None)
    if period == "month" and unclear and day_first == month_first:
        raise TruegainError(
            f'{place}: the dates do not show whether the day or the month comes first in "{unclear}". '
            "Write them as 2021-03-31."
        )
    named = {}
    for date in dates:
        year, month = _parse(date, day_first)
        if not year or (period == "month" and not 1 <= month <= 12):
            raise TruegainError(f'{place}: "{date:.40}" is no date with a {period}. Write it as 2021-03-31.')
        named[date] = year if period == "year" else f"{year}-{month:02}"
    return named


def _parse(date: str, day_first: bool) -> tuple[str, int]:
    """The year and the month, or "" and 0 for what is not there."""
    if found := _YEAR_FIRST.fullmatch(date) or _COMPACT.fullmatch(date):
        return found["year"], int(found["month"] or 0)
    if found := _YEAR_LAST.fullmatch(date):
        return found["year"], int(found[3] if day_first or not found[1] else found[1])
    if found := _NAMED_MONTH.search(date):
        return found["year"], _MONTHS[found[1].lower()]
    return "", 0
