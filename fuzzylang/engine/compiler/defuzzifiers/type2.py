"""The defuzzifiers of interval type-2 outputs."""

import functools
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzzylang import ir, operators
from fuzzylang.defuzzifiers import TypeReduction
from fuzzylang.engine.compiler.aggregated_sets import build_aggregated_set
from fuzzylang.engine.compiler.context import CompilationContext, ParameterValues
from fuzzylang.engine.compiler.defuzzifiers.base import DefuzzifierCompiler, RuleActivations
from fuzzylang.engine.compiler.defuzzifiers.crisp import to_affine_form
from fuzzylang.engine.compiler.defuzzifiers.sets import SampledCompiler, SetCompiler
from fuzzylang.engine.kernels import centroid_interval, interval_average
from fuzzylang.engine.kernels.aggregated_set import PART_SIZE, RuleActivation
from fuzzylang.engine.kernels.elementwise import weigh_value
from fuzzylang.engine.kernels.karnik_mendel import WEIGHT_STRIDE
from fuzzylang.engine.kernels.sampled_defuzzifiers import SampledOperation
from fuzzylang.engine.program import Kernel
from fuzzylang.geometry.closed_form_segments import get_closed_form_segments
from fuzzylang.geometry.fuzzy_set import AxisTransform, compute_peak_interval
from fuzzylang.ir.expressions import AffineForm
from fuzzylang.scalar_math import divide


class IntervalResult(NamedTuple):
    """The registers of a type-reduced interval."""

    low: int
    high: int
    total_weight: int
    """It is 0 where no rule fires."""
    reference_weight: int
    """The total weight of the bound whose underflow would change the interval."""


class IntervalCompiler(DefuzzifierCompiler):
    """The base class. It reduces the lower and upper strengths of the rules to an interval."""

    @abstractmethod
    def emit_interval(self, lower: RuleActivations, upper: RuleActivations) -> IntervalResult:
        """Return the type-reduced interval, on the axis of `origin` and `unit`."""

    def emit_registers(self, bounds: Sequence[RuleActivations]) -> Sequence[int]:
        return self.emit_interval(*bounds)

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        interval = self.emit_interval(activations, activations)
        return self.builder.emit_mean(interval.low, interval.high), interval.total_weight

    @property
    def is_lower_reference(self) -> bool:
        output = self.output
        return (
            output.type_reduction is TypeReduction.KARNIK_MENDEL
            and output.defuzzifier.is_normalized
        )


class IntervalAverageCompiler(IntervalCompiler):
    """`center-average` and `weighted-sum`, of conclusions that are intervals of numbers."""

    def __init__(self, context: CompilationContext, output: ir.Output) -> None:
        super().__init__(context, output)
        self._forms = [[self._to_affine(c, side) for c in self.conclusions] for side in (0, 1)]
        forms = [*self._forms[0], *self._forms[1]]
        constants = [form.constant for form in forms if form and not form.coefficients]
        self._is_constant = len(constants) == len(forms)
        if output.defuzzifier.is_normalized and self._is_constant:
            self.origin = AxisTransform.from_range(min(constants), max(constants)).origin

    def supports_grid(self, rule: int) -> bool:
        return all(forms[self.conclusion_indices[rule]] is not None for forms in self._forms)

    def emit_interval(self, lower: RuleActivations, upper: RuleActivations) -> IntervalResult:
        builder, is_normalized = self.builder, self.output.defuzzifier.is_normalized
        left, right = self._emit_positions(upper)
        total_weight = self.emit_total_strength(upper)
        if self.output.type_reduction is TypeReduction.NIE_TAN:
            weights = list(map(builder.emit_mean, lower.strengths, upper.strengths, strict=True))
            products = zip(weights, map(builder.emit_mean, left, right, strict=True), strict=True)
            value = builder.emit_sum((builder.emit_call(weigh_value, *p), 1.0) for p in products)
            if is_normalized:
                value = builder.emit_call(
                    divide, value, builder.emit_sum((w, 1.0) for w in weights)
                )
            return IntervalResult(value, value, total_weight, total_weight)
        if not is_normalized:
            low = self._emit_sum_extreme(lower, upper, left, operators.select_min_or_nan)
            high = self._emit_sum_extreme(lower, upper, right, operators.select_max_or_nan)
            return IntervalResult(low, high, total_weight, total_weight)
        low = self._emit_average_extreme(lower, upper, left, 0)
        high = self._emit_average_extreme(lower, upper, right, 1)
        return IntervalResult(low, high, total_weight, self.emit_total_strength(lower))

    def _emit_sum_extreme(
        self,
        lower: RuleActivations,
        upper: RuleActivations,
        positions: Sequence[int],
        select: operators.Norm,
    ) -> int:
        emit_call = self.builder.emit_call
        return self.builder.emit_sum(
            (emit_call(select, emit_call(weigh_value, a, y), emit_call(weigh_value, b, y)), 1.0)
            for a, b, y in zip(lower.strengths, upper.strengths, positions, strict=True)
        )

    def _emit_average_extreme(
        self, lower: RuleActivations, upper: RuleActivations, positions: Sequence[int], side: int
    ) -> int:
        """Emit the left end for `side` 0, or the right end."""
        builder, sign = self.builder, 1.0 - 2.0 * side
        triples = list(zip(positions, lower.strengths, upper.strengths, strict=True))
        if self._is_constant and not upper.grids:
            kernel = interval_average.find_sorted_extreme
            constants = [form.constant - self.origin for form in self._forms[side] if form]
            moment = self.emit_total(lower, constants)
            keys = (sign * constants[self.conclusion_indices[rule]] for _, rule in upper.rules)
            triples = [triple for _, triple in sorted(zip(keys, triples, strict=True))]
        else:
            kernel = interval_average.find_average_extreme
            moment = builder.emit_sum(
                (builder.emit_call(weigh_value, a, y), 1.0) for y, a, _ in triples
            )
        # Rules at one position switch together.
        groups: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for position, a, b in triples:
            groups[position].append((a, b))
        rules = [
            interval_average.WeightedPosition(
                builder.emit_sum((a, 1.0) for a, _ in pairs),
                builder.emit_sum((b, 1.0) for _, b in pairs),
                position,
            )
            for position, pairs in groups.items()
        ]
        totals = self.emit_total_strength(lower), moment
        return builder.emit_record(
            kernel,
            lambda out: interval_average.AverageExtreme(
                out, out + 1, out + 2, out + 3, out + 4, *totals, sign, rules
            ),
            (*totals, *(r for rule in rules for r in (rule.lower, rule.upper, rule.position))),
            write_count=5,
        )

    def _emit_positions(self, activations: RuleActivations) -> tuple[list[int], list[int]]:
        """Emit the left and the right end of the conclusion of each of `activations.strengths`."""
        builder = self.builder
        if self._forms[0] == self._forms[1] and all(self._forms[0]):
            positions = self._emit_ends(activations, 0)
            return positions, positions
        first, second = self._emit_ends(activations, 0), self._emit_ends(activations, 1)
        if self._is_constant:
            return first, second
        left, right = (
            [
                a if a == b else builder.emit_call(select, a, b)
                for a, b in zip(first, second, strict=True)
            ]
            for select in (operators.select_min_or_nan, operators.select_max_or_nan)
        )
        return left, right

    def _emit_ends(self, activations: RuleActivations, side: int) -> list[int]:
        builder, values = self.builder, self.context.values
        emit_end = functools.cache(functools.partial(self._emit_end, side))
        ends = [emit_end(self.conclusion_indices[rule]) for _, rule in activations.rules]
        forms = [self._forms[side][i] or AffineForm(0.0, {}) for i in self.conclusion_indices]
        for grid in activations.grids:
            columns = [grid.emit_lookup(builder, [form.constant - self.origin for form in forms])]
            for x in dict.fromkeys(x for rule in grid.rules for x in forms[rule].coefficients):
                slopes = grid.emit_lookup(builder, [f.coefficients.get(x, 0.0) for f in forms])
                columns.append([builder.emit_call(operators.product, a, values[x]) for a in slopes])
            ends += [builder.emit_sum((r, 1.0) for r in row) for row in zip(*columns, strict=True)]
        return ends

    def _emit_end(self, side: int, index: int) -> int:
        builder, conclusion = self.builder, self.conclusions[index]
        if (form := self._forms[side][index]) is None:
            if isinstance(conclusion, ir.FormulaConclusion):
                return self.context.emit_expression(conclusion.expressions[-side])
            return self.emit_bound_factor(index, lambda new: self._compute_peaks(new)[side])
        if not form.coefficients:
            return builder.emit_constant(form.constant - self.origin)
        summands = [(self.context.values[x], slope) for x, slope in form.coefficients.items()]
        return builder.emit_sum([*summands, (builder.emit_constant(1.0), form.constant)])

    def _compute_peaks(self, conclusion: ir.Conclusion) -> tuple[float, float]:
        assert isinstance(conclusion, ir.SetConclusion)
        upper = conclusion.function
        return compute_peak_interval(conclusion.lower or upper, upper, self.output.range)

    def _to_affine(self, conclusion: ir.Conclusion, side: int) -> AffineForm | None:
        if self.context.is_parametric:
            return None
        if isinstance(conclusion, ir.SetConclusion):
            return AffineForm(self._compute_peaks(conclusion)[side], {})
        return to_affine_form(self.context, conclusion.expressions[-side])


class IntervalSetCompiler(IntervalCompiler):
    """`centroid`, from the type-1 compilers of the lower and the upper aggregated set."""

    def __init__(
        self, context: CompilationContext, output: ir.Output, bound_class: type[SetCompiler]
    ) -> None:
        super().__init__(context, output)
        self._lower = bound_class(context, output, is_lower=True)
        self._upper = bound_class(context, output)
        self.origin, self.unit = self._upper.origin, self._upper.unit

    def get_underflow_exponent(self) -> float | None:
        exponent = self._upper.get_underflow_exponent()
        return exponent and self._lower.get_underflow_exponent()

    def can_area_underflow(self) -> bool:
        return self._upper.can_area_underflow()

    @property
    def is_lower_reference(self) -> bool:
        # With a threshold, the support of an implied set depends on the strength itself.
        has_threshold = not self._upper.implications.isdisjoint(operators.THRESHOLD_T_NORMS)
        return super().is_lower_reference and not has_threshold

    def emit_interval(self, lower: RuleActivations, upper: RuleActivations) -> IntervalResult:
        if self.output.type_reduction is TypeReduction.NIE_TAN:
            return self._emit_mean_centroid(lower, upper)
        activations = (
            self._lower.emit_distinct_activations(lower),
            self._upper.emit_distinct_activations(upper),
        )
        kernel: Kernel
        if self.output.samples:
            kernel, make_record = centroid_interval.compute_sampled_interval, self._make_sampled
        else:
            kernel, make_record = centroid_interval.compute_centroid_interval, self._make_exact
        out = self.context.emit_bound_record(
            kernel,
            functools.partial(make_record, *activations),
            (r for items in activations for item in items for r in (item.strength, item.set)),
            write_count=4,
        )
        return IntervalResult(out, out + 1, out + 2, out + 2 + self.is_lower_reference)

    def _emit_mean_centroid(self, lower: RuleActivations, upper: RuleActivations) -> IntervalResult:
        builder, results = (
            self.builder,
            (self._lower.emit_result(lower), self._upper.emit_result(upper)),
        )
        moments = [builder.emit_call(weigh_value, area, value) for value, area in results]
        value, total_weight = self.emit_quotient(
            builder.emit_sum((moment, 1.0) for moment in moments),
            builder.emit_sum((area, 1.0) for _, area in results),
        )
        return IntervalResult(value, value, total_weight, total_weight)

    def _make_sampled(
        self,
        lower: list[RuleActivation],
        upper: list[RuleActivation],
        out: int,
        values: ParameterValues,
    ) -> object:
        def build_bound(compiler: SetCompiler, items: list[RuleActivation]) -> SampledOperation:
            assert isinstance(compiler, SampledCompiler)
            tables = compiler.build_tables(compiler.get_implied_sets(values.system))
            return SampledOperation(out, out, items, *tables)

        bounds = build_bound(self._lower, lower), build_bound(self._upper, upper)
        self.builder.reserve_scratch(WEIGHT_STRIDE * len(bounds[0].points))
        return centroid_interval.SampledInterval(out, *bounds)

    def _make_exact(
        self,
        lower: list[RuleActivation],
        upper: list[RuleActivation],
        out: int,
        values: ParameterValues,
    ) -> object:
        bounds, end = [], 0
        for compiler, activations in (self._lower, lower), (self._upper, upper):
            sets = compiler.get_implied_sets(values.system)
            aggregate, size = build_aggregated_set(
                sets, self.output.aggregation, len(activations), False, keeps_tails=True
            )
            # The two sets share the memory of their activations, and have their own parts.
            offset, length = max(end, aggregate.parts_offset), size - aggregate.parts_offset
            aggregate = replace(aggregate, parts_offset=offset)
            if aggregate.first_step == 0:
                segments = [f for term, _ in sets for f in get_closed_form_segments(term)]
                aggregate = replace(aggregate, segments=segments)
            bounds.append(centroid_interval.BoundingSet(activations, aggregate, offset + length))
            end = offset + length + length // PART_SIZE
        self.builder.reserve_scratch(end)
        low, high, *_ = self._upper.transform
        max_height = float(len(upper)) if self.output.aggregation == "sum" else 1.0
        return centroid_interval.CentroidInterval(out, bounds[0], bounds[1], low, high, max_height)
