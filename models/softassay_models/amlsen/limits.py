"""The largest tables that a fit takes."""

import numpy as np

from softassay_models.amlsen.learned import fitting as learned
from softassay_models.amlsen.paper import fitting as paper
from softassay_models.arrays import Matrix, Vector
from softassay_models.errors import FitError

MAX_COLUMNS = 10_000
_LARGEST_TARGET = 1e100


def check_size(preset: str, inputs: Matrix, target: Vector) -> None:
    """Refuse a table that is past a limit."""
    rows, columns = inputs.shape
    if preset == "paper" and rows > paper.MAX_ROWS:
        raise FitError(
            f"The paper preset takes at most {paper.MAX_ROWS:,} rows, and this table has {rows:,}. "
            f"Use the default preset, which takes {learned.MAX_ROWS:,}."
        )
    if rows > learned.MAX_ROWS:
        raise FitError(
            f"A fit takes at most {learned.MAX_ROWS:,} rows, and this table has {rows:,}. "
            "Average the rows over longer windows, or use a shorter period."
        )
    if columns > MAX_COLUMNS:
        raise FitError(
            f"A fit takes at most {MAX_COLUMNS:,} inputs, and this table has {columns:,}. Leave some out."
        )
    if (largest := np.abs(target).max()) > _LARGEST_TARGET:
        raise FitError(
            f"The target reaches {largest:g}, which is no measurement. Remove that row, or change the unit."
        )
