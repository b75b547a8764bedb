"""The defuzzifiers whose conclusions are fuzzy sets."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from fuzzylang import defuzzifiers, ir, operators
from fuzzylang.defuzzifiers import Position, Weight
from fuzzylang.engine.compiler import alpha_cuts, level_bands
from fuzzylang.engine.compiler.aggregated_sets import ImpliedSet, build_aggregated_set
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.compiler.defuzzifiers.base import (
    DefuzzifierCompiler,
    RuleActivations,
    to_membership_function,
)
from fuzzylang.engine.kernels import area_defuzzifiers, maxima, sampled_defuzzifiers, tsukamoto
from fuzzylang.engine.kernels.aggregated_set import AggregatedSet, RuleActivation
from fuzzylang.engine.kernels.elementwise import weigh_value
from fuzzylang.engine.program import Kernel
from fuzzylang.geometry.fuzzy_set import AxisTransform, FuzzySet, get_fuzzy_set
from fuzzylang.geometry.sampling import compute_sample_points, sample_membership


class AggregateKernels(NamedTuple):
    """The arithmetic of a defuzzifier that reads the aggregated set."""

    exact: Callable[..., Any]
    """By area: a kernel of a `DefuzzifyOperation`. By height: a choice among the maxima."""
    sampled: Callable[..., float]
    """The result from the heights at evenly spaced points, for the `samples` option."""


AGGREGATE_KERNELS = {
    defuzzifiers.CENTROID: AggregateKernels(
        area_defuzzifiers.compute_centroid, sampled_defuzzifiers.compute_sampled_centroid
    ),
    defuzzifiers.BISECTOR: AggregateKernels(
        area_defuzzifiers.compute_bisector, sampled_defuzzifiers.compute_sampled_bisector
    ),
    defuzzifiers.MEAN_OF_MAXIMA: AggregateKernels(
        maxima.get_mean_maximum, sampled_defuzzifiers.compute_sampled_mom
    ),
    defuzzifiers.SMALLEST_OF_MAXIMA: AggregateKernels(
        maxima.get_smallest_maximum, sampled_defuzzifiers.compute_sampled_som
    ),
    defuzzifiers.LARGEST_OF_MAXIMA: AggregateKernels(
        maxima.get_largest_maximum, sampled_defuzzifiers.compute_sampled_lom
    ),
}


class SetCompiler(DefuzzifierCompiler):
    """The base class. The sets are on an axis where the output's range has a width near 1."""

    def __init__(
        self, context: CompilationContext, output: ir.Output, *, is_lower: bool = False
    ) -> None:
        """With `is_lower`, the sets are the lower memberships of type-2 conclusions."""
        super().__init__(context, output)
        self._is_lower = is_lower
        self.transform = AxisTransform.from_range(*output.range or (0.0, 1.0))
        self.origin, self.unit = self.transform.origin, self.transform.unit
        self.implications = {conclusion.implication for conclusion in self.conclusions}
        # Records and assumptions ask for the sets of the same system in turn.
        self.get_implied_sets = functools.lru_cache(maxsize=1)(self._build_implied_sets)

    def get_underflow_exponent(self) -> float | None:
        if self.implications & {"min", "hamacher"} and self.assume_any(self._has_deep_tail):
            return None
        return 0.4 if self.can_area_underflow() else 0.5

    def can_area_underflow(self) -> bool:
        # The implied set is narrow as well as low, so its area is as small as strength³.
        return not self.implications.isdisjoint({"bounded", "nilpotent"})

    def assume_any(self, predicate: Callable[[FuzzySet], bool]) -> bool:
        """Return whether any set satisfies `predicate`, which the program then relies on."""
        return self.context.assume_constant(
            lambda system: any(predicate(term) for term, _ in self.get_implied_sets(system))
        )

    def get_fuzzy_set(self, conclusion: ir.Conclusion) -> FuzzySet:
        return get_fuzzy_set(to_membership_function(conclusion, self._is_lower), self.transform)

    def emit_operation(
        self,
        kernel: Kernel,
        record_class: type,
        activations: list[RuleActivation],
        build_tables: Callable[[tuple[ImpliedSet, ...]], Sequence[Any]],
    ) -> tuple[int, int]:
        """Emit `record_class(value, total_weight, activations, *build_tables(sets))`."""
        out = self.context.emit_bound_record(
            kernel,
            lambda out, values: record_class(
                out, out + 1, activations, *build_tables(self.get_implied_sets(values.system))
            ),
            (register for item in activations for register in (item.strength, item.set)),
            write_count=2,
        )
        return out, out + 1

    def emit_distinct_activations(self, activations: RuleActivations) -> list[RuleActivation]:
        """As `emit_activation_records`. Under max, only the strongest rule of each set counts."""
        if self.output.aggregation == "max" and len(activations.strengths) > len(self.conclusions):
            return [
                RuleActivation(strength, self.builder.emit_constant(float(index)))
                for index, strength in enumerate(self.emit_max_strengths(activations))
            ]
        return self.emit_activation_records(activations)

    def build_aggregated_set(
        self, sets: tuple[ImpliedSet, ...], aggregation: str, activation_count: int
    ) -> AggregatedSet:
        finds_maxima = self.output.defuzzifier.weight is Weight.HEIGHT
        tables, scratch_size = build_aggregated_set(
            sets, aggregation, activation_count, finds_maxima
        )
        self.builder.reserve_scratch(scratch_size)
        return tables

    def _build_implied_sets(self, system: ir.System) -> tuple[ImpliedSet, ...]:
        return tuple((self.get_fuzzy_set(c), c.implication) for c in self.get_conclusions(system))

    def _has_deep_tail(self, term: FuzzySet) -> bool:
        """Return whether the extent of the clipped set depends on an underflowed strength."""
        ends = self.transform.low, self.transform.high
        return term.shape.has_unbounded_support and min(map(term.compute_membership, ends)) < 1e-100


class AggregateCompiler(SetCompiler):
    """The exact result of a defuzzifier that reads the aggregated set."""

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        if plan := self._alpha_cut_plan:
            strengths = self.emit_max_strengths(activations)
            return self.emit_quotient(
                *alpha_cuts.emit_alpha_cut_centroid(self.builder, plan, strengths)
            )
        aggregation, kernel = (
            self.output.aggregation,
            AGGREGATE_KERNELS[self.output.defuzzifier].exact,
        )
        if self.output.defuzzifier.weight is Weight.HEIGHT:
            search = maxima.find_segment_maxima if aggregation == "max" else maxima.search_maxima
            kernel = maxima.make_maxima_kernel(search, kernel)
        count = len(self.conclusions if aggregation == "max" else self.output.rules)
        return self.emit_operation(
            kernel,
            area_defuzzifiers.DefuzzifyOperation,
            self.emit_distinct_activations(activations),
            lambda sets: [self.build_aggregated_set(sets, aggregation, count)],
        )

    @functools.cached_property
    def _alpha_cut_plan(self) -> alpha_cuts.AlphaCutPlan | None:
        """The fastest method, for a min-max centroid. Its instructions depend on the parameters."""
        operators_used = self.output.defuzzifier, self.output.aggregation, self.implications
        if operators_used != (defuzzifiers.CENTROID, "max", {"min"}) or self.context.is_parametric:
            return None
        sets = tuple(term for term, _ in self.get_implied_sets(self.context.system))
        return alpha_cuts.plan_alpha_cuts(sets, self.context.max_error_amplification)


class PerRuleCompiler(SetCompiler):
    """Σ area * centroid / Σ area, over the implied sets one by one."""

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        if self.implications == {"product"}:
            moment = self._emit_scaled_total(activations, lambda term: term.area_moment.moment)
            area = self._emit_scaled_total(activations, lambda term: term.area_moment.area)
            return self.emit_quotient(moment, area)
        if self.implications != {"min"} or self.assume_any(lambda term: term.is_narrow):
            integrate = area_defuzzifiers.integrate_implied_set
        elif self.assume_any(lambda term: not level_bands.has_few_levels(term)):
            integrate = area_defuzzifiers.integrate_clipped_set
        else:
            integrate = area_defuzzifiers.integrate_clipped_bands

        def build_record(term: FuzzySet, implication: str) -> area_defuzzifiers.SingleSetRecord:
            record = area_defuzzifiers.SingleSetRecord(
                term.area_moment.moment / (term.area_moment.area or 1),
                self.output.defuzzifier.position is Position.CENTROID,
            )
            if integrate is area_defuzzifiers.integrate_clipped_bands:
                record.bands = level_bands.build_level_bands(term)
            elif integrate is area_defuzzifiers.integrate_clipped_set:
                record.segments = term.segments
            else:
                record.aggregates = [self.build_aggregated_set(((term, implication),), "max", 1)]
            return record

        return self.emit_operation(
            area_defuzzifiers.make_per_rule_kernel(integrate),
            area_defuzzifiers.PerRuleOperation,
            self.emit_activation_records(activations),
            lambda sets: [[build_record(*implied) for implied in sets]],
        )

    def _emit_scaled_total(
        self, activations: RuleActivations, measure: Callable[[FuzzySet], float]
    ) -> int:
        """Emit Σ strength * measure(set)."""
        builder = self.builder
        if not self.context.is_parametric:
            sets = self.get_implied_sets(self.context.system)
            return self.emit_total(activations, [measure(term) for term, _ in sets])
        factors = [
            self.emit_bound_factor(
                index, lambda conclusion: measure(self.get_fuzzy_set(conclusion))
            )
            for index in range(len(self.conclusions))
        ]
        return builder.emit_sum(
            (
                builder.emit_call(
                    operators.product, strength, factors[self.conclusion_indices[rule]]
                ),
                1.0,
            )
            for strength, rule in activations.rules
        )


class SampledCompiler(SetCompiler):
    """A defuzzifier that reads the aggregated set at `samples` evenly spaced points."""

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        assert self.output.samples
        self.builder.reserve_scratch(self.output.samples)
        return self.emit_operation(
            sampled_defuzzifiers.make_sampled_kernel(
                AGGREGATE_KERNELS[self.output.defuzzifier].sampled
            ),
            sampled_defuzzifiers.SampledOperation,
            self.emit_distinct_activations(activations),
            self.build_tables,
        )

    def build_tables(
        self, sets: tuple[ImpliedSet, ...]
    ) -> tuple[list[sampled_defuzzifiers.SampledSet], operators.Norm, list[float]]:
        """Return the fields of a `SampledOperation` that follow its activations."""
        assert self.output.samples and self.output.range
        points = compute_sample_points(self.output.range, self.output.samples)
        return (
            [_build_sampled_set(term, implication, points) for term, implication in sets],
            operators.AGGREGATIONS[self.output.aggregation],
            [(y - self.origin) / self.unit for y in points],
        )


def _build_sampled_set(
    term: FuzzySet, implication: str, points: list[float]
) -> sampled_defuzzifiers.SampledSet:
    heights = sample_membership(term.term, points)
    support = [index for index, height in enumerate(heights) if height] or [0]
    norm = operators.T_NORMS[implication]
    return sampled_defuzzifiers.SampledSet(norm, support[0], heights[support[0] : support[-1] + 1])


class TsukamotoCompiler(SetCompiler):
    """Σ w * term⁻¹(w) / Σ w, over the firing strengths w."""

    def get_underflow_exponent(self) -> float | None:
        return None if self.assume_any(lambda term: term.shape.has_unbounded_support) else 0.5

    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        @functools.lru_cache(maxsize=1)
        def build_terms(system: ir.System) -> list[tsukamoto.MonotoneTerm]:
            return [self._build_monotone_term(term) for term, _ in self.get_implied_sets(system)]

        def emit_summand(activation: RuleActivation) -> int:
            reads = activation.strength, activation.set
            position = self.context.emit_bound_record(
                tsukamoto.invert_terms,
                lambda out, new: tsukamoto.InverseOperation(out, *reads, build_terms(new.system)),
                reads,
            )
            return self.builder.emit_call(weigh_value, activation.strength, position)

        summands = [(emit_summand(item), 1.0) for item in self.emit_activation_records(activations)]
        moment = self.builder.emit_sum(summands)
        return self.emit_quotient(moment, self.emit_total_strength(activations))

    def _build_monotone_term(self, term: FuzzySet) -> tsukamoto.MonotoneTerm:
        knots, anchor = term.shape.compute_knots(term.parameters), term.curve.anchor
        low, high = min(self.transform.low, knots[0]), max(self.transform.high, knots[-1])
        if term.shape.has_unbounded_support:
            # The curve continues beyond a knot that is exactly at an end of the range.
            low, high = low - (low == knots[0]), high + (high == knots[-1])
        limits = term.compute_knot_limits(low, high)
        ends = [e for (a, _, y), (b, z, _) in pairwise(limits) if y != z for e in ((a, y), (b, z))]
        if not ends:
            jump = next((x for x, left, right in limits if left != right), knots[0]) - anchor
            return tsukamoto.MonotoneTerm(term.curve, jump, jump, 0.0, 1.0)
        (foot, min_degree), (top, max_degree) = sorted((ends[0], ends[-1]), key=lambda end: end[1])
        if term.shape.has_unbounded_support:
            min_degree = term.compute_membership(math.copysign(1e307, foot - top))
            max_degree = term.compute_membership(math.copysign(1e307, top - foot))
        return tsukamoto.MonotoneTerm(
            term.accurate_curve, foot - anchor, top - anchor, min_degree, max_degree
        )
