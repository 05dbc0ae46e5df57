"""The one place that decides an estimate's quality: its reasons, and its side of the limit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np

from softassay.serving.estimate import Quality, Reason, Side
from softassay.signals.values import UNSEEN
from softassay_models.arrays import Mask, Matrix
from softassay_models.samples import Tag
from softassay_models.sensor.runtime import Assessment, Track

# Each reason's message, and the best quality that an estimate with that reason can have.
REASONS: dict[str, tuple[Quality, str]] = {
    "missing": ("uncertain", "No usable value came for these tags."),
    "unseen_category": ("uncertain", "These tags have a category that the model never saw."),
    "outside_limits": ("uncertain", "These tags are outside their engineering limits and were set aside."),
    "stale": ("uncertain", "These tags have stopped reporting."),
    "frozen": ("uncertain", "These tags have stopped moving and were set aside."),
    "too_much_missing": ("bad", "The estimate depends too much on tags that have no usable value."),
    "outside_envelope": ("uncertain", "These tags put the plant outside the conditions of the assays."),
    "far_outside_envelope": ("bad", "These tags are too far from the conditions of the assays."),
    "excursion": (
        "uncertain",
        "Within the window, these tags read what they never did while an assay was sampled.",
    ),
    "disagrees": ("uncertain", "This tag departs from what the other tags say. Check its instrument."),
    "worse_of_two": (
        "uncertain",
        "Doubtful readings of these tags may be true or not; this is the higher estimate.",
    ),
    "cannot_choose": (
        "bad",
        "Doubtful readings of these tags may be true or not, and the label depends on that.",
    ),
    "after_stop": ("uncertain", "The plant has lately stood still, and no assays show what follows."),
    "loading": ("uncertain", "The service is still reading the last days' readings."),
    "no_skill": ("uncertain", "On held-out assays the model did not clearly beat a constant guess."),
    "contradicted": ("uncertain", "The latest assays fell outside their intervals too often, or too far."),
    "held_assay": ("uncertain", "A lab result far from the estimate waits to be confirmed or withdrawn."),
    "unproven_line": ("uncertain", "This line's own assays have not yet borne the model out."),
    "unconfirmed_tags": (
        "uncertain",
        "This imported model reads the same tags as another. Say whose tags it is to read.",
    ),
    "no_interval": ("uncertain", "There were too few assays for an interval at this level."),
    "partial_window": ("uncertain", "These tags' readings cover only part of the model's window."),
    "warming_up": ("bad", "The readings do not yet cover enough of the model's window."),
    "not_running": ("bad", "The plant's running condition is not met."),
    "no_readings": ("bad", "No recent readings have arrived."),
}

# Past this share of the model's importance, filling gaps from the other tags is guesswork.
MOST_LOST = 0.25
# In multiples of the envelope's own radius.
MOST_DISTANCE = 10.0


class Alternative(NamedTuple):
    """The inputs and their past if the doubtful readings of some tags are taken the other way."""

    values: Matrix
    past: Matrix | None
    tags: Mask


@dataclass(frozen=True)
class Findings:
    """What the readings behind a live estimate showed.

    A tag that is `set_aside` is a gap to the model, and one that is `doubted` keeps its value; both are masks
    by reason. `reasons` concern no tag.
    """

    set_aside: Mapping[str, Mask] = field(default_factory=dict)
    doubted: Mapping[str, Mask] = field(default_factory=dict)
    reasons: tuple[str, ...] = ()
    alternatives: Sequence[Alternative] = ()


NO_FINDINGS = Findings()


class Situation(NamedTuple):
    """All that a live estimate is made from: one row of inputs, with its time, its findings and its past."""

    values: Matrix
    time: datetime
    findings: Findings
    past: Matrix | None


def reason(code: str, tags: Iterable[str] = ()) -> Reason:
    """Build one of `REASONS`."""
    return Reason(code, tuple(tags), REASONS[code][1])


def doubts_of(track: Track, young_line: bool = False) -> tuple[str, ...]:
    """Return the codes of what a version's record with the lab says against it."""
    unproven = () if track.skill else ("unproven_line" if young_line else "no_skill",)
    return (*unproven, "contradicted") if track.contradicted else unproven


def quality_of(reasons: Iterable[Reason]) -> Quality:
    """Return the worst quality that any of the reasons allows."""
    allowed = {REASONS[each.code][0] for each in reasons}
    return "bad" if "bad" in allowed else "uncertain" if "uncertain" in allowed else "good"


def sides_of(
    limit: float, lowers: Iterable[float | None], uppers: Iterable[float | None], qualities: Iterable[Quality]
) -> list[Side]:
    """Place intervals against the limit. Only a good estimate can say "below"."""
    return [
        "above"
        if lower is not None and lower > limit
        else ("below" if quality == "good" and upper is not None and upper <= limit else "cannot_tell")
        for lower, upper, quality in zip(lowers, uppers, qualities, strict=True)
    ]


def side_of(limit: float, lower: float | None, upper: float | None, quality: Quality) -> Side:
    """Place one interval against the limit."""
    return sides_of(limit, [lower], [upper], [quality])[0]


def side_by_probability(over: float | None, level: float, quality: Quality) -> Side:
    """Place a classifier's answer against the limit, if it is at least `level` sure."""
    if over is None:
        return "cannot_tell"
    if over >= level:
        return "above"
    return "below" if quality == "good" and 1 - over >= level else "cannot_tell"


def grouped_doubts(
    values: Matrix,
    usable: Mask,
    set_aside: Mapping[str, Mask],
    doubted: Mapping[str, Mask],
    found: Assessment,
    tags: Sequence[Tag],
) -> Iterator[tuple[list[int], list[Reason]]]:
    """Yield rows that are in doubt for the same reasons, as all are when one sensor is dead."""
    rows = np.flatnonzero(found.outside | reduce(np.logical_or, doubted.values(), ~usable).any(axis=1))
    unusable, blame = ~usable[rows], found.blame[rows]
    too_much = (found.lost[rows] > MOST_LOST) | unusable.all(axis=1)
    far = found.distance[rows, None] > MOST_DISTANCE
    marks = _causes(values[rows], unusable, set_aside, tags) | {
        "too_much_missing": unusable & too_much[:, None],
        "outside_envelope": blame & ~far,
        "far_outside_envelope": blame & far,
    }
    for code, cells in doubted.items():
        marks[code] = marks.get(code, False) | np.broadcast_to(cells, values.shape)[rows]
    if "worse_of_two" in marks:  # a row without a value has no higher one
        marks["worse_of_two"] &= ~(too_much[:, None] | far)
    patterns = np.stack(list(marks.values()), axis=1)  # rows × reasons × tags
    alike = defaultdict(list)
    for at, pattern in enumerate(patterns):
        alike[pattern.tobytes()].append(at)
    names = [tag.name for tag in tags]
    for group in alike.values():
        marked = zip(marks, patterns[group[0]].tolist(), strict=True)
        yield (
            rows[group].tolist(),
            [reason(code, compress(names, cells)) for code, cells in marked if any(cells)],
        )


def _causes(
    values: Matrix, unusable: Mask, faults: Mapping[str, Mask], tags: Sequence[Tag]
) -> dict[str, Mask]:
    """Give each unusable cell the first reason that fits it."""
    suspects = {
        **faults,
        "missing": faults.get("missing", False) | ~np.isfinite(values),
        "unseen_category": (values == UNSEEN) & [tag.categories is not None for tag in tags],
    }
    causes = {}
    for code, cells in suspects.items():
        causes[code], unusable = cells & unusable, unusable & ~cells
    return causes | {"outside_limits": causes.get("outside_limits", False) | unusable}
