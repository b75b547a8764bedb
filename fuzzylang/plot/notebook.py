"""A rule-base as HTML, for Jupyter. This module does not import matplotlib."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import cycle

from fuzzylang import ir
from fuzzylang.language.grids import RuleTable, get_term_indices, group_rules
from fuzzylang.language.printer import format_formula, format_premise, format_rule
from fuzzylang.model import Rule, RuleBase
from fuzzylang.model.constants import evaluate_constants
from fuzzylang.plot.data.clauses import format_predicate
from fuzzylang.plot.data.colors import TERM_COLORS
from fuzzylang.plot.data.rule_tables import format_conclusion_cell
from fuzzylang.plot.data.terms import build_term_plot
from fuzzylang.plot.data.variables import format_axis_label, format_value, get_default_values

_MAX_VARIABLES, _MAX_TERMS, _MAX_RULES = 24, 15, 150


def render_html(rulebase: RuleBase) -> str:
    """Render the constants, the variables with a sketch of their terms, and the rules."""
    system = ir.resolve_rulebase(rulebase)
    variables = (*system.inputs, *system.derived, *system.outputs)
    values = get_default_values(system)
    rows = [_render_variable(variable, values) for variable in variables[:_MAX_VARIABLES]]
    constants = ", ".join(
        f"{n} = {x:.8g}" for n, x in evaluate_constants(rulebase.constants).items()
    )
    parts = [
        f"<p>{_render_bold(system.name or 'rule-base')}</p>",
        constants and f"<p>const {escape(constants)}</p>",
        _render_table(rows),
        _render_omitted(len(variables) - len(rows), "variables"),
        *_render_rules(rulebase),
    ]
    # The classes stop MathJax from parsing a $ in a unit.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _render_table(rows: Iterable[Iterable[str]]) -> str:
    lines = ("".join(f'<td style="text-align: left">{c}</td>' for c in row) for row in rows)
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _render_omitted(count: int, noun: str) -> str:
    return f"<p>and {count:,} more {noun}</p>" if count > 0 else ""


def _render_bold(text: str) -> str:
    return f"<b>{escape(text)}</b>"


def _describe_role(variable: ir.Variable) -> str:
    match variable:
        case ir.Output(is_type2=True):
            return f"type-2 output, by {variable.defuzzifier.name}"
        case ir.Output():
            return f"output, by {variable.defuzzifier.name}"
        case ir.Derived():
            return f"derived, as {format_formula(variable.expression.formula)}"
        case ir.Input(missing_value=value) if value is not None:
            return f"input, missing = {format_value(variable, value)}"
        case ir.Input(skips_missing=True):
            return "input, missing = skip"
    return "input"


def _render_variable(variable: ir.Variable, values: Sequence[float]) -> list[str]:
    # Categories are listed in place of the range, so they need no curve.
    terms = variable.terms[len(variable.categories) :]
    colors = dict(zip((term.name for term in terms[:_MAX_TERMS]), cycle(TERM_COLORS)))
    plot = build_term_plot(variable, values, terms[:_MAX_TERMS])
    (low, high), shapes = plot.limits, []
    for index, curve in enumerate(plot.curves):
        # The outline of a footprint includes both memberships.
        x, y = curve.footprint or (curve.x, curve.y)
        x, y, color = 1 + 198 * (x - low) / (high - low), 35 - 34 * y, colors[curve.name]
        fill = f'fill="{color}" fill-opacity="0.3"' if curve.lower else 'fill="none"'
        lines, style = [list(zip(x, y, strict=True))], f'{fill} stroke="{color}"'
        if curve.style == "bars":
            lines = [[(u + 4 * index, 35), (u + 4 * index, v)] for u, v in lines[0]]
            style += ' stroke-width="3"'
        for line in lines:
            points = " ".join(f"{u:.1f},{v:.1f}" for u, v in line if v <= 35)
            shapes.append(f'<polyline points="{points}" {style}/>')
    domain = "[{:.8g}, {:.8g}]".format(*variable.range) if variable.range else ""
    if categories := variable.categories:
        domain = f"{{{', '.join(categories[:_MAX_TERMS])}{', …' * (len(categories) > _MAX_TERMS)}}}"
    names = (f'<span style="color: {color}">{escape(n)}</span>' for n, color in colors.items())
    return [
        escape(_describe_role(variable)),
        _render_bold(format_axis_label(variable)),
        escape(domain),
        f'<svg width="200" height="36">{"".join(shapes)}</svg>',
        ", ".join(names) + _render_omitted(len(terms) - len(colors), "terms"),
    ]


def _render_rules(rulebase: RuleBase) -> Iterator[str]:
    shown_count, terms = 0, get_term_indices(rulebase)
    for group in group_rules(rulebase):
        if shown_count >= _MAX_RULES:
            break
        rules = list(group.cells.values()) if isinstance(group, RuleTable) else group
        if isinstance(group, RuleTable) and len(rules) <= 4 * _MAX_RULES:
            yield _render_grid(group, rules[0])
        else:
            rules = rules[: _MAX_RULES - shown_count]
            yield _render_table([escape(format_rule(rule, terms))] for rule in rules)
        shown_count += len(rules)
    yield _render_omitted(len(rulebase.rules) - shown_count, "rules")


def _render_grid(grid: RuleTable, first_rule: Rule) -> str:
    condition = " and ".join(f"({format_premise(premise)})" for premise in grid.conditions)
    corner = f"{grid.rows[0].variable} \\ {grid.columns[0].variable}"
    rows = [list(map(_render_bold, [corner, *map(format_predicate, grid.columns)]))]
    for i, heading in enumerate(grid.rows):
        rules = (grid.cells.get((i, j)) for j in range(len(grid.columns)))
        cells = (escape(format_conclusion_cell(r, r.conclusions[0])) if r else "" for r in rules)
        rows.append([_render_bold(format_predicate(heading)), *cells])
    title = _render_bold(first_rule.conclusions[0].variable)
    return f"<p>{title}{escape(condition and f' if {condition}')}</p>{_render_table(rows)}"
