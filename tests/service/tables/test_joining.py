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
