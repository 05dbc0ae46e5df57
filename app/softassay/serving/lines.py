"""Rows of several lines, each estimated by its own line's sensor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from softassay.errors import Fix, InvalidInputError
from softassay.serving.estimate import Estimates
from softassay.serving.served import Served
from softassay.signals.lines import same_line
from softassay.signals.values import Value, as_text
from softassay.wording import quoted
from softassay_models.arrays import Indices


def line_of(named: str, cell: Value) -> str:
    """Return a row's line: the one that the request names, or the one in the row's own line column."""
    own = as_text(cell)
    if named and own and not same_line(named, own):
        raise InvalidInputError(
            f"Line {quoted(named)} was asked for, but a row is of line {quoted(own)}.",
            "unknown_line",
            Fix("line", say="Leave {} out, so that each row counts for its own line."),
        )
    return named or own


def by_line(
    served: Served, named: str, cells: Sequence[Value], estimate: Callable[[Served, Indices], Estimates]
) -> Estimates:
    """Estimate the rows of each line together, and return all in their order. `cells` is the line column."""
    rows_of = defaultdict(list)
    for row, cell in enumerate(cells):
        rows_of[line_of(named, cell)].append(row)
    parts = [estimate(served.on(line), np.array(rows)) for line, rows in rows_of.items()]
    order = np.argsort(list(chain(*rows_of.values()))).tolist()
    columns = (list(chain(*pieces)) for pieces in zip(*parts, strict=True))
    return Estimates._make([column[at] for at in order] for column in columns)
