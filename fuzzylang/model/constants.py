"""Evaluation of named constants, and their substitution throughout a rule-base."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from fuzzylang.diagnostics import (
    Diagnostic,
    InputError,
    ModelPath,
    RuleBaseError,
    format_suggestion,
    get_source_map,
)
from fuzzylang.model import names
from fuzzylang.model.base import Model, make_nesting_error
from fuzzylang.model.formula import Formula
from fuzzylang.model.numbers import Constant, ConstantExpression, to_formula
from fuzzylang.model.options import NO_OPTIONS
from fuzzylang.model.pid_constants import declares_pid, find_settings
from fuzzylang.model.rules import find_distinct_operands

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase


def bind_constants(rulebase: RuleBase) -> RuleBase:
    """Return the rule-base with the current value in each `ConstantExpression`.

    Raises
    ------
    RuleBaseError
        If constants form a cycle, or an expression has an unknown name or no finite value.
    """
    values = evaluate_constants(rulebase.constants)
    is_valid = True

    def bind_expression(item: Formula | ConstantExpression) -> Any:
        nonlocal is_valid
        if isinstance(item, Formula):
            return item
        value = _evaluate_formula(item.formula, values)
        is_valid &= math.isfinite(value)
        return item if value == item else ConstantExpression(item.formula, value)

    try:
        bound: RuleBase = _transform_formulas(rulebase, bind_expression)
        if not is_valid:
            raise RuleBaseError(dict.fromkeys(_validate_expressions(bound, values)))
    except RecursionError:
        raise make_nesting_error() from None
    return bound


def inline_constants(rulebase: RuleBase) -> RuleBase:
    """Return an equivalent rule-base without constants, in which every number is a literal."""
    if not rulebase.constants:
        return rulebase
    values = {constant.name: float(constant.value) for constant in rulebase.constants}
    inlined: RuleBase = _transform_formulas(
        rulebase.replace_unchecked(constants=()),
        lambda item: item.substitute_names(values) if isinstance(item, Formula) else float(item),
    )
    return inlined


def override_constants(rulebase: RuleBase, overrides: Mapping[str, float]) -> RuleBase:
    """Return the rule-base with other values for some constants, matched as keyword arguments are.

    Raises
    ------
    InputError
        If a name is not a constant, or a value is not a finite number.
    RuleBaseError
        If the new values make the rule-base invalid.
    """
    constants = {names.normalize_name(constant.name): constant for constant in rulebase.constants}
    for name, value in overrides.items():
        if (constant := constants.get(names.normalize_name(str(name)))) is None:
            declared = [constant.name for constant in rulebase.constants]
            hint = (
                format_suggestion(str(name), declared, "The constants are") or "none is declared."
            )
            raise InputError(f'there is no constant "{name}": {hint}')
        if not (hasattr(value, "__float__") and math.isfinite(value)):
            raise InputError(f"the constant {name} must be a finite number, got {value!r:.60}")
        constants[names.normalize_name(str(name))] = constant.replace(value=float(value))
    if not overrides:
        return rulebase
    overridden = rulebase.replace(constants=tuple(constants.values()))
    if source_map := get_source_map(rulebase):
        source_map.attach_to(overridden)
    return overridden


def find_unused_constants(rulebase: RuleBase) -> list[int]:
    """Return the index of each constant that no formula, number or PID setting refers to."""
    used: set[str] = set()

    def record_names(item: Formula | ConstantExpression) -> Formula | ConstantExpression:
        used.update((item if isinstance(item, Formula) else item.formula).get_variables())
        return item

    if rulebase.constants:
        _transform_formulas(rulebase, record_names)
    if declares_pid(rulebase.constants):
        used.update(constant.name for constant in find_settings(rulebase.constants).values())
    return [index for index, constant in enumerate(rulebase.constants) if constant.name not in used]


def evaluate_constants(constants: Iterable[Constant]) -> dict[str, float]:
    """Return the value of each constant, or NaN. Raises `RuleBaseError` for a cycle."""
    formulas = {constant.name: to_formula(constant.value) for constant in constants}
    graph = {name: formula.get_variables() for name, formula in formulas.items()}
    values: dict[str, float] = {}
    try:
        for name in TopologicalSorter(graph).static_order():
            if name in formulas:
                values[name] = _evaluate_formula(formulas[name], values)
    except CycleError as error:
        cycle = error.args[1]
        message = f"a constant depends on itself: {' -> '.join(cycle)}"
        path = ("constants", list(formulas).index(cycle[0]), "name")
        hint = "give one of them a number."
        raise RuleBaseError([Diagnostic("cycle", "error", message, hint, path=path)]) from None
    return values


def _evaluate_formula(formula: Formula, values: Mapping[str, float]) -> float:
    arguments = {name: values.get(name, math.nan) for name in formula.get_variables()}
    return (
        formula.compute_value(arguments)
        if all(map(math.isfinite, arguments.values()))
        else math.nan
    )


def _transform_formulas(
    root: RuleBase, transform: Callable[[Formula | ConstantExpression], Any]
) -> Any:
    """Apply `transform` throughout a rule-base. Subtrees that do not change are shared."""
    # By id: large rule-bases share a few clause objects among many rules.
    results: dict[int, Any] = {id(NO_OPTIONS): NO_OPTIONS}

    def visit_node(node: Any) -> Any:
        if (result := results.get(id(node))) is not None:
            return result
        if type(node) is tuple:
            items = tuple(map(visit_node, node))
            return node if all(map(operator.is_, items, node, strict=True)) else items
        if type(node) is Formula or type(node) is ConstantExpression:
            return transform(node)
        if isinstance(node, float) or not isinstance(node, Model):
            return node
        changes = {}
        for name, value in vars(node).items():
            # Most fields are empty or hold a name, and a call for each would double the time.
            if (value or type(value) is ConstantExpression) and type(value) is not str:
                new_value = visit_node(value)
                if new_value is not value:
                    changes[name] = new_value
        result = results[id(node)] = node.replace_unchecked(**changes) if changes else node
        return result

    parts = [part for rule in root.rules for part in (rule.weight, rule.options, *rule.conclusions)]
    distinct_parts = dict(zip(map(id, parts), parts, strict=True)).values()
    if all(visit_node(x) is x for x in (*distinct_parts, *find_distinct_operands(root.rules))):
        results[id(root.rules)] = root.rules
    return visit_node(root)


def _find_expressions(node: Any, path: ModelPath) -> Iterator[tuple[ConstantExpression, ModelPath]]:
    if isinstance(node, ConstantExpression):
        yield node, path
    elif isinstance(node, tuple | Model):
        for key, child in enumerate(node) if isinstance(node, tuple) else vars(node).items():
            yield from _find_expressions(child, (*path, key))


def _validate_expressions(rulebase: RuleBase, values: Mapping[str, float]) -> Iterator[Diagnostic]:
    variables = rulebase.get_variables()
    for number, path in _find_expressions(rulebase, ()):
        arguments = number.formula.get_variables()
        for name in (name for name in arguments if name not in values):
            message = f'there is no constant "{name}"'
            hint = (
                format_suggestion(name, values, "The constants are")
                or f"declare it: const {name} = 1"
            )
            if name in variables:
                message = f"{name} is a variable, but this number must be constant"
                hint = "to compute with variables, declare one: derived NAME in [0, 1] = FORMULA"
            yield Diagnostic("unknown-constant", "error", message, hint, path=path)
        # An invalid constant is reported where it is declared, not at each use.
        is_cause = all(math.isfinite(values.get(name, math.nan)) for name in arguments)
        if is_cause and not math.isfinite(number):
            message, hint = "this has no finite value", "check the arithmetic."
            yield Diagnostic("bad-formula", "error", message, hint, path=path)
