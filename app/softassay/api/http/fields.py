"""Parameters that several routes share."""

import re
from typing import Annotated

from fastapi import Path, Query
from pydantic import AfterValidator

from softassay.api.http.examples import DEMO_MODEL
from softassay.signals.lines import LineName

MAX_NUMBER = 2**31 - 1
_NAME = re.compile(r"\w[\w.-]{0,63}")


def _safe_name(name: str) -> str:
    """A name goes as it stands into URL paths, file names, metric labels and OPC UA node ids."""
    if not _NAME.fullmatch(name):
        raise ValueError(
            "A name has up to 64 letters, digits, `_`, `.` and `-`, and starts with neither of the last two"
        )
    return name


NewName = Annotated[str, AfterValidator(_safe_name)]
ModelName = Annotated[str, Path(openapi_examples={"demo": {"value": DEMO_MODEL}})]
VersionNumber = Annotated[int, Path(ge=1, le=MAX_NUMBER, openapi_examples={"first": {"value": 1}})]
Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the job to end.")]
Line = Annotated[LineName, Query(description="For a model with lines, which one.")]
