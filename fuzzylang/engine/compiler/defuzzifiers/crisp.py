"""The defuzzifiers whose conclusions are numbers, formulas or classes."""

import functools
from collections import defaultdict

from fuzzylang import ir, operators
from fuzzylang.defuzzifiers import Weight
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.compiler.defuzzifiers.base import (
    DefuzzifierCompiler,
    RuleActivations,
    to_membership_function,
)
from fuzzylang.engine.kernels import decisions
from fuzzylang.engine.kernels.elementwise import weigh_value
from fuzzylang.geometry.fuzzy_set import AxisTransform, compute_peak_center
from fuzzylang.ir.expressions import AffineForm

_ZERO_FORM = AffineForm(0.0, {})


def to_affine_form(context: CompilationContext, expression: ir.Expression) -> AffineForm | None:
    """Return the coefficients of a linear formula, unless expanding it cancels too many digits."""

    def has_large_offset(variable: int) -> bool:
        ends = context.system.variables[variable].range
        max_ratio = context.max_error_amplification / 10
        return ends is None or abs(ends[0]) > max_ratio * (ends[1] - ends[0])

    form = expression.to_affine()
    return None if form is None or any(map(has_large_offset, form.coefficients)) else form


class AverageCompiler(DefuzzifierCompiler):
    """Σ weight * position, divided by Σ weight if the defuzzifier is normalized."""

    def __init__(self, context: CompilationContext, output: ir.Output) -> None:
        super().__init__(context, output)
        self._aggregates = output.defuzzifier.weight is Weight.HEIGHT
        self._forms = [self._to_affine(conclusion) for conclusion in self.conclusions]
        constants = [form.constant for form in self._forms if form and not form.coefficients]
        if output.defuzzifier.is_normalized and len(constants) == len(self._forms) > 0:
            self.origin = AxisTransform.from_range(min(constants), max(constants)).origin

    def get_underflow_exponent(self) -> float | None:
        # An s-norm scales with its arguments only while they are small.
        return 0.5 if self._aggregates else 0.0

    def supports_grid(self, rule: int) -> bool:
        return self._forms[self.conclusion_indices[rule]] is not None and not self._aggregates

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        builder, forms = self.builder, [form or _ZERO_FORM for form in self._forms]
        if self._aggregates:
            activations = self._aggregate_by_position(activations)
        summands = [self.emit_total(activations, [form.constant - self.origin for form in forms])]
        for variable in dict.fromkeys(x for form in forms for x in form.coefficients):
            slope = self.emit_total(activations, [f.coefficients.get(variable, 0.0) for f in forms])
            x = self.context.values[variable]
            summands.append(builder.emit_call(operators.product, slope, x))
        emit_position = functools.cache(self._emit_position)
        for strength, rule in activations.rules:
            if self._forms[index := self.conclusion_indices[rule]] is None:
                summands.append(builder.emit_call(weigh_value, strength, emit_position(index)))
        moment = builder.emit_sum((register, 1.0) for register in summands)
        total_weight = self.emit_total_strength(activations)
        if self.output.defuzzifier.is_normalized:
            return self.emit_quotient(moment, total_weight)
        return moment, total_weight

    def _compute_position(self, conclusion: ir.Conclusion) -> float:
        return compute_peak_center(to_membership_function(conclusion), self.output.range)

    def _emit_position(self, index: int) -> int:
        if isinstance(conclusion := self.conclusions[index], ir.FormulaConclusion):
            return self.context.emit_expression(conclusion.expression)
        return self.emit_bound_factor(index, self._compute_position)

    def _to_affine(self, conclusion: ir.Conclusion) -> AffineForm | None:
        """Return the coefficients, if they can be folded into sums over all rules."""
        if self.context.is_parametric:
            return None
        if isinstance(conclusion, ir.SetConclusion):
            return AffineForm(self._compute_position(conclusion), {})
        return to_affine_form(self.context, conclusion.expression)

    def _aggregate_by_position(self, activations: RuleActivations) -> RuleActivations:
        """Return one rule for each position, with the aggregated height of the singletons there."""

        def group_conclusions(system: ir.System) -> list[int]:
            first: dict[float, int] = {}
            positions = map(self._compute_position, self.get_conclusions(system))
            return [first.setdefault(position, index) for index, position in enumerate(positions)]

        groups = self.context.assume_constant(group_conclusions)
        heights, rules = defaultdict(list), {}
        for strength, rule in activations.rules:
            conclusion = self.output.rules[rule].conclusion
            if (height := to_membership_function(conclusion).height) != 1:
                implication = operators.T_NORMS[conclusion.implication]
                strength = self.builder.emit_scalar_call(implication, strength, height)
            group = groups[self.conclusion_indices[rule]]
            heights[group].append(strength)
            rules[group] = rule
        norm = operators.AGGREGATIONS[self.output.aggregation]
        return RuleActivations(
            [(self.builder.emit_reduction(norm, heights[group]), rules[group]) for group in heights]
        )


class ClassCompiler(DefuzzifierCompiler):
    """The code of the class whose aggregated strength is highest."""

    def get_underflow_exponent(self) -> float | None:
        return 0.5

    def supports_grid(self, rule: int) -> bool:
        return self.output.aggregation == "max"

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        strengths: list[list[int]] = [[] for _ in self.output.codes]
        if activations.grids:
            pairs = list(zip(self.emit_max_strengths(activations), self.conclusions, strict=True))
        else:
            pairs = [(w, self.output.rules[rule].conclusion) for w, rule in activations.rules]
        for strength, conclusion in pairs:
            assert isinstance(conclusion, ir.SetConclusion)
            strengths[conclusion.term].append(strength)
        norm = operators.AGGREGATIONS[self.output.aggregation]
        classes = [
            decisions.ClassScore(self.builder.emit_reduction(norm, registers), code)
            for registers, code in zip(strengths, self.output.codes, strict=True)
            if registers
        ]
        out = self.builder.emit_record(
            decisions.select_class,
            lambda out: decisions.ClassSelection(out, out + 1, classes),
            (candidate.score for candidate in classes),
            write_count=2,
        )
        return out, out + 1
