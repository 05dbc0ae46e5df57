import math
import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from softassay.errors import UnavailableError
from softassay.plant import board
from softassay.plant.board import Board
from softassay.plant.register_map import MOST_BLOCKS, REASON_BITS, RegisterMap, address_of
from softassay.plant.settings import PlantSettings
from softassay.serving.quality import REASONS
from softassay.store.registers import Block
from tests.service.plant.rig import floats
from tests.service.plant_data import INPUTS

pytestmark = pytest.mark.anyio

CLEAN = INPUTS | {"temp": 940.0, "CO": 12.0}
DIRTY = INPUTS | {"temp": 885.0, "CO": 30.0, "line": "B"}


def read(rig, address, count=50, **settings):
    return RegisterMap(rig.board, PlantSettings(**settings)).read(address, count)


def is_bad(words):
    return all(map(math.isnan, floats(words[:6]))) and (words[6], words[8], words[9]) == (0, 0, 0)


async def test_a_block_is_laid_out_as_published(rig):
    rig.add("Linie_ä")
    await rig.send(CLEAN)
    estimate, words = await rig.live.current("Linie_ä"), read(rig, 100)
    assert floats(words[:6]) == pytest.approx([estimate.value, estimate.lower, estimate.upper], rel=1e-7)
    assert words[6:10] == [192, 1, 1, 0]
    assert floats(words[10:16]) == pytest.approx([math.nan, 9.5, rig.signal("Linie_ä").data_age], nan_ok=True)
    assert words[16:30] == [0, 1, 0, 0, *[0xFFFF] * 10]
    assert b"".join(word.to_bytes(2) for word in words[30:]).rstrip(b"\0").decode() == "Linie_ä"
    assert read(rig, 0, 5) == [0x449A, 0x522B, 1, 1, 1]
    assert read(rig, 93, 125)[7:57] == words

    swapped = read(rig, 100, modbus_word_order="low-first")
    assert floats(swapped[:6], "little") == floats(words[:6])
    assert (swapped[6:10], swapped[16:18], swapped[30:]) == (words[6:10], [1, 0], words[30:])

    await rig.send(DIRTY | {"O2": None})
    words = read(rig, 100)
    assert (words[6:9], words[18:20]) == ([64, 2, 2], [0, 1 << 8])
    assert floats(words[:2])[0] > 9.5


async def test_what_has_no_estimate_is_no_number_or_the_largest(rig):
    rig.add("dxn")
    await rig.board.publish()
    assert rig.signal("dxn").codes == ["no_readings"]
    assert all(is_bad(read(rig, address)) for address in (100, 150, 65450))
    assert floats(read(rig, 100, 6, modbus_bad_value="max")) == pytest.approx([3.4028235e38] * 3)
    assert set(read(rig, 5, 95) + read(rig, 65500, 36)) == {0xFFFF}


async def test_a_stalled_publisher_or_a_database_outage_withdraws_the_estimate(rig, monkeypatch):
    rig.add("dxn")
    await rig.send(CLEAN)
    assert not is_bad(read(rig, 100))
    monkeypatch.setattr(board, "time", SimpleNamespace(time=lambda: time.time() + board.LIFETIME + 1))
    assert is_bad(read(rig, 100))

    def away(lock=None):
        raise UnavailableError("The database is unavailable.")

    with monkeypatch.context() as outage:
        outage.setattr(rig.database, "write", away)
        with pytest.raises(UnavailableError):
            await rig.board.publish()
    assert (rig.signal("dxn").codes, rig.signal("dxn").heartbeat) == (["stalled"], 1)
    await rig.board.publish()
    assert read(rig, 106, 2) == [192, 2]


async def test_one_failing_sensor_does_not_hold_up_the_others(rig, monkeypatch):
    rig.add("first")
    rig.add("second")
    current = rig.live.current
    monkeypatch.setattr(
        rig.live, "current", lambda name, line: 1 / 0 if name == "first" else current(name, line=line)
    )
    await rig.send(CLEAN)
    assert [rig.signal(name).quality for name in ("first", "second")] == ["bad", "good"]


async def test_addresses_never_move_and_are_never_given_to_another_sensor(rig):
    for name in ("z", "b", "c"):
        rig.add(name)
    await rig.send(CLEAN)
    rig.retire("b")
    assert is_bad(read(rig, 150))
    rig.delete("z")
    rig.delete("c")
    for name in ("a", "c", "b"):
        rig.add(name)
    rig.board = Board(rig.database, rig.sensors, rig.live)
    await rig.board.publish()
    found = [
        (address_of(block), block.name, is_bad(read(rig, address_of(block)))) for block in rig.board.blocks
    ]
    assert found == [
        (100, "z", True),
        (150, "b", False),
        (200, "c", True),
        (250, "a", False),
        (300, "c", False),
    ]
    assert [address_of(Block(number=MOST_BLOCKS + at, name="x")) for at in (-1, 0)] == [65450, None]


async def test_a_classifier_gives_a_class_and_never_an_emission(rig):
    rig.add("alarm", "alarm")
    for values, label, number in ((CLEAN, "under", 1), (DIRTY, "over", 2)):
        await rig.send(values)
        words, estimate = read(rig, 100), await rig.live.current("alarm")
        assert all(map(math.isnan, floats(words[:6])))
        assert (estimate.value, words[6], words[8], words[9]) == (label, 192, number, number)
        assert floats(words[10:12]) == pytest.approx([estimate.probabilities[label]])
    await rig.send(CLEAN | {"O2": None})
    assert (read(rig, 106, 1), read(rig, 108, 2)) == ([64], [0, 1])


async def test_class_numbers_outlast_a_version_with_other_labels(rig):
    rig.add("alarm", "alarm")
    await rig.send(CLEAN)
    rig.retire("alarm")
    rig.add("alarm", "grade")
    await rig.board.publish()
    signal = rig.signal("alarm")
    assert signal.block.classes == ("under", "over", "high", "low")
    assert (signal.label, signal.class_number, signal.side) == ("low", 4, None)


def test_every_reason_has_a_bit():
    assert set(REASON_BITS) == {*REASONS, "out_of_service", "stalled"}
    assert len(REASON_BITS) <= 31


def test_the_bits_are_those_that_the_manual_publishes():
    manual = (Path(__file__).parents[3] / "docs/protocols.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d+)(?: to \d+)? \| (`.*`) \|$", manual, re.MULTILINE)
    published = {
        bit: code for first, codes in rows for bit, code in enumerate(re.findall(r"\w+", codes), int(first))
    }
    assert published == dict(enumerate(REASON_BITS))
