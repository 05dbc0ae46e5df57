"""A long-term sampler's assay: the mean, over weeks, of the concentrations in short windows.

Its row holds the windows' weighted means. Beside each tag, a companion holds the windows themselves as JSON:
for each its end, its weight, the tag's value, and the bands of the tag's past.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import polars as pl

from softassay.signals.derived import statistic_of
from softassay.signals.memory import PAST_ROLES
from softassay.signals.values import Value
from softassay.tables.columns import WINDOWS_ROLE, companion_name
from softassay_models.arrays import Matrix, Vector
from softassay_models.samples import Parts

# A day's composite sample still suits a live window. A cartridge stays in the stack for weeks.
LONGEST_SHORT = 48 * 3600.0
# The live window where no assay is short: that of a manual dioxin test.
_USUAL_WINDOW = 6 * 3600.0
# A month of six-hour windows. Beyond that the windows of an assay grow longer.
_MOST_WINDOWS = 128


def live_window(lengths: Vector) -> float:
    """Choose the window of live estimates: the typical short assay's."""
    short = lengths[lengths <= LONGEST_SHORT]
    return float(np.median(short)) if len(short) else _USUAL_WINDOW


def window_edges(start: float, end: float, window: float) -> Vector | None:
    """Cut a long assay's period into windows. A short one gets None."""
    if not window or end - start <= max(LONGEST_SHORT, 2 * window):
        return None
    return np.linspace(start, end, min(round((end - start) / window), _MOST_WINDOWS) + 1)


def weights_of(coverage: Vector, flow: Vector | None, least: float) -> Vector:
    """Weigh windows by the share of them in which the plant was seen to run, and by the flue gas flow."""
    weights = np.where(coverage >= least - 1e-9, coverage, 0.0)
    if flow is not None and (known := (flow == flow) & (weights > 0)).any():
        weights = weights * np.where(known, flow, flow[known].mean()).clip(0)
    return weights


def long_row(windows: pl.DataFrame, tags: Sequence[str], ends: Vector, weights: Vector) -> dict[str, Any]:
    """Return an assay's cells from the aligned rows of its windows. Without any weight, there are none."""
    if not (kept := weights > 0).any():
        return {}
    windows, ends, weights = windows.filter(kept), ends[kept], weights[kept] / weights[kept].sum()
    cells: dict[str, Any] = {}
    for tag in tags:
        names = [
            name for name in (tag, *(companion_name(tag, role) for role in PAST_ROLES)) if name in windows
        ]
        columns = [windows[name] for name in names]
        cells |= {each.name: _mean(each, weights) for each in columns}
        rows = zip(ends.tolist(), weights.tolist(), *(each.to_list() for each in columns), strict=True)
        cells[companion_name(tag, WINDOWS_ROLE)] = orjson.dumps(list(rows)).decode()
    return cells


def parts_of(
    cells: Mapping[str, Any], tags: Sequence[str], read: Callable[[list[dict[str, Value]]], Matrix]
) -> Parts | None:
    """Return the windows in a row's cells, or None for a short assay. `read` turns rows into inputs."""
    texts = {tag: cells.get(companion_name(tag, WINDOWS_ROLE)) for tag in tags}
    if not (stored := {tag: orjson.loads(text) for tag, text in texts.items() if text}):
        return None
    ends, weights = np.array([row[:2] for row in next(iter(stored.values()))]).T
    past = np.full((len(ends), len(tags), len(PAST_ROLES)), np.nan)
    for at, tag in enumerate(tags):
        if tag in stored and len(stored[tag][0]) > 3:
            past[:, at] = np.array([row[3:] for row in stored[tag]], dtype=np.float64)
    values = read([{tag: rows[at][2] for tag, rows in stored.items()} for at in range(len(ends))])
    return Parts(values, ends, weights, None if np.isnan(past).all() else past)


def _mean(cells: pl.Series, weights: Vector) -> float | str | None:
    """A text tag takes the state with the most weight."""
    if cells.null_count() == len(cells):
        return None
    if cells.dtype != pl.String:
        return float(statistic_of(None, cells.to_numpy(), weights))
    states: list[str] = cells.drop_nulls().unique().sort().to_list()
    return max(states, key=lambda state: weights[cells.to_numpy() == state].sum())
