import csv
import io
import random
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from softassay.errors import InvalidInputError, TooLargeError
from softassay.tables.formats import text as text_format
from softassay.tables.output.thinning import peaks
from tests.service.tables.files import read, utc, workbook

NAMES = ["T", "O2", "flow rate", "Температура", "4FIC1003.PV", "CO, dry", "=cmd()", "<b>", "NO", "Stage"]
# A quarter proves the decimal mark, so no drawn file is ambiguous.
NUMBERS = st.integers(-(10**7), 10**7).map(lambda whole: whole + 0.25)


@st.composite
def saved_tables(draw):
    """Return a table, and a file of it in one of the ways that people save them."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    count = draw(st.integers(2, 12))
    table = {
        name: draw(st.lists(NUMBERS | st.none(), min_size=count - 1, max_size=count - 1)) for name in names
    }
    table = {name: draw(st.permutations([*values, 0.25])) for name, values in table.items()}
    separator, mark, group = draw(
        st.sampled_from([(",", ".", ""), (",", ".", ","), (";", ",", "."), (";", ",", " "), ("\t", ".", "")])
    )
    gap = draw(st.sampled_from(["", "Bad", "-", "#N/A", "I/O Timeout"]))
    marks = str.maketrans({",": group, ".": mark})
    rows = [
        [gap if x is None else f"{x:,}".translate(marks) for x in row]
        for row in zip(*table.values(), strict=True)
    ]
    times = [utc("2025-03-13 23:00") + timedelta(hours=hour) for hour in range(count)]
    clock = draw(
        st.sampled_from(["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y %H:%M"])
    )
    rows = [[f"{time:{clock}}", *row] for time, row in zip(times, rows, strict=True)]
    titles = draw(st.sampled_from([[], [["Report, line 2"]], [["From", "2025-03-13"], ["Step", "60"], []]]))
    units = draw(st.sampled_from([[], [["", *["kg/h"] * len(names)]]]))
    rows.insert(draw(st.integers(0, count)), draw(st.sampled_from([[], [""] * len(rows[0])])))
    rows += draw(st.sampled_from([[], [["Total", *["1"] * len(names)]], [["End of report"]]]))
    trailing = draw(st.sampled_from([[], [""]]))
    text = io.StringIO()
    quoting, ending = (
        draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        draw(st.sampled_from(["\n", "\r\n"])),
    )
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(row + trailing for row in [*titles, ["time", *names], *units, *rows])
    return {"time": times, **table}, text.getvalue().encode(
        draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    )


@settings(derandomize=True, max_examples=40, deadline=None, database=None, phases=[Phase.generate])
@given(saved_tables())
def test_any_way_of_saving_a_table_gives_the_table(case):
    table, content = case
    assert read(content).data == table, content


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_blocks_can_end_anywhere(monkeypatch, ending):
    monkeypatch.setattr(text_format, "BLOCK_BYTES", 1001)
    monkeypatch.setattr(text_format, "_TAIL_BYTES", 128)
    notes = [f"炉 {number}" + "\nsecond, line" * (number % 7 == 0) for number in range(400)]
    rows = [f'{number},"{note}"' for number, note in enumerate(notes)]
    content = ending.join(["n,note", *rows, "Total,"]).encode("utf-16")
    assert read(content).data == {"n": list(range(400)), "note": notes}


SEEDS = [
    "Report\nDate;Time;T;O2\n;;°C;%\n14.03.2025;08:00;1.905,5;<0,2\n15.03.2025;09:00;Bad;7\nTotal;;1;2\n".encode(),
    b'tag,time,value,quality\nA,2025-10-26 02:30,1,192\n"B",2025-10-26T02:10+01:00,2.5,0\n',
    b"date,T,flag,dxn,dxn flag\n2025-03-14,-9999,,0.01,<\n2025-03-15,905,,0.03,\n2025-03-16,9999,=,1,>\n",
    b"time x y\n3/14/25 6:05 PM 1 a\n3/15/25 6:05 PM 2 b\n",
    b'{"rows": [{"time": 1741975500, "values": {"T": 1.5}}, {"time": null, "x": "a"}]}',
    workbook(A=[["time", "x"], [45730.5, "1,5"]]),
]
PIECES = [
    b",",
    b";",
    b"\t",
    b" ",
    b"\n",
    b"\r",
    b'"',
    b"\0",
    b"\xff",
    b"-",
    b".",
    b":",
    b"0",
    b"99",
    b"{",
    b"[",
    b"*",
]


def mutated(chance):
    content = chance.choice(SEEDS)
    for _ in range(chance.randint(1, 5)):
        at, other = chance.randrange(len(content) + 1), chance.randrange(len(content) + 1)
        piece = chance.choice([b"", chance.choice(PIECES), content[other : other + chance.randint(1, 30)]])
        content = content[:at] + piece + content[at + chance.choice([0, 0, 1, 4, 20]) :]
    return content


@pytest.mark.parametrize("runs", [100, pytest.param(20_000, marks=pytest.mark.slow)])
def test_a_damaged_file_gives_a_sound_table_or_a_refusal(runs):
    tables = 0
    for seed in range(runs):
        try:
            result = read(mutated(random.Random(seed)), timezone="Europe/Berlin")
        except (InvalidInputError, TooLargeError):
            continue
        tables += 1
        for name, values in result.data.items():
            assert result.columns[name].missing == values.count(None), seed
            assert all(np.isfinite(value) for value in values if isinstance(value, float)), seed
    assert 0 < tables < runs


def test_thinning_keeps_peaks_ends_and_long_gaps():
    values = np.sin(np.arange(100_000) / 999)
    values[[12_345, 77_777]] = 9, -9
    values[40_000:45_000] = np.nan
    kept = peaks(values, 200)
    assert len(kept) <= 200
    assert {0, 12_345, 77_777, 99_999} <= set(kept)
    assert np.isnan(values[kept]).any()
    assert list(kept) == sorted(kept)
