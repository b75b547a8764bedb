"""Implied and aggregated sets as polylines."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fuzzylang.geometry.float_search import bisect_boundary, next_float_up
from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.operators import AGGREGATIONS, T_NORMS

type Points = tuple[tuple[float, float], ...]

_RELATIVE_TOLERANCE = 1e-3
"""The maximum distance between a segment and the curve, relative to the set's height."""
_MAX_DEPTH = 40
_MAX_DETAILED_SETS = 100
_PROBE_FRACTIONS = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class ImpliedTerm:
    """y -> implication(strength, function(y)), within `range`."""

    function: MembershipFunction
    implication: str
    strength: float
    range: tuple[float, float]

    def compute_height(self, y: float) -> float:
        """Return the membership at `y`."""
        return T_NORMS[self.implication](self.strength, compute_membership(self.function, y))

    def find_knots(self) -> list[float]:
        """Return the ends of the range, the function's knots, and where it equals the strength."""
        low, high = self.range
        inner = self.function.shape.compute_knots(self.function.parameters)
        knots = [low, *(y for y in inner if low < y < high), high]

        def is_above(y: float) -> bool:
            return compute_membership(self.function, y) >= self.strength

        crossings = [
            bisect_boundary(is_above, a, b)
            for a, b in pairwise(knots)
            if is_above(a) != is_above(b)
        ]
        # A crossing that is adjacent to a knot is that knot's vertical edge.
        return knots + [y for y in crossings if next_float_up(y) not in knots]

    def compute_points(self) -> Points:
        """Return the polyline of the set."""
        return _approximate_curve(self.compute_height, self.find_knots())


def compute_aggregated_points(sets: Sequence[ImpliedTerm], aggregation: str) -> Points:
    """Return the polyline of the aggregation of `sets`."""
    if aggregation == "max":
        ascending = sorted(sets, key=lambda s: s.strength)
        sets = list({(s.function, s.implication): s for s in ascending}.values())

    def compute_height(y: float) -> float:
        return functools.reduce(AGGREGATIONS[aggregation], (s.compute_height(y) for s in sets))

    # Among many sets, the corners of a single one are not visible.
    sources = {s.function: s for s in sets}.values() if len(sets) > _MAX_DETAILED_SETS else sets
    knots = (y for source in sources for y in source.find_knots())
    return _approximate_curve(compute_height, knots) if sets else ()


def _approximate_curve(function: Callable[[float], float], knots: Iterable[float]) -> Points:
    """Subdivide the intervals between `knots` until each chord is within the tolerance."""
    knot_points = [(y, function(y)) for y in sorted(set(knots))]
    tolerance = _RELATIVE_TOLERANCE * max(height for _, height in knot_points)
    points = knot_points[:1]

    def subdivide_interval(a: float, left: float, b: float, right: float, depth: int) -> None:
        probes = [(y, function(y)) for y in (a + (b - a) * t for t in _PROBE_FRACTIONS)]
        chord = [left + (right - left) * t for t in _PROBE_FRACTIONS]
        if depth and any(abs(h - c) > tolerance for (_, h), c in zip(probes, chord, strict=True)):
            subdivide_interval(a, left, *probes[1], depth - 1)
            subdivide_interval(*probes[1], b, right, depth - 1)
        else:
            points.append((b, right))

    for (a, at_a), (b, at_b) in pairwise(knot_points):
        # A vertical edge has two points.
        left, right = function(math.nextafter(a, b)), function(math.nextafter(b, a))
        left = left if abs(left - at_a) > tolerance else at_a
        right = right if abs(right - at_b) > tolerance else at_b
        points.append((a, left))
        if math.nextafter(a, b) < b:
            subdivide_interval(a, left, b, right, _MAX_DEPTH)
        points.append((b, at_b))
    return tuple(point for point, after in pairwise([*points, None]) if point and point != after)
