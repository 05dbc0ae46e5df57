"""What one cell's text says, before anything is known about its column."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from softassay.tables.cells import vocabulary
from softassay.tables.cells.time_formats import CLOCK, time_format
from softassay.tables.options import Mark

Sort = Literal["empty", "number", "time", "clock", "status", "word", "garbled"]

# 1,234 and 1.234 are a thousand times apart under the two decimal marks.
AMBIGUOUS = r"[1-9][0-9]{0,2}[.,][0-9]{3}"

_MINUS = str.maketrans("−–’", "--'")
_PLAIN = re.compile(rf"-?(?!{AMBIGUOUS}$)[0-9]{{1,30}}(?:([.,])[0-9]+)?")
_DRESSED = re.compile(
    r"'?(?P<bound>[<>]=?|[≤≥])? ?"
    r"(?:\((?P<bracketed>[0-9.,' ]+)\)|(?P<trailing>[0-9.,' ]+)-"
    r"|(?P<sign>[-+])?(?P<digits>[0-9.,][0-9.,' ]*?)(?P<exponent>[eE][-+]?[0-9]+)?) ?(?P<percent>%)?"
)
_WRITTEN: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([,' ][0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})(\.[0-9]*)?"),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]+)?"),
}
_LIMIT_NAME = re.compile(r" ?\((LO[DQ]|M?DL|BG|NW?G)\)$", re.IGNORECASE)
_WORDED_BOUND = re.compile(
    rf"{vocabulary.BEFORE_LIMIT.pattern} ?(?P<limit>[0-9][^()*]*?)\)?\**"
    r"|(?P<undetected>[0-9][^ ]*) (?-i:UJ?)",
    re.IGNORECASE,
)
# The longest float, written out, is shorter.
_LONGEST = 400


@dataclass(frozen=True, slots=True)
class Cell:
    """A cell's sort and, for a number, its value under each decimal mark that it can be read with."""

    sort: Sort
    with_point: float | None = None
    with_comma: float | None = None
    bound: Literal["<", ">"] | None = None
    percent: bool = False

    @property
    def is_value(self) -> bool:
        """Whether it could be a reading, and so is no name."""
        return self.sort in ("number", "time", "clock")

    @property
    def is_text(self) -> bool:
        """Whether it could be a name."""
        return self.sort in ("word", "garbled")

    @property
    def proves(self) -> Mark | None:
        """The decimal mark, if only one fits."""
        if (self.with_point is None) == (self.with_comma is None):
            return None
        return "," if self.with_point is None else "."

    @property
    def is_ambiguous(self) -> bool:
        """Whether the value depends on the decimal mark."""
        return self.proves is None and self.with_point != self.with_comma

    def value(self, mark: Mark) -> float | None:
        """Return the number; `mark` matters only if the cell is ambiguous."""
        return self.with_point if (self.proves or mark) == "." else self.with_comma


def read_cell(text: str) -> Cell:
    """Sort a cell. A word has no digits; garbled text has some, but is neither number nor time."""
    text = text.strip()
    return Cell("word") if len(text) > _LONGEST else _read_short(text)


@lru_cache(maxsize=2**16)
def _read_short(text: str) -> Cell:
    if not text:
        return Cell("empty")
    if number := _number(text):
        return number
    if vocabulary.NO_VALUE.fullmatch(text) or vocabulary.STATUS.fullmatch(text):
        return Cell("status")
    if time_format(text):
        return Cell("time")
    if CLOCK.fullmatch(text):
        return Cell("clock")
    return Cell("garbled" if re.search(r"\d", text) else "word")


def _number(text: str) -> Cell | None:
    if plain := _PLAIN.fullmatch(text):
        value = float(text.replace(",", "."))
        return Cell("number", None if plain[1] == "," else value, None if plain[1] == "." else value)
    if not text.isascii():
        # Full-width digits and no-break spaces are folded; 10³ must not become 103.
        if any(character.isnumeric() and not character.isdecimal() for character in text):
            return None
        text = unicodedata.normalize("NFKC", text).translate(_MINUS)
    if worded := _WORDED_BOUND.fullmatch(text):
        text = f"<{worded['limit'] or worded['undetected']}"
    if not (match := _DRESSED.fullmatch(_LIMIT_NAME.sub("", text) if text[0] in "<≤" else text)):
        return None
    digits = (match["digits"] or match["bracketed"] or match["trailing"]).strip()
    sign = (match["sign"] or "") if match["digits"] else "-"
    point, comma = (_value(sign, digits, match["exponent"] or "", mark) for mark in _WRITTEN)
    if point is None and comma is None:
        return None
    bound = match["bound"] and ("<" if match["bound"][0] in "<≤" else ">")
    return Cell("number", point, comma, bound, bool(match["percent"]))  # type: ignore[arg-type]


def _value(sign: str, digits: str, exponent: str, mark: Mark) -> float | None:
    if digits == mark or not digits or not _WRITTEN[mark].fullmatch(digits):
        return None
    bare = re.sub(f"[^0-9{mark}]", "", digits)
    if exponent and bare != digits:
        return None
    value = float(sign + bare.replace(",", ".") + exponent)
    return value if math.isfinite(value) else None
