"""Evaluation in the log domain, for blocks of rows whose firing strengths underflow."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fuzzylang import ir, operators, scalar_math
from fuzzylang.engine.compiler.premises import StrengthCompiler
from fuzzylang.engine.kernels import underflow
from fuzzylang.engine.kernels.underflow import NEGLIGIBLE_LOG_DEGREE
from fuzzylang.geometry.membership import Hedge, MembershipFunction
from fuzzylang.geometry.shape_functions import pack_shape_function
from fuzzylang.operators import T_NORMS, Norm
from fuzzylang.scalar_math import select_max, select_min

_TINY_WEIGHT = 1e-20
_LOG_NORMS: dict[Norm, Norm] = {
    select_min: select_min,
    select_max: select_max,
    operators.product: operators.add,
    operators.hamacher_product: underflow.log_hamacher_product,
}


class LogStrengthCompiler(StrengthCompiler):
    """Emits the logarithms of degrees and firing strengths."""

    def encode_number(self, degree: float) -> float:
        return scalar_math.log(degree)

    def encode_register(self, degree: int) -> int:
        return self.builder.emit_call(scalar_math.log, degree)

    def encode_norm(self, norm: Norm) -> Norm:
        if norm in _LOG_NORMS:
            return _LOG_NORMS[norm]
        is_t_norm = norm in T_NORMS.values()
        return (underflow.make_log_t_norm if is_t_norm else underflow.make_log_s_norm)(norm)

    def emit_shape(self, leaf: ir.Membership, function: MembershipFunction) -> int:
        degree = super().emit_shape(leaf, function)
        if function.shape.log_membership is None:
            return self.encode_register(degree)
        logarithm = self.emit_shape_call(pack_shape_function(function.shape, True), leaf)
        return self.builder.emit_call(underflow.select_log_membership, degree, logarithm)

    def emit_log_complement(self, complement: Norm, power: float, logarithm: int) -> int:
        builder, degree = self.builder, super().emit_log_complement(complement, power, logarithm)
        if complement is operators.complement_of_log:
            return self.encode_register(degree)
        # For large log-odds z, 1 - μ^power tends to power * exp(-z).
        shifted = builder.emit_scalar_call(operators.subtract, logarithm, math.log(power))
        asymptote = builder.emit_call(operators.negate, shifted)
        return builder.emit_call(underflow.select_log_membership, degree, asymptote)

    def emit_hedge(self, function: Norm, degree: int, amount: float) -> int:
        emit_scalar, emit_call = self.builder.emit_scalar_call, self.builder.emit_call
        if function is operators.product:
            return emit_scalar(operators.add, degree, scalar_math.log(amount))
        if function is scalar_math.pow:
            return emit_scalar(operators.product, degree, amount)
        # Near 0, any other hedge is a constant times a power of the degree.
        raised = emit_call(scalar_math.exp, emit_scalar(select_max, degree, NEGLIGIBLE_LOG_DEGREE))
        hedged = self.encode_register(emit_scalar(function, raised, amount))
        shifted = emit_scalar(operators.add, degree, -NEGLIGIBLE_LOG_DEGREE)
        deficit, power = emit_scalar(select_min, shifted, 0.0), _compute_power(function, amount)
        return self.builder.emit_sum([(hedged, 1.0), (deficit, power)])


def _compute_power(hedge: Norm, amount: float) -> float:
    """Return the p for which the hedge of a small degree d is proportional to d^p."""
    if hedge is scalar_math.pow:
        return amount
    small = math.exp(NEGLIGIBLE_LOG_DEGREE)
    return round(math.log(hedge(small * math.e, amount) / hedge(small, amount)), 9)


class _UnderflowRisk(NamedTuple):
    """The memberships that can underflow, and the powers of them that a strength can be."""

    memberships: list[int]
    min_power: float
    max_power: float


class UnderflowHandler:
    """Adds guarded instructions that evaluate an output again where its strengths underflow."""

    def __init__(self, strengths: StrengthCompiler) -> None:
        self._strengths, self._context = strengths, strengths.context
        self._risks: dict[int, _UnderflowRisk] = {}

    def analyze_output(self, output: ir.Output, can_area_underflow: bool) -> None:
        """Find how the strengths of `output` can underflow. Earlier stages must come first."""
        memberships: list[int] = []
        for leaf in output.leaves:
            if isinstance(leaf, ir.Concluded):
                memberships += self._risks[leaf.variable].memberships
            elif isinstance(leaf, ir.Membership):
                system = self._context.system
                is_shape = isinstance(system.get_term(leaf), ir.ShapeTerm)
                memberships += (
                    bound.emit_unhedged(leaf)[0]
                    for bound in self._strengths.get_bounds(output)
                    if is_shape and bound.get_leaf_function(system, leaf).shape.log_membership
                )

        def has_tiny_weight(system: ir.System) -> bool:
            return any(0 < r.weight < _TINY_WEIGHT for r in system.get_output(output.index).rules)

        if can_area_underflow or self._context.assume_constant(has_tiny_weight):
            # A membership that is always 0 sends every row with a tiny total to the log domain.
            memberships.append(self._context.builder.emit_constant(0.0))
        powers = [self._compute_powers(rule.premise) for rule in output.rules if memberships]
        self._risks[output.index] = _UnderflowRisk(
            list(dict.fromkeys(memberships)),
            min((low for low, _ in powers), default=1.0),
            max((high for _, high in powers), default=1.0),
        )

    def emit_with_fallback(
        self,
        output: ir.Output,
        registers: Sequence[int],
        emit_again: Callable[..., Sequence[int]],
        is_lower_reference: bool = False,
    ) -> list[int]:
        """Return `registers`, replaced in the rows where the last one, a total weight, underflows.

        `emit_again` computes the replacements from each rule's strength over the greatest: a list,
        or for type-2 the lower and the upper one. The greatest is an upper strength unless
        `is_lower_reference`.
        """
        builder, total_weight = self._context.builder, registers[-1]
        memberships, min_power, max_power = self._risks[output.index]
        if not memberships:
            return list(registers)
        has_underflow = builder.emit_record(
            underflow.detect_underflow,
            lambda out: underflow.UnderflowCheck(
                out, out + 1, total_weight, max(min_power, 0.1), memberships, 0.9 / max_power
            ),
            (total_weight, *memberships),
            write_count=2,
        )
        with builder.guard_by(has_underflow + 1):
            bounds = LogStrengthCompiler(self._context).get_bounds(output)
            logarithms = [list(map(bound.emit_strength, output.rules)) for bound in bounds]
            greatest = builder.emit_reduction(
                select_max, logarithms[0 if is_lower_reference else -1]
            )
            normalize = (
                underflow.normalize_interval_strength
                if is_lower_reference
                else underflow.normalize_log_strength
            )
            replacements = emit_again(
                *([builder.emit_call(normalize, x, greatest) for x in xs] for xs in logarithms)
            )
        kernel, record_class = underflow.select_log_domain_result, underflow.LogDomainSelection
        return [
            builder.emit_shared(kernel, record_class, (has_underflow, *pair))
            for pair in zip(registers, replacements, strict=True)
        ]

    def _compute_powers(self, node: ir.Premise) -> tuple[float, float]:
        """Return the lowest and highest power of a small membership that a premise can be."""
        match node:
            case ir.Conjunction() | ir.Disjunction():
                lows, highs = zip(*map(self._compute_powers, node.operands), strict=True)
                return min(lows), sum(highs)
            case ir.Membership():
                return _scale_powers((1.0, 1.0), node.hedges)
            case ir.Concluded():
                return _scale_powers(self._risks[node.variable][1:], node.hedges)
            case ir.Hedged(hedge, operand):
                return _scale_powers(self._compute_powers(operand), [hedge])
            case ir.IfMissing():
                return self._compute_powers(node.operand)
            case ir.Comparison() | ir.IsMissing() | ir.Otherwise() | ir.Always():
                return 1.0, 1.0


def _scale_powers(powers: tuple[float, float], hedges: Iterable[Hedge]) -> tuple[float, float]:
    low, high = powers
    for hedge in hedges:
        power = _compute_power(hedge.function, hedge.amount) or 1.0
        low, high = low * min(power, 1.0), high * max(power, 1.0)
    return low, high
