"""Premises as trees of monotone functions, and their bounds over a box."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fuzzylang import ir, operators
from fuzzylang.analysis.domains import MISSING, VariableSpace
from fuzzylang.analysis.intervals import Bounds, Box
from fuzzylang.geometry.float_search import next_float_down, next_float_up
from fuzzylang.geometry.fuzzy_set import get_hedge_operations, uses_log_complement
from fuzzylang.geometry.membership import Hedge, MembershipFunction, is_decreasing
from fuzzylang.operators import AGGREGATIONS, Norm
from fuzzylang.scalar_math import clip, select_max, select_min


class MembershipNode(NamedTuple):
    """The shape or formula of a term, before its height and any hedge."""

    variable: int
    term: int
    uses_log_complement: bool = False
    """Whether the engine resolves its distance from 1 even where it rounds to 1."""
    is_lower: bool = False
    """Whether it is the lower membership of a type-2 term."""


class ConcludedNode(NamedTuple):
    """How strongly an output's rules conclude a term, before any hedge."""

    variable: int
    term: int
    is_lower: bool = False


class HedgeNode(NamedTuple):
    """function(operand, amount): a hedge, a height or a weight."""

    function: Norm
    amount: float
    operand: Node


class NormNode(NamedTuple):
    """Operands joined by a t-norm if `is_conjunction`, or else by an s-norm."""

    norm: Norm
    is_conjunction: bool
    operands: tuple[Node, ...]


type LeafNode = MembershipNode | ir.Comparison | ir.IsMissing
type Node = LeafNode | ConcludedNode | HedgeNode | NormNode
type BoundsCache = dict[LeafNode | ConcludedNode, Bounds]
"""The bounds that are already computed for one box."""


def find_knots(term: ir.Term) -> list[float]:
    """Return the points between which a term is monotone. Those of a formula are not known."""
    return [] if isinstance(term, ir.FormulaTerm) else find_shape_knots(term.function)


def find_shape_knots(function: MembershipFunction) -> list[float]:
    """Return the points between which a membership function is monotone."""
    knots = function.shape.compute_knots(function.parameters)
    return sorted({*knots, *find_isolated_zeros(function)})


def find_isolated_zeros(function: MembershipFunction) -> list[float]:
    """Return the points at which a shape with `log_membership` is 0, and not by underflow.

    Such a point is a minimum, hence a knot, but rounding can move it to an adjacent float.
    """
    shape, parameters, zeros = function.shape, function.parameters, list[float]()
    if shape.log_membership:
        for knot in shape.compute_knots(parameters):
            nearby = (knot, next_float_down(knot), next_float_up(knot))
            zeros += [x for x in nearby if shape.log_membership(x, *parameters) == -math.inf][:1]
    return zeros


def apply_weight(node: Node, weight: float) -> Node:
    """Return the node for weight * node."""
    return node if weight == 1 else HedgeNode(operators.product, weight, node)


def _apply_hedges(node: Node, hedges: Sequence[Hedge], height: float = 1.0) -> Node:
    for function, amount in get_hedge_operations(height, hedges):
        node = HedgeNode(function, amount, node)
    return node


def _join_nodes(norm: Norm, is_conjunction: bool, nodes: Iterable[Node]) -> NormNode:
    operands: list[Node] = []
    for node in nodes:
        if isinstance(node, NormNode) and node.norm is norm:
            operands += node.operands
        else:
            operands.append(node)
    return NormNode(norm, is_conjunction, tuple(operands))


def _guard_node(node: Node, guard: ir.IfMissing) -> Node:
    """Return max(degree * missing, min(1 - missing, node)), where `missing` is 0 or 1."""
    missing = ir.IsMissing(guard.inputs)
    if guard.degree == 1:
        return NormNode(select_max, False, (missing, node))
    present = NormNode(select_min, True, (HedgeNode(operators.complement, 0.0, missing), node))
    if guard.degree == 0:
        return present
    return NormNode(select_max, False, (apply_weight(missing, guard.degree), present))


class PremiseAnalyzer:
    """Builds the nodes of one system's premises, and computes their bounds.

    A type-2 degree is an interval. Its node is that of the upper end, unless `is_lower`.
    """

    def __init__(self, space: VariableSpace) -> None:
        self.space, self.system = space, space.system
        self._membership_nodes: tuple[dict[int, Node], ...] = ({}, {})
        self._get_lower_term = functools.cache(self._build_lower_term)
        self.expand_concluded = functools.cache(self._expand_concluded)
        self.get_knots = functools.cache(lambda node: find_knots(self.get_term(node)))

    def get_term(self, node: MembershipNode) -> ir.Term:
        """Return the term that a node tests, with the lower membership as its own if `is_lower`."""
        if node.is_lower:
            return self._get_lower_term(node.variable, node.term)
        return self.system.variables[node.variable].terms[node.term]

    def _build_lower_term(self, variable: int, index: int) -> ir.Term:
        term = self.system.variables[variable].terms[index]
        return (
            ir.ShapeTerm(term.name, term.lower, term.offset)
            if isinstance(term, ir.ShapeTerm)
            else term
        )

    def build_node(
        self, premise: ir.Premise, competitors: Sequence[Node] | None = None, is_lower: bool = False
    ) -> Node:
        """Return the node of a premise.

        `Otherwise` is 1 minus the maximum of `competitors`, by default its output's other rules.
        """
        # Rules share their `Membership` objects, and an id is faster to hash.
        if node := self._membership_nodes[is_lower].get(id(premise)):
            return node
        match premise:
            case ir.Conjunction() | ir.Disjunction():
                operands = (
                    self.build_node(operand, None, is_lower) for operand in premise.operands
                )
                return _join_nodes(premise.function, type(premise) is ir.Conjunction, operands)
            case ir.Membership():
                node = self._build_membership(premise, is_lower)
                self._membership_nodes[is_lower][id(premise)] = node
                return node
            case ir.Concluded():
                is_lower ^= is_decreasing(premise.hedges)
                is_lower &= self.system.get_output(premise.variable).is_type2
                concluded = ConcludedNode(premise.variable, premise.term, is_lower)
                return _apply_hedges(concluded, premise.hedges)
            case ir.Comparison() | ir.IsMissing():
                return premise
            case ir.Hedged():
                is_lower ^= is_decreasing([premise.hedge])
                return _apply_hedges(
                    self.build_node(premise.operand, None, is_lower), [premise.hedge]
                )
            case ir.IfMissing():
                return _guard_node(self.build_node(premise.operand, competitors, is_lower), premise)
            case ir.Always():
                return HedgeNode(operators.complement, 0.0, NormNode(select_max, False, ()))
            case ir.Otherwise():
                if competitors is None:
                    rules = self.system.get_output(premise.variable).conditional_rules
                    competitors = [self.build_strength(rule, not is_lower) for rule in rules]
                maximum = NormNode(select_max, False, tuple(competitors))
                return HedgeNode(operators.complement, 0.0, maximum)

    def build_strength(self, rule: ir.Rule, is_lower: bool = False) -> Node:
        """Return the node of a rule's firing strength."""
        return apply_weight(self.build_node(rule.premise, None, is_lower), rule.weight)

    def _build_membership(self, premise: ir.Membership, is_lower: bool) -> Node:
        is_lower = self.system.get_term(premise).is_type2 and is_lower != is_decreasing(
            premise.hedges
        )
        node = MembershipNode(premise.variable, premise.term, is_lower=is_lower)
        if isinstance(term := self.get_term(node), ir.FormulaTerm):
            return _apply_hedges(node, premise.hedges)
        if uses_log_complement(term.function.with_hedges(premise.hedges)):
            node = node._replace(uses_log_complement=True)
        return _apply_hedges(node, premise.hedges, term.function.height)

    def _expand_concluded(self, node: ConcludedNode) -> NormNode:
        output = self.system.get_output(node.variable)
        rules = output.get_supporting_rules(node.term)
        strengths = (self.build_strength(rule, node.is_lower) for rule in rules)
        return NormNode(AGGREGATIONS[output.degree_norm], False, tuple(strengths))

    def iterate_leaves(self, *nodes: Node) -> Iterator[LeafNode]:
        """Yield each leaf that the nodes depend on, once."""
        stack, visited = list(nodes[::-1]), set[Node]()
        while stack:
            node = stack.pop()
            if isinstance(node, HedgeNode):
                stack.append(node.operand)
            elif isinstance(node, NormNode):
                stack += node.operands[::-1]
            elif node not in visited:
                visited.add(node)
                if isinstance(node, ConcludedNode):
                    stack.append(self.expand_concluded(node))
                else:
                    yield node

    def find_memberships(self, *nodes: Node) -> list[MembershipNode]:
        """Return each term that the nodes depend on, once."""
        return [leaf for leaf in self.iterate_leaves(*nodes) if isinstance(leaf, MembershipNode)]

    def find_variables(self, *nodes: Node) -> list[int]:
        """Return each variable whose value the nodes read, once."""
        indices: list[int] = []
        for leaf in self.iterate_leaves(*nodes):
            term = self.get_term(leaf) if isinstance(leaf, MembershipNode) else None
            if isinstance(term, ir.FormulaTerm):
                indices += term.variables
            else:
                indices += leaf.inputs if isinstance(leaf, ir.IsMissing) else [leaf.variable]
        return list(dict.fromkeys(indices))

    def compute_bounds(self, node: Node, box: Box, cache: BoundsCache) -> Bounds:
        """Return bounds on a node over a box, from the monotonicity of norms and hedges."""
        if isinstance(node, HedgeNode):
            ends = self.compute_bounds(node.operand, box, cache)
            first, second = (node.function(degree, node.amount) for degree in ends)
            return (first, second) if first <= second else (second, first)
        if isinstance(node, NormNode):
            if not node.operands:
                return 0.0, 0.0
            low, high = self.compute_bounds(node.operands[0], box, cache)
            for operand in node.operands[1:]:
                operand_low, operand_high = self.compute_bounds(operand, box, cache)
                low, high = node.norm(low, operand_low), node.norm(high, operand_high)
            return low, high
        if (bounds := cache.get(node)) is None:
            bounds = cache[node] = self._compute_leaf_bounds(node, box, cache)
        return bounds

    def _compute_leaf_bounds(
        self, node: LeafNode | ConcludedNode, box: Box, cache: BoundsCache
    ) -> Bounds:
        if isinstance(node, ConcludedNode):
            return self.compute_bounds(self.expand_concluded(node), box, cache)
        if isinstance(node, ir.IsMissing):
            lows, highs = zip(*(box[index] for index in node.inputs), strict=True)
            return float(MISSING in lows), float(MISSING in highs)
        domain = self.space.domains[node.variable]
        if isinstance(node, ir.Comparison):
            ends = domain.get_value_bounds(box[node.variable])
            degrees = [node.function(x, node.threshold) for x in ends]
        elif isinstance(term := self.get_term(node), ir.FormulaTerm):
            bounds = (self.space.compute_bounds(end, box) for end in term.expressions)
            select = min if node.is_lower else max
            degrees = [clip(select(side), 0.0, 1.0) for side in zip(*bounds, strict=True)]
        else:
            low, high = domain.get_value_bounds(box[node.variable])
            inner = (x for x in domain.codes or self.get_knots(node) if low < x < high)
            shape, parameters = term.function.shape, term.function.parameters
            degrees = [shape.compute_membership(x, parameters) for x in {low, high, *inner}]
        return min(degrees), max(degrees)
