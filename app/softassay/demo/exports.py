"""The simulated incinerator's files, as a historian and a lab would export them."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np

from softassay.demo import incinerator
from softassay.demo.incinerator import DAY, HOUR, MINUTE
from softassay.signals.durations import moment
from softassay_models.arrays import Vector

WINDOW = 6 * HOUR
_ASSAYS, _BETWEEN_ASSAYS, _STEP = 72, 2 * DAY, 5 * MINUTE
_SPAN = _ASSAYS * _BETWEEN_ASSAYS


def write_log(file: IO[str], end: float) -> None:
    """Write a process log that ends at this UTC midnight."""
    times, units = np.arange(end - _SPAN, end, _STEP), incinerator.UNITS
    rows = zip(map(_stamp, times), incinerator.tags(times).tolist(), strict=True)
    _write(file, [["time", *units], ["", *units.values()], *([time, *row] for time, row in rows)])


def write_assays(file: IO[str], end: float) -> None:
    """Write the lab sheet that belongs to that log."""
    starts = np.arange(end - _SPAN + 8 * HOUR, end, _BETWEEN_ASSAYS).tolist()
    rows = ([_stamp(at), _stamp(at + WINDOW), incinerator.assay(at, at + WINDOW)] for at in starts)
    _write(file, [["start", "end", incinerator.TARGET], ["", "", incinerator.TARGET_UNIT], *rows])


def write_readings(file: IO[str], now: float) -> None:
    """Write a body for POST /readings that fills one window, up to now."""
    times: Vector = int(now) - np.arange(0, WINDOW + HOUR, _STEP)[::-1]
    readings = [
        {"time": _stamp(at), "values": dict(zip(incinerator.UNITS, row, strict=True))}
        for at, row in zip(times, incinerator.tags(times).tolist(), strict=True)
    ]
    json.dump({"readings": readings}, file, indent=1)


def _stamp(seconds: float) -> str:
    return moment(seconds).isoformat()


def _write(file: IO[str], rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file).writerows(rows)
