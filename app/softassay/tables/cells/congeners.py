"""The 17 dioxins and furans that count towards a toxic equivalent (TEQ): their names and their factors."""

import re
import unicodedata
from collections.abc import Iterable
from typing import get_args

from softassay.tables.options import Scheme

# By scheme: I-TEQ, WHO 1998, 2005 and 2022. docs/dioxin-reports.md names the sources.
_FACTORS = {
    "2,3,7,8-TCDD": (1, 1, 1, 1),
    "1,2,3,7,8-PeCDD": (0.5, 1, 1, 0.4),
    "1,2,3,4,7,8-HxCDD": (0.1, 0.1, 0.1, 0.09),
    "1,2,3,6,7,8-HxCDD": (0.1, 0.1, 0.1, 0.07),
    "1,2,3,7,8,9-HxCDD": (0.1, 0.1, 0.1, 0.05),
    "1,2,3,4,6,7,8-HpCDD": (0.01, 0.01, 0.01, 0.05),
    "OCDD": (0.001, 0.0001, 0.0003, 0.001),
    "2,3,7,8-TCDF": (0.1, 0.1, 0.1, 0.07),
    "1,2,3,7,8-PeCDF": (0.05, 0.05, 0.03, 0.01),
    "2,3,4,7,8-PeCDF": (0.5, 0.5, 0.3, 0.1),
    "1,2,3,4,7,8-HxCDF": (0.1, 0.1, 0.1, 0.3),
    "1,2,3,6,7,8-HxCDF": (0.1, 0.1, 0.1, 0.09),
    "1,2,3,7,8,9-HxCDF": (0.1, 0.1, 0.1, 0.2),
    "2,3,4,6,7,8-HxCDF": (0.1, 0.1, 0.1, 0.1),
    "1,2,3,4,6,7,8-HpCDF": (0.01, 0.01, 0.01, 0.02),
    "1,2,3,4,7,8,9-HpCDF": (0.01, 0.01, 0.01, 0.1),
    "OCDF": (0.001, 0.0001, 0.0003, 0.002),
}
CONGENERS = tuple(_FACTORS)
_EVERY_PLACE = "12346789"
_BY_PLACES = {(re.sub(r"\D", "", name) or _EVERY_PLACE, name[-1]): name for name in CONGENERS}
# Without punctuation: the places of the chlorines, before or after a word for their number and the compound.
_NAME = re.compile(
    r"x?(?P<before>\d*)(?P<count>[a-z]{1,5}?[4-8]?)(?:c|chloro?dibenzo(?:p|para|14)?|(?<=cl[4-8]))"
    r"(?:dd|dioxine?|(?P<furan>df|furan(?:ne)?))(?P<after>\d*)"
)


def factors(scheme: Scheme) -> dict[str, float]:
    """Return each congener's toxicity, with that of 2,3,7,8-TCDD as 1."""
    return {name: each[get_args(Scheme).index(scheme)] for name, each in _FACTORS.items()}


def _parsed(name: str) -> re.Match[str] | None:
    bare = re.sub(r" ?[(\[][^()\[\]]*[)\]]$|[ ,_]+[fpnµμu]g\b.*", "", name[:100])
    return _NAME.fullmatch(re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", bare).lower()))


def is_dioxin(name: str) -> bool:
    """Whether this names a congener, or a group of them such as HxCDF."""
    return bool(_parsed(name) or congener(name))


def congener(name: str) -> str | None:
    """Return the usual spelling of one of the 17, given 2378-TCDD, 2,3,7,8-TetraCDD or the like."""
    # Of two isomers that a lab cannot separate, one counts.
    if pair := re.fullmatch(r"([\d,]+)-? ?[/+] ?([\d,]+)(\D.*)", name.strip()):
        return congener(pair[1] + pair[3]) or congener(pair[2] + pair[3])
    if not (match := _parsed(name)):
        return None
    places = match["before"] or match["after"] or _EVERY_PLACE * match["count"].startswith(("o", "cl8"))
    return _BY_PLACES.get((places, "F" if match["furan"] else "D"))


def are_congeners(names: Iterable[str]) -> bool:
    """Whether most of the 17 are among these names, so that they were meant to be summed."""
    return 2 * len(set(map(congener, names)) - {None}) > len(CONGENERS)
