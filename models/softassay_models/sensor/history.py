"""What a fit in time keeps, so that a new assay costs an update and not a whole fit."""

import hashlib
from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.samples import Samples
from softassay_models.validation.splitting import FoldPlan


@dataclass(frozen=True)
class History:
    """For each row its forward `estimates` by every kernel and by PLS, and where it lay from the envelope.

    `factors` holds the kernels of the last checkpoints, by their number of rows. `prints` tell how many of
    the first rows other samples share.
    """

    prints: Indices
    factors: dict[str, tuple[Vector, ...]]
    estimates: Matrix
    pls: Vector
    distance: Vector
    excess: Vector

    def shared_rows(self, prints: Indices) -> int:
        """Count the rows up to the first that differs, or that only one of the two has."""
        count = min(len(prints), len(self.prints))
        return int(np.logical_and.accumulate(prints[:count] == self.prints[:count]).sum())


def fingerprints(samples: Samples, layout: FoldPlan, kernels: object) -> Indices:
    """Return a fingerprint of each row, of how it was held out, and of the kernels' recipes."""
    common, prints = hashlib.sha256(repr((samples.tags, kernels)).encode()), []
    columns = (samples.values, samples.target, samples.times, samples.past, layout.known, layout.unit)
    for at in range(len(samples.target)):
        arrays = [each[at] for each in columns if each is not None]
        # A first censored or long result must not change the earlier rows' prints.
        if samples.censored is not None and not np.isnan(samples.censored[at, 0]):
            arrays.append(samples.censored[at])
        if samples.parts and (parts := samples.parts[at]):
            arrays += [each for each in vars(parts).values() if each is not None]
        own = common.copy()
        own.update(repr(samples.lines and samples.lines[at]).encode())
        own.update(b"".join(each.tobytes() for each in arrays))
        prints.append(own.digest()[:8])
    return np.frombuffer(b"".join(prints), np.int64).copy()
