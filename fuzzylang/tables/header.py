"""Finding the header: the first row or rows that name the columns and have values under them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fuzzylang.data.categories import find_code
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.matching import (
    Match,
    find_candidates,
    find_name,
    flatten_label,
    is_unit,
    join_label,
    strip_brackets,
)
from fuzzylang.data.units import is_same_unit
from fuzzylang.diagnostics import format_list, format_suggestion
from fuzzylang.tables.numbers import is_missing, looks_numeric
from fuzzylang.tables.table import Block, Table, UnsavedFormula, make_table_error

MAX_HEADER_ROW = 1000
"""The number of rows that are searched for the header."""


@dataclass(frozen=True)
class Header:
    """One to three adjacent rows, and the columns in them that match each specification."""

    index: int
    """The index of its last row."""
    labels: list[tuple[str, ...]]
    """For each column, its cell in each row."""
    specs: Sequence[ColumnSpec]
    matches: list[list[Match]]
    is_confirmed: bool = False
    """Whether numbers or categories follow under the names."""

    @property
    def is_complete(self) -> bool:
        """Whether every specification has a column. With none, no row is preferred for that."""
        return bool(self.specs) and all(self.matches)

    @property
    def is_multirow(self) -> bool:
        """Whether it has a second level or a units row."""
        return any(len(label) > 1 for label in self.labels)

    @property
    def score(self) -> tuple[bool, int]:
        """Ranks the interpretations of one file."""
        return self.is_confirmed, sum(map(bool, self.matches))

    @property
    def cells(self) -> list[str]:
        """The header as a single row, in which each name still finds its column."""
        if not self.is_multirow:
            return [label[0] for label in self.labels]
        cells = list(map(flatten_label, self.labels))
        for spec, match in self.iterate_matches():
            if not find_name(cells[match.position], (spec.name,)):
                cells[match.position] = join_label(match.name, match.unit)
        return cells

    def iterate_matches(self) -> Iterator[tuple[ColumnSpec, Match]]:
        """Yield each match with its specification."""
        for spec, matches in zip(self.specs, self.matches, strict=True):
            yield from ((spec, match) for match in matches)

    def validate_names(self, location: str) -> None:
        """Raise `InputError`, for the table at `location`, unless each name has one column."""
        cells = self.cells
        pairs = list(zip((spec.name for spec in self.specs), self.matches, strict=True))
        if missing := [name for name, matches in pairs if not matches]:
            matched = {cells[match.position] for _, match in self.iterate_matches()}
            labels = [cell[:60] for cell in cells if cell]
            suggestion = format_suggestion(missing[0], set(labels) - matched, "\0").partition("\0")[
                0
            ]
            hint = f"{suggestion}The columns are {format_list(labels)}."
            if not labels:
                hint = "the table is empty."
            elif all(looks_numeric(word) for cell in cells for word in cell.split()):
                hint = f"add a first row with the names: {','.join(name for name, _ in pairs)}"
            raise make_table_error(location, f"no column is named {format_list(missing)}", hint)
        for name, matches in pairs:
            if len(matches) > 1:
                columns = format_list(f'{m.position + 1} ("{cells[m.position]}")' for m in matches)
                message = f"{name} could be any of columns {columns}"
                raise make_table_error(location, message, "rename one.")

    def create_table(self, location: str, blocks: Iterator[Block], **details: Any) -> Table:
        """Validate the header, and return the table that has it. `details` are `Table` fields."""
        self.validate_names(location)
        positions = [matches[0].position for matches in self.matches]
        units = [matches[0].unit for matches in self.matches]
        return Table(
            location, self.cells, self.labels, self.specs, positions, units, blocks, **details
        )


def match_header(index: int, labels: list[tuple[str, ...]], specs: Sequence[ColumnSpec]) -> Header:
    """Return the header that has these labels and ends at row `index`."""
    names = {spec.name for spec in specs}
    # A number or a symbol is data, and a trailing separator shows that the row was split wrongly.
    usable = [
        label
        if label[0] in names
        or len(label) > 1
        or (re.search(r"\w.*(?<![,;|])\Z", label[0][:500], re.S) and not looks_numeric(label[0]))
        else ""
        for label in labels
    ]
    return Header(index, labels, specs, find_candidates(usable, specs))


def find_header(rows: Iterable[Sequence[Any]], specs: Sequence[ColumnSpec]) -> Header:
    """Find the header among the first rows of a table.

    Parameters
    ----------
    rows
        The cells of each row, from the top.
    specs
        The columns that the header must name.

    Returns
    -------
    Header
        The header, or else the row that is closest to being one, which `validate` rejects.
    """
    best = match_header(0, [], specs)
    previous: list[str] = []
    below_best: tuple[int, Sequence[Any]] | None = None
    for index, row in enumerate(rows):
        if best.is_complete and any(
            _is_value(row[match.position], spec.categories)
            # A column with no variable may hold words, so another column's number confirms it.
            or (spec.unit is None and len(row) == len(best.labels) and any(map(_is_value, row)))
            for spec, match in best.iterate_matches()
            if match.position < len(row)
        ):
            best = _append_row(best, *below_best, row) if below_best else best
            return replace(best, is_confirmed=True)
        cells = [str(cell).strip() for cell in row]
        header = match_header(index, [(cell,) for cell in cells], specs)
        if not (best.is_complete and best.index == index - 1):
            header = _prepend_row(header, previous)
        # A title can name the columns too, so a later row replaces it until numbers follow.
        if header.is_complete or _rank_candidate(header) > _rank_candidate(best):
            best, below_best = header, None
        elif below_best is None and any(cells):
            below_best = index, row
        previous = cells
    return best


def _is_value(cell: Any, categories: tuple[str, ...] = ()) -> bool:
    if isinstance(cell, UnsavedFormula) or looks_numeric(cell):
        return True
    code = find_code(str(cell), categories) if categories else None
    return code is not None and not math.isnan(code)


def _rank_candidate(header: Header) -> tuple[object, ...]:
    cells = header.cells
    return header.score, sum(not looks_numeric(cell) for cell in cells if cell), any(cells)


def _stack_rows(upper: Sequence[str], lower: Sequence[str]) -> list[tuple[str, ...]]:
    """Return two-level labels. A merged cell, saved as blanks, extends to its right."""
    labels: list[tuple[str, ...]] = []
    for top, bottom in zip(upper, lower, strict=True):
        is_merged = not top and bottom and labels and all(labels[-1])
        labels.append((labels[-1][0] if is_merged else top, bottom))
    return labels


def _prepend_row(header: Header, upper: list[str]) -> Header:
    """Return the header with the row above as its first level, if that supplies names it lacks."""
    lower = header.cells
    if len(upper) != len(lower) or sum(map(bool, upper)) < 2:
        return header
    fills_blank = any(top and not bottom for top, bottom in zip(upper, lower, strict=True))
    if (header.is_complete and not fills_blank) or any(map(looks_numeric, [*upper, *lower])):
        return header
    stacked = match_header(header.index, _stack_rows(upper, lower), header.specs)
    if not stacked.is_complete:
        return header
    for spec, match in stacked.iterate_matches():
        # Under a name there is a unit or nothing. Another word means that the name is in a title.
        cell = lower[match.position]
        if cell == match.unit != "" and not (is_same_unit(cell, spec.unit or "") or is_unit(cell)):
            return header
    return stacked


def _append_row(header: Header, index: int, row: Sequence[Any], data: Sequence[Any]) -> Header:
    """Return the header with the row below it, if that is a units row or a second level.

    `data` is the first row with numbers. In doubt, `row` is left as data, where text is an error.
    """
    if len(row) != len(header.labels) or any(type(c) is not str or looks_numeric(c) for c in row):
        return header
    cells = ["" if is_missing(cell) else cell.strip() for cell in row]
    # A word under a categorical column is a misspelled category, even if it is also a unit.
    words = [cells[match.position] for spec, match in header.iterate_matches() if spec.categories]
    if any(word and strip_brackets(word) == word for word in words):
        return header
    units = {match.position: spec.unit or "" for spec, match in header.iterate_matches()}
    numeric = {*units, *(i for i, cell in enumerate(data[: len(row)]) if _is_value(cell))}
    texts = {position: cells[position] for position in numeric if cells[position]}
    has_only_dashes = not any(strip_brackets(cell.strip()) for cell in row)
    has_own_unit = any(is_same_unit(text, units.get(i, "")) for i, text in texts.items())
    if has_only_dashes or has_own_unit or any(map(is_unit, texts.values())):
        labels = [
            (*label, f"({unit})" if (unit := strip_brackets(cell)) else "")
            for label, cell in zip(header.labels, cells, strict=True)
        ]
    elif texts and texts.keys().isdisjoint(units) and "" in header.cells:
        labels = _stack_rows(header.cells, cells)
    else:
        return header
    return match_header(index, labels, header.specs)
