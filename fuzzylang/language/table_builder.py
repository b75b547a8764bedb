"""The expansion of a `table` statement and its rows into rules."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import to_model_fields
from fuzzylang.language.rule_builder import Cell, intern_clause, intern_conclusion
from fuzzylang.language.statement import LocatedStatement, Statement
from fuzzylang.model import And, Formula, Is, Rule
from fuzzylang.model.names import format_category_number

type ErrorCallback = Callable[[LocatedStatement, Node, str, str, str], None]
"""Records an error, given its statement, node, code, message and hint."""


class CellOrigin(NamedTuple):
    """The statements and the column that define one rule of a table."""

    table: LocatedStatement
    header: LocatedStatement
    row: LocatedStatement
    column: int


def get_axis_nodes(header: Statement) -> tuple[Node, ...]:
    """Read the first cell of a table.

    Parameters
    ----------
    header
        The table's first row.

    Returns
    -------
    tuple[Node, ...]
        The names of the row variable and the column variable, or () if the cell has another form.
    """
    cell = header.tree.children[0]
    names = cell.value.children if cell.children and cell.stop - cell.start == 3 else ()
    return names if len(names) == 2 and header.tokens[cell.start + 1] in "\\/" else ()


def get_number_category(fields: dict[str, Any]) -> str | None:
    """Return the category that the fields of a conclusion spell, if they are one number."""
    match fields.get("formula"):
        case Formula(postfix=[float(number)]) if not fields.get("upper_formula"):
            return format_category_number(number)
    return None


def build_table_rules(
    statements: list[LocatedStatement], add_error: ErrorCallback
) -> list[tuple[Rule, CellOrigin]] | None:
    """Return the rule of each valid cell, or None if the table has no valid header and rows."""
    table, *rows = statements
    if table.statement.tree.kind != "table" or not table.statement.value:
        return None
    if len(rows) < 2:
        hint = r"write its header, | error \ rate | low | high |, and a row for each term."
        add_error(table, Node.from_token(0), "bad-table", "this table has no rows", hint)
        return None
    header, *body = rows
    if header.statement.value is None:
        return None

    def add_cell_error(row: LocatedStatement, index: int, message: str, hint: str) -> None:
        tree = row.statement.tree
        add_error(row, tree.children[index] or tree, "bad-table", message, hint)

    def build_heading(row: LocatedStatement, index: int, variable: str) -> Is | None:
        cell: Cell | None = row.statement.value[index]
        if cell and "term" in cell.fields and not cell.options:
            return intern_clause(variable=variable, **cell.fields)
        if cell and not cell.options and (term := get_number_category(cell.fields)):
            return intern_clause(variable=variable, term=term)
        message = f"this cell is a {'column' if index else 'row'} heading, so it needs a term"
        add_cell_error(row, index, message, f"write a term of {variable}.")
        return None

    if not (axes := get_axis_nodes(header.statement)):
        message = "a table's first cell names the variables of its rows and of its columns"
        add_cell_error(header, 0, message, r"write: | error \ rate |")
        return None
    output, conditions, options = table.statement.value
    row_variable, column_variable = map(header.statement.get_name, axes)
    cell_count = len(header.statement.value)
    columns = [build_heading(header, index, column_variable) for index in range(1, cell_count)]
    rules = []
    for row in body:
        cells: list[Cell | None] | None = row.statement.value
        if cells is not None and len(cells) != cell_count:
            message = f"this row has {len(cells)} cells, but the header has {cell_count}"
            hint = 'end each cell with "|". An empty cell defines no rule.'
            add_error(row, row.statement.tree, "bad-table", message, hint)
        elif cells and (row_clause := build_heading(row, 0, row_variable)):
            for index, (column, cell) in enumerate(zip(columns, cells[1:], strict=True), 1):
                if cell and (not cell.fields or "concluded" in cell.fields):
                    hint = "write a term of the output, a number or a formula."
                    add_cell_error(row, index, "this cell is not a conclusion", hint)
                elif cell and column:
                    rule = Rule(
                        premise=And(operands=(*conditions, row_clause, column)),
                        conclusions=(intern_conclusion(variable=output, **cell.fields),),
                        **to_model_fields(options | cell.options),
                    )
                    rules.append((rule, CellOrigin(table, header, row, index)))
    return rules
