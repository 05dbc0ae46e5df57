"""Let the relations among the tags, which a log once showed, give way to the assays that came after it."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from softassay.schemas.datasets import Dataset
from softassay.signals.records import Relation, Window
from softassay_models.arrays import Matrix
from softassay_models.samples import Samples

# The room beyond the known departures, as when the tolerance was first set.
_MARGIN = 1.5


def window_after(dataset: Dataset, samples: Samples) -> Window | None:
    """Return the dataset's window, with tolerances that allow for the samples which are later than its own.

    Once a fit has learned from the tags as they now read, their old relation is no ground for doubt.
    """
    if (window := dataset.window) is None or samples.times is None:
        return window
    last = max(each.max.timestamp() for each in dataset.columns if isinstance(each.max, datetime))
    names, later = [tag.name for tag in samples.tags], samples.values[samples.times > last]
    return window.model_copy(
        update={"relations": [_widened(each, names, later) for each in window.relations]}
    )


def _widened(relation: Relation, names: Sequence[str], later: Matrix) -> Relation:
    tags = [relation.tag, *relation.weights]
    if not set(tags) <= set(names):
        return relation
    values, logged = later[:, [names.index(tag) for tag in tags]], np.isin(tags, relation.logarithms)
    with np.errstate(divide="ignore", invalid="ignore"):
        values[:, logged] = np.log(values[:, logged])
        departures = np.abs(values @ [-1, *relation.weights.values()] + relation.offset)
    # The largest is passed over: one assay that was sampled during a fault must not switch the check off.
    borne_out = np.sort(departures[np.isfinite(departures)])[:-1].max(initial=0.0)
    return relation.model_copy(update={"tolerance": max(relation.tolerance, _MARGIN * float(borne_out))})
