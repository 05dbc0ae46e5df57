"""Notice a tag that stops reporting by its own live rhythm, long before the hold of a slower log ends."""

import numpy as np

from softassay.serving.live.readings import Scans
from softassay.signals.log import Log
from softassay_models.arrays import Indices, Mask, Vector

# A hiccup of the network, or a restart of the feeder, takes less than this many seconds.
_SHORTEST_SILENCE = 60.0
# A tag is overdue after this many times its longest recent step, once it has shown enough steps.
_STEPS_MISSED, _FEWEST_STEPS, _RECENT_STEPS = 5.0, 20, 200


class Silences:
    """Knows when readings of a log's first `sent` columns last arrived, and at what pace they were taken."""

    def __init__(self, log: Log, sent: int) -> None:
        self._log, self._sent = log, slice(sent)
        self._arrived, self._arrived_before = np.full((2, len(log.heads)), -np.inf)
        # Each column's longest recent step and whether it repeats values, as of its reading at `_measured`.
        self._measured, self._step = np.full((2, len(log.heads)), np.inf)
        self._repeats = np.zeros(len(log.heads), dtype=bool)

    def note(self, scans: Scans) -> None:
        """Take in the times at which these readings arrived."""
        arrivals = np.where(scans.present, scans.received[:, None], -np.inf)
        arrivals = np.vstack([self._arrived_before[self._sent], self._arrived[self._sent], arrivals])
        self._arrived[self._sent] = last = arrivals.max(axis=0)
        self._arrived_before[self._sent] = np.where(arrivals < last, arrivals, -np.inf).max(axis=0)

    def overdue(self, columns: Indices, lively: Mask, now: float) -> Vector:
        """Return each column's silence, in multiples of the longest that it may keep.

        A tag that is not `lively`, and never sends the same value twice, reports on change and may rest.
        """
        since = self._log.latest(columns).times
        sent = np.isfinite(self._arrived[columns])
        silent = np.flatnonzero((now - since > _SHORTEST_SILENCE) & np.isfinite(since) & sent)
        overdue = np.zeros(len(columns))
        if len(silent):
            columns, since = columns[silent], since[silent]
            for column in columns[self._measured[columns] != since].tolist():
                self._measure(column)
            step = np.where(lively[silent] | self._repeats[columns], self._step[columns], np.inf)
            # A feeder that forwards its readings late, or in batches, is judged by when they come.
            with np.errstate(invalid="ignore"):  # a derived tag never arrives
                pause = self._arrived[columns] - self._arrived_before[columns]
            steady = np.isfinite(pause) & (pause >= step / 2)
            allowed = np.maximum(
                np.maximum(_STEPS_MISSED * step, _SHORTEST_SILENCE), np.where(steady, 2 * pause, 0)
            )
            overdue[silent] = (now - np.where(steady, self._arrived[columns], since)) / allowed
        return overdue

    def _measure(self, column: int) -> None:
        times, values, _ = (each[-_RECENT_STEPS:] for each in self._log.column(column))
        self._measured[column], steps = times[-1], np.sort(np.diff(times))
        # The two longest steps are more likely outages than its rhythm.
        self._step[column] = steps[-3] if len(steps) >= _FEWEST_STEPS else np.inf
        self._repeats[column] = np.count_nonzero(np.diff(values) == 0) > len(values) / 2
