"""A fitted sensor laid out for answering: values in, estimates and the grounds for trusting them out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.ensemble.pool import Predictor
from softassay_models.envelope.envelope import Envelope
from softassay_models.envelope.memory import Memory
from softassay_models.sensor.importance import Predict, TagEffects, contributions
from softassay_models.validation.intervals import Ageing, Calibration

_BATCH_ROWS = 2048  # keeps the working arrays in cache
_TELLING_SHARE = 0.05  # of the importance: an upset in such a band of one tag makes the estimate a guess


class Assessment(NamedTuple):
    """One entry per row.

    `value` is an estimate, or a row of probabilities. `lower` and `upper` are None without an interval.
    `lost` is the share of importance that lay in the row's gaps. `distance` is 1 at the envelope's edge.
    `blame` (rows × tags) marks the tags that put a row `outside`.
    """

    value: Matrix
    lower: Vector | None
    upper: Vector | None
    lost: Vector
    distance: Vector
    outside: Mask
    blame: Mask


@dataclass(frozen=True)
class Track:
    """What the latest assays say of a sensor.

    Its interval is to be `widening` times as wide. `last_time` is that of the last assay since the fit.
    It is `contradicted` by more or greater misses than chance would give, has `skill` from its validation
    or since, and is `stale` where a refit would clearly help.
    """

    widening: float = 1.0
    last_time: float | None = None
    contradicted: bool = False
    skill: bool = False
    stale: bool = False


@dataclass(frozen=True)
class Reliance:
    """How an ensemble leans on the past.

    `shares` (tags × bands) are parts of the whole importance. `steady_cost` is what the squared half-width
    of an interval gains where all the past is unknown.
    """

    shares: Matrix
    steady_cost: float


def floored(predictor: Predictor, nonnegative: bool) -> Predict:
    """Return the predictor's function, floored at zero for a quantity that is never negative."""
    if nonnegative:
        zero = np.zeros(1)
        return lambda inputs: np.maximum(predictor.predict(inputs), zero)
    return predictor.predict


class Runtime:
    """Built once by `Sensor.runtime()`. It keeps no state between calls."""

    def __init__(
        self,
        predict: Predict,
        envelope: Envelope,
        calibration: Calibration | None,
        importance: Vector,
        ageing: Ageing | None = None,
        memory: tuple[Memory, Reliance] | None = None,
    ) -> None:
        self._predict = predict
        self._envelope = envelope
        self._calibration = calibration
        self._importance = importance
        self._ageing = ageing
        self._memory = memory
        self._steady_cost = np.array([memory[1].steady_cost]) if memory else None
        self._tolerances = envelope.tolerances(importance)
        self._threshold = np.array([envelope.threshold])

    def assess(
        self,
        values: Matrix,
        past: Matrix | None = None,
        time: Vector | float | None = None,
        track: Track | None = None,
    ) -> Assessment:
        """Assess rows × tags, with NaN for a gap and positions for categories. Every result is finite.

        `past` is as in `Samples`; without it the plant is taken to have run steadily. `time` (UTC seconds,
        for all rows or for each) and `track` widen the interval, and never move the value.
        """
        rows = len(values)
        if rows > _BATCH_ROWS:
            return self._in_batches(values, past, time, track)

        envelope = self._envelope
        inputs, square, gaps, excess = inspection = envelope.inspect(values)
        outside = square > self._threshold
        if excess is not None or np.count_nonzero(outside):
            blame = envelope.blame(inspection, self._tolerances)
            outside = np.logical_or.reduce(blame, axis=1)
        else:
            blame = np.zeros(values.shape, bool)

        unknown_cost = self._steady_cost
        if past is not None and self._memory:
            inputs = self._memory[0].inputs(envelope, inputs, past)
            unknown_cost, upset = self._judge_past(past, *self._memory)
            blame, outside = blame | upset, outside | upset.any(axis=1)

        value = self._predict(inputs)
        lost = None if gaps is None else np.minimum(gaps @ self._importance, 1.0)
        lower = upper = None
        if self._calibration:
            stretch = None if time is None and track is None else self._stretch(time, track)
            lower, upper = self._calibration.bounds(value, square, lost, unknown_cost, stretch)
        distance = np.sqrt(square / self._threshold)
        return Assessment(
            value, lower, upper, np.zeros(rows) if lost is None else lost, distance, outside, blame
        )

    def contributions(self, values: Matrix, past: Matrix | None = None) -> TagEffects:
        """Share out each estimate's difference from the estimate for the average training row."""
        envelope = self._envelope
        inputs = envelope.inspect(values).inputs
        if past is not None and self._memory:
            inputs = self._memory[0].inputs(envelope, inputs, past)
        return contributions(self._predict, inputs, envelope.subspace.scaler.mean, envelope.encoder.source)

    def _in_batches(
        self, values: Matrix, past: Matrix | None, time: Vector | float | None, track: Track | None
    ) -> Assessment:
        times = None if time is None else np.broadcast_to(time, len(values))
        batches = [slice(start, start + _BATCH_ROWS) for start in range(0, len(values), _BATCH_ROWS)]
        answers = [
            self.assess(
                values[at], None if past is None else past[at], None if times is None else times[at], track
            )
            for at in batches
        ]
        fields = zip(*answers, strict=True)
        return Assessment._make(None if parts[0] is None else np.concatenate(parts) for parts in fields)

    @staticmethod
    def _judge_past(past: Matrix, memory: Memory, reliance: Reliance) -> tuple[Vector, Mask]:
        """Return what each row's unknown or unheard-of past adds to its interval, and the tags to blame."""
        beyond, shares = memory.beyond(past), reliance.shares
        doubtful = beyond | ~np.isfinite(past[:, :, : memory.bands])
        cost = (
            doubtful.reshape(len(past), -1) @ shares.ravel() * (reliance.steady_cost / (shares.sum() or 1.0))
        )
        return cost, np.logical_or.reduce(beyond & (shares >= _TELLING_SHARE), axis=2)

    def _stretch(self, time: Vector | float | None, track: Track | None) -> Vector | float:
        widening = track.widening if track else 1.0
        if time is None or self._ageing is None:
            return widening
        return widening * self._ageing.widening(time, track.last_time if track else None)
