"""How readings become one row of inputs: the window, the running condition and each tag's rhythm."""

import math
import re
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, Field, FiniteFloat

from softassay.signals.durations import Duration
from softassay.signals.formulas import Term, parse, parse_all
from softassay.signals.tag_map import TagMap
from softassay.signals.values import as_number

# Sensors on one plant say the same of most tags. So many such records are remembered, and held once.
MOST_SHARED_TAGS = 8192
_CONDITION = re.compile(r"(.+?)(>=|<=|==|!=|>|<|=)([^<>=]+)")


class Running(BaseModel, frozen=True, extra="forbid"):
    """When the plant counts as running, told by one tag."""

    tag: str
    operator: Literal[">", ">=", "<", "<=", "==", "!="]
    value: FiniteFloat | str

    @classmethod
    def simple(cls, text: str) -> Self | None:
        """Read a text such as "steam flow > 20" or "mode = auto", if it has that form."""
        if (match := _CONDITION.fullmatch(text[:500].strip())) is None:
            return None
        tag, operator, value = (part.strip().strip("'\"") for part in match.groups())
        number = as_number(value)
        return cls.model_validate(
            {
                "tag": tag,
                "operator": "==" if operator == "=" else operator,
                "value": number if math.isfinite(number) else value,
            }
        )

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
    given_hold: Duration | None = Field(None, description="The hold of all tags, if one was asked for.")
    min_coverage: float
    running: Running | str | None = Field(None, description="One comparison, or a formula.")
    running_habit: TagRhythm | None = None
    tags: dict[str, TagRhythm] = Field(description="The process tags. No other column can be an input.")
    memory: bool = Field(False, description="Whether each row also holds the tags' means before the window.")
    relations: list[Relation] = Field([], description="The tags that the others can vouch for.")
    restarts: list[Restart] = Field([], description="For the assays that were sampled soonest after a stop.")
    line: str | None = Field(None, description="The column that names each row's line.")
    lines: list[str] = Field([], description="The lines of the log, with or without assays.")
    tag_map: TagMap = ()
    derived: dict[str, str] = Field({}, description="The formulas of those `tags` that are derived.")
    flow: str | None = Field(None, description="The flue gas flow, by which a long assay's windows count.")

    def formulas(self) -> dict[str, Term]:
        """Return the derived tags' formulas."""
        return parse_all(self.derived, self._states()) if self.derived else {}

    def running_formula(self) -> Term | None:
        """Return the running condition, if it is a formula."""
        if not isinstance(self.running, str):
            return None
        return parse(self.running, self._states(), self.formulas(), "The running condition", "running")

    def running_tags(self) -> list[str]:
        """Return the tags that show whether the plant runs."""
        if isinstance(self.running, Running):
            return [self.running.tag]
        return term.tags if (term := self.running_formula()) else []

    def read_by(self, inputs: Iterable[str]) -> dict[str, TagRhythm]:
        """Return the rhythm of every tag whose readings a model of these inputs takes."""
        formulas = self.formulas()
        names = [tag for name in inputs for tag in (formulas[name].tags if name in formulas else [name])]
        gate = {tag: self.tags.get(tag) or self.running_habit for tag in self.running_tags()}
        return {tag: each for tag, each in gate.items() if each} | {name: self.tags[name] for name in names}

    def _states(self) -> dict[str, tuple[str, ...] | None]:
        return {name: each.states for name, each in self.tags.items() if name not in self.derived}
