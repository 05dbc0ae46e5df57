import asyncio
import os
import sys
import time
from contextlib import closing

import psutil
import pytest

from softassay.children import ChildDiedError, Children
from tests.service.harness import wait_for


def test_a_child_is_reused_raises_here_and_is_replaced_when_it_dies_or_is_cancelled():
    async def scenario(children):
        first = await children.run(os.getpid)
        with pytest.raises(ValueError, match="seven"):
            await children.run(int, "seven")
        with pytest.raises(RuntimeError, match="SystemExit: like a panic"):
            await children.run(sys.exit, "like a panic")
        assert await children.run(os.getpid) == first != os.getpid()
        with pytest.raises(ChildDiedError, match="exit code 3"):
            await children.run(os._exit, 3)
        second = await children.run(os.getpid)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(children.run(time.sleep, 600), 0.2)
        assert await children.run(os.getpid) not in (first, second)

    with closing(Children(1, 0, 600)) as children:
        asyncio.run(scenario(children))


def test_a_call_waits_for_the_child_that_is_warming_up():
    with closing(Children(2, 0, 600)) as children:
        before = set(psutil.Process().children())
        children.warm(os.getpid)
        pid = asyncio.run(children.run(os.getpid))
        started = set(psutil.Process().children()) - before
        assert [each.pid for each in started if "spawn_main" in " ".join(each.cmdline())] == [pid]


def test_an_idle_child_ends():
    with closing(Children(1, 0, 0.05)) as children:
        pid = asyncio.run(children.run(os.getpid))
        wait_for(lambda: not psutil.pid_exists(pid))
