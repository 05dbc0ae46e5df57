"""The tutorial's default sensor through upsets and sick instruments: no wrong `good` or `below`."""

import io
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from asyncua import Client
from pymodbus.client import AsyncModbusTcpClient

from softassay.demo import exports, incinerator
from softassay.demo.incinerator import DAY, HOUR, MINUTE, UNITS, WEEK
from softassay.plant import modbus, opcua_server
from softassay.plant.register_map import REASON_BITS
from softassay.plant.settings import PlantSettings
from softassay.schemas.models import ModelSettings
from softassay.serving import served as served_module
from softassay.serving.live import Reading
from softassay.serving.live.recent import Recent
from softassay.serving.live.replay import Replay, row_over
from softassay.serving.live.sources import LoggedReadings
from softassay.serving.live.watch import Watch, needs_of
from softassay.serving.served import Served
from softassay.signals.records import Restart, Running, TagRhythm
from softassay.tables.storage.summary import table_of
from softassay_models.sensor.runtime import Track
from tests.service.harness import PATIENCE, free_port
from tests.service.plant.rig import Rig
from tests.service.plant_data import body_of, fit, reasons, upload

# The upsets begin here, in steady running that the sensor has not seen.
ONSET = exports.PRESENT
TIMES = ONSET + np.arange(-2 * DAY, DAY, 5 * MINUTE)
STEADY = dict(zip(UNITS, incinerator.tags(TIMES).T, strict=True))


@pytest.fixture(scope="module")
def served(client, service):
    files = []
    for write in (exports.write_log, exports.write_assays):
        write(text := io.StringIO())
        files.append(upload(client, text.getvalue()))
    request = {"process": files[0], "assays": files[1], "target": "dioxin", "start": "start", "end": "end"}
    dataset = body_of(client.post("/datasets/align", json=request), 201)["id"]
    fit(client, "upsets", dataset, target="dioxin", limit=0.1, options={})
    return service.services.sensors.load("upsets", 1)


def changed(served, settings=None, **window):
    version = served.version.model_copy(update={"window": served.version.window.model_copy(update=window)})
    return Served(version, served.sensor, ModelSettings(**(settings or {})))


def as_stored(served):
    """The same version as an earlier release would have stored it: it knows only the assays' means."""
    tags = {tag: each.model_copy(update={"swing": None}) for tag, each in served.version.window.tags.items()}
    return changed(served, tags=tags, relations=[], memory=False)


def source(tags, times=TIMES):
    stamps = pl.Series("time", (times * 1e6).astype(np.int64)).cast(pl.Datetime("us", "UTC"))
    cells = [pl.Series(tag, values, nan_to_null=True) for tag, values in tags.items()]
    return LoggedReadings(table_of(pl.DataFrame([stamps, *cells])), None)


def upset(tag, change, minutes):
    during = (TIMES >= ONSET) & (ONSET + minutes * MINUTE > TIMES)
    return STEADY | {tag: np.where(during, change(STEADY[tag]), STEADY[tag])}


def polled(served, tags, moments, times=TIMES):
    replay = Replay(source(tags, times))
    return [replay.at(now, served).estimate(now) for now in moments]


def blamed(estimate):
    return {tag for each in estimate.reasons for tag in each.tags}


def test_ordinary_running_is_good(served):
    times = exports.LOG_END + np.arange(0, 40 * DAY, 5 * MINUTE)
    tags = dict(zip(UNITS, incinerator.tags(times).T, strict=True))
    for version in (served, as_stored(served)):
        estimates = polled(version, tags, times[100::50], times)
        assert np.mean([each.quality == "good" for each in estimates]) >= 0.9


EXCURSIONS = {
    "CO under zero": ("stack_CO", lambda values: values * 0 - 15, 60),
    "CO in per cent": ("stack_CO", lambda values: values / 1e4, 600),
    "a CO peak": ("stack_CO", lambda values: values + 120, 15),
    "HCl in another unit": ("stack_HCl", lambda values: values / 1000, 40),
    "kelvin in the furnace": ("furnace_temp", lambda values: values + 273.15, 45),
    "kelvin at the filter": ("bag_filter_temp", lambda values: values + 273.15, 45),
    "kg for tonnes": ("waste_feed", lambda values: values * 1000, 10),
    "a hot filter": ("bag_filter_temp", lambda values: values + 45, 30),
    "carbon stops": ("carbon_feed", lambda values: values * 0, 120),
    "carbon trickles": ("carbon_feed", lambda values: values / 500, 240),
}


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("tag", "change", "minutes"), EXCURSIONS.values(), ids=EXCURSIONS)
def test_an_excursion_shows_within_ten_minutes_and_until_it_has_left_the_window(
    served, tag, change, minutes, stored
):
    moments = ONSET + np.linspace(10 * MINUTE, minutes * MINUTE + 6 * HOUR - 10 * MINUTE, 8)
    version = as_stored(served) if stored else served
    before, *during = polled(version, upset(tag, change, minutes), [ONSET - MINUTE, *moments])
    assert before.quality == "good"
    for estimate in during:
        assert estimate.quality != "good"
        assert estimate.limit_status != "below"
        assert tag in blamed(estimate)


def test_half_an_hour_of_a_cold_furnace_shows_without_any_other_tag(served):
    [estimate] = polled(served, upset("furnace_temp", lambda values: values - 160, 30), [ONSET + 3 * HOUR])
    assert (estimate.quality, "furnace_temp" in blamed(estimate)) == ("uncertain", True)


@pytest.mark.parametrize(
    "case", sorted(Path(__file__).with_name("upsets").iterdir()), ids=lambda path: path.stem
)
def test_a_replayed_file_is_not_good_through_its_upset(client, served, case):
    path = "/predict/file?model=upsets&as=log&every=30m"
    rows = pl.read_csv(client.post(path, content=case.read_bytes()).content, try_parse_dates=True)
    during = rows.filter(pl.col("time").dt.hour().is_between(12, 17))[1:]
    assert len(during) == 11
    assert "good" not in during["quality"]
    assert "below" not in during["limit_status"]
    if "carbon" in case.stem:  # without carbon the estimate must rise, or be withheld
        assert (during["estimate"].drop_nulls()[2:] > rows["estimate"][24]).all()


@pytest.mark.parametrize("limits", [{}, {"carbon_feed": {"low": 1}}], ids=["frozen", "beyond its limits"])
def test_a_reading_that_is_set_aside_may_be_true(served, limits):
    version, now = changed(served, {"tag_limits": limits}), ONSET + 2 * HOUR
    tags = upset("carbon_feed", lambda values: values * 0, 180)
    [filled], [both] = (
        polled(version, upset("carbon_feed", lambda values: np.nan, 180), [now]),
        polled(version, tags, [now]),
    )
    window = (now - 6 * HOUR <= TIMES) & (now > TIMES)
    as_true = served.estimate({tag: values[window].mean() for tag, values in tags.items()}, both.time)
    assert both.value == pytest.approx(as_true.value, rel=0.1)
    assert both.value > 1.15 * filled.value
    assert both.lower < 0.9 * as_true.lower
    assert both.upper >= 0.95 * as_true.upper
    assert "worse_of_two" in {each.code for each in both.reasons}


@pytest.mark.parametrize("digits", [[3], [3, 1]], ids=["one feeder", "two feeders that round differently"])
def test_frozen_time_counts_until_it_has_left_the_window_and_stays_out_of_an_assays_inputs(served, digits):
    stuck = np.resize([round(12.3456, each) for each in digits], len(TIMES))
    tags, thawed = upset("stack_CO", lambda values: stuck, 600), ONSET + 10 * HOUR
    *during, after = polled(served, tags, thawed + HOUR * np.array([-9, 0.1, 2, 4.5, 6.1]))
    for estimate in during:
        assert estimate.quality != "good"
        assert "stack_CO" in blamed(estimate)
    assert "frozen" not in {each.code for each in after.reasons}
    row = row_over(source(tags), served.window, thawed - 2 * HOUR, thawed + 4 * HOUR, {})
    assert row["stack_CO"] == pytest.approx(
        STEADY["stack_CO"][(thawed <= TIMES) & (thawed + 4 * HOUR > TIMES)].mean()
    )


@pytest.mark.parametrize(
    ("rank", "minutes", "quality"), [(0, 170, "uncertain"), (0, 60, "uncertain"), (-1, 170, "good")]
)
def test_a_gap_that_has_ended_counts_by_its_tags_importance(served, rank, minutes, quality):
    # A tag that moves with the estimate matters, however little the model leans on it.
    matters = dict(zip(served.version.features, served.matters, strict=True))
    tag = [each.tag for each in served.version.importance if matters[each.tag] == (rank == 0)][rank]
    [estimate] = polled(served, upset(tag, lambda values: np.nan, minutes), [ONSET + 3.5 * HOUR])
    assert (estimate.quality, blamed(estimate)) == (quality, {tag} if rank == 0 else set())


@pytest.mark.parametrize(("tag", "spreads"), [("stack_CO", -2), ("stack_CO", 2), ("stack_HCl", -2)])
def test_a_tag_that_drifts_from_what_the_others_say_is_named(served, tag, spreads):
    spread = next(each.spread for each in served.version.statistics if each.name == tag)
    drift = spreads * spread * ((TIMES - ONSET + DAY) / DAY).clip(0, 1)
    for estimate in polled(served, STEADY | {tag: STEADY[tag] + drift}, ONSET + HOUR * np.arange(3, 24, 4)):
        assert estimate.quality != "good"
        assert tag in blamed(estimate)


@pytest.mark.parametrize("running", [None, "steam_flow > 20"])
def test_after_a_stop_the_estimate_is_uncertain_for_the_settling_time(served, running):
    restart = ONSET // WEEK * WEEK + sum(incinerator.UPSETS["stop"])
    times = restart + np.arange(-3 * DAY, 2 * DAY, 5 * MINUTE)
    tags = dict(zip(UNITS, incinerator.tags(times, upsets=True).T, strict=True))
    gate = {"running": Running.simple(running), "running_habit": TagRhythm(hold="15m")} if running else {}

    def settling(hours, settings=None, **window):
        [estimate] = polled(
            changed(served, settings, **gate, **window), tags, [restart + hours * HOUR], times
        )
        return "after_stop" in {each.code for each in estimate.reasons}

    assert [settling(hours) for hours in (7, 23, 28)] == [True, True, False]
    assert not settling(12, {"settling_time": "8h"})
    assert not settling(12, restarts=[Restart(stopped=DAY, since=8 * HOUR)] * 3)
    assert settling(12, restarts=[Restart(stopped=HOUR, since=8 * HOUR)] * 3)


def fed(served, silent, for_seconds, batch=None):
    """The estimate of a 5-second feed whose `silent` tags stopped so long ago."""
    times = np.append(ONSET - np.arange(7 * HOUR, 1200, -60), ONSET - np.arange(1200, -for_seconds - 1, -5))
    recent, packed = Recent([needs := needs_of(served)]), []
    for time, row in zip(times, incinerator.tags(times).tolist(), strict=True):
        values = {
            tag: value for tag, value in zip(UNITS, row, strict=True) if time <= ONSET or tag not in silent
        }
        received = -(-time // batch) * batch if batch else time
        packed.append(Reading(values, time).packed(0)._replace(received=received))
    recent.insert(recent.channels.unpack(packed))
    return Watch(served, needs, recent).estimate(ONSET + for_seconds)


def test_silence_shows_by_each_tags_own_rhythm(served):
    assert [fed(served, UNITS, seconds).quality for seconds in (30, 65, 305)] == ["good", "uncertain", "bad"]
    most = list(UNITS)[1:]
    assert [(each.code, list(each.tags)) for each in fed(served, most, 65).reasons] == [("stale", most)]


def test_silence_troubles_neither_a_feeder_that_sends_batches_nor_a_tag_that_reports_on_change(served):
    assert fed(served, UNITS, 280, batch=300).quality == "good"
    tags = served.version.window.tags | {"stack_SO2": TagRhythm(hold="1h")}
    assert fed(changed(served, tags=tags), ["stack_SO2"], 600).quality == "good"


def test_means_in_another_unit_are_not_good_as_a_sample_either(client, served):
    means = {tag: values[-72:].mean() for tag, values in STEADY.items()}
    for tag in ("stack_CO", "carbon_feed"):
        request = {"model": "upsets", "as": "sample", "inputs": means | {tag: means[tag] / 1e4}}
        estimate = body_of(client.post("/predict", json=request))
        assert estimate["quality"] != "good"
        assert any(tag in tags for tags in reasons(estimate).values())


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_no_upset_reads_as_good_over_modbus_or_opc_ua(client, served, database):
    rig = Rig(database, {"dxn": client.get("/models/upsets/versions/1/export").content})
    rig.add("dxn")
    now, settings = datetime.now(UTC).timestamp(), PlantSettings(modbus_port=free_port())
    url, leading = f"opc.tcp://127.0.0.1:{free_port()}", served.version.importance[0].tag
    faults = EXCURSIONS | {
        "frozen": ("stack_CO", lambda values: 12.3, 600),
        "over range": (leading, lambda values: np.nan, 170),
        "a cold furnace": ("furnace_temp", lambda values: values - 160, 30),
    }

    async def shown(tags, minutes):
        """Send the readings up to so many minutes into the upset, over those of the last case."""
        last = TIMES.searchsorted(ONSET + minutes * MINUTE)
        rows = [
            {tag: float(values[at]) for tag, values in tags.items()} for at in range(last, last - 240, -1)
        ]
        await rig.live.record([Reading(row, now - 5 * MINUTE * back) for back, row in enumerate(rows)])
        await rig.board.publish()
        words = (await plc.read_holding_registers(100, count=20)).registers
        bits = {code for bit, code in enumerate(REASON_BITS) if (words[18] << 16 | words[19]) >> bit & 1}
        value, side, why = [
            await dcs.get_node(f"ns=2;s=dxn/{each}").read_data_value(raise_on_bad_status=False)
            for each in ("Value", "LimitStatus", "Reasons")
        ]
        assert bits == {each.code for each in (await rig.live.current("dxn")).reasons}
        return [words[6] == 192, value.StatusCode.is_good()], [words[8], side.Value.Value], why.Value.Value

    async with (
        modbus.serving(rig.board, settings),
        opcua_server.serving(rig.board, opcua_server.Admission(settings), url),
        AsyncModbusTcpClient("127.0.0.1", port=settings.modbus_port, timeout=PATIENCE) as plc,
        Client(url, PATIENCE, watchdog_intervall=PATIENCE) as dcs,
    ):
        assert (await shown(STEADY, 0))[0] == [True, True]
        for case, (tag, change, minutes) in faults.items():
            good, sides, why = await shown(upset(tag, change, minutes), minutes + 30)
            assert (good, 1 in sides, tag in why) == ([False, False], False, True), case


@pytest.mark.parametrize(("origin", "contradicted"), [("fit", False), ("upkeep", True)])
def test_misses_in_validation_contradict_only_an_automatic_version(served, monkeypatch, origin, contradicted):
    monkeypatch.setattr(served_module, "track_record", lambda _: Track(widening=2.0, contradicted=True))
    track = Served(served.version.model_copy(update={"origin": origin}), served.sensor, ModelSettings()).track
    assert (track.widening, track.contradicted) == (2.0, contradicted)
