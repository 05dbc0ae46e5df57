"""Live estimates. Readings go to the store, and every process follows the store into its own memory."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from softassay.errors import TooLargeError, UnavailableError
from softassay.serving.estimate import Estimate
from softassay.serving.live.publications import Publications
from softassay.serving.live.recent import Reading, Recent
from softassay.serving.live.replay import fill
from softassay.serving.live.watch import ReadingsNeeded, Watch, recent_for
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.store import assays, estimates, readings
from softassay.store.database import Database
from softassay.store.readings import Packed

DETAIL_DAYS = 7.0
_DAY = 86400.0
_SWEEP_PAGES = 500
# In seconds: how far a poll may lag the store, how long it waits for a slow store, and how long an
# estimate stands without a new reading before the clock is consulted again.
_LAG = 0.01
_PATIENCE = 0.5
_SHELF_LIFE = 0.2


@dataclass
class _Answer:
    estimate: Estimate
    served: Served
    recent: Recent
    revision: int
    bias: float
    added: float
    made: float
    newest: float
    asked: bool = False


class Live:
    """The one object behind GET /predict, POST /readings and the plant protocols."""

    def __init__(self, database: Database, sensors: Sensors, settings: Settings) -> None:
        self._database, self._sensors, self._settings = database, sensors, settings
        self._publications = Publications(database)
        self._biases: dict[str, float] = {}
        self._biasing = threading.Lock()
        self._answers: dict[str, _Answer] = {}
        # Threads hold this while they use the recent readings, and never while they wait for the store.
        self._memory = threading.RLock()
        self._recent = recent_for([])
        self._watches: dict[Served, Watch] = {}
        self._following: Mapping[str, Served] = {}
        self._cursor = 0
        self._clock_offset = time.time() - time.monotonic()
        self._synced = self._written = self._impatient_until = -math.inf
        self._syncing: asyncio.Task[None] | None = None
        self._writing: asyncio.Task[None] | None = None
        self._reading = threading.Lock()
        self._unwritten: list[tuple[Sequence[Packed], asyncio.Future[None]]] = []
        self.chores: dict[Callable[[], object], float] = {
            self.follow: 0.25,
            self.publish: 1.0,
            self.flush: 1.0,
            self.sweep: 60.0,
        }

    def data_age(self, name: str) -> float | None:
        """Return the seconds since the newest reading of a model's tags; None if there is none."""
        answer = self._answers.get(name)
        return None if answer is None or answer.newest == -math.inf else time.time() - answer.newest

    def quality(self, name: str) -> str | None:
        """Return the quality of a model's last live estimate, which is at most a second old."""
        answer = self._answers.get(name)
        return None if answer is None else answer.estimate.quality

    def bias(self, served: Served) -> float:
        """Return what lab feedback adds to this version's estimates."""
        return self._biases.get(served.version.job, 0.0)

    async def record(self, given: Sequence[Reading]) -> None:
        """Store readings, all or none. Callers that wait at the same time share one transaction."""
        small = sum(len(each.values) for each in given[:100]) < 5000 and len(given) <= 100
        batch = self._pack(given) if small else await asyncio.to_thread(self._pack, given)
        if batch:
            done = asyncio.get_running_loop().create_future()
            self._unwritten.append((batch, done))
            if self._writing is None or self._writing.done():
                self._writing = asyncio.create_task(self._write())
            await done
        if not small:
            # The sender of a backlog waits until it is in memory, so that no poll has to.
            with suppress(UnavailableError):
                await self._sync_from(self._written)

    async def current(self, name: str, explain: bool = False) -> Estimate:
        """Return the live estimate, which callers share and must not change."""
        served = await self._sensors.get(name)
        clock = time.perf_counter()
        wanted = max(clock - _LAG, self._written)
        if served not in self._watches:
            await self._sync_from(clock)
        elif self._synced < wanted and clock >= self._impatient_until:
            try:
                async with asyncio.timeout(_PATIENCE if self._synced >= self._written else 5 * _PATIENCE):
                    await self._sync_from(wanted)
            except (TimeoutError, UnavailableError):
                self._impatient_until = time.perf_counter() + 1
        answer = self._standing(served)
        if answer and answer.asked and not explain:
            return answer.estimate
        # One estimate costs less than a hop to a thread, so that is only for waiting.
        if not explain and self._memory.acquire(blocking=False):
            try:
                estimate = self._answer(served, asked=True)
            finally:
                self._memory.release()
        else:
            estimate = await asyncio.to_thread(self._answer, served, asked=True, explain=explain)
        # None means that another version took over meanwhile.
        return estimate or await self.current(name, explain)

    def follow(self) -> None:
        """Take in the readings and biases that any process has stored."""
        self.refresh_biases()
        self._sync()

    def publish(self) -> None:
        """Estimate for every sensor, so that the log is complete whether or not anyone polls."""
        failures = []
        for served in self._watches:
            try:
                self._answer(served, asked=False)
            except Exception as error:
                failures.append(error)
        if failures:
            raise ExceptionGroup("Some sensors have no estimate", failures)

    def flush(self) -> None:
        """Write the estimates that wait to be logged."""
        self._publications.flush()

    def refresh_biases(self) -> None:
        """Read the biases again."""
        with self._biasing, self._database.read() as connection:
            self._biases = assays.bias_values(connection)

    def sweep(self) -> None:
        """Delete what is past its retention, in short transactions that do not hold readings up."""
        # A clock that jumps ahead must not make the whole history look old.
        now = min(time.time(), self._clock_offset + time.monotonic() + _DAY)
        days = self._settings.estimate_retention_days
        for expire in (
            partial(readings.expire, before=now - self._settings.reading_retention_days * _DAY),
            partial(estimates.expire, before=now - days * _DAY, detail=False),
            partial(estimates.expire, before=now - min(days, DETAIL_DAYS) * _DAY, detail=True),
        ):
            for _ in range(_SWEEP_PAGES):
                with self._database.write() as connection:
                    if not expire(connection):
                        break
                time.sleep(0.05)

    def _pack(self, given: Sequence[Reading]) -> list[Packed]:
        rows, tags = self._settings.max_batch_rows, self._settings.max_columns
        if len(given) > rows or any(len(each.values) > tags for each in given):
            raise TooLargeError(
                f"A call takes at most {rows:,} readings of {tags:,} tags each. Send it in parts."
            )
        now = round(time.time(), 6)
        return [each.packed(now) for each in given]

    async def _write(self) -> None:
        while self._unwritten:
            waiting, self._unwritten = self._unwritten, []
            error = None
            try:
                await asyncio.to_thread(self._store, [each for batch, _ in waiting for each in batch])
            except Exception as failure:
                error = failure
            for _, done in waiting:
                if not done.done():
                    done.set_result(None) if error is None else done.set_exception(error)

    def _store(self, batch: Sequence[Packed]) -> None:
        with self._database.write(readings.LOCK) as connection:
            readings.add(connection, batch)
        self._written, self._impatient_until = time.perf_counter(), -math.inf
        # Whoever asks next needs them in memory. They are stored, so a failure here is not the writer's.
        with suppress(UnavailableError):
            self._sync()

    async def _sync_from(self, clock: float) -> None:
        """Wait until a look at the store that began no earlier than this has ended."""
        while self._synced < clock:
            if self._syncing is None or self._syncing.done():
                self._syncing = asyncio.create_task(asyncio.to_thread(self._sync))
                # Its waiters may all have given up by the time that it fails.
                self._syncing.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.shield(self._syncing)

    def _sync(self) -> None:
        with self._reading:
            began, active = time.perf_counter(), self._sensors.active
            if active is not self._following:
                self._watch(active)
            while self._watches:
                with self._database.read() as connection:
                    page = readings.after(connection, self._cursor)
                if page:
                    with self._memory:
                        self._recent.insert(page)
                    self._cursor = page[-1].id
                if len(page) < readings.PAGE:
                    break
            self._synced = began

    def _watch(self, active: Mapping[str, Served]) -> None:
        """Follow these versions, and load the readings again if they need more than memory holds."""
        self.refresh_biases()
        needs = {served: ReadingsNeeded(served) for served in active.values()}
        recent, wanted = self._recent, recent_for(list(needs.values()))
        if not needs or wanted.horizon > recent.horizon or wanted.columns.keys() - recent.columns.keys():
            with self._database.read() as connection:
                # What arrives during the load is inserted twice, in the same order, which changes nothing.
                cursor = readings.last_id(connection)
                if needs:
                    fill(connection, wanted, time.time(), math.inf)
            recent, self._cursor = wanted, cursor
        watches = {served: Watch(served, each, recent) for served, each in needs.items()}
        if recent is not self._recent:
            # The first sum of a long window takes a while, and until the swap it holds nobody up.
            for watch in watches.values():
                watch.present()
        keys = {watch.key for watch in watches.values()}
        with self._memory:
            recent.windows = {key: window for key, window in recent.windows.items() if key in keys}
            self._answers = {name: each for name, each in self._answers.items() if name in active}
            self._recent, self._watches, self._following = recent, watches, active

    def _standing(self, served: Served) -> _Answer | None:
        answer, recent = self._answers.get(served.version.name), self._recent
        if answer is None or not 0 <= time.time() - answer.made < _SHELF_LIFE:
            return None
        same = answer.served is served and answer.recent is recent and answer.revision == recent.revision
        return answer if same and answer.bias == self.bias(served) else None

    def _answer(self, served: Served, asked: bool, explain: bool = False) -> Estimate | None:
        with self._memory:
            if (watch := self._watches.get(served)) is None:
                return None
            now, recent, bias = time.time(), self._recent, self.bias(served)
            if (answer := self._standing(served)) is None:
                estimate = watch.estimate(now, bias)
                # Where the floor at zero cut a negative bias short, it only took away the model's own value.
                added = -float(watch.estimate(now).value or 0) if bias < 0 and estimate.value == 0 else bias
                answer = _Answer(estimate, served, recent, recent.revision, bias, added, now, watch.newest())
                self._answers[served.version.name] = answer
            self._publications.note(answer.estimate, answer.added, now, asked)
            answer.asked |= asked
            return watch.estimate(now, bias, explain=True) if explain else answer.estimate
