"""How readings become one row of inputs: the window, the running condition and each tag's rhythm."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from softassay.signals.durations import Duration
from softassay.signals.tag_map import TagMap

_CONDITION = re.compile(r"(.+?)(>=|<=|==|!=|>|<|=)([^<>=]+)")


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


class Swing(BaseModel, frozen=True):
    """How far a tag's single readings ordinarily strayed from their mean while an assay was sampled."""

    down: float
    up: float
    lowest: float = Field(description="The reading that only one assay in five went under.")


class Relation(BaseModel, frozen=True):
    """A tag's window mean, as the sum of `offset` and other tags' means times their `weights`."""

    tag: str
    weights: dict[str, float]
    offset: float
    tolerance: float = Field(description="How far the tag may be from that sum.")
    logarithms: list[str] = Field(description="The tags that count by their natural logarithm.")


class Restart(BaseModel, frozen=True):
    """The plant's last stop before some moment, in seconds: how long it lasted, and how long ago it ended."""

    stopped: float
    since: float


class TagRhythm(BaseModel, frozen=True):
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
    swing: Swing | None = None


class Window(BaseModel, frozen=True):
    """How readings become one row of inputs. An aligned dataset and its models remember it."""

    length: Duration
    delays: dict[str, Duration] = {}
    max_hold: Duration = Field(description="The hold of a typical tag; `tags` has each tag's own.")
    min_coverage: float
    running: Running | None = None
    running_habit: TagRhythm | None = None
    tags: dict[str, TagRhythm] = Field(description="The process tags. No other column can be an input.")
    memory: bool = Field(False, description="Whether each row also holds the tags' means before the window.")
    relations: list[Relation] = Field([], description="The tags that the others can vouch for.")
    restarts: list[Restart] = Field([], description="For the assays that were sampled soonest after a stop.")
    line: str | None = Field(None, description="The column that names each row's line.")
    lines: list[str] = Field([], description="The lines of the log, with or without assays.")
    tag_map: TagMap = ()

    def read_by(self, inputs: Iterable[str]) -> dict[str, TagRhythm]:
        """Return every tag that a model of these inputs reads."""
        gate = {self.running.tag: self.running_habit} if self.running and self.running_habit else {}
        return gate | {name: self.tags[name] for name in inputs}
