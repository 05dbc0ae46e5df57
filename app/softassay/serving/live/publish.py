"""The live estimates: made once for all callers until a reading arrives, and noted in the log."""

import asyncio
import math
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live.follow import Follower
from softassay.serving.live.inputs import PeriodMeans
from softassay.serving.live.publications import Publications
from softassay.serving.live.watch import Watch
from softassay.serving.served import Served
from softassay.serving.verdicts import Verdicts

# The seconds for which an estimate stands without a new reading before the clock is consulted again.
_SHELF_LIFE = 0.2
# Estimates are renewed each second, so this much lets one renewal be late.
_OLDEST = 2.5
# About the time of one poll. While callers need new estimates, the renewals leave them so long after each.
_RIGHT_OF_WAY = 0.003


@dataclass
class Answer:
    """An estimate with what it was made from. `added` is the part of its value that the bias added."""

    estimate: Estimate
    watch: Watch
    revision: int
    verdict: Verdict
    added: float
    made: float
    newest: float
    asked: bool = False

    @property
    def data_age(self) -> float | None:
        """The seconds since the newest reading of the model's tags; None if there is none."""
        return None if self.newest == -math.inf else time.time() - self.newest


def with_bias(watch: Watch, now: float, verdict: Verdict) -> tuple[Estimate, float]:
    """Return the estimate, and the part of its value that the bias added."""
    estimate, added = watch.estimate(now, verdict), verdict.bias
    # Where the floor at zero cut a negative bias short, it only took away the model's own value.
    if added < 0 and estimate.value == 0:
        added = -float(watch.estimate(now).value or 0)
    return estimate, added


class Publisher:
    """`answers` holds each sensor's last estimate by its key, which is at most a second old."""

    def __init__(self, follower: Follower, verdicts: Verdicts, log: Publications) -> None:
        self._follower, self._verdicts, self._log = follower, verdicts, log
        self.answers: dict[str, Answer] = {}
        self._noting = threading.Lock()
        self._last_needed = -math.inf

    async def estimate(self, served: Served, explain: bool) -> Estimate | None:
        """Return the estimate for a caller, or None if another version has taken over."""
        answer, memory = self._standing(served), self._follower.memory
        if answer and answer.asked and not explain:
            return answer.estimate
        self._last_needed = time.perf_counter()
        # One estimate costs less than a hop to a thread, so that is only for waiting.
        if not explain and memory.acquire(blocking=False):
            try:
                return self._answer(served, asked=True)
            finally:
                memory.release()
        return await asyncio.to_thread(self._answer, served, asked=True, explain=explain)

    def last(self, served: Served) -> Estimate | None:
        """Return the last estimate for a caller without waiting for memory, unless it is out of date."""
        with self._noting:
            answer, now = self.answers.get(served.key), time.time()
            if answer is None or answer.watch.served is not served or not 0 <= now - answer.made < _OLDEST:
                return None
            if answer.verdict is not self._verdicts.of(served):
                return None
            self._note(answer, now, asked=True)
            return answer.estimate

    def window(self, served: Served) -> PeriodMeans | None:
        """Return a sensor's present inputs; None if there is no reading."""
        with self._follower.memory:
            watch = self._follower.watches.get(served)
            if watch is None or (end := watch.inputs.end_at(time.time())) == -math.inf:
                return None
            return PeriodMeans(end, watch.inputs.ending(end))

    def publish(self) -> None:
        """Estimate for every sensor, so that the log is complete whether or not anyone polls."""
        failures, watches = [], self._follower.watches
        for key in self.answers.keys() - {served.key for served in watches}:
            del self.answers[key]
        for served in watches:
            # A lock is not fair: without any pause, callers would wait for all the sensors.
            time.sleep(_RIGHT_OF_WAY if time.perf_counter() - self._last_needed < _RIGHT_OF_WAY else 0)
            try:
                self._answer(served, asked=False)
            except Exception as error:
                failures.append(error)
        if failures:
            raise ExceptionGroup("Some sensors have no estimate", failures)

    def explained(self, names: Collection[str]) -> list[Answer]:
        """Return the answers of these models' sensors as of now, with their contributions."""
        found = []
        for served in self._follower.watches:
            # `publish` reports a sensor that fails, and it must not silence the others' alarms.
            with self._follower.memory, suppress(Exception):
                if served.version.name in names and (estimate := self._answer(served, False, explain=True)):
                    found.append(replace(self.answers[served.key], estimate=estimate))
        return found

    def _standing(self, served: Served) -> Answer | None:
        answer, follower = self.answers.get(served.key), self._follower
        if answer is None or not 0 <= time.time() - answer.made < _SHELF_LIFE:
            return None
        same = (
            answer.watch is follower.watches.get(served) and answer.revision == answer.watch.recent.revision
        )
        return answer if same and answer.verdict is self._verdicts.of(served) else None

    def _answer(self, served: Served, asked: bool, explain: bool = False) -> Estimate | None:
        with self._follower.memory:
            if (watch := self._follower.watches.get(served)) is None:
                return None
            now, verdict = time.time(), self._verdicts.of(served)
            if (answer := self._standing(served)) is None:
                estimate, added = with_bias(watch, now, verdict)
                answer = Answer(
                    estimate,
                    watch,
                    watch.recent.revision,
                    verdict,
                    added,
                    now,
                    watch.inputs.newest(),
                )
            with self._noting:
                self.answers[served.key] = answer
                self._note(answer, now, asked)
            return watch.estimate(now, verdict, explain=True) if explain else answer.estimate

    def _note(self, answer: Answer, now: float, asked: bool) -> None:
        self._log.note(answer.estimate, answer.added, now, asked)
        answer.asked |= asked
