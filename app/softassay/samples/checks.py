"""Refusals that need only a table's column summary, so a request gets them before a job is queued."""

import difflib
from collections.abc import Sequence
from typing import Literal

from softassay.errors import Fix, InvalidInputError
from softassay.schemas.training_set import Selection
from softassay.signals.records import Window
from softassay.tables.columns import Column
from softassay.wording import listed


def unfit(cause: str, field: str, say: str, *values: str) -> InvalidInputError:
    """Refuse the column that a request's `field` names. `say` is the remedy, with `{}` for the field."""
    return InvalidInputError(cause, "wrong_column", Fix(field, *values, say=say))


def find_column(columns: Sequence[Column], name: str, field: str, table: str = "the dataset") -> Column:
    """The column that the request's `field` names, or an error that offers the nearest name."""
    for column in columns:
        if column.name == name:
            return column
    folded = {column.name.casefold(): column.name for column in columns}
    typed = name.strip().casefold()[:200]
    near = difflib.get_close_matches(typed, folded, n=1) or [key for key in folded if typed and typed in key]
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"It has {listed(folded.values(), 12)}."
    raise unfit(f"{table.capitalize()} has no column {name[:200]!r}. {hint}", field, "Correct {}.")


def find_time_column(columns: Sequence[Column], name: str | None, field: str, table: str) -> str:
    """The time column that `field` names or, if it names none, the table's only one."""
    clocks = [column.name for column in columns if column.kind == "time"]
    if not clocks:
        raise InvalidInputError(
            f"{table.capitalize()} has no column of times. Upload it with dates such as 2025-03-01 08:00."
        )
    if name is None and len(clocks) == 1:
        return clocks[0]
    if name is None or find_column(columns, name, field, table).kind != "time":
        raise unfit(f"A time column of {table} must be named.", field, "Give {}.", *clocks[:12])
    return name


def check_selection(
    columns: Sequence[Column], selection: Selection, window: Window | None = None
) -> Literal["regression", "classification"]:
    """Refuse a selection that these columns cannot satisfy, and return the task that it implies."""
    target = find_column(columns, selection.target, "target")
    if target.kind == "time":
        raise unfit(f"{target.name!r} holds times.", "target", "Give the column of assay results as {}.")
    if target.kind == "category" and (selection.task == "regression" or selection.limit is not None):
        cause = f"{target.name!r} holds text, but a regression or a limit needs numbers."
        field = "task" if selection.limit is None else "limit"
        raise unfit(cause, field, "Correct the cells that are not numbers, or classify without {}.")
    for name in selection.exclude:
        find_column(columns, name, "exclude")
    if selection.group is not None and find_column(columns, selection.group, "group") is target:
        raise unfit("The group is the target.", "group", "Give the column of runs as {}, or leave it out.")
    if selection.line is not None:
        line = find_column(columns, selection.line, "line")
        if line is target or line.kind == "time":
            raise unfit(f"{line.name!r} names no lines.", "line", "Give the column of lines as {}.")
        if window and window.line != line.name:
            cause = f"The log was not aligned by {line.name!r}, so every line has the same readings."
            raise unfit(cause, "line", "Align it again with {}.", line.name)
    if selection.features == []:
        raise unfit("No input is chosen.", "features", "Name some in {}, or leave it out to use all columns.")
    for name in selection.features or ():
        if problem := _unfit_feature(find_column(columns, name, "features"), selection, window):
            raise unfit(f"{name!r} {problem}.", "features", "Take it out of {}.")
    return selection.task or ("classification" if target.kind == "category" else "regression")


def _unfit_feature(column: Column, selection: Selection, window: Window | None) -> str | None:
    if column.name == selection.target:
        return "is the target"
    if column.name == selection.line:
        return "names the line"
    if column.name in selection.exclude:
        return "is also excluded"
    if column.kind == "time":
        return "holds times, which only give the order of the rows"
    if window is not None and column.name not in window.tags:
        return "is not a tag of the process log, so a live estimate would not have it"
    return None
