"""Construction of a rule that closes a gap."""

import functools
import math
from itertools import pairwise

from fuzzylang import ir, model
from fuzzylang.analysis.conclusion_bounds import compute_set_bounds
from fuzzylang.analysis.context import OutputAnalysis
from fuzzylang.analysis.coverage import Gap
from fuzzylang.analysis.domains import MISSING, IndexedRegion, ValueSet
from fuzzylang.analysis.intervals import Bounds, Interval
from fuzzylang.analysis.premise_bounds import MembershipNode, PremiseAnalyzer
from fuzzylang.model.rules import MISSING as MISSING_TERM
from fuzzylang.operators import THRESHOLD_T_NORMS

_MAX_ALTERNATIVE_COUNT = 12
_MIN_MEMBERSHIP = 1e-9
"""A smaller membership, as in the far tail of a Gaussian, is not relied on."""


def suggest_rule(analysis: OutputAnalysis, gap: Gap) -> model.Rule | None:
    """Return a rule that fires throughout an exact gap, and at the example of any gap.

    It has the conclusion of the nearest rule. Return None if there are no terms to write it with.
    """
    context, output, space = analysis.context, analysis.output, analysis.context.space
    values = context.evaluate_point(space.to_coordinates(gap.example))
    region = {context.system.variable_indices[name]: side for name, side in gap.region.items()}
    # A region of computed variables is usually a gap wherever the inputs can reach it.
    if not gap.exact and all(map(space.is_input, region)):
        region = _create_point_region(analysis, values, region)
    conditions = [c for i, side in region.items() for c in _build_conditions(analysis, i, side)]
    if not conditions:
        candidates = (
            _build_term_conditions(context.analyzer, variable, variable.range)
            for variable in context.system.inputs
            if not variable.categories and not space.domains[variable.index].has_missing
        )
        conditions = next(filter(None, candidates), [])
    if not conditions and not region:
        conditions = [model.Otherwise()]
    if not conditions or not (conclusion := _select_conclusion(analysis, values, region)):
        return None
    options = model.Options(
        and_="min" if len(conditions) > 1 and output.t_norm in THRESHOLD_T_NORMS else None,
        implication="min" if output.implication in THRESHOLD_T_NORMS else None,
    )
    premise = _join_premises(model.And, conditions)
    return model.Rule(premise=premise, conclusions=(conclusion,), options=options)


def _create_point_region(
    analysis: OutputAnalysis, values: list[float], region: IndexedRegion
) -> dict[int, Interval | ValueSet]:
    """Return the region of one point. A variable with comparisons keeps its side of `region`."""
    space, result = analysis.context.space, dict[int, Interval | ValueSet]()
    for index in sorted(analysis.tested_variables):
        value = values[index]
        if math.isnan(value) or (value == MISSING and not space.is_input(index)):
            continue
        if space.domains[index].codes or value == MISSING:
            result[index] = space.create_value_set(index, [value])
        elif not analysis.thresholds[index]:
            result[index] = Interval(value, value)
        elif index in region:
            result[index] = region[index]
    return result


def _join_premises(
    kind: type[model.And | model.Or], premises: list[model.Premise]
) -> model.Premise:
    return kind(operands=tuple(premises)) if len(premises) > 1 else premises[0]


def _build_clause(variable: ir.Variable, term: str, *hedges: str) -> model.Premise:
    return model.Is(
        variable=variable.name, term=term, hedges=tuple(model.Hedge(name=name) for name in hedges)
    )


def _build_conditions(
    analysis: OutputAnalysis, index: int, side: Interval | ValueSet
) -> list[model.Premise]:
    """Return premises on one variable whose conjunction is positive throughout `side`."""
    variable, domain = (
        analysis.context.system.variables[index],
        analysis.context.space.domains[index],
    )
    can_test_missing = MISSING_TERM not in variable.term_indices
    if isinstance(side, ValueSet):
        if side.missing and not can_test_missing:
            return []
        terms = (*side.categories, *[MISSING_TERM] * side.missing)
        return [_join_premises(model.Or, [_build_clause(variable, term) for term in terms])]
    if side == domain.interval and domain.has_missing and can_test_missing:
        return [_build_clause(variable, MISSING_TERM, "not")]
    has_shapes = any(isinstance(term, ir.ShapeTerm) for term in variable.terms)
    thresholds = analysis.thresholds[index]
    if not thresholds or (has_shapes and thresholds.isdisjoint((side.low, side.high))):
        return _build_term_conditions(analysis.context.analyzer, variable, side.bounds)
    name, (first, last) = variable.name, domain.interval.bounds
    lower = model.Comparison(
        variable=name, operator=">=" if side.low_closed else ">", value=side.low
    )
    upper = model.Comparison(
        variable=name, operator="<=" if side.high_closed else "<", value=side.high
    )
    return [*[lower] * (first not in side), *[upper] * (last not in side)]


def _build_term_conditions(
    analyzer: PremiseAnalyzer, variable: ir.Variable, side: Bounds
) -> list[model.Premise]:
    low, high = side
    nodes = {
        term.name: MembershipNode(variable.index, index)
        for index, term in enumerate(variable.terms)
        if isinstance(term, ir.ShapeTerm)
    }

    def compute_bounds(term: str, start: float, stop: float) -> Bounds:
        return analyzer.compute_bounds(nodes[term], {variable.index: (start, stop)}, {})

    def compute_minimum(term: str, start: float = low, stop: float = high) -> float:
        """Exclude a margin: beside an open end a term may be almost 0, and still fire."""
        margin = 1e-6 * (stop - start)
        fires = compute_bounds(term, start, stop)[0] > 0 or 0 < min(abs(start), abs(stop)) < 1e-300
        return compute_bounds(term, start + margin, stop - margin)[0] if fires else 0.0

    if not nodes:
        return []
    if compute_minimum(best := max(nodes, key=compute_minimum)) > _MIN_MEMBERSHIP:
        return [_build_clause(variable, best)]
    # Along several cells of a table, take the term of each cell.
    dominant = [term for term in nodes if compute_bounds(term, low, high)[1] > 0.5]
    if 1 < len(dominant) <= _MAX_ALTERNATIVE_COUNT:
        knots = (x for term in dominant for x in analyzer.get_knots(nodes[term]) if low < x < high)
        cuts = sorted({low, high, *knots})
        pieces = pairwise(sorted({*cuts, *(a / 2 + b / 2 for a, b in pairwise(cuts))}))
        if all(any(compute_minimum(t, *p) > _MIN_MEMBERSHIP for t in dominant) for p in pieces):
            return [_join_premises(model.Or, [_build_clause(variable, term) for term in dominant])]
    # Where no term is positive, negate the nearest term on each side.
    peaks = sorted(
        (_find_peak(analyzer, node), term)
        for term, node in nodes.items()
        if compute_bounds(term, low, high)[1] < 1 - _MIN_MEMBERSHIP
    )
    left, right = [t for x, t in peaks if x <= low], [t for x, t in peaks if x >= high]
    negations = [_build_clause(variable, t, "not") for t in dict.fromkeys([*left[-1:], *right[:1]])]
    return negations or [_build_clause(variable, best, "any")]


def _find_peak(analyzer: PremiseAnalyzer, node: MembershipNode) -> float:
    """Return the first knot at which a term is largest; 0 for a formula."""
    return max(
        analyzer.get_knots(node),
        key=lambda x: analyzer.compute_bounds(node, {node.variable: (x, x)}, {}),
        default=0.0,
    )


def _select_conclusion(
    analysis: OutputAnalysis, values: list[float], region: IndexedRegion
) -> model.Conclusion | None:
    context, output, space = analysis.context, analysis.output, analysis.context.space
    box = space.create_box(region)

    @functools.cache
    def compute_squared_distance(node: MembershipNode) -> float:
        value, interval = values[node.variable], space.domains[node.variable].interval
        if not space.is_input(node.variable) or value == MISSING:
            return 0.0
        if space.domains[node.variable].codes:
            return 1 - context.analyzer.compute_bounds(node, {node.variable: (value, value)}, {})[0]
        offset = abs(_find_peak(context.analyzer, node) - value)
        return min(offset / (interval.high - interval.low), 2.0) ** 2

    def is_usable(conclusion: ir.Conclusion) -> bool:
        """A rule does not fire where its formula reads a missing input."""
        reads = conclusion.variables if isinstance(conclusion, ir.FormulaConclusion) else ()
        return all(box[s][1] != MISSING for i in reads for s in space.skipped_sources.get(i, ()))

    candidates = [
        (sum(map(compute_squared_distance, nodes)), rule.rule.index, rule.rule.conclusion_index)
        for rule, nodes in zip(analysis.live_rules, analysis.memberships, strict=True)
        if is_usable(rule.rule.conclusion)
    ]
    if candidates:
        _, rule_index, conclusion_index = min(candidates)
        return context.rulebase.rules[rule_index].conclusions[conclusion_index]
    for term in output.terms:
        if (
            isinstance(term, ir.ShapeTerm)
            and compute_set_bounds(term.function, output).compute_level("min", 0.0) < 1
        ):
            return model.Conclusion(variable=output.name, term=term.name)
    if output.defuzzifier.accepts_formulas:
        return model.Conclusion(variable=output.name, formula=model.Formula.from_coefficients({}))
    return None
