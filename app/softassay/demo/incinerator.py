"""A simulated waste incinerator. It is made to look plausible; no accuracy claim rests on it.

Every signal is a function of the time alone, in UTC seconds, so a restarted demo carries on where it stopped.
Without `upsets` the plant runs steadily. With them, each week has those of `UPSETS`.
"""

from collections.abc import Mapping

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector

MINUTE, HOUR, DAY, WEEK = 60.0, 3600.0, 86400.0, 604800.0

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

# When each begins in a week, which starts on Thursday at 00:00 UTC, and how long it lasts.
UPSETS = {
    "stop": (4 * DAY, 19 * HOUR),
    "carbon_stops": (3 * HOUR, 2 * HOUR),
    "wet_waste": (15 * HOUR, 40 * MINUTE),
    "SO2_analyser_fails": (27 * HOUR, 20 * MINUTE),
}
_COLD = {"furnace_temp": 60, "flue_O2": 20.9, "boiler_exit_temp": 40, "bag_filter_temp": 40}
_COOLING, _WARMING = HOUR, 3 * HOUR

# Gas takes this long from the furnace to the stack's probe.
DEAD_TIME = 15 * MINUTE
# Carbon works while it lies on the filter bags: this is the spread of its ages there.
_CARBON_AGES = 20 * MINUTE * np.arange(6)
_CARBON_SHARES = np.exp(-_CARBON_AGES / (40 * MINUTE))
# Soot from a start-up triples the dioxin, and burns off over a day or two.
_SOOT, _SOOT_FADES = 2.0, 12 * HOUR
# The filter bags age and are renewed, which no tag shows.
_DRIFT, _DRIFT_PERIOD = 0.08, 400 * DAY

# The hidden causes wander over days; each instrument adds its own flutter over minutes.
_CAUSES, _WAVES = 7, 12
_random = np.random.default_rng(2021)
_SLOW = _random.uniform(np.log(10 * HOUR), np.log(12 * DAY), (_CAUSES, _WAVES))
_FAST = _random.uniform(np.log(40.0), np.log(40 * MINUTE), (len(UNITS), _WAVES))
_PERIODS = np.exp(np.vstack([_SLOW, _FAST]))
_PHASES = _random.uniform(0, 2 * np.pi, _PERIODS.shape)


def tags(times: Vector, upsets: bool = False) -> Matrix:
    """Return the instruments' readings (times × tags), with NaN where one has failed."""
    waves = np.sin(2 * np.pi * times[:, None, None] / _PERIODS + _PHASES).sum(axis=2) * np.sqrt(2 / _WAVES)
    load, moisture, air, chlorine, fouling, dosing, cooling = waves[:, :_CAUSES].T
    fire = _fire(times) if upsets else np.ones(len(times))
    if upsets:
        # A fire that is coming up or going out burns as badly as wet waste does.
        moisture = moisture + 8 * (during(times, "wet_waste") + 1 - fire)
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
    if upsets:
        values = fire[:, None] * values + np.outer(1 - fire, [_COLD.get(tag, 0) for tag in UNITS])
        values[during(times, "carbon_stops"), list(UNITS).index("carbon_feed")] = 0
        values[during(times, "SO2_analyser_fails"), list(UNITS).index("stack_SO2")] = np.nan
    readings: Matrix = np.maximum(values, 0).round(3)
    return readings


def dioxin(times: Vector, upsets: bool = False, held: Mapping[str, float] | None = None) -> Vector:
    """Return the stack's true concentration, or what it would be with some tags `held` at other values.

    It is formed by poor burnout and chlorine, and caught by carbon. While the plant is stopped it is NaN.
    """

    def earlier(seconds: float) -> dict[str, Vector]:
        return dict(zip(UNITS, tags(times - seconds, upsets).T, strict=True)) | {
            tag: np.full(len(times), value) for tag, value in (held or {}).items()
        }

    tag = earlier(DEAD_TIME)
    formed = (
        (tag["stack_CO"] / 14) ** 0.55
        * (tag["stack_HCl"] / 6) ** 0.6
        * np.exp((925 - tag["furnace_temp"]) / 160 + (tag["boiler_exit_temp"] - 215) / 45)
    )
    carbon = np.average([earlier(age)["carbon_feed"] for age in _CARBON_AGES], axis=0, weights=_CARBON_SHARES)
    slipped = np.exp((tag["bag_filter_temp"] - 150) / 28 - (carbon - 9) / 7)
    concentration: Vector = (
        0.045 * formed * slipped * (1 + _DRIFT * np.sin(2 * np.pi * times / _DRIFT_PERIOD))
    )
    if upsets:
        concentration *= 1 + _SOOT * np.exp(-_since_start(times) / _SOOT_FADES)
        concentration[_fire(times - DEAD_TIME) == 0] = np.nan
    return concentration


def assay(start: float, end: float, upsets: bool = False) -> float:
    """Return what the lab reports for gas sampled over this time, with its 8% error. In a stop, NaN."""
    error = np.random.default_rng(int(start)).normal(0, 0.08)
    return round(float(dioxin(np.arange(start, end, 5 * MINUTE), upsets).mean() * np.exp(error)), 4)


def during(times: Vector, upset: str) -> Mask:
    """Say which times fall in one of `UPSETS`."""
    begins, lasts = UPSETS[upset]
    return (times - begins) % WEEK < lasts


def _since_start(times: Vector) -> Vector:
    return (times - sum(UPSETS["stop"])) % WEEK


def _fire(times: Vector) -> Vector:
    """Return 1 for a full fire and 0 for none."""
    since = _since_start(times)
    until_cold = WEEK - UPSETS["stop"][1] + _COOLING - since
    return np.clip(np.minimum(since / _WARMING, until_cold / _COOLING), 0, 1)
