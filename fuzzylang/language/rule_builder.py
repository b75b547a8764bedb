"""Conversion of the parse trees of rules and tables to model objects."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import build_options, to_model_fields
from fuzzylang.language.statement import PI_ALIASES, Statement, parse_name
from fuzzylang.model import (
    Always,
    And,
    Comparison,
    Conclusion,
    Hedge,
    Hedged,
    Is,
    Or,
    Otherwise,
    Premise,
    Rule,
)
from fuzzylang.model.base import MAX_NESTING, make_nesting_error

MIRRORED_OPERATORS = str.maketrans("<>", "><")
_DERIVED_HINT = "declare derived d in [LOW, HIGH] = {}, and write: If d {} 0"

# Large rule-bases repeat a few clauses many times, so equal clauses share one object.
intern_clause = lru_cache(maxsize=1 << 14)(Is)
intern_conclusion = lru_cache(maxsize=1 << 14)(Conclusion)


class Cell(NamedTuple):
    """A table cell: the fields of its clause or conclusion, and the options of its rule."""

    fields: dict[str, Any]
    options: dict[str, Any]


class TableDeclaration(NamedTuple):
    """The values of a `table` statement, which apply to every rule of the table."""

    output: str
    conditions: tuple[Premise, ...]
    options: dict[str, Any]


def build_rule(statement: Statement, node: Node) -> Rule:
    """Convert an `If`, `Otherwise` or `Always` statement."""
    label, options = node.label, node.options
    fields = to_model_fields(build_options(statement, options, "rule")) if options else {}
    if label:
        fields["label"] = read_label(statement, label)
    return Rule(
        premise=_build_premise(statement, node.premise, 0),
        conclusions=tuple(
            intern_conclusion(
                variable=statement.get_name(child), **_build_value_fields(statement, child.value)
            )
            for child in node.conclusions.children
        ),
        **fields,
    )


def read_label(statement: Statement, label: Node) -> str | None:
    """Return the label that starts a statement, or None if the node is empty."""
    parts = (parse_name(token) for token in statement.tokens[: label.stop] if token != ":")
    return "-".join(parts).removesuffix(".") if label else None


def _build_premise(statement: Statement, node: Node, depth: int) -> Premise:
    if depth > MAX_NESTING:
        raise make_nesting_error()
    if node.kind == "clause":
        value = node.value
        if value.kind != "hedged_term":
            term = (
                statement.get_name(value)
                if value.kind == "name"
                else statement.get_term_name(value)
            )
            return intern_clause(variable=statement.get_name(node), term=term)
        fields = _build_value_fields(statement, value, allow_concluded=True)
        return intern_clause(variable=statement.get_name(node), **fields)
    if node.kind == "comparison":
        parts = [
            _build_comparison(statement, *pair) for pair in get_comparison_nodes(statement, node)
        ]
        return And(operands=tuple(parts)) if len(parts) > 1 else parts[0]
    if node.kind == "premise_keyword":
        return Always() if statement.tokens[node.start].lower() == "always" else Otherwise()
    if node.kind == "hedged":
        hedge = _build_hedge(statement, node.hedge)
        return Hedged(hedge=hedge, operand=_build_premise(statement, node.operand, depth + 1))
    if node.kind == "group":
        premise, kind = _build_premise(statement, node.premise, depth), node.premise.kind
        if node.options and kind in ("and", "or"):
            return premise.replace(norm=build_options(statement, node.options, kind).get(kind))
        if node.options:
            message = 'these parentheses contain no "and" or "or" for the option to apply to'
            hint = "put it after the conclusions, outside any parentheses."
            statement.add_error(node.options, "bad-option", message, hint)
        return premise
    operands = tuple([_build_premise(statement, child, depth + 1) for child in node.children])
    return And(operands=operands) if node.kind == "and" else Or(operands=operands)


def get_comparison_nodes(statement: Statement, comparison: Node) -> list[tuple[Node, Node]]:
    """Return the variable and the threshold of a comparison, or of each half of `a < x < b`."""

    def rank_as_variable(node: Node) -> int:
        name = statement.get_name(node)
        if node.kind != "name" or statement.is_constant(name):
            return int(node.kind == "name")
        return 2 if name in PI_ALIASES else 3

    operands = comparison.children
    variable = operands[1] if len(operands) == 3 else max(operands, key=rank_as_variable)
    return [(variable, right if left is variable else left) for left, right in pairwise(operands)]


def _build_comparison(statement: Statement, variable: Node, threshold: Node) -> Premise:
    operator: Any = statement.tokens[max(variable.start, threshold.start) - 1]
    if threshold.start < variable.start:
        operator = operator.translate(MIRRORED_OPERATORS)
    left, right = (" ".join(statement.tokens[n.start : n.stop]) for n in (variable, threshold))
    right = f"({right})" if threshold.children else right
    hint = _DERIVED_HINT.format(f"{left} - {right}", operator)
    is_constant = statement.is_constant(statement.get_name(variable))
    if variable.kind != "name" or (is_constant and not threshold.is_number):
        statement.add_error(variable, "bad-premise", "a comparison tests one variable", hint)
        # Unlike a clause, this placeholder has no name that could be reported as unknown.
        return Otherwise()
    value = statement.evaluate_constant(threshold, f"To compare two variables, {hint}")
    return Comparison(
        variable=statement.get_name(variable),
        operator=operator,
        value=0 if value is None else value,
    )


def get_hedge_nodes(statement: Statement, value: Node) -> list[Node]:
    """List the hedges before a term.

    Parameters
    ----------
    statement
        The statement that contains `value`.
    value
        The node after `is`, or a table cell's value.

    Returns
    -------
    list[Node]
        The hedge nodes, excluding `concluded`.
    """
    return [
        node
        for node in value.hedges
        if node.kind != "name" or statement.get_builtin_name(node) != "concluded"
    ]


def _build_value_fields(
    statement: Statement, node: Node, allow_concluded: bool = False
) -> dict[str, Any]:
    """Convert the node after `is`. A bare name is a term until `Document` resolves it."""
    if node.kind == "name":
        return {"term": statement.get_name(node)}
    if node.kind != "hedged_term":
        return statement.build_formula_fields(node)
    hedges = tuple(_build_hedge(statement, hedge) for hedge in get_hedge_nodes(statement, node))
    fields = {"term": statement.get_term_name(node.term), "hedges": hedges}
    if len(hedges) == len(node.hedges):
        return fields
    if allow_concluded:
        return fields | {"concluded": True}
    statement.add_error(node, "bad-conclusion", '"concluded" belongs in a premise', "remove it.")
    return fields


def _build_hedge(statement: Statement, node: Node) -> Hedge:
    name = statement.get_builtin_name(node)
    if node.kind == "name":
        return Hedge(name=name)
    arguments = node.arguments.children
    if len(arguments) != 1 or arguments[0].kind == "named_argument":
        message = "a hedge takes one positional argument"
        statement.add_error(node, "bad-value", message, "for example: power(1.5)")
    elif (amount := statement.evaluate_constant(arguments[0])) is not None:
        return Hedge(name=name, amount=amount)
    return Hedge(name="very")  # A valid placeholder, so that the error is reported only once.


def build_table(statement: Statement, node: Node) -> TableDeclaration:
    """Convert a `table` statement."""
    conditions = tuple(_build_premise(statement, child, 1) for child in get_condition_nodes(node))
    options = build_options(statement, node.options, "rule")
    return TableDeclaration(statement.get_name(node.variable), conditions, options)


def get_condition_nodes(table: Node) -> tuple[Node, ...]:
    """List the conditions of a table's `if`.

    Parameters
    ----------
    table
        The tree of a `table` statement.

    Returns
    -------
    tuple[Node, ...]
        The operands that precede the row and column clauses in each rule's premise.
    """
    if not table.condition:
        return ()
    premise = table.condition.premise
    return premise.children if premise.kind == "and" else (premise,)


def build_row(statement: Statement, node: Node) -> list[Cell | None]:
    """Convert a row of a table. An empty cell is None."""
    cells: list[Cell | None] = []
    # A trailing "|" parses as one more empty cell.
    for cell in node.children if node.children[-1] else node.children[:-1]:
        if not cell.children:
            cells.append(None)
        elif cell.value.kind == "table_axes":
            cells.append(Cell({}, {}))
        else:
            fields = _build_value_fields(statement, cell.value, allow_concluded=True)
            cells.append(Cell(fields, build_options(statement, cell.options, "rule")))
    return cells
