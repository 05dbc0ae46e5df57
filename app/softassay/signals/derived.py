"""Derived tags: a formula, worked out whenever one of its tags is read. Aligning and serving both use this.

A derived reading is a gap where one of its tags has a gap, has outlasted its hold or is beyond its limits,
and where the arithmetic gives no number. It is set aside where one of them is frozen.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from softassay.signals.formulas import Term
from softassay.signals.log import LARGEST, Arrivals, Log
from softassay.signals.records import Running
from softassay.signals.window import COMPARISONS, Rule
from softassay_models.arrays import Matrix, Vector

# After a longer hole in the readings, in seconds, a condition may have held unseen.
LONGEST_BLIND = 3600.0
# In place of the time that it has rested, a derived reading has 1 where one of its tags is frozen.
_FROZEN = 1.0

_OPERATIONS: dict[str, Callable[..., Any]] = COMPARISONS | {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "negative": np.negative, "positive": np.positive, "abs": np.abs, "sqrt": np.sqrt, "exp": np.exp,
    "log": np.log, "ln": np.log, "log10": np.log10, "not": np.logical_not,
    "and": lambda *parts: reduce(np.logical_and, parts), "or": lambda *parts: reduce(np.logical_or, parts),
    "max": lambda *parts: reduce(np.maximum, parts), "min": lambda *parts: reduce(np.minimum, parts),
}  # fmt: skip


class Operand(NamedTuple):
    """A tag or a `since` in a formula, with the key of its column in a log, and the rule for its readings."""

    term: Term
    key: Hashable
    rule: Rule


class Derived(NamedTuple):
    """A column of a log that follows from others.

    Each `since` has one that `marks` its condition: with the time at which that last held or, negative, the
    time before which it is not known. Unlike a text tag's column, it has no `states`.
    """

    term: Term
    operands: tuple[Operand, ...]
    marks: bool = False
    states: None = None

    @classmethod
    def of(cls, term: Term, tag: Callable[[str], tuple[Hashable, Rule]], marks: bool = False) -> "Derived":
        """Lay a formula out, given each tag's key and rule."""
        term, operands = term.parts[0] if term.statistic else term, []
        for leaf in dict.fromkeys(_leaves(term)):
            if leaf.operation == "tag":
                operands.append(Operand(leaf, *tag(leaf.name)))
            else:
                inner = cls.of(leaf.parts[0], tag, marks=True)
                operands.append(Operand(leaf, inner, Rule(inner.rule.hold)))
        return cls(term, tuple(operands), marks)

    @property
    def rule(self) -> Rule:
        """How its readings are averaged."""
        return Rule(min(each.rule.hold for each in self.operands), _FROZEN)

    @property
    def look_back(self) -> float:
        """For how many seconds a reading of its tags can bear on it, beyond that reading's hold."""
        spans = (each.number * 3600 + LONGEST_BLIND for each in self.term.walk() if each.operation == "since")
        return sum(spans)

    def steps(self) -> Iterator["Derived"]:
        """Yield the derived columns that it needs, and then itself."""
        for operand in self.operands:
            if isinstance(operand.key, Derived):
                yield from operand.key.steps()
        yield self

    def readings(self, log: Log, columns: Mapping[Hashable, int], start: float = -np.inf) -> Arrivals:
        """Work out all of its readings from `start` on."""
        own = (log.column(columns[each.key]).times for each in self.operands)
        times = np.unique(np.concatenate([each[each.searchsorted(start) :] for each in own]))
        values, frozen = self.operand_values(log, columns, times)
        found = evaluate(self.term, values)
        if self.marks:
            found = _marks(times, found, log, columns[self])
        return Arrivals(np.array([columns[self]]), np.array([len(times)]), times, found, frozen * _FROZEN)

    def operand_values(
        self, log: Log, columns: Mapping[Hashable, int], times: Vector
    ) -> tuple[dict[Term, Vector], Vector]:
        """Return the operands' values at these times, and where any is frozen."""
        values, frozen = {}, np.zeros(len(times))
        for term, key, rule in self.operands:
            since, read, rested = log.at(columns[key], times)
            usable = times - since <= rule.hold
            if term.operation == "since":
                hours = np.minimum((times - np.abs(read)) / 3600, term.number)
                read = np.where((read > 0) | (hours == term.number), hours, np.nan)
            else:
                usable &= (read >= rule.low) & (read <= rule.high)
                frozen = np.maximum(frozen, rested >= rule.frozen_after)
            values[term] = np.where(usable, read, np.nan)
        return values, frozen


def as_gate(text: str) -> Running:
    """Return the test on the readings of a running condition that is a formula."""
    return Running(tag=text, operator="!=", value=0.0)


def evaluate(term: Term, operands: Mapping[Term, Matrix]) -> Matrix:
    """Work a formula out. True is 1 and false is 0."""
    if term.operation == "number":
        return np.array(term.number)
    if term.operation in ("tag", "since"):
        return operands[term]
    parts = [evaluate(each, operands) for each in term.parts]
    with np.errstate(all="ignore"):
        found = np.asarray(_OPERATIONS[term.operation](*parts), dtype=np.float64)
    known = reduce(np.logical_and, (each == each for each in parts), np.abs(found) < LARGEST)
    return np.where(known, found, np.nan)


def statistic_of(kind: str | None, values: Matrix, seconds: Matrix) -> Matrix:
    """Return the maximum, minimum, standard deviation or mean along the last axis, weighted by time."""
    counted = (seconds > 1e-7) & (values == values)
    if kind in ("max", "min"):
        extreme = np.fmax if kind == "max" else np.fmin
        return np.asarray(extreme.reduce(np.where(counted, values, np.nan), axis=-1, initial=np.nan))
    values, seconds = np.where(counted, values, 0.0), np.where(counted, seconds, 0.0)
    with np.errstate(all="ignore"):
        shares = seconds / seconds.sum(axis=-1, keepdims=True)
        mean = (values * shares).sum(axis=-1)
        return np.asarray(
            np.sqrt((np.square(values - mean[..., None]) * shares).sum(axis=-1)) if kind else mean
        )


def _leaves(term: Term) -> Iterator[Term]:
    if term.operation in ("tag", "since"):
        yield term
    else:
        for part in term.parts:
            yield from _leaves(part)


def _marks(times: Vector, holds: Vector, log: Log, column: int) -> Vector:
    """Carry on from the column's last mark before these times. A gap in the condition has no mark."""
    marks, known = np.full(len(times), np.nan), ~np.isnan(holds)
    if not known.any():
        return marks
    earlier, earlier_marks, _ = log.column(column)
    first, stop = earlier.searchsorted([times[0] - LONGEST_BLIND, times[0]])
    last = first + np.flatnonzero(~np.isnan(earlier_marks[first:stop]))[-1:]
    seen, mark = (earlier[last[0]], earlier_marks[last[0]]) if len(last) else (-np.inf, np.nan)
    times, held = times[known], holds[known] != 0
    events = held | (np.diff(times, prepend=seen) > LONGEST_BLIND)
    latest = np.maximum.accumulate(np.where(events, np.arange(len(times)), -1))
    marks[known] = np.where(latest < 0, mark, np.where(held, times, -times)[latest])
    return marks
