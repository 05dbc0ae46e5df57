"""pandas and polars frames as the service takes them. Neither library is imported here."""

import io
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import IO, Any, Protocol

from softassay.errors import InvalidInputError


class Frame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...


Source = Frame | str | PathLike[str]
FormFiles = list[tuple[str, tuple[str, IO[bytes]]]]


@contextmanager
def attached(sources: Sequence[Source]) -> Iterator[FormFiles]:
    """Yield files and frames as the parts of a form. httpx sends a file without holding it in memory."""
    with ExitStack() as stack:
        yield [
            ("file", _opened(Path(each), stack) if isinstance(each, str | PathLike) else _written(each))
            for each in sources
        ]


def rows_of(frame: Any) -> list[dict[str, Any]]:
    """Return a frame's rows by column name."""
    rows: list[dict[str, Any]] = frame.to_dicts() if _is_polars(frame) else _flat(frame).to_dict("records")
    return rows


def as_body(content: object) -> bytes:
    """Return JSON. A NaN stays as Python writes it, which the service reads as a gap."""
    return json.dumps(content, default=_plain).encode()


def _plain(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    if hasattr(value, "dtype"):
        return value.tolist()
    raise InvalidInputError(f"A {type(value).__name__} cannot be sent. Use numbers, texts and times.")


def _is_polars(frame: object) -> bool:
    return hasattr(frame, "write_parquet")


def _flat(frame: Any) -> Any:
    """An index of pandas that has a name or holds times is a column; one that counts rows is not."""
    if any(frame.index.names):
        return frame.reset_index()
    return frame.reset_index(names="time") if frame.index.dtype.kind == "M" else frame


def _written(frame: Any) -> tuple[str, IO[bytes]]:
    if _is_polars(frame):
        frame.write_parquet(data := io.BytesIO())
        return "frame.parquet", data
    # pandas needs another package for Parquet. In JSON, unlike CSV, a number cannot be misread.
    rows = [
        {
            name: None if isinstance(cell, float) and not math.isfinite(cell) else cell
            for name, cell in row.items()
        }
        for row in rows_of(frame)
    ]
    return "frame.json", io.BytesIO(as_body(rows))


def _opened(path: Path, stack: ExitStack) -> tuple[str, IO[bytes]]:
    if not path.is_file():
        raise InvalidInputError(f"{path} is not a file. Save the data as one, and name that.")
    try:
        return path.name.encode(errors="replace").decode(), stack.enter_context(path.open("rb"))
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read {path}: {error.strerror}. Close it in any other program."
        ) from None
