"""Turn a table into the samples that a sensor learns from, or is scored on."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError, TooLargeError
from softassay.samples.checks import check_selection, find_column, unfit
from softassay.samples.frames import pick, seconds
from softassay.samples.leaks import is_copy, is_identifier, is_relabelling
from softassay.samples.lines import line_names, spelled
from softassay.samples.long_assays import parts_of
from softassay.samples.tag_values import check_tags, past_values, tag_values
from softassay.schemas.training_set import LIMIT_LABELS, LeftOut, Preparation, Selection
from softassay.signals.records import Window
from softassay.signals.values import NO_CODES, InputReader
from softassay.tables.columns import BOUND_ROLES, WINDOWS_ROLE, Column, companion_name
from softassay.tables.table import Table
from softassay.wording import listed
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.scaling import constant_columns
from softassay_models.samples import Label, Parts, Samples, Tag

MOST_CATEGORIES = 100
MOST_CELLS = 100_000_000


def build_training_set(
    table: Table, selection: Selection, window: Window | None = None
) -> tuple[Samples, Preparation]:
    """Choose the inputs, encode the target, and put the rows that have one in time order."""
    if window and window.line and not selection.line:
        selection = selection.model_copy(update={"line": window.line})
    task = check_selection(table.columns, selection, window)
    offered = [
        column
        for column in table.columns
        if column.name != selection.target
        and (window is None or column.name in window.tags)
        and (selection.features is None or column.name in selection.features)
    ]
    frame, times, notes = _assayed_rows(table, selection, [column.name for column in offered], window)
    assays = frame[selection.target]
    labels = _labels(assays, selection.limit) if task == "classification" else None
    target = _encode_target(assays, labels, selection.limit)
    if constant_columns(target[:, None])[0]:
        same = f"all {labels[int(target[0])]!r}" if labels else "all equal"
        raise InvalidInputError(
            f"The {len(target)} values of {selection.target!r} are {same}, so there is nothing to learn. "
            "Add assays with other results" + (", or check the limit." if labels == LIMIT_LABELS else ".")
        )

    tags, left_out = [], []
    for column in offered:
        if reason := _why_left_out(column, frame[column.name], selection, assays, target if labels else None):
            left_out.append(reason)
        else:
            tags.append(Tag(column.name, column.unit, _categories(frame[column.name])))
    if not tags:
        reasons = "".join(f" {each.column!r}: {each.reason}" for each in left_out[:8])
        raise InvalidInputError(f"No column is left to learn from. Add columns of process tags.{reasons}")

    values = _encode_inputs(frame, tags)
    groups = None if selection.group is None else _groups(frame, selection.group)
    if gaps := int(np.isnan(values).sum()):
        notes.append(f"The inputs have {gaps} gaps, which the model fills.")
    # A window has each tag's rhythm from the log itself.
    lively = [tag.name for tag in tags if not (window or tag.categories) and _is_lively(frame[tag.name])]
    lines, counts = (
        _lines(table, frame, selection.line, window.lines if window else ()) if selection.line else (None, {})
    )
    preparation = Preparation(
        rows_used=len(frame),
        rows_skipped=table.rows - len(frame),
        left_out=left_out,
        notes=notes,
        lively=lively,
        line_column=selection.line,
        lines=counts,
    )
    past = past_values(frame, [tag.name for tag in tags])
    parts = None if labels else _parts(frame, InputReader(tags, [NO_CODES] * len(tags)))
    censored = None if labels else _bounds(frame, selection.target)
    return Samples(
        tuple(tags), values, target, labels, groups, times, past, censored, lines, parts
    ), preparation


def build_scoring_set(
    table: Table,
    selection: Selection,
    reader: InputReader,
    labels: Sequence[Label] | None,
    unit: str | None,
    lines: Sequence[str] = (),
) -> Samples:
    """Read another table for a fitted version, which has these tags and labels and a target in this unit."""
    for name in filter(None, (*reader.names, selection.line)):
        find_column(table.columns, name, "dataset")
    has_classes = labels is not None and selection.limit is None
    result = [] if has_classes else [Tag(find_column(table.columns, selection.target, "target").name, unit)]
    check_tags(table.columns, table.rows, [*reader.tags, *result])
    plain = selection.model_copy(update={"group": None})
    frame, times, _ = _assayed_rows(table, plain, reader.names, None)
    known = None if labels is None else tuple(labels)
    target = _encode_target(frame[selection.target], known, selection.limit)
    return Samples(
        tuple(reader.tags),
        tag_values(frame, reader),
        target,
        known,
        None,
        times,
        past_values(frame, reader.names),
        lines=_lines(table, frame, selection.line, lines)[0] if selection.line else None,
        parts=None if labels else _parts(frame, reader),
    )


def _assayed_rows(
    table: Table, selection: Selection, inputs: Sequence[str], window: Window | None
) -> tuple[pl.DataFrame, Vector | None, list[str]]:
    """The rows that have a target, in time order where the table has times, and those times."""
    rows = table.rows - find_column(table.columns, selection.target, "target").missing
    if rows * len(inputs) > MOST_CELLS:
        raise TooLargeError(
            f"{rows:,} rows × {len(inputs):,} columns is past the limit of {MOST_CELLS:,} cells for a fit. "
            "Choose fewer inputs, or align the log with its assays first."
        )
    clocks = [column for column in table.columns if column.kind == "time" and column.missing < table.rows]
    clock = min(clocks, key=lambda column: column.missing).name if clocks else None
    if window and len(clocks) > 1:  # an aligned table begins with the start and the end of sampling
        clock = clocks[1].name
    names = dict.fromkeys(
        name for name in (selection.target, selection.group, selection.line, clock, *inputs) if name
    )
    for column in table.columns:
        if column.name in names:
            names |= dict.fromkeys(companion_name(column.name, role) for role in column.companions)
    frame = pick(table, names).filter(pl.nth(0).is_not_null()).collect(engine="streaming")
    if frame.is_empty():
        raise InvalidInputError(f"No row has a value of {selection.target!r}. Name the column of assays.")
    if clock is None or frame[clock].null_count() > len(frame) / 2:
        return frame, None, []
    # A row without a time stays beside the row above it, as in a sheet that gives each day once.
    times = seconds(frame[clock].forward_fill().backward_fill())
    order = np.argsort(times, kind="stable")
    return frame[order], times[order], [f"Validation follows the time order of {clock!r}."]


def _lines(
    table: Table, frame: pl.DataFrame, column: str, logged: Sequence[str]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """Return each assay's line, and the number of assays of every line that the table or its log has."""
    known = line_names(pick(table, [column]).unique().collect().to_series(), logged)
    own = tuple(spelled(frame[column], known))
    if unnamed := own.count(""):
        raise unfit(
            f"{unnamed} of the assays name no line in {column!r}.", "line", "Fill it in, or leave {} out."
        )
    return own, {line: own.count(line) for line in known}


def _parts(frame: pl.DataFrame, reader: InputReader) -> tuple[Parts | None, ...] | None:
    """Return the windows of the long assays, if there are any."""
    names = [name for tag in reader.names if (name := companion_name(tag, WINDOWS_ROLE)) in frame]
    rows = pl.DataFrame([frame[name] for name in names]).iter_rows(named=True)
    parts = tuple(parts_of(row, reader.names, reader.read) for row in rows)
    return parts if any(parts) else None


def _bounds(frame: pl.DataFrame, target: str) -> Matrix | None:
    """Return the least and the most that each result such as <0.02 allows, if there are any."""
    absent = pl.repeat(None, len(frame), dtype=pl.Float64, eager=True)
    least, most = (
        frame.get_column(companion_name(target, BOUND_ROLES[sign]), default=absent) for sign in "><"
    )
    if (plain := (least.is_null() & most.is_null()).to_numpy()).all():
        return None
    return np.where(
        plain[:, None], np.nan, np.column_stack([least.fill_null(-np.inf), most.fill_null(np.inf)])
    )


def _is_lively(cells: pl.Series) -> bool:
    """Whether a tag has many values and none that it rests at, as a closed valve rests at 0."""
    counts = cells.drop_nulls().unique_counts().to_numpy()
    return bool(len(counts) > min(counts.sum() / 2, 500) and counts.max() <= max(2, counts.sum() / 10))


def _as_text(cells: pl.Series) -> pl.Series:
    """A column of codes reads as numbers in a file that happens to hold only "1" and "2"."""
    return cells if cells.dtype == pl.String else cells.cast(pl.String).str.strip_suffix(".0")


def _positions(cells: pl.Series, names: Sequence[Label]) -> Vector:
    if isinstance(names[0], str) or cells.dtype == pl.String:
        cells, keys = _as_text(cells), pl.Series([str(name) for name in names])
    else:
        keys = pl.Series([float(name) for name in names])
    return cells.replace_strict(keys, range(len(keys)), default=None, return_dtype=pl.Float64).to_numpy()


def _categories(cells: pl.Series) -> tuple[str, ...] | None:
    return tuple(cells.drop_nulls().unique().sort()) if cells.dtype == pl.String else None


def _labels(assays: pl.Series, limit: float | None) -> tuple[Label, ...]:
    if limit is not None:
        return LIMIT_LABELS
    distinct = assays.unique().sort().to_list()
    if len(distinct) > min(MOST_CATEGORIES, max(len(assays) / 2, 3)):
        cause = f"{assays.name!r} has {len(distinct)} values in {len(assays)} rows, too many to be classes."
        if assays.dtype == pl.String:
            raise unfit(
                cause, "target", "Correct the cells that are not numbers, or give a column of classes as {}."
            )
        by_limit = Fix("limit", say="Give {} to classify them as over or under it,")
        raise InvalidInputError(cause, "wrong_column", by_limit, Fix("task", "regression", say="or give {}."))
    whole = assays.dtype != pl.String and all(value.is_integer() for value in distinct)
    return tuple(map(int, distinct) if whole else distinct)


def _encode_target(assays: pl.Series, labels: tuple[Label, ...] | None, limit: float | None) -> Vector:
    if labels is None:
        return assays.to_numpy(writable=True)
    if limit is not None:
        return (assays.to_numpy() > limit).astype(np.float64)
    positions = _positions(assays, labels).copy()
    if np.isnan(positions).any():
        unseen = _as_text(assays.filter(np.isnan(positions))).unique().sort()
        raise InvalidInputError(
            f"{assays.name!r} holds {listed(unseen)}, but the model knows only the classes "
            f"{listed(map(str, labels))}. Correct or remove those rows."
        )
    return positions


def _encode(cells: pl.Series, categories: tuple[str, ...] | None) -> Vector:
    return cells.cast(pl.Float64).to_numpy() if categories is None else _positions(cells, categories)


def _encode_inputs(frame: pl.DataFrame, tags: Sequence[Tag]) -> Matrix:
    return np.column_stack([_encode(frame[tag.name], tag.categories) for tag in tags])


def _why_left_out(
    column: Column, cells: pl.Series, selection: Selection, assays: pl.Series, classes: Vector | None
) -> LeftOut | None:
    name, known = column.name, len(cells) - cells.null_count()
    if name in selection.exclude:
        return LeftOut(column=name, code="excluded", reason="It was excluded.")
    if name == selection.line:
        return LeftOut(column=name, code="line", reason="It names the line.")
    if column.kind == "time":
        return LeftOut(column=name, code="time", reason="Times only give the order of the rows.")
    if not known:
        return LeftOut(column=name, code="empty", reason="It has no value in any row that has a target.")
    categories = _categories(cells)
    values = _encode(cells, categories)
    if constant_columns(values[:, None])[0]:
        return LeftOut(column=name, code="constant", reason="It is constant.")
    if selection.features is not None:
        if categories and len(categories) > MOST_CATEGORIES:
            raise unfit(
                f"{name!r} has {len(categories)} different texts, and the limit is {MOST_CATEGORIES}.",
                "features",
                "Correct the cells that should be numbers, or take it out of {}.",
            )
        return None

    remedy = "Choose it as an input to use it."
    if name in (f"{selection.target}_lower", f"{selection.target}_upper"):
        return LeftOut(column=name, code="target_copy", reason=f"It is a bound of the target. {remedy}")
    if name == selection.group:
        return LeftOut(column=name, code="group", reason=f"It groups the rows. {remedy}")
    if (classes is not None and is_relabelling(values, classes)) or (
        not categories and assays.dtype != pl.String and is_copy(values, assays.to_numpy())
    ):
        return LeftOut(column=name, code="target_copy", reason=f"It is a copy of the target. {remedy}")
    if known < len(cells) / 2:
        reason = f"It has a value in only {known} of {len(cells)} rows. {remedy}"
        return LeftOut(column=name, code="gaps", reason=reason)
    if categories and len(categories) > min(MOST_CATEGORIES, max(known * 0.45, 4)):
        reason = f"It has {len(categories)} different texts in {known} rows, like an id or a remark."
        return LeftOut(column=name, code="id", reason=reason)
    if not categories and is_identifier(name, values):
        return LeftOut(column=name, code="id", reason=f"It is an id or a row counter. {remedy}")
    return None


def _groups(frame: pl.DataFrame, group: str) -> Indices:
    ranks = frame[group].rank("dense").cast(pl.Float64).to_numpy()
    # A row that names no group is a group of its own.
    groups = np.unique(ranks, return_inverse=True, equal_nan=False)[1]
    if groups.max() == 0:
        cause = f"All rows have the same {group!r}, so none could be held out."
        raise unfit(cause, "group", "Give another column as {}.")
    return groups
