"""One estimate for a long-term sampler's weeks, from the estimates of its short windows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from softassay.serving.estimate import Estimate
from softassay.serving.quality import reason
from softassay.serving.served import Served
from softassay_models.arrays import Vector
from softassay_models.samples import Label

# Estimates stand for a period if they cover this share of it.
LEAST_COVERAGE = 0.5
# Weeks of running always hold some doubtful hours. A doubt counts once it concerns more than this share.
MOST_DOUBTED = 0.1


def mean_estimate(served: Served, windows: Sequence[Estimate], weights: Vector) -> Estimate:
    """Average the windows that have a value. The `weights` sum to 1."""
    shares = Counter[str]()
    for each, weight in zip(windows, weights.tolist(), strict=True):
        shares.update({doubt.code: weight for doubt in each.reasons})
    reasons = tuple(reason(code) for code, share in shares.items() if share > MOST_DOUBTED)
    valued = [at for at, each in enumerate(windows) if each.value is not None]
    if (coverage := weights[valued].sum()) < LEAST_COVERAGE:
        return served.bad(windows[-1].time, *reasons)
    windows, weights = [windows[at] for at in valued], weights[valued]
    is_good = not reasons and coverage >= 1 - MOST_DOUBTED
    mean = replace(windows[-1], quality="good" if is_good else "uncertain", reasons=reasons)
    if served.sensor.labels:
        return replace(mean, value=commonest([each.value for each in windows], weights))
    value, lower, upper = (
        average([getattr(each, name) for each in windows], weights) for name in ("value", "lower", "upper")
    )
    return replace(mean, value=value, **narrowed(served, value, lower, upper))


def average(values: Sequence[float | None], weights: Vector) -> float | None:
    """Return the weighted mean, or None if a value is absent."""
    return None if None in values else float(np.array(values) @ (weights / weights.sum()))


def commonest(labels: Sequence[Label | None], weights: Vector) -> Label | None:
    """Return the label with the most weight."""
    totals = Counter[Label | None]()
    for label, weight in zip(labels, weights.tolist(), strict=True):
        totals.update({label: weight})
    return totals.most_common(1)[0][0]


def narrowed(served: Served, value: Any, lower: float | None, upper: float | None) -> dict[str, Any]:
    """Return the bounds of a long mean, in which part of the windows' errors cancels."""
    if lower is None or upper is None or (calibration := served.sensor.calibration) is None:
        return {"lower": lower, "upper": upper}
    share = calibration.narrowing
    return {"lower": value + (lower - value) * share, "upper": value + (upper - value) * share}
