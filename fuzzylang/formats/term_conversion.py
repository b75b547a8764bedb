"""Equivalent forms of a term, for formats that lack its shape or hedges."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile

from fuzzylang.formats.name_mappings import INFINITY_SUBSTITUTE, NameMapping, get_writable_mappings
from fuzzylang.formats.premises import NOT, compute_exponent
from fuzzylang.formats.terms import Postfix, ShapeSpec
from fuzzylang.geometry import fuzzy_set
from fuzzylang.ir import resolve_membership
from fuzzylang.model import Formula, Hedge, Term
from fuzzylang.operators import HEDGES
from fuzzylang.shapes import SHAPES

type Point = tuple[float, float]
type Range = tuple[float, float]


def compute_membership(term: Term, x: float, hedges: Sequence[Hedge] = ()) -> float:
    """Return the membership of `x` in a hedged shape."""
    return fuzzy_set.compute_membership(resolve_membership(term, hedges), x)


def compute_peak(term: Term, bounds: Range | None, hedges: Sequence[Hedge] = ()) -> float:
    """Return the position at which `center-average` takes a hedged shape."""
    return fuzzy_set.compute_peak_center(resolve_membership(term, hedges), bounds)


def compute_area_centroid(term: Term, bounds: Range) -> tuple[float, float] | None:
    """Return the area and centroid within `bounds`; None if the term is curved or has no area.

    These numbers are written to files. `FuzzySet.area_moment` agrees to rounding, but would give
    -9.999999999999998 for a triangle centered on -10.
    """
    if not compute_corners(term):
        return None
    (low, high), area, moment = bounds, 0.0, 0.0
    for a, b in pairwise(sorted({low, high, *(x for x in compute_knots(term) if low < x < high)})):
        # Two inner points determine a linear segment, even with vertical edges at its ends.
        left, right = (compute_membership(term, a + (b - a) * t) for t in (0.25, 0.75))
        segment_area = (b - a) * (left + right) / 2
        area += segment_area
        moment += segment_area * ((a + b) / 2 - low) + (right - left) * (b - a) ** 2 / 6
    return (area, low + moment / area) if area else None


def compute_knots(term: Term) -> list[float]:
    """Return the points between which a shape is monotone, or [] for a formula."""
    return SHAPES[term.shape].compute_knots(term.parameters) if term.shape else []


def compute_corners(term: Term) -> list[Point]:
    """Return the corners of a piecewise linear term, or else []. Constant ends are trimmed."""
    get_corners = SHAPES[term.shape].corners if term.shape else None
    points = [(x, y * term.height) for x, y in get_corners(*term.parameters)] if get_corners else []
    points = [point for point, _ in groupby(points)]
    while len(points) > 1 and points[-1][1] == points[-2][1]:
        points.pop()
    start = next((i for i, (a, b) in enumerate(pairwise(points)) if a[1] != b[1]), 0)
    return points[start:]


def make_points_term(name: str, points: Sequence[Point]) -> Term:
    """Return the piecewise linear term through `points`."""
    return Term(name=name, shape="points", parameters=tuple(v for p in points for v in p))


def remove_collinear_points(term: Term) -> Term:
    """Return a `points` term without the points at which its slope does not change."""
    if term.shape != "points":
        return term
    points: list[Point] = []
    for x, y in compute_corners(term):
        if len(points) > 1:
            (x0, y0), (x1, y1) = points[-2:]
            if x0 < x and (y1 - y0) * (x - x0) == (y - y0) * (x1 - x0):
                points.pop()
        points.append((x, y))
    return make_points_term(term.name, points)


def simplify_shape(term: Term) -> Term:
    """Return a `points` term as an equal ramp, triangle or trapezoid, if there is one."""
    points = compute_corners(term) if term.shape == "points" else []
    xs, ys = [x for x, _ in points], tuple(y for _, y in points)
    if ys in ((0, 1), (1, 0)) and xs[0] < xs[1]:
        return Term(name=term.name, shape="ramp", parameters=tuple(xs if ys[1] else xs[::-1]))
    if ys in ((0, 1, 0), (0, 1, 1, 0)):
        shape = "triangle" if len(ys) == 3 else "trapezoid"
        return Term(name=term.name, shape=shape, parameters=tuple(xs))
    return term


def _iterate_equivalent_shapes(term: Term) -> Iterator[tuple[ShapeSpec, float]]:
    """Yield shapes, each with a height, that equal `term` within ±`INFINITY_SUBSTITUTE`."""
    assert term.shape
    points, values, limit = compute_corners(term), term.parameters, INFINITY_SUBSTITUTE
    height = max((y for _, y in points), default=0.0)
    xs, ys = [x for x, _ in points], [y / (height or 1) for _, y in points]
    point_list: ShapeSpec = ("points", [value for point in points for value in point])
    # Tools differ on the value at a vertical edge of a list of points.
    has_distinct_positions = len(set(xs)) == len(xs) > 1
    if term.shape != "points" or has_distinct_positions:
        yield (term.shape, values), term.height
    if ys in ([0, 1], [1, 0]) and xs[0] < xs[1]:
        yield ("ramp", xs if ys[1] else xs[::-1]), height
    if ys == [0, 1, 0]:
        yield ("triangle", xs), height
    if has_distinct_positions:
        yield point_list, 1.0
    if all(abs(x) < limit for x in compute_knots(term)):
        if ys in ([1], [0, 1], [1, 0], [0, 1, 1, 0]):
            left = [-2 * limit, -limit] if ys[0] else xs[:2]
            yield ("trapezoid", left + ([limit, 2 * limit] if ys[-1] else xs[-2:])), height
        if term.shape == "left-gaussian":
            yield ("two-gaussians", [-limit, values[1], *values]), term.height
        if term.shape == "right-gaussian":
            yield ("two-gaussians", [*values, limit, values[1]]), term.height
    if points:
        yield point_list, 1.0


def convert_term(
    term: Term, format: str, *, allow_height: bool = False
) -> tuple[NameMapping, list[float]] | None:
    """Return the format's name and parameters for a shape, or None. A height comes last."""
    for (shape, values), height in _iterate_equivalent_shapes(term):
        for mapping in get_writable_mappings("shape", format, shape):
            parameters = mapping.to_external_order(values)
            is_unordered = (
                mapping.external_name == "GAUSS2" and parameters[0] > parameters[2]
            ) or (mapping.is_ascending and parameters[0] > parameters[1])
            if not is_unordered and (allow_height or height == 1):
                return mapping, parameters if height == 1 else [*parameters, height]
    return None


def _has_vertical_edge(points: Sequence[Point]) -> bool:
    return any(a[0] == b[0] for a, b in pairwise(points))


def absorb_hedges(term: Term, hedges: Sequence[Hedge], is_input: bool) -> Term | None:
    """Return a shape that equals the hedged term, or None if there is none."""
    if not hedges:
        return term
    if not (shape := term.shape) or term.is_type2:
        return None
    *outer_hedges, hedge = hedges
    values, points, exponent = term.parameters, compute_corners(term), compute_exponent([hedge])
    has_slope = any(a[0] != b[0] and a[1] != b[1] for a, b in pairwise(points))
    if points and (not has_slope or hedge.name in ("not", "scale")):
        # At a vertical edge the complement is the lower value, and a shape has the higher one.
        # An output is integrated, so one point has no effect there.
        if hedge == NOT and is_input and _has_vertical_edge(points):
            return None
        function, amount = HEDGES[hedge.name], hedge.amount or 0.0
        term = make_points_term(term.name, [(x, function(y, amount)) for x, y in points])
    elif hedge.name == "scale":
        term = term.replace(height=term.height * (hedge.amount or 1))
    elif hedge == NOT and term.height == 1 and shape in ("sigmoid", "s-curve"):
        term = term.replace(
            parameters=(values[0], -values[1]) if shape == "sigmoid" else values[::-1]
        )
    elif hedge.name == "intensify" and shape == "ramp" and term.height == 1:
        term = term.replace(shape="s-curve")
    elif exponent and "gaussian" in shape:
        parameters = [v / math.sqrt(exponent) if i % 2 else v for i, v in enumerate(values)]
        term = term.replace(parameters=tuple(parameters), height=term.height**exponent)
    else:
        return None
    return absorb_hedges(term, outer_hedges, is_input)


def _build_interpolation(points: Sequence[Point], argument: Sequence[float | str]) -> Postfix:
    """Return the formula of the piecewise linear function through `points`, at `argument`."""
    postfix: Postfix = [points[0][1]]
    for (a, left), (b, right) in pairwise(points):
        fraction: Postfix = [*argument, a, "-()", b - a, "/()", 0.0, "max()", 1.0, "min()"]
        if a == b:
            fraction = [*argument, a, "ge()" if right > left else "gt()"]
        postfix += [right - left, *fraction, "*()", "+()"]
    return postfix


def make_formula_term(term: Term, variable: str, hedges: Sequence[Hedge]) -> Term | None:
    """Return a hedged piecewise linear term of an input as a formula, or else None.

    The hedges may be `not` and `scale`, followed by powers.
    """
    linear_hedges = list(takewhile(lambda hedge: hedge.name in ("not", "scale"), hedges))
    points, exponent = compute_corners(term), compute_exponent(hedges[len(linear_hedges) :])
    if not points or not exponent:
        return None
    postfix: Postfix = [*_build_interpolation(points, [variable]), 0.0, "max()", exponent, "^()"]
    for hedge in reversed(linear_hedges):
        postfix = [1.0, *postfix, "-()"] if hedge == NOT else [*postfix, hedge.amount or 1.0, "*()"]
    return Term(name=term.name, formula=Formula(postfix=tuple(postfix)))


def compose_term(term: Term, argument: Formula) -> Term | None:
    """Return x -> term(argument(x)), for a shape and a formula of one variable, or else None."""
    assert term.shape
    points, form = compute_corners(term), argument.to_affine() or {}
    offset, slope = form.pop("", 0.0), sum(form.values())
    # A mapped position is rounded, which would move a vertical edge to the wrong side of a value.
    if slope and not _has_vertical_edge(points):
        if slope > 0:
            parameters = SHAPES[term.shape].rescale_parameters(term.parameters, offset, slope)
            return term.replace(parameters=parameters)
        if points:
            return make_points_term(term.name, [((x - offset) / slope, y) for x, y in points[::-1]])
    if not points:
        return None
    postfix = _build_interpolation(points, argument.postfix)
    return Term(name=term.name, formula=Formula(postfix=tuple(postfix)))


def clamp_term(term: Term, bounds: Range) -> Term | None:
    """Return a shape that equals `term` within `bounds` and is constant outside, or else None."""
    if not term.shape:
        return None
    (low, high), knots, limit = bounds, compute_knots(term), INFINITY_SUBSTITUTE
    positions = [min(knots[0], low) - limit, *knots, max(knots[-1], high) + limit]
    first, last = compute_membership(term, low), compute_membership(term, high)
    if all(
        compute_membership(term, x) == (first if x < low else last)
        for x in positions
        if not low <= x <= high
    ):
        return term
    return crop_to_range(term, bounds) if compute_corners(term) and not term.is_type2 else None


def crop_to_range(term: Term, bounds: Range) -> Term:
    """Return a piecewise linear term as a list of points that starts and ends at `bounds`."""
    (low, high), points = bounds, compute_corners(term)
    # Of a vertical edge at a bound, keep the end that continues into the range.
    inner = [
        *[point for point in points if point[0] == low][-1:],
        *(point for point in points if low < point[0] < high),
        *[point for point in points if point[0] == high][:1],
    ]
    first, last = ((x, compute_membership(term, x)) for x in bounds)
    return make_points_term(term.name, [first, *inner, last])


def is_symmetric(term: Term, bounds: Range) -> bool:
    """Return whether the part of a term within `bounds` is symmetric, up to rounding."""
    (low, high), knots = bounds, compute_knots(term)
    if term.shape and not SHAPES[term.shape].has_unbounded_support:
        low = low if compute_membership(term, low) else max(low, knots[0])
        high = high if compute_membership(term, high) else min(high, knots[-1])
    edges = sorted({low, high, *(x for x in knots if low < x < high)})
    samples = [a + (b - a) * t for a, b in pairwise(edges) for t in (0.13, 0.41, 0.87)]
    return all(
        math.isclose(
            compute_membership(term, x), compute_membership(term, low + high - x), abs_tol=1e-12
        )
        for x in samples
    )
