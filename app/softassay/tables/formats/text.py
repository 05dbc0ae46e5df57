"""CSV, TSV and columns between spaces."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells.meaning import read_cell
from softassay.tables.formats import separators
from softassay.tables.formats.decoding import text_blocks
from softassay.tables.formats.grid import BATCH_CELLS, HEAD_ROWS, LINE, Grid, head_of
from softassay.tables.options import MEGABYTE, ReadOptions, SizeLimits, check_size

# Large enough for polars to use every core, and small enough for a part to be one row of the database.
BLOCK_BYTES = 24 * MEGABYTE
# The last block is at least so long, which holds any footer.
_TAIL_BYTES = 2**16
_LIKE_ZLIB = (b"x\x01", b"x^", b"x\xda")  # polars would try to unpack text that starts so


def text_grid(path: Path, encoding: str, options: ReadOptions, limits: SizeLimits) -> Grid:
    """Open a text table."""
    start = options.header_row or 0
    top = next(_whole_lines(path, encoding, 2 * limits.line_bytes, limits), b"")
    if b"\0" in top.rstrip(b"\0\n"):
        raise InvalidInputError(
            "The file holds binary data.",
            "unclear_encoding",
            Fix("encoding", say="Upload CSV, TSV, xlsx, xls, Parquet or JSON, or give {}."),
        )
    lines = [line.decode() for line in islice(io.BytesIO(top), start + 10 * HEAD_ROWS)]
    sample = list(islice(filter(str.strip, lines[max(start - 1, 0) :]), HEAD_ROWS))
    separator = options.separator
    if lines and (hint := re.fullmatch(r'"?sep=([\t -~])"?\W*', lines[0])):
        separator, lines[0] = separator or hint[1], "\n"
    for line in sample:
        check_size(len(line), limits.line_bytes, "A line", "Check that the file is a table.")
        limits.check_shape(1, max(len(line.split()), *map(line.count, ",;\t|")) // 10)
    separator = separator or separators.find_separator(sample)
    width = separators.spaced_width(sample) if separator == separators.SPACES else 0
    head = head_of(separators.split(lines, separator, width=width), start)
    text = _Text(path, encoding, separator, limits)
    parted = f", separated by {separators.NAMES.get(separator, repr(separator))}"
    text.notes["format"] = f"Read as {encoding} text{parted * (separator != separators.NONE)}."
    return Grid(head, text.batches, separator=separator, notes=text.notes)


def _whole_lines(path: Path, encoding: str, size: int, limits: SizeLimits) -> Iterator[bytes]:
    """Yield blocks that end with a line, outside quotes. The last is not tiny, so a footer lies within it."""
    rest = b""
    for block in text_blocks(path, encoding, size):
        if len(block) < _TAIL_BYTES:
            rest += block
            continue
        block = _plain_ends(rest + block)
        end = _row_end(block, len(block) - _TAIL_BYTES // 2)
        rest = block[end:]
        check_size(len(rest), limits.line_bytes + _TAIL_BYTES, "A line", "Check that the file is a table.")
        if end and len(block) >= size // 2:
            yield block[:end]
        else:
            rest = block
    if rest := rest.rstrip(b"\x1a\0"):
        yield _plain_ends(rest + b"\n" * (not rest.endswith(b"\n")))


def _row_end(block: bytes, before: int) -> int:
    """Return the end of a line at or before this offset, outside quotes if there is one near."""
    last = end = block.rfind(b"\n", 0, before) + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    for _ in range(HEAD_ROWS):
        if quotes % 2 == 0:
            return end or last
        earlier = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
        quotes -= block.count(b'"', earlier, end)
        end = earlier
    return last


def _plain_ends(block: bytes) -> bytes:
    """Turn a lone carriage return into a line feed; both parsers take CRLF as it is."""
    return re.sub(rb"\r(?=[^\n])", b"\n", block) if b"\r" in block else block


@dataclass
class _Text:
    path: Path
    encoding: str
    separator: str
    limits: SizeLimits
    notes: dict[str, str] = field(default_factory=dict)

    def batches(self, first_line: int, width: int) -> Iterator[pl.DataFrame]:
        line = 1
        for block in _whole_lines(self.path, self.encoding, BLOCK_BYTES, self.limits):
            if line < first_line:
                *passed, block = block.split(b"\n", first_line - line)
                line += len(passed)
            count = block.count(b"\n")
            self.limits.check_shape(line + count, width)
            for piece, lines in _bounded(block, count, width):
                fast = None if self.separator == separators.SPACES else self._fast(piece, line, lines, width)
                yield self._careful(piece, line, width) if fast is None else fast
                line += lines

    def _fast(self, block: bytes, line: int, lines: int, width: int) -> pl.DataFrame | None:
        """Parse with polars, or return None if the block is not one regular row to a line."""
        mark = self.separator.encode()
        if block.startswith(_LIKE_ZLIB) or (b'"' in block and mark + b' "' in block):
            return None
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema=dict.fromkeys(map(str, range(width + 1)), pl.String),
                missing_columns="insert",
                truncate_ragged_lines=False,
            )
        except pl.exceptions.PolarsError:
            return None
        # polars takes the number of columns from the first row.
        if frame.height != lines or block.count(mark, 0, block.index(b"\n")) < width - 1:
            return None
        if frame[str(width - 1)].has_nulls() and "short" not in self.notes:
            raw = block.split(b"\n")
            for index in frame[str(width - 1)].is_null().arg_true():
                if 0 < raw[index].count(mark) < width - 1:
                    self._note_short(line + index)
        return frame.with_row_index(LINE, line)

    def _careful(self, block: bytes, first: int, width: int) -> pl.DataFrame:
        rows = []
        for line, cells in separators.split(io.StringIO(block.decode()), self.separator, first, width):
            if any(self._swallows_rows(cell, width) for cell in cells if "\n" in cell):
                raise separators.unclosed_quote(line)
            if 0 < len(cells) < width:
                self._check_short(line, cells, width)
            extra = next((cell for cell in cells[width:] if cell.strip()), None)
            rows.append(
                [line, *(cell or None for cell in cells[:width]), *[None] * (width - len(cells)), extra]
            )
        schema = {LINE: pl.UInt32, **dict.fromkeys(map(str, range(width + 1)), pl.String)}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def _swallows_rows(self, cell: str, width: int) -> bool:
        later = cell.split("\n")[1:]
        return any(
            line.count(self.separator) >= width - 1
            and any(read_cell(part).is_value for part in line.split(self.separator))
            for line in later
        )

    def _check_short(self, line: int, cells: list[str], width: int) -> None:
        if self.separator != separators.SPACES:
            if len(cells) > 1:
                self._note_short(line)
        elif 2 * sum(read_cell(cell).is_value for cell in cells) > len(cells):
            raise InvalidInputError(
                f"Line {line} has {len(cells)} fields for {width} columns, and spaces do not show which is "
                "missing. Write NA in each empty place, or export with tabs or commas."
            )

    def _note_short(self, line: int) -> None:
        self.notes.setdefault(
            "short", f"Rows that end early have gaps in their last columns, first at line {line}."
        )


def _bounded(block: bytes, lines: int, width: int) -> Iterator[tuple[bytes, int]]:
    """Halve a block of short lines until each piece makes a batch of bounded size."""
    end = _row_end(block, len(block) // 2) if lines * width > 2 * BATCH_CELLS else 0
    if end:
        before = block.count(b"\n", 0, end)
        yield from _bounded(block[:end], before, width)
        yield from _bounded(block[end:], lines - before, width)
    elif lines:
        yield block, lines
