"""The model servers that we compare with. Each runs from an environment of its own."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import httpx
import joblib
import psutil

from benchmarks.load import Call
from tests.service.harness import free_port, wait_for

Rows = list[list[float]]

PACKAGES = {
    "mlserver": ["mlserver", "mlserver-sklearn", "uvloop<0.22"],
    "bentoml": ["bentoml"],
    "litserve": ["litserve"],
    "fastapi": ["fastapi", "uvicorn[standard]"],
}


@dataclass(frozen=True)
class Peer:
    """A running server, and how to ask it about some rows."""

    process: psutil.Process
    call: Callable[[Rows], Call]


def install(environments: Path, name: str) -> Path:
    """Return the peer's `bin` folder, making its environment if need be."""
    folder = environments / name
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        same_pickles = f"scikit-learn=={version('scikit-learn')}"
        subprocess.run([folder / "bin/pip", "install", "--quiet", same_pickles, *PACKAGES[name]], check=True)
    return folder.absolute() / "bin"


@contextmanager
def running(name: str, programs: Path, model: object, example: Rows, folder: Path) -> Iterator[Peer]:
    """Serve a scikit-learn model on loopback."""
    folder.mkdir()
    joblib.dump(model, folder / "model.joblib")
    port = free_port()
    command, call = (_mlserver if name == "mlserver" else _scripted)(name, programs, port, folder)
    private = {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(folder / "home")}
    with (folder / "log").open("wb") as log:
        process = psutil.Popen(command, cwd=folder, env=os.environ | private, stdout=log, stderr=log)

    def answers() -> bool:
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.post(call(example).url, json=call(example).body, trust_env=False).is_success
        return False

    try:
        wait_for(answers)
        yield Peer(process, call)
    finally:
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()


def _mlserver(
    _name: str, programs: Path, port: int, folder: Path
) -> tuple[list[str], Callable[[Rows], Call]]:
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
    model = {
        "name": "m",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))

    url = f"http://127.0.0.1:{port}/v2/models/m/infer"
    return [str(programs / "mlserver"), "start", "."], lambda rows: Call(url, as_tensor(rows))


def as_tensor(rows: Rows) -> object:
    """Return the Open Inference Protocol's request for these rows."""
    data = [cell for row in rows for cell in row]
    return {"inputs": [{"name": "x", "datatype": "FP64", "shape": [len(rows), len(rows[0])], "data": data}]}


def as_named(rows: Rows) -> list[dict[str, float]]:
    """Return the rows with the tags' names."""
    return [{f"tag{at}": cell for at, cell in enumerate(row)} for row in rows]


def _scripted(name: str, programs: Path, port: int, folder: Path) -> tuple[list[str], Callable[[Rows], Call]]:
    script, command = {
        "bentoml": (
            "bento_service.py",
            ["bentoml", "serve", "service:Sensor", "--host", "127.0.0.1", "--port"],
        ),
        "litserve": ("lit_service.py", ["python", "service.py"]),
        "fastapi": ("fastapi_service.py", ["python", "service.py"]),
    }[name]
    shutil.copy(Path(__file__).with_name(script), folder / "service.py")
    return (
        [str(programs / command[0]), *command[1:], str(port)],
        lambda rows: Call(
            f"http://127.0.0.1:{port}/predict", {"rows": as_named(rows) if name == "fastapi" else rows}
        ),
    )
