"""What a window asks of the readings: which channels, averaged by which rules, and how far back."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from softassay.schemas.models import Limits
from softassay.signals import stops
from softassay.signals.derived import LONGEST_BLIND, Derived, as_gate
from softassay.signals.memory import BUCKETS_PER_WINDOW
from softassay.signals.records import Running, TagRhythm, Window
from softassay.signals.tag_map import Feed, feeds_of
from softassay.signals.values import NO_CODES, CodeBounds
from softassay.signals.window import Rule
from softassay_models.samples import BAND_EDGES

# A reading further ahead of the clock than this was stored before the clock was set back.
MOST_AHEAD = 120.0
# A longer rest is seen across the readings that stay in memory by their number, not by their age.
_LONGEST_REST_KEPT = 6 * 3600.0


class Channel(NamedTuple):
    """A model's tag, read from its plant tags as a number or as a position among its `states`.

    The empty values of a `sparse` one are passed over. A code for no value is a gap from `codes` outwards.
    """

    feeds: tuple[Feed, ...]
    states: tuple[str, ...] | None = None
    sparse: bool = False
    codes: CodeBounds = NO_CODES


class Averaging(NamedTuple):
    """Channels with their rules, and the running condition with its channel and hold."""

    channels: tuple[Channel | Derived, ...]
    rules: tuple[Rule, ...]
    running: tuple[Running, Channel | Derived, float] | None = None


class Bucketing(NamedTuple):
    """Sums that are kept for the last `kept` buckets of `width` seconds."""

    averaging: Averaging
    width: float
    kept: int


class ReadingsNeeded:
    """`tags` averages the inputs. `past` keeps their memory, and `stops` shows when the plant stood.

    With a running condition, `stops` holds its tag's time while running and in all; without one, each tag's
    readings as they came. Single readings are needed for `horizon` seconds, and sums for `reach` seconds.
    """

    def __init__(
        self,
        window: Window,
        names: Sequence[str],
        limits: Mapping[str, Limits],
        settling: float = 0.0,
        line: str = "",
    ) -> None:
        self.window, self.names, self.line, self._limits = window, list(names), line, limits
        self.formulas = {name: term for name, term in window.formulas().items() if name in self.names}
        self._running = running = self._gate()
        self.tags = self.averaging(names)
        channels, rules = self.tags.channels, self.tags.rules
        every = [*channels, running[1]] if running else channels
        self.derived = [step for each in every if isinstance(each, Derived) for step in each.steps()]
        keys = [*every, *(operand.key for each in self.derived for operand in each.operands)]
        self.channels = [each for each in keys if isinstance(each, Channel)]
        self.plant_tags = {feed.tag for each in self.channels for feed in each.feeds}
        # For so long a reading may bear on a derived tag through `since`.
        self.look_back = max((each.look_back for each in self.derived), default=0.0)

        rhythms = window.read_by(names)
        hold = max(each.hold for each in rhythms.values())
        rest = max(each.frozen_after or 0.0 for each in rhythms.values())
        # The window ends at the newest reading, which may itself be one hold old.
        lag = max(window.delays.values(), default=0.0) + hold + MOST_AHEAD
        self.past: Bucketing | None = None
        if window.memory:
            self.past = _bucketing(
                self.tags, window.length / BUCKETS_PER_WINDOW, BAND_EDGES[-1] * window.length + lag
            )
        self.stops: list[Bucketing] = []
        if settling and window.length:
            watched = [Averaging(channels, tuple(Rule(rule.hold) for rule in rules))]
            if running:
                watched = [Averaging((running[1],), (Rule(running[2]),), each) for each in (running, None)]
            self.stops = [_bucketing(each, stops.BUCKET, settling + hold + 3600) for each in watched]
        self.bucketings = [*self.stops, self.past] if self.past else self.stops

        # What stands or rests at the start of a span began up to this much earlier.
        self.lead = hold + rest
        # A reading that comes late for the window is summed into its bucket from memory alone.
        widest = max((each.width for each in self.bucketings), default=0.0)
        self.horizon = window.length + widest + lag + hold + min(rest, _LONGEST_REST_KEPT)
        self.horizon += min(self.look_back, LONGEST_BLIND)
        self.reach = max([self.horizon, *(each.width * each.kept for each in self.bucketings)])
        self.reach += self.lead + self.look_back

    def averaging(self, names: Sequence[str]) -> Averaging:
        """Say how these tags are averaged."""
        laid_out = [self._derived(name) if name in self.formulas else self._tag(name) for name in names]
        return Averaging(
            tuple(each for each, _ in laid_out), tuple(rule for _, rule in laid_out), self._running
        )

    def _tag(self, name: str) -> tuple[Channel, Rule]:
        rhythm = self.window.tags[name]
        return self._channel(name, rhythm), _rule(rhythm, self._limits.get(name))

    def _derived(self, name: str) -> tuple[Derived, Rule]:
        derived = Derived.of(self.formulas[name], self._tag)
        return derived, derived.rule

    def _channel(self, name: str, rhythm: TagRhythm) -> Channel:
        feeds = feeds_of(name, self.window.tag_map, self.line)
        return Channel(feeds, rhythm.states, rhythm.sparse, rhythm.codes or NO_CODES)

    def _gate(self) -> tuple[Running, Channel | Derived, float] | None:
        """A stopped plant's tags may well read beyond their limits, so the condition ignores those."""
        window = self.window
        if term := window.running_formula():
            derived = Derived.of(term, lambda name: (self._tag(name)[0], Rule(window.tags[name].hold)))
            return as_gate(str(window.running)), derived, derived.rule.hold
        if isinstance(window.running, Running) and (rhythm := window.running_habit):
            return window.running, self._channel(window.running.tag, rhythm), rhythm.hold
        return None


def _rule(rhythm: TagRhythm, limits: Limits | None) -> Rule:
    if rhythm.states or limits is None:
        return Rule(rhythm.hold, rhythm.frozen_after or math.inf)
    return Rule(rhythm.hold, rhythm.frozen_after or math.inf, *limits.bounds())


def _bucketing(averaging: Averaging, width: float, span: float) -> Bucketing:
    """Round the count up, so that versions whose delays differ a little share their buckets."""
    return Bucketing(averaging, width, 64 * math.ceil(min(span / width + 2, 4096) / 64))
