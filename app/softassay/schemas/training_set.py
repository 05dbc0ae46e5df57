"""What a fit is asked to use, and what it used."""

from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

LIMIT_LABELS = ("under", "over")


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
    line: str | None = Field(
        None,
        description="The column that names each row's line. One model then serves all of them. A dataset "
        "that was aligned by line needs none.",
    )
    limit: FiniteFloat | None = Field(
        None,
        description="The emission limit, in the target's unit. A regression says on which side of it each "
        "estimate lies; a classification learns the labels `over` and `under` from a number target.",
    )


class LeftOut(BaseModel, frozen=True):
    """A column that is not an input, and why."""

    column: str
    code: Literal["excluded", "group", "line", "time", "empty", "gaps", "constant", "id", "target_copy"]
    reason: str


class Preparation(BaseModel, frozen=True):
    """What became of a table's rows and columns on the way to a training set."""

    rows_used: int
    rows_skipped: int = Field(description="Rows without a target.")
    left_out: list[LeftOut] = []
    notes: list[str] = []
    lively: list[str] = Field([], description="The tags that seldom repeat a value, and so can freeze.")
    line_column: str | None = None
    lines: dict[str, int] = Field({}, description="Each line, with the number of its assays.")
