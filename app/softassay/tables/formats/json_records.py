"""JSON: a list of records, one record to a line, or columns."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from softassay.errors import InvalidInputError, TooLargeError
from softassay.tables.cells.meaning import AMBIGUOUS
from softassay.tables.formats.decoding import text_blocks
from softassay.tables.formats.grid import Grid, typed_grid
from softassay.tables.options import SizeLimits, check_size
from softassay.wording import quoted

_SHAPES = 'Send a list of records, such as [{"T": 905, "O2": 7.1}, …].'
# Comment lines, and the code fence that comes along when JSON is copied from a page.
BETWEEN = re.compile(r"(?:\s+|(?://|#|```).*)*+")
_AMBIGUOUS = re.compile(f"-?{AMBIGUOUS}")


def json_grid(path: Path, encoding: str, limits: SizeLimits) -> Grid:
    """Open a JSON table. Nested objects give columns named by their path."""
    check_size(
        path.stat().st_size, min(limits.json_bytes, limits.bytes), "The JSON", "Save it as CSV or Parquet."
    )
    text = b"".join(text_blocks(path, encoding, limits.json_bytes)).decode()
    try:
        documents = list(_documents(text))
        records = _records(documents[0]) if len(documents) == 1 else documents
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}. Correct it."
        ) from None
    except RecursionError:
        raise _too_deep(limits) from None
    columns: dict[str, list[str | None]] = {}
    for index, record in enumerate(records):
        if not isinstance(record, dict):
            raise InvalidInputError(f"Record {index + 1} is not an object. {_SHAPES}")
        for name, cell in _flat(record, "", limits, 1):
            if name not in columns:
                limits.check_shape(len(records), len(columns) + 1, held=True)
                columns[name] = [None] * len(records)
            columns[name][index] = cell
    cells = pl.LazyFrame(
        [pl.Series(str(at), column, pl.String) for at, column in enumerate(columns.values())]
    )
    grid = typed_grid(cells, len(records), "record", list(columns))
    grid.notes["format"] = "Read as JSON."
    return grid


def _documents(text: str) -> Iterator[Any]:
    # Numbers stay text, like every other format's cells.
    decoder = json.JSONDecoder(
        parse_float=_spelled, parse_int=str, parse_constant=str, object_pairs_hook=_object
    )
    at = 0
    while (at := BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        document, at = decoder.raw_decode(text, at)
        yield document


def _spelled(number: str) -> str:
    return number + "0" if _AMBIGUOUS.fullmatch(number) else number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        last = {name: at for at, (name, _) in enumerate(pairs)}
        name = next(name for at, (name, _) in enumerate(pairs) if last[name] != at)
        raise InvalidInputError(f"A JSON object has the key {quoted(name)} twice. Remove or rename one.")
    return record


def _records(document: Any) -> list[Any]:
    """Find the records in a document, in any of the shapes that pandas and web services write."""
    if isinstance(document, list):
        if document and all(isinstance(row, list) for row in document):
            return _named(document[0], document[1:])
        return document
    if not isinstance(document, dict):
        raise InvalidInputError(f"The JSON holds no table. {_SHAPES}")
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _named(document["columns"], document["data"])
    values = list(document.values())
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if values and all(isinstance(value, list) for value in values) and not tables:
        if len(set(map(len, values))) > 1:
            raise InvalidInputError("The JSON's columns differ in length. Write null for each gap.")
        return _named(list(document), [list(row) for row in zip(*values, strict=True)])
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in document):
            return values
        keys = values[0].keys()
        if all(key.isdigit() for key in keys) and all(value.keys() == keys for value in values):
            return [{name: column[key] for name, column in document.items()} for key in keys]
        raise InvalidInputError(
            f"The JSON does not show which keys are rows and which are columns. {_SHAPES}"
        )
    return [document]


def _named(names: list[Any], rows: list[Any]) -> list[Any]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise InvalidInputError(f"Record {number} does not have {len(names)} values, one for each name.")
    return [_object(list(zip(map(str, names), row, strict=True))) for row in rows]


def _flat(
    record: dict[str, Any], prefix: str, limits: SizeLimits, depth: int
) -> Iterator[tuple[str, str | None]]:
    if depth > limits.json_depth:
        raise _too_deep(limits)
    for key, value in record.items():
        name = prefix + _printable(key)
        if isinstance(value, dict):
            # Readings are posted as {time, values: {tag: value}}.
            yield from _flat(value, "" if name == "values" else f"{name}.", limits, depth + 1)
        elif isinstance(value, list):
            raise InvalidInputError(
                f"The field {quoted(name)} holds a list, where a cell is expected. {_SHAPES}"
            )
        else:
            yield (
                name,
                _printable(value) if isinstance(value, str) else None if value is None else json.dumps(value),
            )


def _printable(text: str) -> str:
    """Replace the half surrogates that JSON's escapes can spell."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _too_deep(limits: SizeLimits) -> TooLargeError:
    return TooLargeError(f"The JSON is nested more than {limits.json_depth} deep. {_SHAPES}")
