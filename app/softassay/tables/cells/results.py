"""A lab's result, which may be a bound such as <0.002. Files and single assays are both read here."""

import math
from typing import Literal, NamedTuple

from softassay.errors import InvalidInputError
from softassay.signals.codes import is_code
from softassay.tables.cells import vocabulary
from softassay.tables.cells.meaning import Cell, read_cell
from softassay.tables.options import Censored, Mark
from softassay.wording import quoted

_SHARE_OF_LIMIT = {"half": 0.5, "limit": 1.0, "zero": 0.0}


class LabResult(NamedTuple):
    """The number that stands for a result and, if the lab gave only a bound, its side and limit."""

    value: float
    bound: Literal["<", ">"] | None = None
    limit: float | None = None


def result_of(cell: Cell, mark: Mark, censored: Censored) -> LabResult | None:
    """Return a cell's number. One below a detection limit becomes a share of the limit."""
    number = cell.value(mark)
    if number is None:
        return None
    if cell.bound is None:
        return LabResult(number)
    share = _SHARE_OF_LIMIT[censored] if cell.bound == "<" and number > 0 else 1.0
    return LabResult(number * share, cell.bound, number)


def read_result(given: float | str, censored: Censored = "half") -> LabResult:
    """Read one assay's result, or refuse it. `censored` is the convention of the model's dataset."""
    text = str(given)
    cell = read_cell(text) if isinstance(given, str) else Cell("number", float(given))
    if vocabulary.BELOW_LIMIT.fullmatch(text.strip()):
        raise InvalidInputError(f"The result {quoted(text)} gives no limit. Write it as <0.002.")
    if cell.is_ambiguous and "," in text:
        raise InvalidInputError(f"The comma in {quoted(text)} is ambiguous. Write it with a decimal point.")
    result = result_of(cell, ".", censored)
    if result is None or not math.isfinite(result.value):
        raise InvalidInputError(f"The result {quoted(text)} is no number. Write it as 0.02, <0.02 or >0.5.")
    if result.value < 0 and is_code(result.value):
        raise InvalidInputError(f"The result {text} is a code for no value. Send the assay once it is known.")
    return result
