"""One window of the plant, and its estimates with some tags held at other values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from softassay.errors import Fix, InvalidInputError
from softassay.samples.checks import find_column
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate, Estimates
from softassay.serving.quality import Alternative, Findings, Situation
from softassay.serving.served import Served
from softassay.signals.values import Value
from softassay.tables.columns import Column
from softassay.wording import listed, quoted
from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.envelope.tag_statistics import TagStatistics

# For each tag, its value in each of some settings. A category is its position.
Held = Mapping[str, Vector]


def place_of(served: Served, tag: str, field: str) -> int:
    """Return where a tag that a request's `field` names stands among the inputs."""
    columns = [Column(name=name, kind="number") for name in served.reader.names]
    return columns.index(find_column(columns, tag, field, "the model's set of tags"))


def read_setting(served: Served, asked: Mapping[str, Value]) -> dict[str, float]:
    """Read the values at which tags are to be held. What would be a gap in a reading is refused here."""
    [values], setting = served.reader.read([asked]), {}
    for name, given in asked.items():
        at = place_of(served, name, "set")
        if not served.usable(values)[at]:
            texts = served.sensor.tags[at].categories
            wanted = f"one of {listed(texts)}" if texts else "a number within its engineering limits"
            cause = f"{quoted(name)} cannot be held at {quoted(str(given))}: it takes {wanted}."
            raise InvalidInputError(cause, None, Fix("set", say="Correct {}."))
        setting[name] = float(values[at])
    return setting


@dataclass(frozen=True)
class Scenario:
    """Every estimate here is the serving path's own."""

    served: Served
    verdict: Verdict
    situation: Situation

    @property
    def remembers(self) -> bool:
        """Whether the estimate reads the time before the window too."""
        return bool(self.served.sensor.bands) and self.situation.past is not None

    def present(self) -> Estimate:
        """Return the estimate with nothing changed."""
        values, time, findings, past = self.situation
        return self.served.estimates(values, time, self.verdict, False, findings, past).rows()[0]

    def can_hold(self, tag: str) -> bool:
        """Say whether the estimate depends on this tag."""
        return tag in self.served.reader.names

    def unit_of(self, tag: str) -> str | None:
        """Return a tag's unit."""
        return self.served.sensor.tags[self.served.reader.names.index(tag)].unit

    def value_of(self, tag: str) -> float:
        """Return a tag's value in the window; NaN if it has none that can be used."""
        return float(self.known()[self.served.reader.names.index(tag)])

    def known(self) -> Vector:
        """Return the inputs, with a gap for each that was set aside."""
        [values] = self.situation.values
        usable = self.served.usable(values)
        for cells in self.situation.findings.set_aside.values():
            usable &= ~cells
        return np.where(usable, values, np.nan)

    def assayed(self, tag: str) -> TagStatistics:
        """Return what the tag was in the assays."""
        return self.served.sensor.statistics[self.served.reader.names.index(tag)]

    def inputs(self, held: Held, base: Vector) -> Matrix:
        """Return a row of inputs for each setting. The tags that are not held are as in `base`."""
        rows = np.tile(base, (len(next(iter(held.values()))), 1))
        for tag, values in held.items():
            rows[:, self.served.reader.names.index(tag)] = values
        return rows

    def estimates(self, held: Held, settled: bool = False) -> Estimates:
        """Estimate each setting, held for one window or, if `settled`, for as long as the model remembers."""
        [values], time, findings, past = self.situation
        rows, moved = self.inputs(held, values), self._moved(held)

        def past_of(bands: Matrix | None) -> Matrix | None:
            if bands is None:
                return None
            return np.where((moved & settled)[:, None], rows[:, :, None], bands)

        def others(marks: Mapping[str, Mask]) -> dict[str, Mask]:
            return {code: cells & ~moved for code, cells in marks.items() if (cells & ~moved).any()}

        # Doubts about a tag's readings end where it is held. Those about its past do not.
        alternatives = [
            Alternative(np.where(moved, rows, each.values), past_of(each.past), each.tags)
            for each in findings.alternatives
        ]
        left = Findings(others(findings.set_aside), others(findings.doubted), findings.reasons, alternatives)
        return self.served.estimates(rows, time, self.verdict, False, left, past_of(past))

    def _moved(self, tags: Iterable[str]) -> Mask:
        return np.isin(self.served.reader.names, list(tags))
