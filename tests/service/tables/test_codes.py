import pytest

from softassay.tables.formats import text as text_format
from tests.service.tables.files import read

FURNACE = [900.5 + 5 * step for step in range(12)]


def log(values, month=1):
    return "time,x\n" + "".join(
        f"2025-{month:02}-01 {row // 60:02}:{row % 60:02},{value}\n" for row, value in enumerate(values)
    )


@pytest.mark.parametrize(
    ("readings", "codes"),
    [
        (FURNACE, [-9999, -999.25, -9999]),
        (FURNACE, [9999, -32768, -3.402823e38, 3.4028235e38]),
        ([0, 1100, 20_000], [-999]),
        ([-120, -80], [-999]),
        ([], [-9999, -9999]),
        (FURNACE, [12345, 12345, -273.15, -273.15]),
        ([7 + step / 10 for step in range(10)], [-1, -1]),
        ([*range(2, 1500, 100)], [-200, -200]),
        ([905, 910], [-200]),
    ],
)
def test_a_code_far_from_every_reading_is_a_gap(readings, codes):
    result = read(log(codes + readings))
    column = result.columns["x"]
    assert result.data["x"] == [None] * len(codes) + readings
    assert (column.min, column.max) == (min(readings, default=None), max(readings, default=None))
    assert column.missing == sum(column.gaps.values()) == len(codes)
    assert "codes=keep" in result.notes
    assert read(log(codes + readings), codes="keep").data["x"] == codes + readings


@pytest.mark.parametrize(
    "values",
    [
        pytest.param([-999, -985, -990], id="vacuum"),
        pytest.param([-9999, -4000, 12_000], id="net power"),
        pytest.param([*range(20), 1400, 9999], id="peak at full scale"),
        pytest.param([0, 1, 65535], id="status word"),
        pytest.param([*range(9980, 10_000)], id="counter"),
        pytest.param([9999, 9999], id="set point"),
    ],
)
def test_a_value_that_could_be_a_reading_is_kept(values):
    result = read(log(values))
    assert result.data["x"] == values
    assert "looks like a code" in result.notes


@pytest.mark.parametrize("stopped", [0, 21.5, -0.3, -12])
def test_a_stopped_plants_reading_stays(stopped):
    values = [*FURNACE, *[stopped] * 5]
    assert read(log(values)).data["x"] == values


def test_a_peak_that_is_cut_off_at_full_scale_stays():
    values = [*range(5, 16), 1000, 1000]
    assert read(log(values)).data["x"] == values


def test_a_wild_reading_that_is_not_repeated_stays():
    values = [*FURNACE, 48213.7, -731.6]
    assert read(log(values)).data["x"] == values


def test_a_result_above_a_limit_is_no_code():
    assert read(log([*FURNACE, ">9999"])).data["x"][-1] == 9999


def test_each_code_is_judged_by_the_whole_column(monkeypatch):
    monkeypatch.setattr(text_format, "BLOCK_BYTES", 1001)
    monkeypatch.setattr(text_format, "_TAIL_BYTES", 128)
    values = [-999, *[5] * 200, -990]
    assert read(log([*values, -99999])).data["x"] == [*values, None]


def test_earlier_files_count_and_may_overlap():
    assert read(log([-990, -980]), log([-999], month=2)).data["x"] == [-990, -980, -999]
    assert read(log([5, -9999]), log([5, -9999, 6])).data["x"] == [5, None, 6]
    assert read(log([7.9, 8.4]), log([9999, 8.1], month=2)).data["x"] == [7.9, 8.4, None, 8.1]


def test_a_code_that_went_through_float32_is_still_one():
    assert read(log([8, -999.900024, -999.9000244140625, 9])).data["x"] == [8, None, None, 9]


def test_each_tag_of_a_long_log_is_judged_alone_and_a_code_ends_its_hold():
    rows = [("T", 0, 905), ("P", 0, -990), ("T", 1, -999), ("P", 2, -999)]
    result = read("tag,time,value\n" + "".join(f"{tag},2025-01-01 08:0{at},{x}\n" for tag, at, x in rows))
    assert result.data["P"] == [-990, None, -999]
    assert result.log["T"].is_nan().to_list() == [False, None, True]
