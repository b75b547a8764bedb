"""Parsing and formatting cells, with one decimal mark for a whole file."""

import math
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
from pydantic_core import SchemaValidator, core_schema, to_json

from fuzzylang.data.arrays import FloatArray
from fuzzylang.data.categories import MISSING_WORDS, describe_unknown_category, find_code
from fuzzylang.data.category_columns import encode_cells
from fuzzylang.data.units import get_percent_divisor
from fuzzylang.diagnostics import InputError
from fuzzylang.tables.table import Block, PercentCell, Table, UnsavedFormula, make_table_error

type ColumnParser = Callable[[bytes, int, int, list[int], FloatArray], list[bool]]
"""Takes the results of `Block.encode_cells`, the output column of each cell of a row or -1, and
an output array. Returns, for each output column, whether it parsed all the cells."""

MARKS = {".": "point", ",": "comma"}
_MAX_EVIDENCE_CELLS = 200
_OTHER_MARK = {".": ",", ",": "."}
_TYPOGRAPHY = str.maketrans(
    "−–—‑－＋．，’\xa0\u202f\u2009", "-----+.,'   ", "\u200b\u200e\u200f\ufeff"
)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# The pattern for a decimal point. Digits may be grouped in thousands, or in the Indian style.
_POINT_PATTERN = (
    r"[+-]?(?:(?:\d+|[1-9]\d?\d?(?:(?:,\d\d)+,\d{3}|(?:[, ']\d{3})+))(?:[.]\d*)?|[.]\d+)"
    r"(?:[eE][+-]?\d+)?"
)
_NUMBER_PATTERNS = {
    ".": re.compile(_POINT_PATTERN),
    ",": re.compile(_POINT_PATTERN.replace(",", r"\.").replace("[.]", ",")),
}
# Exact, and three times as fast as `float`. A cell that it rejects becomes NaN and is parsed again.
_FLOAT_PARSER = SchemaValidator(
    core_schema.list_schema(
        core_schema.with_default_schema(
            core_schema.float_schema(), default=math.nan, on_error="default"
        )
    )
)


def _normalize_text(cell: Any) -> str:
    return str(cell).translate(_TYPOGRAPHY).strip()


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool | PercentCell)


def _find_marks(text: str) -> list[str]:
    """Return the decimal marks with which the text is a number or a percentage."""
    text = text.removesuffix("%").rstrip()
    return [mark for mark in MARKS if _NUMBER_PATTERNS[mark].fullmatch(text)]


def is_missing(cell: str) -> bool:
    """Return whether a text cell is blank, or a word for a missing value."""
    return _normalize_text(cell).lower() in MISSING_WORDS


def looks_numeric(cell: Any) -> bool:
    """Return whether a cell is a number or a percentage under either mark."""
    return _is_number(cell) or bool(_find_marks(_normalize_text(cell)))


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers."""

    mark: str = "."
    is_known: bool = False
    """Whether the mark was detected or given, and not assumed."""
    has_grouping: bool = False
    """Whether the other mark is known to group thousands."""

    @lru_cache(maxsize=256, typed=True)  # noqa: B019
    def _parse_number(self, cell: Any) -> float | None:
        if _is_number(cell):
            return float(cell)
        text = _normalize_text(cell)
        if text.lower() in MISSING_WORDS:
            return math.nan
        if re.fullmatch(r"(?i)[+-]?inf(inity)?", text):
            return float(text)
        is_certain = self.is_known if self.mark in text else self.has_grouping
        if not _NUMBER_PATTERNS[self.mark].fullmatch(text) or (
            _AMBIGUOUS.fullmatch(text) and not is_certain
        ):
            return None
        return float(re.sub(f"[{_OTHER_MARK[self.mark]} ']", "", text).replace(",", "."))

    def _parse_percent(self, cell: Any) -> float | None:
        if isinstance(cell, PercentCell):
            return float(str(cell)[:-1])
        text = _normalize_text(cell)
        return self._parse_number(text[:-1]) if text.endswith("%") and _find_marks(text) else None

    def parse_cells(self, cells: list[Any]) -> tuple[FloatArray, list[int], list[int]]:
        """Parse the cells of one column.

        Returns
        -------
        values, invalid, percentages
            The values, with NaN for a missing or invalid cell and 85 for 85%; and the indices of
            the invalid cells and of the percentages.
        """
        try:
            text = "\0".join(cells)
        except TypeError:
            plain = cells
            if not set(map(type, cells)) <= {float, int}:
                plain = [cell if type(cell) in (float, int) else "" for cell in cells]
        else:
            replacements = {"_": "?", "−": "-"}
            if self.mark == ",":
                replacements |= {".": "?", ",": "." if self.is_known else "?"}
            changed = text
            for old, new in replacements.items():
                changed = changed.replace(old, new)
            plain = cells if changed == text else changed.split("\0")
            if len(plain) != len(cells):
                plain = [""] * len(cells)
        values = np.fromiter(_FLOAT_PARSER.validate_python(plain), np.float64, len(cells))
        invalid, percentages = [], []
        for index in np.flatnonzero(np.isnan(values)).tolist():
            cell = cells[index]
            value = None
            if type(cell) is not PercentCell:
                value = self._parse_number(cell if _is_number(cell) else str(cell))
            if value is None and (value := self._parse_percent(cell)) is not None:
                percentages.append(index)
            if value is None:
                invalid.append(index)
            else:
                values[index] = value
        return values, invalid, percentages

    def make_cell_error(self, table: Table, row: int, position: int, cell: Any) -> InputError:
        """Return the error for an invalid cell."""
        text, quoted = _normalize_text(cell), f'"{" ".join(str(cell)[:60].splitlines())}"'
        if isinstance(cell, UnsavedFormula):
            message = f"the formula in {cell.reference} has no saved value"
            hint = "open the workbook in a spreadsheet program, recalculate it, and save it."
        elif _AMBIGUOUS.fullmatch(text.rstrip("% ")):
            message = f"{quoted} could be {text.replace(',', '.')} or {re.sub('[.,]', '', text)}"
            hint = "give the file's decimal mark: --decimal comma or --decimal point."
        elif _find_marks(text):
            message = f"{quoted} does not fit the file's decimal {MARKS[self.mark]}"
            hint = "use one decimal mark throughout, or name the right one with --decimal."
        else:
            message = f"{quoted} is not a number"
            hint = "write a plain number, leave a missing one empty, or delete a row of notes."
        return make_table_error(_locate_cell(table, row, position), message, hint)

    def read_block(
        self, table: Table, block: Block, parse_columns: ColumnParser | None = None
    ) -> FloatArray:
        """Parse the requested columns of a block; those of plain numbers with `parse_columns`.

        Returns
        -------
        numpy.ndarray
            Rows by columns, in the units that the table states. A category is its code.

        Raises
        ------
        InputError
            For the first invalid cell, or a percentage that its variable cannot take.
        """
        values = np.empty((len(block.rows), len(table.positions)))
        errors, is_parsed = [], [False] * len(table.positions)
        if parse_columns and (encoded := block.encode_cells(self.mark if self.is_known else None)):
            indices = table.numeric_positions
            targets = [indices.get(position, -1) for position in range(len(table.header))]
            is_parsed = parse_columns(*encoded, targets, values)
        for index, (position, spec) in enumerate(zip(table.positions, table.specs, strict=True)):
            if is_parsed[index]:
                continue
            cells = block.get_cells(position)
            if spec.categories:
                values[:, index] = self._parse_categories(table, block, index, cells)
                continue
            values[:, index], invalid, percentages = self.parse_cells(cells)
            errors += [(block.rows[row], position, cells[row]) for row in invalid[:1]]
            if percentages:
                try:
                    values[percentages, index] /= get_percent_divisor(table.units[index], spec)
                except InputError as error:
                    location = _locate_cell(table, block.rows[percentages[0]], position)
                    raise InputError(f'{location}: "{cells[percentages[0]]}": {error}') from None
                if spec.unit is None:
                    table.units[index] = "%"
        if errors:
            raise self.make_cell_error(table, *min(errors))
        return values

    def _parse_categories(
        self, table: Table, block: Block, index: int, cells: list[Any]
    ) -> FloatArray:
        """Match cells by name. Only a numeric Parquet column holds codes."""
        spec = table.specs[index]
        has_codes = table.schema is not None

        def resolve_code(cell: Any, row: int) -> float:
            code = find_code(cell if has_codes else str(cell), spec.categories)
            if code is None and (number := self._parse_number(str(cell))) is not None:
                code = find_code(str(number), spec.categories)
            if code is not None:
                return code
            row_number, position = block.rows[row], table.positions[index]
            if isinstance(cell, UnsavedFormula):
                raise self.make_cell_error(table, row_number, position, cell)
            if spec.accepts_unknown:
                return math.nan
            location = _locate_cell(table, row_number, position)
            raise make_table_error(location, *describe_unknown_category(cell, spec))

        if has_codes:
            cells = [str(cell) if isinstance(cell, list | dict) else cell for cell in cells]
        return encode_cells(np.fromiter(cells, object, len(cells)), resolve_code)

    def format_numbers(self, values: list[float], missing: str = "") -> list[str]:
        """Return the shortest texts that parse back to exactly these values."""
        text = to_json(values).decode()[1:-1].replace("NaN", missing)
        if self.mark == ",":
            return text.replace(",", ";").replace(".", ",").split(";")
        return text.split(",")


def _locate_cell(table: Table, row: int, position: int) -> str:
    return f'{table.name}, row {row}, column "{table.header[position]}"'


def _get_text_cells(block: Block, positions: Iterable[int]) -> list[list[str]]:
    """Return the text cells of the columns, or none if the block has no decimal mark."""
    if not any(map(block.may_contain, MARKS)):
        return []
    return [[cell for cell in block.get_cells(index) if type(cell) is str] for index in positions]


def _count_evidence(columns: list[list[str]]) -> Counter[tuple[str, bool]]:
    """Count the first unambiguous numbers by their mark and whether they group thousands."""
    evidence: Counter[tuple[str, bool]] = Counter()
    for cells in columns:
        marked = (_normalize_text(cell) for cell in cells if "." in cell or "," in cell)
        unambiguous = ((marks[0], text) for text in marked if len(marks := _find_marks(text)) == 1)
        evidence.update(
            (mark, _OTHER_MARK[mark] in text)
            for mark, text in islice(unambiguous, _MAX_EVIDENCE_CELLS)
        )
    return evidence


def _infer_notation(table: Table, blocks: Iterable[Block], positions: Sequence[int]) -> Notation:
    separator = table.layout.separator
    # Semicolons separate cells where the comma is the decimal mark, so a point proves nothing.
    default = Notation(",") if separator == ";" else Notation(".", is_known=True)
    is_ambiguous = False
    for count, block in enumerate(blocks):
        columns = _get_text_cells(block, positions)
        if evidence := _count_evidence(columns):
            (mark, _), _ = evidence.most_common(1)[0]
            is_unanimous = all(other == mark for other, _ in evidence)
            return Notation(
                mark, is_known=True, has_grouping=is_unanimous and (mark, True) in evidence
            )
        text = "".join(chain.from_iterable(columns))
        is_ambiguous |= "," in text or separator == ";"
        if not is_ambiguous and (separator == "," or "." in text):
            return Notation(".", is_known=True)
        if count == 0 and separator != ",":
            # Other columns may hold lists or versions, so they count only as a last resort.
            others = set(range(len(table.header))).difference(positions)
            if (
                len(marks := {mark for mark, _ in _count_evidence(_get_text_cells(block, others))})
                == 1
            ):
                default = Notation(marks.pop(), is_known=True)
    return default


def detect_notation(table: Table, positions: Sequence[int], decimal_mark: str | None) -> Notation:
    """Infer the notation from the columns at `positions`, unless `decimal_mark` is set.

    This reads ahead until the mark is known, and spools those blocks for `table.blocks`.
    """
    if decimal_mark:
        return Notation(decimal_mark, is_known=True, has_grouping=True)
    spool = tempfile.SpooledTemporaryFile(1 << 22)  # noqa: SIM115

    def spool_block(block: Block) -> Block:
        pickle.dump(block, spool)
        return block

    def replay_blocks() -> Iterator[Block]:
        with spool:
            end = spool.tell()
            spool.seek(0)
            while spool.tell() < end:
                yield pickle.load(spool)

    notation = _infer_notation(table, map(spool_block, table.blocks), positions)
    table.blocks = chain(replay_blocks(), table.blocks)
    return notation
