"""Pieces of notes and refusals."""

from collections.abc import Iterable, Sequence


def quoted(text: str) -> str:
    """Quote a cell or name, shortened if it is long."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(names: Iterable[str], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + rest


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def reasons_cell(reasons: Iterable[tuple[str, Sequence[str]]]) -> str | None:
    """Put an estimate's reasons, each a code and its tags, into one cell."""
    return "; ".join(f"{code} ({', '.join(tags)})" if tags else code for code, tags in reasons) or None
