"""What the lab's later assays mean for a version's estimates."""

from pydantic import BaseModel


class Verdict(BaseModel, frozen=True):
    """`bias` is added to every estimate, and each of `reasons` is a code that every estimate carries."""

    bias: float = 0.0
    reasons: tuple[str, ...] = ()


NO_VERDICT = Verdict()
