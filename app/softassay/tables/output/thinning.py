"""Fewer points for a plot, with the peaks kept."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def peaks(values: NDArray[np.float64], points: int) -> NDArray[np.intp]:
    """Return at most `points` indices, in order: both ends, and the lowest and highest of each stretch.

    NaN is a gap. A stretch of nothing else keeps one, so that the plotted line breaks there.
    """
    if len(values) <= points:
        return np.arange(len(values))
    kept = {0, len(values) - 1}
    for start, end in pairwise(np.linspace(0, len(values), (points - 2) // 2 + 1).astype(int)):
        stretch = values[start:end]
        if np.isnan(stretch).all():
            kept.add(start)
        else:
            kept.update((start + int(np.nanargmin(stretch)), start + int(np.nanargmax(stretch))))
    return np.array(sorted(kept), dtype=np.intp)
