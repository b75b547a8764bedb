"""Editing of `table` statements, as rows of cells."""

from collections.abc import Callable

from fuzzylang.language.editing.buffer import TextBuffer, get_indent, get_option_sources, get_source
from fuzzylang.language.printer import (
    format_conclusion_value,
    format_hedged_term,
    get_rule_options,
    join_options,
)
from fuzzylang.language.statement import LocatedStatement, Statement
from fuzzylang.language.table_builder import CellOrigin, get_axis_nodes
from fuzzylang.model import Is, Rule


class TableEditor:
    """The source of each cell of one table. `write_rows` passes the changes to the buffer."""

    def __init__(self, buffer: TextBuffer, statements: list[LocatedStatement]) -> None:
        self._buffer, self._statements = buffer, statements
        table, *self._origins = statements
        header = self._origins[0].statement
        self.output, self.conditions, _ = table.statement.value
        self.axes = tuple(map(header.get_name, get_axis_nodes(header)))
        self._original = [
            [get_source(row, cell) for cell in row.statement.tree.children[: len(header.value)]]
            for row in self._origins
        ]
        self._rows = [list(cells) for cells in self._original]
        """The header, then the body. A deleted row is empty."""
        self._headings = [
            [_read_heading(row.statement, 0, self.axes[0]) for row in self._origins[1:]],
            [_read_heading(header, index, self.axes[1]) for index in range(1, len(header.value))],
        ]
        """The clause of each row, and of each column."""

    def insert_rule(self, rule: Rule) -> bool:
        """Write `rule` into its cell, adding a row or column. Return False if it does not fit."""
        premise = rule.premise
        if premise.kind != "and" or premise.norm or not (source := self.format_cell(rule)):
            return False
        operands = premise.operands
        clauses = [
            p for axis in self.axes for p in operands if p.kind == "is" and p.variable == axis
        ]
        others = {operand for operand in operands if operand not in clauses}
        if tuple(p.variable for p in clauses) != self.axes or others != set(self.conditions):
            return False
        row_clause, column_clause = clauses
        row_headings, column_headings = self._headings
        if column_clause not in column_headings:
            column_headings.append(column_clause)
            self._rows[0].append(format_hedged_term(column_clause))
            for cells in self._rows[1:]:
                cells.append("")
        if row_clause not in row_headings:
            row_headings.append(row_clause)
            self._rows.append([format_hedged_term(row_clause), *[""] * len(column_headings)])
        cells = self._rows[row_headings.index(row_clause) + 1]
        if cells[column := column_headings.index(column_clause) + 1] not in ("", "-"):
            return False
        cells[column] = source
        return True

    def format_cell(self, rule: Rule) -> str | None:
        """Return the cell with the conclusion and options of `rule`, or None if there is none."""
        if rule.label or [conclusion.variable for conclusion in rule.conclusions] != [self.output]:
            return None
        shared, options = get_option_sources(self._statements[0]), get_rule_options(rule)
        if "weight" in shared:
            options.setdefault("weight", "1")
        if shared.keys() - options.keys():
            return None  # A cell cannot unset an option of its table.
        own = join_options(
            {name: text for name, text in options.items() if shared.get(name) != text}
        )
        terms = self._buffer.document.terms_by_variable
        return f"{format_conclusion_value(rule.conclusions[0], terms)} {own}".rstrip()

    def set_cell(self, origin: CellOrigin, source: str) -> None:
        """Replace the text of one cell. With "" it has no rule."""
        self._rows[self._origins.index(origin.row)][origin.column] = source

    def delete_headings(self, is_deleted: Callable[[Is], bool]) -> None:
        """Delete the rows and columns whose clause satisfies `is_deleted`."""
        keeps_row, keeps_column = (
            [True, *(not is_deleted(clause) for clause in clauses)] for clauses in self._headings
        )
        self._rows = [
            [cell for cell, keeps in zip(cells, keeps_column, strict=True) if keeps and is_kept]
            for cells, is_kept in zip(self._rows, keeps_row, strict=True)
        ]

    def delete_table(self) -> None:
        """Delete the `table` statement and all its rows."""
        self._rows = [[] for _ in self._rows]

    def write_rows(self) -> None:
        """Replace the rows that have changed. A table with no row or no column is deleted."""
        if len(self._rows[0]) < 2 or not any(self._rows[1:]):
            self._buffer.delete_table(self._statements)
            return
        for row, old, new in zip(self._origins, self._original, self._rows, strict=False):
            if not new:
                self._buffer.delete_statements([row])
            elif new != old:
                self._buffer.replace_node(row, row.statement.tree, format_row(new))
        last = self._origins[-1]
        if added := self._rows[len(self._origins) :]:
            text = "".join(f"\n{get_indent(last.statement)}{format_row(cells)}" for cells in added)
            stop = len(last.statement.text)
            self._buffer.replace_range(last, stop, stop, text)


def _read_heading(row: Statement, index: int, variable: str) -> Is:
    fields = row.value[index].fields
    # A category that is a number is parsed as a formula.
    if "formula" in fields:
        fields = {"term": row.get_term_name(row.tree.children[index].value)}
    return Is(variable=variable, **fields)


def open_tables(buffer: TextBuffer) -> dict[LocatedStatement, TableEditor]:
    """Return an editor for each table of the buffer, by its `table` statement."""
    return {statements[0]: TableEditor(buffer, statements) for statements in buffer.document.tables}


def format_row(cells: list[str]) -> str:
    """Format a table row, without alignment."""
    return f"| {' | '.join(cells)} |"
