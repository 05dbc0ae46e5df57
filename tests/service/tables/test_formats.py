import base64
import gzip
import io
import json
import zipfile
from datetime import date, time

import polars as pl
import pytest
import xlsxwriter

from softassay.errors import InvalidInputError, TooLargeError
from softassay.tables.options import SizeLimits
from tests.service.tables.files import read, utc, workbook

CLEAN = {
    "time": [utc("2025-03-14 08:00"), utc("2025-03-14 08:01")],
    "flow": [1.234, None],
    "dxn": [1.23456789e-12, 2.0],
    "grade": ["007", "B"],
}
FRAME = pl.DataFrame(CLEAN)
CSV = FRAME.write_csv().encode()
RECORDS = json.loads(FRAME.write_json())


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


FILES = {
    "csv": CSV,
    "zip": zipped(log=CSV),
    "parquet": parquet(FRAME),
    "xlsx": workbook(Cover=[["Report"]], Data=[["March"], [], FRAME.columns, *FRAME.rows()]),
    "records": FRAME.write_json().encode(),
    "lines": FRAME.write_ndjson().encode(),
    "fenced": f"```json\n// exported today\n{FRAME.write_json()}\n```\n".encode(),
    "wrapped": json.dumps({"count": 2, "rows": RECORDS}).encode(),
    "columns": json.dumps({name: [row[name] for row in RECORDS] for name in CLEAN}).encode(),
    "split": json.dumps({"columns": FRAME.columns, "data": [list(row.values()) for row in RECORDS]}).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(name):
    assert read(FILES[name]).data == CLEAN
    assert name == "zip" or read(gzip.compress(FILES[name])).data == CLEAN


@pytest.mark.parametrize("name", ["zip", "parquet", "xlsx", "records"])
def test_a_file_cut_short_is_refused(name):
    for content in (FILES[name], gzip.compress(FILES[name])):
        with pytest.raises(InvalidInputError, match=r"damaged|not valid"):
            read(content[:-30])


@pytest.mark.parametrize("name", ["zip", "xlsx"])
def test_an_archive_that_lost_its_middle_is_refused(name):
    with pytest.raises(InvalidInputError, match="damaged"):
        read(FILES[name][:40] + FILES[name][60:])


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("utf-8", "T °C;炉温"),
        ("utf-8", "CO₂;NOₓ"),
        ("gbk", "二噁英;面积㎡"),
        ("cp1251", "time;Расход"),
        ("utf-16-be", "T °C;O2"),
        ("utf-8-sig", "T °C;炉温"),
        ("utf-16", "T °C;炉温"),
        ("utf-16-le", "T;O2"),
        ("gbk", "炉膛温度;烟气含氧量"),
        ("cp1251", "Температура;Расход"),
        ("cp1252", "Rückführung;Größe"),
        ("cp1252", "Staub µg/m³;Røggas"),
        ("cp1252", "T °C;O2"),
        ("cp1252", "T [°C];Débit"),
    ],
)
def test_encodings_are_recognised(encoding, header):
    content = (f"{header}\r\n" + "905;7,1\r\n" * 20).encode(encoding)
    assert list(read(content).data) == header.split(";")


def test_the_encoding_can_be_stated_and_a_wrong_one_is_refused():
    content = "ciśnienie,przepływ\n1,2\n".encode("cp1250")
    assert list(read(content, encoding="cp1250").data) == ["ciśnienie", "przepływ"]
    with pytest.raises(InvalidInputError, match="Byte 2 is not utf-8 text"):
        read(content, encoding="utf-8")


def test_a_sheet_is_chosen_by_name_or_number():
    book = workbook(A=[["x"], [1], [2]], B=[["y"], [3]])
    assert read(book, sheet="B").data == read(book, sheet="2").data == {"y": [3]}
    with pytest.raises(InvalidInputError, match=r"no sheet 'C'.*sheet=A.*sheet=B"):
        read(book, sheet="C")


def test_a_workbook_joins_dates_and_times():
    book = workbook(A=[["Date", "Time", "x"], [date(2025, 3, 14), time(11, 12, 44), 1]])
    assert read(book).data["Time"] == [utc("2025-03-14 11:12:44")]


def test_a_workbooks_own_numbers_do_not_depend_on_the_mark_of_its_text():
    book = workbook(A=[["own", "text", "mixed"], [1.234, "1.234", 1.234], [2.345, "987,5", "<0,002"]])
    assert read(book).data == {"own": [1.234, 2.345], "text": [1234, 987.5], "mixed": [1.234, 0.001]}
    with pytest.raises(InvalidInputError, match="row 3: '1,234' is ambiguous"):
        read(workbook(A=[["x"], [7.1], ["1,234"]]))


def test_nested_json_is_flattened():
    text = '[{"values": {"T": NaN}, "lab": {"dxn": 0.1}}, {"values": {"T": 905}}]'
    assert read(text).data == {"T": [None, 905], "lab.dxn": [0.1, None]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"T": 1, "T": 2}]', "key 'T' twice"),
        ('[{"T": [1]}]', "holds a list"),
        ('[{"T": 1},\n{T: 2}]', "line 2"),
        ("[1, 2]", "Record 1 is not an object"),
        ("<html><table></table></html>", "web page"),
        (bytes(range(256)) * 4, "binary data|not a table"),
        (zipped(a=CSV, b=CSV), "holds 'a', 'b'"),
        (parquet(pl.DataFrame({"x": [[1]]})), "'x' holds List"),
    ],
    ids=range(8),
)
def test_what_is_not_a_table_is_refused(content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(content)


def far_cell():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("ZZ1048576", 1)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (gzip.compress(b"1,2\n" * 9000), SizeLimits(bytes=1000), "unpacked file is larger"),
        (zipped(a=b"1,2\n" * 9000), SizeLimits(bytes=1000), "unpacked file is larger"),
        (FILES["xlsx"], SizeLimits(bytes=6000), "unpacked workbook is larger"),
        (far_cell(), SizeLimits(), "1,048,576 rows"),
        *((content, SizeLimits(columns=3), "more than 3 columns") for content in FILES.values()),
        *((content, SizeLimits(cells=5), "limit is 5 cells") for content in (CSV, FILES["parquet"])),
        ("x" * 300_000, SizeLimits(line_bytes=1000), "A line is larger"),
        ("a,b\n" + "1,2\n" * 200 + "x" * 300_000, SizeLimits(line_bytes=1000), "A line is larger"),
        (FILES["records"], SizeLimits(json_bytes=50), "JSON is larger"),
        ('[{"a":' + '{"a":' * 9 + "1" + "}" * 10 + "]", SizeLimits(), "nested more than 8"),
        ("[" * 200_000, SizeLimits(), "nested more than 8"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_past_a_limit_is_refused(content, limits, cause):
    with pytest.raises(TooLargeError, match=cause):
        read(content, limits=limits)


def test_a_small_workbook_whose_cells_share_one_long_text_is_refused():
    content = workbook(Sheet=[["x" * 32_000] * 200] * 200)
    assert len(content) < 150_000
    with pytest.raises(TooLargeError, match="The text in the workbook's cells"):
        read(content)


def test_parquet_that_is_damaged_far_down_is_refused():
    file = io.BytesIO()
    pl.DataFrame({"x": range(20_000)}).write_parquet(file, row_group_size=2000)
    content = file.getvalue()
    middle = len(content) // 2
    with pytest.raises(InvalidInputError, match="damaged"):
        read(content[:middle] + bytes(len(content) // 5) + content[middle + len(content) // 5 :])


def test_text_that_starts_like_a_packed_stream_is_text():
    assert read("term,weight\nx^2,1\nx,2\n").data["term"] == ["x^2", "x"]


def test_parquet_keeps_fractions_of_a_second_in_a_time_of_day():
    frame = pl.DataFrame({"date": [date(2025, 3, 14)] * 2, "time": [time(8), time(8, 0, 0, 500_000)]})
    assert read(parquet(frame)).data["time"] == [utc("2025-03-14 08:00"), utc("2025-03-14 08:00:00.5")]


def test_sound_parquet_that_polars_cannot_read_is_not_called_damaged():
    twins = parquet(pl.DataFrame({"tag_a": [1.5], "tag_b": [2.5]})).replace(b"ARROW:schema", b"other:schema")
    with pytest.raises(InvalidInputError, match="same name"):
        read(twins.replace(b"tag_b", b"tag_a"))

    content = parquet(FRAME.with_columns(pl.col("time").dt.convert_time_zone("Israel")))
    schema = pl.read_parquet_metadata(io.BytesIO(content))["ARROW:schema"].encode()
    offset = base64.b64encode(base64.b64decode(schema).replace(b"Israel", b"+05:30"))
    with pytest.raises(InvalidInputError, match=r"zone '\+05:30'.*UTC"):
        read(content.replace(schema, offset))


@pytest.mark.parametrize("from_1904", [False, True])
def test_a_workbook_may_end_its_day_at_24(from_1904):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "time"])
        sheet.write_column(1, 0, ["2025-03-14"] * 2)
        sheet.write_column(1, 1, [0.5, 1], book.add_format({"num_format": "[h]:mm"}))
    assert read(file.getvalue()).data["time"] == [utc("2025-03-14 12:00"), utc("2025-03-15 00:00")]
