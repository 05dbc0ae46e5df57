"""What a live estimate means for each of its sensor's alarms. Nothing here touches the store."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from softassay.schemas.alarms import AlarmKind, AlarmSettings
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate
from softassay.store.events import Alarm

# Wider than the minute-to-minute flutter of a window's mean, and far inside an interval.
DEADBAND_SHARE = 0.05
_EVEN_ODDS = 0.5
_MOST_TAGS = 3
# These are how the model is, and nothing that has been lost; a held assay has an alarm of its own.
_NO_LOSS = {"no_skill", "unproven_line", "no_interval", "held_assay"}


class Sight(NamedTuple):
    """What is known of a sensor now. `over_label` is a classifier's label for a result over the limit."""

    line: str
    estimate: Estimate
    verdict: Verdict
    settings: AlarmSettings
    over_label: str | None
    has_readings: bool


def advance(kind: AlarmKind, alarm: Alarm | None, sight: Sight, now: datetime) -> Alarm | None:
    """Return an alarm as it is after this sight: begun, raised, at a new peak, ended, or the same."""
    if kind in sight.settings.off:
        return ended(alarm, now, "switched_off")
    if kind in ("limit", "warning"):
        alarm, delay = _over_level(kind, alarm, sight, now), sight.settings.delay
    elif kind == "quality":
        alarm, delay = _lost_quality(alarm, sight, now), sight.settings.quality_delay
    elif sight.verdict.drift if kind == "drift" else kind in sight.verdict.reasons:
        alarm, delay = alarm or _begun(kind, sight, now), 0.0
    else:
        return ended(alarm, now, "return")
    if alarm and not (alarm.raised or alarm.end) and (now - alarm.start).total_seconds() >= delay:
        # A level is passed only by a value, so a delay that runs out without one waits for the next.
        return (
            alarm if alarm.level is not None and sight.estimate.value is None else replace(alarm, raised=now)
        )
    return alarm


def ended(alarm: Alarm | None, now: datetime, cause: str) -> Alarm | None:
    """Return the alarm with its end, if there is one."""
    return alarm and replace(alarm, end=max(now, alarm.start), ended_by=cause)


def drivers(estimate: Estimate) -> list[str]:
    """Return the tags that raise an explained estimate most."""
    moves = estimate.contributions.tags if estimate.contributions else {}
    least = max(moves.values(), default=0.0) / 10
    raising = [tag for tag, move in moves.items() if move > max(least, 0.0)]
    return sorted(raising, key=lambda tag: -moves[tag])[:_MOST_TAGS]


def _over_level(kind: AlarmKind, alarm: Alarm | None, sight: Sight, now: datetime) -> Alarm | None:
    estimate, deadband = sight.estimate, sight.settings.deadband
    level, value = estimate.limit if kind == "limit" else sight.settings.warning, estimate.value
    if sight.over_label is not None:
        level = _EVEN_ODDS if kind == "limit" and level is not None else None
        value, deadband = (estimate.probabilities or {}).get(sight.over_label), None
    if level is None:
        return ended(alarm, now, "switched_off")
    if estimate.is_stop:
        return ended(alarm, now, "stop")
    if value is None:  # no value is no proof that it has come down
        return alarm
    margin = DEADBAND_SHARE * abs(level) if deadband is None else deadband
    if float(value) <= (level - margin if alarm else level):
        return ended(alarm, now, "return")
    if alarm and alarm.peak is not None and float(value) <= alarm.peak:
        return alarm
    return replace(
        alarm or _begun(kind, sight, now),
        version=estimate.version,
        unit=None if sight.over_label else estimate.unit,
        level=level,
        peak=float(value),
        peak_time=now,
        tags=drivers(estimate),
        reasons=[each.code for each in estimate.reasons],
    )


def _lost_quality(alarm: Alarm | None, sight: Sight, now: datetime) -> Alarm | None:
    if not sight.has_readings:  # a sensor that was never fed live has lost nothing
        return alarm
    if sight.estimate.is_stop:
        return ended(alarm, now, "stop")
    if not (losses := [each for each in sight.estimate.reasons if each.code not in _NO_LOSS]):
        return ended(alarm, now, "return")
    alarm = alarm or _begun("quality", sight, now)
    return replace(
        alarm,
        reasons=list(dict.fromkeys([*alarm.reasons, *(each.code for each in losses)])),
        tags=list(dict.fromkeys([*alarm.tags, *(tag for each in losses for tag in each.tags)])),
    )


def _begun(kind: AlarmKind, sight: Sight, now: datetime) -> Alarm:
    estimate = sight.estimate
    return Alarm(estimate.model, sight.line, kind, now, estimate.version, unit=None, tags=[], reasons=[])
