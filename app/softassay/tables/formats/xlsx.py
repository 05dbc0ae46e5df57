"""What fastexcel does not tell of an xlsx: its size before loading, merged cells, formats and its epoch."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from softassay.tables.options import MEGABYTE, SizeLimits, check_size

_STYLES = "xl/styles.xml"
_LEADING_BOUND = re.compile(r'(?:\[[A-Za-z]\w*\])?["\\ ]*([<>≤≥])')
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)([0-9]+)"[^>/]*>')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]{1,7}):([A-Z]+)([0-9]{1,7})"')
# No cell that holds a value is written in fewer bytes.
_CELL_BYTES = 20

# The first and last column, then the first and last row, all from 0.
Area = tuple[int, int, int, int]


class Xlsx:
    """An opened archive. Opening refuses one that would not fit in memory."""

    def __init__(self, archive: zipfile.ZipFile, limits: SizeLimits) -> None:
        self._archive, self._limits = archive, limits
        self._most = min(limits.workbook_bytes, limits.bytes)
        size = sum(member.file_size for member in archive.infolist())
        check_size(size, self._most, "The unpacked workbook", "Save it as CSV.")
        sheets = [name for name in archive.namelist() if "worksheets/" in name]
        self._merged = {name: self._scan(name) for name in sheets}
        self._check_texts(sheets)

    @property
    def counts_from_1904(self) -> bool:
        """Whether day numbers start in 1904, as on old Macs."""
        settings = self._root("xl/workbook.xml").iterfind("{*}workbookPr")
        return any(each.get("date1904") in ("1", "true") for each in settings)

    def merged(self, sheet: str) -> list[Area]:
        """Return the areas whose first cell stands for all."""
        return sorted(self._merged.get(self._member(sheet), ()))

    def shown_bounds(self, sheet: str) -> dict[int, dict[int, str]]:
        """Return, by column and row from 0, the `<` or `>` that a number's format puts before it."""
        found: dict[int, dict[int, str]] = defaultdict(dict)
        if styles := self._bound_styles():
            for cell in self._elements(self._member(sheet), "c"):
                place = re.fullmatch("([A-Z]+)([0-9]+)", cell.get("r", ""))
                if place and cell.get("t", "n") == "n" and (bound := styles.get(cell.get("s", ""))):
                    found[_column(place[1].encode())][int(place[2]) - 1] = bound
        return found

    def check_text(self, size: int) -> None:
        """Refuse cells that hold so many bytes of text in all."""
        check_size(size, self._most, "The text in the workbook's cells", "Remove long texts that repeat.")

    def _scan(self, member: str) -> set[Area]:
        """Check the extent, since the reader allocates up to the farthest cell, and collect merged areas."""
        rows = columns = 0
        areas = set()
        with self._archive.open(member) as sheet:
            block = b""
            while more := sheet.read(4 * MEGABYTE):
                block = block[-200:] + more
                if found := _FILLED_CELL.findall(block):
                    rows = max(rows, int(found[-1][1][:12]))
                    columns = max(columns, *(_column(each) + 1 for each in {each for each, _ in found}))
                    self._limits.check_shape(rows, columns, held=True)
                for left, top, right, bottom in _MERGE.findall(block):
                    areas.add((_column(left), _column(right), int(top) - 1, int(bottom) - 1))
        return areas

    def _check_texts(self, sheets: list[str]) -> None:
        """A text is stored once, but the reader copies it into every cell that shows it."""
        shared = [name for name in self._archive.namelist() if name.lower().endswith("sharedstrings.xml")]
        sizes = [
            len("".join(each.itertext()).encode()) for name in shared for each in self._elements(name, "si")
        ]
        most_cells = sum(self._archive.getinfo(name).file_size for name in sheets) // _CELL_BYTES
        if most_cells * max(sizes, default=0) <= self._most:
            return
        total = 0
        for name in filter(lambda name: name.endswith(".xml"), sheets):
            for cell in self._elements(name, "c"):
                if cell.get("t") == "s":
                    at = int(cell.findtext("{*}v") or 0)
                    total += sum(sizes[at : at + 1])
                    self.check_text(total)

    def _elements(self, member: str, tag: str) -> Iterator[ElementTree.Element]:
        with self._archive.open(member) as file:
            for _, element in ElementTree.iterparse(file):
                name = element.tag.rpartition("}")[2]
                if name == tag:
                    yield element
                if name in (tag, "row"):
                    element.clear()

    def _root(self, member: str) -> ElementTree.Element:
        is_there = member in self._archive.namelist()
        return ElementTree.fromstring(self._archive.read(member) if is_there else b"<absent/>")

    def _bound_styles(self) -> dict[str, str]:
        root = self._root(_STYLES)
        bounds = {
            each.get("numFmtId"): match[1]
            for each in root.iterfind("{*}numFmts/*")
            if (match := _LEADING_BOUND.match(each.get("formatCode", "")))
        }
        formats = (each.get("numFmtId") for each in root.iterfind("{*}cellXfs/*"))
        return {str(style): bounds[number] for style, number in enumerate(formats) if number in bounds}

    def _member(self, sheet: str) -> str:
        targets = {
            link.get("Id"): link.get("Target", "") for link in self._root("xl/_rels/workbook.xml.rels")
        }
        for entry in self._root("xl/workbook.xml").iterfind("{*}sheets/*"):
            if entry.get("name") == sheet:
                link = {name.rpartition("}")[2]: value for name, value in entry.items()}["id"]
                return str(PurePosixPath("xl", targets[link])).lstrip("/")
        return ""


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[:6][::-1])) - 1
