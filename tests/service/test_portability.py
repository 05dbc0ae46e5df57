"""What differs on Windows, as far as another system can show it."""

import json
import logging

import pytest

from softassay.errors import InvalidInputError
from softassay.logs import JsonLines
from softassay.settings import load_settings


@pytest.mark.parametrize("message", ["Öl in µg/m³", "炉温 𝜆", "half a pair \ud800"])
def test_a_log_line_is_json_in_any_code_page(message):
    line = JsonLines().format(logging.makeLogRecord({"msg": message, "levelname": "INFO"}))
    assert json.loads(line.encode("cp1252", "backslashreplace"))["message"] == message


def test_a_region_is_not_taken_for_a_time_zone():
    with pytest.raises(InvalidInputError, match="Europe/Berlin"):
        load_settings(timezone="Europe")
