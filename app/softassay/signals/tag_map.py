"""Which plant tag feeds each of a model's tags: by line, from a date, and with a scale and an offset."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from softassay.signals.lines import LineName, same_line
from softassay_models.arrays import Mask, Matrix, Vector


class TagSource(BaseModel, frozen=True, extra="forbid"):
    """`input` = `tag` × `scale` + `offset`."""

    input: str = Field(description="The tag as the model knows it.")
    tag: str | None = Field(None, description="The tag as the plant sends it. By default the same name.")
    line: LineName = Field("", description="By default every line.")
    start: datetime | None = Field(
        None, description="By default since ever. Without an offset, in the service's zone."
    )
    scale: FiniteFloat = 1.0
    offset: FiniteFloat = 0.0

    @model_validator(mode="after")
    def _keeps_the_readings(self) -> Self:
        if not self.scale:
            raise ValueError("A scale of 0 would give every reading the same value")
        return self


# Far more than a rename and a few recalibrations for each of some hundred tags on four lines.
TagMap = Annotated[tuple[TagSource, ...], Field(max_length=10_000)]


class Feed(NamedTuple):
    """A plant tag that feeds a model's tag from `start` until the next feed's."""

    tag: str
    start: float = -math.inf
    scale: float = 1.0
    offset: float = 0.0


def feeds_of(name: str, tag_map: Sequence[TagSource], line: str) -> tuple[Feed, ...]:
    """List a tag's feeds in time order. Of two that start together the line's own counts, or the later."""
    if not tag_map:
        return (Feed(name),)
    entries = [each for each in tag_map if each.input == name and same_line(each.line or line, line)]
    feeds = {-math.inf: Feed(name)}
    for each in sorted(entries, key=lambda each: bool(each.line)):
        start = each.start.timestamp() if each.start else -math.inf
        feeds[start] = Feed(each.tag or name, start, each.scale, each.offset)
    return tuple(feeds[start] for start in sorted(feeds))


def spliced(feeds: Sequence[Feed], times: Vector, values: Matrix, present: Mask) -> tuple[Vector, Mask]:
    """Make one tag's readings from those of its feeds (rows × feeds)."""
    _, starts, scales, offsets = map(np.array, zip(*feeds, strict=True))
    rows, current = np.arange(len(times)), starts.searchsorted(times, "right") - 1
    with np.errstate(over="ignore"):
        return values[rows, current] * scales[current] + offsets[current], present[rows, current]
