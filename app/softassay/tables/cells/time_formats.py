"""The strptime format that a written time needs."""

import re
from dataclasses import dataclass

from softassay.tables.options import DateOrder

# Day and month in either order, or with a two-digit year at either end.
SHORT_DATE = r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
CLOCK = re.compile(
    r"[0-9]{1,2}:[0-9]{2}(?P<seconds>:[0-9]{2}(?P<fraction>[.,][0-9]+)?)?(?P<half> ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|CES?T|MES?Z))?(?P<offset> ?[-+][0-9]{2}(?::?[0-9]{2})?)?",
    re.IGNORECASE,
)

# How a column's name gives its zone: GMT+02:00, UTC, Europe/Berlin, CET.
ZONE = re.compile(
    r"(?<![A-Za-z])(?:(?i:UTC|GMT)(?: ?[-+−] ?[0-9:]+)?|[-+][0-9]{2}:[0-9]{2}|(?<=[(\[])[-+][0-9]{4}"
    r"|(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/[\w/]+"
    r"|[CEW]ES?T|MES?Z|A?[ECMPW][SD]T|[BIJKL]ST|MSK|(?<=[(\[])(?:[A-Z]{1,3}T|Eastern|Central|Pacific)(?=[)\]])"
    r"|(?i:(?:\w+ )?(?:standard|daylight|summer) time))(?![A-Za-z])"
)

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
# Each form, with the format made from its groups; {0} to {2} wait for the date order.
_DATES = [
    (re.compile(pattern + r"(?:(?P<joint>T|,? +|_)(?P<clock>.+))?", re.IGNORECASE), template)
    for pattern, template in [
        (r"(?:1[89]|2[0-9])[0-9]{2}([-/.年])[0-9]{1,2}([-/.月])[0-9]{1,2}(日?)", r"%Y\1%m\2%d\3"),
        (rf"[0-9]{{1,2}}([-/.])[0-9]{{1,2}}\1{_YEAR}", r"{0}\1{1}\1{2}"),
        (rf"[0-9]{{1,2}}(\.?[- /]?){_MONTH}([.,]?[- /]?){_YEAR}", r"%d\1%B\2%Y"),
        (rf"{_MONTH}(\.?[- ])[0-9]{{1,2}}(,?[- ]){_YEAR}", r"%B\1%d\2%Y"),
        (r"(?:19|20)[0-9]{2}[01][0-9][0-3][0-9](?=[T ])", "%Y%m%d"),
    ]
]
ZONE_HOURS = {"CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_FIELDS = {"dmy": ("%d", "%m", "%Y"), "mdy": ("%m", "%d", "%Y"), "ymd": ("%Y", "%m", "%d")}


@dataclass(frozen=True)
class TimeFormat:
    """A format that may still need the date order."""

    template: str
    short_year: bool
    has_clock: bool
    has_zone: bool

    def under(self, order: DateOrder) -> str:
        """Return the strptime format."""
        text = self.template.format(*_FIELDS[order])
        return text.replace("%Y", "%y") if self.short_year else text


def time_format(text: str) -> TimeFormat | None:
    """Return the format of a date or a date with a time of day, or None for other text."""
    for pattern, template in _DATES:
        if not (date := pattern.fullmatch(text)):
            continue
        short_year = len(date.groupdict().get("year", "")) == 2
        if date["clock"] is None:
            return TimeFormat(date.expand(template), short_year, False, False)
        if clock := CLOCK.fullmatch(date["clock"]):
            whole = date.expand(template) + date["joint"] + _clock_template(clock)
            return TimeFormat(whole, short_year, True, bool(clock["zone"] or clock["offset"]))
    return None


def _clock_template(clock: re.Match[str]) -> str:
    template = "%I:%M" if clock["half"] else "%H:%M"
    template += ":%S" * bool(clock["seconds"]) + "%.f" * bool(clock["fraction"])
    for part, code in (("half", "%p"), ("zone", (clock["zone"] or "").strip()), ("offset", "%#z")):
        if clock[part]:
            template += " " * clock[part].startswith(" ") + code
    return template
