import asyncio
import time

import pytest

from softassay.serving.entry import in_threads, slices


def test_the_first_failure_ends_a_batch():
    begun = []

    def work(part):
        begun.append(part)
        time.sleep(0.05)
        raise ValueError("malformed")

    with pytest.raises(ValueError, match="malformed"):
        asyncio.run(in_threads(work, slices(1_000_000)))
    # The threads take work in order, so this is done only after all that was still queued.
    assert asyncio.run(in_threads(lambda part: part.start, slices(1500))) == [0, 1000]
    assert len(begun) < 500
