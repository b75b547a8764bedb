"""Variables as plot axes: their limits, default values and labels."""

import math
from collections.abc import Sequence

from fuzzylang import ir
from fuzzylang.data.matching import resolve_name


def find_variable[V: ir.Variable](name: str, variables: Sequence[V], kind: str) -> V:
    """Return the variable that `name` matches, as a keyword argument would. Raises `InputError`."""
    return variables[resolve_name(str(name), [variable.name for variable in variables], kind)[0]]


def select_outputs(system: ir.System, name: str | None = None) -> list[ir.Output]:
    """Return the output called `name`, or all outputs in evaluation order."""
    if name:
        return [find_variable(name, system.outputs, "output")]
    return [stage for stage in system.stages if isinstance(stage, ir.Output)]


def get_crisp_values(term: ir.Term) -> list[float]:
    """Return the value of a singleton or constant formula, or the ends of a constant interval."""
    if isinstance(term, ir.FormulaTerm):
        return [] if term.variables else [end.compute_value() for end in term.expressions]
    return [term.function.parameters[0]] if term.function.shape.name == "singleton" else []


def compute_axis_limits(variable: ir.Variable, values: Sequence[float] = ()) -> tuple[float, float]:
    """Return the variable's range, widened if necessary to contain `values`.

    Without a range, the limits contain the variable's crisp terms. Categories are at 0, 1, 2...
    """
    if variable.categories:
        return -0.5, len(variable.categories) - 0.5
    crisp_values = variable.range or [x for term in variable.terms for x in get_crisp_values(term)]
    points = [x for x in (*values, *crisp_values) if math.isfinite(x)] or [0.0]
    low, high = min(points), max(points)
    if (low, high) == variable.range:
        return low, high
    margin = 0.08 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def to_axis_position(variable: ir.Variable, value: float) -> float:
    """Return the coordinate of a value: the value itself, or the index of the category."""
    return variable.codes.index(value) if value in variable.codes else value


def get_default_values(system: ir.System) -> list[float]:
    """Return a value for each variable: the middle of its axis, or its first category's code."""
    return [
        variable.codes[0] if variable.categories else sum(compute_axis_limits(variable)) / 2
        for variable in system.variables
    ]


def format_axis_label(variable: ir.Variable) -> str:
    """Format a variable as `speed (m/s)`."""
    return f"{variable.name} ({variable.unit})" if variable.unit else variable.name


def format_value(variable: ir.Variable, value: float) -> str:
    """Format a category, or a number with enough digits to distinguish values in the range."""
    if value in variable.codes:
        return variable.categories[variable.codes.index(value)]
    digits = 4
    if variable.range and not variable.categories:
        low, high = variable.range
        digits += max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
        value = 0.0 if abs(value) < 1e-12 * (high - low) else value
    return format_significant(value, digits)


def format_assignment(variable: ir.Variable, value: float) -> str:
    """Format a value as `speed = 12.5 m/s`. NaN is a missing value, or the lack of a result."""
    if math.isnan(value):
        state = "has no result" if isinstance(variable, ir.Output) else "is missing"
        return f"{variable.name} {state}"
    return f"{variable.name} = {format_value(variable, value)} {variable.unit}".rstrip()


def format_significant(value: float, digits: int) -> str:
    """Format a number with `digits` significant digits, but as 1083 instead of 1.08e+03."""
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e7 else text
