"""The members of the service's answers that most programs read. Each answer is its JSON, and holds more."""

from typing import Any, Literal, TypedDict


class ReasonJson(TypedDict):
    """Why an estimate is not good."""

    code: str
    tags: list[str]
    message: str


class EstimateJson(TypedDict):
    """An estimate. Use its value only together with its quality."""

    model: str
    version: int
    time: str
    value: float | str | None
    unit: str | None
    lower: float | None
    upper: float | None
    quality: Literal["good", "uncertain", "bad"]
    reasons: list[ReasonJson]
    limit_status: Literal["below", "above", "cannot_tell"] | None
    probabilities: dict[str, float] | None


class WhatIfJson(EstimateJson):
    """The estimate after a change of tags. Act on `change` only where the `effect` is `shown`."""

    before: EstimateJson
    change: float | None
    change_lower: float | None
    change_upper: float | None
    effect: Literal["shown", "not_shown", "opposite", "outside_envelope", "unknown"]
    message: str
    settled: EstimateJson | None


class AdviceJson(TypedDict):
    """The least move of the levers, if the `status` is `move`."""

    status: Literal["move", "stay", "out_of_reach", "no_advice"]
    message: str
    set: dict[str, float]
    levers: list[dict[str, Any]]
    outcome: WhatIfJson | None


class AssayPlanJson(TypedDict):
    """The assays to buy, the best first."""

    items: list[dict[str, Any]]
    now: dict[str, Any] | None
    notes: list[str]


class DatasetJson(TypedDict):
    """A stored table."""

    id: str
    name: str
    rows: int
    columns: list[dict[str, Any]]
    notes: list[str]
    skipped: list[dict[str, Any]]


class VersionJson(TypedDict):
    """A fitted model, or the fit that is to make it."""

    name: str
    version: int
    job: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    active: bool
    features: list[str]
    validation: dict[str, Any] | None
    preparation: dict[str, Any] | None


class AssayJson(TypedDict):
    """A stored lab result. A held one counts only once it is confirmed."""

    id: int | str
    value: float | str
    status: Literal["accepted", "held", "excluded"]
    residual: float | None
    notes: list[str]


class AlarmEventJson(TypedDict):
    """An alarm. It lasts while it has no `end`."""

    id: int
    model: str
    line: str | None
    kind: Literal["limit", "warning", "quality", "drift", "held_assay"]
    start: str
    end: str | None
    peak: float | None
    unit: str | None
    tags: list[str]
    acknowledged: dict[str, Any] | None


class PeriodAccountJson(TypedDict):
    """The account of an hour, a day, a month or a year. What is not known is None."""

    start: str
    end: str
    mean: float | None
    lower: float | None
    upper: float | None
    mass: float | None
    running_hours: float
    uncovered_hours: float
    good_share: float | None
    hours_over_limit: float | None
    recomputed: bool
    pending: bool


class AccountsJson(TypedDict):
    """Periods, oldest first, and the account of them all."""

    items: list[PeriodAccountJson]
    overall: PeriodAccountJson | None
    timezone: str
