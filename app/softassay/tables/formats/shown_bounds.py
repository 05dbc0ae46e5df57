"""Cells of an xlsx that hold 0.01 and show <0.01. fastexcel does not give number formats."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

_STYLES = "xl/styles.xml"
_LEADING_BOUND = re.compile(r'(?:\[[A-Za-z]\w*\])?["\\ ]*([<>≤≥])')


def shown_bounds(path: Path, sheet: str) -> dict[str, dict[int, str]]:
    """Return, by column letters and row from 0, the `<` or `>` that a number's format puts before it."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    with zipfile.ZipFile(path) as archive:
        if not (styles := _styles(archive)):
            return found
        with archive.open(_member(archive, sheet)) as file:
            for _, element in ElementTree.iterparse(file):
                place = re.fullmatch("([A-Z]+)([0-9]+)", element.get("r", ""))
                if place and element.get("t", "n") == "n" and (bound := styles.get(element.get("s", ""))):
                    found[place[1]][int(place[2]) - 1] = bound
                element.clear()
    return found


def _styles(archive: zipfile.ZipFile) -> dict[str, str]:
    if _STYLES not in archive.namelist():
        return {}
    root = ElementTree.fromstring(archive.read(_STYLES))
    bounds = {
        each.get("numFmtId"): match[1]
        for each in root.iterfind("{*}numFmts/*")
        if (match := _LEADING_BOUND.match(each.get("formatCode", "")))
    }
    formats = (each.get("numFmtId") for each in root.iterfind("{*}cellXfs/*"))
    return {str(style): bounds[number] for style, number in enumerate(formats) if number in bounds}


def _member(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    entry = {each.get("name"): each for each in sheets}[sheet]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    link = {name.rpartition("}")[2]: value for name, value in entry.items()}["id"]
    return str(PurePosixPath("xl", targets[link])).lstrip("/")
