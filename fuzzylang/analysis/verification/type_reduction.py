"""The middle of a type-reduced interval as a node; see `type2_kernels` for the method."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fuzzylang.analysis.verification import type2_kernels as kernels
from fuzzylang.analysis.verification.aggregates import Conclusion
from fuzzylang.analysis.verification.graph import Differentiate, Graph, Node


class IntervalRule(NamedTuple):
    """A weight in [lower, upper], and a value in [left, right]."""

    lower: Node
    upper: Node
    left: Node
    right: Node


def build_interval_sum(graph: Graph, rules: Sequence[IntervalRule]) -> Node:
    """Return the middle between the least and the greatest Σ weight·value."""
    extremes = (
        graph.build_extremum([rule.lower * value, rule.upper * value], sign)
        for rule in rules
        for value, sign in ((rule.left, -1.0), (rule.right, 1.0))
    )
    return graph.build_sum(extremes) * 0.5


def build_interval_average(graph: Graph, rules: Sequence[IntervalRule]) -> Node:
    """Return the middle between the least and the greatest Σ weight·value / Σ weight."""
    least = _build_least_average(graph, rules, [rule.left for rule in rules])
    negated_greatest = _build_least_average(graph, rules, [-rule.right for rule in rules])
    return (least - negated_greatest) * 0.5


def _build_least_average(graph: Graph, rules: Sequence[IntervalRule], ends: list[Node]) -> Node:
    groups = defaultdict[Node, list[IntervalRule]](list)
    for rule, value in zip(rules, ends, strict=True):
        groups[value].append(rule)
    triples = [
        (graph.build_sum(r.lower for r in group), graph.build_sum(r.upper for r in group), value)
        for value, group in groups.items()
    ]

    def build_derivative(mean: Node, d: Differentiate) -> Node:
        # A weight switches where its value equals the mean, so the switch itself changes nothing.
        weights = [graph.build_choice(value, mean, upper, lower) for lower, upper, value in triples]
        slopes = [graph.build_choice(value, mean, d(b), d(a)) for a, b, value in triples]
        total = graph.build_sum(weights)
        return graph.build_average_slope(mean, weights, slopes, list(groups), total, d)

    operands = [node for triple in triples for node in triple]
    return graph.add_operation(kernels.enclose_least_average, operands, build_derivative)


def build_interval_centroid(lower: Node, upper: Node, conclusions: Sequence[Conclusion]) -> Node:
    """Return the middle of the centroid interval, in the axis of the sets' transform.

    `lower` and `upper` are areas from `build_aggregate`, and `conclusions` are those of `upper`.
    """
    supports: list[float] = []
    for term, _ in conclusions:
        ends = [x for segment in term.segment_endpoints for x in segment[:2]]
        ends += term.transform[:2] if term.shape.has_unbounded_support or not ends else ()
        supports += min(ends), max(ends)
    left, right = (_build_centroid_end(lower, upper, supports, sign) for sign in (1.0, -1.0))
    return (left + right) * 0.5


def _build_centroid_end(lower: Node, upper: Node, supports: Sequence[float], sign: float) -> Node:
    graph = upper.graph

    def build_derivative(end: Node, d: Differentiate) -> Node:
        """Return ∂φ/∂x over -∂φ/∂c."""
        area = moment = graph.zero
        for source, direction in (lower, sign), (upper, -sign):
            area += graph.add_operation(
                kernels.enclose_partial_area, [source, end], numbers=[direction]
            )
            pairs = (node for strength in source.operands for node in (strength, d(strength)))
            moment += direction * graph.add_operation(
                kernels.enclose_partial_moment_slope,
                [source, *pairs, end],
                numbers=[direction],
                aggregates=source.aggregates,
            )
        return moment / area

    return graph.add_operation(
        kernels.enclose_centroid_end,
        [lower, upper, *upper.operands],
        build_derivative,
        numbers=[sign, *supports],
    )
