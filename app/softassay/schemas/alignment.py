"""The request to align a log with its assays."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from softassay.signals.durations import Duration
from softassay.signals.formulas import LONGEST_FORMULA
from softassay.signals.records import Running
from softassay.signals.tag_map import TagMap

Formula = Annotated[str, Field(max_length=LONGEST_FORMULA)]
TagName = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class AlignRequest(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """Make one row for each assay from the means of the process tags while it was sampled."""

    process: str = Field(description="The id of the dataset that holds the process log.")
    assays: str = Field(description="The id of the dataset that holds the lab results.")
    target: str = Field(description="The column of `assays` that holds the result.")
    start: str | None = Field(None, description="The column of `assays` with the start of sampling.")
    end: str | None = Field(None, description="The column of `assays` with the end of sampling.")
    window: Duration | None = Field(
        None, description="In place of `start` and `end`: the length of sampling, ending at the assay's time."
    )
    time: str | None = Field(None, description="The time column of `process`, if it has several.")
    delays: dict[str, Duration] = Field({}, description="For a tag, how long it takes to reach the stack.")
    max_hold: Duration | None = Field(
        None,
        description="How long a reading stands when no other follows. By default three of the tag's usual "
        "steps, or more for a tag that is logged only when it changes.",
    )
    min_coverage: float = Field(
        0.5, ge=0, le=1, description="The share of a window, from 0 to 1, that a tag's readings must cover."
    )
    running: Running | Formula | None = Field(
        None,
        description="When the plant runs, as a formula such as `steam_flow > 20`. Other times count as gaps.",
        examples=["steam_flow > 20"],
    )
    line: str | None = Field(None, description="The column of both datasets that names each row's line.")
    derived: dict[TagName, Formula] = Field(
        {},
        max_length=100,
        description="Further tags by name, each with its formula.",
        examples=[{"share cold": "furnace_temp < 850"}],
    )
    tag_map: TagMap = Field((), description="The log's tags that feed the model's, where the two differ.")
    flow: str | None = Field(None, description="The flue gas flow, by which a long assay's windows count.")
    live_window: Duration | None = Field(
        None,
        description="The window of live estimates. By default the median of the assays of up to two days, "
        "or else 6h.",
    )

    @model_validator(mode="after")
    def _has_one_window(self) -> Self:
        if (self.window is None) != (self.start is not None and self.end is not None):
            raise ValueError("Give either the columns `start` and `end`, or a `window` such as '6h'.")
        for name in ("window", "max_hold", "live_window"):
            if (seconds := getattr(self, name)) is not None and seconds < 0.001:
                raise ValueError(f"`{name}` must be longer than zero.")
        return self


class Skipped(BaseModel, frozen=True):
    """An assay that has no row in the aligned dataset."""

    row: int = Field(description="The assay's row in its dataset, counting from 1.")
    start: datetime | None
    end: datetime | None
    reason: str
