"""Level sets of degrees, as conjunctions and disjunctions of ranges of single variables.

A level passes through a hedge exactly. Through a norm it gives two approximations: an inner one,
in which the degree is certainly above the level, and an outer one, outside which it is not. For
min and max they are equal.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.analysis.domains import MISSING
from fuzzylang.analysis.premise_bounds import (
    ConcludedNode,
    HedgeNode,
    LeafNode,
    MembershipNode,
    Node,
    NormNode,
    PremiseAnalyzer,
    find_isolated_zeros,
)
from fuzzylang.geometry.float_search import bisect_boundary, next_float_down, next_float_up
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.operators import Norm
from fuzzylang.scalar_math import TIE_TOLERANCE

type Span = tuple[float, float]
"""The floats from a start, inclusive, to a stop, exclusive."""

NEVER, ALWAYS = 0, 1
"""The indices of the two constant conditions."""

_KNOT_TOLERANCE = 1e-7
"""A boundary this close to a knot, relative to the distance to the next, is a rounding error."""
_MISSING_SPAN, _PRESENT_SPAN = (MISSING, math.inf), (-math.inf, MISSING)


class RangeCondition(NamedTuple):
    """The coordinate of a variable is in one of the spans."""

    variable: int
    spans: tuple[Span, ...]


class CompoundCondition(NamedTuple):
    """The conjunction or disjunction of the conditions at the indices `operands`."""

    is_conjunction: bool
    operands: tuple[int, ...]


type Condition = RangeCondition | CompoundCondition


class ConditionTable:
    """Distinct conditions, each with an index that is higher than those of its operands."""

    def __init__(self, analyzer: PremiseAnalyzer) -> None:
        self.analyzer, self._domains = analyzer, analyzer.space.domains
        self.conditions: list[Condition] = []
        self.thresholds = defaultdict[int, set[float]](set)
        """The numbers that each variable is compared with."""
        self._indices: dict[Condition, int] = {}
        self._leaf_indices: dict[tuple[LeafNode | ConcludedNode, float, bool, bool], int] = {}
        for is_conjunction in (False, True):
            self._add_condition(CompoundCondition(is_conjunction, ()))

    def add_level_set(self, node: Node, level: float, is_inner: bool, is_above: bool = True) -> int:
        """Add the inner or outer approximation of node > level, or else of node <= level.

        Return its index.
        """
        if isinstance(node, HedgeNode):
            operand_level, is_increasing = _invert_hedge(node.function, node.amount, level)
            is_above = is_above == is_increasing
            return self.add_level_set(node.operand, operand_level, is_inner, is_above)
        if not 0 <= level < 1:
            return ALWAYS if (level < 0) == is_above else NEVER
        if isinstance(node, NormNode):
            is_conjunction = node.is_conjunction == is_above
            if is_conjunction == is_inner:
                level = _invert_norm(node.norm, len(node.operands), level)
            operands = [self.add_level_set(x, level, is_inner, is_above) for x in node.operands]
            return self._add_condition(CompoundCondition(is_conjunction, tuple(operands)))
        key = (node, level, is_inner, is_above)
        if (index := self._leaf_indices.get(key)) is None:
            index = self._leaf_indices[key] = self._add_leaf(*key)
        return index

    def merge_ranges(self, indices: list[int]) -> list[int]:
        """Replace each range condition by the union of all those on its variable.

        The union of the conditions is unchanged, but thousands of terms need no cell each.
        """
        groups = defaultdict[int, dict[int, tuple[Span, ...]]](dict)
        for index in set(indices):
            if isinstance(condition := self.conditions[index], RangeCondition):
                interval = self._domains[condition.variable].interval
                if interval.low_closed and interval.high_closed:
                    groups[condition.variable][index] = condition.spans
        replacements: dict[int, int] = {}
        for variable, group in groups.items():
            union = _merge_spans(span for spans in group.values() for span in spans)
            union_index = self._add_condition(RangeCondition(variable, union))
            replacements |= dict.fromkeys(group, union_index)
        return [replacements.get(index, index) for index in indices]

    def _add_condition(self, condition: Condition) -> int:
        # As tuples, RangeCondition(1, ()) and CompoundCondition(True, ()) would be equal.
        if isinstance(condition, RangeCondition) and not condition.spans:
            return NEVER
        index = self._indices.setdefault(condition, len(self.conditions))
        if index == len(self.conditions):
            self.conditions.append(condition)
        return index

    def _add_leaf(
        self, node: LeafNode | ConcludedNode, level: float, is_inner: bool, is_above: bool
    ) -> int:
        match node:
            case ConcludedNode():
                expanded = self.analyzer.expand_concluded(node)
                return self.add_level_set(expanded, level, is_inner, is_above)
            case ir.IsMissing():
                spans = (_MISSING_SPAN if is_above else _PRESENT_SPAN,)
                operands = tuple(
                    self._add_condition(RangeCondition(index, spans))
                    for index in node.inputs
                    if self._domains[index].has_missing
                )
                return self._add_condition(CompoundCondition(not is_above, operands))
            case ir.Comparison(variable, _, threshold):
                self.thresholds[variable].add(threshold)
                compare = node.function
                return self._add_range(
                    variable, [threshold], lambda x: bool(compare(x, threshold)) == is_above
                )
            case MembershipNode():
                term = self.analyzer.get_term(node)
                if isinstance(term, ir.FormulaTerm):
                    return NEVER if is_inner else ALWAYS
                if not is_inner:
                    # The level sets of a shape are exact.
                    return self.add_level_set(node, level, True, is_above)
                return self._add_shape(node, term.function, level, is_above)

    def _add_shape(
        self, node: MembershipNode, function: MembershipFunction, level: float, is_above: bool
    ) -> int:
        shape, parameters = function.shape, function.parameters
        if level == 0 and shape.log_membership and not find_isolated_zeros(function):
            return ALWAYS if is_above else NEVER

        def exceeds_level(x: float) -> bool:
            if shape.log_membership and level == 0:
                return shape.log_membership(x, *parameters) > -math.inf
            if shape.log_membership and node.uses_log_complement and level > 1 - TIE_TOLERANCE:
                log_of_one = math.inf if shape.uses_log_odds else 0
                return shape.log_membership(x, *parameters) == log_of_one
            return shape.compute_membership(x, parameters) > level

        codes = self.analyzer.space.system.variables[node.variable].codes
        if is_above and node.term < len(codes):
            # A category's own term is 0 at every other code.
            own = [codes[node.term]]
            return self._add_range(node.variable, [], exceeds_level, own)
        knots = self.analyzer.get_knots(node)
        return self._add_range(node.variable, knots, lambda x: exceeds_level(x) == is_above)

    def _add_range(
        self,
        variable: int,
        knots: list[float],
        predicate: Callable[[float], bool],
        candidates: Sequence[float] = (),
    ) -> int:
        """Add the range in which `predicate` holds. It changes at most once between two knots.

        If `candidates` are given, it holds at no other code.
        """
        domain = self._domains[variable]
        low, high = domain.interval.low, domain.interval.high
        points = domain.codes or sorted({low, *(x for x in knots if low < x < high), high})
        if domain.codes and candidates:
            points = [x for x in candidates if x in domain.codes]
        spans = [(x, next_float_up(x)) for x in points if predicate(x)]
        if not domain.codes:
            spans += _find_spans_between(points, predicate)
        value = domain.missing_value
        if domain.has_missing and value is not None and predicate(value):
            spans.append(_MISSING_SPAN)
        return self._add_condition(RangeCondition(variable, _merge_spans(spans)))


def _find_spans_between(
    knots: Iterable[float], predicate: Callable[[float], bool]
) -> Iterator[Span]:
    for left, right in pairwise(knots):
        margin = _KNOT_TOLERANCE * right - _KNOT_TOLERANCE * left
        first = max(left + margin, next_float_up(left))
        last = min(right - margin, next_float_down(right))
        if first > last:
            continue
        holds_at_first = predicate(first)
        if holds_at_first != predicate(last):
            boundary = next_float_up(bisect_boundary(predicate, first, last))
            yield (next_float_up(left), boundary) if holds_at_first else (boundary, right)
        elif holds_at_first:
            yield next_float_up(left), right


def _merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        first, last = merged.pop() if merged and start <= merged[-1][1] else (start, stop)
        merged.append((first, max(last, stop)))
    return tuple(merged)


@functools.lru_cache(4096)
def _invert_hedge(function: Norm, amount: float, level: float) -> tuple[float, bool]:
    """Return the degree at which a hedge crosses `level`, and whether the hedge is increasing."""
    exceeds_at_0, exceeds_at_1 = (function(degree, amount) > level for degree in (0.0, 1.0))
    if exceeds_at_0 == exceeds_at_1:
        return (-1.0 if exceeds_at_0 else 1.0), True
    if level == 0 and exceeds_at_1:
        return 0.0, True
    return bisect_boundary(lambda degree: function(degree, amount) > level, 0.0, 1.0), exceeds_at_1


@functools.lru_cache(4096)
def _invert_norm(norm: Norm, operand_count: int, level: float) -> float:
    """Return the largest degree d for which norm(d, ..., d) <= level."""
    if not operand_count or (level == 0 and norm(0.25, 0.25) > 0):
        return level
    return bisect_boundary(
        lambda degree: functools.reduce(norm, [degree] * operand_count) > level, 0.0, 1.0
    )
