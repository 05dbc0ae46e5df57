"""Temporary folders that do not outlive their process, even one that is killed."""

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

_PREFIX = "softassay-scratch-"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Return a folder, private to this user, for a `with` block."""
    return tempfile.TemporaryDirectory(
        prefix=f"{_PREFIX}{_identity(psutil.Process())}-", ignore_cleanup_errors=True
    )


def sweep_scratch() -> None:
    """Remove the folders of processes that no longer run."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        if owner := re.match(r"([0-9]+)-[0-9]+", folder.name.removeprefix(_PREFIX)):
            with suppress(psutil.AccessDenied):
                if not _runs(int(owner[1]), owner[0]):
                    shutil.rmtree(folder, ignore_errors=True)


def _runs(pid: int, identity: str) -> bool:
    try:
        found = _identity(psutil.Process(pid))
    except psutil.NoSuchProcess:
        return False
    # A start time moves a little when the system's clock is corrected.
    return abs(int(found.split("-")[1]) - int(identity.split("-")[1])) <= 2


def _identity(process: psutil.Process) -> str:
    """A process id alone comes back: in a container it is 1 after every restart."""
    return f"{process.pid}-{int(process.create_time())}"
