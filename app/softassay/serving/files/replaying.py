"""A process log in a file, played through the code that makes live estimates."""

import math
from collections.abc import Iterator

import numpy as np

from softassay.errors import Fix, TooLargeError
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live.replay import Replay
from softassay.serving.live.sources import LoggedReadings
from softassay.serving.served import Served
from softassay.signals.durations import format_duration
from softassay.tables.table import Table


def replay(
    served: Served, table: Table, clock: str | None, every: float, verdict: Verdict, most: int
) -> Iterator[tuple[float, Estimate]]:
    """Yield what a poll would have got at each multiple of `every` seconds, and at the log's last row."""
    source = LoggedReadings(table, clock, served)
    first, last = source.times[[0, -1]]
    if (last - first) / every > most:
        raise TooLargeError(
            f"An estimate every {format_duration(every)} makes more than {most:,}, which is the limit.",
            "too_large",
            Fix("every", say="Give a longer {}, or a shorter log."),
        )
    polls = np.union1d(np.arange(math.ceil(first / every), math.floor(last / every) + 1) * every, last)
    player = Replay(source)
    return ((now, player.at(now, served).estimate(now, verdict)) for now in polls.tolist())
