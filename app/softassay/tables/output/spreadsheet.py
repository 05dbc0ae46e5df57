"""Text that stays text when a spreadsheet opens it."""

import re

# Spreadsheets run a cell that starts with one of these as a formula, also after spaces.
FORMULA_START = r"^\s*[-+=@＝＋－＠]|^[\t\r]"


def as_text(cell: str) -> str:
    """Return a text cell for a CSV file, with an apostrophe in front if it would run as a formula."""
    return f"'{cell}" if re.match(FORMULA_START, cell) else cell
