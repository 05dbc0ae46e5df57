"""What a column's cells have shown so far, and the kind that follows from it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from softassay.tables.cells.meaning import Cell, Sort
from softassay.tables.columns import Kind
from softassay.tables.options import Mark

# A column with so many different numbers is a measurement, not a set of codes.
ENOUGH_VALUES = 20
# Texts are counted one by one up to here, so that free text cannot fill the memory.
_MOST_TEXTS = 50
# Typing slips are rarer than this. More unreadable cells mean that the column is misunderstood.
_STRAY_SHARE = 0.01


class Example(NamedTuple):
    """A cell to show in a message."""

    line: int
    text: str


@dataclass
class ColumnEvidence:
    """Counts of a column's cells by sort, and the first of each."""

    counts: Counter[Sort] = field(default_factory=Counter)
    first: dict[Sort, Example] = field(default_factory=dict)
    texts: Counter[str] = field(default_factory=Counter)
    words: set[str] = field(default_factory=set)
    values: set[float] = field(default_factory=set)
    marks: set[Mark] = field(default_factory=set)
    ambiguous: dict[str, Example] = field(default_factory=dict)
    impossible: int = 0  # written like times, but on no calendar
    percent: bool = False

    def add(self, cell: Cell, example: Example, count: int) -> None:
        """Count a text that stands in `count` cells."""
        if cell.sort == "empty":
            return
        self.counts[cell.sort] += count
        self.first[cell.sort] = min(example, self.first.get(cell.sort, example))
        if cell.sort == "word" and len(self.words) < _MOST_TEXTS:
            self.words.add(example.text)
        if cell.sort != "number":
            is_listed = example.text in self.texts or len(self.texts) < _MOST_TEXTS
            self.texts[example.text[:60] if is_listed else "(other text)"] += count
            return
        if len(self.values) < ENOUGH_VALUES:
            self.values.add(cell.value(".") or 0.0)
        if cell.is_ambiguous:
            self.ambiguous.setdefault("," if "," in example.text else ".", example)
        self.percent |= cell.percent

    def kind(self) -> Kind:
        """Return the kind. Status texts have no say, so a column that holds nothing else is of numbers."""
        numbers, times, words = self.counts["number"], self.counts["time"], self.counts["word"]
        others = self.counts["garbled"] + self.counts["clock"]
        if times and times >= numbers + others and (times >= words or len(self.words) <= 3):
            return "time"
        if numbers < times + others:
            return "category"
        if not words:
            return "number"
        # Words among measurements are statuses that we do not know; among a few codes they are codes too.
        is_measured = len(self.values) >= min(ENOUGH_VALUES, 2 * len(self.words) + 2) or any(
            not value.is_integer() for value in self.values
        )
        if is_measured and (numbers >= words or len(self.words) <= 5):
            return "number"
        return "number" if numbers >= words and min(map(len, self.words)) > 2 else "category"

    def strays(self, kind: Kind) -> tuple[int, Example | None]:
        """Count the cells with digits that are not of this kind, and return the first."""
        sorts: list[Sort] = ["garbled", "clock", "time" if kind == "number" else "number"]
        examples = [self.first[sort] for sort in (*sorts, "time") if sort in self.first]
        return sum(self.counts[sort] for sort in sorts) + self.impossible, min(examples, default=None)

    def tolerates(self, strays: int) -> bool:
        """Whether so many strays are slips in a long column, and no sign that its kind is in doubt."""
        return strays <= _STRAY_SHARE * (self.counts.total() - strays)
