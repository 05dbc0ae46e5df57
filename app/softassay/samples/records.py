"""What a fit is asked to use, and what it used. The API loads this, so it is free of polars and scipy."""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from softassay.samples.durations import Duration

LIMIT_LABELS = ("under", "over")
_CONDITION = re.compile(r"(.+?)(>=|<=|==|!=|>|<|=)([^<>=]+)")


class Selection(BaseModel, frozen=True):
    """Which columns of a table a sensor learns from."""

    target: str = Field(description="The column to estimate, such as the dioxin assay.")
    task: Literal["regression", "classification"] | None = Field(
        None, description="By default regression for a number target and classification for a text target."
    )
    features: list[str] | None = Field(
        None,
        description="The input columns. By default all but times, ids, row counters, copies of the target "
        "and columns that are constant or mostly gaps.",
    )
    exclude: list[str] = Field([], description="Columns never to use as inputs.")
    group: str | None = Field(
        None,
        description="A column, such as the run or batch, whose equal values mark rows that validation keeps "
        "together. By default rows that share nearly all their inputs are kept together.",
    )
    limit: FiniteFloat | None = Field(
        None,
        description="The emission limit, in the target's unit. A regression says on which side of it each "
        "estimate lies; a classification learns the labels `over` and `under` from a number target.",
    )


class Running(BaseModel, frozen=True, extra="forbid"):
    """When the plant counts as running. Also read from a text such as "steam_flow > 20"."""

    tag: str
    operator: Literal[">", ">=", "<", "<=", "==", "!="]
    value: FiniteFloat | str

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        match = _CONDITION.fullmatch(given[:500].strip())
        if match is None:
            raise ValueError("Write the running condition as a tag, a comparison and a value: 'steam > 20'.")
        tag, operator, text = (part.strip().strip("'\"") for part in match.groups())
        try:
            value: float | str = float(text)
        except ValueError:
            value = text
        return {"tag": tag, "operator": "==" if operator == "=" else operator, "value": value}

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:g}"
        return f"{self.tag} {self.operator} {value}"


class Habit(BaseModel, frozen=True):
    """How a tag ordinarily behaves in the process log."""

    hold: Duration = Field(description="How long one reading stands for the tag when no other follows.")
    frozen_after: Duration | None = Field(
        None, description="Unchanged for this long, the tag is frozen. Null for a tag that normally rests."
    )
    sparse: bool = Field(
        False, description="The tag is logged at its own times, so an empty cell does not end its hold."
    )
    codes: tuple[float, float] | None = Field(
        None, description="A historian's code for no value is a gap if it is one of these, or beyond them."
    )
    states: tuple[str, ...] | None = Field(None, description="The values of a text tag.")


class Window(BaseModel, frozen=True):
    """How readings become one row of inputs. An aligned dataset and its models remember it."""

    length: Duration
    delays: dict[str, Duration] = {}
    max_hold: Duration = Field(description="The hold of a typical tag; `tags` has each tag's own.")
    min_coverage: float
    running: Running | None = None
    running_habit: Habit | None = None
    tags: dict[str, Habit] = Field(description="The process tags. No other column can be an input.")


class LeftOut(BaseModel, frozen=True):
    """A column that is not an input, and why."""

    column: str
    code: Literal["excluded", "group", "time", "empty", "gaps", "constant", "id", "target_copy"]
    reason: str


class Preparation(BaseModel, frozen=True):
    """What became of a table's rows and columns on the way to a training set."""

    rows_used: int
    rows_skipped: int = Field(description="Rows without a target.")
    left_out: list[LeftOut] = []
    notes: list[str] = []
    lively: list[str] = Field([], description="The tags that seldom repeat a value, and so can freeze.")
