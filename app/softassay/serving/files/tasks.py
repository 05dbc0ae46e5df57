"""What the API runs in a child process. The import is inside, so the parent stays free of polars."""

from dataclasses import dataclass
from pathlib import Path

from softassay.settings import Settings
from softassay.tables.options import ReadOptions


@dataclass(frozen=True)
class Order:
    """Which version is to estimate which file, and where the answer goes.

    With `every`, the file is a process log, which gets an estimate every so many seconds.
    """

    model: str
    version: int
    bias: float
    source: Path
    options: ReadOptions
    destination: Path
    as_json: bool
    every: float | None
    clock: str | None


@dataclass(frozen=True)
class Tally:
    """How many estimates there are of each quality, and what was decided in reading the file."""

    good: int
    uncertain: int
    bad: int
    notes: list[str]


def estimate_file(settings: Settings, order: Order) -> Tally:
    """Write the estimates."""
    from softassay.serving.files import estimating

    return estimating.estimate_file(settings, order)
