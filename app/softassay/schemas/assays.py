"""Lab results, and the bias that they put on a version."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from softassay_models.samples import Label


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
    good: bool


class Assay(BaseModel, frozen=True):
    """A lab result beside the sensor's estimate for the same hours."""

    id: int = 0
    start: datetime
    end: datetime
    value: int | float | str
    received: datetime
    published: Published | None
    estimate: Comparison | None
    residual: float | None = Field(None, description="The assay minus the estimate.")
    covered: bool | None = Field(
        None, description="Whether the interval held the assay, or the label was right."
    )
    inputs: dict[str, float | str | None] | None = Field(description="The tags' means over the window.")
    inputs_version: int | None = Field(
        None, description="The version whose window took `inputs` from the readings. Null if they were sent."
    )
    notes: list[str] = []


class BiasStep(BaseModel, frozen=True):
    """One sampling period's part in a bias."""

    assays: list[int] = Field(description="Replicates of one period make one step.")
    error: float = Field(description="The assay minus the estimate without any bias.")
    bias: float


class Bias(BaseModel, frozen=True):
    """An offset on one version's estimates."""

    enabled: bool = False
    gain: float = 0.3
    bound: float = 0.0
    value: float = 0.0
    steps: list[BiasStep] = []
