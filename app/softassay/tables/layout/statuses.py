"""Columns that say whether a reading is good. It is good only if its status is known to be."""

import re
from collections import Counter
from collections.abc import Sequence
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


def holds_qualities(source: ColumnSource) -> bool:
    """Whether the first rows plainly call a reading good."""
    return any(map(vocabulary.GOOD_QUALITY.fullmatch, source.sample))


def is_status(source: ColumnSource) -> bool:
    """Whether the column is named as a status, and the user has not said otherwise."""
    return not source.kind and bool(vocabulary.QUALITY_NAME.fullmatch(re.sub(r"_\d+$", "", source.name)))


def with_statuses(sources: list[ColumnSource], options: ReadOptions) -> list[ColumnSource]:
    """Attach each status to the readings that it judges: its namesake, its neighbour, or the whole row."""
    readings = [
        each for each in sources if not each.holds_times and (each.mostly("number") or not each.sample)
    ]
    by_name = {_stem(each.name): each for each in readings}
    by_index = {each.index: each for each in readings}
    bare = [each for each in sources if is_status(each)]
    judges: dict[int, list[ColumnSource]] = {}
    for source in sources:
        named = None if source.kind or source in bare else _OF_A_TAG.fullmatch(source.name)
        tag = by_name.get(_stem(named["before"] or named["after"])) if named else None
        if tag and len(source.levels) < MOST_LEVELS and not _is_lab_flag(source):
            judged = [tag]
        elif source not in bare:
            continue
        elif len(bare) > 1 and all(each.index - 1 in by_index for each in bare):
            judged = [by_index[source.index - 1]]
        else:
            others = [each for each in readings if each not in bare]
            judged = _row(source, others, any(each.holds_times for each in sources), options)
        for each in judged:
            judges.setdefault(each.index, []).append(source)
    used = {status.index for statuses in judges.values() for status in statuses}
    return [
        replace(each, statuses=tuple(judges.get(each.index, ())))
        for each in sources
        if each.index not in used
    ]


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
    if is_timed and len(readings) == 1 and values and values != ["result"]:
        return readings
    others = [text for text in status.levels if not vocabulary.GOOD_QUALITY.fullmatch(text)]
    good = [text for text in status.levels if text not in others and text.casefold() != "normal"]
    others = [text for text in others if not vocabulary.VERDICT.fullmatch(text) or _is_bad_word(text)]
    is_class = status.name.casefold() == "quality" and _OPC_GOOD not in good
    speaks_of_validity = good or any(map(_is_bad_word, others)) or "status" not in status.name.casefold()
    if is_class or not (is_timed or values) or not others or not speaks_of_validity:
        return []
    if len(status.levels) == 1 and not _is_bad_word(others[0]):
        return []
    if not (values or options.good_quality):
        raise _unknown(status, status.levels, "may say that the readings in its row are not to be used")
    return readings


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
