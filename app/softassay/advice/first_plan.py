"""A plan from a dataset alone, before any assay exists. This runs in a child process."""

import numpy as np
import polars as pl

from softassay.advice.plans import Planning, plan
from softassay.advice.windows import Windows, starts_in, table_rows
from softassay.errors import Fix, InvalidInputError
from softassay.feedback.sheet import clocks_of
from softassay.samples.checks import find_column, find_time_column, unfit
from softassay.samples.frames import pick, seconds
from softassay.samples.leaks import is_identifier
from softassay.samples.lines import of_line
from softassay.samples.long_assays import LONGEST_SHORT
from softassay.schemas.advice import AssayPlan, FirstPlanRequest
from softassay.schemas.alignment import AlignRequest
from softassay.serving.live.watch import FULL_COVERAGE
from softassay.settings import Settings
from softassay.signals.durations import format_duration
from softassay.signals.values import NO_CODES, InputReader
from softassay.store import datasets
from softassay.store.database import database_of
from softassay.store.dataset_rows import open_table
from softassay.tables.storage.summary import table_of
from softassay.tables.table import Table
from softassay_models.samples import Tag

_RESULT = "result to come"
_MOST_TEXTS = 20  # a column with more holds names or remarks


def first_plan(settings: Settings, dataset_id: str, asked: FirstPlanRequest) -> AssayPlan:
    """Pick windows of a log, as aligning would average them, or else rows of a table."""
    database = database_of(settings)
    with database.read() as connection:
        dataset = datasets.get(connection, dataset_id)
    for name in asked.tag:
        find_column(dataset.columns, name, "tag")
    if asked.running and not asked.window:
        raise unfit("A running condition is for a log's windows.", "window", "Give their length as {}.")
    if asked.window and asked.window > LONGEST_SHORT:
        raise unfit("Nobody can wait for conditions that last over two days.", "window", "Give a shorter {}.")
    if bool(asked.on_line) != bool(asked.line) or (asked.on_line and not asked.window):
        fixes = (
            Fix("on_line", say="Give its name as {},"),
            Fix("line", say="its column as {},"),
            Fix("window", say="and a {}."),
        )
        raise InvalidInputError("One line of a log is planned at a time.", None, *fixes)
    with open_table(database, dataset_id) as table:
        if asked.line:
            table = of_line(table, find_column(table.columns, asked.line, "line").name, asked.on_line)
        names, clocks = [column.name for column in table.columns], clocks_of(dataset) or ()
        if asked.window:
            table, names = _averaged(table, asked, asked.window)
            clocks = table.columns[0].name, table.columns[1].name
        tags = _tags(table, [name for name in asked.tag or names if name in names])
        reader = InputReader(tags, [NO_CODES] * len(tags))
        windows = table_rows(table, reader, clocks, np.arange(table.rows), np.ones(table.rows, bool))
    if asked.window:
        windows = Windows.of_periods(windows.values, windows.starts, windows.ends)
    nothing = np.zeros((0, len(tags)))
    given = Planning(reader, windows, nothing, np.ones(len(tags)), bool(asked.running), dataset_id)
    return plan(given, asked.count).plan


def _averaged(log: Table, asked: FirstPlanRequest, length: float) -> tuple[Table, list[str]]:
    """Align the log with a sheet of assays that might have been taken. Return its rows, and their tags."""
    from softassay.samples.alignment.aligning import align  # loads scipy, which the API process does without

    clock = find_time_column(log.columns, asked.time, "time", "the log")
    times = np.sort(seconds(pick(log, [clock]).drop_nulls().collect().to_series()))
    starts = pl.Series(np.rint(starts_in(times, length) * 1e6).astype(np.int64)).cast(
        pl.Datetime("us", "UTC")
    )
    request = AlignRequest.model_validate(
        {
            "process": "",
            "assays": "",
            "target": _RESULT,
            "start": "start",
            "window": format_duration(length),
            "time": clock,
            "running": asked.running,
            "min_coverage": FULL_COVERAGE,
        }
    )
    aligned = align(log, table_of(pl.DataFrame({"start": starts, _RESULT: 0.0})), request)
    return aligned.table, list(aligned.window.tags)


def _tags(table: Table, names: list[str]) -> list[Tag]:
    """Keep the columns that a fit could take as inputs."""
    tags = []
    for column in table.columns:
        if column.name not in names or column.kind == "time" or column.missing > table.rows / 2:
            continue
        cells = pick(table, [column.name]).collect().to_series()
        if cells.drop_nulls().n_unique() < 2:
            continue
        if column.kind == "number":
            tags += [] if is_identifier(column.name, cells.to_numpy()) else [Tag(column.name, column.unit)]
        elif len(texts := cells.drop_nulls().unique().sort()) <= min(_MOST_TEXTS, table.rows / 2):
            tags.append(Tag(column.name, None, tuple(texts)))
    if not tags:
        raise InvalidInputError("The dataset has no tag that varies.", "nothing_to_plan_from")
    return tags
