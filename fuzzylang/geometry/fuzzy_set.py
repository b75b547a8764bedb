"""The geometry of a term within a range: its segments, peak and area."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from fuzzylang import operators, scalar_math
from fuzzylang.geometry import logarithms, monotone_segments
from fuzzylang.geometry.membership import Hedge, MembershipFunction
from fuzzylang.geometry.monotone_segments import (
    SHORT_RULE,
    AreaMoment,
    Curve,
    HedgeRecord,
    MonotoneSegment,
)
from fuzzylang.geometry.quadrature_tables import (
    build_integral_table,
    compute_gauss_nodes,
)
from fuzzylang.geometry.root_finding import advance_root_search, start_root_search
from fuzzylang.geometry.shape_functions import ShapeFunction, pack_parameters, pack_shape_function
from fuzzylang.shapes import points

_KEEP_STRAIGHT = (operators.complement, operators.product, operators.return_one)
Hedges = list[tuple[operators.Norm, float]]
_POWERS: dict[operators.Norm, float] = {
    operators.very: 2,
    operators.extremely: 3,
    operators.somewhat: 0.5,
}
_LOG_HEDGES: dict[operators.Norm, operators.Norm] = {
    operators.complement: logarithms.log_complement,
    operators.intensify: logarithms.log_intensify,
    operators.seldom: logarithms.log_seldom,
    operators.return_one: logarithms.log_anything,
}
_BEND_AT_HALF = (operators.intensify, operators.seldom)
_STRAIGHT = (
    monotone_segments.evaluate_linear_segment,
    monotone_segments.invert_linear_segment,
    monotone_segments.integrate_linear_segment,
)


def get_hedge_operations(height: float, hedges: Sequence[Hedge]) -> Hedges:
    """Return (function, amount) for the height and each hedge, in order of application."""
    scaled = [(operators.product, height)] if height != 1 else []
    return [*scaled, *((h.function, h.amount) for h in reversed(hedges))]


def compile_membership(term: MembershipFunction) -> tuple[ShapeFunction, Hedges]:
    """Return the function of a hedged shape, and what then applies to its value.

    A curve rounds to 1 long before it is 1, so its complement is taken from its tail.
    """
    shape, steps = term.shape, get_hedge_operations(term.height, term.hedges)
    power = 1.0
    for index, (function, amount) in enumerate(steps if shape.log_membership else ()):
        if function is operators.complement:
            exact = (
                operators.complement_of_odds if shape.uses_log_odds else operators.complement_of_log
            )
            return pack_shape_function(shape, True), [(exact, power), *steps[index + 1 :]]
        if function is not scalar_math.pow and function not in _POWERS:
            break
        power *= _POWERS.get(function, amount)
    return pack_shape_function(shape), steps


def uses_log_complement(term: MembershipFunction) -> bool:
    """Return whether `compile_membership` starts from the logarithm of the shape."""
    return compile_membership(term)[0] is not pack_shape_function(term.shape)


def can_bounds_cross(lower: MembershipFunction, upper: MembershipFunction) -> bool:
    """Return whether a complement can round `upper` to 0 where `lower` has an exact tail."""
    return uses_log_complement(lower) and not uses_log_complement(upper)


def compute_membership(term: MembershipFunction, x: float) -> float:
    """Return the membership of x."""
    shape, steps = compile_membership(term)
    degree = shape(x, term.parameters)
    for function, amount in steps:
        degree = function(degree, amount)
    return degree


def find_sloping_intervals(term: MembershipFunction) -> list[float]:
    """Return the open intervals (start, stop, start, ...) where `term` is not constant."""
    knots = [-math.inf, *term.shape.compute_knots(term.parameters), math.inf]
    return [
        x
        for a, b in pairwise(knots)
        if compute_membership(term, math.nextafter(a, b))
        != compute_membership(term, math.nextafter(b, a))
        for x in (a, b)
    ]


def _is_root(hedge: HedgeRecord) -> bool:
    if hedge.function is scalar_math.pow:
        return hedge.amount < 1
    return hedge.function in (operators.somewhat, operators.seldom)


def _convert_hedge_to_log(function: operators.Norm, amount: float) -> HedgeRecord:
    if function in _LOG_HEDGES:
        return HedgeRecord(_LOG_HEDGES[function], 0.0)
    if function is operators.product:
        return HedgeRecord(operators.add, scalar_math.log(amount))
    return HedgeRecord(operators.product, float(_POWERS.get(function, amount)))


class AxisTransform(NamedTuple):
    """An output's range on the axis (y - origin) / unit, where moments keep their precision."""

    low: float
    high: float
    origin: float
    unit: float

    @classmethod
    def from_range(cls, low: float, high: float) -> Self:
        """Return the transform of a range. It maps every value in the range exactly."""
        origin = min(low, high, key=abs) if min(abs(low), abs(high)) > high - low else 0.0
        unit = math.ldexp(0.5, math.frexp(high - low)[1])
        return cls((low - origin) / unit, (high - origin) / unit, origin, unit)


class FuzzySet:
    """A hedged term in a transform."""

    def __init__(self, term: MembershipFunction, transform: AxisTransform) -> None:
        self.term, self.hedges, self.transform = term, term.hedges, transform
        self.shape = term.shape
        self.parameters = self.shape.rescale_parameters(
            term.parameters, transform.origin, transform.unit
        )
        function, steps = compile_membership(term)
        hedge_records = [HedgeRecord(*step) for step in steps]
        anchor = min(max(self.parameters[0], transform.low), transform.high)
        local = self.shape.rescale_parameters(self.parameters, anchor, 1.0)
        self.curve = Curve(anchor, function, local, hedge_records)
        self.is_piecewise_linear = bool(self.shape.corners) and all(
            hedge.function in _KEEP_STRAIGHT for hedge in hedge_records
        )

        self.accurate_curve = self.curve
        """The same function, with small values to full relative precision."""
        subtracts = any(hedge.function is operators.complement for hedge in hedge_records)
        # A root hedge makes an underflowed tail significant.
        has_root_of_tail = self.shape.log_membership and any(map(_is_root, hedge_records))
        if has_root_of_tail or (subtracts and not self.is_piecewise_linear):
            self.accurate_curve = self._build_log_curve(anchor, local, logarithms.degree_from_log)

    def _build_log_curve(
        self, anchor: float, parameters: Sequence[float], decode: operators.Norm
    ) -> Curve:
        """Return a curve that computes log μ, and then `decode` of it."""
        shape = self.shape
        steps = [
            _convert_hedge_to_log(*step)
            for step in get_hedge_operations(self.term.height, self.hedges)
        ]
        if shape.corners:
            function = logarithms.make_log_shape(points, logarithms.points_complement)
            parameters = [value for corner in shape.corners(*parameters) for value in corner]
        elif shape.complement:
            complement = pack_parameters(shape, shape.complement)
            function = logarithms.make_log_shape(pack_shape_function(shape), complement)
        else:
            function = pack_shape_function(shape, True)
            steps[:0] = [HedgeRecord(logarithms.log_from_odds, 0.0)] * shape.uses_log_odds
        return Curve(anchor, function, parameters, [*steps, HedgeRecord(decode, 1.0)])

    def build_complement_curve(self, segment: MonotoneSegment) -> Curve:
        """Return 1 - μ on a segment, anchored at its top to resolve offsets below one ulp."""
        top = segment.stop if segment.left < segment.right else segment.start
        if not segment.integral_table:
            corners = (
                segment.start - top,
                1.0 - segment.left,
                segment.stop - top,
                1.0 - segment.right,
            )
            return Curve(top, points, corners, ())

        def find_nearest_knot(parameters: Sequence[float]) -> float:
            return min(self.shape.compute_knots(parameters), key=abs)

        local = self.shape.rescale_parameters(self.parameters, top, 1.0)
        if not self.shape.has_unbounded_support and top in self.shape.compute_knots(
            self.parameters
        ):
            # A knot that is the sum or the mean of two parameters differs from 0 by its rounding.
            error = find_nearest_knot(local)
            shifted = [(local[0] - factor * error, *local[1:]) for factor in (0, 1, 2)]
            local = min(shifted, key=lambda parameters: abs(find_nearest_knot(parameters)))
        return self._build_log_curve(top, local, operators.complement_of_log)

    def compute_membership(self, x: float) -> float:
        if self.shape.has_unbounded_support and self.accurate_curve is not self.curve:
            return monotone_segments.evaluate_curve(self.accurate_curve, x - self.curve.anchor)
        return monotone_segments.apply_curve_hedges(
            self.curve, self.curve.shape(x, self.parameters)
        )

    def compute_knot_limits(self, low: float, high: float) -> list[tuple[float, float, float]]:
        """Return (x, left limit, right limit) at both ends, and at each knot between them."""
        knots = [
            low,
            *(x for x in self.shape.compute_knots(self.parameters) if low < x < high),
            high,
        ]
        for index, hedge in enumerate(self.curve.hedges):
            if hedge.function in _BEND_AT_HALF:
                halves = [
                    self._find_half_level(self.curve.hedges[:index], *ends)
                    for ends in pairwise(knots)
                ]
                knots = sorted({*knots, *halves})
        sides: dict[float, list[float]] = {}
        for x, y in self.shape.corners(*self.parameters) if self.shape.corners else ():
            sides.setdefault(x, []).append(y)
        entries = []
        for x in knots:
            levels = sides.get(x) or [
                self._compute_one_sided_limit(x, -math.inf),
                self._compute_one_sided_limit(x, math.inf),
            ]
            left, right = (
                monotone_segments.apply_curve_hedges(self.curve, y) for y in (levels[0], levels[-1])
            )
            if self.shape.has_unbounded_support:
                left = right = self.compute_membership(x)
            entries.append((x, left, right))
        return entries

    def _find_half_level(self, hedges: Sequence[HedgeRecord], start: float, stop: float) -> float:
        """Return where the shape under these hedges is 1/2, or else one of the ends."""
        curve = Curve(0.0, self.curve.shape, self.parameters, hedges)
        inside = math.nextafter(start, stop), math.nextafter(stop, start)
        before, after = (monotone_segments.evaluate_curve(curve, x) - 0.5 for x in inside)
        search = start_root_search(start, before, stop, after)
        while search.steps:
            search = advance_root_search(
                search, monotone_segments.evaluate_curve(curve, search.x) - 0.5
            )
        return search.x

    def _compute_one_sided_limit(self, x: float, direction: float) -> float:
        here, beside = (
            self.curve.shape(u, self.parameters) for u in (x, math.nextafter(x, direction))
        )
        return beside if abs(beside - here) > 0.5 else here

    @functools.cached_property
    def segment_endpoints(self) -> list[tuple[float, float, float, float]]:
        """Each segment's start, stop and heights there. An isolated point has no width."""
        low, high = self.transform.low, self.transform.high
        limits = self.compute_knot_limits(low, high)
        entries = [self._restore_slope(a, b, y, z) for (a, _, y), (b, z, _) in pairwise(limits)]
        for x, left, right in limits:
            if (y := self.compute_membership(x)) > max(left * (x > low), right * (x < high)) * (
                1 + 1e-9
            ):
                entries.append((x, x, y, y))
        return sorted(segment for segment in entries if segment[2] or segment[3])

    def _restore_slope(
        self, a: float, b: float, left: float, right: float
    ) -> tuple[float, float, float, float]:
        """Return the endpoints, with a slope if the segment is constant only by rounding."""
        names = [hedge.name for hedge in self.hedges]
        if left == right and self.shape.log_membership and "any" not in names:
            before, after = (self.shape.log_membership(x, *self.parameters) for x in (a, b))
            if before != after:
                lower = math.nextafter(left, 0.0)
                rises = (before < after) == (names.count("not") % 2 == 0)
                return (a, b, lower, right) if rises else (a, b, left, lower)
        return a, b, left, right

    @functools.cached_property
    def segments(self) -> list[MonotoneSegment]:
        """From left to right, leaving out where the set is 0."""
        return [self._build_segment(*ends) for ends in self.segment_endpoints]

    def find_jumps(self) -> list[float]:
        """Return the positions of vertical edges and isolated points."""
        limits = self.compute_knot_limits(self.transform.low, self.transform.high)
        isolated = [start for start, stop, *_ in self.segment_endpoints if start == stop]
        return [*(x for x, left, right in limits if left != right), *isolated]

    def build_point_segment(self, x: float) -> MonotoneSegment:
        return self._build_segment(x, x, self.compute_membership(x), self.compute_membership(x))

    def _build_segment(
        self, start: float, stop: float, left: float, right: float
    ) -> MonotoneSegment:
        if self.is_piecewise_linear or left == right:
            return MonotoneSegment(start, stop, left, right, *_STRAIGHT, _NO_CURVE, (), ())
        ends = [(start - self.curve.anchor, left), (stop - self.curve.anchor, right)]
        sizes = zip(self.parameters, self.shape.get_parameter_kinds(self.parameters), strict=True)
        widths = (
            v if kind == "width" else 1 / abs(v) for v, kind in sizes if kind in ("width", "rate")
        )
        width = min(stop - start, *widths, math.inf)
        curve = self.accurate_curve
        entries = list(build_integral_table(curve, width, *(ends if left < right else ends[::-1])))
        evaluate: monotone_segments.CurveFunction = monotone_segments.evaluate_curve
        invert: Callable[..., float] = monotone_segments.invert_curved_segment
        if not curve.hedges:
            evaluate = monotone_segments.make_unhedged_evaluator(curve.shape)
            if self.shape.radius:
                radius = pack_parameters(self.shape, self.shape.radius)
                invert = monotone_segments.make_closed_form_inverse(radius)
        integrate = monotone_segments.make_segment_integrator(evaluate)
        functions = monotone_segments.evaluate_curved_segment, invert, integrate
        nodes = compute_gauss_nodes(SHORT_RULE)
        return MonotoneSegment(start, stop, left, right, *functions, curve, entries, nodes)

    @functools.cached_property
    def peak(self) -> float:
        return max((max(left, right) for _, _, left, right in self.segment_endpoints), default=0.0)

    @functools.cached_property
    def area_moment(self) -> AreaMoment:
        integrals = [
            segment.integrate(segment, segment.start, segment.stop) for segment in self.segments
        ]
        return AreaMoment(
            math.fsum(m.area for m in integrals), math.fsum(m.moment for m in integrals)
        )

    @functools.cached_property
    def is_narrow(self) -> bool:
        """Whether rounding a position to the transform's precision would show in the set's area."""
        return 0.0 < self.area_moment.area < 1e-6 * self.peak

    def compute_peak_center(self) -> float:
        """Plateaus count by their length. A term beyond the range peaks at the nearer end."""
        tops = {
            (a if left == self.peak else b, b if right == self.peak else a)
            for a, b, left, right in self.segment_endpoints
            if self.peak in (left, right)
        }
        if not tops:
            return self.curve.anchor
        length = sum(b - a for a, b in tops)
        return sum((a + b) / 2 * ((b - a) / length if length else 1 / len(tops)) for a, b in tops)


@functools.lru_cache(maxsize=128)
def get_fuzzy_set(term: MembershipFunction, transform: AxisTransform) -> FuzzySet:
    """Shared, since tuning compiles many rule-bases that differ in one term."""
    return FuzzySet(term, transform)


def compute_peak_center(term: MembershipFunction, limits: tuple[float, float] | None) -> float:
    """What center-average takes a shape for: a singleton's place, or the middle of its peak."""
    if limits is None or (
        term.shape.name == "singleton" and all(h.name != "not" for h in term.hedges)
    ):
        return term.parameters[0]
    transform = AxisTransform.from_range(*limits)
    return transform.origin + transform.unit * get_fuzzy_set(term, transform).compute_peak_center()


def compute_peak_interval(
    lower: MembershipFunction, upper: MembershipFunction, limits: tuple[float, float] | None
) -> tuple[float, float]:
    """Return the peak centers of the two bounds of a type-2 term, in increasing order."""
    first = second = compute_peak_center(upper, limits)
    if limits is None or get_fuzzy_set(lower, AxisTransform.from_range(*limits)).peak > 0:
        second = compute_peak_center(lower, limits)
    return min(first, second), max(first, second)


def _evaluate_zero(x: float, parameters: Sequence[float]) -> float:
    return 0.0


_NO_CURVE = Curve(0.0, _evaluate_zero, (), ())
