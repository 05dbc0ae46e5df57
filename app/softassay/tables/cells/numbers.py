"""Columns of text to numbers, and the decimal mark that they need."""

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells.evidence import ColumnEvidence, Example
from softassay.tables.cells.meaning import AMBIGUOUS
from softassay.tables.options import Mark
from softassay.wording import quoted


def plain_numbers(cell: pl.Expr, mark: Mark, padded: bool) -> pl.Expr:
    """Convert the cells that are plain numbers under this mark, quickly; the rest become null."""
    cell = cell.str.strip_chars() if padded else cell
    if mark == ",":
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
    return cell.cast(pl.Float64, strict=False)


def note_marks(
    evidence: ColumnEvidence, texts: pl.Series, numbers: pl.Series, lines: pl.Series, mark: Mark
) -> None:
    """Record whether the plain numbers prove the decimal mark, or depend on it."""
    marked = texts.str.contains(mark, literal=True) & numbers.is_not_null()
    if not marked.any():
        return
    texts, lines = texts.filter(marked), lines.filter(marked)
    ambiguous = texts.str.contains(rf"^\s*[-+]?{AMBIGUOUS}\s*$")
    if not ambiguous.all():
        evidence.marks.add(mark)
    if ambiguous.any():
        at = ambiguous.arg_true()[0]
        evidence.ambiguous.setdefault(mark, Example(lines[at], texts[at].strip()))


def scaled(cells: pl.Series, factor: pl.Series | float) -> pl.Series:
    """Multiply, without the noise in the last digit that would make 34 pg differ from 0.034 ng."""
    return (cells * factor).round_sig_figs(14)


def proven_mark(evidence: ColumnEvidence, in_file: set[Mark], earlier: Mark | None) -> Mark | None:
    """Return the mark that the column shows, else the one that the file or earlier rows show."""
    marks = evidence.marks or in_file
    if not marks:
        return earlier
    return next(iter(marks)) if len(marks) == 1 else None


def check_unproven(evidence: ColumnEvidence, name: str, place: str, point_is_usual: bool) -> None:
    """Refuse a column without a proven mark if any of its values depends on one."""
    example = evidence.ambiguous.get(",")
    if example is None and not point_is_usual and "." not in evidence.marks:
        example = evidence.ambiguous.get(".")
    if example:
        raise InvalidInputError(
            f"Column {quoted(name)}, {place} {example.line}: {quoted(example.text)} is ambiguous: its "
            "mark may be decimal or stand between thousands.",
            "unclear_number",
            Fix("decimal", "comma", "point"),
        )
