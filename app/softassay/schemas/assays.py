"""A model's ledger of lab results, and the bias that they put on a version."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from softassay.schemas.models import Quantity
from softassay_models.samples import Label

AssayId = int | str
Cells = dict[str, float | str | None]


class Published(BaseModel, frozen=True):
    """What a sensor published while an assay was sampled."""

    value: float | Label = Field(description="The time-weighted mean, or the label published for longest.")
    lower: float | None
    upper: float | None
    versions: list[int]
    coverage: float = Field(description="The share of the assay's window in which there was a value.")
    good: float = Field(description="The share of the assay's window in which the quality was `good`.")


class Comparison(BaseModel, frozen=True):
    """The estimate that an assay is held against."""

    basis: Literal["published_at_end", "published_mean", "replayed"] = Field(
        description="For a model of window means, what it published as sampling ended covers the same hours "
        "as the assay. If too little was published, the estimate is replayed from the stored readings."
    )
    version: int | None = Field(description="Null if several versions served during the window.")
    value: float | Label
    lower: float | None
    upper: float | None
    bias: float
    good: bool = Field(
        description="Nothing about the plant or its instruments lowered the estimate's quality."
    )


class Assay(BaseModel, frozen=True):
    """A lab result beside the sensor's estimate for the same hours."""

    id: AssayId = Field(0, description="A number if it was posted; a text if it is a row of the first sheet.")
    line: str = Field("", description="Empty for a model without lines.")
    start: datetime | None = Field(description="Null only in a first sheet without times.")
    end: datetime | None
    value: int | float | str
    reported: str | None = Field(None, description="Where the lab gave only a bound, such as `<0.002`.")
    status: Literal["accepted", "held", "excluded"] = Field(
        "accepted",
        description="Only an accepted assay counts. A held one waits to be confirmed or withdrawn.",
    )
    reason: str | None = Field(None, description="Why it is held or excluded.")
    excluded_by: int | None = Field(None, description="The id of the excluded period that it falls in.")
    corrected_from: int | float | str | None = Field(None, description="The result as it was first given.")
    sheet: str | None = Field(None, description="For a row of the first sheet, that dataset's id.")
    received: datetime
    published: Published | None = None
    estimate: Comparison | None = None
    residual: float | None = Field(None, description="The assay minus the estimate.")
    covered: bool | None = Field(
        None, description="Whether the interval held the assay, or the label was right."
    )
    inputs: Cells | None = Field(None, description="For a posted assay, the tags' means over the window.")
    inputs_version: int | None = Field(
        None, description="The version whose window took `inputs` from the readings. Null if they were sent."
    )
    notes: list[str] = []

    @property
    def period(self) -> tuple[float, float]:
        """The start and the end of sampling in UTC seconds; zeros where there are no times."""
        return (self.start.timestamp(), self.end.timestamp()) if self.start and self.end else (0.0, 0.0)


class LedgerEntry(Assay, frozen=True):
    """An assay as it is stored.

    `companions` are the hidden cells of its training row. They and `inputs` were taken from readings with a
    `window` of this length. `averaging` identifies its delays and formulas, and `mapping` its tag map.
    """

    quantity: Quantity
    companions: Cells = {}
    averaging: str | None = None
    mapping: str | None = None
    window: float = 0.0

    @property
    def cells(self) -> Cells:
        """The inputs with their companions."""
        return (self.inputs or {}) | self.companions


class FromLog(BaseModel, frozen=True):
    """Where the readings are, for assays whose hours the service's own feed lacks."""

    log: str | None = Field(
        None, description="The id of an uploaded process log to take the tags' means from."
    )
    clock: str | None = Field(None, description="The log's time column, if it has several.")


class Exclusion(BaseModel, frozen=True, from_attributes=True):
    """A period whose assays do not count, whenever they are entered."""

    id: int = 0
    start: datetime
    end: datetime
    reason: str
    line: str = Field("", description="Empty if it holds for every line.")


class SkippedRow(BaseModel, frozen=True):
    """A row of a posted sheet that was not entered."""

    row: int = Field(description="Counting from 1.")
    reason: str


class SheetReceipt(BaseModel):
    """What a posted sheet changed. Held assays are among the added or corrected ones."""

    added: list[Assay] = []
    corrected: list[Assay] = []
    unchanged: int = 0
    held: list[AssayId] = []
    skipped: list[SkippedRow] = []


class BiasStep(BaseModel, frozen=True):
    """One sampling period's part in a bias."""

    assays: list[AssayId] = Field(description="Replicates of one period make one step.")
    error: float = Field(description="The assay minus the estimate without any bias.")
    bias: float


class Bias(BaseModel, frozen=True):
    """An offset on one version's estimates."""

    enabled: bool = False
    gain: float = 0.3
    bound: float = 0.0
    value: float = 0.0
    steps: list[BiasStep] = []
