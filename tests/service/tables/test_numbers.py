import pytest

from softassay.errors import InvalidInputError
from softassay.tables.formats import text as text_format
from tests.service.tables.files import read


def column(*cells, separator=";", **options):
    rows = "".join(f'{number}{separator}"{cell}"\n' for number, cell in enumerate(cells))
    return read(f"n{separator}x\n{rows}", **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12,5", "3"], [12.5, 3]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1\xa0234,5", "1\u202f000", "1'234,5"], [1234.5, 1000, 1234.5]),
        (["7.1", "7,2"], [7.1, 7.2]),
        (["1,5E-03", "2e2"], [0.0015, 200]),
        (["−7.5", "(2.5)", "3.5-", "+1", "１２"], [-7.5, -2.5, -3.5, 1, 12]),
        (["12.5%", "7 %"], [12.5, 7]),
        (["NaN", "inf", "1e999", "2.5"] + ["1"] * 100, [None, None, None, 2.5] + [1] * 100),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert column(*cells).data["x"] == values


@pytest.mark.parametrize(
    ("cell", "separator"), [("1,234", ";"), ("1,234", ","), ("1,234", "\t"), ("1.234", ";")]
)
def test_an_ambiguous_mark_is_refused_until_it_is_stated(cell, separator):
    with pytest.raises(InvalidInputError, match=f"'x', line 3: '{cell}' is ambiguous.*decimal=comma"):
        column("12", cell, separator=separator)
    values = {mark: column("12", cell, separator=separator, decimal=mark).data["x"][1] for mark in ".,"}
    assert values.pop(cell[1]) == 1.234
    assert list(values.values()) == [1234]


def test_another_column_settles_the_mark():
    assert read("flow;O2\n1.234;7,1\n").data["flow"] == [1234]
    assert read("flow;O2\n1,234;7,1\n").data["flow"] == [1.234]


def test_a_column_that_uses_both_marks_leaves_a_comma_ambiguous():
    with pytest.raises(InvalidInputError, match="'1,234' is ambiguous"):
        column("7.1", "7,2", "1,234")


def test_dashes_then_a_decimal_comma_make_a_number_column():
    result = column(*["-"] * 200, "12,5")
    assert result.data["x"] == [None] * 200 + [12.5]
    assert (result.columns["x"].kind, result.columns["x"].missing) == ("number", 200)


def test_status_texts_are_gaps_counted_by_kind():
    statuses = [
        "Bad",
        "Bad",
        "Bad Input",
        "I/O Timeout",
        "Shutdown",
        "#N/A",
        "-",
        "?",
        "[-11059] No Good Data",
    ]
    result = column(*statuses, "5")
    assert result.data["x"] == [None] * 9 + [5]
    assert result.columns["x"].gaps == {status: statuses.count(status) for status in statuses}
    assert "2 × 'Bad'" in result.notes


@pytest.mark.parametrize("status", ["Shutdown", "Wartung"])
def test_evidence_in_a_late_batch_corrects_the_early_ones(monkeypatch, status):
    monkeypatch.setattr(text_format, "BATCH_CELLS", 1500)
    result = read("flow;x;grade\n" + f"1.234;{status};1\n" * 3000 + "2.000;12,5;B\n")
    assert result.data == {
        "flow": [1234] * 3000 + [2000],
        "x": [None] * 3000 + [12.5],
        "grade": ["1"] * 3000 + ["B"],
    }


def test_a_tag_that_was_never_good_is_an_empty_number_column():
    x = column("Bad", "Bad").columns["x"]
    assert (x.kind, x.missing, x.mean) == ("number", 2, None)


def test_a_dressed_zero_beside_a_word_is_a_number():
    assert column("0,0", "0 %", "Wartung").data["x"] == [0, 0, None]


def test_bad_and_none_can_be_classes():
    assert column("Good", "Bad", "None", "NA", " ").data["x"] == ["Good", "Bad", "None", None, None]


@pytest.mark.parametrize(("rule", "value"), [("half", 0.001), ("limit", 0.002), ("zero", 0)])
def test_censored_values_are_kept_by_the_stated_rule(rule, value):
    result = column("<0.002", "< 0,002", "0.01", ">5", censored=rule)
    assert result.data["x"] == [value, value, 0.01, 5]
    assert result.columns["x"].censored == 3
    assert "3 censored values" in result.notes


@pytest.mark.parametrize("cell", ["7,1,2", "about 7", "10³", "7 mg"])
def test_a_mistyped_number_is_refused_with_both_remedies(cell):
    with pytest.raises(
        InvalidInputError, match=f"'x', line 4: '{cell}' is not a number.*number=x.*category=x"
    ):
        column("7.5", "8", cell)
    assert column("7.5", "8", cell, number=["x"]).data["x"] == [7.5, 8, None]
    assert column("7.5", "8", cell, category=["x"]).data["x"] == ["7.5", "8", cell]


def test_a_rare_slip_in_a_long_column_is_a_noted_gap():
    result = column(*["7.5"] * 200, "7..5")
    assert result.data["x"][-1] is None
    assert "line 202: '7..5' is not a number" in result.notes


def test_statistics_leave_gaps_out():
    x = column("1", "Bad", "2", "6").columns["x"]
    assert (x.missing, x.min, x.max, x.mean) == (1, 1, 6, 3)
