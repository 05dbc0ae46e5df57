from pathlib import Path

from tests.service.api.test_assays import timed_csv
from tests.service.feedback.test_by_line import sheet
from tests.service.plant_data import INPUTS, fit, upload

GIVEN = [f"--input={tag}={value}" for tag, value in INPUTS.items()]


def test_assays_are_entered_amended_and_learned(run, client, name):
    fit(client, name, upload(client, timed_csv()))
    refused = run("assays", "add", name, "-0.05", "--end", "2021-01-01T00:00", *GIVEN)
    assert (refused.code, "`--confirmed" in refused.err) == (1, True)
    assert "is HELD" in run("assays", "add", name, "8500", "--end", "2021-01-01T00:00", *GIVEN).out
    [held] = run("assays", "list", name, "--status", "held", "--json").json
    assert "confirm, correct or withdraw" in run("upkeep", name).out
    assert "Was 8500." in run("assays", "correct", name, held["id"], "<17").out

    Path("lab.csv").write_text(timed_csv(28, 33), encoding="utf-8")
    assert run("assays", "sheet", name, "lab.csv").out.startswith("3 added, 0 corrected, 2 unchanged.")
    run("assays", "exclude", name, "20200913T122640Z", "--reason", "Leak")
    period = ["--start", "2020-09-15", "--end", "2020-09-17", "--reason", "Stop", "--json"]
    number = run("assays", "exclude", name, *period).json["id"]
    listing = run("assays", "list", name).out
    assert (listing.count("excluded"), "<17" in listing) == (3, True)
    assert "4 assays added, 0 corrected.\nAssays not used (3)" in run("retrain", name).out

    run("assays", "lift", name, number)
    run("assays", "confirm", name, "20200913T122640Z")
    run("assays", "delete", name, held["id"])
    assert run("assays", "delete", name, "..").code == 1
    assert run("retrain", name, "--json").json["validation"]["rows"] == 33


def test_a_backtest_recommends_an_upkeep_which_the_report_shows(run, client, name):
    fit(client, name, upload(client, timed_csv()))
    ran = run("backtest", name, "--lab-delay", "2d", "--first", 27)
    assert ("On 3 assays" in ran.out, "The last assay" in ran.out, "fixed" in ran.out.splitlines()[-1]) == (
        True,
    ) * 3
    assert "after the first 27 were scored" in client.get(f"/models/{name}/versions/1/report").text
    assert "`--first`" in run("backtest", name, "--lab-delay", "2d", "--first", 30).err
    for policy, bias, upkeep in (("bias", True, "fixed"), ("auto", False, "auto")):
        chosen = run("upkeep", name, policy, "--json").json
        assert (chosen["bias"]["enabled"], chosen["upkeep"]) == (bias, upkeep)


def test_the_commands_go_by_line(run, client, name):
    fit(client, name, upload(client, sheet(range(20))), line="line")
    slip = ["assays", "add", name, "3500", "--end", "2021-01-01T00:00", "--input=a=5", "--input=b=5"]
    assert "`--line 1`" in run(*slip).err
    held = run(*slip, "--line", "2", "--json").json
    assert "`--confirmed" in run("assays", "correct", name, held["id"], "-1").err
    assert (
        run("assays", "correct", name, held["id"], "-1", "--confirmed", "--json").json["status"] == "accepted"
    )
    assert [len(run("assays", "list", name, "--line", line, "--json").json) for line in "12"] == [20, 21]
    run("upkeep", name, "bias", "--line", "2")
    assert [each["bias"]["enabled"] for each in run("upkeep", name, "--json").json] == [False, True]
    assert "Line 2:" in run("backtest", name, "--lab-delay", "1h", "--first", 38).out
    assert "RMSE by line" in client.get(f"/models/{name}/versions/1/report").text
