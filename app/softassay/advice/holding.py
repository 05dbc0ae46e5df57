"""The tags that a change can hold: a version's inputs, and the plant tags that its derived inputs read."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

import numpy as np

from softassay.errors import Fix, InvalidInputError
from softassay.samples.checks import find_column
from softassay.schemas.models import Limits
from softassay.serving.estimate import Reason
from softassay.serving.live import Live
from softassay.serving.live.instruments import Instruments
from softassay.serving.served import Served
from softassay.signals.derived import evaluate, statistic_of
from softassay.signals.values import NO_CODES, UNSEEN, Categories, InputReader, Value
from softassay.tables.columns import Column
from softassay.wording import listed, quoted
from softassay_models.arrays import Vector
from softassay_models.samples import Tag

T = TypeVar("T")

# For each tag, its value in each of some settings. A text is its position among the tag's categories.
Held = Mapping[str, Vector]


class Holdable:
    """`formulas` are those of the derived inputs. `reader` has the inputs first."""

    def __init__(self, served: Served) -> None:
        self._served, rhythms, inputs = served, served.window.tags, served.reader.names
        self.formulas = {name: term for name, term in served.window.formulas().items() if name in inputs}
        behind = dict.fromkeys(
            tag for term in self.formulas.values() for tag in term.tags if tag not in inputs
        )
        tags = [*served.sensor.tags, *(Tag(name, None, rhythms[name].states) for name in behind)]
        self.reader = InputReader(tags, [rhythms[tag.name].codes or NO_CODES for tag in tags])

    def tag(self, name: str, field: str = "set") -> Tag:
        """Return the tag that a request's `field` names."""
        columns = [Column(name=each, kind="number") for each in self.reader.names]
        return self.reader.tags[columns.index(find_column(columns, name, field, "the model's set of tags"))]

    def read(self, asked: Mapping[str, Value]) -> dict[str, float]:
        """Read the values at which tags are to be held. What would be a gap in a reading is refused here."""
        values = dict(zip(self.reader.names, self.reader.read([asked])[0].tolist(), strict=True))
        for name, given in asked.items():
            texts = self.tag(name).categories
            low, high = (
                (0, math.inf) if texts else self._served.settings.tag_limits.get(name, Limits()).bounds()
            )
            if not low <= values[name] <= high:
                wanted = f"one of {listed(texts)}" if texts else "a number within its engineering limits"
                cause = f"{quoted(name)} cannot be held at {quoted(str(given))}: it takes {wanted}."
                raise InvalidInputError(cause, None, Fix("set", say="Correct {}."))
        return {name: values[name] for name in asked}

    def as_states(self, held: Held) -> dict[str, Vector]:
        """Number each text as formulas do, by the log's states."""
        found = dict(held)
        for tag in self.reader.tags:
            if tag.categories and tag.name in held:
                states = Categories(self._served.window.tags[tag.name].states or ())
                positions = np.array([*map(states.position, tag.categories), UNSEEN])
                known = ~np.isnan(held[tag.name])
                found[tag.name] = np.where(
                    known, positions[np.nan_to_num(held[tag.name]).astype(np.intp)], np.nan
                )
        return found


class Deriving(Protocol):
    """What lies behind a window's derived inputs."""

    def were_held(self, name: str, value: float, held: Held) -> Vector:
        """Return what a derived input that has this value would be under each setting."""

    def mean_of(self, tag: str) -> float:
        """Return a plant tag's mean in the window, or NaN."""

    def named_in(self, reasons: tuple[Reason, ...]) -> tuple[Reason, ...]:
        """Let reasons name the instruments."""


class FromReadings:
    """Works each formula out over the readings of the live window."""

    def __init__(self, live: Live, served: Served) -> None:
        self._live, self._served = live, served

    def were_held(self, name: str, value: float, held: Held) -> Vector:
        """Keep each other tag as it ran."""
        return self._ask(lambda instruments, end: instruments.were_held(name, value, held, end))

    def mean_of(self, tag: str) -> float:
        """Average its readings."""
        return self._ask(lambda instruments, end: instruments.mean_of(tag, end))

    def named_in(self, reasons: tuple[Reason, ...]) -> tuple[Reason, ...]:
        """As the live estimate does."""
        return self._ask(lambda instruments, end: instruments.named_in(reasons, time.time(), end))

    def _ask(self, question: Callable[[Instruments, float], T]) -> T:
        with self._live.watching(self._served) as watch:
            assert watch.instruments
            return question(watch.instruments, watch.inputs.end_at(time.time()))


class FromMeans:
    """Without readings, each tag is taken to have stood at the mean that was given."""

    def __init__(self, holdable: Holdable, given: Mapping[str, Value]) -> None:
        reader, self._formulas = holdable.reader, holdable.formulas
        self._means = holdable.as_states(dict(zip(reader.names, reader.read([given]).T, strict=True)))

    def were_held(self, name: str, value: float, held: Held) -> Vector:
        """Move the value as far as its formula moves."""
        term = self._formulas[name]
        then = self._at(name, held)
        return then if held.keys() >= set(term.tags) else value + then - self._at(name, {})

    def mean_of(self, tag: str) -> float:
        """Return what was given."""
        return float(self._means[tag][0])

    def named_in(self, reasons: tuple[Reason, ...]) -> tuple[Reason, ...]:
        """There are no instruments."""
        return reasons

    def _at(self, name: str, held: Held) -> Vector:
        term, values = self._formulas[name], {**self._means, **held}
        leaves = {each: values[each.name][:, None] for each in term.walk() if each.operation == "tag"}
        looks_back = any(each.operation == "since" for each in term.walk())
        if looks_back or any(np.isnan(each).any() for each in leaves.values()):
            raise InvalidInputError(
                f"The derived tag {quoted(name)} would move too, and the inputs do not show how far.",
                None,
                Fix("set", say="Hold it as well in {},"),
                Fix("inputs", say="or start from the live window, without {}."),
            )
        return statistic_of(term.statistic, evaluate(term, leaves), np.ones(1))
