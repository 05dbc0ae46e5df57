"""Enter a whole lab sheet. Sent again with revised results, it corrects them and doubles nothing."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from pydantic import Field

from softassay.errors import Fix, InvalidInputError, TooLargeError
from softassay.feedback import amending, entering
from softassay.feedback.basis import scaled_result, sheet_factor
from softassay.feedback.entering import LabReport
from softassay.feedback.inputs import readings_for
from softassay.feedback.ledger import Sample, sample_of
from softassay.feedback.sheet import rows_of
from softassay.feedback.verdicts import changing
from softassay.samples.checks import find_column, find_time_column
from softassay.schemas.assays import FromLog, LedgerEntry, SheetReceipt, SkippedRow
from softassay.schemas.audit import Author
from softassay.schemas.datasets import Dataset
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.lines import MOST_LINES, LineName, find_line, same_line
from softassay.signals.values import as_text
from softassay.store import datasets
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import open_table
from softassay.tables.cells.vocabulary import END_NAME
from softassay.wording import listed

# All of a sheet is entered in one transaction, which must stay short.
MOST_ROWS = 5000
_NO_COLUMN = "none"


class PostedSheet(FromLog, frozen=True, extra="forbid"):
    """An uploaded lab sheet. If it has the model's tags as columns too, they are the assays' inputs."""

    dataset: str
    target: str | None = Field(None, description="The column of results. By default the model's target.")
    start: str | None = Field(None, description="The column with the start of sampling, if there is one.")
    end: str | None = Field(None, description="The column with the end of sampling, or the only time.")
    line_column: str | None = Field(
        None, description="Names each row's line, or `none`. By default as fitted."
    )
    line: LineName = Field("", description="The line of the rows that name none.")
    reason: str | None = Field(None, max_length=2000)


def add_sheet(settings: Settings, author: Author, name: str, number: int, asked: PostedSheet) -> SheetReceipt:
    """Enter each row as version `number` sees it, all or none. It runs in a child process."""
    database, receipt = database_of(settings), SheetReceipt()
    served = Sensors(database).load(name, number)
    by_line = defaultdict(list)
    for row, line, report in _reports(database, served, asked, receipt):
        with _skipping(receipt, row):
            by_line[served.on(line, live=True)].append((row, report))
    by_sample: dict[Sample, list[tuple[int, LedgerEntry]]] = defaultdict(list)
    for own, reports in by_line.items():
        with readings_for(database, own, asked.log, asked.clock) as source:
            for row, report in reports:
                with _skipping(receipt, row):
                    entry = entering.described(database, source, own, report)
                    by_sample[sample_of(entry)].append((row, entry))

    with changing(database, author, name) as (connection, ledger):
        known, earlier = entering.known_results(ledger, served), defaultdict(list)
        for item in ledger.items:
            if sample_of(item) in by_sample:
                earlier[sample_of(item)].append(ledger.entry(item))
        for sample, rows in by_sample.items():
            for row, entry, old in _paired(rows, earlier[sample]):
                with _skipping(receipt, row):
                    if old is None:
                        new = entering.checked(entry, known, confirmed=False)
                        receipt.added.append(
                            ledger.shown(entering.store_new(connection, author, ledger, new))
                        )
                        continue
                    old = entering.completed(connection, author, ledger, old, entry)
                    if _repeats(entry, old):
                        receipt.unchanged += 1
                    else:
                        value = entry.reported or entry.value
                        new = amending.correct(connection, author, ledger, old, value, known, confirmed=False)
                        receipt.corrected.append(ledger.shown(new))
    receipt.held = [each.id for each in (*receipt.added, *receipt.corrected) if each.status == "held"]
    receipt.skipped.sort(key=lambda each: each.row)
    return receipt


@contextmanager
def _skipping(receipt: SheetReceipt, row: int) -> Iterator[None]:
    """One impossible row does not keep the others out."""
    try:
        yield
    except InvalidInputError as error:
        receipt.skipped.append(SkippedRow(row=row, reason=error.cause))


def _repeats(entry: LedgerEntry, old: LedgerEntry) -> bool:
    """A sheet that still has a result which was corrected here does not undo the correction."""
    return (entry.value, entry.reported) == (old.value, old.reported) or entry.value == old.corrected_from


def _paired(
    rows: list[tuple[int, LedgerEntry]], earlier: list[LedgerEntry]
) -> Iterator[tuple[int, LedgerEntry, LedgerEntry | None]]:
    """Match one period's replicates to those in the ledger: equal results first, then the rest in order."""
    changed = []
    for row, entry in rows:
        if same := next((each for each in earlier if _repeats(entry, each)), None):
            earlier.remove(same)
            yield row, entry, same
        else:
            changed.append((row, entry))
    for row, entry in changed:
        yield row, entry, earlier.pop(0) if earlier else None


def _reports(
    database: Database, served: Served, asked: PostedSheet, receipt: SheetReceipt
) -> Iterator[tuple[int, str, LabReport]]:
    version = served.version
    with database.read() as connection:
        dataset = datasets.get(connection, asked.dataset)
    if dataset.rows > MOST_ROWS:
        raise TooLargeError(f"A sheet may have {MOST_ROWS:,} rows, and this has {dataset.rows:,}. Split it.")
    column = find_column(dataset.columns, asked.target or version.target, "target")
    factor = sheet_factor(version, dataset, column.name)
    with open_table(database, dataset.id) as table:
        frame = (table.stored.fill_nan(None) if table.sparse else table.stored).collect()
    has_inputs = not asked.log and 2 * len(set(version.features) & set(frame.columns)) > len(version.features)
    for each in rows_of(
        frame.lazy(), column.name, _clocks(dataset, asked), _line_column(frame, dataset, served, asked)
    ):
        if each.value is None or each.start is None or each.end is None:
            lack = "result" if each.value is None else "time"
            receipt.skipped.append(SkippedRow(row=each.row + 1, reason=f"It has no {lack}."))
        elif each.end.timestamp() > time.time():
            receipt.skipped.append(SkippedRow(row=each.row + 1, reason="Its sampling ends in the future."))
        else:
            cells = frame.row(each.row, named=True) if has_inputs else None
            period = each.start.timestamp(), each.end.timestamp()
            report = LabReport(*period, scaled_result(each.reported or each.value, factor), cells)
            yield each.row + 1, each.line or asked.line, report


def _line_column(frame: pl.DataFrame, dataset: Dataset, served: Served, asked: PostedSheet) -> str | None:
    """Find the column of lines. One that the caller overlooked would put every result on a single line."""
    if asked.line_column == _NO_COLUMN:
        served.on(asked.line, live=True)
        return None
    if asked.line_column:
        return find_column(dataset.columns, asked.line_column, "line_column").name
    if not served.lines or served.line_column in frame.columns:
        return served.line_column or None
    for column in dataset.columns:
        names = set(filter(None, map(as_text, frame[column.name].unique().head(MOST_LINES + 2).to_list())))
        names_others = any(not same_line(each, asked.line) for each in names)
        if names_others and all(find_line(each, served.lines) for each in names):
            raise InvalidInputError(
                f"The column {column.name!r} seems to name lines.",
                "which_column",
                Fix("line_column", column.name, say="If it does, give {}."),
                Fix("line_column", _NO_COLUMN, say="If not, give {}."),
            )
    served.on(asked.line, live=True)
    return None


def _clocks(dataset: Dataset, asked: PostedSheet) -> tuple[str, str]:
    """Two columns are taken for the start and the end only if their names say so."""
    times = [column.name for column in dataset.columns if column.kind == "time"]
    if asked.start is None and asked.end is None and len(times) > 1:
        if dataset.window or (len(times) == 2 and END_NAME.fullmatch(times[1])):
            return times[0], times[1]
        fixes = Fix("start", say="Give the columns of sampling as {}"), Fix("end", say="and {}.")
        raise InvalidInputError(f"The sheet has several times: {listed(times)}.", "which_column", *fixes)
    end = find_time_column(dataset.columns, asked.end, "end", "the sheet")
    return find_time_column(dataset.columns, asked.start or end, "start", "the sheet"), end
