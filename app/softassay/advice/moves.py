"""The least move of the levers that brings the upper bound under the limit, or keeps it there.

A model learns what went together in the plant, and operators add carbon when dioxin is high. So a lever is
used only where the assays clearly show it acting in its known direction, and only within what they cover.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from softassay.advice.holding import Holdable
from softassay.advice.scenario import Scenario
from softassay.advice.search import Freedom, LeverSearch, upper_bounds
from softassay.advice.what_if import Finding, WhatIf, effect_of, what_if
from softassay.errors import Fix, InvalidInputError
from softassay.figures import figure
from softassay.schemas.advice import AdviceRequest, Lever, Question
from softassay.serving.estimate import Estimate
from softassay.serving.served import Served
from softassay.wording import listed, quoted
from softassay_models.advice.effects import EffectModel
from softassay_models.arrays import Vector

Status = Literal["move", "stay", "out_of_reach", "no_advice"]

# Advice is asked for again and again, so chance may pass a useless lever on only one plant in two hundred.
_SURE = 0.99
# A lever that goes with the target the wrong way round, by so many standard errors, is moved in answer to it.
# What is left of it beside the other tags is then little and easily misread, so far more is asked.
_FOLLOWS, _SURE_IF_IT_FOLLOWS = 2.0, 0.9999
_TRIED_VALUES = 401
_NEARLY = 0.98  # of the limit: a bound that stays farther off was not what ended the search
_NONE = "No advice is given."


@dataclass(frozen=True)
class LeverFinding:
    """What the assays show of a lever, and the range in which they and its bounds let it move."""

    tag: str
    effect: Finding
    message: str
    present: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Advice:
    """`set` and `outcome` are given only with the status `move`."""

    status: Status
    message: str
    limit: float
    before: Estimate
    levers: list[LeverFinding] = field(default_factory=list)
    set: dict[str, float] = field(default_factory=dict)
    outcome: WhatIf | None = None


def levers_of(served: Served, asked: Question) -> Mapping[str, Lever]:
    """Return the question's levers, or else the model's own."""
    for tag in asked.levers or ():
        if Holdable(served).tag(tag, "levers").categories:
            cause = f"{quoted(tag)} holds texts."
            raise InvalidInputError(cause, "cannot_advise", Fix("levers", say="Take it out of {}."))
    return served.settings.levers if asked.levers is None else asked.levers


def checked(served: Served, asked: AdviceRequest) -> tuple[Mapping[str, Lever], float]:
    """Return the levers and the limit, or refuse the question."""
    levers = levers_of(served, asked)
    limit = served.version.limit if asked.limit is None else asked.limit
    if served.sensor.labels:
        raise InvalidInputError(
            "A classifier has no upper bound to advise on. Fit a regression.", "cannot_advise"
        )
    if limit is None:
        raise InvalidInputError("The model has no limit.", "cannot_advise", Fix("limit"))
    if not levers:
        say = "Give them as {}, each with its bounds and its known direction."
        raise InvalidInputError(
            "No tag is named that an operator can move.", "cannot_advise", Fix("levers", say=say)
        )
    if asked.spare is not None and asked.spare not in levers:
        raise InvalidInputError(f"{quoted(asked.spare)} is no lever.", "cannot_advise", Fix("spare", *levers))
    return levers, limit


def advise(scenario: Scenario, effects: EffectModel, asked: AdviceRequest) -> Advice:
    """Judge each lever, and search among those that pass."""
    (levers, limit), before = checked(scenario.served, asked), scenario.estimate({})
    findings = [_judged(scenario, effects, tag, lever) for tag, lever in levers.items()]
    unit = f" {before.unit}" if before.unit else ""
    under = f"under the limit of {limit:g}{unit}"

    def without_move(status: Status, *sentences: str) -> Advice:
        return Advice(status, " ".join(sentences), limit, before, findings)

    holds = before.quality == "good" and before.upper is not None and before.upper <= limit
    standing = {each.tag: np.array([each.present]) for each in findings if each.present is not None}
    if holds and not asked.spare and (not standing or upper_bounds(scenario, standing)[0] <= limit):
        return without_move("stay", f"The upper bound is {under} already.")
    usable = {
        each.tag: Freedom(each.present, each.low, each.high, levers[each.tag])
        for each in findings
        if each.effect == "shown"
        and each.present is not None
        and each.low is not None
        and each.high is not None
    }
    if not usable or (asked.spare and asked.spare not in usable):
        return without_move(
            "no_advice", _NONE, *(each.message for each in findings if asked.spare in (None, each.tag))
        )

    search = LeverSearch(scenario, usable, asked.spare, limit)
    setting = search.best()
    if math.isinf(search.least_upper):
        why = (each.message for each in before.reasons)
        return without_move("no_advice", _NONE, "No setting has a good estimate.", *why)
    if setting is None:
        return without_move(
            "out_of_reach",
            f"No setting of {listed(usable)} that the assays cover brings the upper bound {under}.",
            f"The lowest is {figure(search.least_upper)}{unit}.",
        )
    if not setting:
        return without_move("stay", f"The present setting is the least that keeps the upper bound {under}.")
    outcome = what_if(scenario, effects, setting, levers, asked.curves)
    if outcome.effect == "opposite":
        return without_move("no_advice", _NONE, outcome.message)
    steps = " and ".join(_step(scenario, tag, value) for tag, value in setting.items())
    upper = max(each.upper or 0.0 for each in (outcome, outcome.settled or outcome))
    message = f"{steps[0].upper()}{steps[1:]}. The upper bound is then {figure(upper, 4)}, {under}."
    if (
        (spared := usable.get(asked.spare or ""))
        and spared.lever.low < spared.low
        and upper < _NEARLY * limit
    ):
        message += " The assays do not cover less."
    return Advice("move", message, limit, before, findings, setting, outcome)


def _judged(scenario: Scenario, effects: EffectModel, tag: str, lever: Lever) -> LeverFinding:
    """Try the lever over its usual range in the assays, with the other tags as they are."""
    name, target = quoted(tag), scenario.served.version.target
    if tag not in scenario.holdable.reader.names:
        return LeverFinding(tag, "not_shown", f"The version in service does not read {name}.")
    if math.isnan(present := scenario.value_of(tag)):
        return LeverFinding(tag, "unknown", f"{name} has no usable value at present.")
    if (covered := _covered(scenario, tag, lever)) is None:
        return LeverFinding(tag, "outside_envelope", f"No assay had {name} within its bounds.", present)
    low, high, ends = covered

    def finding(effect: Finding, message: str) -> LeverFinding:
        return LeverFinding(tag, effect, message, present, low, high)

    effect = effect_of(scenario, effects, {tag: ends[0]}, {tag: ends[1]})
    if effect.sign(scenario.served.sensor.level) == -lever.sign:
        return finding(
            "opposite",
            f"More {name} is known to {lever.direction[:-1]} {target}, but the assays show the opposite. "
            f"It may have been moved in answer to {target}: assays at settings chosen beforehand would tell.",
        )
    # The search goes by the sensor's own estimates, so they must not run the other way.
    less, more = np.array(scenario.estimates({tag: ends}, settled=True).value, float)
    claim = f"that more {name} {lever.direction} {target}"
    sure = _SURE_IF_IT_FOLLOWS if -lever.sign * effect.association > _FOLLOWS else _SURE
    if effect.sign(sure) != lever.sign or (more - less) * lever.sign <= 0:
        return finding("not_shown", f"The assays do not clearly show {claim}.")
    return finding("shown", f"The assays show {claim}.")


def _covered(scenario: Scenario, tag: str, lever: Lever) -> tuple[float, float, Vector] | None:
    """Return how far the assays cover a lever within its bounds, and a usual low and high value."""
    if seen := scenario.assayed(tag):
        if seen.min is None or seen.max is None or seen.mean is None or seen.spread is None:
            return None
        low, high = max(lever.low, seen.min), min(lever.high, seen.max)
        usual = np.clip([seen.mean - seen.spread, seen.mean + seen.spread], seen.min, seen.max)
        return (low, high, usual) if low <= high else None
    # A tag that only formulas read is covered as far as they are.
    tried = np.linspace(lever.low, lever.high, _TRIED_VALUES)
    tried = tried[scenario.is_assayed({tag: tried})]
    return (tried[0], tried[-1], np.quantile(tried, [0.25, 0.75])) if len(tried) else None


def _step(scenario: Scenario, tag: str, value: float) -> str:
    present, unit = scenario.value_of(tag), scenario.holdable.tag(tag).unit
    verb = "raise" if value > present else "lower"
    return f"{verb} {tag} from {figure(present, 4)} to {value:.12g} {unit or ''}".strip()
