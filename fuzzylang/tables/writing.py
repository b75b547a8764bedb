"""Writing a table with added result columns, as text, JSON, .xlsx or Parquet."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from fuzzylang import files
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.results import ResultColumn, TextColumn, to_numpy
from fuzzylang.diagnostics import InputError, format_list, make_printable
from fuzzylang.tables.header import match_header
from fuzzylang.tables.numbers import Notation, looks_numeric
from fuzzylang.tables.table import ResultBlock, Table
from fuzzylang.tables.text import TextBlock, quote_cells, unmask_text
lazy from fuzzylang.tables.parquet import write_parquet
lazy from fuzzylang.tables.xlsx_writer import write_xlsx

_SUFFIXES = [".csv", ".tsv", ".txt", ".dat", ".json", ".parquet", ".xlsx"]
_FORMULA_PREFIX = re.compile(r"\0\s*[=+@-].", re.DOTALL)
"""Matches a spreadsheet formula in cells that each have a NUL before them."""


def validate_suffix(path: Path) -> None:
    """Raise `InputError` if tables cannot be written in the format of the suffix of `path`."""
    if path.suffix and path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot write {path.suffix} tables: use one of {format_list(_SUFFIXES)}.")


def choose_result_names(table: Table, results: Sequence[str]) -> list[str]:
    """Return a name for each result column that matches no other column."""
    names: list[str] = []
    for result in results:
        taken = [*table.header, *names, *(other for other in results if other != result)]
        candidates = (f"{result}-result{f'-{n}' * (n > 1)}" if n else result for n in count())
        labels: list[tuple[str, ...]] = [(label,) for label in taken]
        unused = (n for n in candidates if not match_header(0, labels, [ColumnSpec(n)]).is_complete)
        names.append(next(unused))
    return names


def save_table(
    path: Path,
    table: Table,
    notation: Notation,
    result_specs: Sequence[ColumnSpec],
    results: Iterable[ResultBlock],
) -> None:
    """Write the file atomically, in the format of its suffix."""
    suffix, result_names = path.suffix.lower(), [spec.name for spec in result_specs]
    with files.replace_atomically(path) as temporary_path:
        if suffix == ".parquet":
            names = _deduplicate_names(table.header, result_names)
            write_parquet(temporary_path, table, names, result_specs, results)
            return
        if suffix == ".xlsx":
            write_xlsx(temporary_path, table, notation, [*table.header, *result_names], results)
            return
        with temporary_path.open("w", encoding="utf-8", newline="") as file:
            if suffix == ".json":
                file.writelines(format_json(table, result_names, results))
                return
            layout, use_tabs = table.layout, suffix == ".tsv"
            file.write(layout.preamble.partition("sep=")[0] if use_tabs else layout.preamble)
            file.writelines(
                format_text(table, notation, result_names, results, layout.newline, use_tabs)
            )


def print_chunks(chunks: Iterable[str]) -> None:
    """Write to standard output: unchanged in UTF-8, or to a terminal without control characters."""
    for chunk in chunks:
        if sys.stdout.isatty():
            sys.stdout.write(re.sub(r"[^\t\n]+", lambda match: make_printable(match[0]), chunk))
        else:
            sys.stdout.buffer.write(chunk.encode())


def format_text(
    table: Table,
    notation: Notation,
    result_names: list[str],
    results: Iterable[ResultBlock],
    newline: str = "\n",
    use_tabs: bool = False,
) -> Iterator[str]:
    """Yield the table in chunks, with the input's separator unless `use_tabs` is set."""
    is_typed = table.layout.header is None
    input_separator = "" if is_typed else table.layout.separator
    separator = "\t" if use_tabs else input_separator or (";" if notation.mark == "," else ",")
    # The cells of a one-column table can contain any separator, so they are quoted again.
    is_verbatim = separator == input_separator
    missing = "NaN" if separator == " " else ""

    def format_input(cells: list[Any]) -> list[str]:
        return quote_cells(_format_cells(cells, notation) if is_typed else cells, separator)

    def format_result(column: ResultColumn) -> list[str]:
        if not isinstance(column, TextColumn):
            return quote_cells(notation.format_numbers(column.tolist(), missing), separator)
        dictionary = quote_cells(_format_cells(list(column.dictionary), notation), separator)
        return list(to_numpy(TextColumn(column.indices, dictionary), missing))

    # The header is written with the first rows, so that a table which fails at once prints nothing.
    header = [table.layout.header or ""] if is_verbatim else format_input(table.header)
    pending = separator.join([*header, *result_names]) + newline
    for block, _, result_columns in results:
        columns = list(map(format_result, result_columns))
        if is_verbatim and isinstance(block, TextBlock):
            yield pending + _append_columns(block, columns, newline)
        else:
            inputs = [format_input(block.get_cells(index)) for index in range(len(table.header))]
            rows = zip(*inputs, *columns, strict=True)
            yield pending + newline.join(map(separator.join, rows)) + newline
        pending = ""
    yield pending


def _append_columns(block: TextBlock, columns: list[list[str]], newline: str) -> str:
    """Return the block's rows as they were written, each followed by its cells of `columns`."""
    cells = [""] * (len(block.rows) * len(columns))
    for index, column in enumerate(columns):
        cells[index :: len(columns)] = column
    row_end = f"{block.separator}%s" * len(columns) + newline
    template = block.text.replace("%", "%%").replace("\n", row_end)
    return unmask_text(template % tuple(cells), block.separator)


def _format_cells(cells: list[Any], notation: Notation) -> list[str]:
    """Format a typed column, in one operation if its cells have one type."""
    cell_types = set(map(type, cells))
    if cells and cell_types <= {float, int}:
        return notation.format_numbers(cells)
    if cell_types == {str} and not _FORMULA_PREFIX.search("\0".join(["", *cells])):
        return cells
    return [_format_cell(cell, notation) for cell in cells]


def _format_cell(cell: Any, notation: Notation) -> str:
    """Format a typed cell. An apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(cell, float | Decimal):
        return str(cell).replace(".", notation.mark)
    text = str(cell)
    is_formula = _FORMULA_PREFIX.match(f"\0{text}") and not looks_numeric(cell)
    return f"'{text}" if is_formula else text


def format_json(
    table: Table, result_names: list[str], results: Iterable[ResultBlock]
) -> Iterator[str]:
    """Yield the table in chunks, as an array with an object for each row."""
    names = _deduplicate_names(table.header, result_names)
    encode = json.JSONEncoder(default=str).encode
    prefix = "[\n"
    for block, inputs, result_columns in results:
        numbers = {position: inputs[:, i] for position, i in table.numeric_positions.items()}
        columns = [
            numbers[position].tolist() if position in numbers else block.get_cells(position)
            for position in range(len(table.header))
        ]
        columns += (to_numpy(column).tolist() for column in result_columns)
        finite_columns = (
            [None if type(cell) is float and not math.isfinite(cell) else cell for cell in column]
            for column in columns
        )
        rows = (dict(zip(names, row, strict=True)) for row in zip(*finite_columns, strict=True))
        yield prefix + ",\n".join(map(encode, rows))
        prefix = ",\n"
    yield "[]\n" if prefix == "[\n" else "\n]\n"


def _deduplicate_names(header: list[str], result_names: list[str]) -> list[str]:
    """Return all column names, for formats in which they must be distinct and not empty."""
    names: dict[str, None] = {}
    for index, name in enumerate(header):
        while not name or name in names or name in result_names:
            name = f"{name or 'column'}-{index + 1}"
        names[name] = None
    return [*names, *result_names]
