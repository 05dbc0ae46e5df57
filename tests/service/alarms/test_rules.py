from dataclasses import replace

import pytest

from softassay.alarms.rules import Sight, advance, drivers
from softassay.schemas.alarms import AlarmSettings
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Contributions, Estimate
from softassay.serving.quality import quality_of, reason
from softassay.signals.durations import moment


def sight(value, *codes, limit=10.0, verdict=None, **settings):
    reasons = tuple(reason(code, [f"{code} tag"]) for code in codes)
    estimate = Estimate("m", 1, value, "ng", None, None, quality_of(reasons), reasons, moment(0), limit)
    return Sight("", estimate, verdict or Verdict(), AlarmSettings(**settings), None, has_readings=True)


def events(kind, sights):
    """Show one sight a minute, and return each raised alarm's minutes, peak and cause of end."""
    alarm, found = None, []
    for minute, each in enumerate(sights):
        alarm = advance(kind, alarm, each, moment(60 * minute))
        if alarm and alarm.end:
            found, alarm = [*found, alarm], None
    return [
        (
            *(time and time.timestamp() / 60 for time in (each.start, each.raised, each.end)),
            each.peak,
            each.ended_by,
        )
        for each in (*found, alarm)
        if each and each.raised
    ]


def test_a_value_that_hovers_at_the_limit_is_one_alarm():
    values = [9.9, 10.0, 10.1, 9.6, 12.0, 9.51, 11.0, 9.5, 9.9, 10.2]
    assert events("limit", map(sight, values)) == [(2, 2, 7, 12.0, "return"), (9, 9, None, 10.2, None)]


def test_a_peak_shorter_than_the_delay_is_no_alarm():
    sights = [sight(value, warning=8, deadband=1, delay="2m") for value in [9, 9, 7, 8.5, 7.5, 8.1, 6]]
    assert events("warning", sights) == [(3, 5, 6, 8.5, "return")]
    assert events("limit", sights) == []


def test_an_alarm_outlasts_a_loss_of_the_value_but_not_a_stop():
    lost = [sight(None, "no_readings"), sight(None, "not_running", "stale")]
    assert events("limit", [sight(11), *lost, sight(None, "not_running")]) == [(0, 0, 3, 11, "stop")]


def test_a_delay_that_runs_out_without_a_value_waits_for_one():
    sights = [sight(11, delay="1m"), sight(None, "no_readings", delay="1m")]
    assert events("limit", [*sights, sight(5, delay="1m")]) == []
    assert events("limit", [*sights, sight(11, delay="1m")]) == [(0, 2, None, 11, None)]


def test_a_negative_level_has_its_deadband_below_it():
    assert events("limit", [sight(value, limit=-10) for value in (-9, -10.4, -10.6)]) == [
        (0, 0, 2, -9, "return")
    ]


@pytest.mark.parametrize("change", [{"off": ["limit"]}, {"limit": None}])
def test_an_alarm_ends_when_it_is_switched_off(change):
    assert events("limit", [sight(11), sight(11, **change), sight(12, **change)]) == [
        (0, 0, 1, 11, "switched_off")
    ]


def test_lost_quality_gathers_its_reasons_and_tags():
    alarm = None
    for minute, each in enumerate([sight(5, "frozen", "no_skill"), sight(None, "too_much_missing")]):
        alarm = advance("quality", alarm, each, moment(60 * minute))
    assert (alarm.raised, alarm.reasons) == (moment(60), ["frozen", "too_much_missing"])
    assert alarm.tags == ["frozen tag", "too_much_missing tag"]


@pytest.mark.parametrize(
    "quiet",
    [
        sight(None, "not_running"),
        sight(5, "no_skill", "no_interval", "held_assay"),
        sight(None, "no_readings")._replace(has_readings=False),
    ],
)
def test_a_stop_a_weak_model_and_a_sensor_never_fed_have_lost_nothing(quiet):
    assert events("quality", [quiet] * 5) == []


@pytest.mark.parametrize(
    ("kind", "verdict"), [("drift", Verdict(drift=True)), ("held_assay", Verdict(reasons=("held_assay",)))]
)
def test_the_labs_alarms_need_no_estimate(kind, verdict):
    sights = [sight(None, "no_readings", verdict=each) for each in (None, verdict, verdict, None)]
    assert events(kind, sights) == [(1, 1, 3, None, "return")]


def test_a_classifier_alarms_while_over_is_the_likelier_label():
    def labelled(share):
        plain = sight("over", deadband=3, warning=0.1)
        estimate = replace(plain.estimate, probabilities={"under": 1 - share, "over": share})
        return plain._replace(estimate=estimate, over_label="over")

    sights = [labelled(share) for share in (0.4, 0.6, 0.9, 0.48, 0.4)]
    assert events("limit", sights) == [(1, 1, 4, 0.9, "return")]
    assert events("warning", sights) == []


def test_the_tags_behind_a_peak_are_those_that_raise_it_most():
    moves = Contributions(5.0, {"a": 0.5, "b": -4.0, "c": 3.0, "d": 0.01})
    assert drivers(replace(sight(11).estimate, contributions=moves)) == ["c", "a"]
