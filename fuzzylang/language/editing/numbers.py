"""Editing of numbers and constants."""

import math

from fuzzylang.diagnostics import FuzzyError, ModelPath
from fuzzylang.language.editing.buffer import TextBuffer, get_stop_line, validate_source
from fuzzylang.language.editing.renaming import validate_name
from fuzzylang.language.nodes import Node
from fuzzylang.language.printer import format_number
from fuzzylang.language.reader import formula
from fuzzylang.language.references import occurrences
from fuzzylang.language.source_map import find_node
from fuzzylang.language.statement import LocatedStatement
from fuzzylang.model import Formula

_MAX_SECANT_STEPS = 30


def validate_formula(source: str) -> str:
    """Return `source` stripped, or raise `FuzzyError` unless it is one number or formula."""
    formula(source := validate_source(source))
    return source


def set_value(text: str, path: ModelPath, source: str) -> str:
    """Replace the number or formula at `path`, such as ("inputs", 0, "range", 1), by `source`."""
    buffer = TextBuffer(text)
    buffer.replace_node(*_get_location(buffer, path), validate_formula(source))
    return buffer.commit_edits()


def move_number(text: str, path: ModelPath, value: float) -> str:
    """Give the number at `path` the value `value`.

    If it is written with constants, the first of them that can give that value changes instead, so
    that `partition(-a, 0, a)` stays symmetric.
    """
    buffer = TextBuffer(text)
    _move_number(buffer, path, value)
    return buffer.commit_edits()


def _get_location(buffer: TextBuffer, path: ModelPath) -> tuple[LocatedStatement, Node]:
    if not (location := find_node(buffer.document, path)):
        raise FuzzyError(f"{'.'.join(map(str, path))} is not written in the text.")
    return location


def _move_number(buffer: TextBuffer, path: ModelPath, value: float) -> None:
    located, node = _get_location(buffer, path)
    expression = located.statement.build_formula(node)
    if not (names := expression.get_variables()):
        buffer.replace_node(located, node, format_number(value))
        return
    constants = {constant.name: float(constant.value) for constant in buffer.rulebase.constants}
    for name in names:
        if (root := _solve_for_constant(expression, constants, name, value)) is not None:
            _move_number(buffer, ("constants", list(constants).index(name), "value"), root)
            return
    raise FuzzyError(f"no value of {' or '.join(names)} makes this number {format_number(value)}.")


def _solve_for_constant(
    expression: Formula, constants: dict[str, float], name: str, target: float
) -> float | None:
    """Solve `expression = target` for the constant `name` by the secant method."""

    def compute_residual(x: float) -> float:
        return expression.compute_value(constants | {name: x}) - target

    tolerance = 1e-12 * max(abs(target), abs(expression.compute_value(constants)))
    previous, current = constants[name] * 1.001 or 0.001, constants[name]
    for _ in range(_MAX_SECANT_STEPS):
        if abs(residual := compute_residual(current)) <= tolerance:
            return float(f"{current:.10g}")
        change = residual - compute_residual(previous)
        if not change or not math.isfinite(change):
            break
        previous, current = current, current - residual * (current - previous) / change
    return None


def add_constant(text: str, name: str, source: str) -> str:
    """Declare a constant after the others, or else before the first variable."""
    buffer = TextBuffer(text)
    lines = [f"const {validate_name(name)} = {validate_formula(source)}"]
    if origins := buffer.document.constant_origins:
        buffer.insert_lines(get_stop_line(origins[-1]), lines)
    else:
        line = min(item.located.line for item in buffer.document.all_declarations)
        # The comment directly above a declaration belongs to it.
        while line and buffer.document.lines[line - 1].lstrip().startswith("#"):
            line -= 1
        buffer.insert_lines(line, lines, is_block=True)
    return buffer.commit_edits()


def delete_constant(text: str, name: str) -> str:
    """Delete a constant that nothing uses."""
    buffer = TextBuffer(text)
    for occurrence in occurrences(buffer.document):
        if occurrence.variable == name and not occurrence.is_declaration:
            raise FuzzyError(f"{name} is still used, on line {occurrence.span.line}.")
    pairs = zip(buffer.document.constants, buffer.document.constant_origins, strict=True)
    buffer.delete_statements(located for constant, located in pairs if constant.name == name)
    return buffer.commit_edits()
