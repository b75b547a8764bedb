"""What calamine does not report about an .xlsx sheet: percent formats and unsaved formulas."""

import posixpath
import re
import zipfile
from typing import Any, NamedTuple
from xml.parsers import expat

from defusedxml import ElementTree

from fuzzylang.tables.table import UnsavedFormula

_BUILTIN_PERCENT_FORMATS = {"9", "10"}
# Quoted, escaped and padding characters of a number format do not scale the value.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_FORMULA_TAG = re.compile(rb"f(?<=[<:]f)[ >/]")
_CHUNK_SIZE = 1 << 20


class SheetDetails(NamedTuple):
    """Cells by row index, and then by column index, both from 0."""

    percent_cells: dict[int, list[int]]
    unsaved_formulas: dict[int, dict[int, UnsavedFormula]]


def is_xlsx(archive: zipfile.ZipFile) -> bool:
    """Return whether the archive is an .xlsx workbook, as opposed to .xlsb or .ods."""
    return "xl/workbook.xml" in archive.namelist()


def read_sheet_details(archive: zipfile.ZipFile, sheet_name: str) -> SheetDetails:
    """Find the percent cells and the unsaved formulas of a sheet.

    Parameters
    ----------
    archive
        An .xlsx file.
    sheet_name
        The name of one of its sheets.

    Returns
    -------
    SheetDetails

    Raises
    ------
    KeyError, SyntaxError, ValueError, xml.parsers.expat.ExpatError, zipfile.BadZipFile
        If the workbook is damaged.
    """
    workbook = _parse_part(archive, "xl/workbook.xml")
    sheet = {s.get("name"): s for s in workbook.iterfind(".//{*}sheet")}[sheet_name]
    identifier = {name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]
    relationships = _parse_part(archive, "xl/_rels/workbook.xml.rels")
    target = {item.get("Id"): item.get("Target") for item in relationships}[identifier]
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    # Libraries that write formulas set this flag, and some save 0 in place of each value.
    is_stale = any(
        item.get("fullCalcOnLoad") in ("1", "true") for item in workbook.iterfind("{*}calcPr")
    )
    scanner = _SheetScanner(_find_percent_styles(archive), is_stale)
    if scanner.percent_styles or _has_formula(archive, path):
        with archive.open(path) as stream:
            scanner.parser.ParseFile(stream)
    return scanner.details


def _parse_part(archive: zipfile.ZipFile, path: str) -> Any:
    return ElementTree.fromstring(archive.read(path))


def _find_percent_styles(archive: zipfile.ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = _parse_part(archive, "xl/styles.xml")
    formats = _BUILTIN_PERCENT_FORMATS | {
        item.get("numFmtId")
        for item in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _FORMAT_LITERAL.sub("", item.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index) for index, style in cell_styles if style.get("numFmtId") in formats}


def _has_formula(archive: zipfile.ZipFile, path: str) -> bool:
    """Search the bytes, which is many times faster than parsing them."""
    with archive.open(path) as stream:
        chunk = b""
        while more := stream.read(_CHUNK_SIZE):
            if _FORMULA_TAG.search(chunk := chunk[-2:] + more):
                return True
    return False


class _SheetScanner:
    """Streams a sheet's XML. The text and end handlers are set only inside a formula's cell."""

    def __init__(self, percent_styles: set[str], is_stale: bool) -> None:
        self.percent_styles, self.is_stale = percent_styles, is_stale
        self.details = SheetDetails({}, {})
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start_element
        self._row = -1
        self._cell: dict[str, str] | None = None
        # A cell may omit its reference, and then follows the last one that has one.
        self._reference, self._offset = "", 0
        self._texts: dict[str, list[str]] = {}

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._cell = attributes
            if "r" in attributes:
                self._reference, self._offset = attributes["r"], 0
            else:
                self._offset += 1
            if attributes.get("s", "0") in self.percent_styles:
                self.details.percent_cells.setdefault(self._row, []).append(self._get_column())
        elif tag == "row":
            self._row = int(attributes["r"]) - 1 if "r" in attributes else self._row + 1
            self._reference, self._offset = "", 0
        elif self._cell is not None and (tag == "f" or self._texts):
            self.parser.CharacterDataHandler = self._texts.setdefault(tag, []).append
            self.parser.EndElementHandler = self._end_element
        elif tag == "extLst":  # Extensions after the cells have formulas of their own.
            self._cell = None

    def _end_element(self, tag: str) -> None:
        self.parser.CharacterDataHandler = None
        if tag.rpartition(":")[2] != "c" or self._cell is None:
            return
        value = "".join(self._texts.get("v", ())).strip()
        is_text = self._cell.get("t") in ("str", "inlineStr") and len(self._texts) > 1
        if not is_text and (not value or (self.is_stale and value == "0")):
            formula = UnsavedFormula("=" + "".join(self._texts["f"]))
            formula.reference = self._cell.get("r", f"R{self._row + 1}C{self._get_column() + 1}")
            self.details.unsaved_formulas.setdefault(self._row, {})[self._get_column()] = formula
        self._texts, self._cell, self.parser.EndElementHandler = {}, None, None

    def _get_column(self) -> int:
        number = 0
        for letter in self._reference.rstrip("0123456789").upper():
            number = 26 * number + ord(letter) - ord("A") + 1
        return number - 1 + self._offset
