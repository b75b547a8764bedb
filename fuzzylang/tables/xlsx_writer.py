"""Writing a table with its results as an .xlsx workbook, one row at a time."""

import datetime
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from fuzzylang.data.results import to_numpy
from fuzzylang.tables.numbers import Notation, is_missing
from fuzzylang.tables.table import PercentCell, ResultBlock, Table, make_table_error

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT_LENGTH = 1_048_576, 16_384, 32_767
_MAX_DIGITS = 15
_MAX_COLUMN_WIDTH = 60
_WIDTH_SAMPLE_SIZE = 100
# Earlier dates have no serial number, or one that programs read differently.
_FIRST_DATE = datetime.date(1900, 3, 1)
_NUMBER_FORMATS = {
    PercentCell: "0.00%",
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
# An identifier such as 007 or +4912 would change if it were stored as a number.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]+)?")


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and a float needs up to 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


def write_xlsx(
    path: Path, table: Table, notation: Notation, names: list[str], results: Iterable[ResultBlock]
) -> None:
    """Write a workbook whose one sheet has the columns `names`. Text never becomes a formula.

    Raises
    ------
    InputError
        If the table exceeds a limit of the format.
    """
    with TemporaryDirectory() as directory, path.open("wb") as file:
        options = {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(file, options) as workbook:
                writer = _SheetWriter(workbook, table, notation, names)
                for result in results:
                    writer.write_block(result)
        except FileCreateError as error:
            raise error.args[0] from None


class _SheetWriter:
    def __init__(self, workbook: Any, table: Table, notation: Notation, names: list[str]) -> None:
        self._table, self._notation, self._names = table, notation, names
        self._sheet = workbook.add_worksheet(table.sheet_name)
        self._formats = {
            cell_type: workbook.add_format({"num_format": code})
            for cell_type, code in _NUMBER_FORMATS.items()
        }
        self._text_positions: set[int] = set()
        self._row_index = 0
        self._validate_limit(len(names), _MAX_COLUMNS, "columns")
        bold = workbook.add_format({"bold": True})
        for position, name in enumerate(names):
            self._sheet.write_string(0, position, name, bold)
        self._sheet.freeze_panes(1, 0)

    def write_block(self, result: ResultBlock) -> None:
        self._validate_limit(self._row_index + 1 + len(result.block.rows), _MAX_ROWS, "rows")
        columns = [self._read_column(result, index) for index in range(len(self._table.header))]
        columns += [to_numpy(column, "").tolist() for column in result.columns]
        if self._row_index == 0:
            for position, (name, cells) in enumerate(zip(self._names, columns, strict=True)):
                width = max(len(str(cell)) for cell in (name, *cells[:_WIDTH_SAMPLE_SIZE]))
                self._sheet.set_column(position, position, min(width + 2, _MAX_COLUMN_WIDTH))
        for row in zip(*columns, strict=True):
            self._row_index += 1
            for position, cell in enumerate(row):
                if cell != "" and cell == cell:
                    self._write_cell(position, cell)

    def _read_column(self, result: ResultBlock, position: int) -> list[Any]:
        """Return typed cells. A text table's column of plain numbers becomes numbers."""
        table, cells = self._table, result.block.get_typed_cells(position)
        if table.layout.header is None or position in self._text_positions:
            return cells
        values, invalid, percentages = self._notation.parse_cells(cells)
        if position not in table.numeric_positions and (
            invalid or not all(_PLAIN_NUMBER.fullmatch(c) or is_missing(c) for c in cells)
        ):
            self._text_positions.add(position)
            return cells
        numbers = values.tolist()
        for index in percentages:
            numbers[index] = PercentCell(Decimal(repr(numbers[index])).scaleb(-2))
        return [c if math.isnan(x) else x for c, x in zip(cells, numbers, strict=True)]

    def _write_cell(self, position: int, cell: Any) -> None:
        address = self._row_index, position
        if isinstance(cell, bool):
            self._sheet.write_boolean(*address, cell)
        elif _is_exact_number(cell):
            self._sheet.write_number(*address, _ExactFloat(cell), self._formats.get(type(cell)))
        elif type(cell) in self._formats and _is_supported_time(cell):
            self._sheet.write_datetime(*address, cell, self._formats[type(cell)])
        else:
            text = str(cell)
            length = len(text.encode("utf-16-le", "surrogatepass")) // 2
            self._validate_limit(length, _MAX_TEXT_LENGTH, "characters in a cell")
            self._sheet.write_string(*address, text)

    def _validate_limit(self, count: int, limit: int, noun: str) -> None:
        if count > limit:
            message = f"an .xlsx sheet holds at most {limit:,} {noun}"
            raise make_table_error(self._table.name, message, "write to .csv or .parquet.")


def _is_exact_number(cell: Any) -> bool:
    """Return whether a spreadsheet stores `cell` as a number with no loss of digits."""
    if isinstance(cell, int | Decimal):
        number = Decimal(cell).normalize()
        return max(len(number.as_tuple().digits), number.adjusted() + 1) <= _MAX_DIGITS
    return isinstance(cell, float) and math.isfinite(cell)


def _is_supported_time(cell: Any) -> bool:
    if getattr(cell, "tzinfo", None):
        return False
    return not isinstance(cell, datetime.date) or cell.toordinal() >= _FIRST_DATE.toordinal()
