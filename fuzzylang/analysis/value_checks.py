"""Diagnostics on the values of variables: ranges, reach, undefined formulas and jumps."""

import math
from collections.abc import Iterator

from fuzzylang import ir
from fuzzylang.analysis.context import AnalysisContext, OutputAnalysis
from fuzzylang.analysis.declaration_lints import get_variable_path
from fuzzylang.analysis.findings import Finding, format_point
from fuzzylang.analysis.intervals import Bounds, Interval, format_outward, format_rounded
from fuzzylang.analysis.output_range import Extreme, Reach, Singularity, ValueSearch
from fuzzylang.diagnostics import Diagnostic, ModelPath
from fuzzylang.language.printer import format_number

_RANGE_TOLERANCE = 1e-9


def _is_beyond_range(value: float, declared: Bounds) -> bool:
    """Return whether `value` is outside the range by more than the engine's rounding error."""
    low, high = declared
    tolerance = _RANGE_TOLERANCE * (high - low) + 8 * math.ulp(max(abs(low), abs(high)))
    return value < low - tolerance or value > high + tolerance


def _describe_violation(name: str, extreme: Extreme, declared: Bounds) -> str:
    excess = max(declared[0] - extreme.value, extreme.value - declared[1])
    return (
        f"{name} is {format_rounded(extreme.value, excess)} at {format_point(extreme.at)}, "
        f"beyond its range {Interval(*declared)}"
    )


def check_missing_value(variable: ir.Input, path: ModelPath) -> Iterator[Diagnostic]:
    """Report a `missing` value beyond the range."""
    declared, value = Interval(*variable.range), variable.missing_value
    if value is not None and value not in declared:
        message = (
            f"a missing {variable.name} is replaced by {format_number(value)}, "
            f"which is beyond its range {declared}"
        )
        hint = f"change it, or widen the range. A rule can also test: {variable.name} is missing"
        yield Diagnostic("beyond-range", "warning", message, hint, path=path)


def check_default(analysis: OutputAnalysis, path: ModelPath) -> Iterator[Diagnostic]:
    """Report a `default` beyond the range."""
    name, declared, default = analysis.output.name, analysis.output.range, analysis.default
    if declared and (default < declared[0] or default > declared[1]):
        message = (
            f"the default of {name}, {format_number(default)}, "
            f"is beyond its range {Interval(*declared)}"
        )
        hint = "change it, or widen the range. To signal that no rule fired: with default = nan"
        yield Finding("beyond-range", "warning", message, hint, path=path, output=name)


def check_derived_values(context: AnalysisContext, variable: ir.Derived) -> Iterator[Diagnostic]:
    """Report where a derived variable leaves its range, or has no value."""
    bounds = context.space.compute_bounds(variable.expression, context.space.create_box())
    may_exceed = variable.outside != "clamp" and any(
        _is_beyond_range(bound, variable.range) for bound in bounds
    )
    if not may_exceed and variable.expression.to_affine():
        return
    search = ValueSearch.from_derived(context, variable)
    if failures := list(_check_defined(search, variable)):
        yield from failures
    elif may_exceed and (result := search.find_reach()):
        hint = "its terms are evaluated there too. To limit it, declare: with outside = clamp"
        name, path = variable.name, get_variable_path(context.system, variable)
        for extreme in (result.low, result.high):
            if _is_beyond_range(extreme.value, variable.range):
                message = _describe_violation(name, extreme, variable.range)
                yield Finding("beyond-range", "note", message, hint, path=path, output=name)


def check_output_values(analysis: OutputAnalysis) -> Iterator[Diagnostic]:
    """Report the reach of an output, and where it leaves its range, has no value, or jumps."""
    output, search = analysis.output, ValueSearch.from_output(analysis)
    path = get_variable_path(search.system, output)
    result = search.find_reach()
    has_formulas = any(not e.to_affine() for e in _iterate_expressions(search.system, output))
    failures = list(_check_defined(search, output)) if has_formulas else []
    yield from failures
    if result is None or (failures and math.isinf(result.high.bound - result.low.bound)):
        return  # Next to a pole, the extremes only show how near the search came.
    yield from _report_reach(analysis, result, path)
    if not failures and (jump := search.find_jump()):
        yield _report_jump(output, jump, result, path)


def _iterate_expressions(system: ir.System, output: ir.Output) -> Iterator[ir.Expression]:
    terms = (system.get_term(leaf) for leaf in output.leaves if isinstance(leaf, ir.Membership))
    for item in (*terms, *output.conclusions):
        if isinstance(item, ir.FormulaTerm | ir.FormulaConclusion):
            yield from item.expressions


def _check_defined(search: ValueSearch, stage: ir.Output | ir.Derived) -> Iterator[Diagnostic]:
    if not (failure := search.find_undefined_point()):
        return
    context, (point,) = search.context, failure.points
    values = context.evaluate_point(context.space.to_coordinates(point))
    if any(math.isnan(values[index]) for index in context.system.get_direct_reads(stage.index)):
        return  # The earlier stage has the diagnostic.
    problem = "has no finite value at" if failure.values == [None] else "has a pole next to"
    message = f"a formula of {stage.name} {problem} {format_point(point)}"
    hint = "`fuzzylang explain` there shows its rule. Change the formula, or the premise."
    if isinstance(stage, ir.Derived):
        hint = "the outputs that read it have no result there. Change the formula, or the ranges."
    path = get_variable_path(context.system, stage)
    yield Finding("undefined", "warning", message, hint, path=path, output=stage.name)


def _report_jump(output: ir.Output, jump: Singularity, reach: Reach, path: ModelPath) -> Diagnostic:
    first, second = jump.points
    name = next(name for name in first if first[name] != second[name])
    point = min(jump.points, key=lambda point: len(str(point[name])))
    scale = reach.high.value - reach.low.value
    before, after = (format_rounded(float(value or 0), scale) for value in jump.values)
    message = (
        f"{output.name} jumps from {before} to {after} as {name} rises at {format_point(point)}"
    )
    hint = (
        "if that is not intended, close any gap next to that point, "
        "or replace the comparison or vertical edge there by a slope."
    )
    return Finding("jump", "note", message, hint, path=path, output=output.name)


def _report_reach(analysis: OutputAnalysis, result: Reach, path: ModelPath) -> Iterator[Diagnostic]:
    name, declared, hint = analysis.output.name, analysis.output.range, ""
    low, high = result.low.value, result.high.value
    scale = high - low or abs(high)
    message = f"{name} reaches [{format_rounded(low, scale)}, {format_rounded(high, scale)}]"
    if declared:
        violations = [e for e in (result.low, result.high) if _is_beyond_range(e.value, declared)]
        for extreme in violations:
            remedy = "change the conclusions, widen the range, or declare: with outside = clamp"
            violation = _describe_violation(name, extreme, declared)
            yield Finding("beyond-range", "warning", violation, remedy, path=path, output=name)
        message += f"{', beyond' if violations else ' of'} its range {Interval(*declared)}"
        tolerance = 1e-6 * (declared[1] - declared[0])
        if not violations and (low > declared[0] + tolerance or high < declared[1] - tolerance):
            hint = "to reach further, move the outer terms outwards, and the range with them."
    if analysis.default < low or analysis.default > high:
        message += f", apart from its default, {format_number(analysis.default)}"
    if not (result.low.proved and result.high.proved):
        enclosure = format_outward(result.low.bound, result.high.bound, scale)
        is_bounded = math.isfinite(result.low.bound) or math.isfinite(result.high.bound)
        message += (
            f"; it is proved to stay in {enclosure}" if is_bounded else "; no bound is proved"
        )
    yield Finding("reach", "note", message, hint, path=path, output=name, reach=result)
