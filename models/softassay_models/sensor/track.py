"""How a sensor has done lately: what its last assays say about its interval, its quality and its skill."""

import math

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.numerics.forward import running_means
from softassay_models.samples import Samples, nearest_allowed
from softassay_models.sensor import scoring
from softassay_models.sensor.fitted import Sensor
from softassay_models.sensor.runtime import Track
from softassay_models.validation.intervals import rows_needed
from softassay_models.validation.skill import lack_of_skill

_FADE = 0.93  # an assay's weight beside the next one's, so that the last ten decide half
_VALIDATION_WEIGHT = 6.0  # all the validation counts as so many fresh assays
_CHANCE = 0.01  # misses that would be rarer than this contradict the sensor
_RUNS = (2, 3, 5, 8)  # the numbers of last assays in which misses are counted
_GROSS = 3.0  # half-widths of the interval, or five standard deviations: one such miss is enough
_STALE_WIDENING, _STALE_ASSAYS = 1.5, 3  # twice the squared error, on assays that a refit could learn from


def track_record(sensor: Sensor, later: Samples | None = None, bias: Vector | None = None) -> Track:
    """Judge a sensor by the `later` assays that it has not learned, in time order and in its own tags.

    `bias` is what a bias update added to each of their estimates. Where the sensor was validated forward in
    time, its last held-out assays count too, so a version that has just been refitted keeps its record.
    """
    held_out = sensor.held_out
    target, value, censored = held_out.target, held_out.value(sensor.tradeoff), held_out.censored
    upper = None if sensor.calibration is None else held_out.bounds(sensor.calibration, value)[1]
    misses = usual = _misses(sensor, target, censored, value, upper)
    inside = held_out.distance <= sensor.envelope.threshold
    if held_out.times is None or held_out.known is None or sensor.borrowed:
        misses, inside = misses[:0], inside[:0]
    last_time, skill, count = None, sensor.skill, 0 if later is None else len(later.target)

    if later is not None and count:
        answer = scoring.estimates(sensor, later)
        shift = np.zeros(1) if bias is None or sensor.labels else bias
        estimates = answer.value + shift
        upper = None if answer.upper is None else answer.upper + shift
        misses = np.append(misses, _misses(sensor, later.target, later.censored, estimates, upper))
        inside = np.append(inside, ~answer.outside)
        last_time = None if later.times is None else float(later.times[-1])
        skill = skill or _earned_skill(sensor, later.target, estimates)

    rate = max(1 - sensor.level, float(np.mean(usual > 1)))
    contradicted = _contradicted(misses[inside], rate)
    widening = _widening(usual, misses, sensor.level) if sensor.calibration else 1.0
    stale = count >= _STALE_ASSAYS and (contradicted or widening >= _STALE_WIDENING)
    return Track(widening, last_time, contradicted, skill, stale)


def _misses(
    sensor: Sensor, target: Vector, censored: Matrix | None, value: Matrix, upper: Vector | None
) -> Vector:
    """Return each error in half-widths of its interval. A wrong label counts as a plain miss."""
    if sensor.labels:
        return np.where(value.argmax(axis=1) == target, 0.0, 2.0)
    if sensor.calibration is None or upper is None:
        return np.zeros(len(target))
    lab, estimate, edge = map(
        sensor.calibration.scaled, (nearest_allowed(target, censored, value), value, upper)
    )
    return np.asarray(np.abs(lab - estimate) / np.maximum(edge - estimate, 1e-300))


def _widening(usual: Vector, misses: Vector, level: float) -> float:
    """Return the factor by which intervals would have held this share of the recent assays."""
    weights = np.append(
        np.full(len(usual), _VALIDATION_WEIGHT / len(usual)), _FADE ** np.arange(len(misses))[::-1]
    )
    scores = np.append(usual, misses)
    order = np.argsort(scores)
    at = np.searchsorted(weights[order].cumsum(), level * weights.sum())
    return max(1.0, float(scores[order[min(at, len(order) - 1)]]))


def _contradicted(misses: Vector, rate: float) -> bool:
    if len(misses) and misses[-1] > _GROSS:
        return True
    return any(_chance(misses[-run:] > 1, rate) < _CHANCE for run in _RUNS)


def _chance(missed: Mask, rate: float) -> float:
    """Return the chance of so many misses or more."""
    count = len(missed)
    return sum(
        math.comb(count, k) * rate**k * (1 - rate) ** (count - k) for k in range(missed.sum(), count + 1)
    )


def _earned_skill(sensor: Sensor, target: Vector, estimates: Matrix) -> bool:
    """Test the later assays together with those of the validation, if those are the sensor's own."""
    held_out = sensor.held_out.of_line("") if sensor.borrowed else sensor.held_out
    if len(held_out.target) + len(target) < rows_needed(sensor.level):
        return False
    results, known = held_out.results_known(target)
    value = np.concatenate([held_out.value(sensor.tradeoff), estimates])
    means = running_means(np.eye(len(sensor.labels))[results.astype(np.intp)] if sensor.labels else results)
    baseline = np.concatenate(
        [next(iter(held_out.baselines.values())), means[known[-len(target) :].clip(min=1)]]
    )
    unit = np.append(held_out.unit, held_out.unit.max(initial=0) + 1 + np.arange(len(target)))
    return lack_of_skill(results[-len(value) :], value, baseline, unit, (results, known)) is None
