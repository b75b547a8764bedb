"""Weighted averages and sums of rules, factored one variable at a time.

A table of rules joined by `product` is an average over one variable of averages over the others.
Each of these has few weights, which depend on one variable, so its enclosure is tight, and its
slope is exactly 0 where its values are equal.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fuzzylang import operators
from fuzzylang.analysis.verification.functions import apply_norm
from fuzzylang.analysis.verification.graph import Graph, Node
from fuzzylang.analysis.verification.memberships import build_degree_sum, rescale_weights


class Summand(NamedTuple):
    """A value whose weight is the product of `factors`, which are keyed by their `input_mask`."""

    factors: dict[int, Node]
    value: Node


def make_summand(factors: Sequence[Node], value: Node) -> Summand:
    """Return the summand with the factors that read the same inputs multiplied together."""
    joined: dict[int, Node] = {}
    for factor in sorted(factors, key=lambda factor: factor.index):
        mask = factor.input_mask
        joined[mask] = joined[mask] * factor if mask in joined else factor
    return Summand(joined, value)


def _multiply_factors(graph: Graph, factors: dict[int, Node]) -> Node:
    return apply_norm(operators.product, [graph.one, *(factors[m] for m in sorted(factors))])


def _eliminate_factor(
    graph: Graph, summands: Sequence[Summand], mask: int
) -> list[tuple[dict[int, Node], list[Node], list[Node]]]:
    """Group summands by their other factors. Return those, the weights and the values of each."""
    groups = defaultdict(list)
    for factors, value in summands:
        others = frozenset(item for item in factors.items() if item[0] != mask)
        groups[others].append((factors.get(mask, graph.one), value))
    ordered = {key: sorted(pairs, key=lambda pair: pair[0].index) for key, pairs in groups.items()}
    return [
        (dict(others), [weight for weight, _ in pairs], [value for _, value in pairs])
        for others, pairs in ordered.items()
    ]


def _order_masks(summands: Sequence[Summand], first_mask: int) -> list[int]:
    masks = {mask for summand in summands for mask in summand.factors}
    return sorted(masks, key=lambda mask: (not mask & first_mask, not mask, mask))


def build_weighted_sum(graph: Graph, summands: Sequence[Summand], first_mask: int) -> Node:
    """Return Σ weight·value. The factors that read `first_mask` are innermost."""
    for mask in _order_masks(summands, first_mask):
        summands = [
            Summand(others, _sum_products(graph, weights, values))
            for others, weights, values in _eliminate_factor(graph, summands, mask)
        ]
    return graph.build_sum(summand.value for summand in summands)


def _sum_products(graph: Graph, weights: Sequence[Node], values: Sequence[Node]) -> Node:
    by_value = defaultdict(list)
    for weight, value in zip(weights, values, strict=True):
        by_value[value].append(weight)
    return graph.build_sum(build_degree_sum(group) * value for value, group in by_value.items())


def build_total_weight(graph: Graph, summands: Sequence[Summand]) -> Node:
    """Return Σ weight."""
    return build_weighted_sum(graph, [Summand(s.factors, graph.one) for s in summands], 0)


def build_weighted_average(
    graph: Graph, summands: Sequence[Summand], first_mask: int, *, can_underflow: bool
) -> Node:
    """Return Σ weight·value / Σ weight. The factors that read `first_mask` are innermost."""

    def build_average(weights: Sequence[Node], values: Sequence[Node], total: Node) -> Node:
        if can_underflow and weights and (rescaled := rescale_weights(weights)) != weights:
            weights, total = rescaled, graph.build_sum(rescaled)
        return graph.build_average(weights, values, total)

    for index, mask in enumerate(_order_masks(summands, first_mask)):
        groups = _eliminate_factor(graph, summands, mask)
        totals = [build_degree_sum(weights) for _, weights, _ in groups]
        # A total that is common to all groups cancels. Others can vanish, and so stay in one level.
        is_common = len(set(totals)) == 1
        if not is_common and (index > 0 or can_underflow):
            break
        summands = [
            Summand(
                others if is_common else {**others, mask: total},
                build_average(weights, values, total),
            )
            for (others, weights, values), total in zip(groups, totals, strict=True)
        ]
        if not is_common:
            break
    weights = [_multiply_factors(graph, summand.factors) for summand in summands]
    values = [summand.value for summand in summands]
    return build_average(weights, values, build_total_weight(graph, summands))
