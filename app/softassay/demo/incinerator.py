"""A simulated waste incinerator. It is made to look plausible; no accuracy claim rests on it.

Every signal is a function of the time alone, so a restarted demo carries on where it stopped.
"""

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

UNITS = {
    "waste_feed": "t/h",
    "steam_flow": "t/h",
    "furnace_temp": "°C",
    "primary_air": "kNm³/h",
    "secondary_air": "kNm³/h",
    "flue_O2": "%",
    "stack_CO": "mg/Nm³",
    "boiler_exit_temp": "°C",
    "bag_filter_temp": "°C",
    "bag_filter_dp": "kPa",
    "carbon_feed": "kg/h",
    "stack_HCl": "mg/Nm³",
    "stack_SO2": "mg/Nm³",
    "stack_NOx": "mg/Nm³",
}
TARGET, TARGET_UNIT, LIMIT = "dioxin", "ng TEQ/Nm³", 0.1

# The hidden causes wander over days; each instrument adds its own flutter over minutes.
_CAUSES, _WAVES = 7, 12
_random = np.random.default_rng(2021)
_SLOW = _random.uniform(np.log(10 * HOUR), np.log(12 * DAY), (_CAUSES, _WAVES))
_FAST = _random.uniform(np.log(40.0), np.log(40 * MINUTE), (len(UNITS), _WAVES))
_PERIODS = np.exp(np.vstack([_SLOW, _FAST]))
_PHASES = _random.uniform(0, 2 * np.pi, _PERIODS.shape)


def tags(times: Vector, mishaps: bool = False) -> Matrix:
    """Return the instruments' readings (times × tags) at these UTC seconds, with NaN where one has failed."""
    waves = np.sin(2 * np.pi * times[:, None, None] / _PERIODS + _PHASES).sum(axis=2) * np.sqrt(2 / _WAVES)
    load, moisture, air, chlorine, fouling, dosing, cooling = waves[:, :_CAUSES].T
    upset = _during(times, every=29 * HOUR, lasting=50 * MINUTE) if mishaps else 0.0
    moisture = moisture + 9 * upset
    means_and_flutter = [
        (20 + 1.4 * load, 0.35),
        (46 + 3.1 * load - 1.2 * moisture, 0.5),
        (925 + 11 * load - 17 * moisture - 8 * air, 5.0),
        (52 + 3.2 * load + 1.8 * air, 0.7),
        (22 + 1.0 * load + 1.5 * air, 0.4),
        (8 - 0.35 * load + 0.3 * moisture + 0.7 * air, 0.25),
        (14 * np.exp(0.33 * moisture - 0.2 * air), 0.6),
        (215 + 4 * load + 7 * fouling, 1.2),
        (150 + 1.5 * fouling + 5 * cooling, 0.8),
        (1.35 + 0.09 * load + 0.05 * fouling, 0.04),
        (9 + 1.5 * dosing, 0.2),
        (6 * np.exp(0.25 * chlorine), 0.3),
        (20 + 3.5 * chlorine + 1.5 * load, 2.0),
        (140 + 5 * load - 7 * moisture + 9 * air, 5.0),
    ]
    values = np.column_stack([mean for mean, _ in means_and_flutter])
    values += waves[:, _CAUSES:] * [flutter for _, flutter in means_and_flutter]
    if mishaps:
        values[_during(times, every=7 * HOUR, lasting=20 * MINUTE), list(UNITS).index("stack_SO2")] = np.nan
    readings: Matrix = np.maximum(values, 0).round(3)
    return readings


def dioxin(times: Vector, mishaps: bool = False) -> Vector:
    """Return the stack's true concentration: formed by poor burnout and chlorine, caught by carbon."""
    tag = dict(zip(UNITS, tags(times, mishaps).T, strict=True))
    formed = (
        (tag["stack_CO"] / 14) ** 0.55
        * (tag["stack_HCl"] / 6) ** 0.6
        * np.exp((925 - tag["furnace_temp"]) / 160 + (tag["boiler_exit_temp"] - 215) / 45)
    )
    slipped = np.exp((tag["bag_filter_temp"] - 150) / 28 - (tag["carbon_feed"] - 9) / 7)
    concentration: Vector = 0.045 * formed * slipped
    return concentration


def assay(start: float, end: float, mishaps: bool = False) -> float:
    """Return what the lab reports for gas sampled over this time, with its 8% error."""
    error = np.random.default_rng(int(start)).normal(0, 0.08)
    return round(float(dioxin(np.arange(start, end, 5 * MINUTE), mishaps).mean() * np.exp(error)), 4)


def _during(times: Vector, every: float, lasting: float) -> Mask:
    return times % every < lasting
