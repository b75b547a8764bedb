"""The formulas, premises and firing strengths of a system, as nodes."""

import math
from collections.abc import Callable

from fuzzylang import ir, operators
from fuzzylang.analysis.verification.functions import (
    apply_function,
    apply_hedge,
    apply_norm,
    build_function,
)
from fuzzylang.analysis.verification.graph import Graph, Node
from fuzzylang.analysis.verification.max_min import build_strongest
from fuzzylang.analysis.verification.memberships import build_category_degree, build_membership
from fuzzylang.geometry.fuzzy_set import can_bounds_cross, compute_membership, get_hedge_operations
from fuzzylang.geometry.membership import Hedge, MembershipFunction, is_decreasing

_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
# The lower limit of a floored tail: a product of 16 does not underflow, and 1 plus it is 1.
_TAIL_FLOOR = 1e-17


class PremiseBuilder:
    """Builds the nodes of premises in which no input is missing.

    `get_value` returns the node of a variable, by index. With `floors_tails`, a tail never
    underflows, so that a strength is positive exactly where its logarithm is finite.

    In a type-2 system it builds upper bounds, and its `opposite` builds the lower ones.
    """

    def __init__(
        self,
        graph: Graph,
        system: ir.System,
        get_value: Callable[[int], Node],
        *,
        floors_tails: bool = False,
        upper: PremiseBuilder | None = None,
    ) -> None:
        self._graph, self._system, self._get_value = graph, system, get_value
        self._floors_tails = floors_tails
        self._leaves: dict[ir.Premise, Node] = {}
        self._expressions: dict[ir.Expression, tuple[Node, Node]] = {}
        self.is_lower = upper is not None
        self.opposite: PremiseBuilder = upper or self
        if system.is_type2 and not upper:
            self.opposite = PremiseBuilder(
                graph, system, get_value, floors_tails=floors_tails, upper=self
            )

    def _select_bound(self, hedges: tuple[Hedge, ...]) -> PremiseBuilder:
        """Return the builder of the bound that `hedges` turn into this one's."""
        return self.opposite if hedges and is_decreasing(hedges) else self

    def build_interval(self, item: ir.FormulaTerm | ir.FormulaConclusion) -> tuple[Node, Node]:
        """Return the least and the greatest of the formulas of a term or a conclusion."""
        ends = [self.build_expression(expression)[0] for expression in item.expressions]
        return self._graph.build_extremum(ends, -1.0), self._graph.build_extremum(ends, 1.0)

    def build_formula_failure(self, item: ir.FormulaTerm | ir.FormulaConclusion) -> Node:
        """Return a node that is positive where one of its formulas may be undefined."""
        failures = (self.build_expression(expression)[1] for expression in item.expressions)
        return self._graph.build_extremum(failures, 1.0)

    def build_expression(self, expression: ir.Expression) -> tuple[Node, Node]:
        """Return the value of a formula, and a node that is positive where it may be undefined."""
        parts: list[Node] = []

        def apply_operation(name: str, arguments: list[Node]) -> Node:
            parts.append(build_function(self._graph, name, arguments))
            return parts[-1]

        if expression not in self._expressions:
            value = expression.reduce_postfix(self._graph.to_node, self._get_value, apply_operation)
            checked = [part for part in parts if part.input_mask or part is self._graph.unbounded]
            self._expressions[expression] = value, self._graph.build_failure(checked)
        return self._expressions[expression]

    def build_strength(self, rule: ir.Rule) -> Node:
        """Return the firing strength of a rule."""
        return self.build_degree(rule.premise) * rule.weight

    def build_factors(self, rule: ir.Rule, norms: tuple[str, ...] = ("product",)) -> list[Node]:
        """Return the weight of a rule, and the parts of its premise that one of `norms` joins."""
        factors, pending = [self._graph.to_node(rule.weight)], [rule.premise]
        while pending:
            match node := pending.pop():
                case ir.IfMissing():
                    pending.append(node.operand)
                case ir.Conjunction() if node.norm in norms:
                    pending += node.operands
                case _:
                    factors.append(self.build_degree(node))
        return [factor for factor in factors if factor is not self._graph.one]

    def build_term_degree(self, output: ir.Output, term: int, aggregation: str) -> Node:
        """Return the aggregated strength of the rules that conclude a term."""
        strengths = list(map(self.build_strength, output.get_supporting_rules(term)))
        strengths = strengths or [self._graph.zero]
        if aggregation == "max":
            return build_strongest(strengths)
        return apply_norm(operators.AGGREGATIONS[aggregation], strengths)

    def can_underflow(self, output: ir.Output) -> bool:
        """Return whether the premises of `output` test a tail that gets tiny within the range."""
        system = self._system
        return any(
            self.can_underflow(system.get_output(leaf.variable))
            if isinstance(leaf, ir.Concluded)
            else isinstance(term := system.get_term(leaf), ir.ShapeTerm)
            and any(
                _has_underflowing_tail(function, system.variables[leaf.variable])
                for function in set(term.get_bounds(leaf.hedges))
            )
            for leaf in output.leaves
            if isinstance(leaf, ir.Membership | ir.Concluded)
        )

    def build_degree(self, node: ir.Premise) -> Node:
        """Return the degree of a premise."""
        match node:
            case ir.Conjunction() | ir.Disjunction():
                return apply_norm(node.function, list(map(self.build_degree, node.operands)))
            case ir.Hedged(hedge, operand):
                return _apply_hedges(self._select_bound((hedge,)).build_degree(operand), (hedge,))
            case ir.IfMissing():
                return self.build_degree(node.operand)
        if (degree := self._leaves.get(node)) is None:
            degree = self._leaves[node] = self._build_leaf(node)
        return degree

    def _build_leaf(self, node: ir.Leaf) -> Node:
        graph = self._graph
        match node:
            case ir.Membership():
                return self._build_membership(node)
            case ir.Concluded(variable, term, hedges):
                output = self._system.get_output(variable)
                degree = self._select_bound(hedges).build_term_degree(
                    output, term, output.degree_norm
                )
                return _apply_hedges(degree, hedges)
            case ir.Comparison(variable, operator, threshold):
                x = self._get_value(variable)
                return apply_function(_COMPARISONS[operator], x, graph.to_node(threshold))
            case ir.IsMissing():
                return graph.zero
            case ir.Always():
                return graph.one
            case ir.Otherwise(variable):
                rules = self._system.get_output(variable).conditional_rules
                strengths = list(map(self.opposite.build_strength, rules))
                strongest = build_strongest(strengths or [graph.zero])
                return apply_hedge(operators.complement, strongest)

    def _build_membership(self, leaf: ir.Membership) -> Node:
        term = self._system.get_term(leaf)
        if isinstance(term, ir.FormulaTerm):
            value = self.build_interval(term)[not self._select_bound(leaf.hedges).is_lower]
            return _apply_hedges(self._graph.build_clip(value, 0.0, 1.0), leaf.hedges)
        function = term.get_bounds(leaf.hedges)[not self.is_lower]
        variable, x = self._system.variables[leaf.variable], self._get_value(leaf.variable)
        if isinstance(variable, ir.Input) and variable.categories:
            x, codes = self._graph.recodings.get(x, (x, {code: code for code in variable.codes}))
            if leaf.term < len(variable.categories):
                # A category's own term has one degree at its code, and another everywhere else.
                own = variable.codes[leaf.term]
                inside, outside = (compute_membership(function, c) for c in (own, math.inf))
                degrees = {at: inside if code == own else outside for at, code in codes.items()}
                return build_category_degree(x, degrees)
            return build_category_degree(
                x, {at: compute_membership(function, codes[at]) for at in codes}
            )
        degree = build_membership(function, x)
        if term.is_type2 and not self.is_lower and can_bounds_cross(*term.get_bounds(leaf.hedges)):
            degree = self._graph.build_extremum([degree, self.opposite.build_degree(leaf)], 1.0)
        if self._floors_tails and _has_underflowing_tail(function, variable):
            return self._graph.build_extremum([degree, _TAIL_FLOOR], 1.0)
        return degree


def _apply_hedges(degree: Node, hedges: tuple[Hedge, ...]) -> Node:
    for function, amount in get_hedge_operations(1.0, hedges):
        degree = apply_hedge(function, degree, amount)
    return degree


def _has_underflowing_tail(function: MembershipFunction, variable: ir.Variable) -> bool:
    """Return whether a membership is positive everywhere, but tiny at an end of the range."""
    shape = function.shape
    if not shape.log_membership or any(hedge.name == "not" for hedge in function.hedges):
        return False
    knots = shape.compute_knots(function.parameters)
    # The difference of two sigmoids is 0 where they cross, which is a knot.
    return all(compute_membership(function, x) > 1e-9 for x in knots) and (
        variable.range is None
        or min(compute_membership(function, x) for x in variable.range) < _TAIL_FLOOR
    )
