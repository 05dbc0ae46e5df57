import csv
import io
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, upload


def rows_of(ran):
    assert ran.code == 0, ran.err
    return list(csv.DictReader(io.StringIO(ran.out.removeprefix("\ufeff"))))


def test_a_file_as_people_save_it_gets_the_estimates_of_the_api_and_is_not_kept(run, client, model):
    text = "Примечание;CO;line;O2;temp\r\n=1+1;20,5;b;8;915\r\nостанов;Bad;A;8;I/O Timeout\r\n"
    Path("shift.csv").write_bytes(text.encode("cp1251"))
    before = body_of(client.get("/datasets"))["total"]
    ran = run("predict", "shift.csv", "--model", model, "--encoding", "cp1251")
    good, bad = rows_of(ran)
    expected = predict(client, model, INPUTS | {"CO": 20.5, "line": "B"})
    assert [float(good[key]) for key in ("estimate", "lower", "upper")] == pytest.approx(
        [expected[key] for key in ("value", "lower", "upper")], rel=1e-9
    )
    assert (good["Примечание"], good["quality"]) == ("'=1+1", "good")
    assert good["limit_status"] == expected["limit_status"]
    assert (bad["estimate"], bad["lower"], bad["upper"], bad["quality"]) == ("", "", "", "bad")
    assert "missing (temp, CO)" in bad["reasons"]
    assert ran.out.startswith("\ufeff")
    assert ran.err.endswith("Estimates: 1 good, 0 uncertain, 1 bad.\n")
    assert body_of(client.get("/datasets"))["total"] == before


def test_many_rows_keep_their_order_in_csv_and_json(run, model):
    temps = [870 + at * 7 % 90 for at in range(20_050)]
    Path("many.csv").write_text("temp,O2,CO,line\n" + "".join(f"{temp},8,20,A\n" for temp in temps))
    rows = rows_of(run("predict", "many.csv", "--model", model))
    assert [float(row["temp"]) for row in rows] == temps
    assert [float(row["estimate"]) for row in rows] == pytest.approx(
        [7 + (960 - t) / 30 for t in temps], abs=0.3
    )
    predictions = run("predict", "many.csv", "--model", model, "--json").json["predictions"]
    assert [each["value"] for each in predictions] == [float(row["estimate"]) for row in rows]


def test_the_files_own_columns_keep_their_names_and_an_absent_tag_lowers_the_quality(run, model):
    Path("own.csv").write_text("temp,CO,line,quality,@note\n915,20,A,fine,-x\n")
    ran = run("predict", "own.csv", "--model", model)
    [row] = rows_of(ran)
    assert (row["quality"], row[f"{model}_quality"], row["'@note"]) == ("fine", "uncertain", "'-x")
    assert "no column for 'O2'" in ran.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "none of the model's tags"),
        ("temp,CO\nhot,20\nwarm,21\n", "`--read number=temp`"),
        ("temp;CO\n1.015;20\n", "--decimal"),
        ("", "empty"),
    ],
)
def test_a_file_in_doubt_is_refused_and_nothing_is_written(run, model, text, cause):
    Path("in.csv").write_text(text)
    ran = run("predict", "in.csv", "--model", model, "-o", "out.csv")
    assert ran.code == 1
    assert cause in ran.err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_a_tag_in_another_unit_is_refused(run, client, name):
    header, body = assay_csv(20).split("\n", 1)
    fit(client, name, upload(client, f"{header}\n°C,%,ppm,,ng\n{body}"))
    Path("in.csv").write_text("temp,O2,CO,line\n°F,%,ppm,\n915,8,20,A\n916,8,20,A\n", encoding="utf-8")
    assert "is in '°F' here, but was in '°C'" in run("predict", "in.csv", "--model", name).err


def test_a_classifier_gives_its_label_and_probabilities(run, client, name):
    fit(client, name, task="classification", limit=9)
    Path("in.csv").write_text("temp,O2,CO,line\n950,8,8,A\n880,8,33,B\n,8,,A\n")
    rows = rows_of(run("predict", "in.csv", "--model", name))
    assert [row["estimate"] for row in rows] == ["under", "over", ""]
    assert float(rows[0]["p_under"]) + float(rows[0]["p_over"]) == pytest.approx(1)
    assert (rows[2]["p_under"], rows[2]["limit_status"]) == ("", "cannot_tell")


def test_a_log_gets_the_estimates_of_its_window_means_in_any_row_order(run, client, name):
    start = datetime(2025, 3, 1, tzinfo=UTC)
    temps = [900 + 25 * (at // 24 % 5) + at * 7 % 11 for at in range(24 * 20)]
    times = [f"{start + timedelta(minutes=10 * at):%Y-%m-%d %H:%M}" for at in range(len(temps))]
    lines = [f"{time},{temp}\n" for time, temp in zip(times, temps, strict=True)]
    Path("log.csv").write_text("time,temp\n" + "".join(lines))
    means = {at: sum(temps[at - 12 : at]) / 12 for at in range(12, len(temps), 12)}
    Path("lab.csv").write_text(
        "time,dxn\n" + "".join(f"{times[at]},{mean / 100 + at % 7 / 200}\n" for at, mean in means.items())
    )
    command = f"fit log.csv --lab lab.csv --target dxn --window 2h --name {name} --preset paper"
    assert run(*command.split()).code == 0
    assert "Give `--as log` for a process log" in run("predict", "log.csv", "--model", name).err

    Path("holed.csv").write_text("time,temp\n" + "".join(reversed(lines[:100] + lines[140:])))
    rows = rows_of(run("predict", "holed.csv", "--model", name, "--as", "log", "--every", "2h"))
    by_time = {row["time"][:16].replace("T", " "): row for row in rows}
    assert list(by_time) == [*times[::12], times[-1]]
    for at in (12, 96, 156, 468):
        expected = predict(client, name, {"temp": means[at]}, **{"as": "sample"})["value"]
        assert float(by_time[times[at]]["estimate"]) == pytest.approx(expected, rel=1e-6)
    assert [(by_time[times[at]]["estimate"], by_time[times[at]]["reasons"]) for at in (0, 120)] == [
        ("", "warming_up (temp)"),
        ("", "no_readings"),
    ]
    assert (
        "Give a longer `--every`"
        in run("predict", "log.csv", "--model", name, "--as", "log", "--every", "1s").err
    )
