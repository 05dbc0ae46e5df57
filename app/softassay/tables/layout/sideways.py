"""A lab report with a column for each sample, turned so that each sample has a row."""

import re
from dataclasses import replace

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import flags, vocabulary
from softassay.tables.cells.congeners import is_dioxin
from softassay.tables.cells.meaning import read_cell
from softassay.tables.formats.grid import Grid, typed_grid
from softassay.tables.options import ReadOptions, SizeLimits
from softassay.wording import listed

# Names of columns that describe the analytes, and so are no samples.
_ABOUT_ANALYTE = re.compile(r"(.*\W)?(te[fq]|cas|method|uncertainty|recovery|limit)(\W.*)?", re.IGNORECASE)


def upright(grid: Grid, options: ReadOptions, limits: SizeLimits) -> Grid:
    """Return the grid, turned if its samples run across."""
    is_sideways = options.layout == "columns" or (not options.layout and _runs_across(grid))
    if not is_sideways:
        return grid
    rows = _all_rows(grid, options.header_row or 1, limits)
    columns = [list(column) for column in zip(*rows, strict=True) if any(column)]
    if len(columns) < 2:
        raise InvalidInputError("The file has no column of samples.", "unclear_layout", Fix("layout", "wide"))
    labels = [label.removesuffix(":") for label in columns[0]]
    first = next((at for at, label in enumerate(labels) if is_dioxin(label)), 1)
    samples, left_out = _samples(columns[1:], labels, first)
    units = [_stated_unit(sample[:first]) for sample in samples]
    if any(units):
        labels, samples = (
            [*labels, "Unit"],
            [[*each, unit] for each, unit in zip(samples, units, strict=True)],
        )
    kept = [at for at in range(len(labels)) if any(sample[at] for sample in samples)]
    cells = pl.LazyFrame(
        {str(at): [sample[at] or None for sample in samples] for at in kept},
        dict.fromkeys(map(str, kept), pl.String),
    )
    turned = typed_grid(cells, len(samples), "sample", [labels[at] for at in kept])
    note = "Each column is a sample, and became a row. `layout=wide` keeps the columns as they are."
    notes = {"turned": note} | ({"aside": f"Left out {listed(left_out)}: not a sample."} if left_out else {})
    return replace(
        grid,
        head=turned.head,
        batches=turned.batches,
        place="sample",
        names=turned.names,
        notes=grid.notes | notes,
    )


def _runs_across(grid: Grid) -> bool:
    """Whether dioxins are named down the first column, or a row that is named for times holds them."""
    start = min((next(at for at, cell in enumerate(row.cells) if cell) for row in grid.head), default=0)
    rows = [row.cells[start:] for row in grid.head if any(row.cells[start + 1 :])]
    if any(read_cell(row[0]).is_value for row in rows):
        return False

    def holds_times(row: list[str]) -> bool:
        return any(read_cell(cell).sort == "time" for cell in row[1:20])

    dioxins = [row for row in rows if is_dioxin(row[0])]
    if len(dioxins) >= 3:
        names = grid.names or rows[max(rows.index(dioxins[0]) - 1, 0)][1:]
        is_list = any(map(holds_times, dioxins)) or any(map(vocabulary.SAMPLE_NAME.fullmatch, names))
        return not is_list and len({row[0] for row in dioxins}) == len(dioxins)
    timed = [row for row in rows if holds_times(row)]
    width = max(map(len, rows), default=0)
    if not timed or timed[-1] is rows[-1]:
        return False
    # Under the details of an export, the next row would hold names.
    below = rows[rows.index(timed[-1]) + 1]
    is_named = all(
        vocabulary.TIME_NAME.fullmatch(row[0]) or vocabulary.CLOCK_NAME.fullmatch(row[0]) for row in timed
    )
    # Beside the samples there may be a column of units, and one of limits.
    least = max(width - 3, 2 if is_named else 3)
    return (
        any(read_cell(cell).sort == "number" or vocabulary.SURE_UNIT.fullmatch(cell) for cell in below[1:])
        and all(sum(read_cell(cell).sort == "time" for cell in row) >= least for row in timed)
        and (is_named or timed == rows[:1])
    )


def _all_rows(grid: Grid, first_line: int, limits: SizeLimits) -> list[list[str]]:
    width = max((len(row.cells) for row in grid.head), default=1)
    rows = [grid.names] if grid.names else []
    for batch in grid.batches(first_line, width):
        limits.check_shape(width, len(rows) + batch.height, held=True)
        rows += [
            [(cell or "").strip() for cell in row] for row in batch.select(map(str, range(width))).iter_rows()
        ]
    return rows


def _is_result(cell: str) -> bool:
    return read_cell(cell).is_value or bool(vocabulary.BELOW_LIMIT.fullmatch(cell))


def _stated_unit(heading: list[str]) -> str:
    """Return the unit in a sample's name such as A1 (pg/Nm³)."""
    found = (re.search(r".[(\[]([^()\[\]]+)[)\]]$", cell) for cell in heading)
    return next((match[1] for match in found if match and vocabulary.SURE_UNIT.fullmatch(match[1])), "")


def _samples(columns: list[list[str]], labels: list[str], first: int) -> tuple[list[list[str]], list[str]]:
    """Return the columns that are samples, and the others' names. Units are written into `labels`."""
    samples: list[list[str]] = []
    detection, left_out = [], []
    marks: dict[int, pl.Series] = {}  # by the number of samples to their left
    for column in columns:
        name = next((cell for cell in reversed(column[:first]) if cell), "")
        if vocabulary.UNIT_NAME.fullmatch(name):
            for at, unit in enumerate(column[first:], first):
                labels[at] += f" [{unit}]" if unit else ""
        elif vocabulary.LIMIT_NAME.fullmatch(name):
            detection.append(column)
        elif flags.holds_flags(name, list(filter(None, column[first:]))):
            marks[len(samples)] = flags.bounds(name, pl.Series(column))
        elif any(map(_is_result, column[first:])) and not _ABOUT_ANALYTE.fullmatch(name):
            samples.append(column)
        else:
            left_out.append(name)
    stand_left = 0 in marks
    if marks and stand_left == (len(samples) in marks):
        raise InvalidInputError(
            "A column of flags does not show which sample it belongs to. Write such results as <0.01.",
            "unclear_status",
        )
    for at, sample in enumerate(samples):
        cells, bound = pl.Series(sample), marks.get(at if stand_left else at + 1)
        cells = cells if bound is None else flags.qualified(cells, bound)
        samples[at] = (
            flags.at_limit(cells, pl.Series(detection[0]), bound) if len(detection) == 1 else cells
        ).to_list()
    return samples, left_out
