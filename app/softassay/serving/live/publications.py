"""Decide which live estimates go into the log, and write them in batches."""

import threading
from collections import deque
from dataclasses import replace

from softassay.serving.estimate import Estimate
from softassay.signals.lines import sensor_key
from softassay.store import estimates
from softassay.store.database import Database
from softassay.store.estimates import Entry

HEARTBEAT = 60.0
# An entry stands until the next. When not even the heartbeat follows, the service was down.
LONGEST_STANDING = 1.5 * HEARTBEAT
_MOST_WAITING = 200_000


def entry_of(estimate: Estimate, bias: float, now: float) -> Entry:
    """Return an estimate as the log holds it."""
    line, is_label = estimate.line or "", estimate.probabilities is not None
    return Entry(
        estimate.model,
        now,
        False,
        estimate.time.timestamp(),
        estimate.version,
        estimate.quality,
        None if is_label or estimate.value is None else float(estimate.value),
        estimate.lower,
        estimate.upper,
        bias,
        estimate.value if is_label else None,
        {each.code: list(each.tags) for each in estimate.reasons} or None,
        line,
    )


class Publications:
    """Logs every new estimate that a caller got, every change of state, and one a minute while it is fed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Entry] = deque(maxlen=_MOST_WAITING)
        self._flushing = threading.Lock()
        self._last: dict[str, Entry] = {}
        self._last_kept: dict[str, float] = {}

    def note(self, estimate: Estimate, bias: float, now: float, asked: bool) -> None:
        """Queue an estimate if it says something new."""
        entry = entry_of(estimate, bias, now)
        name = sensor_key(entry.model, entry.line)
        last = self._last.get(name)
        is_fed = "no_readings" not in (entry.reasons or ())
        if last is None and not is_fed:
            return
        if (
            last is None
            or last.state != entry.state
            or (is_fed and not 0 <= now - self._last_kept[name] < HEARTBEAT)
        ):
            self._last_kept[name] = now
        elif asked and entry.has_value and (entry != last or entry.time != last.time):
            entry = replace(entry, detail=True)
        else:
            return
        self._last[name] = entry
        self._waiting.append(entry)

    def flush(self) -> None:
        """Write what waits. While the database is away, it goes on waiting."""
        with self._flushing:
            if batch := list(self._waiting.copy()):
                with self._database.write(estimates.LOCK) as connection:
                    estimates.add(connection, batch)
                for entry in batch:
                    if self._waiting and self._waiting[0] is entry:
                        self._waiting.popleft()
