"""A model's one list of assays: the rows of a version's dataset, and all that came or changed since."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import orjson
import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError
from softassay.feedback.sheet import SheetRow, first_sheet
from softassay.schemas.assays import AssayId, Exclusion, LedgerEntry
from softassay.schemas.models import Version
from softassay.schemas.pages import Page, Paging, page_from
from softassay.schemas.training_set import LIMIT_LABELS
from softassay.serving.sensors import line_in
from softassay.signals.lines import same_line
from softassay.store import assays, models, versions
from softassay.store.database import Database
from softassay.wording import quoted
from softassay_models.samples import Label

Sample = tuple[datetime | None, str]


def sample_of(assay: LedgerEntry | SheetRow) -> Sample:
    """Return what an assay shares with its replicates, and with itself when it is sent again."""
    return assay.end, assay.line.casefold()


def on_line(line: str) -> dict[str, Any]:
    """Return the audit trail's detail for a line, if there is one."""
    return {"line": line} if line else {}


class Ledger:
    """The ledger as it bears on one version. `foreign` assays measure something else than it estimates."""

    def __init__(self, connection: sa.Connection, version: Version, sheet: Sequence[SheetRow] = ()) -> None:
        self.version, self.sheet = version, sheet
        self.periods = assays.excluded_periods(connection, version.name)
        self.stored: list[LedgerEntry] = []
        self.foreign: list[LedgerEntry] = []
        for entry in assays.every(connection, version.name):
            (self.foreign if entry.quantity.conflict_with(version.quantity) else self.stored).append(entry)

    @cached_property
    def overrides(self) -> dict[int, LedgerEntry]:
        """The stored entries that stand for rows of the sheet, by row.

        A posted assay does so once a later dataset holds it too.
        """
        by_id = {row.id: row for row in self.sheet}
        by_sample = defaultdict(list)
        for row in self.sheet:
            by_sample[sample_of(row)].append(row)
        found: dict[int, LedgerEntry] = {}
        for entry in self.stored:
            if isinstance(entry.id, int):
                candidates = by_sample[sample_of(entry)]
            else:
                candidates = [by_id[entry.id]] if entry.id in by_id else []
            for row in candidates:
                # A row's number, unlike its time, may name another assay in another dataset.
                same_time = isinstance(entry.id, str) and row.end is not None
                if row.row not in found and (same_time or row.value in (entry.value, entry.corrected_from)):
                    own = (
                        {"value": row.value, "reported": row.reported} if entry.corrected_from is None else {}
                    )
                    found[row.row] = entry.model_copy(update=own)
                    break
        return found

    @cached_property
    def posted(self) -> list[LedgerEntry]:
        """The posted assays that the sheet does not hold."""
        in_sheet = {entry.id for entry in self.overrides.values()}
        return [entry for entry in self.stored if isinstance(entry.id, int) and entry.id not in in_sheet]

    @cached_property
    def items(self) -> list[LedgerEntry | SheetRow]:
        """Every assay, as stored, in the order of sampling. A sheet's rows stay light until asked for."""
        every = [*(self.overrides.get(row.row, row) for row in self.sheet), *self.posted]
        return sorted(every, key=lambda each: each.end.timestamp() if each.end else 0.0)

    @property
    def state(self) -> str:
        """A digest that changes with whatever a fit could take from the ledger."""
        counted = [
            [entry.id, entry.value, entry.reported, entry.status, entry.inputs]
            for entry in self.stored
            if isinstance(entry.id, str) or (entry.inputs and entry.status == "accepted")
        ]
        periods = [[each.start, each.end, each.line] for each in self.periods]
        return hashlib.sha256(orjson.dumps([counted, periods])).hexdigest()[:16] if counted or periods else ""

    def entry(self, item: LedgerEntry | SheetRow) -> LedgerEntry:
        """Return one of `items` as a whole entry."""
        if isinstance(item, LedgerEntry):
            return item
        version = self.version
        return LedgerEntry(
            **item._asdict(), sheet=version.dataset, received=version.created, quantity=version.quantity
        )

    def find(self, assay: AssayId) -> LedgerEntry:
        """Return the assay with this id."""
        for item in (*self.items, *self.foreign):
            if item.id == assay:
                return self.entry(item)
        name = self.version.name
        raise NotFoundError(f"Model {name!r} has no assay {quoted(str(assay))}.", "no_assay", model=name)

    def status_of(self, item: LedgerEntry | SheetRow) -> str:
        """Return an assay's status, with the excluded periods taken into account."""
        return "excluded" if self._period_of(item) else getattr(item, "status", "accepted")

    def shown(self, item: LedgerEntry | SheetRow) -> LedgerEntry:
        """Return an assay as a listing has it."""
        entry, period = self.entry(item), self._period_of(item)
        if period is None:
            return entry
        return entry.model_copy(
            update={"status": "excluded", "reason": period.reason, "excluded_by": period.id}
        )

    def _period_of(self, item: LedgerEntry | SheetRow) -> Exclusion | None:
        if (start := item.start) is None or (end := item.end) is None:
            return None
        for period in self.periods:
            overlaps = (
                start < period.end and period.start < end
            ) or period.start <= start == end <= period.end
            if overlaps and same_line(period.line or item.line, item.line):
                return period
        return None

    def with_status(self, status: str, line: str | None = None) -> list[LedgerEntry]:
        """Return the stored assays that have this status: those of one line, or all."""
        found = [entry for entry in self.stored if self.status_of(entry) == status]
        return found if line is None else [entry for entry in found if same_line(entry.line, line)]


def current_version(connection: sa.Connection, name: str) -> Version:
    """Return the version whose dataset is the model's first sheet: the one in service, or else the latest."""
    model = models.get(connection, name)
    if (number := model.active_version or model.latest_version) is None:
        raise ConflictError(f"Model {name!r} has no version left.", "not_in_service", model=name)
    return versions.get(connection, name, number)


def dataset_of(version: Version) -> str:
    """Return the id of the dataset that a version was fitted on."""
    if version.dataset is None:
        raise ConflictError(
            f"Version {version.version} of {version.name!r} was imported without its training rows. "
            "Fit the model here, from its log and lab sheet.",
            "no_training_rows",
        )
    return version.dataset


def sheet_of(database: Database, version: Version) -> Sequence[SheetRow]:
    """Return a version's first sheet. An imported version has none."""
    if version.dataset is None:
        return ()
    return first_sheet(database, version.dataset, version.target, version.recipe.line)


def listing(
    database: Database, name: str, paging: Paging, status: str | None, posted: bool | None, line: str
) -> Page[LedgerEntry]:
    """List a model's assays, of one line or of all, the latest sampled first."""
    with database.read() as connection:
        version, line = current_version(connection, name), line and line_in(connection, name, line)
    sheet = sheet_of(database, version)
    with database.read() as connection:
        ledger = Ledger(connection, version, sheet)
    wanted = [
        each
        for each in reversed(ledger.items)
        if status in (None, ledger.status_of(each))
        and posted in (None, isinstance(each.id, int))
        and same_line(line or each.line, each.line)
    ]
    page = page_from(wanted, paging)
    return Page(**dict(page) | {"items": [ledger.shown(item) for item in page.items]})


def truth(version: Version, value: Label) -> Label | None:
    """Return what the version should have said for this result; None if it has no such answer."""
    if version.labels and version.limit is None:
        return next((label for label in version.labels if str(label) == str(value).removesuffix(".0")), None)
    if isinstance(value, str):
        return None
    return LIMIT_LABELS[value > version.limit] if version.labels and version.limit is not None else value
