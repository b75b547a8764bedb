"""The result of each defuzzifier as a node, wherever a rule fires."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

from fuzzylang import defuzzifiers, ir
from fuzzylang.analysis.verification import averages, type_reduction
from fuzzylang.analysis.verification.aggregates import (
    Conclusion,
    build_aggregate,
    get_covered_level,
)
from fuzzylang.analysis.verification.functions import EPSILON, apply_function, apply_norm
from fuzzylang.analysis.verification.graph import Graph, Node
from fuzzylang.analysis.verification.max_min import build_strongest
from fuzzylang.analysis.verification.premises import PremiseBuilder
from fuzzylang.analysis.verification.set_kernels import CELL_INSET
from fuzzylang.defuzzifiers import Defuzzifier, TypeReduction, Weight
from fuzzylang.engine.compiler.defuzzifiers.base import to_membership_function
from fuzzylang.geometry.fuzzy_set import (
    AxisTransform,
    FuzzySet,
    compute_peak_center,
    compute_peak_interval,
    get_fuzzy_set,
)
from fuzzylang.geometry.sampling import compute_sample_points, sample_membership
from fuzzylang.operators import AGGREGATIONS, T_NORMS, THRESHOLD_T_NORMS
from fuzzylang.scalar_math import TIE_TOLERANCE

_POSITIVE_T_NORMS = tuple(name for name in T_NORMS if name not in THRESHOLD_T_NORMS)
"""These are positive wherever both arguments are."""
_MAX_AREA_CELL_COUNT = 4096
CLASS_TIE_FACTORS = (1 + TIE_TOLERANCE / 2, 1 + 2 * TIE_TOLERANCE)
"""Between these lies the factor by which a class must exceed an earlier one to win."""


class OutputBuilder:
    """Builds the nodes of one output. The factors that read `first_mask` are innermost."""

    def __init__(
        self,
        graph: Graph,
        output: ir.Output,
        premises: PremiseBuilder,
        first_mask: int,
        max_cell_count: int,
    ) -> None:
        self._graph, self._output, self._premises = graph, output, premises
        self._first_mask, self._max_cell_count = first_mask, max_cell_count
        self._transform = AxisTransform.from_range(*output.range or (0.0, 1.0))
        self._get_set = functools.cache(self._build_set)
        self._get_position = functools.cache(self._build_position)
        self._get_interval = functools.cache(self._build_interval)

    def build_value(self) -> Node:
        """Return the result before its default and its clamp."""
        if not self._output.rules:
            return self._graph.zero
        builder = _get_value_builders(self._output).get(self._output.defuzzifier)
        return (builder or OutputBuilder._build_hull)(self)

    def build_support(self, premises: PremiseBuilder) -> Node:
        """Return a node that is positive exactly where the rules give a result."""
        graph, output, summands = self._graph, self._output, []
        if output.defuzzifier not in (*_VALUE_BUILDERS, *_SEARCHED_DEFUZZIFIERS):
            return graph.add_constant(0.0, 1.0)
        get_level = functools.cache(self._compute_level)
        is_total = any(rule.is_fallback and rule.weight > 1e-100 for rule in output.rules)
        for rule in output.rules:
            level, implication = get_level(rule.conclusion), rule.conclusion.implication
            has_threshold = level < 1 and implication in THRESHOLD_T_NORMS
            is_total &= level > 1e-100 and not has_threshold
            if has_threshold:
                strength = premises.build_strength(rule)
                factors = [apply_norm(T_NORMS[implication], [strength, graph.to_node(level)])]
            else:
                factors = premises.build_factors(rule, _POSITIVE_T_NORMS)
            if level > 0:
                factors += [graph.to_node(level)] * (level < 1e-6)
                summands.append(averages.make_summand(factors, graph.one))
        # `Otherwise` fires wherever no other rule does.
        return graph.one if is_total else averages.build_total_weight(graph, summands)

    def _compute_level(self, conclusion: ir.Conclusion) -> float:
        """Return the degree that implication must leave positive, for a rule to count."""
        output = self._output
        if output.defuzzifier.weight is Weight.STRENGTH or output.categories:
            return 1.0
        function = to_membership_function(conclusion)
        if output.defuzzifier.is_crisp:
            return function.height
        if output.samples and output.range:
            points = compute_sample_points(output.range, output.samples)
            return max(sample_membership(function, points))
        term = self._get_set(conclusion)
        is_area = output.defuzzifier.weight is Weight.AREA
        return get_covered_level(term, conclusion.implication) if is_area else term.peak

    def compute_max_constant(self) -> float:
        """Return the largest magnitude of a number in the conclusions of a crisp output."""
        magnitudes = (
            abs(number)
            for c in self._output.conclusions
            for end in (
                c.expressions if isinstance(c, ir.FormulaConclusion) else self._get_interval(c)
            )
            for number in end.numbers
        )
        return max(magnitudes, default=0.0)

    def compute_error(self) -> float:
        """Return the absolute error that the engine's result may have; see docs/semantics.md."""
        output = self._output
        if output.categories or not output.rules:
            return 0.0
        width = output.range[1] - output.range[0] if output.range else 0.0
        if output.defuzzifier.is_crisp:
            return 1e-10 * width + 256 * EPSILON * self.compute_max_constant()
        sets = {
            self._get_set(c, is_lower) for c in output.conclusions for is_lower in (False, True)
        }
        error = 1e-9 if all(term.is_piecewise_linear for term in sets) else 1e-7
        # Cells leave out a strip around each knot, which matters only to a very narrow set.
        knots = [term.shape.compute_knots(term.parameters) for term in sets]
        sizes = [term.area_moment.area / term.peak for term in sets if _may_be_narrow(term)]
        strips = 4 * CELL_INSET * sum(map(len, knots))
        return width * (error + strips / min(filter(None, sizes), default=1.0))

    def _build_set(self, conclusion: ir.Conclusion, is_lower: bool = False) -> FuzzySet:
        lower = conclusion.lower if is_lower and isinstance(conclusion, ir.SetConclusion) else None
        return get_fuzzy_set(lower or to_membership_function(conclusion), self._transform)

    def _build_position(self, conclusion: ir.Conclusion) -> Node:
        if isinstance(conclusion, ir.FormulaConclusion):
            return self._premises.build_expression(conclusion.expression)[0]
        return self._graph.to_node(compute_peak_center(conclusion.function, self._output.range))

    def _build_interval(self, conclusion: ir.Conclusion) -> tuple[Node, Node]:
        if isinstance(conclusion, ir.FormulaConclusion):
            return self._premises.build_interval(conclusion)
        if not conclusion.lower:
            return self._get_position(conclusion), self._get_position(conclusion)
        left, right = compute_peak_interval(
            conclusion.lower, conclusion.function, self._output.range
        )
        return self._graph.to_node(left), self._graph.to_node(right)

    def _to_output_axis(self, value: Node) -> Node:
        return value * self._transform.unit + self._transform.origin

    def _build_summands(self) -> list[averages.Summand]:
        return [
            averages.make_summand(self._premises.build_factors(r), self._get_position(r.conclusion))
            for r in self._output.rules
        ]

    def _build_factored_average(self, summands: Sequence[averages.Summand]) -> Node:
        can_underflow = self._premises.can_underflow(self._output)
        return averages.build_weighted_average(
            self._graph, summands, self._first_mask, can_underflow=can_underflow
        )

    def _build_center_average(self) -> Node:
        return self._build_factored_average(self._build_summands())

    def _build_weighted_sum(self) -> Node:
        return averages.build_weighted_sum(self._graph, self._build_summands(), self._first_mask)

    def _build_average(self, weights: Sequence[Node], values: Sequence[Node | float]) -> Node:
        graph = self._graph
        nodes = list(map(graph.to_node, values))
        return graph.build_average(weights, nodes, graph.build_sum(weights))

    def _build_center_of_singletons(self) -> Node:
        heights = defaultdict(list)
        for rule in self._output.rules:
            conclusion, strength = rule.conclusion, self._premises.build_strength(rule)
            if (height := to_membership_function(conclusion).height) != 1:
                implication = T_NORMS[conclusion.implication]
                strength = apply_norm(implication, [strength, self._graph.to_node(height)])
            heights[self._get_position(conclusion)].append(strength)
        norm = AGGREGATIONS[self._output.aggregation]
        return self._build_average([apply_norm(norm, h) for h in heights.values()], list(heights))

    def _list_firings(
        self, joins_rules: bool, is_lower: bool = False
    ) -> tuple[list[Conclusion], list[Node]]:
        """Return the implied sets and their strengths; with `joins_rules`, the greatest of each."""
        premises = self._premises.opposite if is_lower else self._premises
        groups: dict[object, tuple[Conclusion, list[Node]]] = {}
        for index, rule in enumerate(self._output.rules):
            conclusion = self._get_set(rule.conclusion, is_lower), rule.conclusion.implication
            group = groups.setdefault(conclusion if joins_rules else index, (conclusion, []))
            group[1].append(premises.build_strength(rule))
        strengths = [build_strongest(nodes) for _, nodes in groups.values()]
        return [conclusion for conclusion, _ in groups.values()], strengths

    def _sample_aggregate(self, points: Sequence[float], is_lower: bool = False) -> list[Node]:
        """Return the height of the aggregated set at each point."""
        graph, aggregation = self._graph, self._output.aggregation
        conclusions, strengths = self._list_firings(aggregation == "max", is_lower)
        heights: list[list[Node]] = [[] for _ in points]
        for (term, name), strength in zip(conclusions, strengths, strict=True):
            for implied, y in zip(heights, sample_membership(term.term, points), strict=True):
                if y:
                    implied.append(apply_norm(T_NORMS[name], [strength, graph.to_node(y)]))
        return [apply_norm(AGGREGATIONS[aggregation], h or [graph.zero]) for h in heights]

    def _build_centroid(self) -> Node:
        output = self._output
        if output.samples and output.range:
            points = compute_sample_points(output.range, output.samples)
            return self._build_average(self._sample_aggregate(points), points)
        conclusions, strengths = self._list_firings(output.aggregation == "max")
        if output.aggregation == "sum" and all(name == "product" for _, name in conclusions):
            return self._build_center_of_gravity()
        centroid = build_aggregate(conclusions, strengths, output.aggregation, self._max_cell_count)
        return self._to_output_axis(centroid)

    def _build_center_of_gravity(self) -> Node:
        graph, summands = self._graph, []
        cell_count = min(self._max_cell_count, _MAX_AREA_CELL_COUNT)
        for rule in self._output.rules:
            term, implication = self._get_set(rule.conclusion), rule.conclusion.implication
            area, moment = term.area_moment
            if implication == "product":
                factors = [*self._premises.build_factors(rule), graph.to_node(area)]
            else:
                conclusions, strengths = (
                    [(term, implication)],
                    [self._premises.build_strength(rule)],
                )
                factors = [build_aggregate(conclusions, strengths, "max", cell_count, is_area=True)]
            if area:
                summands.append(averages.make_summand(factors, graph.to_node(moment / area)))
        center = self._build_factored_average(summands)
        return self._to_output_axis(center)

    def _reduce_rules(self, rules: Sequence[type_reduction.IntervalRule]) -> Node:
        """Return the type-2 result of crisp conclusions, or of the samples of a set."""
        graph, is_normalized = self._graph, self._output.defuzzifier.is_normalized
        if self._output.type_reduction is TypeReduction.KARNIK_MENDEL:
            if is_normalized:
                return type_reduction.build_interval_average(graph, rules)
            return type_reduction.build_interval_sum(graph, rules)
        weights = [(rule.lower + rule.upper) * 0.5 for rule in rules]
        values = [(rule.left + rule.right) * 0.5 for rule in rules]
        if is_normalized:
            return self._build_average(weights, values)
        return graph.build_sum(map(graph.build_product, weights, values, strict=True))

    def _build_crisp_type2(self) -> Node:
        rules = []
        for rule in self._output.rules:
            lower, upper = (
                p.build_strength(rule) for p in (self._premises.opposite, self._premises)
            )
            rules.append(
                type_reduction.IntervalRule(lower, upper, *self._get_interval(rule.conclusion))
            )
        return self._reduce_rules(rules)

    def _build_centroid_type2(self) -> Node:
        output = self._output
        if output.samples and output.range:
            points = compute_sample_points(output.range, output.samples)
            heights = self._sample_aggregate(points, is_lower=True), self._sample_aggregate(points)
            positions = list(map(self._graph.to_node, points))
            return self._reduce_rules(
                list(map(type_reduction.IntervalRule, *heights, positions, positions, strict=True))
            )
        bounds = [self._list_firings(output.aggregation == "max", side) for side in (True, False)]
        settings = output.aggregation, self._max_cell_count
        lower, upper = (build_aggregate(*b, *settings, is_area=True) for b in bounds)
        if output.type_reduction is TypeReduction.KARNIK_MENDEL:
            centroid = type_reduction.build_interval_centroid(lower, upper, bounds[1][0])
        else:
            centroids = [build_aggregate(*bound, *settings) for bound in bounds]
            centroid = self._build_average([lower, upper], centroids)
        return self._to_output_axis(centroid)

    def _build_hull(self) -> Node:
        """Return an unknown function of the rules, within the span of the sets that fire."""
        output, graph = self._output, self._graph
        arguments = list(map(self._premises.build_strength, output.rules))
        formulas = (c for c in output.conclusions if isinstance(c, ir.FormulaConclusion))
        arguments += map(self._get_position, formulas)
        if (
            output.defuzzifier not in _SEARCHED_DEFUZZIFIERS
            or not output.defuzzifier.reads_aggregate
        ):
            return graph.build_unknown(graph.unbounded, arguments)
        conclusions, strengths = self._list_firings(joins_rules=True)
        spans = []
        for term, _ in conclusions:
            ends = [x for segment in term.segment_endpoints for x in segment[:2]]
            ends += self._transform[:2] if output.samples or not ends else ()
            spans.append(graph.add_constant(min(ends), max(ends)))
        weights = [strength * graph.add_constant(0.0, 1.0) for strength in strengths]
        return graph.build_unknown(
            self._to_output_axis(self._build_average(weights, spans)),
            strengths if output.aggregation == "max" else arguments,
        )

    def build_scores(self) -> list[Node]:
        """Return the score of each class."""
        output = self._output
        terms = range(len(output.categories))
        if output.aggregation != "sum":
            return [self._premises.build_term_degree(output, t, output.aggregation) for t in terms]
        factors = (map(self._premises.build_factors, output.get_supporting_rules(t)) for t in terms)
        summands = ([averages.make_summand(f, self._graph.one) for f in rules] for rules in factors)
        return [averages.build_weighted_sum(self._graph, s, self._first_mask) for s in summands]

    def build_class_value(self, values: Sequence[float] | None = None) -> Node:
        """Return the entry of `values` for the class that wins; by default, its code."""
        graph = self._graph
        pairs = zip(self.build_scores(), values or self._output.codes, strict=True)
        candidates = [(s, graph.to_node(value)) for s, value in pairs if s is not graph.zero]
        best_score, result = candidates[0] if candidates else (graph.zero, graph.zero)
        for score, value in candidates[1:]:
            wins = apply_function("gt", score, best_score * graph.add_constant(*CLASS_TIE_FACTORS))
            result = graph.build_choice(wins, 0.5, result, value)
            # A score that ties does not replace the best one, but is within the tie factor of it.
            maximum = graph.build_extremum([best_score, score], 1.0)
            best_score = maximum * graph.add_constant(1 / CLASS_TIE_FACTORS[1], 1.0)
        return result


def _may_be_narrow(term: FuzzySet) -> bool:
    """Return whether a set can be under a thousandth of the range wide, without integrating it."""
    ends = [ends for ends in term.segment_endpoints if ends[0] < ends[1]]
    heights = (term.compute_membership(x) for a, b, _, _ in ends for x in (a + 1e-3, b - 1e-3))
    return bool(ends) and max(heights) < 0.1 * term.peak


_VALUE_BUILDERS: dict[Defuzzifier, Callable[[OutputBuilder], Node]] = {
    defuzzifiers.CENTER_AVERAGE: OutputBuilder._build_center_average,
    defuzzifiers.WEIGHTED_SUM: OutputBuilder._build_weighted_sum,
    defuzzifiers.CENTER_OF_SINGLETONS: OutputBuilder._build_center_of_singletons,
    defuzzifiers.CENTER_OF_GRAVITY: OutputBuilder._build_center_of_gravity,
    defuzzifiers.CENTROID: OutputBuilder._build_centroid,
    defuzzifiers.HIGHEST_SCORE: OutputBuilder.build_class_value,
}
_TYPE2_VALUE_BUILDERS: dict[Defuzzifier, Callable[[OutputBuilder], Node]] = {
    defuzzifiers.CENTER_AVERAGE: OutputBuilder._build_crisp_type2,
    defuzzifiers.WEIGHTED_SUM: OutputBuilder._build_crisp_type2,
    defuzzifiers.CENTROID: OutputBuilder._build_centroid_type2,
}
# For these, only the points with a result are known.
_SEARCHED_DEFUZZIFIERS = (
    defuzzifiers.BISECTOR,
    defuzzifiers.MEAN_OF_MAXIMA,
    defuzzifiers.SMALLEST_OF_MAXIMA,
    defuzzifiers.LARGEST_OF_MAXIMA,
    defuzzifiers.TSUKAMOTO,
)


def _get_value_builders(output: ir.Output) -> dict[Defuzzifier, Callable[[OutputBuilder], Node]]:
    return _TYPE2_VALUE_BUILDERS if output.is_type2 else _VALUE_BUILDERS


def is_provable(system: ir.System, output: ir.Output) -> bool:
    """Return whether the enclosure of `output` converges to its value as a box shrinks."""
    stages = (system.variables[index] for index in system.iterate_sources(output.index))
    return all(o.defuzzifier in _get_value_builders(o) for o in stages if isinstance(o, ir.Output))
