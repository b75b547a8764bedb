"""Mapping from a path in the model to the parse tree node that declares it."""

from fuzzylang.diagnostics import ModelPath
from fuzzylang.language.document import Document, VariableDeclaration
from fuzzylang.language.model_builder import get_category_nodes, get_parameter_nodes
from fuzzylang.language.nodes import Node
from fuzzylang.language.requirement_builder import get_requirement_nodes
from fuzzylang.language.rule_builder import (
    get_comparison_nodes,
    get_condition_nodes,
    get_hedge_nodes,
)
from fuzzylang.language.statement import LocatedStatement, Statement, get_postfix_nodes
from fuzzylang.language.table_builder import CellOrigin, get_axis_nodes

NodeLocation = tuple[LocatedStatement, Node] | None
_Path = list[str | int]


def find_node(document: Document, path: ModelPath) -> NodeLocation:
    """Find the source of a part of the model.

    Parameters
    ----------
    document
        The parsed text.
    path
        Field names and indices from the rule-base, such as ("rules", 3, "weight").

    Returns
    -------
    NodeLocation
        The statement and the node, or None if that part is not written in the text.
    """
    system = document.system
    try:
        match path:
            case ("name",) if system:
                location: NodeLocation = system, system.statement.tree.name
            case ("options", *rest) if system:
                location = _find_option(system, system.statement.tree, rest)
            case ("constants", int(index), *rest):
                located = document.constant_origins[index]
                is_value = rest[:1] == ["value"]
                location = located, located.statement.tree.value if is_value else Node.from_token(1)
            case ("inputs" | "outputs" | "derived" as kind, int(index), *rest):
                location = _find_in_variable(document.declarations[kind][index], rest)
            case ("rules", int(index), *rest):
                origin = document.rule_origins[index]
                if isinstance(origin, CellOrigin):
                    location = _find_in_table(origin, rest)
                else:
                    location = _find_in_rule(origin, rest)
            case ("requirements", int(index), *rest):
                location = _find_in_requirement(document.requirement_origins[index], rest)
            case _:
                return None
    except LookupError:  # The statement is invalid, or has no such child.
        return None
    return location if location and location[1] else None


def _find_option(located: LocatedStatement, owner: Node, path: _Path) -> NodeLocation:
    if not path:
        return located, owner.options
    name = str(path[0]).rstrip("_").replace("_", "-")
    for option in owner.options.children:
        if located.statement.get_builtin_name(option) == name:
            return located, option.value
    return None


def _find_in_variable(declaration: VariableDeclaration, path: _Path) -> NodeLocation:
    located = declaration.located
    tree = located.statement.tree
    match path:
        case ["terms", int(index), *rest]:
            return _find_in_term(*declaration.term_origins[index], rest)
        case [] | ["name"]:
            return located, Node.from_token(1)  # An invalid declaration has no tree.
        case ["like"]:
            return located, tree.like.variable
        case ["range" | "categories", *_] if tree.like and not tree.range:
            return located, tree.like.variable
        case ["formula", *rest]:
            return _find_in_formula(located, tree.definition.value, rest)
        case ["range" | "categories"]:
            return located, Node("range", tree.range.start + 1, tree.range.stop)
        case ["range" | "categories", int(index)]:
            return located, tree.range.children[index]
        case ["unit"]:
            return located, tree.unit
        case ["options", *rest]:
            return _find_option(located, tree, rest)
    return None


def _find_in_term(located: LocatedStatement, name_index: int, path: _Path) -> NodeLocation:
    tree = located.statement.tree
    names, value = tree.names.children, tree.value
    match path:
        case [] | ["name"]:
            return located, names[name_index]
        case ["formula" | "upper_formula", *_]:
            return _find_in_value(located, value, path)
        case ["height" | "lower_height" | "lower_lag"]:
            return _find_option(located, tree, path)
        case ["lower", *rest] if lower := _find_option(located, tree, path):
            return _find_in_shape(*lower, rest)
        case ["categories", int(index), *rest]:
            category, degree = get_category_nodes(value.arguments.children[index])
            return located, degree if degree and rest == [1] else category
        case ["parameters", int(index)] if len(names) > 1:
            # In a partition, parameter 1 is the term's peak, and 0 and 2 are the adjacent peaks.
            peak_index = name_index + index - 1 if name_index else 1 - index % 2
            return located, value.arguments.children[min(peak_index, len(names) - 1)]
    return _find_in_shape(located, value, path)


def _find_in_shape(located: LocatedStatement, call: Node, path: _Path) -> NodeLocation:
    match path:
        case []:
            return located, call
        case ["shape"]:
            return located, call.name
        case ["parameters"]:
            return located, call.arguments or call
        case ["parameters", int(index)]:
            return located, get_parameter_nodes(located.statement, call)[index]
    return None


def get_formula_item_nodes(statement: Statement, formula: Node) -> list[Node]:
    """Align a formula's nodes with its model.

    Parameters
    ----------
    statement
        The statement that contains `formula`.
    formula
        The formula's root node.

    Returns
    -------
    list[Node]
        One node for each item of `Formula.postfix`, which omits unary plus.
    """
    return [
        node
        for node in get_postfix_nodes(formula)
        if node.is_number or node.kind != "unary_operation" or statement.tokens[node.start] == "-"
    ]


def _find_in_formula(located: LocatedStatement, node: Node, path: _Path) -> NodeLocation:
    match path:
        case ["postfix", int(index)]:
            return located, get_formula_item_nodes(located.statement, node)[index]
    return located, node


def _find_in_rule(located: LocatedStatement, path: _Path) -> NodeLocation:
    tree = located.statement.tree
    match path:
        case []:
            return located, tree
        case ["label"]:
            return located, tree.label
        case ["weight" as name] | ["options", name]:
            return _find_option(located, tree, [name])
        case ["premise", *rest]:
            return _find_in_predicate(located, tree.premise, rest)
        case ["conclusions"]:
            return located, tree.conclusions
        case ["conclusions", int(index), *rest]:
            return _find_in_predicate(located, tree.conclusions.children[index], rest)
    return None


def _find_in_requirement(located: LocatedStatement, path: _Path) -> NodeLocation:
    tree, constraints = located.statement.tree, get_requirement_nodes(located.statement)
    match path:
        case ["label"]:
            return located, tree.label
        case ["tolerance"]:
            return _find_option(located, tree, path)
        case ["input"]:
            return located, constraints[0].input or tree.claim
        case ["claim", *rest]:
            nodes = constraints[0]
        case ["conditions", int(index), *rest]:
            nodes = constraints[index + 1]
        case _:
            return located, tree
    match rest:
        case ["variable"]:
            return located, nodes.variable
        case ["values" | "categories", int(index)]:
            return located, (nodes.values or nodes.categories)[index]
    return located, nodes.node


def _find_in_predicate(located: LocatedStatement, node: Node, path: _Path) -> NodeLocation:
    """Search a premise, or a conclusion, which has the same children as a clause."""
    while node.kind == "group" and path:
        if path == ["norm"] and node.options:
            return located, node.options
        node = node.premise
    if node.kind == "comparison" and path:
        index = int(path[1]) if path[0] == "operands" else 0
        variable, threshold = get_comparison_nodes(located.statement, node)[index]
        return located, {"variable": variable, "value": threshold}.get(str(path[-1]), node)
    match path:
        case []:
            return located, node
        case ["operands", int(index), *rest]:
            return _find_in_predicate(located, node.children[index], rest)
        case ["operand", *rest]:
            return _find_in_predicate(located, node.operand, rest)
        case ["variable"]:
            return located, node.variable
        case ["hedge", *rest]:
            return _find_in_hedge(located, node.hedge, rest)
    return _find_in_value(located, node.value, path)


def _find_in_value(located: LocatedStatement, node: Node, path: _Path) -> NodeLocation:
    match path:
        case []:
            return located, node
        case ["term"]:
            return located, node.term
        case ["hedges", int(index), *rest]:
            return _find_in_hedge(located, get_hedge_nodes(located.statement, node)[index], rest)
        case ["formula" | "upper_formula" as field, *rest]:
            return _find_in_formula(located, node.formulas[field], rest)
    return None


def _find_in_hedge(located: LocatedStatement, node: Node, path: _Path) -> NodeLocation:
    return located, node.arguments if path == ["amount"] else node


def _find_in_table(origin: CellOrigin, path: _Path) -> NodeLocation:
    table, header, row, column = origin
    table_tree, cell = table.statement.tree, row.statement.tree.children[column]
    conditions = get_condition_nodes(table_tree)
    match path:
        case []:
            return row, cell
        case ["weight" as name] | ["options", name]:
            return _find_option(row, cell, [name]) or _find_option(table, table_tree, [name])
        case ["conclusions", 0, "variable"]:
            return table, table_tree.variable
        case ["conclusions", 0, *rest]:
            return _find_in_value(row, cell.value, rest)
        case ["premise"] if conditions:
            return table, table_tree.condition.premise
        case ["premise", "operands", int(index), *rest] if index < len(conditions):
            return _find_in_predicate(table, conditions[index], rest)
        case ["premise", "operands", int(index), "variable"]:
            return header, get_axis_nodes(header.statement)[index - len(conditions)]
        case ["premise", "operands", int(index), *rest]:
            located, cell_index = [(row, 0), (header, column)][index - len(conditions)]
            return _find_in_value(located, located.statement.tree.children[cell_index].value, rest)
    return None
