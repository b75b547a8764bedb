"""The firing strength that a conclusion requires, and bounds on the results that it leads to."""

from collections.abc import Collection
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.analysis.domains import VariableSpace
from fuzzylang.analysis.intervals import UNBOUNDED, Box, Interval, compute_hull
from fuzzylang.defuzzifiers import (
    LARGEST_OF_MAXIMA,
    MEAN_OF_MAXIMA,
    SMALLEST_OF_MAXIMA,
    Position,
    Weight,
)
from fuzzylang.geometry.float_search import bisect_boundary, next_float_down
from fuzzylang.geometry.fuzzy_set import (
    AxisTransform,
    compute_membership,
    compute_peak_center,
    compute_peak_interval,
    get_fuzzy_set,
)
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.operators import T_NORMS
from fuzzylang.scalar_math import clip
from fuzzylang.shapes import SHAPES

UNDERFLOW_LEVEL = 1e-300
"""Slightly above the smallest strength that gives a result without the engine's logarithms."""


class ConclusionBounds(NamedTuple):
    """The effect of one conclusion under its output's defuzzifier."""

    max_membership: float
    """The largest membership that the defuzzifier uses; 0 if it ignores the conclusion."""
    values: Interval
    """The results that the conclusion alone can give."""
    center: float

    def compute_level(self, implication: str, min_level: float) -> float:
        """Return the strength above which a rule gives the output a result."""
        norm, membership = T_NORMS[implication], self.max_membership
        if not membership > UNDERFLOW_LEVEL:
            return 1.0
        if membership > 1e-100 and norm(1e-30, membership) > 0:
            return min_level
        return bisect_boundary(lambda w: norm(w, membership) > UNDERFLOW_LEVEL, 0.0, 1.0)


def compute_conclusion_bounds(
    conclusion: ir.Conclusion, output: ir.Output, space: VariableSpace, box: Box
) -> ConclusionBounds:
    """Return the bounds of a conclusion, with the variables that a formula reads in `box`."""
    if isinstance(conclusion, ir.SetConclusion):
        bounds = compute_set_bounds(conclusion.function, output)
        if conclusion.lower and output.defuzzifier.is_crisp:
            ends = compute_peak_interval(conclusion.lower, conclusion.function, output.range)
            return bounds._replace(values=Interval(*ends), center=sum(ends) / 2)
        return bounds
    if output.defuzzifier.reads_aggregate:
        singleton = MembershipFunction(
            SHAPES["singleton"], (conclusion.expression.compute_value(),)
        )
        return compute_set_bounds(singleton, output)
    intervals = [Interval(*space.compute_bounds(end, box)) for end in conclusion.expressions]
    low, high = compute_hull(intervals).bounds
    return ConclusionBounds(1.0, Interval(low, high), low / 2 + high / 2)


def compute_set_bounds(function: MembershipFunction, output: ir.Output) -> ConclusionBounds:
    """Return the bounds of a conclusion that is a fuzzy set."""
    defuzzifier, center = output.defuzzifier, compute_peak_center(function, output.range)
    if defuzzifier.is_crisp:
        height = function.height if defuzzifier.weight is Weight.HEIGHT else 1.0
        return ConclusionBounds(height, Interval(center, center), center)
    if defuzzifier.position is Position.INVERSE:
        knots = function.shape.compute_knots(function.parameters)
        ends = UNBOUNDED if function.shape.has_unbounded_support else (knots[0], knots[-1])
        return ConclusionBounds(1.0, Interval(*ends), center)
    assert output.range is not None
    if output.samples:
        (low, high), step_count = output.range, output.samples - 1
        samples = [*(low + i * (high - low) / step_count for i in range(step_count)), high]
        support = {y: degree for y in samples if (degree := compute_membership(function, y))}
        values = Interval(min(support, default=center), max(support, default=center))
        return ConclusionBounds(max(support.values(), default=0.0), values, center)

    transform = AxisTransform.from_range(*output.range)
    fuzzy_set, uses_area = get_fuzzy_set(function, transform), defuzzifier.weight is Weight.AREA
    segments = [ends for ends in fuzzy_set.segment_endpoints if ends[0] < ends[1] or not uses_area]
    if not segments:
        return ConclusionBounds(0.0, Interval(center, center), center)
    peak = max(max(left, right) for _, _, left, right in segments)
    start, stop = segments[0][0], max(segment[1] for segment in segments)
    low, high = (transform.origin + transform.unit * x for x in (start, stop))
    if not uses_area:
        # Only the smallest or largest of the maxima approaches an end whose membership is 0.
        low_closed = defuzzifier not in (MEAN_OF_MAXIMA, LARGEST_OF_MAXIMA)
        high_closed = defuzzifier not in (MEAN_OF_MAXIMA, SMALLEST_OF_MAXIMA)
        low_closed |= fuzzy_set.compute_membership(start) > 0
        high_closed |= fuzzy_set.compute_membership(stop) > 0
        return ConclusionBounds(peak, Interval(low, high, low_closed, high_closed), center)
    # A peak that is a single point has no area of its own.
    inside = (x for a, b, _, _ in segments for x in (a + 1e-6 * (b - a), b - 1e-6 * (b - a)))
    if all(fuzzy_set.compute_membership(x) != peak for x in inside):
        peak = next_float_down(peak)
    if defuzzifier.reads_aggregate:
        return ConclusionBounds(peak, Interval(low, high, False, False), center)
    area, moment = fuzzy_set.area_moment.area, fuzzy_set.area_moment.moment
    centroid = transform.origin + transform.unit * (moment / (area or 1))
    return ConclusionBounds(peak, Interval(centroid, centroid), centroid)


def compute_output_bounds(
    conclusions: Collection[ConclusionBounds], output: ir.Output
) -> Interval | None:
    """Return proved bounds on the result, from the conclusion of each rule that can fire."""
    if not conclusions:
        return None
    if output.defuzzifier.is_normalized:
        bounds = compute_hull({conclusion.values for conclusion in conclusions})
    else:
        lows, highs = zip(*(conclusion.values.bounds for conclusion in conclusions), strict=True)
        bounds = Interval(sum(min(x, 0.0) for x in lows), sum(max(x, 0.0) for x in highs))
    if output.outside == "clamp" and output.range:
        low, high = output.range
        if bounds.low < low or bounds.high > high:
            return Interval(clip(bounds.low, low, high), clip(bounds.high, low, high))
    return bounds
