"""Why a row's estimate is not to be trusted, and which tags are behind that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from softassay.serving.estimate import Reason, reason
from softassay.signals.values import UNSEEN
from softassay_models.arrays import Mask, Matrix
from softassay_models.samples import Tag
from softassay_models.sensor.runtime import Assessment

# Past this share of the model's importance, filling gaps from the other tags is guesswork.
MOST_LOST = 0.25
# In multiples of the envelope's own radius.
MOST_DISTANCE = 10.0


def grouped_doubts(
    values: Matrix, usable: Mask, faults: Mapping[str, Mask], found: Assessment, tags: Sequence[Tag]
) -> Iterator[tuple[list[int], list[Reason]]]:
    """Yield rows that are in doubt for the same reasons, as all are when one sensor is dead."""
    rows = np.flatnonzero(found.outside | ~usable.all(axis=1))
    unusable, blame = ~usable[rows], found.blame[rows]
    too_much = (found.lost[rows] > MOST_LOST) | unusable.all(axis=1)
    far = found.distance[rows, None] > MOST_DISTANCE
    marks = _causes(values[rows], unusable, {code: cells[rows] for code, cells in faults.items()}, tags) | {
        "too_much_missing": unusable & too_much[:, None],
        "outside_envelope": blame & ~far,
        "far_outside_envelope": blame & far,
    }
    patterns = np.stack(list(marks.values()), axis=1)  # rows × reasons × tags
    alike = defaultdict(list)
    for at, pattern in enumerate(patterns):
        alike[pattern.tobytes()].append(at)
    names = [tag.name for tag in tags]
    for group in alike.values():
        marked = zip(marks, patterns[group[0]].tolist(), strict=True)
        yield (
            rows[group].tolist(),
            [reason(code, compress(names, cells)) for code, cells in marked if any(cells)],
        )


def _causes(
    values: Matrix, unusable: Mask, faults: Mapping[str, Mask], tags: Sequence[Tag]
) -> dict[str, Mask]:
    """Give each unusable cell the first reason that fits it."""
    suspects = {
        **faults,
        "missing": faults.get("missing", False) | ~np.isfinite(values),
        "unseen_category": (values == UNSEEN) & [tag.categories is not None for tag in tags],
        "outside_limits": unusable,
    }
    causes = {}
    for code, cells in suspects.items():
        causes[code], unusable = cells & unusable, unusable & ~cells
    return causes
