"""Why some rows have no result."""

import functools
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

lazy import numpy as np

from fuzzylang import ir
from fuzzylang.diagnostics import FuzzyError, NoRuleFired, UndefinedResult, format_list
from fuzzylang.engine.kernels import status

_LISTED_ROW_COUNT = 5


class RowStatus(IntEnum):
    """Whether an output has a result in a row, and if not, why."""

    OK = 0
    NO_RULE_FIRED = int(status.NO_RULE_FIRED)
    """No rule fires for the output, or for an earlier output that it reads."""
    UNDEFINED = int(status.UNDEFINED)
    """A formula has no finite value."""
    BAD_INPUT = int(status.BAD_INPUT)
    """An input is infinite, is not a category's code, or violates `outside = error`."""
    MISSING_INPUT = BAD_INPUT + 1
    """An input is missing, and has no `missing` option."""


_DESCRIPTIONS = {
    RowStatus.NO_RULE_FIRED: "no rule fires for {}. Add rules, or give it a default.",
    RowStatus.UNDEFINED: "a formula for {} has no finite value.",
    RowStatus.BAD_INPUT: "{} is infinite, or is not one of its allowed values.",
    RowStatus.MISSING_INPUT: "{} is missing. Fill it in, or declare it `with missing = ...`.",
}


class RowError(NamedTuple):
    """One cause of rows with no result."""

    status: RowStatus
    variable: str
    """The input, derived variable or output at which the error arises."""
    outputs: tuple[str, ...]
    """The outputs that have no result because of it."""


class RowErrors:
    """The errors of one evaluation of many rows. It is false if there are none.

    Parameters
    ----------
    outputs
        The names of the outputs.
    row_count
        The number of evaluated rows.

    Attributes
    ----------
    counts : dict
        The number of rows that have each `RowError`.
    rows : dict
        The indices of the first five rows that have each `RowError`.
    """

    def __init__(self, outputs: tuple[str, ...], row_count: int = 0) -> None:
        self.outputs, self.row_count = outputs, row_count
        self.counts: dict[RowError, int] = {}
        self.rows: dict[RowError, list[int]] = {}
        self._masks: list[tuple[RowError, int, Any]] = []
        """An error, the first row of a chunk, and one bit for each row of the chunk."""

    def __bool__(self) -> bool:
        return bool(self.counts)

    def __repr__(self) -> str:
        return f"<RowErrors: {self.message() or 'none'}>"

    @functools.cached_property
    def status(self) -> Any:
        """An integer array of shape (rows, outputs), with the `RowStatus` of each result."""
        statuses = np.zeros((self.row_count, len(self.outputs)), np.uint8)
        for error, first_row, bits in reversed(self._masks):
            rows = first_row + np.flatnonzero(np.unpackbits(bits))
            statuses[np.ix_(rows, list(map(self.outputs.index, error.outputs)))] = error.status
        return statuses

    def get_errors(self, row: int) -> list[RowError]:
        """Return the errors of one row.

        Parameters
        ----------
        row
            The index of the row, from 0.

        Returns
        -------
        list of RowError
            Empty if every output has a result.
        """
        return [
            error
            for error, first_row, bits in self._masks
            if 0 <= (offset := row - first_row) < 8 * len(bits)
            and bits[offset // 8] & (0x80 >> offset % 8)
        ]

    def message(self) -> str:
        """Describe the errors.

        Returns
        -------
        str
            A line for each cause, with the number of rows and the first of them.
        """
        lines = []
        for error, rows in sorted(self.rows.items(), key=lambda item: item[1]):
            count = self.counts[error]
            noun, verb = ("row", "has") if count == 1 else ("rows", "have")
            location = f"{noun} {', '.join(map(str, rows))}{', ...' * (count > len(rows))}"
            cause = _DESCRIPTIONS[error.status].format(error.variable)
            if error.outputs not in (self.outputs, (error.variable,)):
                cause += f" This affects only {format_list(error.outputs)}."
            lines.append(f"{count:,} {noun} {verb} no result ({location}): {cause}")
        return "\n".join(lines)

    def add_mask(self, error: RowError, first_row: int, mask: Any) -> None:
        """Record the rows of one chunk that have an error.

        Parameters
        ----------
        error
            The error.
        first_row
            The index of the chunk's first row.
        mask
            A boolean for each row of the chunk.
        """
        if count := int(np.count_nonzero(mask)):
            self._masks.append((error, first_row, np.packbits(mask)))
            listed = self.rows.get(error, [])
            is_later = len(listed) == _LISTED_ROW_COUNT and listed[-1] < first_row
            offsets = () if is_later else np.flatnonzero(mask)[:_LISTED_ROW_COUNT].tolist()
            self._add_count(error, count, [first_row + offset for offset in offsets])

    def add_summary(self, other: RowErrors, row_numbers: Sequence[int]) -> None:
        """Add only the `counts` and `rows` of one block of a file, in constant memory.

        Parameters
        ----------
        other
            The errors of the block.
        row_numbers
            The number in the file of each of the block's rows.
        """
        for error, rows in other.rows.items():
            self._add_count(error, other.counts[error], [row_numbers[row] for row in rows])

    def _add_count(self, error: RowError, count: int, rows: Sequence[int]) -> None:
        self.counts[error] = self.counts.get(error, 0) + count
        self.rows[error] = sorted([*self.rows.get(error, ()), *rows])[:_LISTED_ROW_COUNT]


def get_category(variable: ir.Variable, code: float) -> str | None:
    """Return the category or class that has `code`, or None for NaN."""
    return variable.categories[variable.codes.index(code)] if code == code else None


def make_point_error(system: ir.System, point: Sequence[float], status_code: int) -> FuzzyError:
    """Return the error of a single call with valid inputs, from its `program.get_status_code`."""
    register_index, offset = divmod(status_code - 1, 2)
    stage = system.stages[register_index - 1] if register_index else None
    location = ", ".join(map(_describe_input, system.inputs, point, strict=False))
    if stage is None or offset + 1 != RowStatus.NO_RULE_FIRED:
        remedy = ", or narrow the premise so that its rule does not fire there"
        return UndefinedResult(
            f"a formula for {stage.name if stage else 'a term'} has no finite value at {location}. "
            f"Change it{'' if isinstance(stage, ir.Derived) else remedy}."
        )
    if stage.categories:
        cause, remedy = "", f"add `Otherwise {stage.name} is {stage.categories[0]}`"
    else:
        cause = ", or those that do have no area in its range"
        remedy = f"declare `output {stage.name} ... with default = 0`"
    return NoRuleFired(
        f"no rule fires for {stage.name} at {location}{cause}. "
        f"Add a rule for this case, or {remedy}. `fuzzylang check` lists every gap."
    )


def _describe_input(variable: ir.Input, value: float) -> str:
    if value != value:
        return f"{variable.name} missing"
    if variable.categories:
        return f"{variable.name} = {get_category(variable, value)}"
    low, high = variable.range
    note = "" if low <= value <= high else f" (outside its range [{low:.10g}, {high:.10g}])"
    return f"{variable.name} = {value:.15g}{note}"
