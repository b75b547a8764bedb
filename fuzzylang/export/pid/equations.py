"""The assignments of `control.kernels.update_pid`, in the notation of a target language."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from fuzzylang.control.kernels import evaluate_rules, update_pid
from fuzzylang.export.c_types import TranslationError, parse_source

_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}


class Notation(NamedTuple):
    """Format strings. Those of a variable take its name, and those of a function its arguments."""

    local: str
    setting: str
    state: str
    functions: Mapping[str, str]


class Equations(NamedTuple):
    """Assignments as (name, expression). From `error`, they compute the rest of the state."""

    before_rules: list[tuple[str, str]]
    rule_arguments: list[str]
    """The two inputs of the rule-base, and its previous result. It assigns `value`."""
    after_rules: list[tuple[str, str]]


def translate_equations(notation: Notation) -> Equations:
    """Return the equations of one sample."""
    equations, (tree, _) = Equations([], [], []), parse_source(update_pid)
    assert isinstance(tree, ast.FunctionDef)
    for statement in tree.body[1:-1]:
        match statement:
            case ast.Assign(value=ast.Call(ast.Name(evaluate_rules.__name__), [_, _, *arguments])):
                equations.rule_arguments.extend(_format_node(a, notation) for a in arguments)
            case ast.Assign([ast.Name(name)], value):
                block = (
                    equations.after_rules if equations.rule_arguments else equations.before_rules
                )
                block.append((name, _format_node(value, notation)))
            case _:
                raise TranslationError(f"cannot translate `{ast.unparse(statement)}`")
    return equations


def _format_node(node: ast.expr, notation: Notation) -> str:
    match node:
        case ast.Name(name):
            return notation.local.format(name)
        case ast.Attribute(ast.Name("settings"), name):
            return notation.setting.format(name)
        case ast.Attribute(ast.Name("state"), name):
            return notation.state.format(name)
        case ast.Call(ast.Name(name), arguments) if name in notation.functions:
            return notation.functions[name].format(*(_format_node(a, notation) for a in arguments))
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            first, second = (
                f"({text})" if _needs_parentheses(operand, operator) else text
                for operand in (left, right)
                for text in [_format_node(operand, notation)]
            )
            return f"{first} {_OPERATORS[type(operator)]} {second}"
    raise TranslationError(f"cannot translate `{ast.unparse(node)}`")


def _needs_parentheses(operand: ast.expr, operator: ast.operator) -> bool:
    """Return False for a name, a call, or a product in a sum."""
    if not isinstance(operand, ast.BinOp):
        return False
    return not (isinstance(operand.op, ast.Mult) and isinstance(operator, ast.Add | ast.Sub))
