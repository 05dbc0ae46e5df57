"""Derived tags, lines and long assays: aligning and serving give the same inputs, and the right ones."""

import time
import uuid

import numpy as np
import polars as pl
import pytest

from softassay.samples.alignment.aligning import align
from softassay.samples.training_set.building import build_training_set
from softassay.schemas.alignment import AlignRequest
from softassay.schemas.training_set import Selection
from softassay.serving.live import Live
from softassay.serving.live.inputs import WindowInputs
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.readings import Reading
from softassay.serving.live.recent import Recent
from softassay.serving.live.replay import row_over
from softassay.serving.live.sources import LoggedReadings
from softassay.store import live_schema
from softassay.tables.storage.summary import table_of
from tests.service.live_plant import iso
from tests.service.plant_data import body_of, fit, reasons, upload

STEP, HOUR, DAY = 300.0, 3600.0, 86400.0
DERIVED = {
    "cold": "Темп < 850",
    "dose": "carbon kg/h / waste",
    "peak": "max(CO)",
    "dip": "min(Темп)",
    "unrest": "spread(Темп)",
    "rested": "since(waste < 5, 12)",
    "sooty": "log(CO) * (mode == wet) * exp(-rested / 4)",
}


def readings(count, seed=0):
    random, at = np.random.default_rng(seed), np.arange(count)
    return {
        "Темп": 870 + 30 * np.sin(at / 50 + seed) + random.normal(0, 8, count),
        "CO": np.exp(random.normal(2.5 + np.sin(at / 31), 0.3)),
        "carbon kg/h": 8 + 2 * np.sin(at / 77) + random.normal(0, 0.2, count),
        "waste": np.where(at % 211 < 3, 1.0, 20.0) + random.normal(0, 0.3, count),
        "mode": np.where(at // 40 % 2, "wet", "dry"),
    }


def stamps(seconds):
    return pl.Series(np.rint(np.array(seconds) * 1e6).astype(np.int64)).cast(pl.Datetime("us", "UTC"))


def aligned(log, starts, ends, sheet=None, **fields):
    results = {"start": stamps(starts), "end": stamps(ends), "dxn": np.arange(len(ends)) % 5 + 1.0}
    request = AlignRequest(process="", assays="", target="dxn", start="start", end="end", **fields)
    return align(log, table_of(pl.DataFrame(results | (sheet or {}))), request)


TIMES = 1.7e9 + STEP * np.arange(2000)
TAGS = readings(len(TIMES))
LOG = table_of(pl.DataFrame({"time": stamps(TIMES), **TAGS}))


def test_derived_tags_are_worked_out_for_each_reading():
    rows = slice(900, 972)
    found = aligned(LOG, TIMES[[900]], TIMES[[972]], derived=DERIVED).table.frame.collect().row(0, named=True)
    stops = TIMES[TAGS["waste"] < 5]
    rested = np.array([min((at - stops[stops <= at].max()) / HOUR, 12) for at in TIMES[rows]])
    own = {name: cells[rows] for name, cells in TAGS.items()}
    assert {name: found[name] for name in DERIVED} == pytest.approx(
        {
            "cold": np.mean(own["Темп"] < 850),
            "dose": np.mean(own["carbon kg/h"] / own["waste"]),
            "peak": own["CO"].max(),
            "dip": own["Темп"].min(),
            "unrest": own["Темп"].std(),
            "rested": rested.mean(),
            "sooty": np.mean(np.log(own["CO"]) * (own["mode"] == "wet") * np.exp(-rested / 4)),
        },
        rel=1e-12,
    )


def test_the_time_since_is_a_gap_while_a_hole_in_the_log_may_hide_a_stop():
    log = table_of(LOG.frame.collect().filter(~np.isin(np.arange(2000), np.arange(870, 900))))
    found = aligned(log, TIMES[[910, 1060]], TIMES[[982, 1072]], derived={"rested": DERIVED["rested"]})
    assert found.table.frame.collect()["rested"].is_null().to_list() == [True, False]


@pytest.mark.parametrize("seed", range(3))
def test_readings_in_any_order_give_the_aligned_values(seed):
    random = np.random.default_rng(seed)
    cells = {
        name: np.where(random.random(2000) < 0.03, np.nan, TAGS[name]) for name in ("CO", "waste", "Темп")
    }
    cells["carbon kg/h"] = np.where((TIMES[1940] < TIMES) & (TIMES[1960] > TIMES), 7.0, TAGS["carbon kg/h"])
    frame = pl.DataFrame({"time": stamps(TIMES), **TAGS, **cells}).fill_nan(None)
    fields = {"derived": DERIVED, "running": "waste > 5 and not Темп < 815", "delays": {"CO": "7m"}}
    found = aligned(table_of(frame), TIMES[[1927]], TIMES[[1999]], **fields)
    expected = found.table.stored.collect().row(0, named=True)

    cells = row_over(LoggedReadings(table_of(frame), None), found.window, TIMES[1927], TIMES[1999], {})
    assert cells.pop("mode") == expected["mode"]
    assert cells == pytest.approx({name: expected[name] for name in cells}, rel=1e-9)

    needs = ReadingsNeeded(found.window, list(DERIVED), {})
    recent = Recent([needs])
    inputs = WindowInputs(needs, recent)
    rows = frame.drop("time").to_dicts()
    sent = [Reading({tag: rows[at][tag]}, TIMES[at]).packed(0) for at in range(1600, 2000) for tag in TAGS]
    for some in np.array_split(np.argsort(np.arange(len(sent)) + random.normal(0, 200, len(sent))), 30):
        recent.insert(recent.channels.unpack([sent[at] for at in some]))
        inputs.ending(inputs.newest())
    assert inputs.ending(TIMES[1999]).values == pytest.approx([expected[name] for name in DERIVED], rel=1e-9)


def test_each_assay_gets_its_own_line_s_readings_under_the_model_s_names():
    one, two = readings(2000, 1), readings(2000, 2)
    renamed = two | {"CO": np.where(TIMES[500] > TIMES, two["CO"], np.nan), "CO new": two["CO"] / 1e4}
    frames = [
        pl.DataFrame({"time": stamps(TIMES), "line": line, **each})
        for line, each in (("A", one), ("B", renamed))
    ]
    log = table_of(pl.concat(frames, how="diagonal").fill_nan(None))
    tag_map = [{"input": "CO", "tag": "CO new", "line": "B", "start": iso(TIMES[500]), "scale": 1e4}]
    firsts, lines = np.array([100, 110, 900, 910, 920]), ["A", "b", "B", "C", None]
    found = aligned(log, TIMES[firsts], TIMES[firsts + 12], {"line": lines}, line="line", tag_map=tag_map)
    rows = found.table.frame.collect()
    assert (rows["line"].to_list(), list(found.window.tags)) == (["A", "B", "B"], list(TAGS))
    means = [tags["CO"][at : at + 12].mean() for tags, at in ((one, 100), (two, 110), (two, 900))]
    assert rows["CO"].to_list() == pytest.approx(means)
    assert [each.reason for each in found.skipped] == [
        "The log has no rows of its line.",
        "It names no line.",
    ]


def test_a_long_assay_keeps_its_short_windows_weighted_by_flow():
    found = aligned(LOG, TIMES[[200, 1500]], TIMES[[1352, 1572]], derived={"peak": "max(CO)"}, flow="waste")
    samples, _ = build_training_set(found.table, Selection(target="dxn"), found.window)
    (long, short), peak = samples.parts, [tag.name for tag in samples.tags].index("peak")
    flow, peaks = (
        TAGS["waste"][200:1352].reshape(16, 72).mean(axis=1),
        TAGS["CO"][200:1352].reshape(16, 72).max(axis=1),
    )
    assert (found.window.length, short) == (6 * HOUR, None)
    assert long.weights == pytest.approx(flow / flow.sum())
    assert long.values[:, peak] == pytest.approx(peaks)
    assert samples.values[0, peak] == pytest.approx(np.average(peaks, weights=flow))

    cells = row_over(LoggedReadings(LOG, None), found.window, TIMES[200], TIMES[1352], {})
    again = table_of(
        pl.concat(
            [pl.DataFrame([cells | {"dxn": 1.0}]), found.table.stored.collect()[1:]], how="diagonal_relaxed"
        )
    )
    posted = build_training_set(again, Selection(target="dxn"), found.window)[0].parts[0]
    for name in ("values", "times", "weights", "past"):
        assert getattr(posted, name) == pytest.approx(getattr(long, name), rel=1e-9, nan_ok=True)


@pytest.mark.anyio
async def test_live_lines_agree_with_the_aligned_rows_and_name_the_instrument(client, service):
    # What other tests sent as CO without a line would serve these lines too.
    with service.services.database.write() as connection:
        connection.execute(live_schema.readings.delete())
    name, times = f"d{uuid.uuid4().hex[:8]}", time.time() // 1 - STEP * np.arange(700)[::-1]
    logs = {line: readings(700, seed) for seed, line in enumerate((f"{name}-1", f"{name}-2"))}
    frames = [
        pl.DataFrame({"time": list(map(iso, times)), "line": line, **tags}) for line, tags in logs.items()
    ]
    sheet = [
        {
            "time": iso(times[at]),
            "line": line,
            "dxn": 20 + tags["CO"][at - 12 : at].max() - tags["carbon kg/h"][at],
        }
        for line, tags in logs.items()
        for at in range(699, 100, -25)
    ]
    files = {"process": pl.concat(frames), "assays": pl.DataFrame(sheet)}
    request = {role: upload(client, frame.write_csv()) for role, frame in files.items()}
    request |= {"target": "dxn", "window": "1h", "line": "line", "derived": DERIVED}
    dataset = body_of(client.post("/datasets/align", json=request), 201)["id"]
    version = fit(client, name, dataset, features=list(DERIVED), options={})
    assert version["lines"] == list(logs)
    rows = pl.read_csv(client.get(f"/datasets/{dataset}/csv").content)
    for frame in frames:
        sent = [{"time": row.pop("time"), "line": row.pop("line"), "values": row} for row in frame.to_dicts()]
        assert client.post("/readings", json={"readings": sent}).is_success

    services = service.services
    restarted = Live(services.database, services.sensors, services.settings)
    for line in logs:
        live = body_of(client.get("/predict", params={"model": name, "line": line}))
        assert (await restarted.current(name, line=line)).value == pytest.approx(live["value"], rel=1e-9)
        expected = rows.filter(line=line).select(list(DERIVED)).row(-1)
        means = restarted.answers[f"{name}:{line}"].watch.inputs.ending(times[-1]).values
        assert means == pytest.approx(expected, rel=1e-9)

    replayed = client.post(
        f"/predict/file?model={name}&as=log&line={line}&every=1d", content=files["process"].write_csv()
    )
    assert "no column" not in replayed.headers["x-tally"]
    assert pl.read_csv(replayed.content)["estimate"][-1] == pytest.approx(live["value"], rel=1e-9)
    report = client.get(f"/models/{name}/versions/1/report").text
    assert ("<code>Темп &lt; 850</code>" in report, "Its own mean" in report) == (True, True)

    dead = {"line": line, "values": {"waste": 20.0, "carbon kg/h": None}}
    assert client.post("/readings", json={"readings": [dead]}).is_success
    assert reasons(client.get("/predict", params={"model": name, "line": line}).json())["missing"] == [
        "carbon kg/h"
    ]
