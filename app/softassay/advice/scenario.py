"""One window of the plant, and its estimates with some tags held at other values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from softassay.advice.holding import Deriving, Held, Holdable
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate, Estimates, Reason
from softassay.serving.quality import Alternative, Findings, Situation
from softassay.serving.served import Served
from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.envelope.tag_statistics import TagStatistics


def as_held(setting: Mapping[str, float]) -> Held:
    """Return one setting as a list of one."""
    return {tag: np.array([value]) for tag, value in setting.items()}


@dataclass(frozen=True)
class Scenario:
    """Every estimate here is the serving path's own. `deriving` is needed where inputs are derived."""

    served: Served
    verdict: Verdict
    situation: Situation
    deriving: Deriving | None = None

    @cached_property
    def holdable(self) -> Holdable:
        """The tags that can be held."""
        return Holdable(self.served)

    @property
    def remembers(self) -> bool:
        """Whether the estimate reads the time before the window too."""
        return bool(self.served.sensor.bands) and self.situation.past is not None

    @cached_property
    def known(self) -> Vector:
        """The inputs, with a gap for each that was set aside."""
        [values] = self.situation.values
        usable = self.served.usable(values)
        for cells in self.situation.findings.set_aside.values():
            usable &= ~cells
        return np.where(usable, values, np.nan)

    def value_of(self, tag: str) -> float:
        """Return a tag's value in the window; NaN if it has none that can be used."""
        if self.deriving and tag not in self._places:
            return self.deriving.mean_of(tag)
        return float(self.known[self._places[tag]])

    def assayed(self, tag: str) -> TagStatistics | None:
        """Return what an input was in the assays. That is not known of a tag that only formulas read."""
        return self.served.sensor.statistics[self._places[tag]] if tag in self._places else None

    def is_assayed(self, held: Held) -> Mask:
        """Mark the settings that leave each input which they move within the range of the assays."""
        low, high = np.array([(each.min, each.max) for each in self.served.sensor.statistics], float).T
        rows = self.inputs(held, self.known)
        return np.asarray((((rows >= low) & (rows <= high)) | ~self._moved(held)).all(axis=1))

    def inputs(self, held: Held, base: Vector) -> Matrix:
        """Return a row of inputs for each setting. What it does not move is as in `base`."""
        rows = np.tile(base, (len(next(iter(held.values()))), 1))
        for name in np.compress(self._moved(held), self.served.reader.names).tolist():
            at = self._places[name]
            if name in held:
                rows[:, at] = held[name]
            elif self.deriving:
                rows[:, at] = self.deriving.were_held(name, base[at], self.holdable.as_states(held))
        return rows

    def estimate(self, setting: Mapping[str, float], settled: bool = False) -> Estimate:
        """Estimate one setting, or the window as it is."""
        if setting:
            [found] = self.estimates(as_held(setting), settled).rows()
            found.reasons = tuple(map(self._reworded, found.reasons))
        else:
            found = replace(self._as_it_is)
        if self.deriving and found.reasons:
            found.reasons = self.deriving.named_in(found.reasons)
        return found

    def estimates(self, held: Held, settled: bool = False) -> Estimates:
        """Estimate each setting, held for one window or, if `settled`, for as long as the model remembers."""
        [values], time, findings, past = self.situation
        rows, moved, decided = self.inputs(held, values), self._moved(held), self._moved(held, all)

        def past_of(bands: Matrix | None) -> Matrix | None:
            return None if bands is None else np.where((moved & settled)[:, None], rows[:, :, None], bands)

        def others(marks: Mapping[str, Mask]) -> dict[str, Mask]:
            return {code: cells & ~decided for code, cells in marks.items() if (cells & ~decided).any()}

        # Doubts about a tag's readings end where it is held. Those about its past do not.
        alternatives = [
            Alternative(self.inputs(held, each.values[0]), past_of(each.past), each.tags)
            for each in findings.alternatives
        ]
        left = Findings(others(findings.set_aside), others(findings.doubted), findings.reasons, alternatives)
        return self.served.estimates(rows, time, self.verdict, False, left, past_of(past))

    def _reworded(self, reason: Reason) -> Reason:
        """A tag that departs from the others only once some are held has no fault in its instrument."""
        if reason.code != "disagrees" or reason in self._as_it_is.reasons:
            return reason
        return replace(
            reason, message="The plant has not run with this tag so far from what the others imply."
        )

    @cached_property
    def _as_it_is(self) -> Estimate:
        values, time, findings, past = self.situation
        return self.served.estimates(values, time, self.verdict, False, findings, past).rows()[0]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.served.reader.names)}

    def _moved(self, held: Held, of_its_tags: Callable[[Iterable[bool]], bool] = any) -> Mask:
        """Mark the inputs that are held, and the derived ones of which any, or all, tags are."""
        formulas = self.holdable.formulas
        follow = [name for name, term in formulas.items() if of_its_tags(tag in held for tag in term.tags)]
        return np.isin(self.served.reader.names, [*held, *follow])
