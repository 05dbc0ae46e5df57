"""Delete the readings and estimates that are past their retention."""

import time
from functools import partial

from softassay.settings import Settings
from softassay.store import estimates, readings, recomputed
from softassay.store.database import Database

DETAIL_DAYS = 7.0
_DAY = 86400.0
_PAGES_AT_ONCE = 500
_CLOCK_AT_START = time.time() - time.monotonic()


def sweep(database: Database, settings: Settings) -> None:
    """Delete in short transactions, which do not hold readings up."""
    # A clock that jumps ahead must not make the whole history look old.
    now = min(time.time(), _CLOCK_AT_START + time.monotonic() + _DAY)
    days = settings.estimate_retention_days
    for expire in (
        partial(readings.expire, before=now - settings.reading_retention_days * _DAY),
        partial(estimates.expire, before=now - days * _DAY, detail=False),
        partial(recomputed.expire, before=now - days * _DAY),
        partial(estimates.expire, before=now - min(days, DETAIL_DAYS) * _DAY, detail=True),
    ):
        for _ in range(_PAGES_AT_ONCE):
            with database.write() as connection:
                if not expire(connection):
                    break
            time.sleep(0.05)
