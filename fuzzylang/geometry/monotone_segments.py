"""Monotone segments: the intervals on which a fuzzy set is smooth and monotone."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzylang.geometry.root_finding import (
    advance_root_search,
    compute_log_ratio,
    start_root_search,
)
from fuzzylang.geometry.shape_functions import ShapeFunction
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import (
    MIN_DIVISOR,
    TIE_TOLERANCE,
    accumulate,
    clip,
    interpolate_linear,
    select_max,
    select_min,
    sqrt,
)

SHORT_RULE = 4
"""The number of Gauss nodes that integrate from a point of a curve to the nearest table entry."""
_MAX_NEWTON_STEPS = 100


class AreaMoment(NamedTuple):
    area: float
    moment: float


@kernel_record
class HedgeRecord:
    function: Callable[[float, float], float]
    amount: float


@kernel_record
class Curve:
    """A hedged shape as a function of u = x - `anchor`, which keeps a narrow shape accurate."""

    anchor: float
    shape: ShapeFunction
    parameters: Sequence[float]
    hedges: Sequence[HedgeRecord]


def apply_curve_hedges(curve: Curve, degree: float) -> float:
    for hedge in curve.hedges:
        degree = hedge.function(degree, hedge.amount)
    return degree


def evaluate_curve(curve: Curve, u: float) -> float:
    return apply_curve_hedges(curve, curve.shape(u, curve.parameters))


@kernel_record
class QuadratureNode:
    """A point of a quadrature rule on [0, 1], and its weight in a coarser rule that checks it."""

    position: float
    weight: float
    coarse_weight: float


CurveFunction = Callable[[Curve, float], float]


@functools.cache
def make_unhedged_evaluator(shape: ShapeFunction) -> CurveFunction:
    """Return `evaluate_curve` for one shape. It has no indirect call, so its loops vectorise."""

    def evaluate_unhedged(curve: Curve, u: float) -> float:
        return shape(u, curve.parameters)

    return evaluate_unhedged


@functools.cache
def make_curve_integrator(
    evaluate: CurveFunction,
) -> Callable[[Curve, Sequence[QuadratureNode], float, float], AreaMoment]:
    def integrate_curve(
        curve: Curve, nodes: Sequence[QuadratureNode], start: float, stop: float
    ) -> AreaMoment:
        """Return the integral from start to stop, which is negative if start is the greater."""
        area, moment = 0.0, 0.0
        if start == stop:
            return AreaMoment(area, moment)
        for group in range(len(nodes) // SHORT_RULE):
            # A loop of constant length compiles to one pass of vector instructions.
            for index in range(SHORT_RULE):
                node = nodes[SHORT_RULE * group + index]
                u = start + (stop - start) * node.position
                weighted = node.weight * evaluate(curve, u)
                area = accumulate(area, weighted)
                moment = accumulate(moment, weighted * u)
        return AreaMoment(area * (stop - start), moment * (stop - start))

    return integrate_curve


integrate_curve = make_curve_integrator(evaluate_curve)


@kernel_record
class CumulativeIntegralEntry:
    """A point of a curved segment, with the integral from the segment's low end up to it.

    Entries are dense enough that one Gauss rule is exact from any point to the nearest entry.
    """

    u: float
    level: float
    area: float
    moment: float


@kernel_record
class MonotoneSegment:
    """The set on [start, stop], where its degree goes from `left` to `right`."""

    start: float
    stop: float
    left: float
    right: float
    height: Callable[[MonotoneSegment, float, float], float]
    """(segment, x, offset): the degree at x + offset. Unsummed, a small offset stays precise."""
    invert: Callable[[MonotoneSegment, float], float]
    """(segment, level): the x at which the degree is `level`, between `left` and `right`."""
    integrate: Callable[[MonotoneSegment, float, float], AreaMoment]
    curve: Curve
    integral_table: Sequence[CumulativeIntegralEntry]
    nodes: Sequence[QuadratureNode]


def integrate_clipped_segment(
    segment: MonotoneSegment, start: float, stop: float, level: float
) -> AreaMoment:
    """Return the integral under a segment that is at most `level` from start to stop.

    Those positions are rounded. Within one ulp a segment can rise far above a low level, so
    the integral is limited to that of the rectangle.
    """
    integral, limit = segment.integrate(segment, start, stop), level * (stop - start)
    return integral if integral.area <= limit else AreaMoment(limit, limit * 0.5 * (start + stop))


def evaluate_linear_segment(segment: MonotoneSegment, x: float, offset: float) -> float:
    if segment.left == segment.right:
        return segment.left
    y = interpolate_linear(offset, segment.start - x, segment.left, segment.stop - x, segment.right)
    return clip(y, select_min(segment.left, segment.right), select_max(segment.left, segment.right))


def invert_linear_segment(segment: MonotoneSegment, level: float) -> float:
    fraction = (level - segment.left) / (segment.right - segment.left)
    return clip(
        segment.start + (segment.stop - segment.start) * fraction, segment.start, segment.stop
    )


def integrate_linear_segment(segment: MonotoneSegment, start: float, stop: float) -> AreaMoment:
    a, b = evaluate_linear_segment(segment, start, 0.0), evaluate_linear_segment(segment, stop, 0.0)
    width = stop - start
    area = 0.5 * (a + b) * width
    return AreaMoment(area, start * area + width * width * (a + 2.0 * b) / 6.0)


def evaluate_curved_segment(segment: MonotoneSegment, x: float, offset: float) -> float:
    # At its ends the shape may jump.
    if offset <= segment.start - x:
        return segment.left
    if offset >= segment.stop - x:
        return segment.right
    return evaluate_curve(segment.curve, (x - segment.curve.anchor) + offset)


def invert_curved_segment(segment: MonotoneSegment, level: float) -> float:
    low, high = 0, len(segment.integral_table) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if segment.integral_table[middle].level < level:
            low = middle
        else:
            high = middle
    a, b = segment.integral_table[low], segment.integral_table[high]
    search = start_root_search(
        a.u, compute_log_ratio(a.level, level), b.u, compute_log_ratio(b.level, level)
    )
    while search.steps > 0:
        search = advance_root_search(
            search, compute_log_ratio(evaluate_curve(segment.curve, search.x), level)
        )
    return clip(segment.curve.anchor + search.x, segment.start, segment.stop)


@functools.cache
def make_closed_form_inverse(radius: ShapeFunction) -> Callable[[MonotoneSegment, float], float]:
    """Return `invert_curved_segment` for an unhedged shape that has a `Shape.radius`."""

    def invert_by_radius(segment: MonotoneSegment, level: float) -> float:
        anchor, center = segment.curve.anchor, segment.curve.parameters[0]
        distance = radius(level, segment.curve.parameters)
        u = center - distance if segment.start - anchor < center else center + distance
        return clip(anchor + u, segment.start, segment.stop)

    return invert_by_radius


def find_nearest_entry(segment: MonotoneSegment, u: float, direction: float) -> int:
    """Return the index of the entry nearest to u, by a bisection with no unpredictable branch."""
    table = segment.integral_table
    low, size = 0, len(table) - 1
    while size > 1:
        half = size // 2
        low += half * int(direction * table[low + half].u <= direction * u)
        size -= half
    return low + int(abs(u - table[low].u) > abs(u - table[low + 1].u))


@functools.cache
def make_segment_integrator(
    evaluate: CurveFunction,
) -> Callable[[MonotoneSegment, float, float], AreaMoment]:
    integrate = make_curve_integrator(evaluate)

    def integrate_curved_segment(segment: MonotoneSegment, start: float, stop: float) -> AreaMoment:
        direction = 1.0 if segment.left < segment.right else -1.0
        u, v = start - segment.curve.anchor, stop - segment.curve.anchor
        a = segment.integral_table[find_nearest_entry(segment, u, direction)]
        b = segment.integral_table[find_nearest_entry(segment, v, direction)]
        area, moment = direction * (b.area - a.area), direction * (b.moment - a.moment)
        # If both ends are on one side of the same entry, integrate directly to avoid cancellation.
        is_same_side = a.u == b.u and (u - a.u) * (v - a.u) >= 0.0
        first = integrate(segment.curve, segment.nodes, u, v if is_same_side else a.u)
        last = integrate(segment.curve, segment.nodes, v if is_same_side else b.u, v)
        area = select_max(area + first.area + last.area, 0.0)
        return AreaMoment(area, segment.curve.anchor * area + moment + first.moment + last.moment)

    return integrate_curved_segment


def _split_trapezoid(low: float, high: float, fraction: float) -> float:
    """Return the share of a trapezoid's width, from its low side, with `fraction` of its area."""
    ratio = low / select_max(high, MIN_DIVISOR)
    root = sqrt(ratio * ratio * (1.0 - fraction) + fraction)
    return fraction * (1.0 + ratio) / select_max(ratio + root, MIN_DIVISOR)


def _integrate_from_foot(segment: MonotoneSegment, x: float) -> float:
    rises = segment.left < segment.right
    return segment.integrate(
        segment, segment.start if rises else x, x if rises else segment.stop
    ).area


def _invert_cumulative_area(segment: MonotoneSegment, area: float) -> float:
    """Return where a curved segment has `area` from its foot. That area is a convex function of
    the position, so Newton's method converges from any point between two entries."""
    table = segment.integral_table
    low, size = 0, len(table) - 1
    while size > 1:
        half = size // 2
        low += half * int(table[low + half].area <= area)
        size -= half
    a, b = table[low], table[low + 1]
    origin, width = segment.curve.anchor + a.u, b.u - a.u
    fraction = clip((area - a.area) / select_max(b.area - a.area, MIN_DIVISOR), 0.0, 1.0)
    position = _split_trapezoid(a.level, b.level, fraction)
    for _ in range(_MAX_NEWTON_STEPS):
        x = clip(origin + width * position, segment.start, segment.stop)
        height = segment.height(segment, x, 0.0)
        step = (area - _integrate_from_foot(segment, x)) / select_max(
            height * abs(width), MIN_DIVISOR
        )
        position = clip(position + step, 0.0, 1.0)
        # The remaining error is the square of the step, times the relative slope.
        if (
            step * step * (b.level - a.level) <= 0.1 * TIE_TOLERANCE * height
            or origin + width * position == x
        ):
            break
    return origin + width * position


def split_segment_area(
    segment: MonotoneSegment, start: float, stop: float, before: float, after: float
) -> float:
    """Return the x that splits the area from start to stop into the areas `before` and `after`."""
    rises = segment.left < segment.right
    low_end, high_end = start if rises else stop, stop if rises else start
    area = before if rises else after
    if len(segment.integral_table) > 0:
        x = _invert_cumulative_area(segment, _integrate_from_foot(segment, low_end) + area)
    else:
        low, high = segment.height(segment, low_end, 0.0), segment.height(segment, high_end, 0.0)
        x = low_end + (high_end - low_end) * _split_trapezoid(low, high, area / (before + after))
    return clip(x, start, stop)
