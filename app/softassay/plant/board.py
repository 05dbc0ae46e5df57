"""What the protocols show: each sensor's latest estimate, for as long as it can be vouched for."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from softassay.errors import SoftassayError
from softassay.serving.estimate import Estimate, Quality, Side
from softassay.serving.live import Live
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.store import models, registers
from softassay.store.database import Database
from softassay.store.readiness import check_writable
from softassay.store.registers import Block

log = logging.getLogger(__name__)

# An estimate that has not been renewed for this many seconds is withdrawn.
LIFETIME = 10.0
_MOST_BEATS = 65535

Absence = Literal["out_of_service", "stalled"]
SIDE_NUMBERS: dict[Side | None, int] = {None: 0, "cannot_tell": 0, "below": 1, "above": 2}


@dataclass(frozen=True)
class Signal:
    """One sensor as a control system sees it. None stands for whatever is not known or does not apply."""

    block: Block
    absence: Absence | None = None
    estimate: Estimate | None = None
    heartbeat: int = 0
    made: float = 0.0
    data_age: float | None = None
    # A classifier has no `value`: its class number, shown there, would pass for a low emission.
    value: float | None = None
    label: str | None = None
    probability: float | None = None
    side: Side | None = None

    @property
    def quality(self) -> Quality:
        """Return the estimate's quality; without an estimate, bad."""
        return self.estimate.quality if self.estimate else "bad"

    @property
    def codes(self) -> list[str]:
        """Return the codes of the reasons."""
        return [each.code for each in self.estimate.reasons] if self.estimate else [str(self.absence)]

    @property
    def class_number(self) -> int:
        """Return the label's number, from 1; without a label, 0."""
        return self.block.classes.index(self.label) + 1 if self.label in self.block.classes else 0


class Board:
    """`publish` renews the signals. Reading one never waits, and judges its age at that moment."""

    def __init__(self, database: Database, sensors: Sensors, live: Live) -> None:
        self._database, self._sensors, self._live = database, sensors, live
        self._assigned: Mapping[str, Served] | None = None
        self._signals: dict[int, Signal] = {}
        self._failing: set[str] = set()
        self.blocks: list[Block] = []
        self.heartbeat = 0

    def signal(self, block: Block) -> Signal:
        """Return what a block shows now."""
        signal = self._signals.get(block.number)
        if block.deleted or block.key not in self._sensors.active:
            absence: Absence = "out_of_service"
        elif signal and abs(time.time() - signal.made) <= LIFETIME:
            return signal
        else:
            absence = "stalled"
        return Signal(block, absence, heartbeat=signal.heartbeat if signal else 0)

    async def publish(self) -> None:
        """Renew every signal, unless the database is away: then no reading can arrive, so they lapse."""
        active = self._sensors.active
        await asyncio.to_thread(check_writable, self._database)
        if active is not self._assigned:
            self.blocks, self._assigned = await asyncio.to_thread(assigned_blocks, self._database), active
        self.heartbeat = self.heartbeat % _MOST_BEATS + 1
        for block in self.blocks:
            if block.deleted or (served := active.get(block.key)) is None:
                continue
            try:
                await self._renew(block, served)
                self._failing.discard(block.key)
            except Exception as error:
                if block.key not in self._failing:
                    fault = not isinstance(error, SoftassayError)
                    log.warning("%r is not published: %s", block.key, error, exc_info=fault)
                self._failing.add(block.key)

    async def _renew(self, block: Block, served: Served) -> None:
        began = time.time()
        estimate = await self._live.current(block.name, line=block.line)
        # Another version may have taken over meanwhile, with a block or classes not yet assigned.
        if self._sensors.active.get(block.key) is served:
            signal = Signal(block, None, estimate, self.heartbeat, began, self._live.data_age(block.key))
            self._signals[block.number] = _filled(signal, estimate)


def assigned_blocks(database: Database) -> list[Block]:
    """List all blocks, after giving one to each sensor in service that has none."""
    with database.write(models.LOCK) as connection:
        return registers.assign(connection)


def _filled(signal: Signal, estimate: Estimate) -> Signal:
    if estimate.value is None:
        return signal
    if estimate.probabilities is None:
        return replace(signal, value=float(estimate.value), side=estimate.limit_status)
    label = str(estimate.value)
    return replace(signal, label=label, probability=estimate.probabilities[label], side=estimate.limit_status)
