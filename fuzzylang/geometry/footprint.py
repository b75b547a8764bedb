"""The footprint of an interval type-2 term: the region between its lower and upper membership."""

import functools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from fuzzylang import operators, shapes
from fuzzylang.geometry.float_search import bisect_boundary, next_float_down, next_float_up
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.geometry.shape_functions import pack_parameters, pack_shape_function
from fuzzylang.scalar_math import evaluate_log_logistic, select_max, select_min
from fuzzylang.shapes import Shape

LAGGED_PREFIX = "lagged-"
"""Precedes the name of a curved shape in that of its `get_lagged_shape`."""
_TOLERANCE = 1e-9
_ROUNDING_ERROR = 1e-12
_GRID_SIZE = 32
_MOVING_FEET = {"ramp": ((0, 1),), "triangle": ((0, 1), (2, 1)), "trapezoid": ((0, 1), (3, 2))}
"""The parameter index of each foot, with that of the top that it rises to."""


def subtract_lag(degree: float, lag: float) -> float:
    """Return max(0, (degree - lag) / (1 - lag))."""
    return select_max(degree - lag, 0.0) / (1.0 - lag)


def apply_lag(function: MembershipFunction, lag: float) -> MembershipFunction:
    """Return `function` with `subtract_lag` applied to its shape, before its height.

    A straight-sided shape stays the same shape. A curved one becomes its `get_lagged_shape`.
    """
    shape, parameters = function.shape, list(function.parameters)
    if lag == 0:
        return function
    if not shape.corners:
        return replace(function, shape=get_lagged_shape(shape), parameters=(*parameters, lag))
    if shape.is_variadic:
        corners = list(shape.corners(*parameters))
        parameters = [corners[0][0], subtract_lag(corners[0][1], lag)]
        for (x0, y0), (x1, y1) in pairwise(corners):
            if min(y0, y1) < lag < max(y0, y1):
                parameters += [min(x0 + (x1 - x0) * ((lag - y0) / (y1 - y0)), x1), 0.0]
            parameters += [x1, subtract_lag(y1, lag)]
    for foot, top in _MOVING_FEET.get(shape.name, ()):
        moved = parameters[foot] + lag * (parameters[top] - parameters[foot])
        is_collapsed = shape.has_distinct_positions and moved == parameters[top]
        parameters[foot] = math.nextafter(moved, parameters[foot]) if is_collapsed else moved
    return replace(function, parameters=tuple(parameters))


@functools.cache
def get_lagged_shape(shape: Shape) -> Shape:
    """Return `subtract_lag` of a curved shape, as a shape whose last parameter is the lag."""
    count, evaluate_shape = len(shape.kinds), pack_shape_function(shape)
    decode_tail: operators.Norm
    if shape.complement:
        evaluate_tail, decode_tail = pack_parameters(shape, shape.complement), operators.product
    else:
        evaluate_tail = pack_shape_function(shape, True)
        decode_tail = (
            operators.complement_of_odds if shape.uses_log_odds else operators.complement_of_log
        )

    def evaluate_lagged(x: float, parameters: Sequence[float]) -> float:
        return subtract_lag(evaluate_shape(x, parameters), parameters[count])

    def evaluate_complement(x: float, parameters: Sequence[float]) -> float:
        complement = decode_tail(evaluate_tail(x, parameters), 1.0)
        return select_min(complement / (1.0 - parameters[count]), 1.0)

    def find_breakpoints(*parameters: float) -> Iterator[float]:
        def is_positive(x: float) -> bool:
            return evaluate_lagged(x, parameters) > 0.0

        knots = shape.compute_knots(parameters[:count])
        yield from filter(is_positive, knots)
        for start, stop in pairwise([-sys.float_info.max / 16, *knots, sys.float_info.max / 16]):
            if is_positive(start) != is_positive(stop):
                boundary = bisect_boundary(is_positive, start, stop)
                yield next_float_up(boundary) if is_positive(start) else boundary

    return Shape(
        LAGGED_PREFIX + shape.name,
        evaluate_lagged,
        (*shape.parameters, "lag"),
        (*shape.kinds, "level"),
        breakpoints=find_breakpoints,
        complement=evaluate_complement,
        has_distinct_positions=shape.has_distinct_positions,
        # Its functions take the parameters as one sequence.
        is_variadic=True,
    )


def find_lower_excess(lower: MembershipFunction, upper: MembershipFunction) -> float | None:
    """Return a point at which `lower` exceeds `upper` by more than rounding, or None.

    Neither may have hedges. For straight-sided shapes the knots decide. For curved ones it searches
    a grid between the knots and in both tails, and refines each local maximum of the difference.
    """
    if _is_narrower_copy(lower, upper):
        return None
    compares_tails = bool(lower.shape.log_membership and upper.shape.log_membership)

    def compute_excess(x: float) -> float:
        if compares_tails:
            below, above = _compute_log_membership(lower, x), _compute_log_membership(upper, x)
            excess = below - above - _TOLERANCE * (1.0 - below)
            return excess if math.isfinite(excess) else -math.inf
        below, above = (f.height * f.shape.compute_membership(x, f.parameters) for f in functions)
        return below - above * (1.0 + _TOLERANCE) - _ROUNDING_ERROR

    functions = lower, upper
    knots = sorted({x for f in functions for x in f.shape.compute_knots(f.parameters)})
    points = [y for x in knots for y in (x, next_float_down(x), next_float_up(x))]
    if not (lower.shape.corners and upper.shape.corners):
        grid = [
            a + (b - a) * (i / _GRID_SIZE) for a, b in pairwise(knots) for i in range(_GRID_SIZE)
        ]
        for width in {knots[-1] - knots[0], *_get_widths(lower), *_get_widths(upper)}:
            steps = [width * 1.25**power for power in range(-24, 64)]
            grid += [x + side * step for step in steps for side in (-1, 1) for x in knots]
        points += [*shapes.find_turning_points(compute_excess, grid), *grid]
    # A point near the knots is the most useful one in a message.
    excessive = [x for x in points if compute_excess(x) > 0.0]
    return min(excessive, key=lambda x: abs(x - knots[len(knots) // 2]), default=None)


def _is_narrower_copy(lower: MembershipFunction, upper: MembershipFunction) -> bool:
    """Return whether `lower` differs from `upper` only by smaller widths and a smaller height."""
    if lower.shape is not upper.shape or lower.shape.is_variadic or lower.height > upper.height:
        return False
    triples = zip(lower.parameters, upper.parameters, lower.shape.kinds, strict=True)
    return all(a == b or (kind == "width" and 0 < a < b) for a, b, kind in triples)


def _compute_log_membership(function: MembershipFunction, x: float) -> float:
    tail = pack_shape_function(function.shape, True)(x, function.parameters)
    logarithm = evaluate_log_logistic(tail) if function.shape.uses_log_odds else tail
    return logarithm + math.log(function.height)


def _get_widths(function: MembershipFunction) -> list[float]:
    sizes = zip(function.parameters, function.shape.kinds, strict=False)
    return [v if kind == "width" else 1 / abs(v) for v, kind in sizes if kind in ("width", "rate")]
