"""Membership functions as nodes, with their derivatives. Values come from `shapes`."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from fuzzylang import operators
from fuzzylang.analysis.verification import interval_kernels as kernels
from fuzzylang.analysis.verification.functions import EPSILON, apply_function, apply_hedge
from fuzzylang.analysis.verification.graph import Differentiate, Node, differentiate_unknown
from fuzzylang.geometry.float_search import next_float_down, next_float_up
from fuzzylang.geometry.footprint import LAGGED_PREFIX
from fuzzylang.geometry.fuzzy_set import get_hedge_operations
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.geometry.monotone_segments import Curve
from fuzzylang.geometry.shape_functions import pack_shape_function
from fuzzylang.shapes import SHAPES, Shape, log_gaussian

# exp magnifies the rounding of its argument, which can be as large as 745.
_CURVE_ERRORS = (4096 * EPSILON, 4 * EPSILON)


def build_membership(function: MembershipFunction, x: Node) -> Node:
    """Return the membership of `x`, after the height and the hedges."""
    degree = _build_shape(function.shape, x, function.parameters)
    for hedge, amount in get_hedge_operations(function.height, function.hedges):
        if hedge is operators.complement and function.shape.log_membership:
            # The engine may take this complement from the tail, where it does not round to 0.
            exact = x.graph.build_clip(1 - degree, 0.0, 1.0)
            either = x.graph.add_constant(-1.0, 1.0)
            hull = x.graph.build_choice(either, 0.0, apply_hedge(hedge, degree), exact)
            degree = x.graph.build_with_derivative(hull, 1 - degree)
        else:
            degree = apply_hedge(hedge, degree, amount)
    return degree


def build_category_degree(x: Node, degrees: dict[float, float]) -> Node:
    """Return the polyline through the degree of each code, which is all that `x` can be."""
    corners = sorted(degrees.items())
    padded = [(0.0, math.nan), *corners, (0.0, math.nan)]
    triples = zip(padded, corners, padded[2:], strict=False)
    bends = (corner for before, corner, after in triples if not before[1] == corner[1] == after[1])
    return _build_shape(SHAPES["points"], x, tuple(number for corner in bends for number in corner))


@functools.lru_cache(maxsize=4096)
def _get_curve(shape: Shape, parameters: tuple[float, ...]) -> tuple[Curve, tuple[float, ...]]:
    """Return the records that `enclose_curve` reads. Equal shapes get the same objects."""
    numbers = [*((0.0, 0.0) if shape.corners else _CURVE_ERRORS)]
    numbers.append(kernels.TINY if shape.has_unbounded_support else 0.0)
    for knot in shape.compute_knots(parameters):
        for x in (next_float_down(knot), knot, next_float_up(knot)):
            numbers += (x, shape.compute_membership(x, parameters))
    return Curve(0.0, pack_shape_function(shape), parameters, ()), tuple(numbers)


def _build_shape(shape: Shape, x: Node, parameters: tuple[float, ...]) -> Node:
    curve, numbers = _get_curve(shape, parameters)
    cuts = x.graph.cuts.setdefault(x, set())
    cuts.update(shape.compute_knots(parameters))
    rows = list(_iterate_slopes(shape, parameters)) if shape.corners else []
    cuts.update(end for row in rows if row[2] != row[3] for end in row[:2])

    def build_derivative(y: Node, d: Differentiate) -> Node:
        if rows:
            return _build_lookup(x, rows) * d(x)
        if shape.name in _S_CURVE_BASES:
            base = _build_shape(SHAPES[_S_CURVE_BASES[shape.name]], x, parameters)
            return d(apply_hedge(operators.intensify, base))
        if shape.name.startswith(LAGGED_PREFIX):
            base = _build_shape(SHAPES[shape.name.removeprefix(LAGGED_PREFIX)], x, parameters[:-1])
            return _build_support(shape, x, parameters) * d(base) / (1 - parameters[-1])
        derivative = _DERIVATIVES.get(shape.name)
        return derivative(x, y, *parameters) * d(x) if derivative else differentiate_unknown(y, d)

    return x.graph.add_operation(
        kernels.enclose_curve, [x], build_derivative, numbers=numbers, curves=(curve,)
    )


def _iterate_slopes(shape: Shape, parameters: Sequence[float]) -> Iterator[tuple[float, ...]]:
    """Yield start, stop, low and high slope for each piece and each jump of a straight shape."""
    assert shape.corners
    corners = list(shape.corners(*parameters))
    corners = [(-math.inf, corners[0][1]), *corners, (math.inf, corners[-1][1])]
    for (start, left), (stop, right) in pairwise(corners):
        if start < stop:
            slope = (right - left) / (stop - start)
            yield (
                (start, stop, slope, slope)
                if math.isfinite(slope)
                else _make_jump_row(start, stop, slope)
            )
            if math.isfinite(start) and (
                step := left - shape.compute_membership(start, parameters)
            ):
                yield _make_jump_row(start, next_float_up(start), step)
            if math.isfinite(stop) and (step := shape.compute_membership(stop, parameters) - right):
                yield _make_jump_row(next_float_down(stop), stop, step)


def _make_jump_row(start: float, stop: float, step: float) -> tuple[float, ...]:
    return (start, stop, 0.0, math.inf) if step > 0 else (start, stop, -math.inf, 0.0)


def _build_lookup(x: Node, rows: Sequence[Sequence[float]]) -> Node:
    numbers = [number for row in rows for number in row]
    return x.graph.add_operation(kernels.enclose_lookup, [x], numbers=numbers)


def _build_indicator(x: Node, start: float, stop: float) -> Node:
    """Return 1 between `start` and `stop`, which may be in either order, and 0 elsewhere."""
    start, stop = sorted((start, stop))
    rows = [(-math.inf, start, 0.0, 0.0), (start, stop, 1.0, 1.0), (stop, math.inf, 0.0, 0.0)]
    return _build_lookup(x, rows)


def _build_support(shape: Shape, x: Node, parameters: tuple[float, ...]) -> Node:
    """Return 1 between the knots where a shape is positive, and 0 between the others."""
    rows = []
    for start, stop in pairwise([-math.inf, *shape.compute_knots(parameters), math.inf]):
        middle = max(start, -1e300) / 2 + min(stop, 1e300) / 2
        is_positive = shape.compute_membership(middle, parameters) > 0
        rows.append((start, stop, float(is_positive), float(is_positive)))
    return _build_lookup(x, rows)


def _build_sign(x: Node, center: float) -> Node:
    return x.graph.build_choice(x, center, -1.0, 1.0)


def _build_gaussian_rate(x: Node, center: float, sigma: float, side: float = 0.0) -> Node:
    """Return the derivative of log μ. With a `side`, μ is 1 on the other side of the center."""
    distance = x.graph.build_extremum([x - center, 0.0], side) if side else x - center
    return distance / sigma / -sigma


def _build_sigmoid(x: Node, center: float, slope: float) -> Node:
    return _build_shape(SHAPES["sigmoid"], x, (center, slope))


def _differentiate_sigmoid(x: Node, center: float, slope: float) -> Node:
    return _build_sigmoid(x, center, slope) * _build_sigmoid(x, center, -slope) * slope


def _differentiate_bell(x: Node, y: Node, center: float, width: float, slope: float) -> Node:
    distance = apply_function("abs", (x - center) / width)
    power = apply_function("^", distance, x.graph.add_constant(2 * slope - 1))
    return _build_sign(x, center) * power * (y * y) * (-2 * slope / width)


def _differentiate_sigmoid_difference(x: Node, _: Node, *parameters: float) -> Node:
    c1, s1, c2, s2 = parameters
    sign = _build_sign(x * (s1 - s2) + (c2 * s2 - c1 * s1), 0.0)
    return sign * (_differentiate_sigmoid(x, c1, s1) - _differentiate_sigmoid(x, c2, s2))


def _differentiate_cosine(x: Node, _: Node, center: float, width: float) -> Node:
    sine = apply_function("sin", (x - center) * (math.tau / width))
    return _build_indicator(x, center - width / 2, center + width / 2) * sine * (-math.pi / width)


# Each takes x, the membership y and the parameters.
_DERIVATIVES: dict[str, Callable[..., Node]] = {
    "gaussian": lambda x, y, c, s: y * _build_gaussian_rate(x, c, s),
    "left-gaussian": lambda x, y, c, s: y * _build_gaussian_rate(x, c, s, 1.0),
    "right-gaussian": lambda x, y, c, s: y * _build_gaussian_rate(x, c, s, -1.0),
    "two-gaussians": lambda x, y, c1, s1, c2, s2: (
        y * (_build_gaussian_rate(x, c1, s1, -1.0) + _build_gaussian_rate(x, c2, s2, 1.0))
    ),
    "gaussian-overlap": lambda x, y, a, b, s: (
        y
        * (
            _build_gaussian_rate(x, (a + b) / 2, s)
            - _build_sign(x, (a + b) / 2) * (abs(b - a) / (2 * s * s))
        )
    ),
    "bell": _differentiate_bell,
    "sigmoid": lambda x, y, c, s: _differentiate_sigmoid(x, c, s),
    "sigmoid-product": lambda x, y, c1, s1, c2, s2: (
        y * (_build_sigmoid(x, c1, -s1) * s1 + _build_sigmoid(x, c2, -s2) * s2)
    ),
    "sigmoid-difference": _differentiate_sigmoid_difference,
    "cosine": _differentiate_cosine,
    "concave": lambda x, y, inflection, end: (
        _build_indicator(x, end, math.inf * (inflection - end)) * (y * y) / (end - inflection)
    ),
    "spike": lambda x, y, c, w: _build_sign(x, c) * y * (-10 / w),
    "arc": lambda x, y, start, end: (
        _build_indicator(x, start, end) * ((end - x) / (end - start) / (end - start)) / y
    ),
    "semi-ellipse": lambda x, y, a, b: (
        _build_indicator(x, a, b) * (((a + b) / 2 - x) * (4 / (b - a)) / (b - a)) / y
    ),
}
_S_CURVE_BASES = {"s-curve": "ramp", "pi-curve": "trapezoid"}


def build_degree_sum(degrees: Sequence[Node]) -> Node:
    """Return Σ degrees, exactly if they are continuous polylines of one variable."""
    graph, first = degrees[0].graph, degrees[0]
    curves = [degree.curves[0] for degree in degrees if degree.kernel is kernels.enclose_curve]
    shapes = [_POLYLINE_SHAPES.get(curve.shape) for curve in curves]
    if len(curves) < max(len(degrees), 2) or any(d.operands != first.operands for d in degrees):
        return graph.build_sum(degrees)
    knots: set[float] = set()
    for shape, curve in zip(shapes, curves, strict=True):
        if not shape or any(row[2] != row[3] for row in _iterate_slopes(shape, curve.parameters)):
            return graph.build_sum(degrees)
        knots.update(shape.compute_knots(curve.parameters))
    totals = {x: math.fsum(c.shape(x, c.parameters) for c in curves) for x in sorted(knots)}
    scale = max(totals.values()) or 1.0
    corners = tuple(number for x, y in totals.items() for number in (x, y / scale))
    return _build_shape(SHAPES["points"], first.operands[0], corners) * scale


def rescale_weights(weights: Sequence[Node]) -> list[Node]:
    """Return products of degrees over a common factor, so that their Gaussians do not underflow."""
    graph, logarithms, rests = weights[0].graph, [], []
    for weight in weights:
        pending, terms, rest = [weight], [], graph.one
        while pending:
            node = pending.pop()
            if node.kernel is kernels.enclose_product:
                pending += node.operands
            elif node.curves and node.curves[0].shape is _GAUSSIAN:
                terms.append(_build_log_gaussian(node.operands[0], *node.curves[0].parameters))
            else:
                rest *= node
        logarithms.append(graph.build_sum(terms))
        rests.append(rest)
    if graph.zero in logarithms:
        return list(weights)
    maximum = graph.build_extremum(logarithms, 1.0).build_upper_end()
    ratios = (apply_function("exp", logarithm - maximum) for logarithm in logarithms)
    # The floor keeps the high end of a ratio that underflows positive.
    floor = graph.add_constant(0.0, kernels.TINY)
    return [rest * (ratio + floor) for rest, ratio in zip(rests, ratios, strict=True)]


def _compute_log_gaussian(distance: float, sigma: float) -> float:
    return log_gaussian(distance, 0.0, sigma)


def _build_log_gaussian(x: Node, center: float, sigma: float) -> Node:
    return x.graph.add_operation(
        kernels.enclose_function,
        [x - center, x.graph.to_node(sigma)],
        lambda _, d: _build_gaussian_rate(x, center, sigma) * d(x),
        numbers=[8 * EPSILON],
        function=_compute_log_gaussian,
    )


_GAUSSIAN = pack_shape_function(SHAPES["gaussian"])
_POLYLINE_SHAPES = {pack_shape_function(shape): shape for shape in SHAPES.values() if shape.corners}
