from pathlib import Path

from tests.service.accounts.test_late_readings import START, steady
from tests.service.live_plant import iso
from tests.service.stack import HIGH, Stack


def test_alarms_are_set_listed_and_acknowledged(run, client):
    stack = Stack(client)
    run("alarms", "set", stack.name, "--delay", "0s", "--warning", "35", "--off", "limit")
    changed = run("alarms", "set", stack.name, "--deadband", "2", "--json").json
    assert (changed["warning"], changed["deadband"], changed["off"]) == (35, 2, ["limit"])
    stack.send(HIGH)
    [event] = run("alarms", "list", stack.name, "--active", "--json").json
    assert "by local" in run("alarms", "acknowledge", stack.name, event["id"], "--note", "Seen").out
    row = run("alarms", "list", stack.name).out.splitlines()[1].split()
    assert (row[2], row[5], row[-3]) == ("warning", "active", "local")
    assert "softassay alarms list" in run("alarms", "acknowledge", stack.name, 2**30).err
    assert run("alarms", "webhook").out == "There is no webhook.\n"


def test_a_log_is_fed_and_accounted_for(run, client):
    stack = Stack(client)
    rows = [f"{iso(at)};{each['a']};{each['b']};1000" for at, each in steady(HIGH, START, 2).items()]
    header = ";".join(["time", *map(stack.tag, ["a", "b", "flow"])])
    Path("log.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    assert run("flow", stack.name, stack.tag("flow")).code == 2
    run("flow", stack.name, stack.tag("flow"), "--unit", "m3/h")
    assert run("feed", "log.csv").out.startswith("Stored 24 readings of 3 tags")

    day = ["--start", iso(START)[:10], "--end", iso(START + 86400)[:10]]
    overall = run("summary", stack.name, *day, "--json").json["overall"]
    assert (round(overall["mass"] / overall["mean"]), overall["hours_over_limit"]) == (2000, 2)
    assert run("summary", stack.name, *day).out.splitlines()[1].split()[-5:] == [
        "2.0",
        "22.0",
        "8%",
        "2.0",
        "recomputed",
    ]
    run("summary", stack.name, *day, "--period", "hour", "-o", "hours.csv")
    run("estimates", stack.name)
    files = Path("hours.csv"), Path(f"{stack.name}-estimates.csv")
    assert [len(each.read_text("utf-8").splitlines()) for each in files] == [25, 25]
    assert "Weighted by flow" in run("cartridge", stack.name, "--start", iso(START)).out
    assert "`--period`" in run("summary", stack.name, "--period", "hour", "--start", "1990-01-01").err
