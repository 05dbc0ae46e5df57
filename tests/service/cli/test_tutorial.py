import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from softassay.demo import exports, incinerator
from tests.service.harness import PATIENCE

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"


@pytest.mark.skipif(not shutil.which("curl"), reason="the tutorial uses curl")
def test_the_tutorials_commands_lead_from_two_files_to_a_polled_sensor(run, service):
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    serve, *commands = [shlex.split(line) for block in blocks for line in block.splitlines()]
    assert serve == ["softassay", "serve"]  # the shared service is that
    estimates = []
    for program, *arguments in commands:
        if program == "softassay":
            ran = run(*arguments)
            assert ran.code == 0, (arguments, ran.err)
            continue
        assert program == "curl"
        arguments = [each.replace("http://127.0.0.1:8000", service.url) for each in arguments]
        curl = ["curl", "--fail", "--noproxy", "*", *arguments]
        if answer := subprocess.run(curl, capture_output=True, check=True, timeout=PATIENCE).stdout:
            estimates.append(json.loads(answer))

    cold, live = estimates
    assert (cold["value"], cold["quality"]) == (None, "bad")
    true = incinerator.dioxin(np.arange(exports.PRESENT - 6 * 3600, exports.PRESENT, 300)).mean()
    assert live["value"] == pytest.approx(true, rel=0.25)
    assert (live["quality"], live["limit_status"]) == ("good", "below")
    assert (live["unit"], live["limit"]) == ("ng TEQ/Nm³", 0.1)
    assert "simulated-lab.csv" in Path("line1-v1-report.html").read_text(encoding="utf-8")
