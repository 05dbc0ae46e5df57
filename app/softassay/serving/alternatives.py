"""A reading that was set aside may be true. Where that would change the estimate, both ways count."""

import numpy as np

from softassay_models.arrays import Mask
from softassay_models.sensor.runtime import Assessment


def differ(found: Assessment, other: Assessment, error: float) -> Mask:
    """Mark the rows with another label, or a value over half an interval away. `error` stands in for one."""
    if found.value.ndim > 1:
        return np.asarray(found.value.argmax(axis=1) != other.value.argmax(axis=1))
    widths = [
        2 * error if each.lower is None or each.upper is None else each.upper - each.lower
        for each in (found, other)
    ]
    return np.asarray(np.abs(found.value - other.value) > np.minimum(widths[0], widths[1]) / 2)


def worse(found: Assessment, other: Assessment, rows: Mask) -> Assessment:
    """Give these rows the higher of the two values, and an interval that spans both intervals."""
    found = found._replace(value=np.where(rows, np.maximum(found.value, other.value), found.value))
    if found.lower is None or found.upper is None or other.lower is None or other.upper is None:
        return found
    return found._replace(
        lower=np.where(rows, np.minimum(found.lower, other.lower), found.lower),
        upper=np.where(rows, np.maximum(found.upper, other.upper), found.upper),
    )
