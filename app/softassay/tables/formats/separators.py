"""Which separator a text table has, and its lines split at it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from softassay.errors import InvalidInputError
from softassay.tables.cells.meaning import read_cell

SPACES = " "
NONE = "\x1f"
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", SPACES: "spaces"}

_TOKEN = re.compile(r'"[^"]*"|[^ \t\r\n]+')
_TOKEN_OR_TIME = re.compile(r'"[^"]*"|[0-9]\S{5,10} [0-9]{1,2}:[0-9]{2}\S*(?: [AP]M\b)?|[^ \t\r\n]+')
_PHRASE = re.compile(r"[^ \t\r\n]+(?: [^ \t\r\n]+)*")
_TWO_NUMBERS = re.compile(r"[0-9] [-+]?[0-9.,]+(\s|$)")
# Of each line, so many cells are enough to tell the separators apart.
_SCORED_CELLS = 40
# The other lines of a short table may be titles and remarks.
_EVEN = 0.7

csv.field_size_limit(2**24)


def split(
    lines: Iterable[str], separator: str, first: int = 1, width: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line and cells. Spaces are split in the way that gives `width` cells, if one does."""
    if separator == SPACES:
        for number, line in enumerate(lines, first):
            ways = _ways_to_split(line)
            yield number, next((cells for cells in ways if len(cells) == width), ways[0])
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error:
        raise unclosed_quote(number) from None


def unclosed_quote(line: int) -> InvalidInputError:
    """Return the refusal for a quotation mark that swallows the lines after it."""
    return InvalidInputError(
        f'Line {line} opens a quotation mark (") that is not closed. Close or remove it.'
    )


def spaced_width(lines: list[str]) -> int:
    """Return the number of cells that most lines can be split into at spaces."""
    counts = Counter(
        width for line in lines for width in dict.fromkeys(map(len, _ways_to_split(line))) if width > 1
    )
    return max(sorted(counts), key=counts.__getitem__, default=1)


def find_separator(lines: list[str]) -> str:
    """Return the separator that leaves most of the text in cells that are numbers or times."""
    lines = [line for line in lines if line.strip()]
    if lines and "," not in lines[0] and _one_column_with_commas(lines):
        return NONE
    scores = {separator: _score(lines, separator) for separator in NAMES}
    if scores[SPACES] <= max(0, _score(lines, NONE)) or _has_other_separator(lines, scores):
        del scores[SPACES]
    # Commas that give each line another number of cells stand in names, as in 2,3,7,8-TCDD.
    if _evenness(lines, ",") < _EVEN <= max(_evenness(lines, other) for other in "\t;|"):
        del scores[","]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= 0 else NONE


def _evenness(lines: list[str], separator: str) -> float:
    """Return the share of the lines that this separator splits into the usual number of cells."""
    widths = Counter(len(cells) for _, cells in split(_later(lines), separator))
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0.0)


def _has_other_separator(lines: list[str], scores: dict[str, float]) -> bool:
    """Times and names hold spaces, and numbers commas; any other separator is there for a reason."""
    words = (word for line in _later(lines) for word in line.split())
    commas = scores[","] >= 0 and any("," in word and read_cell(word).is_text for word in words)
    return commas or any(scores[other] >= 0 for other in "\t;|")


def _later(lines: list[str]) -> list[str]:
    """Titles may fill the top, so the later lines decide."""
    return lines[len(lines) // 2 if len(lines) > 20 else 0 :]


def _one_column_with_commas(lines: list[str]) -> bool:
    cells = [read_cell(line) for line in lines]
    return cells[0].is_text and len(lines[0].split()) < 4 and not any(cell.is_text for cell in cells[1:])


def _score(lines: list[str], separator: str) -> float:
    """Return the share of the text that is values, or -1 if the separator splits too few lines."""
    lines = _later(lines)
    width = spaced_width(lines) if separator == SPACES else 0
    rows = [cells for _, cells in split(lines, separator, width=width)]
    parted = sum(len(cells) > 1 for cells in rows)
    if separator != NONE and (not parted or parted < min(len(rows) / 2, max(2, len(rows) / 4))):
        return -1
    cells = [cell.strip() for row in rows for cell in row]
    sample = cells[:: max(1, len(cells) // (_SCORED_CELLS * len(rows) + 1))]
    values = sum(len(cell) for cell in sample if read_cell(cell).is_value)
    return values / max(1, sum(map(len, sample)))


def _ways_to_split(line: str) -> list[list[str]]:
    ways = (_TOKEN, _TOKEN_OR_TIME) if _TWO_NUMBERS.search(line) else (_TOKEN, _TOKEN_OR_TIME, _PHRASE)
    return [[cell.strip('"') for cell in way.findall(line)] for way in ways]
