"""A fitted sensor laid out for answering: values in, estimates and the grounds for trusting them out."""

from typing import NamedTuple

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.ensemble.pool import Predictor
from softassay_models.envelope.envelope import Envelope
from softassay_models.sensor.importance import Predict, TagEffects, contributions
from softassay_models.validation.intervals import Calibration

_BATCH_ROWS = 2048  # keeps the working arrays in cache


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


def floored(predictor: Predictor, nonnegative: bool) -> Predict:
    """Return the predictor's function, floored at zero for a quantity that is never negative."""
    if nonnegative:
        zero = np.zeros(1)
        return lambda inputs: np.maximum(predictor.predict(inputs), zero)
    return predictor.predict


class Runtime:
    """Built once by `Sensor.runtime()`. It keeps no state between calls."""

    def __init__(
        self, predict: Predict, envelope: Envelope, calibration: Calibration | None, importance: Vector
    ) -> None:
        self._predict = predict
        self._envelope = envelope
        self._calibration = calibration
        self._importance = importance
        self._tolerances = envelope.tolerances(importance)
        self._threshold = np.array([envelope.threshold])

    def assess(self, values: Matrix) -> Assessment:
        """Assess rows × tags, with NaN for a gap and positions for categories. Every result is finite."""
        rows = len(values)
        if rows > _BATCH_ROWS:
            batches = np.array_split(values, rows // _BATCH_ROWS + 1)
            fields = zip(*map(self.assess, batches), strict=True)
            return Assessment._make(None if parts[0] is None else np.concatenate(parts) for parts in fields)

        envelope = self._envelope
        inputs, square, gaps, excess = inspection = envelope.inspect(values)
        value = self._predict(inputs)
        lost = None if gaps is None else np.minimum(gaps @ self._importance, 1.0)
        lower, upper = self._calibration.bounds(value, square, lost) if self._calibration else (None, None)
        outside = square > self._threshold
        if excess is not None or np.count_nonzero(outside):
            blame = envelope.blame(inspection, self._tolerances)
            outside = np.logical_or.reduce(blame, axis=1)
        else:
            blame = np.zeros(values.shape, bool)
        distance = np.sqrt(square / self._threshold)
        return Assessment(
            value, lower, upper, np.zeros(rows) if lost is None else lost, distance, outside, blame
        )

    def contributions(self, values: Matrix) -> TagEffects:
        """Share out each estimate's difference from the estimate for the average training row."""
        envelope = self._envelope
        return contributions(
            self._predict,
            envelope.inspect(values).inputs,
            envelope.subspace.scaler.mean,
            envelope.encoder.source,
        )
