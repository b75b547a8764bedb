"""Reading and writing tables: delimited text, workbooks and Parquet."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.data.category_inference import MAX_LEVELS, CategoryCollector, Factorization
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.frames import Column
from fuzzylang.data.matching import split_label
from fuzzylang.data.scalars import emit_warning
from fuzzylang.files import StrPath
from fuzzylang.model.variables import Variable
from fuzzylang.tables.numbers import Notation, detect_notation, looks_numeric
from fuzzylang.tables.table import Block, Table, UnsavedFormula, convert_rows, make_table_error
from fuzzylang.tables.text import open_text
lazy from fuzzylang.tables.parquet import open_parquet
lazy from fuzzylang.tables.workbook import open_workbook

__all__ = ["Data", "open_table", "read"]

type Columns = Sequence[str | Variable | ColumnSpec]

_WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET_SIGNATURE = b"PAR1\x15"
_TEXT_COLUMN_THRESHOLD = 1000
"""Once a column has this many more text cells than numbers, it is not read further."""
_TOTAL_LABEL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|somme|totale|totaal):?")


class Data(NamedTuple):
    """Columns of a table, as numbers."""

    names: list[str]
    values: FloatArray
    """Rows by columns, with NaN for a missing cell."""
    skipped: list[str]
    """The other columns that were left out, as they hold text or nothing, or have no name."""
    header: list[str]
    """The labels of all the table's columns."""
    positions: list[int]
    """The index in `header` of each column of `values`."""
    units: list[str]
    """The unit of each column of `values`, or "" if it is not known."""
    notes: list[str]
    """A description of each unit conversion."""
    categories: list[tuple[str, ...]]
    """The categories that were inferred for each column of `values`, which holds their indices."""


@contextmanager
def open_table(path: StrPath, columns: Columns, sheet: str | None = None) -> Iterator[Table]:
    """Open a table for streaming.

    Parameters
    ----------
    path, columns, sheet
        As for `read`.

    Yields
    ------
    Table

    Raises
    ------
    InputError
        If the file cannot be read, or does not have exactly one column for each of `columns`.
    """
    specs = [c if isinstance(c, ColumnSpec) else ColumnSpec.from_variable(c) for c in columns]
    is_piped = str(path) == "-"
    name = "standard input" if is_piped else str(path)
    with ExitStack() as stack:
        try:
            stream: IO[bytes] = (
                sys.stdin.buffer if is_piped else stack.enter_context(open(path, "rb"))
            )
        except OSError as error:
            message = f"cannot read the file: {error.strerror}"
            raise make_table_error(name, message, "check the path.") from None
        start = stream.peek(8)  # type: ignore[attr-defined]
        if sheet is not None and not start.startswith(_WORKBOOK_SIGNATURES):
            raise make_table_error(name, "only a workbook has sheets", "leave out --sheet.")
        if start.startswith((*_WORKBOOK_SIGNATURES, _PARQUET_SIGNATURE)) and not stream.seekable():
            stream = io.BytesIO(stream.read())
        if start.startswith(_WORKBOOK_SIGNATURES):
            yield open_workbook(stream, name, specs, sheet)
        elif start.startswith(_PARQUET_SIGNATURE):
            yield open_parquet(stream, name, specs)
        else:
            size = None if is_piped else os.path.getsize(path) or None
            yield open_text(stream, name, size, specs)


def read(
    path: StrPath,
    columns: Columns,
    *,
    others: bool = False,
    infer_categories: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Data:
    """Read columns of a table into memory.

    Parameters
    ----------
    path
        A text, workbook or Parquet file, or "-" for standard input.
    columns
        Names or variables. A variable's column is converted to its unit, or to its category
        codes. A name's column keeps the table's unit, and 85% in it is 85.
    others
        Whether to add every other column of numbers, before `columns`, under its label.
    infer_categories
        Whether to read columns of words too, with the categories that they hold. `columns` must
        be names.
    decimal
        The file's decimal mark, "." or ",", for numbers that do not show it.
    sheet
        The workbook's sheet, if several have the columns.

    Returns
    -------
    Data

    Raises
    ------
    InputError
        If a column is missing or ambiguous, a cell is not a number, or a unit has another
        dimension than its variable's.
    """
    with open_table(path, columns, sheet) as table:
        conversions = table.find_conversions()
        rest = [i for i in range(len(table.header)) if others and i not in table.positions]
        inferred = table.positions if infer_categories else []
        candidates = {
            index: _CandidateColumn(infer_categories)
            for index in (*(i for i in rest if table.header[i]), *inferred)
        }
        notation = detect_notation(table, list({*table.numeric_positions, *candidates}), decimal)
        parts = [np.empty((0, len(columns)))]
        block = None
        for block in table.blocks:
            if not inferred:
                parts.append(convert_rows(notation.read_block(table, block), conversions))
            for index, candidate in candidates.items():
                candidate.add_cells(notation, block, index)
    if block and (label := find_total_label(table, block)):
        location = f"{table.name}, row {block.rows[-1]}"
        raise make_table_error(location, f'"{label}" marks a sum, not a sample', "delete the row.")
    kept: list[tuple[int, Column]] = []
    for index in (*(i for i in rest if i in candidates), *inferred):
        candidate, label = candidates[index], table.header[index]
        if factorization := candidate.factorize_cells():
            kept.append((index, Column(label, factorization.indices, "", factorization.categories)))
        elif candidate.number_surplus > 0 or index in inferred:
            if candidate.first_invalid:
                row, cell = candidate.first_invalid
                raise notation.make_cell_error(table, row, index, cell)
            unit = "%" if candidate.has_percent else split_label(label)[1]
            kept.append((index, Column(label, np.concatenate(candidate.parts), unit)))
    if not inferred:
        rows = zip(table.positions, table.specs, np.concatenate(parts).T, table.units, strict=True)
        kept += [(i, Column(s.name, x, u if s.unit is None else s.unit)) for i, s, x, u in rows]
    emit_warning(conversion.warning for conversion in conversions)
    positions = [index for index, _ in kept]
    return Data(
        names=[column.label for _, column in kept],
        values=np.column_stack([column.values for _, column in kept] or parts[:1]),
        skipped=[table.header[i] or f"column {i + 1}" for i in rest if i not in positions],
        header=table.header,
        positions=positions,
        units=[column.unit for _, column in kept],
        notes=[conversion.note for conversion in conversions if conversion.note],
        categories=[column.categories for _, column in kept],
    )


def find_total_label(table: Table, last_block: Block) -> str:
    """Return the label of the last row if that row is a spreadsheet's total, or else ""."""
    for index in range(len(table.header)):
        *above, label = (str(cell).strip() for cell in last_block.get_cells(index))
        if _TOTAL_LABEL.fullmatch(label) and not any(map(_TOTAL_LABEL.fullmatch, above)):
            return label
    return ""


class _CandidateColumn:
    """A column that is numeric, perhaps with invalid cells, if most of its cells are numbers."""

    def __init__(self, infer_categories: bool) -> None:
        self.parts: list[FloatArray] = [np.empty(0)]
        self.number_surplus = 0
        self.has_percent = False
        self.first_invalid: tuple[int, object] | None = None
        self._collector = CategoryCollector() if infer_categories else None

    def add_cells(self, notation: Notation, block: Block, position: int) -> None:
        if self.number_surplus > -_TEXT_COLUMN_THRESHOLD:
            self._parse_cells(notation, block.get_cells(position), block.rows)
        if self._collector:
            cells = block.get_cells(position)
            self._collector.add_cells("" if cell is None else str(cell) for cell in cells)
            is_numeric = self.number_surplus > _TEXT_COLUMN_THRESHOLD
            if is_numeric and self._collector.distinct_count > MAX_LEVELS:
                self._collector = None

    def factorize_cells(self) -> Factorization | None:
        """Return the column's categories, or None unless it holds words."""
        if not (self._collector and self.first_invalid):
            return None
        cell = self.first_invalid[1]
        is_word = not (looks_numeric(cell) or isinstance(cell, UnsavedFormula))
        is_categorical = self.number_surplus <= 0 or (is_word and self._collector.has_levels())
        return self._collector.factorize_cells() if is_categorical else None

    def _parse_cells(self, notation: Notation, cells: list[object], rows: Sequence[int]) -> None:
        values, invalid, percentages = notation.parse_cells(cells)
        self.parts.append(values)
        self.has_percent |= bool(percentages)
        self.number_surplus += int(np.count_nonzero(~np.isnan(values)))
        for cell in (cells[index] for index in invalid):
            is_number = looks_numeric(cell) or isinstance(cell, UnsavedFormula)
            self.number_surplus += 1 if is_number else -1
        if invalid and not self.first_invalid:
            self.first_invalid = rows[invalid[0]], cells[invalid[0]]
