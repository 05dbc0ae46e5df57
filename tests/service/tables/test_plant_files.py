"""Sheets as laboratories and historians write them."""

import gzip
from datetime import date, time, timedelta

import pytest

from softassay.errors import InvalidInputError
from tests.service.tables.files import read, utc, workbook


@pytest.mark.parametrize(
    "sheet",
    [
        "Date,Sampling,dxn\n2025-03-14,08:00-14:00,0.01\n2025-03-15,22:00-04:00,0.02\n",
        "Sampling,dxn\n2025-03-14 22:00-04:00,0.01\n2025-03-15 22:00-04:00,0.02\n",
    ],
)
def test_a_sampling_period_is_not_taken_for_an_offset(sheet):
    with pytest.raises(InvalidInputError, match="may be a period"):
        read(sheet)


def test_a_negative_offset_is_read():
    times = read("time,T\n2025-03-14T08:00-05:00,1\n2025-03-14 09:00:00-05:00,2\n").data["time"]
    assert times == [utc("2025-03-14 13:00"), utc("2025-03-14 14:00")]


@pytest.mark.parametrize(
    ("first", "footer"),
    [
        ("A", "Mean value,906,8\nLimit,,0.1"),
        ("A", "Mean (n=3),906,8"),
        ("", "Mean value,906,8\nLimit value,,0.1"),
        ("2025-03-1", "Average March,906,8"),
        ("2025-03-1", "Approved by:,QA,\nDate:,2025-04-01,"),
    ],
)
def test_means_and_limits_below_the_assays_are_no_assays(first, footer):
    sheet = f"sample,T,dxn\n{first}1,905,7\n{first}2,906,8\n{first}3,907,9\n{footer}\n"
    assert read(sheet).data["dxn"] == [7, 8, 9]


def test_a_tag_may_be_named_like_a_total():
    log = "tag,time,value\nT,2025-03-14 08:00,905\nT,2025-03-14 08:01,906\nCount,2025-03-14 08:01,2\n"
    assert read(log).data["Count"] == [None, 2]


def test_an_assay_that_fails_its_limit_is_not_lost():
    sheet = "Date,Result,Status\n2025-03-14,0.02,OK\n2025-03-15,0.2,Fail\n"
    assert read(sheet).data["Result"] == [0.02, 0.2]
    with pytest.raises(InvalidInputError, match="good_quality"):
        read("Date,Parameter,Result,Status\n2025-03-14,dxn,0.02,OK\n2025-03-15,dxn,0.2,Fail\n")


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), ("Good", "I/O Timeout"), (192, 24)])
@pytest.mark.parametrize("names", ["T,T quality,O2,O2_Status", "T.Value,T.Quality,O2.Value,O2.Quality"])
def test_a_bad_quality_beside_a_tag_makes_a_gap(names, good, bad):
    log = f"time,{names}\n2025-03-14 08:00,905,{good},7,{good}\n2025-03-14 08:01,0,{bad},8,{good}\n"
    assert list(read(log).data.values())[1:] == [[905, None], [7, 8]]
    assert read(log, layout="wide").data[names.split(",")[0]] == [905, 0]


def test_a_class_called_quality_blanks_nothing():
    log = "time,T,O2,quality\n2025-03-14 08:00,905,7,Good\n2025-03-14 08:01,800,8,Bad\n"
    assert list(read(log).data.values())[1:] == [[905, 800], [7, 8], ["Good", "Bad"]]


def test_tags_above_repeated_names_are_kept():
    rows = "".join(f"2025-03-14 08:0{at},905,2025-03-14 08:0{at},7\n" for at in range(2))
    names = list(read("TI1,,AI2,\nTime,Value,Time,Value\n" + rows).data)
    assert names == ["TI1 Time", "TI1 Value", "AI2 Time", "AI2 Value"]


def test_several_packed_files_are_one_log():
    assert read(gzip.compress(b"T\n1\n"), gzip.compress(b"T\n2\n")).data == {"T": [1, 2]}


def test_an_end_takes_its_day_from_the_start():
    sheet = read("from,to,dxn\n2025-03-14 08:00,14:00,0.01\n2025-03-15 22:00,04:00,0.02\n").data
    assert sheet["from"] == [utc("2025-03-14 08:00"), utc("2025-03-15 22:00")]
    assert sheet["to"] == [utc("2025-03-14 14:00"), utc("2025-03-16 04:00")]


def test_a_date_written_with_twelve_am_is_joined_to_its_time():
    log = "Date,Time,T\n3/14/2025 12:00:00 AM,8:00:00 AM,1\n3/14/2025 12:00:00 AM,9:00:00 PM,2\n"
    assert read(log).data["Time"] == [utc("2025-03-14 08:00"), utc("2025-03-14 21:00")]


def test_a_workbook_may_end_a_period_at_24_hours():
    rows = [["Date", "Start", "End", "dxn"], [date(2025, 3, 14), time(18), timedelta(hours=24), 0.01]]
    rows.append([date(2025, 3, 16), time(8), time(14), 0.02])
    assert read(workbook(lab=rows)).data["End"] == [utc("2025-03-15 00:00"), utc("2025-03-16 14:00")]


def test_a_censored_value_may_name_its_limit():
    assert read("T,dxn\n905,<0.002 (LOQ)\n906,0.02\n").data["dxn"] == [0.001, 0.02]
