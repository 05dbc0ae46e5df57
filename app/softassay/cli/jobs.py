"""What commands share that upload files and wait for a job."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from softassay.cli import reading, summary
from softassay.cli.terminal import Advance, remark
from softassay.client import Client
from softassay.client.answers import VersionJson
from softassay.errors import SoftassayError, UnavailableError

_SKIPPED_SHOWN, _CHANGES_SHOWN = 5, 20


class Uploads:
    """Makes datasets, and tells the user what the service made of each."""

    def __init__(self, remote: Client, advance: Advance) -> None:
        self._remote, self._advance = remote, advance
        self.made: list[str] = []

    def add(self, paths: Sequence[Path], how: Mapping[str, list[str]], flag: str) -> str:
        about, spelled = paths[0] if len(paths) == 1 else None, reading.remedies(flag)
        self._advance(f"Reading {paths[0].name}", None)
        with reading.as_flags(spelled, about):
            dataset = self._remote.upload(*paths, **how)
        return self._made(dataset, f"Read {dataset['name']}", flag)

    def align(self, request: Mapping[str, Any], flags: Mapping[str, str]) -> str:
        self._advance("Aligning", None)
        with reading.as_flags(flags):
            dataset = self._remote.align(**request)
        return self._made(dataset, "Aligned")

    def _made(self, dataset: Mapping[str, Any], step: str, flag: str | None = None) -> str:
        self.made.append(dataset["id"])
        tell(dataset, step, flag)
        return self.made[-1]


def tell(dataset: Mapping[str, Any], step: str, flag: str | None = None) -> None:
    """Say what the service decided, which assays it skipped, and which cells a later file changed."""
    remark(f"{step}: {dataset['rows']:,} rows, {len(dataset['columns']):,} columns.")
    reading.show_notes(dataset["notes"], flag)
    skipped = dataset["skipped"]
    for each in skipped[:_SKIPPED_SHOWN]:
        remark(f"  Skipped assay {each['row']}: {each['reason']}")
    if len(skipped) > _SKIPPED_SHOWN:
        remark(f"  Skipped {len(skipped) - _SKIPPED_SHOWN} more assays; the report lists them.")
    for each in dataset["changes"][:_CHANGES_SHOWN]:
        before, after = ("empty" if each[key] is None else each[key] for key in ("before", "after"))
        remark(f"  Row {each['row']}, {each['column']}: {before} became {after}.")


@contextmanager
def uploading(remote: Client, advance: Advance, keep: bool) -> Iterator[Uploads]:
    """Delete the uploads afterwards, unless the command wants to `keep` them and was not refused."""
    uploads, kept = Uploads(remote, advance), False
    try:
        yield uploads
        kept = keep
    finally:
        with suppress(SoftassayError):
            for dataset in [] if kept else reversed(uploads.made):
                remote.call("DELETE", f"/datasets/{dataset}", params={"reason": "Its command has ended."})


def follow(remote: Client, job: str, title: str, step: str, advance: Advance) -> None:
    """Show a job's progress until it has succeeded. Ctrl-C cancels it."""

    def show(status: str, share: float) -> None:
        advance(*((step, share) if status == "running" else ("Waiting for a worker", None)))

    try:
        remote.wait_for(job, f"The {title}", show)
    except KeyboardInterrupt:
        remote.call("DELETE", f"/jobs/{job}", params={"reason": "Interrupted at the command line."})
        remark(f"Cancelled the {title}.")
        raise


def finished(remote: Client, version: VersionJson, advance: Advance) -> VersionJson:
    """Follow a fit, and return its version."""
    try:
        follow(remote, version["job"], f"fit of {summary.title(version)}", "Fitting", advance)
        return remote.version(version["name"], version["version"])
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} The fit is not lost: `softassay models {version['name']}` will show how it stands."
        ) from None
