"""Models, versions and jobs, as the store returns them and the API shows them."""

from dataclasses import dataclass
from datetime import datetime
from sys import float_info
from typing import Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, JsonValue, computed_field, model_validator

from softassay.schemas.accounts import FlueGasFlow
from softassay.schemas.advice import Levers
from softassay.schemas.alarms import AlarmSettings
from softassay.schemas.training_set import Preparation, Selection
from softassay.signals.durations import Duration
from softassay.signals.lines import MOST_LINES, LineName, find_line
from softassay.signals.records import Window
from softassay.signals.stops import LONGEST_SETTLING
from softassay.signals.tag_map import TagMap
from softassay.tables.options import Censored, Scheme
from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.envelope.tag_statistics import TagStatistics
from softassay_models.samples import Label, Tag, Task
from softassay_models.validation.report import Validation

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Origin = Literal["fit", "upkeep", "lambda", "import"]
Upkeep = Literal["fixed", "auto"]
Method = Literal["amlsen-lssvm", "pls-ols"]
UPKEEP = "With `auto`, each change to the ledger leads to a new version, which goes into service by itself."
_WORDS = {"teq": "TEQ scheme", "oxygen_reference": "reference O₂"}
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class Recipe(Selection, frozen=True):
    """How a version is fitted."""

    method: Method | None = Field(
        None, description="By default `amlsen-lssvm`, or for a classification `pls-ols`."
    )
    unit: str | None = Field(None, max_length=100, description="By default the target column's unit.")
    level: float = Field(
        0.9, ge=0.5, le=0.999, description="The share of assays that intervals should cover."
    )
    options: dict[str, JsonValue] = Field(
        {}, description="`preset`, `lambda` and the method's other options."
    )


@dataclass(frozen=True, slots=True)
class Importance:
    """A tag's share in moving the estimate. The shares sum to 1."""

    tag: str
    share: float


class Quantity(BaseModel, frozen=True):
    """What a number measures."""

    target: str
    unit: str | None = None
    teq: Scheme | None = None
    oxygen_reference: float | None = None

    def conflict_with(self, other: "Quantity") -> str | None:
        """Say how the two differ. What only one of them states is no difference."""
        for name, own in self:
            theirs = getattr(other, name)
            if own is not None and theirs is not None and _spelling(name, own) != _spelling(name, theirs):
                return f"its {_WORDS.get(name, name)} is {own!r}, and not {theirs!r}"
        # Of congeners that were summed here, it is known whether they were corrected.
        if self.teq and other.teq and self.oxygen_reference != other.oxygen_reference:
            return "only one of them is corrected to a reference O₂"
        return None


def _spelling(name: str, value: object) -> object:
    return str(value).casefold() if name == "target" else value


class Unused(BaseModel, frozen=True):
    """An assay of the ledger that a fit could not use."""

    assay: int | str
    reason: str


class LedgerUse(BaseModel):
    """What a fit took from the model's ledger, beside the rows of its dataset."""

    added: list[int | str] = []
    corrected: list[int | str] = []
    unused: list[Unused] = []
    state: str = Field("", description="Identifies the ledger as the fit found it.")


class Outcome(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """What a fit found. All of it is empty until the fit has succeeded."""

    features: list[str] = []
    tags: list[Tag] = []
    labels: list[Label] | None = None
    tradeoff: float | None = Field(None, alias="lambda")
    members: list[Member] = []
    validation: Validation | None = None
    importance: list[Importance] = []
    statistics: list[TagStatistics] = Field([], description="Each tag in the training rows.")
    details: dict[str, Any] = Field({}, description="The method's own account of the fit.")
    preparation: Preparation | None = None
    window: Window | None = Field(None, description="Set for a model that was trained on window means.")
    lineage: int | None = Field(None, description="For an automatic version, the ancestor that a user made.")
    assays: LedgerUse | None = None
    censored: Censored = Field("half", description="What a result such as `<0.002` counts as.")
    teq: Scheme | None = Field(None, description="The scheme under which the target was summed.")
    oxygen_reference: float | None = Field(None, description="The O₂, in %, that it was corrected to.")
    fingerprint: str | None = Field(None, description="Identifies the content of the training data.")


@dataclass(frozen=True)
class Fitted:
    """All that is stored when a version succeeds."""

    outcome: Outcome
    candidates: tuple[Candidate, ...]
    artifact: bytes


class _Heading(BaseModel, frozen=True):
    """What a version is. As its last base, these fields come first in its JSON."""

    name: str
    version: int
    job: str
    status: Status
    error: str | None
    active: bool
    origin: Origin
    updates: int | None = Field(None, description="For an automatic version, the one that it was made from.")
    created: datetime
    dataset: str | None
    method: Method
    task: Task
    target: str
    unit: str | None
    limit: float | None


class Version(Outcome, _Heading, frozen=True):
    """One fitted model, or the fit that is to make it."""

    recipe: Recipe

    @computed_field  # type: ignore[prop-decorator]
    @property
    def lines(self) -> list[str]:
        """The sister lines that it was fitted for."""
        return list(self.preparation.lines) if self.preparation else []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def plant_tags(self) -> list[str]:
        """The tags that the plant must send: its inputs, or what they derive from, and the running state."""
        return list(self.window.read_by(self.features)) if self.window else self.features

    @property
    def quantity(self) -> Quantity:
        """What it estimates."""
        return Quantity.model_validate(self, from_attributes=True)


class Imported(Version, frozen=True):
    """A version that has just been imported."""

    notes: list[str] = Field(description="Whose tags it will read.")


class Job(BaseModel, frozen=True, from_attributes=True):
    """A fit or a backtest. `progress` runs from 0 to 1."""

    id: str
    model: str | None = Field(None, description="Null for a backtest.")
    version: int | None = None
    status: Status
    progress: float
    error: str | None
    problem: dict[str, Any] | None = Field(description="The error's `code`, `cause`, `fields` and `about`.")
    created: datetime
    started: datetime | None
    finished: datetime | None


class Limits(BaseModel, frozen=True, extra="forbid"):
    """The readings that a healthy instrument can give."""

    low: FiniteFloat | None = None
    high: FiniteFloat | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("The low limit is above the high one")
        return self

    def bounds(self) -> tuple[float, float]:
        """Return both limits. An absent one is the largest float, which an infinite reading still passes."""
        return (
            -float_info.max if self.low is None else self.low,
            float_info.max if self.high is None else self.high,
        )


class LineSettings(BaseModel, frozen=True, extra="forbid"):
    """What differs on one line."""

    tag_limits: dict[str, Limits] = Field({}, description="For these tags, in place of the model's.")
    limit: FiniteFloat | None = Field(None, description="The emission limit, in place of the version's.")


class ModelSettings(BaseModel, frozen=True, extra="forbid"):
    """Settings that hold for every version of a model."""

    tag_limits: dict[str, Limits] = Field(
        {}, description="Engineering limits by tag. A reading beyond them counts as a failed instrument."
    )
    upkeep: Upkeep = Field("fixed", description=UPKEEP)
    settling_time: Duration = Field(
        86400.0,
        le=LONGEST_SETTLING,
        description="How long after a stop estimates are `uncertain`, unless assays were sampled that soon.",
    )
    levers: Levers = Field({}, description="The tags that an operator can move, for advice.")
    lines: dict[LineName, LineSettings] = Field(
        {}, max_length=MOST_LINES, description="Naming a line that the fit did not know adds it."
    )
    tag_map: TagMap = Field((), description="The plant tags that feed the model's, where the two differ.")
    reads_line: LineName = Field("", description="For a model without lines, whose readings it takes.")
    tags_confirmed: bool = Field(
        True, description="False for an import that reads another model's tags, until someone says whose."
    )
    alarms: AlarmSettings = AlarmSettings()
    flow: FlueGasFlow | None = Field(None, description="With a flue gas flow, the accounts give the mass.")
    cartridges: dict[LineName, AwareDatetime] = Field(
        {}, max_length=MOST_LINES, description='When each line\'s long-term sample began; `""` without lines.'
    )

    def of_line(self, line: str) -> LineSettings:
        """Return what holds on one line."""
        own = self.lines.get(find_line(line, self.lines) or "", LineSettings())
        return own.model_copy(update={"tag_limits": self.tag_limits | own.tag_limits})


class Model(BaseModel, frozen=True, from_attributes=True):
    """A named sensor."""

    name: str
    created: datetime
    active_version: int | None
    latest_version: int | None
    settings: ModelSettings


class Promoted(Model, frozen=True):
    """A model after a change of the version in service."""

    notes: list[str] = Field(description="What else the change brought, such as the end of a bias update.")


class InService(BaseModel, frozen=True, from_attributes=True):
    """What decides a model's answers: if this has not changed, neither have they."""

    name: str
    version: int
    id: str
    settings: ModelSettings
