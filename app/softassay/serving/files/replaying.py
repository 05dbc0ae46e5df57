"""A process log in a file, played through the code that makes live estimates."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

from softassay.errors import TooLargeError
from softassay.samples.checks import find_time_column
from softassay.samples.frames import pick, seconds
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live import Reading
from softassay.serving.live.watch import ReadingsNeeded, Watch, recent_for
from softassay.serving.served import Served
from softassay.signals.durations import format_duration
from softassay.tables.table import Table

_CELLS_AT_ONCE = 200_000


def replay(
    served: Served, table: Table, clock: str | None, every: float, verdict: Verdict, most: int
) -> Iterator[tuple[float, Estimate]]:
    """Yield what a poll would have got at each multiple of `every` seconds, and at the log's last row."""
    clock = find_time_column(table.columns, clock, "clock", "the file")
    times = seconds(pick(table, [clock]).collect().to_series())
    first, last = np.nanmin(times), np.nanmax(times)
    if (last - first) / every > most:
        raise TooLargeError(
            f"An estimate every {format_duration(every)} makes more than {most:,}, which is the limit. "
            "Give a longer `every`, or a shorter log."
        )
    polls = np.union1d(np.arange(math.ceil(first / every), math.floor(last / every) + 1) * every, last)
    needs = ReadingsNeeded(served)
    recent = recent_for([needs])
    watch = Watch(served, needs, recent)
    known = {column.name for column in table.columns if column.kind != "time"}
    tags = list(dict.fromkeys(each.tag for each in needs.channels if each.tag in known))
    in_order = bool((np.diff(times[~np.isnan(times)]) >= 0).all())
    done = 0
    for page in _pages(table, clock, tags, in_order):
        for turn, readings in groupby(page, lambda each: int(polls.searchsorted(each.time or 0.0))):
            yield from ((now, watch.estimate(now, verdict)) for now in polls[done:turn].tolist())
            done = turn
            recent.insert([each.packed(0.0) for each in readings])
    yield from ((now, watch.estimate(now, verdict)) for now in polls[done:].tolist())


def _pages(table: Table, clock: str, tags: list[str], in_order: bool) -> Iterator[list[Reading]]:
    """Yield the readings in time order. Only a log that is out of order is held in memory whole."""
    log = pick(table, [clock, *tags], log=True).filter(pl.nth(0).is_not_null())
    log = log if in_order else log.sort(pl.nth(0), maintain_order=True)
    for frame in log.collect_batches(chunk_size=max(1, _CELLS_AT_ONCE // (len(tags) + 1))):
        # In a log, NaN says that the row holds no reading of the tag; NaN alone differs from itself.
        yield [
            Reading({tag: cell for tag, cell in zip(tags, row[1:], strict=True) if cell == cell}, time)
            for time, row in zip(seconds(frame.to_series()).tolist(), frame.iter_rows(), strict=True)
        ]
