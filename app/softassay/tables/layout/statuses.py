"""Columns that say whether a reading is good. It is good only if its status is known to be."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import flags, vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.layout.sources import MOST_LEVELS, ColumnSource
from softassay.tables.options import ReadOptions, as_text
from softassay.wording import listed, quoted

# What a reading becomes when its status is not good. It is a status text, and so a gap.
BAD_STATUS = "Bad status"
_BLANK = "blank"
_QUALITY = vocabulary.QUALITY_NAME.pattern
_OF_A_TAG = re.compile(
    rf"(?P<before>.+?)[ _./:-]*(?:{_QUALITY}|flag)|{_QUALITY}[ _./:-]+(?P<after>.+)", re.IGNORECASE
)
# OPC DA calls 192 good, and gives bad and uncertain readings the codes below this.
_OPC_GOOD, _OPC_NOT_GOOD_BELOW = "192", 128
# With more different numbers, a column that holds 192 is a measurement.
_MOST_CODES = 5


def speaks_of_validity(source: ColumnSource) -> bool:
    """Whether its few texts call a reading good, or take one back, as no switch or state of a plant would."""
    if source.kind or source.holds_times or _is_tag(source):
        return False
    words = [text for text in source.levels if text.casefold() not in ("true", "normal")]
    return _disowns(source) or any(map(vocabulary.GOOD_QUALITY.fullmatch, words))


def _is_tag(source: ColumnSource) -> bool:
    """Whether it holds readings, or only the texts that stand where an instrument gave none."""
    if not all(text.isdecimal() or not read_cell(text).is_value for text in source.sample[:20]):
        return True
    sorts = [read_cell(text).sort for text in source.levels]
    if "number" in sorts:
        return len(sorts) > _MOST_CODES or not all(map(str.isdecimal, source.levels))
    return set(sorts) <= {"status"} or (len(sorts) == 1 and not source.cells.has_nulls())


def _disowns(source: ColumnSource) -> bool:
    # To a lab, the qualifier R is "rejected".
    is_rejected = "qualifier" in source.name.casefold() and "R" in source.levels
    return is_rejected or any(map(vocabulary.DISOWNED.search, source.levels))


def as_status(source: ColumnSource) -> ColumnSource:
    """Return the column in such words that True under a name such as Questionable is bad."""
    if not vocabulary.DOUBT_NAME.fullmatch(source.name):
        return source
    words = dict.fromkeys(("true", "1", "yes"), "Bad") | dict.fromkeys(("false", "0", "no"), "Good")
    return source.rewritten(lambda cell: cell.str.strip_chars().str.to_lowercase().replace(words))


def is_status(source: ColumnSource) -> bool:
    """Whether the column is named as a status, and the user has not said otherwise."""
    name = re.sub(r"_\d+$", "", source.name)
    return not source.kind and bool(
        vocabulary.QUALITY_NAME.fullmatch(name) or vocabulary.DOUBT_NAME.fullmatch(name)
    )


def with_statuses(sources: list[ColumnSource], options: ReadOptions) -> list[ColumnSource]:
    """Attach each status to the readings that it judges: its namesake, its neighbour, or the whole row."""
    readings = [
        each for each in sources if not each.holds_times and (each.mostly("number") or not each.sample)
    ]
    by_name = {_stem(each.name): each for each in readings}
    by_index = {each.index: each for each in readings}
    bare = [each for each in sources if is_status(each)]
    judges: dict[int, list[ColumnSource]] = {}
    is_timed = any(each.holds_times for each in sources)
    for source in sources:
        if source.kind or source.holds_times:
            continue
        if source not in bare and (tag := _namesake(source, by_name)):
            judged = [tag]
        elif source in bare and len(bare) > 1 and all(each.index - 1 in by_index for each in bare):
            judged = [by_index[source.index - 1]]
        elif source in bare or (source.index not in by_index and source.sample):
            judged = _row(source, [each for each in readings if each not in bare], is_timed, options)
        else:
            continue
        for each in judged:
            judges.setdefault(each.index, []).append(as_status(source))
    used = {status.index for statuses in judges.values() for status in statuses}
    return [
        replace(each, statuses=tuple(judges.get(each.index, ())))
        for each in sources
        if each.index not in used
    ]


def _namesake(source: ColumnSource, readings: Mapping[str, ColumnSource]) -> ColumnSource | None:
    """Return NOx for NOx Status, or for a column such as NOx Mode whose cells say CAL."""
    if named := _OF_A_TAG.fullmatch(source.name):
        stems = [named["before"] or named["after"]]
    else:
        stems = [source.name[: gap.start()] for gap in re.finditer("[ _./:-]+", source.name)]
    tag = next(filter(None, (readings.get(_stem(stem)) for stem in reversed(stems))), None)
    if tag is None or len(source.levels) >= MOST_LEVELS or _is_lab_flag(source):
        return None
    return tag if named or speaks_of_validity(source) else None


def _stem(name: str) -> str:
    return re.sub("[ _./:-]*value$", "", flags.without_unit(name).casefold())


def _is_lab_flag(source: ColumnSource) -> bool:
    """A flag that is empty, or says only `=`, stands beside a result that needed none."""
    return source.name.casefold().endswith("flag") and set(source.levels) <= {"="}


def _row(
    status: ColumnSource, readings: list[ColumnSource], is_timed: bool, options: ReadOptions
) -> list[ColumnSource]:
    """Return the readings that a column such as Status judges. It may also be a plant's state, or a class."""
    readings = [each for each in readings if not vocabulary.BESIDE_RESULT_NAME.fullmatch(each.name)]
    values = [each.name.casefold() for each in readings if vocabulary.VALUE_NAME.fullmatch(each.name)]
    if is_status(status) and is_timed and len(readings) == 1 and values and values != ["result"]:
        return readings
    if not (readings and (is_timed or values) and _may_judge_rows(status, len(readings))):
        return []
    is_sure = vocabulary.DOUBT_NAME.fullmatch(status.name) or (values and is_status(status))
    if not (is_sure or options.good_quality):
        blank = [""] if status.cells.has_nulls() else []
        raise _unknown(
            status, [*blank, *status.levels], "may say that the readings in its row are not to be used"
        )
    return readings


def _may_judge_rows(status: ColumnSource, readings: int) -> bool:
    """Whether a column holds more than good words, and is neither a plant's state nor a class."""
    name, is_named = status.name.casefold(), is_status(status)
    if not (is_named or vocabulary.FLAG_NAME.fullmatch(name) or vocabulary.STATE_NAME.fullmatch(name)):
        # Beside several readings, these are likelier a product's classes, which a fit is to learn.
        is_class = readings > 1 and all(map(_names_a_class, filter(_is_bad_word, status.levels)))
        return not is_class and _disowns(status) and not _is_tag(status)
    others = [text for text in status.levels if not vocabulary.GOOD_QUALITY.fullmatch(text)]
    good = [text for text in status.levels if text not in others and text.casefold() != "normal"]
    others = [text for text in others if not vocabulary.VERDICT.fullmatch(text) or _is_bad_word(text)]
    if name == "quality" and _OPC_GOOD not in good:
        return readings == 1 and _disowns(status)
    if _disowns(status) or any(map(_is_bad_word, others * is_named)):
        return True
    are_letters = all(re.fullmatch("[A-Z]{1,2}", text) for text in others)
    if not is_named:
        return bool(others) and are_letters and name in ("flag", "flags")
    return bool(others and (good or are_letters or "status" not in name)) and len(status.levels) > 1


def _names_a_class(text: str) -> bool:
    return text.casefold() in ("bad", "rejected")


def _is_bad_word(text: str) -> bool:
    return bool(vocabulary.BAD_QUALITY.fullmatch(text))


def _unknown(status: ColumnSource, texts: Sequence[str], doubt: str) -> InvalidInputError:
    choices = sorted(
        (text or _BLANK for text in texts if not _is_bad_word(text)), key=lambda text: not _is_good(text)
    )
    return InvalidInputError(
        f"Column {quoted(status.name)} holds {listed(text or _BLANK for text in texts)}, and {doubt}.",
        "unclear_status",
        Fix("good_quality", *(choices[:8] or [_BLANK]), say="Name each status that is good: {}."),
        as_text(status.name),
    )


def _is_good(text: str) -> bool:
    return text in ("", _BLANK) or bool(vocabulary.GOOD_QUALITY.fullmatch(text))


def _plain(text: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$", "", text.strip().casefold())


class StatusCheck:
    """One pass over a column of statuses."""

    def __init__(self, source: ColumnSource, options: ReadOptions) -> None:
        self._source = source
        self._stated = {_plain(each) for text in options.good_quality for each in (text, *text.split(","))}
        self._counts: Counter[str] = Counter()
        self._bad: set[str] = set()

    def is_bad(self, cells: pl.Series) -> pl.Series:
        """Return which of these rows are not known to be good."""
        texts = cells.str.strip_chars().fill_null("")
        self._counts.update(dict(zip(texts.unique(maintain_order=True), texts.unique_counts(), strict=True)))
        if len(self._counts) > 10 * MOST_LEVELS:
            raise self._doubt()
        levels = pl.Series(list(self._counts), dtype=pl.String)
        for text, bound in zip(levels, flags.bounds(self._source.name, levels), strict=True):
            # One code throughout tells no reading from another.
            is_alone = len(levels) == 1 and not self._stated and not self._is_known_bad(text)
            if not (_is_good(text) or _plain(text) in self._stated or bound or is_alone):
                self._bad.add(text)
        return texts.is_in(list(self._bad))

    def check(self) -> None:
        """Ask about a status that is neither known nor named."""
        if not self._stated and not all(map(self._is_known_bad, self._bad)):
            raise self._doubt()

    def note(self) -> str:
        """Say what was decided."""
        good = listed(text or _BLANK for text in self._counts if text not in self._bad) or "none"
        bad = ", ".join(f"{self._counts[text]:,} × {quoted(text)}" for text in sorted(self._bad)[:10])
        return f"Good statuses: {good}." + (f" Read as gaps: {bad}." if bad else "")

    def _doubt(self) -> InvalidInputError:
        texts = [text for text, _ in self._counts.most_common()]
        return _unknown(self._source, texts, "systems differ on which are good")

    def _is_known_bad(self, text: str) -> bool:
        code = _plain(text)
        if code.isdecimal() and len(code) < 4:
            return int(code) < _OPC_NOT_GOOD_BELOW and _OPC_GOOD in map(_plain, self._counts)
        return _is_bad_word(text) or read_cell(text).sort == "status"
