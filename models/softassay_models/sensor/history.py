"""What a fit in time keeps, so that a new assay costs an update and not a whole fit."""

import hashlib
from dataclasses import dataclass

from softassay_models.arrays import Matrix, Vector
from softassay_models.samples import Samples
from softassay_models.validation.splitting import FoldPlan


@dataclass(frozen=True)
class History:
    """For each row its forward `estimates` by every kernel and by PLS, and where it lay from the envelope.

    `factors` holds the kernels of the last checkpoints, by their number of rows. `digest` tells whether
    other samples begin with the same rows.
    """

    digest: str
    factors: dict[str, tuple[Vector, ...]]
    estimates: Matrix
    pls: Vector
    distance: Vector
    excess: Vector


def digest(samples: Samples, layout: FoldPlan, rows: int, kernels: object) -> str:
    """Return a fingerprint of the first rows, of how they were held out, and of the kernels' recipes."""
    found = hashlib.sha256(repr((samples.tags, kernels, samples.lines and samples.lines[:rows])).encode())
    for each in (samples.values, samples.target, samples.times, samples.past, layout.known, layout.unit):
        found.update(b"none" if each is None else each[:rows].tobytes())
    if samples.censored is not None:  # a first censored result must not change the earlier rows' print
        bounded = (samples.censored[:rows, 0] == samples.censored[:rows, 0]).nonzero()[0]
        found.update(bounded.tobytes() + samples.censored[bounded].tobytes())
    for parts in filter(None, (samples.parts or ())[:rows]):
        found.update(b"".join(each.tobytes() for each in vars(parts).values() if each is not None))
    return found.hexdigest()
