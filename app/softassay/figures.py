"""Numbers and names as people read them, in a report or a terminal."""

import math

YARDSTICKS = {"last": "The last assay", "mean": "The mean so far", "pls": "PLS, refitted"}
METHODS = {"amlsen-lssvm": "AMLSEN-LSSVM", "pls-ols": "PLS-OLS"}
BASELINES = {
    "mean": "Always the mean",
    "majority": "Always the commonest label",
    "pls": "Linear PLS",
    "last_assay": "The last assay known",
}


def figure(value: float | None, digits: int = 3) -> str:
    """Round to significant digits, but keep every whole one. An undefined figure is a dash."""
    if value is None:
        return "–"
    if value == 0 or not 1e-6 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    rounded = float(f"{value:.{digits}g}")
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def percent(share: float | None, digits: int = 0) -> str:
    """Write a share in per cent. Only all and none are 100% and 0%."""
    if share is None:
        return "–"
    step = 10.0**-digits
    if 0 < 100 * share <= step / 2:
        return f"<{step:.{digits}f}%"
    return f">{100 - step:.{digits}f}%" if 0 < 100 * (1 - share) <= step / 2 else f"{100 * share:.{digits}f}%"
