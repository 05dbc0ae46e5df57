"""What differs on Windows, as far as another system can show it."""

import json
import logging
import select
import selectors
import socket
from contextlib import ExitStack

import pytest

from softassay.errors import InvalidInputError
from softassay.logs import JsonLines
from softassay.server import windows_loop
from softassay.settings import load_settings
from tests.service.harness import is_gone, wait_for


@pytest.mark.parametrize("message", ["Öl in µg/m³", "炉温 𝜆", "half a pair \ud800"])
def test_a_log_line_is_json_in_any_code_page(message):
    line = JsonLines().format(logging.makeLogRecord({"msg": message, "levelname": "INFO"}))
    assert json.loads(line.encode("cp1252", "backslashreplace"))["message"] == message


def test_a_region_is_not_taken_for_a_time_zone():
    with pytest.raises(InvalidInputError, match="Europe/Berlin"):
        load_settings(timezone="Europe")


def test_more_sockets_than_one_select_takes_are_all_watched(monkeypatch):
    real = select.select

    def narrow(readers, writers, *rest):
        if max(len(readers), len(writers)) > 3:
            raise ValueError("too many file descriptors in select()")
        return real(readers, writers, *rest)

    monkeypatch.setattr(select, "select", narrow)
    monkeypatch.setattr(selectors.SelectSelector, "_select", staticmethod(narrow))
    monkeypatch.setattr(windows_loop, "_MOST_SOCKETS", 3)
    with windows_loop.GroupingSelector() as selector, ExitStack() as stack:
        pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in range(8)]
        for number, (near, _) in enumerate(pairs):
            selector.register(near, selectors.EVENT_READ, number)
        assert selector.select(None) == []
        pairs[0][1].send(b"x")
        pairs[7][1].send(b"x")
        selector.modify(pairs[4][0], selectors.EVENT_READ | selectors.EVENT_WRITE, 4)
        found = {key.data: events for key, events in selector.select(1)}
    assert found == {0: selectors.EVENT_READ, 4: selectors.EVENT_WRITE, 7: selectors.EVENT_READ}


@pytest.mark.slow
def test_api_processes_end_with_a_killed_supervisor(start_service):
    service = start_service("--workers", 2, "--no-fit-worker")
    workers = service.working_children()
    assert len(workers) == 2
    service.kill()  # as ending a task does on Windows
    try:
        wait_for(lambda: all(map(is_gone, workers)), 30)
    finally:
        for worker in workers:
            if not is_gone(worker):
                worker.kill()
