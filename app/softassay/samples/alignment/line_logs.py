"""A process log's lines side by side, and the model's tags on each: mapped, with one rhythm, or derived."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from softassay.samples.alignment.process_log import ProcessLog, Source, Trace, check_one_clock
from softassay.samples.checks import find_column, unfit
from softassay.samples.frames import pick
from softassay.samples.leaks import is_row_counter
from softassay.samples.lines import of_line
from softassay.signals.derived import Derived, as_gate
from softassay.signals.durations import format_duration
from softassay.signals.formulas import Term, parse, parse_all
from softassay.signals.lines import find_line
from softassay.signals.log import Log
from softassay.signals.records import Running, TagRhythm, Window
from softassay.signals.tag_map import feeds_of
from softassay.signals.values import UNSEEN, Categories, as_text, distinct_states
from softassay.signals.window import Rule, RunningTest
from softassay.tables.columns import Column
from softassay.tables.table import Table
from softassay.wording import listed

_CELLS_AT_ONCE = 12_000_000


@dataclass(frozen=True)
class LoggedTag:
    """A tag's `readings` on each line, as logs of one column. A derived one may take a `statistic`."""

    name: str
    rhythm: TagRhythm
    rule: Rule
    readings: list[Log]
    statistic: str | None = None
    counts_rows: bool = False


class LineLogs:
    """`plan` is the window that is being made. `columns` are the model's tags, before any is left out."""

    def __init__(self, table: Table, clock: str, plan: Window, until: float, max_hold: float | None) -> None:
        check_one_clock(table, clock)
        self._table, self._plan, self._max_hold = table, plan, max_hold
        self.lines = plan.lines or [""]
        tables = [of_line(table, plan.line, line) if plan.line else table for line in self.lines]
        self.logs = [ProcessLog(each, clock, plan.length, until) for each in tables]
        self._width = max(1, _CELLS_AT_ONCE // max(sum(each.rows for each in tables), 1))
        self.columns = _model_tags(table, plan)
        self._states = cache(self._find_states)
        self.running: Running | str | None = None
        self.running_habit: TagRhythm | None = None
        if plan.running:
            self.running, self.running_habit = self._require(plan.running)

    def tags(self, names: Sequence[str]) -> Iterator[LoggedTag]:
        """Yield each of these tags that has a reading."""
        for name, traces in zip(names, self._traces(names), strict=True):
            if rhythm := self._rhythm(name, traces):
                readings = [
                    Log.of(log.times, trace.readings[:, None], trace.counted(rhythm.sparse)[:, None])
                    for log, trace in zip(self.logs, traces, strict=True)
                ]
                counts = is_row_counter(name, traces[0].readings)
                yield LoggedTag(name, rhythm, _rule(rhythm), readings, counts_rows=counts)

    def derived(self, name: str, term: Term) -> LoggedTag:
        """Work a formula out on each line."""
        tags = {each.name: each for each in self.tags(term.tags)}
        if absent := [tag for tag in term.tags if tag not in tags]:
            raise unfit(f"The log has no reading of {listed(absent)}.", "derived", "Correct {}.")
        derived = Derived.of(term, lambda tag: (tag, tags[tag].rule))
        readings = [
            _worked_out(derived, {tag: each.readings[at] for tag, each in tags.items()})
            for at in range(len(self.logs))
        ]
        return LoggedTag(
            name, TagRhythm(hold=format_duration(derived.rule.hold)), derived.rule, readings, term.statistic
        )

    def formulas(self) -> tuple[dict[str, Term], dict[str, tuple[str, ...] | None]]:
        """Return the derived tags' formulas, and the states of the tags that they may read."""
        states = {column.name: self._states(column.name) for column in self.columns}
        return parse_all(self._plan.derived, states), states

    def _require(self, running: Running | str) -> tuple[Running | str, TagRhythm]:
        """Count only the times that meet the condition. Return it with a value of its tag's own kind."""
        if isinstance(running, str) and (simple := Running.simple(running)):
            kind = {column.name: column.kind for column in self.columns}.get(simple.tag)
            is_state = (
                kind == "category"
                and Categories(self._states(simple.tag) or ()).position(simple.value) != UNSEEN
            )
            running = (
                simple if is_state or (kind == "number" and isinstance(simple.value, float)) else running
            )
        if isinstance(running, str):
            derived, states = self.formulas()
            tag = self.derived(running, parse(running, states, derived, "The running condition", "running"))
            condition = as_gate(running)
        else:
            running = condition = self._of_its_kind(running)
            tag = next(self.tags([running.tag]))
        for log, readings in zip(self.logs, tag.readings, strict=True):
            log.require(RunningTest.of(condition, tag.rhythm.states, 0, tag.rhythm.hold), readings)
        return running, tag.rhythm

    def _of_its_kind(self, running: Running) -> Running:
        name = find_column(self.columns, running.tag, "running", "the process log").name
        if (states := self._states(name)) is None:
            if isinstance(running.value, str):
                raise unfit(
                    f"{name!r} holds numbers.", "running", "In {}, compare it with a number such as 20.5."
                )
            return running
        if running.operator not in ("==", "!=") or Categories(states).position(running.value) == UNSEEN:
            raise unfit(
                f"{name!r} holds the texts {listed(states)}.",
                "running",
                "In {}, use == or != with one of them.",
            )
        return running.model_copy(update={"value": as_text(running.value)})

    def _traces(self, names: Sequence[str]) -> Iterator[tuple[Trace, ...]]:
        def sources(line: str) -> list[Source]:
            return [Source(feeds_of(name, self._plan.tag_map, line), self._states(name)) for name in names]

        by_line = (
            log.traces(sources(line), self._width) for line, log in zip(self.lines, self.logs, strict=True)
        )
        return zip(*by_line, strict=True)

    def _rhythm(self, name: str, traces: Sequence[Trace]) -> TagRhythm | None:
        """One rhythm serves all lines, so it allows whatever any of them ordinarily does."""
        states = self._states(name)
        own = list(
            filter(None, (log.rhythm_of(each, states) for log, each in zip(self.logs, traces, strict=True)))
        )
        if not own:
            return None
        rest = max(each.frozen_after or np.inf for each in own)
        codes = [each.codes for each in own if each.codes]
        return TagRhythm(
            hold=format_duration(self._max_hold or max(each.hold for each in own)),
            frozen_after=None if rest == np.inf else format_duration(rest),
            sparse=any(each.sparse for each in own),
            states=states,
            codes=(min(low for low, _ in codes), max(high for _, high in codes)) if codes else None,
        )

    def _find_states(self, name: str) -> tuple[str, ...] | None:
        tags = {feed.tag for line in self.lines for feed in feeds_of(name, self._plan.tag_map, line)}
        texts = [each.name for each in self._table.columns if each.name in tags and each.kind == "category"]
        cells = pick(self._table, texts).collect().get_columns() if texts else []
        return distinct_states([text for each in cells for text in each.drop_nulls().unique().sort()]) or None


def _rule(rhythm: TagRhythm) -> Rule:
    return Rule(rhythm.hold, rhythm.frozen_after or np.inf)


def _worked_out(derived: Derived, tags: Mapping[str, Log]) -> Log:
    """Return a derived tag's readings from those of its tags."""
    steps = list(dict.fromkeys(derived.steps()))
    columns: dict[Hashable, int] = {key: at for at, key in enumerate([*tags, *steps])}
    log = Log(0)
    for each in (*tags.values(), Log(len(steps))):
        log = log.beside(each)
    for step in steps[:-1]:
        log.add(step.readings(log, columns))
    readings = derived.readings(log, columns)
    return Log(1).add(readings._replace(columns=np.zeros(1, np.intp))) if len(readings.times) else Log(1)


def _model_tags(table: Table, plan: Window) -> list[Column]:
    """List the log's tags under the names that the tag map gives them."""
    logged = [each for each in table.columns if each.kind != "time" and each.name != plan.line]
    tags = {each.name: each for each in logged if each.missing < table.rows}
    mapped: dict[str, Column] = {}
    for source in plan.tag_map:
        column = find_column(logged, source.tag or source.input, "tag_map", "the process log")
        first = mapped.setdefault(source.input, tags.get(source.input, column))
        if first.kind != column.kind or (
            column.kind == "category" and (source.scale, source.offset) != (1, 0)
        ):
            raise unfit(f"{source.input!r} would mix texts and numbers.", "tag_map", "Correct {}.")
        if source.line and not find_line(source.line, plan.lines):
            raise unfit(f"There is no line {source.line!r}.", "tag_map", "Correct {}.")
    for source in plan.tag_map:
        if source.tag and source.tag not in mapped:
            tags.pop(source.tag, None)
    return list(
        (tags | {name: each.model_copy(update={"name": name}) for name, each in mapped.items()}).values()
    )
