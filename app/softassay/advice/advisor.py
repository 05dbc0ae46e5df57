"""The one entry for advice. What is slow runs in a child process, and is kept while its version serves."""

import asyncio
import time
from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from softassay.advice import moves
from softassay.advice.first_plan import first_plan
from softassay.advice.holding import Deriving, FromMeans, FromReadings, Holdable
from softassay.advice.moves import Advice
from softassay.advice.next_assays import PlanOrder, next_assays
from softassay.advice.plans import with_present
from softassay.advice.scenario import Scenario
from softassay.advice.what_if import WhatIf, what_if, without_window
from softassay.children import Children
from softassay.feedback.ledger import Ledger
from softassay.schemas.advice import AdviceRequest, AssayPlan, FirstPlanRequest, Question, WhatIfRequest
from softassay.serving.estimate import Estimate
from softassay.serving.live import Live
from softassay.serving.quality import NO_FINDINGS, Situation
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.store import datasets, readings
from softassay.store.database import Database
from softassay_models.advice.effects import EffectModel
from softassay_models.advice.known import known_assays
from softassay_models.samples import Samples

T = TypeVar("T")

_MOST_KEPT = 8  # results for each sensor


class Advisor:
    """It takes one child at a time, so that uploads never wait for advice."""

    def __init__(self, settings: Settings, database: Database, children: Children, live: Live) -> None:
        self._settings, self._database, self._children, self._live = settings, database, children, live
        self._turn = asyncio.Lock()
        self._kept: WeakKeyDictionary[Served, dict[Hashable, asyncio.Task[Any]]] = WeakKeyDictionary()

    async def what_if(self, name: str, asked: WhatIfRequest) -> WhatIf:
        """Estimate with some tags held at other values."""
        served = await self._served(name, asked.line)
        setting = Holdable(served).read(asked.set)
        levers = moves.levers_of(served, asked)
        effects = None if served.sensor.labels else await self._effects(served)
        if isinstance(scenario := await self._scenario(served, asked), Estimate):
            return without_window(scenario)
        return await asyncio.to_thread(what_if, scenario, effects, setting, levers, asked.curves)

    async def advise(self, name: str, asked: AdviceRequest) -> Advice:
        """Find the least move of the levers."""
        served = await self._served(name, asked.line)
        _, limit = moves.checked(served, asked)
        effects = await self._effects(served)
        if isinstance(scenario := await self._scenario(served, asked), Estimate):
            return Advice("no_advice", without_window(scenario).message, limit, scenario)
        return await asyncio.to_thread(moves.advise, scenario, effects, asked)

    async def next_assays(self, name: str, line: str, order: PlanOrder) -> AssayPlan:
        """Plan a model's assays, and hold the plan against the live window."""
        served = await self._served(name, line)
        key = order, await asyncio.to_thread(self._state, served, order)
        sensor = name, served.version.version, served.line
        planned = await self._once(served, key, next_assays, self._settings, *sensor, order)
        if isinstance(scenario := await self._scenario(served, Question()), Estimate):
            return planned.plan
        return await asyncio.to_thread(with_present, planned, served.reader, scenario.known)

    async def first_plan(self, dataset: str, asked: FirstPlanRequest) -> AssayPlan:
        """Plan from a dataset alone."""
        return await self._in_child(first_plan, self._settings, dataset, asked)

    async def _served(self, name: str, line: str) -> Served:
        return (await self._live.sensors.get(name)).on(line, live=True)

    async def _scenario(self, served: Served, asked: Question) -> Scenario | Estimate:
        """Return what a change starts from, or the bad estimate that says why there is nothing."""
        deriving: Deriving
        holdable = Holdable(served)
        if asked.inputs is None:
            situation, deriving = await self._live.situation(served), FromReadings(self._live, served)
        else:
            situation = Situation(served.reader.read([asked.inputs]), datetime.now(UTC), NO_FINDINGS, None)
            deriving = FromMeans(holdable, asked.inputs)
        if isinstance(situation, Estimate):
            return situation
        return Scenario(
            served, self._live.verdicts.of(served), situation, deriving if holdable.formulas else None
        )

    async def _effects(self, served: Served) -> EffectModel:
        model = await self._live.sensors.get(served.version.name, served.version.version)
        return await self._once(served, "effects", _fit_effects, known_assays(model.sensor, served.line))

    def _state(self, served: Served, order: PlanOrder) -> Hashable:
        """Return what a plan depends on, beside its version. New readings count within an hour."""
        with self._database.read() as connection:
            if order.dataset:
                datasets.get(connection, order.dataset)
            ledger = Ledger(connection, served.version)
            first = readings.first_time(connection, 0.0)
        # While a feed is young, each minute adds much to it.
        young = time.time() - (first or 0.0) < 86400 and (order.from_readings or not served.version.window)
        return ledger.state, len(ledger.stored), time.time() // (60 if young else 3600)

    async def _once(self, served: Served, key: Hashable, function: Callable[..., T], *arguments: object) -> T:
        """Share one run among all callers. A refusal is not kept."""
        kept = self._kept.setdefault(served, {})
        task = kept.pop(key, None)
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = asyncio.create_task(self._in_child(function, *arguments))
            # Its callers may all have left by the time that it fails.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        kept[key] = task
        if len(kept) > _MOST_KEPT:
            del kept[next(iter(kept))]
        result: T = await asyncio.shield(task)
        return result

    async def _in_child(self, function: Callable[..., T], *arguments: object) -> T:
        async with self._turn:
            return await self._children.run(function, *arguments)


def _fit_effects(samples: Samples) -> EffectModel:
    from softassay_models.advice.effect_fitting import fit_effects  # loads scipy, which we do without here

    return fit_effects(samples)
