"""Compilation of premises into firing strengths."""

import functools
from collections.abc import Sequence

from fuzzylang import ir, operators
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.kernels import decisions
from fuzzylang.engine.kernels.elementwise import get_degree_limit
from fuzzylang.geometry.fuzzy_set import (
    Hedges,
    can_bounds_cross,
    compile_membership,
    find_sloping_intervals,
    get_hedge_operations,
    uses_log_complement,
)
from fuzzylang.geometry.membership import Hedge, MembershipFunction, is_decreasing
from fuzzylang.geometry.shape_functions import ShapeFunction, pack_shape_function
from fuzzylang.operators import AGGREGATIONS, THRESHOLD_T_NORMS, Norm
from fuzzylang.scalar_math import evaluate_logistic, select_max, select_min


class StrengthCompiler:
    """Emits degrees and firing strengths. `LogStrengthCompiler` overrides their encoding.

    In a type-2 system it emits their upper bounds, and its `opposite` emits the lower ones.
    """

    def __init__(self, context: CompilationContext, upper: StrengthCompiler | None = None) -> None:
        self.context, self.builder, self.system = context, context.builder, context.system
        self._leaves: dict[ir.Premise, int] = {}
        self.is_lower = upper is not None
        self.opposite: StrengthCompiler = upper or (
            type(self)(context, self) if self.system.is_type2 else self
        )

    def get_bounds(self, output: ir.Output) -> tuple[StrengthCompiler, ...]:
        """Return the compilers of the lower and upper strengths; for a type-1 output, only one."""
        return (self.opposite, self) if output.is_type2 else (self,)

    def get_leaf_function(self, system: ir.System, leaf: ir.Membership) -> MembershipFunction:
        """Return the hedged membership function of a leaf that tests a shape."""
        term = system.get_term(leaf)
        assert isinstance(term, ir.ShapeTerm)
        return term.get_bounds(leaf.hedges)[not self.is_lower]

    def emit_strength(self, rule: ir.Rule) -> int:
        """Emit the premise of a rule times its weight."""
        degree = self.emit_premise(rule.premise)
        if self.context.is_parametric:
            weight = self.encode_register(self.context.emit_parameter(rule.index))
            return self.builder.emit_call(self.encode_norm(operators.product), degree, weight)
        return (
            degree if rule.weight == 1 else self.emit_hedge(operators.product, degree, rule.weight)
        )

    def emit_premise(self, node: ir.Premise) -> int:
        """Emit the degree of a premise."""
        match node:
            case ir.Conjunction() | ir.Disjunction():
                degrees = [self.emit_premise(operand) for operand in node.operands]
                if isinstance(node, ir.Conjunction) and node.norm in THRESHOLD_T_NORMS:
                    degrees = list(map(self._limit_degree, node.operands, degrees, strict=True))
                # Joining from the left lets rules with a common prefix share its operations.
                norm = self.encode_norm(node.function)
                return functools.reduce(lambda a, b: self.builder.emit_call(norm, a, b), degrees)
            case ir.Hedged(hedge, operand):
                inner = self._select_bound([hedge]).emit_premise(operand)
                return self.emit_hedge(hedge.function, inner, hedge.amount)
            case ir.IfMissing(inputs, degree, operand):
                mask, replacement = self.context.emit_skip_mask(inputs), self.encode_number(degree)
                return self.builder.emit_mask(self.emit_premise(operand), mask, replacement)
        if (register := self._leaves.get(node)) is None:
            register = self._leaves[node] = self._emit_leaf(node)
        return register

    def emit_otherwise(self, output: ir.Output, strengths: Sequence[int]) -> int:
        """Emit the premise of `Otherwise`, given the `opposite` strengths that can be above 0."""
        strongest = self._emit_aggregate(select_max, strengths)
        register = self.emit_hedge(operators.complement, strongest, 0.0)
        self._leaves[ir.Otherwise(output.index)] = register
        return register

    def emit_term_degree(self, output: ir.Output, term: int, aggregation: str) -> int:
        """Emit the aggregated strength of the rules that conclude a term."""
        strengths = [self.emit_strength(rule) for rule in output.get_supporting_rules(term)]
        return self._emit_aggregate(AGGREGATIONS[aggregation], strengths)

    def emit_unhedged(self, leaf: ir.Membership) -> tuple[int, Hedges]:
        """Emit the membership that a leaf starts from, and return the hedges left to apply."""
        term = self.system.get_term(leaf)
        if isinstance(term, ir.FormulaTerm):
            is_lower = self._select_bound(leaf.hedges).is_lower
            select = operators.select_min_or_nan if is_lower else operators.select_max_or_nan
            ends = map(self.context.emit_expression, term.expressions)
            value = functools.reduce(functools.partial(self.builder.emit_call, select), ends)
            degree = self.context.emit_clamp(value, 0.0, 1.0)
            return self.encode_register(degree), get_hedge_operations(1.0, leaf.hedges)
        function = self.get_leaf_function(self.system, leaf)
        shape_function, hedges = compile_membership(function)
        if self.context.is_parametric and self._reads_lower_bound(leaf):
            self.context.assume_constant(functools.partial(self._get_structure, leaf))
            if function.height != 1:
                assert term.lower_bound
                index = term.lower_bound.offset + len(term.lower_bound.parameters)
                height = self.encode_register(self.context.emit_parameter(index))
                norm, degree = self.encode_norm(operators.product), self.emit_shape(leaf, function)
                return self.builder.emit_call(norm, degree, height), hedges[1:]
        if not uses_log_complement(function):
            return self.emit_shape(leaf, function), hedges
        logarithm = self.emit_shape_call(shape_function, leaf)
        return self.emit_log_complement(*hedges[0], logarithm), hedges[1:]

    def emit_shape_call(self, function: ShapeFunction, leaf: ir.Membership) -> int:
        """Apply `function` to the variable of `leaf` and the parameters of its term."""
        return self.context.emit_term_call(
            function,
            ir.Membership(leaf.variable, leaf.term),
            lambda system: self.get_leaf_function(system, leaf).parameters,
            self._reads_lower_bound(leaf),
        )

    def _select_bound(self, hedges: Sequence[Hedge]) -> StrengthCompiler:
        """Return the compiler of the bound that `hedges` turn into this one's."""
        return self.opposite if hedges and is_decreasing(hedges) else self

    def _reads_lower_bound(self, leaf: ir.Membership) -> bool:
        return self._select_bound(leaf.hedges).is_lower and self.system.get_term(leaf).is_type2

    def _get_structure(self, leaf: ir.Membership, system: ir.System) -> object:
        """Return what the instructions of a lower membership depend on, of its parameters."""
        function = self.get_leaf_function(system, leaf)
        return function.shape, function.height == 1

    def _emit_leaf(self, node: ir.Leaf) -> int:
        builder = self.builder
        match node:
            case ir.Membership():
                degree, hedges = self.emit_unhedged(node)
            case ir.Concluded(variable, term):
                output = self.system.get_output(variable)
                bound = self._select_bound(node.hedges)
                degree = bound.emit_term_degree(output, term, output.degree_norm)
                hedges = get_hedge_operations(1.0, node.hedges)
            case ir.Comparison(variable, _, threshold):
                x = self.context.values[variable]
                return self.encode_register(builder.emit_scalar_call(node.function, x, threshold))
            case ir.IsMissing(inputs):
                masks = [builder.emit_call(decisions.detect_missing, index) for index in inputs]
                return self.encode_register(builder.emit_reduction(select_max, masks))
            case ir.Always():
                return builder.emit_constant(self.encode_number(1.0))
            case ir.Otherwise(variable):
                output = self.system.get_output(variable)
                strengths = list(map(self.opposite.emit_strength, output.conditional_rules))
                return self.emit_otherwise(output, strengths)
        for function, amount in hedges:
            degree = self.emit_hedge(function, degree, amount)
        if self.system.is_type2 and not self.is_lower and isinstance(node, ir.Membership):
            tested = self.system.get_term(node)
            if isinstance(tested, ir.ShapeTerm) and can_bounds_cross(
                *tested.get_bounds(node.hedges)
            ):
                return builder.emit_call(select_max, degree, self.opposite.emit_premise(node))
        return degree

    def _emit_aggregate(self, norm: Norm, strengths: Sequence[int]) -> int:
        if not strengths:
            return self.builder.emit_constant(self.encode_number(0.0))
        return self.builder.emit_reduction(self.encode_norm(norm), strengths)

    def _limit_degree(self, node: ir.Premise, degree: int) -> int:
        """Keep a degree that only rounds to 1 below 1, so that it is not the t-norm's identity."""
        leaf = node.operand if isinstance(node, ir.IfMissing) else node
        if not isinstance(leaf, ir.Membership):
            return degree
        if isinstance(self.system.get_term(leaf), ir.FormulaTerm):
            return degree

        def find_intervals(system: ir.System) -> list[float]:
            return find_sloping_intervals(self.get_leaf_function(system, leaf))

        if not (self.context.is_parametric or find_intervals(self.system)):
            return degree
        limit = self.context.emit_term_call(
            get_degree_limit, leaf, find_intervals, self._reads_lower_bound(leaf)
        )
        if isinstance(node, ir.IfMissing):
            limit = self.builder.emit_mask(limit, self.context.emit_skip_mask(node.inputs), 1.0)
        return self.builder.emit_call(select_min, degree, self.encode_register(limit))

    def encode_number(self, degree: float) -> float:
        return degree

    def encode_register(self, degree: int) -> int:
        return degree

    def encode_norm(self, norm: Norm) -> Norm:
        return norm

    def emit_shape(self, leaf: ir.Membership, function: MembershipFunction) -> int:
        if function.shape.uses_log_odds:
            # The processor overlaps two short dependency chains better than one long one.
            odds = self.emit_shape_call(pack_shape_function(function.shape, True), leaf)
            return self.builder.emit_call(evaluate_logistic, odds)
        return self.emit_shape_call(pack_shape_function(function.shape), leaf)

    def emit_log_complement(self, complement: Norm, power: float, logarithm: int) -> int:
        """Emit 1 - μ^power from the logarithm or the log-odds of μ."""
        return self.builder.emit_scalar_call(complement, logarithm, power)

    def emit_hedge(self, function: Norm, degree: int, amount: float) -> int:
        return self.builder.emit_scalar_call(function, degree, amount)
