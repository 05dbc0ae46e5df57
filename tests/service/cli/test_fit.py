from pathlib import Path

import pytest

import softassay.client
from tests.service.plant_data import INPUTS, assay_csv, body_of, predict, truth

QUICK = ("--preset", "paper")


def datasets(client):
    return body_of(client.get("/datasets"))["total"]


@pytest.fixture
def assays(run):
    Path("assays.csv").write_text(assay_csv())
    return "assays.csv"


def test_a_table_becomes_a_sensor_with_a_readable_result(run, client, assays, name):
    ran = run("fit", assays, "--target", "dxn", "--name", name, "--exclude", "O2", "--unit", "ng", *QUICK)
    assert ran.code == 0, ran.err
    assert f"{name} version 1 estimates dxn (ng) from 3 tags" in ran.out
    assert "Always the mean" in ran.out
    assert "It was excluded" in ran.out
    assert ran.out.endswith("It is in service.\n")
    assert "Read assays.csv: 60 rows, 5 columns." in ran.err
    assert predict(client, name)["value"] == pytest.approx(truth(**INPUTS), abs=0.2)


def test_options_reach_the_recipe_and_a_later_version_waits_for_promotion(run, client, assays, name):
    common = ("fit", assays, "--target", "dxn", "--name", name, *QUICK)
    flags = (
        "--feature",
        "temp",
        "--feature",
        "CO",
        "--lambda",
        0,
        "--limit",
        0,
        "--option",
        "penalties=1,10",
    )
    recipe = run(*common, *flags, "--json").json["recipe"]
    assert (recipe["features"], recipe["limit"]) == (["temp", "CO"], 0)
    assert recipe["options"] == {"preset": "paper", "lambda": 0, "penalties": [1, 10]}
    assert f"`softassay promote {name} 2` puts it there" in run(*common, "--limit", 0).out

    assert f"`softassay promote {name} 1` goes back" in run("promote", name, 2, "--reason", "All tags").out
    assert body_of(client.get("/audit", params={"model": name}))["items"][0]["reason"] == "All tags"
    assert [(each["version"], each["active"]) for each in run("models", name, "--json").json] == [
        (2, True),
        (1, False),
    ]
    assert [name, "2", "2"] in [line.split()[:3] for line in run("models").out.splitlines()]


def test_a_refused_fit_names_the_flag_and_leaves_no_dataset(run, client, assays, name):
    before = datasets(client)
    ran = run("fit", assays, "--target", "dxm", "--name", name)
    assert (ran.code, ran.out) == (1, "")
    assert "The dataset has no column 'dxm'. Did you mean 'dxn'? Correct `--target`." in ran.err
    assert datasets(client) == before


def test_a_failed_fit_exits_with_its_cause(run, name):
    Path("flat.csv").write_text("a,y\n" + "".join(f"{row * row},1\n" for row in range(9)))
    ran = run("fit", "flat.csv", "--target", "y", "--name", name)
    assert ran.code == 1
    assert "nothing to learn" in ran.err


def test_each_file_has_its_own_reading_options_but_they_share_the_time_zone(run, client, name):
    hours = [(1 + at // 24, at % 24, 900 + at * 37 % 50) for at in range(12 * 24)]
    log = "".join(f"2025-03-{day:02} {hour:02}:00;{temp},5\n" for day, hour, temp in hours)
    Path("log.csv").write_text("time;temp\n" + log)
    lab = "".join(f"{day:02}/03/2025 {hour + 1:02}:00,{temp / 100}\n" for day, hour, temp in hours[8::24])
    Path("lab.csv").write_text("time,dxn\n" + lab)
    command = (
        "fit",
        "log.csv",
        "--lab",
        "lab.csv",
        "--target",
        "dxn",
        "--window",
        "1h",
        "--name",
        name,
        *QUICK,
    )
    command += ("--feature", "temp", "--decimal", "comma", "--timezone", "Europe/Berlin")

    refused = run(*command)
    assert refused.err.startswith("Error: lab.csv: ")
    assert "--read-lab date_order=" in refused.err

    version = run(*command, "--read-lab", "date_order=dmy", "--json").json
    first = body_of(client.get(f"/datasets/{version['dataset']}/rows"))["rows"][0]
    assert (first["end"], first["temp"], first["dxn"]) == ("2025-03-01T08:00:00Z", 946.5, 9.46)


@pytest.mark.parametrize(
    "flags",
    [
        ("--window", "6h"),
        ("--lab", "assays.csv"),
        ("--option", "components"),
        ("--limit", "nan"),
        ("--url", "ftp://x"),
    ],
)
def test_wrong_usage_exits_with_2_before_anything_is_sent(run, client, assays, flags):
    before = datasets(client)
    assert run("fit", assays, "--target", "dxn", *flags).code == 2
    assert datasets(client) == before


def test_ctrl_c_cancels_the_fit(run, client, name, monkeypatch):
    class Impatient:
        monotonic = float

        def sleep(_seconds):
            raise KeyboardInterrupt

    monkeypatch.setattr(softassay.client, "time", Impatient)
    Path("large.csv").write_text(assay_csv(1500))
    assert run("fit", "large.csv", "--target", "dxn", "--name", name).code == 130
    assert body_of(client.get(f"/models/{name}/versions/1"))["status"] == "cancelled"
