import pytest

from softassay.errors import InvalidInputError
from tests.service.tables.files import read, utc

ROWS = "905,7.1,12\n910,6.9,15\n899,7.4,11\n"
CLEAN = {"T": [905, 910, 899], "O2": [7.1, 6.9, 7.4], "CO": [12, 15, 11]}
PLAIN = "T,O2,CO\n" + ROWS

UNTIDY = {
    "trailing separator on rows": "T,O2,CO\n" + ROWS.replace("\n", ",\n"),
    "trailing separator on the header": "T,O2,CO,\n" + ROWS,
    "trailing separators everywhere": PLAIN.replace("\n", ",,,\n"),
    "empty first column": ",T,O2,CO\n,905,7.1,12\n,910,6.9,15\n,899,7.4,11\n",
    "row numbers": ",T,O2,CO\n0,905,7.1,12\n1,910,6.9,15\n2,899,7.4,11\n",
    "title": "Line 2, March\n\n" + PLAIN,
    "padded title": "Daily report,,\n,,\n" + PLAIN,
    "export details": "Plant,North\nExported,2025-03-14\nInterval,60\n\n" + PLAIN,
    "comments": "# made by the historian, v2\n# " + PLAIN,
    "group names": "Furnace,Stack,\n" + PLAIN,
    "units row without units": "T,O2,CO\n-,-,-\n" + ROWS,
    "units": "T,O2,CO\n°C,%,mg/Nm3\n" + ROWS,
    "descriptions and units": "T,O2,CO\nFurnace,Oxygen,Monoxide\n[°C],[%],[ppm]\n" + ROWS,
    "ruled header": "T,O2,CO\n---,----,---\n" + ROWS + "\n(3 rows affected)\n",
    "empty rows": "\nT,O2,CO\n\n" + ROWS.replace("\n", "\n\n , ,\n  \n"),
    "totals": PLAIN + "Total,21.4,38\nAverage,7.13,12.7\n",
    "totals without a label": PLAIN + "2714,21.4,38\n",
    "repeated header": PLAIN.replace("899", "T,O2,CO\n899"),
    "padded names": "\ufeff T ,O2\u200b,\xa0CO\n" + ROWS,
    "padded cells": PLAIN.replace(",", " , "),
    "quotes": '"T", "O2", "CO"\n"905", "7.1", "12"\n"910", "6.9", "15"\n"899", "7.4", "11"',
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", "   "),
    "spaces and decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "Windows line ends": PLAIN.replace("\n", "\r\n") + "\x1a",
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "code fence": f"```csv\n{PLAIN}```\n",
}


@pytest.mark.parametrize("text", UNTIDY.values(), ids=UNTIDY)
def test_an_untidy_file_gives_the_clean_result(text):
    assert read(text).data == CLEAN


def test_one_row_with_a_trailing_separator_keeps_its_places():
    assert read("T,O2,CO\n905,7.1,12,\n").data == {"T": [905], "O2": [7.1], "CO": [12]}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (PLAIN + "905,7,1,12\n", 5),
        ("T,O2,CO\n905,7,1,12\n" + ROWS, 2),
        ("T,O2,CO\n905,7.1,12,9\n", 2),
        (PLAIN + "905,7.1,12,,,9\n", 5),
        (PLAIN.replace("\n", ",\n") + "905,7,1,12,\n", 5),
        ("Title\n\n" + PLAIN + ROWS * 100 + "\n905,7,1,12\n", 308),
        ('T,note\n1,"two\nlines"\n2,x,y\n', 4),
    ],
)
def test_an_extra_field_is_refused_with_its_line(text, line):
    with pytest.raises(InvalidInputError, match=f"Line {line} has more fields"):
        read(text)


def test_a_short_row_has_gaps_and_is_noted():
    result = read(PLAIN + "900,7\n")
    assert result.data["CO"] == [12, 15, 11, None]
    assert "end early" in result.notes


def test_a_short_row_between_spaces_is_refused():
    with pytest.raises(InvalidInputError, match="Line 5 has 2 fields for 3"):
        read(PLAIN.replace(",", " ") + "900 12\n")


def test_an_unclosed_quote_does_not_swallow_rows():
    with pytest.raises(InvalidInputError, match="Line 3 opens a quotation mark"):
        read('T,note\n1,a\n2,"b\n3,c\n4,d\n')


def test_an_inch_mark_is_text():
    assert read('T,pipe\n1,5" steel\n2,copper\n').data["pipe"] == ['5" steel', "copper"]


def test_units_come_from_their_row_or_the_name():
    columns = read("time,T,O2,CO [ppm]\n,(°C),%,\n2025-03-14,905,7.1,12\n").columns
    assert [column.unit for column in columns.values()] == [None, "°C", "%", "ppm"]


def test_a_file_without_a_header_loses_no_row():
    assert read(ROWS).data == dict(zip(["column_1", "column_2", "column_3"], CLEAN.values(), strict=True))


def test_repeated_names_stay_apart():
    assert read("T,T,T_2\n1,2,3\n").data == {"T": [1], "T_3": [2], "T_2": [3]}


def test_wavelengths_can_be_names():
    assert read("900,902,octane\n0.1,0.2,85\n0.3,0.4,88\n").data["900"] == [0.1, 0.3]
    assert read("900,902\n0.1,0.2\n", header_row=1).data == {"900": [0.1], "902": [0.2]}


def test_sample_names_mark_a_header_of_wavelengths():
    assert read("sample,900,902\nA,0.1,0.2\n").data == {"sample": ["A"], "900": [0.1], "902": [0.2]}


def test_tag_names_win_over_their_descriptions():
    result = read("Tag,FIC101\nDescription,Flow\nUnits,kg/h\n2025-03-14,1\n")
    assert result.columns["FIC101"].unit == "kg/h"


def test_spaces_in_cells_do_not_win_over_commas():
    assert read("when,x\n14. Mär 2025 08:00,1\n").data == {"when": ["14. Mär 2025 08:00"], "x": [1]}


def test_one_column_with_decimal_commas_is_not_split():
    assert read("O2\n7,1\n6,9\n").data == {"O2": [7.1, 6.9]}


def test_times_and_names_with_spaces_survive_space_separation():
    text = "time   furnace temp   O2\n2025-03-14 08:00 905 7.1\n2025-03-14 08:01 906 7.2\n"
    times = [utc("2025-03-14 08:00"), utc("2025-03-14 08:01")]
    assert read(text).data == {"time": times, "furnace temp": [905, 906], "O2": [7.1, 7.2]}


def test_a_level_called_max_is_not_a_totals_row():
    assert read("load,T\nMax,1\nMin,2\nMin,3\nMax,4\n").data["T"] == [1, 2, 3, 4]
    assert read("load,T\nMin,2\nMid,3\nMax,4\n").data["T"] == [2, 3, 4]


def test_a_second_table_with_other_columns_is_refused():
    with pytest.raises(InvalidInputError, match="Line 5 starts a table with other columns"):
        read(PLAIN + "T,CO,O2\n905,12,7.1\n")


@pytest.mark.parametrize("text", ["", "\n\n", "T,O2,CO\n", "T,O2,CO\n,,\n"])
def test_a_file_without_rows_is_refused(text):
    with pytest.raises(InvalidInputError, match=r"empty|no rows"):
        read(text)


def test_an_option_for_an_unknown_column_is_refused():
    with pytest.raises(InvalidInputError, match=r"no column 'NO'.*'T', 'O2', 'CO'"):
        read(PLAIN, category=["NO"])
