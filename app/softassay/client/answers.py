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
