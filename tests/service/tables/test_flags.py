import io

import pytest
import xlsxwriter

from softassay.errors import InvalidInputError
from tests.service.tables.files import read, workbook


@pytest.mark.parametrize(
    ("names", "flagged", "plain"),
    [
        ("flag,dxn", "<,0.01", ",0.03"),
        ("dxn,Q", "0.01,<", "0.03,="),
        ("dxn,flag", "<0.01,<", "0.03,"),
        ("Sample no,dxn,LOQ,Remark", "7,0.01,0.01,<LOQ", "8,0.03,0.01,repeated"),
        ("dxn,Lab qualifier", "0.01,U", "0.03,J"),
        ("dxn,O2,DXN_flag", "0.01,8,ND", "0.03,9,"),
        ("O2,line,,dxn", "8,A,<,0.01", "9,B,,0.03"),
        ("pcb,pcb flag,dxn,dxn flag", "4,,0.01,<", "2,<,0.03,"),
        ("parameter,flag,result", "dxn,<,0.01", "dxn,,0.03"),
    ],
)
@pytest.mark.parametrize("above", [1, 200])
def test_a_flag_beside_a_result_reads_like_one_in_front_of_it(names, flagged, plain, above):
    rows = [*[plain] * above, flagged]
    result = read(f"date,{names}\n" + "".join(f"{1980 + at}-01-01,{row}\n" for at, row in enumerate(rows)))
    assert result.data["dxn"] == [0.03] * above + [0.005]
    assert set(result.data) <= {"date", "dxn", "pcb", "O2", "line", "Sample no", "LOQ"}
    assert "censored value" in result.notes


def test_flags_follow_the_options():
    sheet = workbook(Lab=[["flag", "dxn"], ["<", 1.234], [">", 5], [None, 2], ["<", None]])
    assert read(sheet).data == {"dxn": [0.617, 5, 2, None]}
    assert read(sheet).columns["dxn"].censored == 2
    assert read(sheet, censored="zero").data["dxn"] == [0, 5, 2, None]
    assert read(sheet, category=["flag"]).data["dxn"] == [1.234, 5, 2, None]


@pytest.mark.parametrize(
    "content", ["dxn,O2,flag\n0.01,8,<\n0.03,9,\n", "flag,dxn,sign\n<,0.01,\n,0.03,<\n"], ids=range(2)
)
def test_flags_whose_results_are_in_doubt_are_refused(content):
    with pytest.raises(InvalidInputError, match=r"detection limit.*'dxn'.*category="):
        read(content)


@pytest.mark.parametrize(("name", "text"), [("pcb", "<LOD"), ("pcb", "n.d."), ("dxn status", "U")])
def test_what_is_no_flag_changes_no_result(name, text):
    assert read(f"dxn,{name}\n0.01,{text}\n0.03,{text}\n").data["dxn"] == [0.01, 0.03]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("Status", ["below limit", "", "above limit"]),
        ("Remark", ["< limit", "< limit", ""]),
        ("Operator", ["JK", "ND", "AB"]),
        ("Operator,Limit", ["≤,0.1", "≤,0.1", ",0.1"]),
        ("vs limit,Limit", ["<,0.1", ",0.1", ">,0.1"]),
        ("compliance", ["<", "<", ""]),
        ("verdict", ["<", "<", ">"]),
    ],
)
def test_initials_and_comparisons_with_the_emission_limit_change_no_result(names, cells):
    rows = "".join(f"{dxn},{each}\n" for dxn, each in zip((0.04, 0.08, 0.15), cells, strict=True))
    data = read(f"dxn,{names}\n{rows}").data
    assert (data["dxn"], data.get("Limit", [0.1] * 3)) == ([0.04, 0.08, 0.15], [0.1] * 3)


def test_a_remark_that_repeats_a_results_own_sign_belongs_to_it():
    data = read("temp,O2,dxn,Remark\n900,8,<0.01,<LOQ\n910,7,0.02,\n920,6,<0.04,<LOQ\n").data
    assert (data["temp"], data["dxn"]) == ([900, 910, 920], [0.005, 0.02, 0.02])


def test_nd_in_a_long_table_is_refused():
    with pytest.raises(InvalidInputError, match="no data or not detected"):
        read("tag,time,value,flag\nT,2025-01-01 00:00,900,\nT,2025-01-01 00:01,900,ND\n")


def test_a_number_format_can_hold_the_flag():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write("C5", 1, book.add_format({"num_format": '">"0'}))
        sheet = book.add_worksheet()
        sheet.write("C3", "dxn")
        for row, shown in enumerate(['"<"0.00', "0.00", r"\<\ 0.00", "[<1]0.00;0"], 3):
            sheet.write(row, 2, 0.02, book.add_format({"num_format": shown}))
    assert read(file.getvalue()).data == {"dxn": [0.01, 0.02, 0.01, 0.02]}
