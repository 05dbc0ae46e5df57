"""The running mean for the cartridge of a long-term sampler."""

import math
from datetime import datetime

from softassay.accounts.summary import added, ratio, share
from softassay.errors import Fix, InvalidInputError
from softassay.schemas.accounts import QUARTER, Cartridge
from softassay.schemas.audit import Author
from softassay.schemas.models import Model
from softassay.serving.quality import side_of
from softassay.serving.served import Served
from softassay.signals.durations import moment
from softassay.store import accounts, audit, models
from softassay.store.database import Database

# With the flow known for less of the covered time, weighing by it would leave out too many estimates.
_LEAST_METERED = 0.9
# A few hours of upset can outweigh weeks of calm. Ordinary running is `good` a little more often than this.
_LEAST_GOOD = 0.95


def start_of(served: Served) -> datetime:
    """Return when the sensor's cartridge went in."""
    if (start := served.settings.cartridges.get(served.line)) is None:
        fix = Fix("start", say="Give its {}.")
        raise InvalidInputError("No cartridge has been noted for this sensor.", "invalid_input", fix)
    return start


def change(database: Database, author: Author, name: str, line: str, start: datetime | None) -> Model:
    """Note when a line's cartridge went in, or with None that it has none."""
    with database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, name)
        settings = models.get(connection, name).settings
        starts = {each: time for each, time in (settings.cartridges | {line: start}).items() if time}
        models.configure(connection, author, name, settings.model_copy(update={"cartridges": starts}))
        return models.get(connection, name)


def running_mean(database: Database, served: Served, start: float, now: float, pending: bool) -> Cartridge:
    """Average the estimates from the start until now."""
    first, end = int(start // QUARTER * QUARTER), int(now // QUARTER + 1) * QUARTER
    with database.read() as connection:
        unit, sums = added(
            accounts.summed(connection, served.version.name, served.line, first, end, end - first)
        )
    by_flow = sums.volume > 0 and sums.metered >= _LEAST_METERED * sums.valued
    if by_flow:
        mean, lower, upper = (
            ratio(each, sums.volume) for each in (sums.mass, sums.mass_lower, sums.mass_upper)
        )
    else:
        mean, lower, upper = (
            ratio(each, sums.valued) for each in (sums.area, sums.area_lower, sums.area_upper)
        )
    if not math.isclose(sums.bounded, sums.valued):
        lower = upper = None
    not_stopped = max(now - first - sums.stopped, sums.covered)
    coverage, good = (
        share(sums.metered if by_flow else sums.valued, not_stopped),
        share(sums.good, not_stopped),
    )
    limit, side = served.version.limit if unit in (None, served.version.unit) else None, None
    if limit is not None:
        least = lower and min(lower, lower * (coverage or 0.0))
        side = side_of(limit, least, upper, "good" if (good or 0.0) >= _LEAST_GOOD else "uncertain")
    return Cartridge(
        start=moment(first),
        end=moment(now),
        mean=mean,
        lower=lower,
        upper=upper,
        unit=unit,
        weighted_by="flow" if by_flow else "time",
        coverage=coverage,
        good_share=good,
        limit=limit,
        limit_status=side,
        recomputed=sums.recomputed > 0,
        pending=pending,
    )
