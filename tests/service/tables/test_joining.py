import pytest

from softassay.errors import InvalidInputError
from tests.service.tables.files import read, utc

MARCH = "time;T;O2\n30/03/2025;905;7,1\n01/04/2025;910;Bad\n"


def test_files_are_matched_by_name_ordered_by_time_and_overlap_once():
    april = "O2,time,T,CO\nBad,2025-04-01,910,3\n6.5,2025-04-02,915,4\n"
    result = read(april, MARCH)
    assert result.data == {
        "time": [utc("2025-03-30"), utc("2025-04-01"), utc("2025-04-02")],
        "T": [905, 910, 915],
        "O2": [7.1, None, 6.5],
        "CO": [None, 3, 4],
    }
    assert (result.columns["T"].mean, result.columns["CO"].missing) == (910, 1)
    assert "'file2': 1 row of the earlier ones came again" in result.notes


def test_earlier_files_settle_what_a_later_one_leaves_open():
    result = read(MARCH, "time;T;O2\n02/04/2025;1.234;7,125\n").data
    assert [values[-1] for values in result.values()] == [utc("2025-04-02"), 1234, 7.125]


def test_a_text_column_can_be_empty_or_all_digits_in_one_file():
    assert read("x,grade\n1,\n", "x,grade\n2,A\n", "x,grade\n3,7\n").data["grade"] == [None, "A", "7"]


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ("date;T;O2\n2025-05-01;1;2\n", "'time' are missing"),
        ("time;T;o2\n2025-05-01;1;2\n", "'O2' are missing and 'o2' are new"),
        ("time;T;O2\n2025-05-01;hot;2\n", "'T' is a category here"),
        ("time;T;O2\n;K;%\n2025-05-01;1;2\n", "'T' is in 'K' here, but in '°C'"),
    ],
)
def test_a_file_that_does_not_continue_the_log_is_refused_by_name(later, cause):
    with pytest.raises(InvalidInputError, match=f"^'file2': .*{cause}"):
        read(MARCH.replace("O2\n", "O2\n;°C;%\n"), later)


def test_each_bound_keeps_its_side_and_limit_across_files():
    result = read("x,dxn\n1,0.03\n", "x,dxn\n2,<0.002\n3,>0.5\n", "x,dxn\n2,<0.002\n4,<0.004\n")
    assert result.data == {"x": [1, 2, 3, 4], "dxn": [0.03, 0.001, 0.5, 0.002]}
    assert result.bounds["dxn"] == {"below": [None, 0.002, None, 0.004], "above": [None, None, 0.5, None]}
    assert result.columns["dxn"].censored == 3


SHEET = (
    "Sample,start,end,dxn\nS1,2025-03-14 08:00,2025-03-14 14:00,0.02\nS2,2025-03-15 08:00,2025-03-15 14:00,\n"
)


def test_a_sheet_sent_again_replaces_its_results_and_lists_the_changes():
    result = read(SHEET, SHEET.replace("0.02", "0.03").replace(",\n", ",<0.01\n"))
    assert result.data["dxn"] == [0.03, 0.005]
    assert result.changes == [(1, "dxn", 0.02, 0.03), (2, "dxn", None, "<0.01")]


def test_a_sample_with_a_corrected_start_stays_one_and_a_replicate_is_added():
    head, first, _ = SHEET.splitlines()
    assert read(SHEET, f"{head}\n{first.replace('08:00', '09:00')}").data["Sample"] == ["S1", "S2"]
    assert read(SHEET, f"{head}\n{first.replace('S1', 'S1b')}").data["Sample"] == ["S1", "S2", "S1b"]


def hourly(names, cells):
    return f"time,{names}\n" + "".join(f"2025-03-14 {hour:02}:00,{cells}\n" for hour in range(6))


def test_an_overlap_keeps_a_new_tag_and_counts_special_cells_once():
    result = read(hourly("T", "Bad"), hourly("T,CO", "Bad,3"))
    assert (result.data["CO"], result.columns["T"].gaps) == ([3] * 6, {"Bad": 6})


def test_the_logs_of_two_lines_both_stay_or_are_asked_about():
    assert read(hourly("line,T", "1,900"), hourly("line,T", "2,800")).data["T"] == [900] * 6 + [800] * 6
    with pytest.raises(InvalidInputError, match=r"different lines.*combine"):
        read(hourly("T", 900), hourly("T", 800))
    assert read(hourly("T", 900), hourly("T", 800), combine=True).data["T"] == [800] * 6


@pytest.mark.parametrize("names", ["dxn", "T,dxn"])
def test_a_log_and_a_lab_sheet_are_not_merged(names):
    cells = "0.02" if names == "dxn" else "900,0.02"
    with pytest.raises(InvalidInputError, match="a log and a lab sheet"):
        read(hourly("T", 900), f"time,{names}\n2025-03-14 03:00,{cells}\n2025-03-15 03:00,{cells}\n")
