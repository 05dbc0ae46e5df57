from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from softassay.accounts.periods import edges_of
from softassay.accounts.summary import mass_unit


def hours(kind, start, end, zone):
    zone = ZoneInfo(zone)
    first, last = (datetime.fromisoformat(each).replace(tzinfo=zone).timestamp() for each in (start, end))
    return (np.diff(edges_of(kind, first, last, zone)) / 3600).tolist()


@pytest.mark.parametrize(
    ("kind", "start", "end", "zone", "expected"),
    [
        ("day", "2025-03-29", "2025-04-01", "Europe/Berlin", [24, 23, 24]),
        ("day", "2025-10-25 13:07", "2025-10-26 00:01", "Europe/Berlin", [24, 25]),
        ("hour", "2025-10-26 01:00", "2025-10-26 04:00", "Europe/Berlin", [1, 1, 1, 1]),
        ("hour", "2025-01-01 00:10", "2025-01-01 02:00", "Asia/Kathmandu", [1, 1]),
        ("day", "2018-11-03", "2018-11-06", "America/Sao_Paulo", [24, 23, 24]),  # a midnight that never came
        ("day", "2025-11-01", "2025-11-04", "America/Havana", [24, 25, 24]),  # and one that came twice
        ("day", "2025-10-04", "2025-10-06", "Australia/Lord_Howe", [24, 23.5]),
        ("month", "2024-01-31", "2024-03-02", "Europe/Berlin", [31 * 24, 29 * 24, 31 * 24 - 1]),
        ("year", "2023-12-31", "2025-01-01", "UTC", [365 * 24, 366 * 24]),
    ],
)
def test_periods_are_as_long_as_the_plants_clocks_make_them(kind, start, end, zone, expected):
    assert hours(kind, start, end, zone) == expected


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("ng I-TEQ/Nm³", "ng I-TEQ"),
        ("mg / m3 at 11% O2", "mg"),
        ("ppm", "ppm × m³"),
        ("ng/m3/h", "ng/m3/h × m³"),
        (None, "estimate × m³"),
    ],
)
def test_a_mass_is_in_the_concentrations_unit_times_cubic_metres(unit, expected):
    assert mass_unit(unit) == expected
