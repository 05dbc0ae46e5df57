"""Tell a slip of the pen from a result: refuse the impossible, and hold the wildly unlikely."""

from collections.abc import Sequence
from statistics import median

from softassay.errors import Fix, InvalidInputError
from softassay.figures import figure
from softassay.schemas.assays import Assay

# The least slip of a decimal point is a factor of 10. A true peak is seldom this far past its interval.
_TIMES_OFF = 4.0
# Past the known results by this many times their whole range, which no drift reaches in one step.
_RANGES_AWAY = 2.0
# In half-widths of the estimate's interval: about eight standard deviations.
_WIDTHS_AWAY = 5.0


def refuse_impossible(value: float, known: Sequence[float]) -> None:
    """Refuse a negative result for a quantity that has never been negative."""
    if known and value < 0 <= min(known):
        raise InvalidInputError(
            f"The result {figure(value)} is negative, and none of the model's {len(known):,} results is.",
            "bad_result",
            Fix("value", say="Correct {}; a result under a detection limit is written as <0.002."),
            Fix("confirmed", "true", say="If this quantity can be negative, give {}."),
        )


def why_unlikely(assay: Assay, known: Sequence[float]) -> str | None:
    """Say why a result should wait for a second look, if it should."""
    if isinstance(value := assay.value, str) or not known:
        return None
    least, most, estimate = min(known), max(known), assay.estimate
    lower, upper, expected = least, most, None
    if estimate and estimate.lower is not None and estimate.upper is not None:
        lower, upper, expected = estimate.lower, estimate.upper, float(estimate.value)
    far = expected is None or abs(value - expected) > _WIDTHS_AWAY * (upper - lower) / 2
    beyond = max(value - most, least - value) > _RANGES_AWAY * (most - least)
    too_large = least >= 0 and value > _TIMES_OFF * max(upper, median(known)) > 0
    # A result under a detection limit is small for a reason.
    too_small = not assay.reported and 0 <= value < min(least / 2, (expected or least) / _TIMES_OFF)
    if not ((far and (beyond or too_large)) or too_small):
        return None
    beside = "" if expected is None else f"the estimate for those hours ({figure(expected)}), and "
    return (
        f"The result {figure(value)} is far from {beside}what the lab has found so far "
        f"({figure(least)} to {figure(most)})."
    )
