import pytest

from truegain.core.errors import TruegainError
from truegain.evalkit.inputs.dates import periods


@pytest.mark.parametrize(
    "date",
    [
        "2021-03-05",
        "2021-03-05T23:10:00+01:00",
        "2021-03-05 00:00:00",
        "2021/3/5",
        "2021-03",
        "20210305",
        "2021年3月5日",
        "5.3.2021",
        "05.03.2021 14:00",
        "25/03/2021",
        "3/25/2021",
        "03/2021",
        "5. März 2021",
        "March 5, 2021",
        "Fri Mar 05 20:19:24 +1000 2021",
    ],
)
def test_dates_as_people_write_them(date):
    assert periods([date], "month", "") == {date: "2021-03"}
    assert periods([date], "year", "") == {date: "2021"}


def test_the_other_dates_tell_whether_the_day_comes_first():
    assert periods(["05/03/2021", "25/03/2021"], "month", "")["05/03/2021"] == "2021-03"
    assert periods(["05/03/2021", "03/25/2021"], "month", "")["05/03/2021"] == "2021-05"
    assert periods(["05/03/2021"], "year", "") == {"05/03/2021": "2021"}
    with pytest.raises(TruegainError, match="whether the day or the month comes first"):
        periods(["05/03/2021"], "month", "")


@pytest.mark.parametrize("date", ["2021", "44260", "soon", "2021-13-01", "05.03.21"])
def test_what_has_no_certain_month_is_refused(date):
    with pytest.raises(TruegainError, match=f'"{date}" is no date with a month'):
        periods([date], "month", "f.csv")
