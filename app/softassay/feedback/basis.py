"""A later result must be on the version's basis: its unit, its TEQ scheme and its reference oxygen."""

from softassay.errors import Fix, InvalidInputError
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import Quantity, Version
from softassay.signals.masses import is_trace, mass_factor
from softassay.tables.cells.results import read_result
from softassay.tables.lab.basis import TEQ_COLUMNS, is_oxygen


def quantity_in(dataset: Dataset, target: str) -> Quantity:
    """Return what a column holds, as far as reading the file has shown it."""
    unit = next(column.unit for column in dataset.columns if column.name == target)
    teq = dataset.conventions.teq if target in TEQ_COLUMNS else None
    oxygen = dataset.conventions.oxygen_reference if teq or is_trace(unit) else None
    return Quantity(target=target, unit=unit, teq=teq, oxygen_reference=oxygen)


def sheet_factor(version: Version, sheet: Dataset, target: str) -> float:
    """Return what turns a sheet's results into the version's unit, or refuse the sheet."""
    stated = quantity_in(sheet, target)
    has_oxygen = any(each.kind == "number" and is_oxygen(each.name) for each in sheet.columns)
    # Without a measured O₂ beside them, results are taken to have been corrected by the lab.
    if has_oxygen and version.oxygen_reference is not None and stated.oxygen_reference is None:
        raise _refusal(version, f"it is not corrected to {version.oxygen_reference:g}% O₂")
    return factor_to(version, stated)


def factor_to(version: Version, stated: Quantity) -> float:
    """Return what turns a result into the version's unit, or refuse one on another basis."""
    factor = mass_factor(stated.unit, version.unit)
    converted = {"target": version.target, "unit": version.unit if factor else stated.unit}
    if conflict := stated.model_copy(update=converted).conflict_with(version.quantity):
        raise _refusal(version, conflict)
    return factor or 1.0


def scaled_result(given: float | str, factor: float) -> float | str:
    """Multiply a result, which may be a bound."""
    if factor == 1:
        return given
    value, bound, limit = read_result(given)
    return f"{bound}{limit * factor:.12g}" if limit is not None else float(f"{value * factor:.14g}")


def _refusal(version: Version, conflict: str) -> InvalidInputError:
    basis = version.quantity.model_dump(include={"teq", "oxygen_reference"}, exclude_none=True)
    fixes = (Fix(name, value, say="The model's results were read with {}.") for name, value in basis.items())
    return InvalidInputError(f"The result does not suit the model: {conflict}.", "other_quantity", *fixes)
