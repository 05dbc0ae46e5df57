"""A table's column of lines."""

from collections.abc import Sequence

import polars as pl

from softassay.samples.checks import unfit
from softassay.samples.frames import pick
from softassay.signals.lines import LONGEST_NAME, MOST_LINES, find_line, same_line
from softassay.signals.values import as_text, distinct_states
from softassay.tables.table import Table
from softassay.wording import quoted


def line_names(cells: pl.Series, known: Sequence[str] = ()) -> tuple[str, ...]:
    """List the `known` lines, and after them the others that these cells name."""
    lines = distinct_states([*known, *filter(None, map(as_text, cells.unique().sort().to_list()))])
    if len(lines) > MOST_LINES or any(len(line) > LONGEST_NAME for line in lines):
        raise unfit(
            f"{cells.name!r} has {len(lines):,} different values. A model has at most {MOST_LINES} lines, "
            f"with names of up to {LONGEST_NAME} characters.",
            "line",
            "Give the column of lines as {}.",
        )
    return lines


def spelled(cells: pl.Series, lines: Sequence[str]) -> list[str]:
    """Return each row's line as `lines` spells it. It is empty where the row names none of them."""
    names = {text: find_line(text, lines) or "" for text in map(as_text, cells.unique().to_list())}
    return [names[as_text(cell)] for cell in cells.to_list()]


def of_line(table: Table, column: str, line: str) -> Table:
    """Keep a log's rows of one line, and those that name none. A log without the column is kept whole."""
    names = table.stored.collect_schema().names()
    if column not in names:
        return table
    kinds = pick(table, [column], log=True).unique().collect().to_series()
    wanted = kinds.filter([same_line(as_text(each) or line, line) for each in kinds.to_list()])
    stored = table.stored.filter(pl.nth(names.index(column)).is_in(wanted.implode(), nulls_equal=True))
    if not (rows := stored.select(pl.len()).collect().item()):
        raise unfit(f"The log has no rows of line {quoted(line)}.", "line", "Correct {}.")
    return Table(table.columns, rows, stored, table.sparse)
