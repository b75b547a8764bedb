"""Evaluating a table file block by block, and writing it with its results."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from fuzzylang.data.columns import get_input_specs
from fuzzylang.data.ranges import OutsideCount, count_outside, describe_counts
from fuzzylang.diagnostics import InputError
from fuzzylang.engine.controller import Controller
from fuzzylang.engine.details import NO_DETAILS, DetailOptions
from fuzzylang.engine.entry_points import compile
from fuzzylang.engine.row_errors import RowErrors
from fuzzylang.files import StrPath
from fuzzylang.model import RuleBase
from fuzzylang.tables import find_total_label, open_table, writing
from fuzzylang.tables.numbers import detect_notation
from fuzzylang.tables.table import Block, ResultBlock, Table, convert_rows
lazy from fuzzylang.engine.numba_backend.number_parsing import parse_columns

_MAX_INTERPRETED_WORK = 20_000
"""Up to this many rows times rules, the interpreter finishes before Numba has loaded."""
_LOOKAHEAD_BLOCKS = 3


class TableEvaluation:
    """One pass over a table that was opened with `get_input_specs(rulebase)`.

    Rows are evaluated in order, so an output with `hold = true` keeps its previous result.

    Parameters
    ----------
    rulebase, table
        What to evaluate.
    options
        The columns to add for each output.
    decimal
        The table's decimal mark, as for `tables.read`.
    report_progress
        Called with each block after its evaluation.
    """

    def __init__(
        self,
        rulebase: RuleBase,
        table: Table,
        options: DetailOptions = NO_DETAILS,
        decimal: str | None = None,
        report_progress: Callable[[Block], None] = lambda _: None,
    ) -> None:
        self._table, self._options, self._report_progress = table, options, report_progress
        self._conversions = table.find_conversions()
        self._notation = detect_notation(table, list(table.numeric_positions), decimal)
        first_blocks = list(islice(table.blocks, _LOOKAHEAD_BLOCKS))
        self._blocks = chain(first_blocks, table.blocks)
        work = sum(len(block.rows) for block in first_blocks) * len(rulebase.rules)
        is_long = len(first_blocks) == _LOOKAHEAD_BLOCKS
        engine = compile(rulebase, jit=is_long or work > _MAX_INTERPRETED_WORK)
        self._controller = Controller(engine)
        is_native = is_long and engine.evaluator.executor.native
        self._parse_columns = parse_columns if is_native else None
        self._specs = self._controller.get_result_specs(options)
        self._names = writing.choose_result_names(table, [spec.name for spec in self._specs])
        self._errors = RowErrors(self._controller.engine.outputs)
        self._outside_counts: list[OutsideCount] = []
        self._row_count = 0
        self._last_block: Block | None = None

    def save_table(self, path: Path) -> None:
        """Evaluate the rows, and write the file atomically in the format of its suffix."""
        specs = [s._replace(name=name) for s, name in zip(self._specs, self._names, strict=True)]
        writing.save_table(path, self._table, self._notation, specs, self._evaluate_blocks())

    def format_text(self) -> Iterator[str]:
        """Evaluate the rows, and yield the table as chunks of delimited text."""
        return writing.format_text(
            self._table, self._notation, self._names, self._evaluate_blocks()
        )

    def format_json(self) -> Iterator[str]:
        """Evaluate the rows, and yield the table as chunks of JSON."""
        return writing.format_json(self._table, self._names, self._evaluate_blocks())

    def iterate_messages(self) -> Iterator[str]:
        """Yield the notes and warnings of the finished pass."""
        table, block = self._table, self._last_block
        if block and (label := find_total_label(table, block)):
            yield (
                f'warning: {table.name}, row {block.rows[-1]}: "{label}" marks a sum, '
                "but the row was evaluated like the others."
            )
        for spec, name in zip(self._specs, self._names, strict=True):
            if name != spec.name:
                yield f"note: {table.name} has a column {spec.name}, so the result is in {name}."
        yield from (f"note: {c.note}" for c in self._conversions if c.note)
        yield from (f"warning: {c.warning}" for c in self._conversions if c.warning)
        for message in describe_counts(table.specs, self._outside_counts, self._row_count):
            yield f"note: {message}"
        if self._errors:
            yield f"warning: {table.name}: {self._errors.message()}"

    def _evaluate_blocks(self) -> Iterator[ResultBlock]:
        for block in self._blocks:
            cells = self._notation.read_block(self._table, block, self._parse_columns)
            rows = convert_rows(cells, self._conversions)
            columns, errors = self._controller.evaluate_details(rows, self._options)
            self._errors.add_summary(errors, block.rows)
            self._outside_counts += count_outside(self._table.specs, rows, self._row_count)
            self._row_count += len(rows)
            self._last_block = block
            self._report_progress(block)
            yield ResultBlock(block, cells, columns)


def read_point(
    rulebase: RuleBase, path: StrPath, row_number: int, decimal: str | None, sheet: str | None
) -> tuple[list[float], list[str]]:
    """Return the inputs in one row of a table, and the notes and warnings about their units.

    `row_number` is the number that messages about the table use. Other rows are not validated.

    Raises
    ------
    InputError
        If the table cannot be read, that row holds no data, or one of its cells is invalid.
    """
    with open_table(path, get_input_specs(rulebase), sheet) as table:
        conversions = table.find_conversions()
        notation = detect_notation(table, list(table.numeric_positions), decimal)
        first_row = last_row = None
        for block in table.blocks:
            first_row, last_row = first_row or block.rows[0], block.rows[-1]
            if row_number in block.rows:
                index = block.rows.index(row_number)
                columns = [[block.get_cells(i)[index]] for i in range(len(table.header))]
                cells = notation.read_block(table, Block([row_number], columns, None))
                messages = [f"note: {c.note}" for c in conversions if c.note]
                messages += [f"warning: {c.warning}" for c in conversions if c.warning]
                return convert_rows(cells, conversions)[0].tolist(), messages
    extent = f"its data is in rows {first_row} to {last_row}" if first_row else "it has no data"
    raise InputError(f"{table.name}: row {row_number} has no data; {extent}.")
