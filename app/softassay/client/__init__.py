"""A client for other Python programs, and for the command line. docs/python.md is its manual."""

import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from softassay.client.answers import (
    AccountsJson,
    AdviceJson,
    AlarmEventJson,
    AssayJson,
    AssayPlanJson,
    DatasetJson,
    EstimateJson,
    VersionJson,
    WhatIfJson,
)
from softassay.client.connection import Connection, model_path
from softassay.client.frames import Frame, Source, attached, rows_of
from softassay.errors import ConflictError, Fix, InvalidInputError

# Values in one request of readings: a few megabytes, far below the service's limit.
_VALUES_A_REQUEST = 100_000


class Client(Connection):
    """The service at `url`. A refusal raises one of `softassay.errors`, with the service's code."""

    def upload(self, /, *sources: Source, **options: Any) -> DatasetJson:
        """Store files or frames as one dataset. `options` say how to read them."""
        with attached(sources) as files:
            dataset: DatasetJson = self.call("POST", "/datasets", files=files, data=options, patient=True)
        return dataset

    def align(self, process: str, assays: str, target: str, **fields: Any) -> DatasetJson:
        """Make a row of tag means for each assay, from the ids of a log and a lab sheet."""
        request = {"process": process, "assays": assays, "target": target, **fields}
        dataset: DatasetJson = self.call("POST", "/datasets/align", json=request, patient=True)
        return dataset

    def fit(self, dataset: str, target: str, *, wait: bool = True, **fields: Any) -> VersionJson:
        """Fit a version on the dataset with this id."""
        version: VersionJson = self.call(
            "POST", "/models", json={"dataset": dataset, "target": target, **fields}
        )
        return self.finished(version) if wait else version

    def finished(
        self, version: VersionJson, on_progress: Callable[[str, float], object] | None = None
    ) -> VersionJson:
        """Wait for a fit, and return its version. `on_progress` gets the job's status and progress."""
        self.wait_for(
            version["job"], f"The fit of {version['name']} version {version['version']}", on_progress
        )
        return self.version(version["name"], version["version"])

    def wait_for(
        self, job_id: str, title: str, on_progress: Callable[[str, float], object] | None = None
    ) -> None:
        """Wait for a fit or a backtest to succeed. `title` names it in an error."""
        began = time.monotonic()
        while (job := self.call("GET", f"/jobs/{job_id}"))["status"] in ("queued", "running"):
            if on_progress:
                on_progress(job["status"], job["progress"])
            time.sleep(min(0.02 + (time.monotonic() - began) / 20, 0.5))
        if job["status"] == "cancelled":
            raise ConflictError(f"{title} was cancelled.")
        if job["status"] == "failed":
            raise InvalidInputError.from_data(job["problem"]).within(f"{title} failed. ")

    def version(self, model: str, number: int) -> VersionJson:
        """Return one version, with its validation."""
        found: VersionJson = self.call("GET", model_path(model, "versions", number))
        return found

    def promote(self, model: str, number: int, reason: str | None = None) -> dict[str, Any]:
        """Put a version in service, and return the model."""
        asked = {"version": number, "reason": reason}
        promoted: dict[str, Any] = self.call("PUT", model_path(model, "active"), json=asked)
        return promoted

    def predict(
        self,
        model: str,
        inputs: Mapping[str, Any],
        *,
        as_: Literal["sample", "reading"] | None = None,
        **fields: Any,
    ) -> EstimateJson:
        """Estimate from one set of tag values, such as a dict or a row of pandas."""
        request = {"model": model, "inputs": dict(inputs), "as": as_, **fields}
        estimate: EstimateJson = self.call("POST", "/predict", json=request)
        return estimate

    def predict_rows(
        self, model: str, source: Source, *, as_: Literal["sample", "log"] | None = None, **options: Any
    ) -> list[EstimateJson]:
        """Estimate each row of a frame or a file, or replay it as a log."""
        query = {"model": model, **({"as": as_} if as_ else {}), **options}
        with attached([source]) as files:
            request = {"files": files, "params": query, "headers": {"Accept": "application/json"}}
            estimates: list[EstimateJson] = self.call("POST", "/predict/file", patient=True, **request)[
                "predictions"
            ]
        return estimates

    def send_readings(self, frame: Frame, time: str = "time", **fields: Any) -> None:
        """Store a frame's rows as readings. `time` names its column of times; every other one is a tag."""
        rows = rows_of(frame)
        # A reading without a time would count as the present one.
        if not all(isinstance(at := row.get(time), datetime | str) and at == at for row in rows):
            fix = Fix("time", say="Name the column of times in {}, and fill its gaps.")
            raise InvalidInputError(f"Not every row has a time in {time!r}.", "bad_time", fix)
        readings = [{"time": row.pop(time), "values": row} for row in rows]
        step = max(_VALUES_A_REQUEST // max(len(frame.columns), 1), 1)
        for start in range(0, len(readings), step):
            self.call("POST", "/readings", json={"readings": readings[start : start + step], **fields})

    def feed(self, log: Source, **options: Any) -> dict[str, Any]:
        """Store a historian's export as readings. `options` say how to read it, and name its `line`."""
        with attached([log]) as files:
            fed: dict[str, Any] = self.call(
                "POST", "/readings/file", files=files, params=options, patient=True
            )
        return fed

    def live(self, model: str, **query: Any) -> EstimateJson:
        """Return the live estimate."""
        estimate: EstimateJson = self.call("GET", "/predict", params={"model": model, **query})
        return estimate

    def what_if(self, model: str, setting: Mapping[str, float | str], **fields: Any) -> WhatIfJson:
        """Estimate as if these tags had been held at these values for a whole window."""
        asked = {"set": dict(setting), **fields}
        answer: WhatIfJson = self.call("POST", model_path(model, "what-if"), json=asked, patient=True)
        return answer

    def advise(self, model: str, **fields: Any) -> AdviceJson:
        """Find the least move of the levers that brings the upper bound under the limit."""
        advice: AdviceJson = self.call("POST", model_path(model, "advice"), json=fields, patient=True)
        return advice

    def next_assays(self, model: str, count: int = 5, **query: Any) -> AssayPlanJson:
        """Pick the conditions in which further assays would teach a model most."""
        asked = {"count": count, **query}
        plan: AssayPlanJson = self.call("GET", model_path(model, "next-assays"), params=asked, patient=True)
        return plan

    def first_assays(self, dataset: str, count: int = 5, **query: Any) -> AssayPlanJson:
        """Plan the first assays from the id of a log, given their `window`; or from a table's rows."""
        path, asked = f"/datasets/{quote(dataset, safe='')}/next-assays", {"count": count, **query}
        plan: AssayPlanJson = self.call("GET", path, params=asked, patient=True)
        return plan

    def add_assay(
        self, model: str, start: datetime | str, end: datetime | str, value: float | str, **fields: Any
    ) -> AssayJson:
        """Store a lab result. Look at the `status` of what comes back."""
        request = {"start": start, "end": end, "value": value, **fields}
        assay: AssayJson = self.call("POST", model_path(model, "assays"), json=request)
        return assay

    def events(self, model: str | None = None, **query: Any) -> list[AlarmEventJson]:
        """List a page of one model's alarms, or of every model's, newest first."""
        path = "/events" if model is None else model_path(model, "events")
        events: list[AlarmEventJson] = self.call("GET", path, params=query)["items"]
        return events

    def acknowledge(self, model: str, event: int, note: str | None = None) -> AlarmEventJson:
        """Say that an alarm has been seen."""
        seen: AlarmEventJson = self.call(
            "POST", model_path(model, "events", event, "acknowledge"), json={"note": note}
        )
        return seen

    def summary(
        self, model: str, period: Literal["hour", "day", "month", "year"] = "day", **query: Any
    ) -> AccountsJson:
        """Return the accounts of every period from `start` to `end`."""
        path, query = model_path(model, "summary"), {"period": period, **query}
        found = self.call("GET", path, params=query, patient=True)
        while (count := len(found["items"])) < found["total"]:
            if not (more := self.call("GET", path, params=query | {"offset": count}, patient=True)["items"]):
                break
            found["items"] += more
        accounts: AccountsJson = found
        return accounts
