"""The window of any version, also of one that was not trained on a log."""

from functools import lru_cache

from softassay.schemas.models import ModelSettings, Version
from softassay.signals.codes import Extent
from softassay.signals.durations import format_duration
from softassay.signals.records import MOST_SHARED_TAGS, TagRhythm, Window
from softassay.signals.values import distinct_states

# A model that was not trained on a log has seen no rhythm, so its tags get these, in seconds.
PLAIN_HOLD = 300.0
PLAIN_FROZEN_AFTER = 1800.0


def window_of(version: Version, settings: ModelSettings) -> Window:
    """Return the window with the tags' codes, states and map. A length of zero takes the latest values."""
    window = version.window or _latest_values(version)
    rhythms = dict(window.tags)
    for tag, seen in zip(version.tags, version.statistics, strict=True):
        rhythm = rhythms[tag.name]
        if tag.categories:
            # The ledger may have taught the version a category that the log never had.
            states = distinct_states([*rhythm.states, *tag.categories]) if rhythm.states else tag.categories
            rhythms[tag.name] = rhythm.model_copy(update={"states": states})
        elif (
            rhythm.codes is None
            and tag.name not in window.derived
            and seen.min is not None
            and seen.max is not None
        ):
            # Where no log has told which codes a tag cannot read, the range of its training rows does.
            rhythms[tag.name] = _with_codes(rhythm, seen.min, seen.max)
    return window.model_copy(update={"tags": rhythms, "tag_map": (*window.tag_map, *settings.tag_map)})


@lru_cache(maxsize=MOST_SHARED_TAGS)
def _with_codes(rhythm: TagRhythm, least: float, most: float) -> TagRhythm:
    return rhythm.model_copy(update={"codes": Extent(least, most, varies=True).nearest_codes()})


def _latest_values(version: Version) -> Window:
    hold = format_duration(PLAIN_HOLD)
    resting, lively = (
        TagRhythm(hold=hold),
        TagRhythm(hold=hold, frozen_after=format_duration(PLAIN_FROZEN_AFTER)),
    )
    can_freeze = set(version.preparation.lively if version.preparation else ())
    tags = {name: lively if name in can_freeze else resting for name in version.features}
    return Window(length="0s", max_hold=hold, min_coverage=0.5, tags=tags)
