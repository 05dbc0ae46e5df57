import numpy as np
import pytest
from pydantic import ValidationError

from softassay.errors import InvalidInputError
from softassay.samples.alignment.aligning import align
from softassay.schemas.alignment import AlignRequest
from softassay.signals.records import Window


@pytest.fixture
def aligned(table, at):
    def run(minutes, tags, ends, results=None, **options):
        process = table({"time": at(*minutes)} | tags)
        assays = table({"time": at(*ends), "dxn": [1.0] * len(ends) if results is None else results})
        result = align(process, assays, AlignRequest(process="p", assays="a", target="dxn", **options))
        return result.table.frame.collect().to_dict(as_series=False), result

    return run


def test_means_are_weighted_by_time(aligned):
    rows, _ = aligned([470, 780, 786], {"CO": [10, 100, 10]}, [840], window="6h", max_hold="8h")
    assert rows["CO"] == [pytest.approx(11.5)]


def test_a_gap_ends_the_hold_and_lowers_the_coverage(aligned):
    rows, _ = aligned(range(4), {"T": [900, None, None, 910]}, [4], window="4m")
    assert (rows["T"], rows["coverage"]) == ([905], [0.5])


def test_no_overlap_is_an_error_that_shows_both_ranges(aligned):
    with pytest.raises(
        InvalidInputError, match=r"00:00 UTC to 2025-03-01 00:09.*03-02 00:00 UTC to 2025-03-02 01:00"
    ):
        aligned(range(10), {"T": range(10)}, [1500], window="1h")


def test_rows_may_come_in_any_order_and_the_last_repeat_counts(aligned):
    rows, _ = aligned([2, 0, 1, 3, 1], {"T": [30, 10, 99, 40, 20]}, [4], window="4m")
    assert rows["T"] == [25]


def test_a_delay_moves_one_tag_back(aligned):
    ramp = {"a": range(200), "b": range(200)}
    rows, result = aligned(range(200), ramp, [120], window="1h", delays={"b": "20m"})
    assert (rows["a"], rows["b"]) == ([89.5], [69.5])
    assert Window.model_validate_json(result.window.model_dump_json()) == result.window


def test_each_skipped_assay_has_its_reason(aligned, at):
    minutes = [*range(180), *range(300, 360)]
    tags = {"T": [m % 7 for m in minutes], "steam": [0 if 60 <= m < 110 else 30 for m in minutes]}
    ends, results = [360, 120, 280, 900, 180, 60], [1, 2, 3, 4, None, 6]
    rows, result = aligned(minutes, tags, ends, results, window="1h", running="steam > 20")
    assert (rows["dxn"], rows["end"]) == ([6, 1], at(60, 360))
    reasons = {2: "running (steam > 20) for only 17%", 3: "cover only 0%", 4: "outside", 5: "no value"}
    assert [each.row for each in result.skipped] == list(reasons)
    assert all(reasons[each.row] in each.reason for each in result.skipped)


def test_only_running_time_counts_and_a_text_tag_takes_its_prevailing_state(aligned):
    tags = {"T": [20, 900, 910, 920], "state": ["off", "on", "on", "on"], "fuel": ["a", "a", "b", "b"]}
    rows, _ = aligned(range(4), tags, [4], window="4m", running="state == on")
    assert (rows["T"], rows["fuel"], rows["coverage"]) == ([910], ["b"], [0.75])


def test_a_thinly_covered_tag_is_a_gap_and_a_slow_analyser_is_not(aligned):
    minutes = np.arange(300)
    tags = {
        "T": minutes,
        "dead": np.where(minutes < 250, 1, np.nan),
        "slow": np.where(minutes % 15, np.nan, minutes),
    }
    rows, _ = aligned(minutes, tags, [300], window="1h")
    assert (rows["dead"], rows["slow"]) == ([None], [262.5])


def test_start_and_end_columns_give_each_assay_its_own_window(table, at):
    process = table({"time": at(*range(100)), "end": range(100), "id": range(100), "dxn": range(100)})
    assays = table({"from": at(0, 50, 9), "to": at(10, 80, 5), "run": ["a", "b", "c"], "dxn": [1, 2, 3]})
    result = align(process, assays, AlignRequest(process=1, assays=2, target="dxn", start="from", end="to"))
    frame = result.table.frame.collect()
    assert frame.select("end", "run", "dxn").rows() == [(4.5, "a", 1), (64.5, "b", 2)]
    assert (list(result.window.tags), result.window.length) == (["end"], 1200)
    assert result.skipped[0].reason == "Its end is not after its start."


def test_only_a_lively_tag_can_freeze(aligned):
    minutes = np.arange(3000)
    lively = np.random.default_rng(0).normal(size=3000)
    lively[500:900] = 1.0
    tags = {"T": lively, "setpoint": minutes // 100, "bypass": np.where(minutes % 500 < 400, 0, lively)}
    habits = aligned(minutes, tags, [600], window="1h")[1].window.tags
    assert [habit.frozen_after for habit in habits.values()] == [900, None, None]
    assert habits["T"].hold == 180


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delays": {"t": "1m"}}, "Did you mean 'T'"),
        ({"running": "T > hot"}, "no tag .hot"),
        ({"running": "T > 99"}, "None of the 1 assays"),
        ({"end": "dxn"}, "Give `end=time`"),
    ],
)
def test_refusals_name_the_cause(aligned, options, message):
    with pytest.raises(InvalidInputError, match=message):
        aligned(range(9), {"T": range(9)}, [8], window="5m", **options)


@pytest.mark.parametrize("window", [6, "6", "-1h", "6 months", "0s", "1h x", "999d", None])
def test_an_unclear_window_is_refused(window):
    with pytest.raises(ValidationError):
        AlignRequest(process="p", assays="a", target="y", window=window)


@pytest.mark.parametrize(("text", "seconds"), [("1h30m", 5400), (" 1.5 Hours", 5400), ("2d 0.5s", 172800.5)])
def test_lengths_of_time_are_read_as_typed(text, seconds):
    assert AlignRequest(process="p", assays="a", target="y", window=text).window == seconds


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_windows_of_any_length_match_a_mean_of_their_minutes(table, at, seed):
    random = np.random.default_rng(seed)
    values, logged = random.normal(size=900), np.flatnonzero(random.random(900) < 0.4)
    starts = random.integers(60, 700, 12)
    ends = starts + random.integers(1, 150, 12) ** random.integers(0, 2, 12)
    process = table({"time": at(*logged), "T": values[logged]})
    assays = table({"a": at(*starts), "b": at(*ends), "row": range(12)})
    fields = {"start": "a", "end": "b", "max_hold": "40m", "delays": {"T": "9m"}}
    frame = align(process, assays, AlignRequest(process="p", assays="a", target="row", **fields)).table.frame
    held = values[logged[logged.searchsorted(np.arange(900), "right") - 1]]
    expected = [held[start - 9 : end - 9].mean() for start, end in zip(starts, ends, strict=True)]
    assert frame.collect().sort("row")["T"].to_list() == pytest.approx(expected)


def test_a_time_column_beside_each_tag_must_agree_with_the_others(aligned, at):
    def run(tags):
        return aligned([0, 1], {"T": [1, 3]} | tags, [2], window="2m", time="time")[0]

    assert run({"O2 time": at(0, 1), "O2": [7, 9]})["O2"] == [8]
    assert run({"exported": at(90, 90)})["T"] == [2]
    with pytest.raises(InvalidInputError, match="'O2 time' differs from 'time'"):
        run({"O2 time": at(0, 7), "O2": [7, 9]})
