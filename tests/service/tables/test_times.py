import polars as pl
import pytest

from softassay.errors import InvalidInputError
from softassay.tables.formats import text as text_format
from softassay.tables.times.zones import LocalClock
from tests.service.tables.files import read, utc


def times(*cells, **options):
    return read("time;x\n" + "".join(f"{cell};1\n" for cell in cells), **options).data["time"]


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-14 18:05",
        "2025-03-14T18:05:00.000",
        "2025-03-14 18:05:00,000",
        "2025/3/14 18:05",
        "2025年3月14日 18:05",
        "20250314T18:05:00",
        "14.03.2025 18:05:00",
        "14/03/25 18:05",
        "3/14/2025 6:05:00 PM",
        "14-Mar-25 18:05:00",
        "14 March 2025, 6:05pm",
        "Mar 14, 2025 18:05",
        "2025-03-14T18:05:00Z",
        "2025-03-14 18:05:00 UTC",
        "2025-03-14T13:05:00-0500",
        "2025-03-14 19:05 CET",
        "2025-03-14 20:05 CEST",
        "45730.753472222",
        "1741975500",
        "1741975500000",
        "202503141805",
    ],
)
def test_times_as_systems_write_them(cell):
    assert times(cell) == [utc("2025-03-14 18:05")]


def test_an_offset_wins_over_the_zone():
    cells = ("2025-03-01T08:00+08:00", "2025-03-01 08:00")
    assert times(*cells, timezone="Europe/Berlin") == [utc("2025-03-01 00:00"), utc("2025-03-01 07:00")]


def test_formats_can_change_within_a_column():
    expected = [utc("2025-03-13 23:59:30"), utc("2025-03-14"), utc("2025-03-15"), None]
    assert times("13/03/2025 23:59:30", "14/03/25", "14/03/2025 24:00", "Bad") == expected


def test_ambiguous_dates_are_refused_until_the_order_is_given():
    dates = ("03/04/2025", "05/06/2025")
    with pytest.raises(InvalidInputError, match=r"line 2: '03/04/2025' may be .*date_order=dmy"):
        times(*dates)
    assert times(*dates, date_order="dmy") == [utc("2025-04-03"), utc("2025-06-05")]
    assert times(*dates, date_order="mdy") == [utc("2025-03-04"), utc("2025-05-06")]


@pytest.mark.parametrize(("last", "first"), [("13/06/2025", "2025-04-03"), ("06/13/2025", "2025-03-04")])
def test_one_day_above_twelve_settles_the_order(monkeypatch, last, first):
    monkeypatch.setattr(text_format, "BATCH_CELLS", 200)
    assert times(*["03/04/2025"] * 500, last)[0] == utc(first)


def test_dates_that_contradict_each_other_or_the_option_are_refused():
    with pytest.raises(InvalidInputError, match="mix two orders"):
        times("13/06/2025", "06/13/2025")
    with pytest.raises(InvalidInputError, match="line 2: '13/06/2025' is not a date in the order mdy"):
        times("13/06/2025", date_order="mdy")


def test_a_two_digit_year_that_may_come_first_is_not_guessed():
    with pytest.raises(InvalidInputError, match="date_order=ymd"):
        times("25-03-14", "25-03-15")
    assert times("25-03-14", date_order="ymd") == [utc("2025-03-14")]


def test_a_date_on_no_calendar_is_refused():
    with pytest.raises(InvalidInputError, match="line 3: '2025-02-30' is not a time"):
        times("2025-02-28", "2025-02-30")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("local", "expected"),
    [
        (["02:30", "02:59", "02:00", "02:30"], ["00:30", "00:59", "01:00", "01:30"]),
        (["01:00", "02:00", "02:00", "03:00"], ["23:00", "00:00", "01:00", "02:00"]),
    ],
)
def test_the_repeated_hour_keeps_every_row(local, expected, step):
    found = times(*(f"2025-10-26 {clock}" for clock in local[::step]), timezone="Europe/Berlin")
    assert [f"{time:%H:%M}" for time in found] == expected[::step]


def test_the_repeated_hour_can_span_batches(monkeypatch):
    monkeypatch.setattr(text_format, "BATCH_CELLS", 20)
    cells = [f"2025-10-26 02:{minute:02}" for minute in range(60)] * 2
    found = times(*cells, timezone="Europe/Berlin")
    assert [(time - utc("2025-10-26")).total_seconds() / 60 for time in found] == list(range(120))


def test_a_time_that_the_clocks_skipped_is_refused_and_an_offset_reads_it():
    with pytest.raises(InvalidInputError, match=r"line 2: 2025-03-30 02:30:00 does not exist.*timezone="):
        times("2025-03-30 02:30", timezone="Europe/Berlin")
    for offset in ("+01:00", " 01:00", "UTC+1"):
        assert times("2025-03-30 02:30", timezone=offset) == [utc("2025-03-30 01:30")]


def test_the_notes_name_the_zone():
    assert "read in Asia/Shanghai" in read("t,x\n2025-03-14 08:00,1\n", timezone="Asia/Shanghai").notes


def test_date_and_time_columns_are_joined_and_a_date_carries_down():
    result = read("Date,Time,x\n14.03.2025,08:00,1\n,09:00,2\n")
    assert result.data == {"Time": [utc("2025-03-14 08:00"), utc("2025-03-14 09:00")], "x": [1, 2]}


def test_sampling_that_ends_after_midnight_ends_on_the_next_day():
    result = read("Date,Sample,Start,End,Duration,dxn\n2025-03-14,A,22:00,04:00,06:00,0.1\n").data
    assert (result["Start"], result["End"]) == ([utc("2025-03-14 22:00")], [utc("2025-03-15 04:00")])
    assert result["Duration"] == ["06:00"]


def test_small_numbers_under_a_time_name_stay_numbers():
    assert times("1", "2") == [1, 2]


@pytest.mark.parametrize("name", ["uptime", "Betriebszeit", "operating time", "time [min]"])
def test_an_hour_counter_is_not_a_date(name):
    assert read(f"{name},x\n40000,1\n").data[name] == [40000]


def test_a_time_of_day_that_cannot_be_joined_to_its_date_is_refused():
    text = "Date,Time,x\n2025-03-14,830,1\n"
    with pytest.raises(InvalidInputError, match="'830', which cannot be joined"):
        read(text)
    assert read(text, number=["Time"]).data["Time"] == [830]
    assert read(text, time=["Time"]).data["Time"] == [utc("2025-03-14 08:30")]


def test_september_may_have_four_letters():
    days = read("time,x\n31-Aug-25,1\n01-Sept-25,2\n02-September-25,3\n").data["time"]
    assert days == [utc("2025-08-31"), utc("2025-09-01"), utc("2025-09-02")]


def test_a_zone_that_only_the_system_knows_is_refused():
    local = pl.Series([utc("2025-03-14").replace(tzinfo=None)])
    with pytest.raises(InvalidInputError, match=r"'localtime'.*Europe/Berlin"):
        LocalClock("localtime", "line").to_utc(local, pl.Series([2]), None)
