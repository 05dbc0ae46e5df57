import math

import pytest

from softassay.errors import InvalidInputError
from softassay.tables.layout import long_layout
from tests.service.tables.files import read, utc


def long(good, bad):
    return (
        "Tag,Timestamp,Value,Quality,Unit\n"
        f"T,2025-03-14 08:00,905,{good},°C\nT,2025-03-14 08:01,0,{bad},°C\nT,2025-03-14 08:02,910,{good},°C\n"
        f"O2,2025-03-14 08:00,7.1,{good},%\n"
    )


@pytest.mark.parametrize(
    ("good", "bad"),
    [("Good", "Bad"), ("Good", "Uncertain"), (192, 0), (192, 64), ("True", "False")],
)
def test_tags_become_columns_and_a_bad_quality_is_a_gap(good, bad):
    result = read(long(good, bad))
    assert result.data == {
        "Timestamp": [utc(f"2025-03-14 08:0{minute}") for minute in range(3)],
        "T": [905, None, 910],
        "O2": [7.1, None, None],
    }
    assert [column.unit for column in result.columns.values()] == [None, "°C", "%"]


def test_the_log_tells_a_gap_from_a_row_without_a_reading(monkeypatch):
    monkeypatch.setattr(long_layout, "BATCH_CELLS", 2)
    log = read(long("Good", "Bad")).log
    assert log["T"][1] is None
    assert math.isnan(log["O2"][1])


@pytest.mark.parametrize("bad", [1, 0x80000000])
def test_quality_codes_that_systems_disagree_on_must_be_named(bad):
    with pytest.raises(InvalidInputError, match=rf"'0', '{bad}'.*good_quality"):
        read(long(0, bad))
    assert read(long(0, bad), good_quality=["0"]).data["T"] == [905, None, 910]


def test_each_tag_passes_through_the_repeated_hour_by_itself():
    rows = [
        f"{tag},2025-10-26 {clock},{n}"
        for tag in "AB"
        for n, clock in enumerate(["01:50", "02:30", "02:10", "03:00"])
    ]
    result = read("\n".join(["tag,time,value", *rows]), timezone="Europe/Berlin")
    assert [f"{time:%H:%M}" for time in result.data["time"]] == ["23:50", "00:30", "01:10", "02:00"]
    assert result.data["A"] == result.data["B"] == [0, 1, 2, 3]


def test_the_layout_can_be_stated():
    assert len(read(long("Good", "Bad"), layout="wide").data["Value"]) == 4
    assert read("A,2025-03-14,1,192\nB,2025-03-14,2,0\n", layout="long").data == {
        "column_2": [utc("2025-03-14")],
        "A": [1],
        "B": [None],
    }


def test_a_table_with_other_measurements_stays_wide():
    assert list(read("tag,time,value,O2\nA,2025-03-14,1,7\n").data) == ["tag", "time", "value", "O2"]


def test_a_tag_in_two_units_is_refused():
    with pytest.raises(InvalidInputError, match="'T' comes in the units '°C', 'K'"):
        read(long("Good", "Bad") + "T,2025-03-14 08:03,1200,Good,K\n")


def test_a_bad_quality_is_a_gap_in_an_export_of_one_tag():
    result = read("time,Value,Quality\n2025-03-14,905,Good\n2025-03-15,0,Bad\n")
    assert result.data == {"time": [utc("2025-03-14"), utc("2025-03-15")], "Value": [905, None]}


def test_tags_that_look_alike_stay_apart_and_are_pointed_out():
    rows = [("CO", 0, 1), ("O2", 0, 8), ("Co", 1, 2), ("CO", 2, 3), ("O2", 2, 9)]
    result = read("tag,time,value\n" + "".join(f"{tag},2025-01-01 08:0{at},{x}\n" for tag, at, x in rows))
    assert result.data["Co"] == [None, 2, None]
    assert "The tags 'CO', 'Co' differ only" in result.notes
