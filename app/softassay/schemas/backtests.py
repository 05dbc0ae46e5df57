"""Backtests: a log and its assays, replayed as the plant met them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from softassay.schemas.models import Recipe, Status
from softassay.signals.durations import Duration
from softassay_models.samples import Label

Policy = Literal["fixed", "bias", "auto"]
Yardstick = Literal["last", "mean", "pls"]


class BacktestPlan(BaseModel, frozen=True):
    """What is replayed, and how the sensor is fitted."""

    dataset: str
    first: int = Field(description="How many assays, from the earliest, are not scored.")
    lab_delay: Duration = Field(description="From the end of sampling until the result is known.")
    name: str | None = Field(description="The model whose settings, corrections and exclusions hold.")
    clock: str | None = None
    recipe: Recipe


class Performance(BaseModel, frozen=True):
    """How estimates did on the scored assays. Where there was none, the last known result counts."""

    rmse: float | None = None
    mean_error: float | None = Field(None, description="The assays minus the estimates.")
    accuracy: float | None = Field(None, description="For a classifier, the share of right labels.")
    good: float | None = Field(None, description="The share of assays at which the quality was `good`.")
    bad: float | None = None
    covered_when_good: float | None = Field(None, description="The share of those inside their intervals.")
    width: float | None = Field(None, description="The median width of those intervals.")


class BacktestFindings(BaseModel, frozen=True):
    """What a backtest found. All of it is empty until it has succeeded."""

    scored: int = 0
    features: list[str] = Field([], description="The tags that the first fit took.")
    policies: dict[Policy, Performance] = {}
    baselines: dict[Yardstick, Performance] = {}
    lines: dict[str, dict[Policy | Yardstick, Performance]] = Field({}, description="The same for each line.")
    recommended: Policy | None = None
    advice: str | None = None
    notes: list[str] = []


class BacktestRow(BaseModel, frozen=True):
    """An assay beside what would have been published as its sampling ended."""

    end: datetime
    line: str | None = None
    assay: float | Label
    value: float | Label | None
    lower: float | None = None
    upper: float | None = None
    covered: bool | None = Field(
        None, description="Whether the interval held the assay, or the label was right."
    )
    quality: str | None = Field(None, description="Null for a baseline.")
    reasons: list[str] = []


@dataclass(frozen=True)
class Replayed:
    """All that is stored when a backtest succeeds."""

    findings: BacktestFindings
    rows: dict[str, list[BacktestRow]]


class _Progress(BaseModel, frozen=True):
    """How a backtest stands. As its last base, these fields come first in its JSON."""

    id: str = Field(description="Also the id of its job.")
    status: Status
    progress: float
    error: str | None
    problem: dict[str, Any] | None
    created: datetime


class Backtest(BacktestFindings, BacktestPlan, _Progress, frozen=True):
    """One backtest, or the job that is to run it."""
