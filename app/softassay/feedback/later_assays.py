"""Judge a version by the assays that it has not learned."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from softassay.feedback.comparison import possible_values
from softassay.feedback.inputs import arrays_of, is_long, own_cells, parts_for
from softassay.feedback.ledger import truth
from softassay.schemas.assays import Bias, LedgerEntry
from softassay.serving.served import Served
from softassay_models.arrays import Vector
from softassay_models.samples import Samples
from softassay_models.sensor.runtime import Track
from softassay_models.sensor.track import track_record

# Older assays weigh nothing in an interval, and this many are ample to show skill.
_MOST_JUDGED = 200


def track_of(served: Served, later: Sequence[LedgerEntry], bias: Bias) -> Track | None:
    """Return the version's record on these accepted assays, if any has inputs that it can read."""
    version, labels = served.version, served.sensor.labels
    found = [(each, own_cells(served.window, each)) for each in later[-_MOST_JUDGED:]]
    if not (found := [(each, row) for each, row in found if row and truth(version, each.value) is not None]):
        return None
    usable, rows = zip(*found, strict=True)
    values, past = arrays_of(served, rows)
    parts = [parts_for(served, row) if is_long(served.window, each) else None for each, row in found]
    results = [truth(version, each.value) for each in usable]
    bounds = [possible_values(each) if each.reported else (np.nan, np.nan) for each in usable]
    samples = Samples(
        served.sensor.tags,
        np.where(served.usable(values), values, np.nan),
        np.array([labels.index(each) for each in results] if labels else results, float),
        labels,
        times=np.array([each.period[1] for each in usable]),
        past=past,
        censored=None if labels else np.array(bounds),
        parts=tuple(parts) if any(parts) else None,
    )
    return track_record(served.sensor, samples, _biases_before(usable, bias))


def _biases_before(assays: Sequence[LedgerEntry], bias: Bias) -> Vector:
    """Return the bias that each assay met. As in validation, the result just before it had not yet come."""
    ends = {each.id: each.period[1] for each in assays}
    steps = [(ends[step.assays[0]], step.bias) for step in bias.steps if step.assays[0] in ends]
    times, values = [end for end, _ in steps], [0.0, 0.0, *(value for _, value in steps)]
    return np.array([values[bisect_left(times, each.period[1])] for each in assays])
