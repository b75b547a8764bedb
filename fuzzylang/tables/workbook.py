"""Spreadsheet files: .xlsx, and also .xls, .xlsb and .ods."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import IO, Any
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.units import expects_percent_points
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.tables.header import MAX_HEADER_ROW, Header, find_header
from fuzzylang.tables.table import Block, PercentCell, Table, make_table_error
from fuzzylang.tables.xlsx import SheetDetails, is_xlsx, read_sheet_details

_BLOCK_ROWS = 4096
_PARSE_ERRORS = (
    CalamineError,
    ExpatError,
    KeyError,
    SyntaxError,
    ValueError,
    zipfile.error,
    zlib.error,
)


def open_workbook(
    stream: IO[bytes], name: str, specs: Sequence[ColumnSpec], sheet_name: str | None
) -> Table:
    """Open the table on the sheet that has the columns.

    Parameters
    ----------
    stream
        A seekable workbook file.
    name
        The file's name, for messages.
    specs
        The columns that the table must have.
    sheet_name
        The sheet to read. By default, every visible sheet is searched.

    Returns
    -------
    Table

    Raises
    ------
    InputError
        If the file is damaged, or not exactly one sheet has the columns.
    """
    try:
        sheets = list(_load_sheets(CalamineWorkbook.from_filelike(stream), name, sheet_name))
        sheet, header = _choose_sheet(sheets, name, specs)
        archive = zipfile.ZipFile(stream) if zipfile.is_zipfile(stream) else None
        details = read_sheet_details(archive, sheet.name) if archive and is_xlsx(archive) else None
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        hint = "save it again as .xlsx, without a password."
        raise make_table_error(name, f"cannot read the workbook: {error}", hint) from None
    if details and details.unsaved_formulas:
        header = find_header(islice(_iterate_rows(sheet, details), MAX_HEADER_ROW), specs)
    blocks = _iterate_blocks(sheet, details, header.index + 1)
    table = header.create_table(f'{name}, sheet "{sheet.name}"', blocks, sheet_name=sheet.name)
    if details is None:
        _reject_possible_percentages(table, sheet, header.index + 1)
    return table


def _load_sheets(
    book: CalamineWorkbook, name: str, sheet_name: str | None
) -> Iterator[CalamineSheet]:
    if sheet_name is not None and sheet_name not in book.sheet_names:
        hint = format_suggestion(sheet_name, book.sheet_names)
        raise make_table_error(name, f'there is no sheet "{sheet_name}"', hint)
    for sheet in book.sheets_metadata:
        is_visible = (
            sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        )
        if sheet.name == sheet_name or (sheet_name is None and is_visible):
            yield book.get_sheet_by_name(sheet.name, load_merged_cells=False)


def _choose_sheet(
    sheets: list[CalamineSheet], name: str, specs: Sequence[ColumnSpec]
) -> tuple[CalamineSheet, Header]:
    if not sheets:
        raise make_table_error(name, "no sheet is visible", "name one with --sheet.")
    pairs = [(s, find_header(islice(_iterate_rows(s), MAX_HEADER_ROW), specs)) for s in sheets]
    if len(confirmed := [sheet.name for sheet, header in pairs if header.is_confirmed]) > 1:
        message = f"sheets {format_list(confirmed)} all have the columns"
        raise make_table_error(name, message, "choose with --sheet.")
    return max(pairs, key=lambda pair: (pair[1].score, any(pair[1].cells)))


def _reject_possible_percentages(table: Table, sheet: CalamineSheet, header_rows: int) -> None:
    """Without the number formats, a column of fractions could be 85% or 0.85%."""
    for position, spec in zip(table.positions, table.specs, strict=True):
        if expects_percent_points(spec):
            cells = (row[position] for row in islice(_iterate_rows(sheet), header_rows, None))
            numbers = [cell for cell in cells if type(cell) in (int, float)]
            if any(type(x) is float for x in numbers) and max(map(abs, numbers)) <= 1:
                raise make_table_error(
                    f'{table.name}, column "{table.header[position]}"',
                    "the cells may be percentages, and this file's number formats cannot be read",
                    "save it as .xlsx or CSV.",
                )


def _iterate_rows(sheet: CalamineSheet, details: SheetDetails | None = None) -> Iterator[list[Any]]:
    """Yield every row from the sheet's first, with errors such as #N/A as text."""
    if not sheet.start or not sheet.end:
        return
    percent_cells, formulas = details or SheetDetails({}, {})
    # Calamine's rows span only the cells that have values, which an unsaved formula has not.
    columns = [column for row in formulas.values() for column in row]
    first, last = min([sheet.start[1], *columns]), max([sheet.end[1], *columns])
    left, right = [""] * (sheet.start[1] - first), [""] * (last - sheet.end[1])
    extra_rows = repeat([""] * sheet.width, max(formulas, default=0) - sheet.end[0])
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for index, cells in enumerate(chain(rows, extra_rows)):
        row = list(map(_normalize_cell, cells))
        if not (percent_cells or formulas):
            yield row
            continue
        row = [*left, *row, *right]
        for column in percent_cells.get(index, ()):
            if first <= column <= last and type(row[column - first]) in (int, float):
                row[column - first] = PercentCell(row[column - first])
        for column, formula in formulas.get(index, {}).items():
            row[column - first] = formula
        yield row


def _normalize_cell(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return cell.value if type(cell) is CellError else cell


def _has_content(row: list[Any]) -> bool:
    for cell in row:  # noqa: SIM110 (a generator for each row is several times slower)
        if type(cell) is not str or cell.strip():
            return True
    return False


def _iterate_blocks(
    sheet: CalamineSheet, details: SheetDetails | None, header_rows: int
) -> Iterator[Block]:
    numbered = islice(enumerate(_iterate_rows(sheet, details), 1), header_rows, None)
    nonempty_rows = (pair for pair in numbered if _has_content(pair[1]))
    while batch := dict(islice(nonempty_rows, _BLOCK_ROWS)):
        columns = list(zip(*batch.values(), strict=True))
        yield Block(list(batch), columns, min(1, max(batch) / (sheet.total_height + 1)))
