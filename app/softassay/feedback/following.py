"""The table that a fit learns from: its dataset as the model's ledger has it."""

from collections.abc import Callable

import polars as pl

from softassay.feedback.ledger import Ledger
from softassay.feedback.sheet import assayed, clocks_of, line_column_of, rows_of
from softassay.schemas.assays import Cells, LedgerEntry
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import LedgerUse, Unused, Version
from softassay.store.database import Database
from softassay.tables.columns import BOUND_ROLES, WINDOWS_ROLE, companion_name
from softassay.tables.storage.summary import table_of
from softassay.tables.table import Table


def follow_ledger(
    database: Database,
    version: Version,
    dataset: Dataset,
    table: Table,
    cells_of: Callable[[LedgerEntry], Cells | None],
) -> tuple[Table, LedgerUse]:
    """Correct and drop the dataset's rows, and add the posted assays for which `cells_of` has inputs."""
    with database.read() as connection:
        ledger = Ledger(connection, version)
    use = LedgerUse(state=ledger.state)
    use.unused += [Unused(assay=f"lab row {each.row}", reason=each.reason) for each in dataset.skipped]
    for entry in ledger.foreign:
        conflict = entry.quantity.conflict_with(version.quantity)
        use.unused.append(Unused(assay=entry.id, reason=f"It measures something else: {conflict}."))
    if not ledger.stored and not ledger.periods:
        return table, use

    frame = assayed(table, version.target).collect()
    line_column = line_column_of(dataset, version.recipe.line)
    ledger.sheet = rows_of(frame.lazy(), version.target, clocks_of(dataset), line_column)
    if line_column:  # a posted assay may be of line B, where the sheet has only 1 and 2
        frame = frame.with_columns(pl.Series(line_column, [row.line for row in ledger.sheet], pl.String))
    is_kept, rows = [], []
    for row in ledger.sheet:
        item = ledger.overrides.get(row.row, row)
        status = ledger.status_of(item)
        is_kept.append(status == "accepted" and (item.value, item.reported) == (row.value, row.reported))
        if status != "accepted":
            use.unused.append(Unused(assay=item.id, reason=_why(ledger.shown(item))))
        elif not is_kept[-1]:
            use.corrected.append(item.id)
            rows.append((row.row, frame.row(row.row, named=True) | _result(version, ledger.entry(item))))

    for entry in ledger.posted:
        status = ledger.status_of(entry)
        cells = cells_of(entry) if status == "accepted" else None
        if (
            lack := _why(ledger.shown(entry))
            if status != "accepted"
            else _lack(version, dataset, entry, cells)
        ):
            use.unused.append(Unused(assay=entry.id, reason=lack))
        else:
            use.added.append(entry.id)
            row_cells = (cells or {}) | _sample(version, dataset, entry) | _result(version, entry)
            rows.append((len(frame) + len(rows), row_cells))

    bounds = {companion_name(version.target, role): pl.Float64() for role in BOUND_ROLES.values()}
    # The first long assay may come after a sheet of short ones.
    tags = dataset.window.tags if dataset.window else {}
    windows = {companion_name(tag, WINDOWS_ROLE) for tag in tags} & {
        name for _, cells in rows for name in cells
    }
    changed = [
        pl.Series(name, [cells.get(name) for _, cells in rows], kind, strict=False)
        for name, kind in {**frame.schema, **bounds, **dict.fromkeys(sorted(windows), pl.String())}.items()
    ]
    # A corrected row keeps its place, which is the only order that a sheet without times has.
    places = [at for at, kept in enumerate(is_kept) if kept] + [place for place, _ in rows]
    whole = pl.concat([frame.filter(is_kept), pl.DataFrame(changed)], how="diagonal")
    units = {column.name: column.unit for column in table.columns}
    return table_of(whole[pl.Series(places, dtype=pl.Int64).arg_sort()], units), use


def _why(entry: LedgerEntry) -> str:
    return "It is held until someone confirms it." if entry.status == "held" else f"Excluded: {entry.reason}"


def _lack(version: Version, dataset: Dataset, entry: LedgerEntry, cells: Cells | None) -> str | None:
    """Say why a posted assay makes no row of this dataset, if it does not."""
    kinds = {column.name: column.kind for column in dataset.columns}
    if isinstance(entry.value, str) and kinds[version.target] == "number":
        return "Its result is not a number."
    line_column = line_column_of(dataset, version.recipe.line)
    if bool(entry.line) != bool(line_column):
        return (
            "It names no line." if line_column else f"It is of line {entry.line}, and this fit has no lines."
        )
    if cells is None:
        return "No readings cover its period."
    offered = dataset.window.tags if dataset.window else [name for name in kinds if kinds[name] != "time"]
    tags = set(version.recipe.features or offered) - {version.target, line_column, *version.recipe.exclude}
    known = sum(cells.get(tag) is not None for tag in tags)
    return f"It has a value for only {known} of the {len(tags)} tags." if 2 * known < len(tags) else None


def _sample(version: Version, dataset: Dataset, entry: LedgerEntry) -> dict[str, object]:
    """Return the cells that say when and where an assay was sampled."""
    cells: dict[str, object] = dict(zip(clocks_of(dataset) or (), (entry.start, entry.end), strict=False))
    if line_column := line_column_of(dataset, version.recipe.line):
        cells[line_column] = entry.line
    return cells


def _result(version: Version, entry: LedgerEntry) -> dict[str, object]:
    """Return the cells of the target and its bounds."""
    cells: dict[str, object] = {version.target: entry.value}
    for sign, role in BOUND_ROLES.items():
        is_bound = entry.reported is not None and entry.reported[0] == sign
        cells[companion_name(version.target, role)] = float(str(entry.reported)[1:]) if is_bound else None
    return cells
