"""What the lab's later assays mean for a version's estimates."""

from pydantic import BaseModel

from softassay_models.sensor.runtime import Track


class Verdict(BaseModel, frozen=True):
    """`bias` is added to every estimate, and each of `reasons` is a code that every estimate carries.

    There is a `track` once there are assays that the version has not learned. `drift` says that the lab's
    results keep falling to one side of the estimates.
    """

    bias: float = 0.0
    reasons: tuple[str, ...] = ()
    track: Track | None = None
    drift: bool = False


NO_VERDICT = Verdict()
