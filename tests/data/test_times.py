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


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2021年12月25日 14:30",
            "2021年12月25日 下午2:30",
            "2021/12/25 下午 02:30:00",
            "2021年12月25日 星期六 14时30分",
        ),
        *("2021年12月25日(土) 午後2時30分00秒", "令和3年12月25日 14:30", "２０２１年１２月２５日　１４：３０"),
        *(
            "2021. 12. 25. 오후 2:30:00",
            "2021년 12월 25일 토요일 오후 2시 30분",
            "2021-12-25 오후 2:30",
            "2021. 12. 25. 14:30",
        ),
        *("202112251430", "20211225143000.0", "20211225143000000", "20211225143000.000"),
    ],
)
def test_eastern_dates_and_calendar_digits_are_read_and_noticed_under_any_header(cell):
    data = load_data(pd.DataFrame({"user": ["u"], "item": ["a"], "when": [cell]}))
    assert data.report.start == "2021-12-25T14:30:00+00:00"


@pytest.mark.parametrize(
    "cell, time",
    [
        ("2023101408", "2023-10-14 08:00:00"),
        ("20231014.0", "2023-10-14 00:00:00"),
        ("231014", "2023-10-14 00:00:00"),
        ("2310140830", "2023-10-14 08:30:00"),
        ("231014083000", "2023-10-14 08:30:00"),
        ("14102023", "2023-10-14 00:00:00"),
        ("202310", "2023-10-01 00:00:00"),
        ("20231014080000250", "2023-10-14 08:00:00.250000"),
        ("2023年10月14日 上午12:05", "2023-10-14 00:05:00"),
        ("2023年10月14日 午後0:05", "2023-10-14 12:05:00"),
    ],
)
def test_shorter_digits_and_the_hours_round_noon_and_midnight(cell, time):
    assert times(cell) == [time]


@pytest.mark.parametrize("real", ["1640442600", "2021-12-25 14:30", "20211225143000"])
def test_what_stands_for_no_time_is_skipped(real):
    nothing = [
        "0",
        "-1",
        "0.0",
        "0000-00-00 00:00:00",
        "0001-01-01T00:00:00Z",
        "1970-01-01",
        "1900-01-01",
        "9999-12-31",
    ]
    assert times(*nothing, real) == ["2021-12-25 14:30:00"]


def test_zero_is_a_time_among_small_numbers():
    assert len(times("0", "1", "2")) == 3


@pytest.mark.parametrize(
    "headers, day, clocks",
    [
        ("order_date order_time", "2023-10-14", "14:30:00,9:00:00"),
        ("Date Local", "14/10/2023", "2:30 PM,9 am"),
        ("Datum Uhrzeit", "14.10.2023", "1430,900"),
        ("date time", "20231014", "143000,90000"),
        ("date time", "45213", "0.604166667,0.375"),
        ("日期 时间", "2023年10月14日", "下午2:30,上午9:00"),
        ("date time", pd.Timestamp("2023-10-14"), "1899-12-30 14:30:00,1899-12-30 09:00:00"),
    ],
)
def test_a_column_of_days_and_one_of_times_are_read_together(headers, day, clocks):
    rows = pd.DataFrame(dict(zip(headers.split(), (day, clocks.split(",")), strict=True)))
    data = load_data(rows.assign(user="u", item=["late", "early"]))
    assert list(data.events["timestamp"].astype("str")) == ["2023-10-14 09:00:00", "2023-10-14 14:30:00"]


def test_a_duration_is_no_time_of_day_and_any_column_can_be_made_one():
    rows = pd.DataFrame(
        {"user": ["u"], "item": "a", "date": "2023-10-14", "watch_time": "00:03:45", "response_time": 120, "h": 9}
    )
    assert load_data(rows).report.start[11:19] == "00:00:00"
    assert load_data(rows, columns={"time_of_day": "h"}).report.start[11:19] == "09:00:00"


def test_times_that_are_centuries_and_microseconds_apart_are_put_in_order():
    cells = ["2199-01-01 00:00:00.000001", "1801-01-01 00:00:00.000000", "2199-01-01 00:00:00.000000"] * 300
    data = load_data(pd.DataFrame({"user": "u", "item": range(900), "time": cells}))
    assert list(data.events["item"]) == [*range(1, 900, 3), *range(2, 900, 3), *range(0, 900, 3)]
