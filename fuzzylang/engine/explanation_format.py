"""An explanation as text or HTML tables."""

import html
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from fuzzylang import ir
from fuzzylang.defuzzifiers import Position
from fuzzylang.diagnostics import format_list, get_display_width

if TYPE_CHECKING:
    from fuzzylang.engine.explanation import Explanation

_MAX_LISTED_RULES = 30
_BAR_WIDTH = 10


class _Section(NamedTuple):
    title: str
    rows: list[list[str]]
    """The first row is the header."""
    note: str = ""


def format_text(explanation: Explanation) -> str:
    """Return the explanation as aligned plain text."""
    blocks = []
    for title, rows, note in _iterate_sections(explanation):
        widths = [max(map(get_display_width, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(_pad_cell, row, widths, strict=True)) for row in rows]
        blocks.append("\n".join([title, *(f"  {x}".rstrip() for x in (*lines, note) if x)]))
    return "\n\n".join(blocks)


def format_html(explanation: Explanation) -> str:
    """Return the explanation as HTML, with all text escaped."""
    parts = []
    for title, rows, note in _iterate_sections(explanation):
        lines = (_format_html_row(row, "td" if index else "th") for index, row in enumerate(rows))
        parts.append(f"<p><b>{html.escape(title)}</b></p><table>{''.join(lines)}</table>")
        parts.append(note and f"<p>{html.escape(note)}</p>")
    # The classes stop MathJax from reading a $ in a unit as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _pad_cell(cell: str, width: int) -> str:
    return cell + " " * (width - get_display_width(cell))


def _format_html_row(row: list[str], tag: str) -> str:
    cells = (f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in row)
    return f"<tr>{''.join(cells)}</tr>"


def _iterate_sections(explanation: Explanation) -> Iterator[_Section]:
    system = explanation.system
    for variable in (*system.inputs, *system.stages):
        name, has_value = variable.name, not math.isnan(explanation.values[variable.name])
        if isinstance(variable, ir.Output):
            yield _build_rule_section(explanation, variable)
            if any(degree > 0 for degree in explanation.outputs[name].degrees.values()):
                yield _build_degree_section(explanation, variable)
        elif not has_value:
            is_missing = not system.get_input_reads(variable.index).isdisjoint(
                system.variable_indices[missing] for missing in explanation.missing
            )
            yield _Section(f"{name} {'is missing' if is_missing else 'has no finite value'}", [])
        if has_value and name in explanation.memberships:
            title = _format_assignment(explanation, variable)
            if name in explanation.missing:
                title += ", in place of a missing value"
            degrees, intervals = explanation.memberships[name], explanation.membership_intervals
            yield _Section(title, _format_degrees("membership", degrees, intervals.get(name, {})))


def _format_assignment(explanation: Explanation, variable: ir.Variable) -> str:
    value = explanation.values[variable.name]
    text = (
        variable.categories[variable.codes.index(value)] if variable.categories else f"{value:.10g}"
    )
    return f"{variable.name} = {text} {variable.unit}".rstrip()


def _format_number(value: float, interval: tuple[float, float] | None, digits: int) -> str:
    """Return the interval if there is one and it has a width, else the value."""
    if interval and interval[0] < interval[1]:
        return f"[{interval[0]:.{digits}g}, {interval[1]:.{digits}g}]"
    return f"{value:.{digits}g}"


def _format_degrees(
    heading: str, degrees: dict[str, float], intervals: Mapping[str, tuple[float, float]]
) -> list[list[str]]:
    rows = [
        [
            term,
            _format_number(degree, intervals.get(term), 4),
            "█" * round(_BAR_WIDTH * min(degree, 1)),
        ]
        for term, degree in degrees.items()
        if not math.isnan(degree)
    ]
    return rows and [["term", heading, ""], *rows]


def _build_degree_section(explanation: Explanation, output: ir.Output) -> _Section:
    result = explanation.outputs[output.name]
    title = f"{output.name} is {result.label}" if result.label else f"The terms of {output.name}"
    rows = _format_degrees("degree", result.degrees, {})
    if output.temperature and result.probabilities:
        rows[0].insert(2, "probability")
        for row in rows[1:]:
            row.insert(2, f"{result.probabilities[row[0]]:.4g}")
    return _Section(title, rows)


def _build_rule_section(explanation: Explanation, output: ir.Output) -> _Section:
    result, has_value = (
        explanation.outputs[output.name],
        not math.isnan(explanation.values[output.name]),
    )
    title = _format_assignment(explanation, output) if has_value else f"{output.name} has no result"
    if result.lacks:
        return _Section(title, [], f"It needs {format_list(result.lacks)}.")
    if not result.rules:
        remedy = "This is its default." if has_value else "`fuzzylang check` lists every gap."
        return _Section(title, [], f"No rule fires. {remedy}")
    rules = sorted(result.rules, key=lambda rule: -rule.share)
    listed, omitted = rules[:_MAX_LISTED_RULES], rules[_MAX_LISTED_RULES:]
    is_by_area = output.defuzzifier.position is Position.CENTROID
    rows = [["strength", "share of area" if is_by_area else "share", "value", "rule"]]
    for rule in listed:
        value = "" if rule.value is None else _format_number(rule.value, rule.value_interval, 6)
        if output.categories and rule.value is not None:
            value = output.categories[output.codes.index(rule.value)]
        strength = _format_number(rule.strength, rule.strength_interval, 4)
        rows.append([strength, f"{rule.share:.1%}", value, rule.text])
    # A rule's text identifies its class, unless it concludes several.
    is_class_implied = output.categories and len({rule.index for rule in rules}) == len(rules)
    if is_class_implied or all(rule.value is None for rule in listed):
        rows = [row[:2] + row[3:] for row in rows]
    note = f"and {len(omitted):,} weaker rules, with {sum(r.share for r in omitted):.1%} in all"
    if result.interval and result.interval[0] < result.interval[1]:
        title += f", in {_format_number(result.value, result.interval, 10)}"
    if has_value:
        title += f", by {result.defuzzifier}"
    elif output.defuzzifier.accepts_formulas:
        title += ": a formula has no finite value"
    else:
        title += ": the rules that fire have no area in its range"
    return _Section(title, rows, note if omitted else "")
