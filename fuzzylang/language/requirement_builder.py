"""Conversion of the parse tree of a `require` statement to a model object."""

from typing import Any, NamedTuple

from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import build_options
from fuzzylang.language.rule_builder import MIRRORED_OPERATORS, read_label
from fuzzylang.language.statement import Statement
from fuzzylang.model import Constraint, Requirement
from fuzzylang.model.requirements import SLOPE


class ConstraintNodes(NamedTuple):
    """The source of one `Constraint`."""

    node: Node
    variable: Node
    operator: Any
    values: tuple[Node, ...] = ()
    categories: tuple[Node, ...] = ()
    input: Node | None = None


def get_constraint_nodes(statement: Statement, node: Node) -> list[ConstraintNodes]:
    """Split a claim or a condition into its parts. `a < x <= b` gives two constraints."""
    subject, operands = node.children[0], node.children[1:]
    operator = statement.tokens[subject.stop].lower()
    if node.kind == "monotonicity":
        return [ConstraintNodes(node, subject, operator, input=operands[0])]
    if node.kind == "category_test":
        is_negated = statement.token_types[subject.stop + 1] == "NOT"
        return [ConstraintNodes(node, subject, "is not" if is_negated else "is", (), operands)]
    parts = [(operator, operands)]
    if node.kind == "relation":
        left, right = subject, operands[0]
        mirrored = operator.translate(MIRRORED_OPERATORS)
        if len(operands) == 2:
            subject, second = right, statement.tokens[right.stop]
            parts = [(mirrored, (left,)), (second, operands[1:])]
            if operator == second == "<=":
                parts = [("in", (left, operands[1]))]
        elif _is_subject(statement, right) and not _is_subject(statement, left):
            subject, parts = right, [(mirrored, (left,))]
    input_node = None
    if _is_slope(statement, subject):
        subject, input_node = subject.arguments.children
    return [ConstraintNodes(node, subject, *part, input=input_node) for part in parts]


def _is_slope(statement: Statement, node: Node) -> bool:
    is_call = node.kind == "call" and statement.get_builtin_name(node) == SLOPE
    return is_call and [child.kind for child in node.arguments.children] == ["name", "name"]


def _is_subject(statement: Statement, node: Node) -> bool:
    is_variable = node.kind == "name" and not statement.is_constant(statement.get_name(node))
    return is_variable or _is_slope(statement, node)


def get_requirement_nodes(statement: Statement) -> list[ConstraintNodes]:
    """Return the parts of the claim, followed by those of each condition."""
    nodes = (statement.tree.claim, *statement.tree.condition.children)
    return [part for node in nodes for part in get_constraint_nodes(statement, node)]


def build_requirement(statement: Statement, node: Node) -> Requirement | None:
    """Convert a `require` statement, or return None after adding an error."""
    parts = get_requirement_nodes(statement)
    claim, *conditions = (_build_constraint(statement, part) for part in parts)
    for part in parts[1:]:
        if part.node is node.claim:
            hint = "write: OUTPUT in [LOW, HIGH]"
            statement.add_error(part.node, "bad-requirement", "a claim has closed bounds", hint)
        elif part.input:
            hint = 'claim it before "when", in a requirement of its own.'
            statement.add_error(part.node, "bad-requirement", "a condition tests no slope", hint)
    options = build_options(statement, node.options, "requirement")
    if statement.errors or claim is None or None in conditions:
        return None
    return Requirement(
        claim=claim,
        input=statement.get_name(parts[0].input) if parts[0].input else None,
        conditions=tuple(filter(None, conditions)),
        label=read_label(statement, node.label),
        **options,
    )


def _build_constraint(statement: Statement, nodes: ConstraintNodes) -> Constraint | None:
    name = statement.get_name(nodes.variable)
    if nodes.variable.kind != "name":
        hint = "for an absolute value write y in [-1, 1], and for a slope, slope(OUTPUT, INPUT)."
        hint += "\nFor any other formula, declare an output that concludes it."
        statement.add_error(nodes.variable, "bad-requirement", "expected one variable", hint)
        return None
    hint = f"For a category, write: {name} is CATEGORY" if nodes.operator == "=" else ""
    values = [statement.evaluate_constant(value, hint) for value in nodes.values]
    if None in values:
        return None
    return Constraint(
        variable=name,
        operator=nodes.operator,
        values=tuple(value for value in values if value is not None),
        categories=tuple(map(statement.get_term_name, nodes.categories)),
    )
