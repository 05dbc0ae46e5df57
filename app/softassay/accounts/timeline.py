"""Which estimate stands at each moment, and the sums of that for each quarter of an hour."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from softassay.schemas.accounts import QUARTER, Sums
from softassay.schemas.training_set import LIMIT_LABELS
from softassay.serving.estimate import Quality
from softassay.serving.live.publications import LONGEST_STANDING
from softassay.serving.quality import side_of
from softassay.store.accounts import Quarter
from softassay.store.estimates import Entry
from softassay.store.recomputed import Recomputed
from softassay_models.arrays import Indices, Matrix, Vector

# With either reason, nothing shows that the plant ran.
_MAYBE_STOPPED = {"no_readings", "not_running"}


class Meaning(NamedTuple):
    """What a version's estimates are in, and are held against."""

    unit: str | None
    limit: float | None


class Timeline:
    """A span, cut wherever another estimate takes over. `standing` is each piece's entry, or -1 for none.

    What was published comes first if it had a value or showed a stop. A recomputed estimate fills the rest.
    """

    def __init__(
        self, start: int, end: float, published: Sequence[Entry], recomputed: Sequence[Recomputed] = ()
    ) -> None:
        self.entries = [*published, *(each.entry for each in recomputed)]
        self._published = count = len(published)
        begins = np.array([each.published for each in self.entries])
        ends = np.append(begins[:count] + LONGEST_STANDING, [each.until for each in recomputed])
        cuts = np.concatenate([np.arange(start, end, QUARTER), [end], begins, ends])
        self.cuts = np.unique(cuts.clip(start, end))
        first = _standing(self.cuts[:-1], begins[:count], ends[:count])
        second = _standing(self.cuts[:-1], begins[count:], ends[count:])
        self._is_final = np.array([*(each.has_value or each.is_stop for each in published), False])[first]
        self.standing = np.where(self._is_final | (second < 0), first, second + count)

    def gaps(self) -> list[tuple[float, float]]:
        """Return the spans in which neither a value nor a stop was published."""
        turns = self.cuts[np.flatnonzero(np.diff(np.concatenate([[True], self._is_final, [True]])))].tolist()
        return list(zip(turns[::2], turns[1::2], strict=True))

    def quarters(self, meaning_of: Callable[[int], Meaning], flow: Matrix | None) -> list[Quarter]:
        """Sum the pieces. `flow` holds the cubic metres of each, and the seconds for which they are known."""
        if not (pieces := np.flatnonzero(self.standing >= 0)).size:
            return []
        entries, seconds = self.standing[pieces], np.diff(self.cuts)[pieces]
        volume, metered = np.zeros((2, len(pieces))) if flow is None else flow[:, pieces]
        rates = [
            _rates(each, meaning_of(each.version).limit, at >= self._published)
            for at, each in enumerate(self.entries)
        ]
        over = {"metered": metered} | dict.fromkeys(["volume", "mass", "mass_lower", "mass_upper"], volume)
        amounts = np.array(rates)[entries] * np.array([over.get(name, seconds) for name in Sums._fields]).T
        versions = np.array([each.version for each in self.entries])[entries]
        keys = np.column_stack([self.cuts[pieces] // QUARTER * QUARTER, versions]).astype(np.int64)
        keys, groups = np.unique(keys, axis=0, return_inverse=True)
        totals = np.zeros((len(keys), len(Sums._fields)))
        np.add.at(totals, groups, amounts)
        return [
            Quarter(start, version, meaning_of(version).unit, Sums._make(sums))
            for (start, version), sums in zip(keys.tolist(), totals.tolist(), strict=True)
            if any(sums)
        ]


def _standing(times: Vector, begins: Vector, ends: Vector) -> Indices:
    """Return the last entry to have begun at each time, or -1 if it has ended."""
    latest = begins.searchsorted(times, "right") - 1
    return np.where(times < np.append(ends, -np.inf)[latest], latest, -1)


def _rates(entry: Entry, limit: float | None, is_recomputed: bool) -> Sums:
    """Return what an entry adds in a second; to the volume and the masses, in a cubic metre."""
    value, lower, upper = entry.value, entry.lower, entry.upper
    is_judged = entry.has_value and limit is not None
    if value is None or limit is None:
        is_over = is_judged and entry.label == LIMIT_LABELS[1]
        is_below = entry.quality == "good" and not is_over
    else:
        is_over = value > limit
        is_below = side_of(limit, lower, upper, cast(Quality, entry.quality)) == "below"
    return Sums(
        running=_MAYBE_STOPPED.isdisjoint(entry.reasons or ()),
        stopped=entry.is_stop,
        covered=entry.has_value,
        good=entry.quality == "good",
        recomputed=is_recomputed and entry.has_value,
        valued=value is not None,
        bounded=lower is not None,
        metered=value is not None,
        judged=is_judged,
        over=is_over,
        maybe_over=is_judged and not is_below,
        area=value or 0.0,
        area_lower=lower or 0.0,
        area_upper=upper or 0.0,
        volume=value is not None,
        mass=value or 0.0,
        mass_lower=lower or 0.0,
        mass_upper=upper or 0.0,
    )
