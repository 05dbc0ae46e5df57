"""Turn windows and the assays that exist into a plan, in the plant's words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from softassay.advice.windows import Windows, stood_still
from softassay.errors import ConflictError, Fix
from softassay.figures import percent
from softassay.schemas.advice import AssayPlan, Condition, PlannedAssay, PresentWindow, Scatter
from softassay.signals.durations import moment
from softassay.signals.values import InputReader
from softassay.wording import counted
from softassay_models.advice.design import Design, Pick
from softassay_models.advice.states import TagRange, state_around, within
from softassay_models.arrays import Matrix, Vector
from softassay_models.samples import Tag

_FEWEST_WINDOWS = 10  # fewer say nothing of how a plant runs
_SCATTERED_TAGS = 6
# The best tenth of the running time comes often enough to wait for.
WORTH_AN_ASSAY = 0.9
# Of the tags' relevance. A window with more of it in gaps would make a poor training row.
_MOST_UNKNOWN = 0.1


@dataclass(frozen=True)
class Planning:
    """`assayed` holds the inputs of the assays that exist, and `relevance` each tag's weight.

    Where no running condition has `gated` the windows, those of a stop are told by their values.
    """

    reader: InputReader
    windows: Windows
    assayed: Matrix
    relevance: Vector
    gated: bool
    dataset: str | None


@dataclass(frozen=True)
class Planned:
    """A plan, with the design and its windows' `gains`, by which a live window can be judged."""

    plan: AssayPlan
    design: Design
    gains: Vector


def plan(given: Planning, count: int) -> Planned:
    """Pick up to `count` windows, and describe each."""
    windows, notes = _running(given), []
    if not given.gated and (stops := stood_still(windows.values)).any():
        windows = windows.only(~stops)
        notes.append(f"The plant seems to have stood still in {counted(int(stops.sum()), 'window')}.")
    # A tag that is nearly always a gap closes nothing: the assays do without it too.
    unknown = np.isnan(windows.values) @ given.relevance / given.relevance.sum()
    is_open = windows.open & (unknown <= np.median(unknown) + _MOST_UNKNOWN)
    known = {row.tobytes() for row in given.assayed}
    if (
        windows.rows.any()
        and (fresh := is_open & [row.tobytes() not in known for row in windows.values]).any()
    ):
        is_open = fresh

    if not is_open.any():
        raise ConflictError(
            "Every row or window has been assayed already, or is excluded.",
            "nothing_to_plan_from",
            Fix("dataset", say="Upload a newer log, or rows without a result, and name it as {}."),
        )

    design = Design(tuple(given.reader.tags), windows.values, given.assayed, given.relevance)
    found = design.picks(is_open, lambda at: windows.overlapping(windows.starts[at], windows.ends[at]))
    items = [_planned(given, windows, each) for each in islice(found, count)]
    if len(items) < count:
        notes.append(f"There {'is' if len(items) == 1 else 'are'} only {len(items)} left to choose from.")
    made = AssayPlan(
        items=items,
        dataset=given.dataset,
        windows=len(windows),
        assays=len(given.assayed),
        notes=notes,
        scatter=_scatter(given, windows, items),
    )
    return Planned(made, design, design.gains(windows.values))


def with_present(planned: Planned, reader: InputReader, values: Vector) -> AssayPlan:
    """Say what an assay of the live window would be worth, and in which of the states that lies."""
    found, live = planned.plan, reader.named(values.tolist())
    gain = float(planned.design.gains(values[None])[0])
    better_than = float(np.mean(planned.gains < gain))
    worth_it = better_than >= WORTH_AN_ASSAY
    verdict = "This is a good time to sample" if worth_it else "Other conditions would teach more"
    message = f"{verdict}: an assay now is worth more than in {percent(better_than)} of the running time."
    return found.model_copy(
        update={
            "items": [
                each.model_copy(update={"now": _is_met(each.conditions, live)}) for each in found.items
            ],
            "now": PresentWindow(gain=gain, better_than=better_than, worth_it=worth_it, message=message),
            "scatter": [each.model_copy(update={"now": live.get(each.tag)}) for each in found.scatter],
        }
    )


def _is_met(conditions: Sequence[Condition], live: Mapping[str, float | str | None]) -> bool | None:
    """Return None where only a gap keeps us from knowing."""
    known = True
    for each in conditions:
        if (value := live.get(each.tag)) is None:
            known = False
        elif isinstance(value, str):
            if value != each.equals:
                return False
        elif (each.low is not None and value < each.low) or (each.high is not None and value > each.high):
            return False
    return known or None


def _running(given: Planning) -> Windows:
    windows = given.windows.only(np.isnan(given.windows.values).mean(axis=1) <= 0.5)
    if len(windows) < _FEWEST_WINDOWS:
        source = "The dataset shows" if given.dataset else "The stored readings show"
        raise ConflictError(
            f"{source} the plant running in {counted(len(windows), 'window')}, and a plan needs "
            f"{_FEWEST_WINDOWS}.",
            "nothing_to_plan_from",
            Fix("dataset", say="Upload a longer log, or rows without a result, and name it as {}."),
        )
    return windows


def _planned(given: Planning, windows: Windows, pick: Pick) -> PlannedAssay:
    tags, at = given.reader.tags, pick.window
    ranges = state_around(tags, windows.values, at, pick.likeness, given.relevance)
    conditions = [_condition(tags[each.tag], each) for each in ranges]
    share, assays = float(within(ranges, windows.values).mean()), int(within(ranges, given.assayed).sum())
    state = ", ".join(map(_worded, conditions)) or "any running"
    of_what = "the rows" if windows.rows.any() else "running time"
    so_far = {0: "never assayed", 1: "assayed once", 2: "assayed twice"}.get(
        assays, f"assayed {assays} times"
    )
    start, end = (
        None if math.isnan(each[at]) else moment(each[at]) for each in (windows.starts, windows.ends)
    )
    return PlannedAssay(
        start=start,
        end=end,
        row=int(windows.rows[at]) or None,
        inputs=given.reader.named(windows.values[at].tolist()),
        gain=pick.gain,
        description=f"{state}; {percent(share)} of {of_what}, {so_far}",
        conditions=conditions,
        share=share,
        assays=assays,
    )


def _condition(tag: Tag, bounds: TagRange) -> Condition:
    if tag.categories:
        return Condition(tag=tag.name, equals=tag.categories[int(bounds.low)])
    low, high = (each if math.isfinite(each) else None for each in (bounds.low, bounds.high))
    return Condition(tag=tag.name, unit=tag.unit, low=low, high=high)


def _worded(condition: Condition) -> str:
    tag, low, high, unit = condition.tag, condition.low, condition.high, condition.unit
    after = f" {unit}" if unit else ""
    if condition.equals is not None:
        return f"{tag} is {condition.equals}"
    if low is None:
        return f"low {tag} (up to {high:.12g}{after})"
    if high is None:
        return f"high {tag} (from {low:.12g}{after})"
    return f"{tag} at {low:.12g}{after}" if low == high else f"{tag} {low:.12g} to {high:.12g}{after}"


def _scatter(given: Planning, windows: Windows, items: Sequence[PlannedAssay]) -> list[Scatter]:
    """Give the tags that the plan turns on, the most telling first."""
    reader, weights = given.reader, 1e-9 * given.relevance
    for item in items:
        weights[[reader.names.index(each.tag) for each in item.conditions]] += item.gain
    running, assayed = (list(map(reader.named, each.tolist())) for each in (windows.values, given.assayed))
    tags = [reader.tags[at] for at in np.argsort(-weights, kind="stable")[:_SCATTERED_TAGS]]
    return [
        Scatter(
            tag=tag.name,
            unit=tag.unit,
            running=[row[tag.name] for row in running],
            assayed=[row[tag.name] for row in assayed],
        )
        for tag in tags
    ]
