import time

import pandas as pd
import pytest

from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data


def times(*cells, **options):
    frame = pd.DataFrame({"user": "ann", "item": range(len(cells)), "time": list(cells)})
    return [str(at) for at in load_data(frame, **options).events.sort_values("item")["timestamp"]]


@pytest.fixture(autouse=True)
def far_from_utc(monkeypatch):
    monkeypatch.setenv("TZ", "EST5")
    getattr(time, "tzset", lambda: None)()
    yield
    monkeypatch.undo()
    getattr(time, "tzset", lambda: None)()


CHRISTMAS = [
    *("1640442600", "1640442600000", "1640442600000000000", "1640442600.0", "20211225143000"),
    *("2021-12-25T15:30:00+01:00", "2021-12-25 14:30", "2021-12-25T14:30:00Z", "2021-12-25 14:30:00 UTC"),
    *("25/12/2021 14:30", "12/25/2021 2:30 PM", "25.12.21 14:30", "2021/12/25 14:30:00"),
    *("25 Dec 2021 14:30", "December 25, 2021 2:30 pm", "Sat Dec 25 2021 15:30:00 GMT+0100 (CET)"),
]


@pytest.mark.parametrize(
    "cell",
    [*CHRISTMAS, 1640442600, "44555.604166667", pd.Timestamp("2021-12-25 23:30", tz="Asia/Tokyo")],
    ids=str,
)
def test_every_spelling_gives_the_same_instant(cell):
    assert times(cell) == ["2021-12-25 14:30:00"]


def test_spellings_may_be_mixed_in_one_column():
    cells = [cell for cell in CHRISTMAS if cell not in ("12/25/2021 2:30 PM", "20211225143000")]
    assert set(times(*cells)) == {"2021-12-25 14:30:00"}


def test_a_time_with_no_zone_does_not_borrow_its_neighbours():
    assert times("2021-12-25T15:30+01:00", "2021-12-25T14:30") == ["2021-12-25 14:30:00"] * 2


@pytest.mark.parametrize("cell", ["3 Jan 2021", "03-Jan-21", "Jan 3, 2021", "20210103", "2021-1-3"])
def test_a_date_alone_is_midnight(cell):
    assert times(cell) == ["2021-01-03 00:00:00"]


def test_an_ambiguous_date_is_asked_about():
    with pytest.raises(HeedError, match=r"row 2, column 'time': '03/04/2021'.*--day-first or --month-first"):
        times("01/01/2021", "03/04/2021")
    assert times("03/04/2021", day_first=True) == ["2021-04-03 00:00:00"]
    assert times("03/04/2021", day_first=False) == ["2021-03-04 00:00:00"]


@pytest.mark.parametrize("cell", ["Sat 03/04/2021", "03/04/2021,14:30", "on 03/04/2021", "٠٣/٠٤/٢٠٢١"])
def test_the_order_is_never_guessed_whatever_surrounds_the_date(cell):
    with pytest.raises(HeedError, match="row 1"):
        times(cell)


def test_one_plain_date_settles_the_order_of_the_rest():
    assert times("03/04/2021", "25/12/2021")[0] == "2021-04-03 00:00:00"
    assert times("03/04/2021 1:00 PM", "12/25/2021 1:00 PM")[0] == "2021-03-04 13:00:00"


def test_dates_in_both_orders_are_refused():
    with pytest.raises(HeedError, match="'12/25/2021' cannot be read day first"):
        times("25/12/2021", "12/25/2021")


def test_neighbouring_seconds_stay_apart():
    assert times("1700000001", "1700000002") == ["2023-11-14 22:13:21", "2023-11-14 22:13:22"]


@pytest.mark.parametrize(
    "cell", ["soon", "now", "14:30", "3 Jan", "2021-02-30", "2021-25-12", "7", "1e30", "2021-12-25 14:30 EST"]
)
def test_what_is_not_a_whole_time_is_refused_with_its_row(cell):
    with pytest.raises(HeedError, match="row 2, column 'time'"):
        times("2021-01-03", cell)


def test_small_numbers_give_the_order_and_a_warning(write, pairs):
    data = load_data(write("user,item,time\nann,a,10\nann,b,9\n"))
    assert pairs(data) == [("ann", "b"), ("ann", "a")]
    assert "too small to be dates" in data.report.warnings[0]
