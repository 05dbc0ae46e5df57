"""The flue gas that left the stack, from the stored readings of its flow."""

import numpy as np
import sqlalchemy as sa

from softassay.schemas.accounts import CUBIC_METRES_A_SECOND, FlueGasFlow
from softassay.schemas.models import Limits
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.serving.live.replay import feed
from softassay.serving.live.sources import StoredReadings
from softassay.serving.served import Served
from softassay.signals.durations import format_duration
from softassay.signals.records import TagRhythm
from softassay.signals.window import integrate
from softassay_models.arrays import Matrix, Vector


def flow_of(served: Served) -> FlueGasFlow | None:
    """Return the flow in the settings, or else the alignment's, which has no unit and only weighs."""
    aligned = served.window.flow
    return served.settings.flow or (FlueGasFlow(tag=aligned, unit="m3/s") if aligned else None)


def flow_needs(served: Served, flow: FlueGasFlow) -> ReadingsNeeded:
    """Read the flow by its rules in the log, or else with the hold of a typical tag. None is below zero."""
    window, tag = served.window, flow.tag
    rhythm = window.tags.get(tag) or TagRhythm(hold=format_duration(window.max_hold))
    alone = window.model_copy(
        update={
            "length": 0.0,
            "delays": {},
            "running": None,
            "memory": False,
            "tags": window.tags | {tag: rhythm},
        }
    )
    limits = served.settings.tag_limits.get(tag, Limits())
    limits = limits.model_copy(update={"low": max(limits.low or 0.0, 0.0)})
    return ReadingsNeeded(alone, [tag], {tag: limits}, line=served.feed)


def volumes(connection: sa.Connection, served: Served, flow: FlueGasFlow, cuts: Vector) -> Matrix:
    """Return the cubic metres between each two cuts, and the seconds for which they are known."""
    needs, start, end = flow_needs(served, flow), float(cuts[0]), float(cuts[-1])
    recent = Recent([needs], extra=end - start)
    feed(recent, StoredReadings(connection), start - needs.lead, end)
    area, _, known, *_ = integrate(recent.log, recent.averages(needs.tags), cuts[:-1], cuts[1:])
    return np.array([area * CUBIC_METRES_A_SECOND[flow.unit], known])
