"""Bounded HTTP load on loopback, with wrk, and the memory of the server that takes it."""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import psutil

_SCRIPT = """
wrk.method = "{method}"
{headers}
local file = io.open([[{body}]], "rb")
if wrk.method == "POST" then wrk.body = file:read("*a") end
done = function(summary, latency)
  local errors = summary.errors
  io.write(string.format('\\n{{"rate": %f, "p99_ms": %f, "failed": %d}}',
    summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, errors.status + errors.read + errors.write + errors.connect))
end
"""


@dataclass(frozen=True)
class Call:
    """One request: a POST if it has a body, else a GET."""

    url: str
    body: object = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Load:
    """Requests a second, and the time within which 99% were answered."""

    rate: float
    p99_ms: float


def hammer(call: Call, seconds: int, connections: int = 16) -> Load:
    """Repeat a call as fast as the server answers. A failed request spoils the figure, so it is an error."""
    with tempfile.TemporaryDirectory() as folder:
        body, script = Path(folder, "body"), Path(folder, "script.lua")
        body.write_text(json.dumps(call.body))
        headers = {"Content-Type": "application/json", **call.headers}
        script.write_text(
            _SCRIPT.format(
                method="GET" if call.body is None else "POST",
                headers="\n".join(f'wrk.headers["{name}"] = "{value}"' for name, value in headers.items()),
                body=body,
            )
        )
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", str(script)]
        output = subprocess.run(
            ["wrk", *options, call.url], capture_output=True, text=True, check=True
        ).stdout
    found = json.loads(output.splitlines()[-1])
    if found.pop("failed"):
        raise RuntimeError(f"Requests to {call.url} failed:\n{output}")
    return Load(**found)


def megabytes(process: psutil.Process) -> float:
    """Return the resident memory of a process and its children, counting shared pages once."""
    return sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True))) / 2**20
