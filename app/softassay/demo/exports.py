"""The simulated incinerator's files, as a historian and a lab would export them."""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import IO

import numpy as np

from softassay.demo import incinerator
from softassay.demo.incinerator import DAY, HOUR, MINUTE
from softassay.signals.durations import moment
from softassay_models.arrays import Vector

WINDOW = 6 * HOUR
_ASSAYS, _BETWEEN_ASSAYS, _STEP = 72, 2 * DAY, 5 * MINUTE
_SPAN = _ASSAYS * _BETWEEN_ASSAYS
# Everyone gets the same stretch of the simulation, and so the same fit: the log ends at `LOG_END`, and live
# readings take over at `PRESENT`, in steady running a day after the last upset.
LOG_END = datetime(2025, 7, 1, tzinfo=UTC).timestamp()
PRESENT = LOG_END + 3 * DAY + 18 * HOUR


def write_log(file: IO[str], upsets: bool = False, shift: float = 0.0) -> None:
    """Write a process log, with its times moved by `shift` seconds."""
    times, units = np.arange(LOG_END - _SPAN, LOG_END, _STEP), incinerator.UNITS
    rows = zip(map(_stamp, times + shift), incinerator.tags(times, upsets).tolist(), strict=True)
    _write(file, [["time", *units], ["", *units.values()], *([time, *row] for time, row in rows)])


def write_assays(file: IO[str], upsets: bool = False, shift: float = 0.0) -> None:
    """Write the lab sheet that belongs to that log. Nobody samples during a stop."""
    starts = np.arange(LOG_END - _SPAN + 8 * HOUR, LOG_END, _BETWEEN_ASSAYS).tolist()
    results = ((at + shift, incinerator.assay(at, at + WINDOW, upsets)) for at in starts)
    rows = ([_stamp(at), _stamp(at + WINDOW), value] for at, value in results if np.isfinite(value))
    _write(file, [["start", "end", incinerator.TARGET], ["", "", incinerator.TARGET_UNIT], *rows])


def write_readings(file: IO[str], now: float) -> None:
    """Write a body for POST /readings that fills one window, up to now."""
    ages: Vector = np.arange(0, WINDOW + HOUR, _STEP)[::-1]
    readings = [
        {"time": _stamp(int(now) - age), "values": dict(zip(incinerator.UNITS, row, strict=True))}
        for age, row in zip(ages, incinerator.tags(PRESENT - ages).tolist(), strict=True)
    ]
    json.dump({"readings": readings}, file, indent=1)


def _stamp(seconds: float) -> str:
    return moment(seconds).isoformat()


def _write(file: IO[str], rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file).writerows(rows)
