"""What every reader returns: a header, and blocks of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from fuzzylang.data.arrays import FloatArray
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.results import ResultColumn
from fuzzylang.data.units import Conversion, find_conversion
from fuzzylang.diagnostics import InputError


class PercentCell(float):
    """A workbook's number that is formatted as a percentage: it holds 0.85, and prints as 85%."""

    def __str__(self) -> str:
        return f"{Decimal(repr(self)).scaleb(2):f}%"


class UnsavedFormula(str):
    """The text of a workbook's formula that has no saved value."""

    reference: str
    """The cell, such as B7."""


@dataclass
class Block:
    """Some rows of a table, with their row numbers in the file."""

    rows: Sequence[int]
    columns: Sequence[Any]
    progress: float | None
    """The fraction of the file that has been read, if that is known."""

    def get_cells(self, index: int) -> list[Any]:
        """Return the cells of a column: text, or whatever types the file has."""
        return list(self.columns[index])

    def get_typed_cells(self, index: int) -> list[Any]:
        """As `get_cells`, for a format that has types for dates and times."""
        return self.get_cells(index)

    def may_contain(self, character: str) -> bool:
        """Return False only if no text cell contains `character`."""
        return True

    def encode_cells(self, mark: str | None) -> tuple[bytes, int, int] | None:
        """Return the rows as delimited bytes, or None if the file is not text.

        The bytes of the separator and of the decimal `mark` follow; -1 if `mark` is None.
        """
        return None


class ResultBlock(NamedTuple):
    """A block with its evaluation."""

    block: Block
    inputs: FloatArray
    """Rows by requested columns, in the units that the table states."""
    columns: Sequence[ResultColumn]


@dataclass(frozen=True)
class Layout:
    """How a text table is written. A table of one column has no separator."""

    separator: str = ","
    newline: str = "\n"
    preamble: str = ""
    """What a spreadsheet needs before the header: a byte-order mark, or a `sep=` line."""
    header: str | None = None
    """The header's line, as it is in the file. A header of several rows is joined into one."""


@dataclass
class Table:
    """An open table. Its blocks can be read once."""

    name: str
    header: list[str]
    """The label of each column, as one line."""
    labels: list[tuple[str, ...]]
    """The cell of each column in each of the header's rows."""
    specs: Sequence[ColumnSpec]
    """The requested columns."""
    positions: list[int]
    """The index in `header` of each requested column."""
    units: list[str]
    """The unit that the table states for each requested column, or ""."""
    blocks: Iterator[Block]
    layout: Layout = Layout()
    schema: Any = None
    """The column types of a Parquet file."""
    sheet_name: str | None = None

    @property
    def numeric_positions(self) -> dict[int, int]:
        """The index in `specs` of each requested column that is not categorical, by position."""
        return {self.positions[i]: i for i, spec in enumerate(self.specs) if not spec.categories}

    def find_conversions(self) -> list[Conversion]:
        """Return the conversion of each requested column, or raise `InputError` if one has none."""
        conversions = []
        for position, unit, spec in zip(self.positions, self.units, self.specs, strict=True):
            try:
                conversions.append(find_conversion(unit, spec))
            except InputError as error:
                location = f'{self.name}, column "{self.header[position]}"'
                raise InputError(f"{location}: {error}") from None
        return conversions


def convert_rows(rows: FloatArray, conversions: Sequence[Conversion]) -> FloatArray:
    """Return rows by columns in the variables' units. `rows` is not modified."""
    if not any(conversion.function for conversion in conversions):
        return rows
    converted = rows.copy()
    for index, conversion in enumerate(conversions):
        converted[:, index] = conversion.convert_values(rows[:, index])
    return converted


def make_table_error(location: str, message: str, hint: str) -> InputError:
    """Return the error for a problem at `location` in a table."""
    return InputError(f"{location}: {message}\n      = {hint}")
