"""The published Modbus map. Control systems are wired to it: add to it, and never move or renumber."""

import math
import struct
from collections.abc import Iterable

from softassay.plant.board import SIDE_NUMBERS, Board, Signal
from softassay.plant.settings import PlantSettings
from softassay.store.registers import Block

REGISTERS = 2**16
FIRST_ADDRESS, BLOCK_SIZE = 100, 50
MOST_BLOCKS = (REGISTERS - FIRST_ADDRESS) // BLOCK_SIZE
MAP_VERSION = 1
TEST_VALUE = 1234.5678

# OPC Classic's numbers, which plants know. Bad is 0, so that cleared memory does not read as good.
QUALITY_NUMBERS = {"bad": 0, "uncertain": 64, "good": 192}
# A reason's bit is its position. One that is not listed sets the last bit.
REASON_BITS = (
    "out_of_service",
    "stalled",
    "no_readings",
    "not_running",
    "warming_up",
    "too_much_missing",
    "far_outside_envelope",
    "outside_envelope",
    "missing",
    "stale",
    "frozen",
    "outside_limits",
    "unseen_category",
    "partial_window",
    "no_skill",
    "no_interval",
    "excursion",
    "disagrees",
    "worse_of_two",
    "cannot_choose",
    "after_stop",
    "loading",
    "held_assay",
    "contradicted",
    "unproven_line",
    "unconfirmed_tags",
)
_OTHER_BIT = 31
_NAME_OFFSET = 30
# Two of these make a NaN, so a float read from an unused address is no number.
_UNUSED = 0xFFFF
_LARGEST_FLOAT32 = 3.4028234663852886e38


def address_of(block: Block) -> int | None:
    """Return a block's first address, or None once the addresses have run out."""
    return FIRST_ADDRESS + BLOCK_SIZE * block.number if block.number < MOST_BLOCKS else None


class RegisterMap:
    """Encodes the board as it stands at the moment of a read."""

    def __init__(self, board: Board, settings: PlantSettings) -> None:
        self._board = board
        self._word_step = 1 if settings.modbus_word_order == "high-first" else -1
        self._no_value = math.nan if settings.modbus_bad_value == "nan" else _LARGEST_FLOAT32

    def read(self, address: int, count: int) -> list[int]:
        """Return `count` registers."""
        first, skipped = divmod(address, BLOCK_SIZE)
        pages = range(first, (address + count - 1) // BLOCK_SIZE + 1)
        return [word for page in pages for word in self._page(page * BLOCK_SIZE)][skipped : skipped + count]

    def _page(self, address: int) -> list[int]:
        number, blocks = (address - FIRST_ADDRESS) // BLOCK_SIZE, self._board.blocks
        if address == 0:
            words = [
                *self._float(TEST_VALUE),
                self._board.heartbeat,
                MAP_VERSION,
                min(len(blocks), MOST_BLOCKS),
            ]
        elif not 0 <= number < MOST_BLOCKS:
            words = []
        elif number < len(blocks):
            words = self._sensor(self._board.signal(blocks[number]))
        else:
            words = self._sensor(Signal(Block(number=number, name=""), "out_of_service"))
        return _padded(words, BLOCK_SIZE)

    def _sensor(self, signal: Signal) -> list[int]:
        estimate = signal.estimate
        emissions = (signal.value, estimate.lower, estimate.upper) if estimate else (None,) * 3
        words = [
            *(word for each in emissions for word in self._float(self._no_value if each is None else each)),
            QUALITY_NUMBERS[signal.quality],
            signal.heartbeat,
            SIDE_NUMBERS[signal.side],
            signal.class_number,
            *self._float(signal.probability),
            *self._float(estimate.limit if estimate else None),
            *self._float(signal.data_age),
            *self._whole(estimate.version if estimate else 0),
            *self._whole(_bits(signal.codes)),
        ]
        room = BLOCK_SIZE - _NAME_OFFSET
        name = signal.block.key.encode()[: 2 * room].decode(errors="ignore").encode()
        return [*_padded(words, _NAME_OFFSET), *struct.unpack(f">{room}H", name.ljust(2 * room, b"\0"))]

    def _float(self, number: float | None) -> tuple[int, ...]:
        number = math.nan if number is None else number
        if abs(number) > _LARGEST_FLOAT32:
            number = math.copysign(_LARGEST_FLOAT32, number)
        return self._whole(int.from_bytes(struct.pack(">f", number)))

    def _whole(self, number: int) -> tuple[int, ...]:
        return divmod(number, 2**16)[:: self._word_step]


def _bits(codes: Iterable[str]) -> int:
    return sum({1 << (REASON_BITS.index(code) if code in REASON_BITS else _OTHER_BIT) for code in codes})


def _padded(words: list[int], size: int) -> list[int]:
    return words + [_UNUSED] * (size - len(words))
