"""The tags' past, made fit for a predictor: which bands of it are read, and what stands in for a gap."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.envelope.envelope import Envelope
from softassay_models.samples import BANDS


@dataclass(frozen=True)
class Memory:
    """Only the first `bands` are read. `low` and `high` are each tag's gross limits and its training past."""

    bands: int
    low: Vector
    high: Vector

    @classmethod
    def fit(cls, envelope: Envelope, past: Matrix | None) -> Self | None:
        """Read the bands as far back as most rows know them; None if that is none."""
        if past is None:
            return None
        usual = np.flatnonzero(np.isfinite(past).any(axis=1).mean(axis=0) >= 0.5)
        if not len(usual):
            return None
        low, high = envelope.limits
        return cls(
            int(usual[-1]) + 1,
            np.fmin(low, np.fmin.reduce(past, axis=(0, 2))),
            np.fmax(high, np.fmax.reduce(past, axis=(0, 2))),
        )

    def inputs(self, envelope: Envelope, window: Matrix, past: Matrix) -> Matrix:
        """Put the past under the window's inputs (rows × (1 + bands) × columns).

        A band that is unknown takes the value of the one after it, as in steady running.
        """
        encoder, (low, high) = envelope.encoder, envelope.limits
        bands = past[:, :, : self.bands].swapaxes(1, 2)
        known = np.isfinite(bands).take(encoder.source, axis=2) & ~encoder.marks
        bands = bands.clip(low, high).take(encoder.source, axis=2)
        inputs = np.empty((len(window), 1 + BANDS, window.shape[1]))
        inputs[:, 0] = window
        for band in range(self.bands):
            inputs[:, band + 1] = np.where(known[:, band], bands[:, band], inputs[:, band])
        inputs[:, self.bands + 1 :] = inputs[:, self.bands, None]
        return inputs

    def beyond(self, past: Matrix) -> Mask:
        """Mark the bands (rows × tags × bands) that lie beyond anything in training."""
        bands = past[:, :, : self.bands]
        return np.asarray(np.isfinite(bands) & ((bands < self.low[:, None]) | (bands > self.high[:, None])))
