"""Units of trace amounts, such as pg/Nm³ and ng/Nm3, which differ only by a power of ten."""

import re
import unicodedata

_POWERS = {"f": -15, "p": -12, "n": -9, "μ": -6, "u": -6}
_TRACE = re.compile(r"\s*([fpnμu])g(?![a-z])(.*)", re.IGNORECASE)


def _split(unit: str | None) -> tuple[int, str] | None:
    """Return the mass's power of ten, and the rest of the unit without its accidents of spelling."""
    match = _TRACE.fullmatch(unicodedata.normalize("NFKC", unit or "").lower())
    return (_POWERS[match[1]], re.sub(r"[\s^]", "", match[2])) if match else None


def is_trace(unit: str | None) -> bool:
    """Whether the unit starts with fg, pg, ng or µg."""
    return _split(unit) is not None


def mass_factor(unit: str | None, wanted: str | None) -> float | None:
    """Return what turns `unit` into `wanted`, or None if they differ in more than the mass."""
    given, other = _split(unit), _split(wanted)
    if given and other and given[1] == other[1]:
        return 10.0 ** (given[0] - other[0])
    return 1.0 if unit == wanted else None


def with_mass(unit: str, wanted: str) -> str:
    """Return the unit that `wanted` asks for: `ng` turns pg/Nm³ into ng/Nm³."""
    return wanted if wanted.strip()[2:] else wanted.strip() + unit.strip()[2:]
