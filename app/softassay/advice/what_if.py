"""The estimate with some tags changed, and what the assays say of that change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import numpy as np

from softassay.advice.scenario import Scenario, as_held
from softassay.figures import figure
from softassay.schemas.advice import MOST_LEVERS, Lever
from softassay.serving.estimate import Estimate, Quality
from softassay.wording import listed
from softassay_models.advice.effects import Effect, EffectModel

Finding = Literal["shown", "not_shown", "opposite", "outside_envelope", "unknown"]

_OUTSIDE = {"outside_envelope", "far_outside_envelope", "disagrees"}
_CURVE_POINTS = 41


@dataclass(frozen=True)
class Curve:
    """The estimate along one tag, with the other changes in place. `present` is the tag's value now."""

    tag: str
    present: float | None
    at: list[float]
    value: Sequence[object]
    lower: Sequence[float | None]
    upper: Sequence[float | None]
    quality: Sequence[Quality]


@dataclass(kw_only=True)
class WhatIf(Estimate):
    """The estimate after the change. `change` is how far its value lies from that `before`.

    `settled` is the estimate once the change has lasted as long as the model remembers, if it has a memory.
    """

    before: Estimate
    change: float | None = None
    change_lower: float | None = None
    change_upper: float | None = None
    effect: Finding = "unknown"
    message: str
    settled: Estimate | None = None
    curves: list[Curve] = field(default_factory=list)


def without_window(estimate: Estimate) -> WhatIf:
    """Answer where there are no inputs to start from."""
    why = " ".join(each.message for each in estimate.reasons)
    return WhatIf(**vars(estimate), before=estimate, message=f"There is no live window to start from. {why}")


def what_if(
    scenario: Scenario,
    effects: EffectModel | None,
    setting: Mapping[str, float],
    levers: Mapping[str, Lever],
    curves: bool,
) -> WhatIf:
    """Hold tags at these values. `levers` give the directions in which some of them are known to act."""
    sensor, before, after = scenario.served.sensor, scenario.estimate({}), scenario.estimate(setting)
    answer = WhatIf(**vars(after), before=before, message="")
    if scenario.remembers:
        answer.settled = scenario.estimate(setting, settled=True)
    if curves:
        numbers = (tag for tag in setting if not scenario.holdable.tag(tag).categories)
        answer.curves = [_curve(scenario, setting, tag) for tag in islice(numbers, MOST_LEVERS)]

    if effects and isinstance(before.value, float) and isinstance(after.value, float):
        effect = effect_of(scenario, effects, {}, setting)
        low, high = effect.bounds(before.value, sensor.level)
        change = answer.change = after.value - before.value
        # The sensor and the assays' own model each give a change, and the interval allows for either.
        apart = change - effect.central(before.value)
        answer.change_lower, answer.change_upper = low + min(apart, 0.0), high + max(apart, 0.0)
        if sensor.nonnegative:
            answer.change_lower = max(answer.change_lower, -before.value)
        seen = (answer.change_lower > 0) - (answer.change_upper < 0)
        known = _known_sign(scenario, setting, levers)
        answer.effect = "opposite" if seen * known < 0 else "shown" if seen else "not_shown"
    if outside := outside_tags(before, after):
        answer.effect = "outside_envelope"
    answer.message = _message(answer, list(setting), outside)
    return answer


def effect_of(
    scenario: Scenario, effects: EffectModel, start: Mapping[str, float], end: Mapping[str, float]
) -> Effect:
    """Return what the assays say of going from one setting to another. An empty one is the present."""
    base = scenario.known
    before, after = (scenario.inputs(as_held(each), base)[0] if each else base for each in (start, end))
    return effects.effect(before, after)


def outside_tags(*estimates: Estimate) -> list[str]:
    """List the tags that put any of the estimates outside the conditions of the assays."""
    blamed = (tag for each in estimates for why in each.reasons if why.code in _OUTSIDE for tag in why.tags)
    return list(dict.fromkeys(blamed))


def _known_sign(scenario: Scenario, setting: Mapping[str, float], levers: Mapping[str, Lever]) -> int:
    """Return the sign that the change must have, or 0 if the levers' directions leave it open."""
    moves = {tag: value - scenario.value_of(tag) for tag, value in setting.items()}
    signs = {np.sign(move) * levers[tag].sign if tag in levers else 0 for tag, move in moves.items() if move}
    return int(np.nan_to_num(signs.pop())) if len(signs) == 1 else 0


def _message(answer: WhatIf, tags: list[str], outside: list[str]) -> str:
    if outside:
        return (
            f"No assay was taken in such conditions (see {listed(outside)}), so the assays cannot show what "
            "this change would do."
        )
    if answer.change is None or answer.change_lower is None or answer.change_upper is None:
        cause = "A classifier has no value that could change." if answer.probabilities else ""
        return cause or "The change cannot be told, since an estimate is bad."
    unit = f" {answer.unit}" if answer.unit else ""
    span = f"between {figure(answer.change_lower)} and {figure(answer.change_upper)}{unit}"
    if answer.effect == "not_shown":
        if answer.change_lower == answer.change_upper:
            return "The tags are at these values already."
        return f"The assays do not show that this has an effect: the change may be anything {span}."
    if answer.effect == "opposite":
        return (
            f"The assays show the opposite of what {listed(tags)} is known to do. It may have been moved in "
            "answer to the emission. Do not act on this figure."
        )
    word = "lowers" if answer.change < 0 else "raises"
    return (
        f"This {word} the estimate by {figure(abs(answer.change))}{unit}, and the assays put the change "
        f"{span}. They show what went together in the plant, which is less than a trial would."
    )


def _curve(scenario: Scenario, setting: Mapping[str, float], tag: str) -> Curve:
    seen, present = scenario.assayed(tag), scenario.value_of(tag)
    ends = np.array([present, setting[tag], *((seen.min, seen.max) if seen else ())], float)
    at = np.linspace(np.nanmin(ends), np.nanmax(ends), _CURVE_POINTS)
    found = scenario.estimates({name: np.full(len(at), value) for name, value in setting.items()} | {tag: at})
    now = None if math.isnan(present) else present
    return Curve(tag, now, at.tolist(), found.value, found.lower, found.upper, found.quality)
