"""The inference for one output at one point: the rules to show, and their curves and degrees."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.defuzzifiers import Position
from fuzzylang.diagnostics import format_list
from fuzzylang.engine.explanation import Explanation, FiredRule, Interval, OutputExplanation
from fuzzylang.geometry.fuzzy_set import compute_peak_center, compute_peak_interval
from fuzzylang.geometry.membership import apply_hedges
from fuzzylang.language.printer import format_rule
from fuzzylang.model import RuleBase
from fuzzylang.plot.data.clauses import Clause, format_predicate, iterate_clauses
from fuzzylang.plot.data.terms import Polyline, TermCurve, compute_degree_bounds, compute_term_curve
from fuzzylang.plot.data.variables import compute_axis_limits, format_assignment, format_value

_MAX_COLUMNS, _MAX_SETS = 8, 50
_MAX_INACTIVE_RULES = 5
"""If an output has at most this many rules, those that do not fire are shown too."""


class ClauseData(NamedTuple):
    """One test of a variable at the point."""

    variable: int
    curve: TermCurve | None
    """None for `is missing`."""
    text: str
    degree: float
    """NaN if the value is missing. Of a type-2 term, the upper membership."""
    lower_degree: float
    """For type-1 it equals `degree`."""


class ConclusionData(NamedTuple):
    """An implied set, or crisp values with their strengths, in axis coordinates.

    For a type-2 output, `y` has the upper set or the upper strengths.
    """

    x: FloatArray
    y: FloatArray
    is_crisp: bool
    lower: Polyline | None = None
    """For a type-2 output: the lower set, or the crisp values with their lower strengths."""
    intervals: Sequence[Interval] = ()
    """For a type-2 output: the ends of each crisp value, whose middle is in `x`."""

    @property
    def footprint(self) -> Polyline | None:
        """The outline of the region between the upper and the lower set; None for type-1."""
        return self.lower and Polyline(self.x, self.y).join_reversed(self.lower)


class RuleRow(NamedTuple):
    """One rule of the diagram."""

    text: str
    clauses: list[ClauseData]
    terms: list[TermCurve]
    """The concluded terms, before implication."""
    implied: list[tuple[ConclusionData, float]]
    """Each implied set with its firing strength. Empty if the rule does not fire."""
    lower_strengths: list[float]
    """For a type-2 output, one for each item of `implied`, which then has the upper strength."""


class InferenceData:
    """The `rows` of the strongest rules of one output, and the `variables` that they test."""

    def __init__(
        self,
        rulebase: RuleBase,
        explanation: Explanation,
        output: ir.Output,
        max_rules: int,
    ) -> None:
        self.output, self._rulebase = output, rulebase
        self._system = system = ir.resolve_rulebase(rulebase)
        self._result = explanation.outputs[output.name]
        self.interval = self._result.interval
        """The type-reduced interval of a type-2 output; else None."""
        self.values = [explanation.values[variable.name] for variable in system.variables]
        self._missing_inputs = {system.variable_indices[name] for name in explanation.missing}
        self._rules: dict[int, list[ir.Rule]] = {}
        for rule in output.rules:
            self._rules.setdefault(rule.index, []).append(rule)
        self._fired: dict[int, list[FiredRule]] = {}
        for fired in self._result.rules:
            self._fired.setdefault(fired.index, []).append(fired)
        ranked = sorted(self._fired, key=lambda i: -max(fired.share for fired in self._fired[i]))
        shows_all = len(self._rules) <= min(max_rules, _MAX_INACTIVE_RULES)
        self._visible_rules = list(self._rules) if shows_all else sorted(ranked[:max_rules])
        # Many rules share a term, and tracing its curve is the main cost.
        self._get_curve = functools.cache(functools.partial(compute_term_curve, values=self.values))
        self.rows = [self._build_row(index) for index in self._visible_rules]
        # With too many variables, keep those with the weakest clauses, which limit the strengths.
        clauses = dict.fromkeys(
            c for i in self._visible_rules or self._rules for c in self._get_clauses(i)
        )
        by_degree = sorted(
            clauses, key=lambda c: np.nan_to_num(self._compute_degrees(c.resolved)[1])
        )
        tested = list(dict.fromkeys(system.variable_indices[c.written.variable] for c in by_degree))
        self._hidden_count = max(0, len(tested) - _MAX_COLUMNS)
        self.variables = [system.variables[index] for index in sorted(tested[:_MAX_COLUMNS])]

    def _get_clauses(self, index: int) -> list[Clause]:
        written, resolved = self._rulebase.rules[index].premise, self._rules[index][0].premise
        clauses = iterate_clauses(written, resolved)
        return [clause for clause in clauses if not isinstance(clause.resolved, ir.Concluded)]

    def _compute_degrees(self, node: ir.Premise) -> Interval:
        """Return the lower and upper degree of a clause."""
        if isinstance(node, ir.Membership):
            variable, term = self._system.variables[node.variable], self._system.get_term(node)
            return compute_degree_bounds(term, variable, self.values, node.hedges)
        return (degree := self._compute_crisp_degree(node)), degree

    def _compute_crisp_degree(self, node: ir.Premise) -> float:
        match node:
            case ir.Comparison():
                value = self.values[node.variable]
                return value if math.isnan(value) else node.function(value, node.threshold)
            case ir.IsMissing():
                return float(any(index in self._missing_inputs for index in node.inputs))
            case ir.Hedged():
                return apply_hedges([node.hedge], self._compute_crisp_degree(node.operand))
        raise AssertionError(node)

    def _build_clause(self, clause: Clause) -> ClauseData:
        variable = self._system.variables[self._system.variable_indices[clause.written.variable]]
        node, curve, text = clause.resolved, None, format_predicate(clause.written)
        if isinstance(node, ir.Membership):
            term = self._system.get_term(node)
            curve = self._get_curve(variable, term, hedges=node.hedges)
        elif isinstance(node, ir.Comparison) and variable.categories:
            y = np.array([node.function(code, node.threshold) for code in variable.codes])
            curve = TermCurve(text, "bars", np.arange(len(y), dtype=float), y, float(y.argmax()))
        elif isinstance(node, ir.Comparison):
            low, high = compute_axis_limits(variable, [self.values[variable.index]])
            edge = min(max(node.threshold, low), high)
            y = np.repeat([node.function(x, node.threshold) for x in (-math.inf, math.inf)], 2)
            curve = TermCurve(text, "line", np.array([low, edge, edge, high]), y, edge)
        lower_degree, degree = self._compute_degrees(node)
        return ClauseData(variable.index, curve, text, degree, lower_degree)

    def _build_row(self, index: int) -> RuleRow:
        written, output = self._rulebase.rules[index], self.output
        terms = [
            self._get_curve(output, output.terms[conclusion.term], hedges=conclusion.hedges)
            for conclusion in (rule.conclusion for rule in self._rules[index])
            if isinstance(conclusion, ir.SetConclusion) and output.range and not output.categories
        ]
        pairs = zip(self._rules[index], self._fired.get(index, ()), strict=False)
        text = format_rule(written, self._system.term_names)
        return RuleRow(
            text if written.label else f"{index + 1}. {text}",
            [self._build_clause(clause) for clause in self._get_clauses(index)],
            terms,
            [
                (self._build_conclusion(rule, fired), _get_upper_strength(fired))
                for rule, fired in pairs
            ],
            [f.strength_interval[0] for f in self._fired.get(index, ()) if f.strength_interval],
        )

    def _build_conclusion(self, rule: ir.Rule, fired: FiredRule) -> ConclusionData:
        if self.output.categories:
            return _to_conclusion([(rule.conclusion.term or 0, fired.strength)], is_crisp=True)
        if self.output.is_type2 and fired.value is not None:
            return self._build_crisp_intervals([fired])
        return self._build_set(fired, is_crisp=fired.value is not None)

    def _build_set(self, source: FiredRule | OutputExplanation, is_crisp: bool) -> ConclusionData:
        lower = Polyline.from_points(source.lower_points) if self.output.is_type2 else None
        return ConclusionData(*Polyline.from_points(source.points), is_crisp, lower)

    def _build_crisp_intervals(self, rules: Sequence[FiredRule]) -> ConclusionData:
        """Return the values and strengths, both intervals, that type-2 rules contribute."""
        intervals = [_locate_type2_rule(fired) for fired in rules]
        lower_y, y = np.array([fired.strength_interval for fired in rules]).T
        x = np.mean(intervals, axis=1)
        return ConclusionData(x, y, True, Polyline(x, lower_y), intervals)

    def build_defuzzifier_inputs(self) -> list[ConclusionData]:
        """Return what the defuzzifier reads: class scores, weighted values, or sets."""
        if not self._fired:
            return []
        if self.output.categories:
            scores = (self._result.degrees[name] for name in self.output.categories)
            return [_to_conclusion(list(enumerate(scores)), is_crisp=True)]
        match self.output.defuzzifier.position:
            case Position.AGGREGATE:
                return [self._build_set(self._result, is_crisp=False)]
            case Position.CENTROID:
                strongest = sorted(self._result.rules, key=lambda fired: -fired.share)[:_MAX_SETS]
                return [self._build_set(fired, is_crisp=False) for fired in strongest]
            case Position.PEAK if self.output.is_type2:
                return [self._build_crisp_intervals(self._result.rules)]
            case Position.PEAK | Position.INVERSE:
                points = [
                    (self._locate_rule(fired), fired.strength) for fired in self._result.rules
                ]
                return [_to_conclusion(points, is_crisp=True)]

    def _locate_rule(self, fired: FiredRule) -> float:
        """Return the value that a rule contributes to a weighted average."""
        if fired.value is not None or fired.implied is None:
            return fired.points[0][0]
        if self.output.defuzzifier.is_crisp:
            return compute_peak_center(fired.implied.function, fired.implied.range)
        # One of the knots is the point where the term crosses the firing strength.
        term = replace(fired.implied, implication="min", strength=1.0)
        knots = replace(term, strength=fired.strength).find_knots()
        return min(reversed(knots), key=lambda x: abs(term.compute_height(x) - fired.strength))

    def format_caption(self, variable: ir.Variable) -> str:
        """Format a variable's value, and say if it replaces a missing value or result."""
        text = format_assignment(variable, self.values[variable.index])
        if math.isnan(self.values[variable.index]):
            return text
        if variable.index in self._missing_inputs:
            return f"{text} (missing)"
        if variable is self.output and self._fired and self.interval:
            low, high = (format_value(variable, end) for end in self.interval)
            return text if low == high else f"{text} in [{low}, {high}]"
        return f"{text} (default)" if variable is self.output and not self._fired else text

    def format_summary(self) -> str:
        """Say how many rules fire, what the diagram omits, and which defuzzifier applies."""
        if self._result.lacks and math.isnan(self.values[self.output.index]):
            return f"It needs {format_list(self._result.lacks)}"
        if not self._fired:
            return "No rule fires"
        count, total = len(self._fired), len(self._rules)
        text = f"{count:,} of {total:,} rule{'s' * (total != 1)} fire{'s' * (count == 1)}"
        if omitted := [
            fired for fired in self._result.rules if fired.index not in self._visible_rules
        ]:
            text += f"; {len(omitted):,} not shown carry {sum(f.share for f in omitted):.1%}"
        if self._hidden_count:
            text += f"; {self._hidden_count} more inputs are tested"
        reduction = f" and {self.output.type_reduction.value}" * self.output.is_type2
        return f"{text}. Result by {self.output.defuzzifier.name}{reduction}"


def _get_upper_strength(fired: FiredRule) -> float:
    return fired.strength_interval[1] if fired.strength_interval else fired.strength


def _locate_type2_rule(fired: FiredRule) -> Interval:
    """Return the interval that a rule contributes to a weighted average."""
    if fired.value_interval:
        return fired.value_interval
    assert fired.implied and fired.lower_implied
    upper = fired.implied
    return compute_peak_interval(fired.lower_implied.function, upper.function, upper.range)


def _to_conclusion(points: Sequence[tuple[float, float]], is_crisp: bool) -> ConclusionData:
    return ConclusionData(*Polyline.from_points(points), is_crisp)
