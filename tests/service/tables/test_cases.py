"""Files that were misread without a word, and others of their kinds."""

import pytest

from softassay.errors import InvalidInputError
from tests.service.tables.files import case, read, utc


def asked(content, **options):
    """The refusal's options, each with its choices."""
    with pytest.raises(InvalidInputError) as refusal:
        read(content, **options)
    return {fix.field: fix.values for fix in refusal.value.fixes}


def clock(result):
    times = next(result.data[name] for name, each in result.columns.items() if each.kind == "time")
    return [f"{time:%d %H:%M}" for time in times]


def test_row_names_move_no_column():
    assert read(case(32)).data["dxn"] == [0.021, 0.034, 0.018, 0.027]
    named = "dxn\tT\nA1\t0.021\t905\nB2\t0.034\t889\n"
    assert asked(named) == {"unnamed_column": ["first", "last"]}
    assert read(named, unnamed_column="first").data["dxn"] == [0.021, 0.034]


def test_a_long_log_is_known_whatever_its_tags_are_called():
    assert list(read(case("03")).data) == ["DateTime", "TI1", "AI2"]
    rows = "".join(f"2025-03-14 08:0{at},TI1,90{at}\n2025-03-14 08:0{at},AI2,7\n" for at in (0, 1))
    assert read("time,Metric,Value\n" + rows).data["TI1"] == [900, 901]


@pytest.mark.parametrize("place", ["Line", "Unit"])
def test_each_line_of_a_long_log_keeps_its_rows(place):
    rows = [f"2025-03-14 08:00,{each}" for each in ("B1,T,900", "B1,O2,7", "B2,T,800", "B2,O2,9")]
    data = read("\n".join([f"time,{place},Tag,Value", *rows])).data
    assert (data[place], data["T"], data["O2"]) == (["B1", "B2"], [900, 800], [7, 9])


def test_each_line_passes_through_the_repeated_hour_by_itself():
    times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    log = "time,line,T\n" + "".join(f"2025-10-26 {time},{line},900\n" for line in "AB" for time in times)
    expected = ["25 23:30", "26 00:00", "26 00:30", "26 01:00", "26 01:30", "26 02:00"]
    assert clock(read(log, timezone="Europe/Berlin")) == 2 * expected


def test_a_merged_cell_counts_in_each_of_its_rows():
    assert read(case(33)).data["campaign"] == [f"C{row // 3}" for row in range(36)]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (case(19), ["1100", "1102", "1104", "1106"]),
        (",101,205\n2025-03-14 08:00,900.1,7.1\n2025-03-14 08:01,901.1,7.2\n", ["101", "205"]),
        ("Ch,1,2\nSpan,1200,25\n2025-03-14 08:00,900.1,7.1\n2025-03-14 08:01,901.1,7.2\n", ["1", "2"]),
        ("Logger,a,b,c,d\nTIMESTAMP,T,O2\nTS,°C,%\n,Avg,Smp\n2025-03-14 08:00,900.1,7.1\n", ["T", "O2"]),
    ],
    ids=["wavelengths", "channels", "a row of spans", "a wider title"],
)
def test_the_names_are_found_though_they_are_numbers_or_among_other_rows(content, names):
    assert list(read(content).data)[1:] == names


def test_a_recorders_header_gives_no_rows_and_its_units():
    result = read(case(20))
    assert (len(result.data["0001"]), result.data["0001"][0], result.columns["0001"].unit) == (
        10,
        900.5,
        "°C",
    )


def test_samples_in_columns_become_rows():
    assert read(case(21)).data["TCDD"] == [0.004, 0.0005]
    sheet = "Parameter,Unit,S1,S2\nDate,,2025-03-14,2025-03-15\nDioxin,ng/m3,0.02,<0.01\nHCl,mg/m3,3,4\n"
    assert read(sheet).data["Dioxin [ng/m3]"] == [0.02, 0.005]


@pytest.mark.parametrize(
    ("content", "times"),
    [
        (case(13), ["14 06:00", "14 06:10"]),
        ("Time (+0200),T\n2025-03-14 08:00,900\n", ["14 06:00"]),
        ("All times UTC+02:00\n\ntime,T\n2025-03-14 08:00,900\n", ["14 06:00"]),
        ("time,Offset,T\n2025-03-14 08:00,+02:00,900\n", ["14 06:00"]),
        (case(22), ["14 08:00", "14 09:00", "14 10:00"]),
        ("Date,Hour,Min,T\n2025-03-14,8,30,900\n", ["14 08:30"]),
        ("Date,Time,Half,T\n2025-03-14,8:00,AM,900\n2025-03-14,8:00,PM,901\n", ["14 08:00", "14 20:00"]),
        (
            "Date,Time,T\n2025-03-14,22:00,1\n,23:00,2\n,00:00,3\n,01:00,4\n",
            ["14 22:00", "14 23:00", "15 00:00", "15 01:00"],
        ),
    ],
    ids=["zone", "offset", "title", "column", "dots", "minutes", "AM and PM", "night shift"],
)
def test_every_part_of_a_time_is_used(content, times):
    assert clock(read(content)) == times


def test_midnight_under_the_old_date_moves_but_another_units_day_does_not():
    assert clock(read(case(16)))[22:25] == ["14 23:00", "15 00:00", "15 01:00"]
    day = "".join(f"2025-03-14 {hour:02}:00,1\n" for hour in range(24))
    assert clock(read("time,T\n" + day + day)) == 2 * [f"14 {hour:02}:00" for hour in range(24)]


def test_a_workbook_may_count_from_1904():
    assert read(case(34)).data["time"][0] == utc("2025-03-14 08:00")


@pytest.mark.parametrize(
    ("content", "remedy", "times"),
    [
        (case("04"), {"backward_clock": "12h"}, ["13 00:00", "13 01:00"]),
        (case(15), {"swapped_dates": True}, ["04 08:00", "11 08:00"]),
        ("Time (Eastern),T\n2025-03-14 08:00,900\n", {"timezone": "America/New_York"}, ["14 12:00"]),
        ("time,T\n2025-03-14 08:00 EST,900\n", {"timezone": "-05:00"}, ["14 13:00"]),
        ("Dato;T;Klokke\n14-03-2025;900;08:00\n", {"time": ["Klokke"]}, ["14 08:00"]),
        ("Date;Time;T\n14/03/2025;0,25;900\n", {"time": ["Time"]}, ["14 06:00"]),
        ("time,T\n2025/3/14 上午 8:00,1\n2025/3/14 下午 1:10,2\n", {"pm": "下午"}, ["14 08:00", "14 13:10"]),
    ],
    ids=["twelve hours", "swapped", "zone", "zone in cells", "unjoined", "share of a day", "noon"],
)
def test_a_doubtful_time_is_asked_about_and_the_remedy_works(content, remedy, times):
    assert remedy.keys() <= asked(content).keys()
    assert clock(read(content, **remedy))[:2] == times


def test_dates_that_a_spreadsheet_swapped_are_swapped_back():
    days = {f"{day:%m-%d}" for day in read(case(15), swapped_dates=True).data["sampled"]}
    assert {"03-04", "03-11", "03-18", "04-01", "04-08"} <= days


def test_a_local_word_for_noon_is_asked_about_and_then_the_date_order():
    assert asked(case("05"))["pm"] == ["odp.", "dop."]
    assert "date_order" in asked(case("05"), pm="odp.")
    assert clock(read(case("05"), pm="odp.", date_order="mdy"))[1:3] == ["04 21:45", "04 22:00"]


def log_with(name, good, bad):
    rows = zip((80.5, 400.5, 82.5), (good, bad, good), strict=True)
    return f"time,NOx,{name}\n" + "".join(f"2025-03-14 08:0{at},{x},{s}\n" for at, (x, s) in enumerate(rows))


@pytest.mark.parametrize(
    ("content", "name", "values"),
    [
        (case("06"), "NOx", [80, None, None, 82]),
        (case(12), "Result", [0.021, None, 0.03, None, None]),
        (case(23), "TI1", [900.5, 901.5]),
        (log_with("NOx_Q", 192, 0), "NOx", [80.5, None, 82.5]),
        (log_with("NOx State", "Normal", "Cal"), "NOx", [80.5, None, 82.5]),
        (log_with("Questionable", False, True), "NOx", [80.5, None, 82.5]),
        (log_with("NOx 2", "Bad", "Invalid"), "NOx", [80.5, 400.5, 82.5]),
        (log_with("Pump", True, False), "NOx", [80.5, 400.5, 82.5]),
        (log_with("Mode", "Running", "Maintenance"), "NOx", [80.5, 400.5, 82.5]),
        (log_with("NOx Mode", "Auto", "Manual"), "NOx", [80.5, 400.5, 82.5]),
        ("Tag,Time,Value,Questionable\nT,2025-03-14,900,False\nT,2025-03-15,0,True\n", "T", [900, None]),
    ],
    ids=range(11),
)
def test_a_bad_status_is_a_gap_and_a_plants_state_is_not(content, name, values):
    assert read(content).data[name] == values


@pytest.mark.parametrize(
    ("content", "good", "values"),
    [
        (case("08b"), ["192"], [900, 901, None, None, None, None, 902]),
        (case("09"), ["0", "133"], [900, 901, 902, None, None, 903]),
        (case(27), ["blank"], [899.5, 900.5, None, 902.5]),
        (log_with("review_state", "published", "retracted"), ["published"], [80.5, None, 82.5]),
        (log_with("Comment", "", "sample rejected"), ["blank"], [80.5, None, 82.5]),
        (log_with("Quality", "Good", "Bad"), ["Good"], [80.5, None, 82.5]),
        (log_with("Flag", "", "C"), ["blank"], [80.5, None, 82.5]),
    ],
    ids=range(7),
)
def test_an_unknown_status_is_asked_about(content, good, values):
    assert set(good) <= set(asked(content)["good_quality"])
    assert list(read(content, good_quality=good).data.values())[1] == values


def test_codes_of_any_digits_are_gaps():
    for name, values in list(read(case(18)).data.items())[1:]:
        assert values[:4] == [7, None, None, 7.09], name


def test_results_in_several_units_come_to_one_under_any_name():
    for content in (case(10), case(10).replace(b",unit", b",Dim")):
        result = read(content)
        assert (result.data["dxn"], result.columns["dxn"].unit) == ([0.021, 0.034, 0.028], "ng/Nm3")
    with pytest.raises(InvalidInputError, match="no unit"):
        read(case(10).replace(b"0.028,ng/Nm3", b"0.028,"))


@pytest.mark.parametrize(
    "cell", ["Detected but < 0.005", "<LOQ (0.005)", "BDL (<0.005)", "below 0.005", "0.005 U", "<0.005*"]
)
def test_a_bound_may_be_put_in_words(cell):
    result = read(case(31).decode().replace("Detected but < 0.005", cell))
    assert (result.data["dxn"][2], result.bounds["dxn"]["below"][2]) == (0.0025, 0.005)
