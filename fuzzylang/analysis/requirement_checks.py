"""The diagnostic for each requirement's verdict."""

import shlex
from collections.abc import Iterator
from typing import Any

from fuzzylang import ir
from fuzzylang.analysis.findings import Finding, format_box, format_point
from fuzzylang.analysis.intervals import format_rounded
from fuzzylang.analysis.requirements import RequirementResult, verify_requirements
from fuzzylang.analysis.verification import Point, SearchOptions, Status
from fuzzylang.diagnostics import get_source_map
from fuzzylang.engine import compile
from fuzzylang.language.printer import format_number
from fuzzylang.model import RuleBase

_MAX_SHOWN_RULES = 4


def check_requirements(rulebase: RuleBase, options: SearchOptions | None) -> Iterator[Finding]:
    """Yield a note, an error or a warning for each requirement."""
    system, source_map = ir.resolve_rulebase(rulebase), get_source_map(rulebase)
    for result in verify_requirements(rulebase, options=options):
        output = system.get_output(system.requirements[result.index].output)
        message = f"{result.status}: {result.text}"
        path = ("requirements", result.index)
        fields: dict[str, Any] = {"path": path, "output": output.name, "requirement": result}
        fields["span"] = source_map and source_map.get_span(path)
        match result.status:
            case Status.PROVED:
                yield Finding("proved", "note", message, "", **fields)
            case Status.REFUTED:
                lines = [describe_violation(system, result)]
                for point, value in zip(result.counterexample, result.values, strict=True):
                    lines += _describe_point(rulebase, output, point, value)
                yield Finding("refuted", "error", message, "\n".join(lines), **fields)
            case Status.UNDECIDED:
                hint = _describe_remainder(system, result)
                yield Finding("undecided", "warning", message, hint, **fields)


def format_result(value: float | str | None, scale: float) -> str:
    """Format a result: a class, or a number with the digits that show a change of `scale`."""
    if value is None or isinstance(value, str):
        return value or "no result"
    return format_rounded(value, scale)


def describe_violation(system: ir.System, result: RequirementResult) -> str:
    """Return one sentence on the counterexample of a refuted requirement."""
    requirement = system.requirements[result.index]
    name, (first, *others) = system.variables[requirement.output].name, result.counterexample
    numbers = [value for value in result.values if isinstance(value, float)]
    if not others:
        if result.values == [None]:
            return f"{name} has no result at {format_point(first)}"
        low, high = requirement.bounds
        excess = max((max(low - y, y - high) for y in numbers), default=0.0)
        return f"{name} is {format_result(result.values[0], excess)} at {format_point(first)}"
    axis = system.inputs[requirement.input or 0].name
    start, stop = first[axis], others[0][axis]
    change = numbers[1] - numbers[0] if numbers else 0.0
    before, after = (format_result(value, abs(change)) for value in result.values)
    ends = (x if isinstance(x, str) else format_number(x) for x in (start, stop))
    text = f"{name} goes from {before} to {after} as {axis} goes from {' to '.join(ends)}"
    if requirement.kind == "slope":
        text += f": a slope of {change / (float(stop) - float(start)):.6g}"
    return text


def _describe_point(
    rulebase: RuleBase, output: ir.Output, point: Point, value: float | str | None
) -> Iterator[str]:
    """Yield the command that evaluates `point`, and the strongest rules there."""
    source_map = get_source_map(rulebase)
    has_path = source_map and not source_map.file.startswith("<")
    path = shlex.quote(source_map.file) if source_map and has_path else "RULES"
    text = f"{value:.10g}" if isinstance(value, float) else value or "no result"
    yield f"fuzzylang eval {path} {format_point(point)}  # {output.name}: {text}"
    explanation = compile(rulebase, jit=False).explain(*point.values())
    rules = sorted(explanation.outputs[output.name].rules, key=lambda rule: -rule.strength)
    for rule in rules[:_MAX_SHOWN_RULES]:
        span = source_map and source_map.find_span(("rules", rule.index))
        line = f"line {span.line}, " if span and span.line else ""
        yield f"  {line}strength {rule.strength:.3g}: {rule.text}"
    if (omitted_count := len(rules) - _MAX_SHOWN_RULES) > 0:
        yield f"  and {omitted_count:,} more, which `fuzzylang explain` shows"
    elif not rules:
        yield "  no rule fires"


def _describe_remainder(system: ir.System, result: RequirementResult) -> str:
    if result.held_point is not None:
        return (
            f"at {format_point(result.held_point)}, no rule fires for an output with hold = true, "
            "so the result depends on an earlier call\n"
            "add a rule that fires there, or exclude the gap with a `when` condition."
        )
    region = format_box(result.remaining_region or {}, system)
    location = "" if region == "anywhere" else f", {region}"
    return (
        f"no counterexample was found, but {100 * result.remaining_fraction:.3g}% of the domain "
        f"is not proved{location}\n"
        f"raise --max-steps or the tolerance, which is {result.tolerance:.3g}, or add conditions."
    )
