"""Membership functions on arrays, and the roles of their parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzylang import shapes
from fuzzylang.data.arrays import FloatArray
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.shapes import Shape


def _compute_log_sigmoid(x: Any, center: Any, slope: Any) -> Any:
    return _compute_log_logistic(shapes.sigmoid_odds(x, center, slope))


def _compute_log_logistic(odds: Any) -> Any:
    return np.minimum(odds, 0.0) - np.log1p(np.exp(-np.abs(odds)))


def _compute_log_gaussians(x: Any, left: Any, left_sigma: Any, right: Any, right_sigma: Any) -> Any:
    rise = shapes.log_gaussian(np.minimum(x, left), left, left_sigma)
    return rise + shapes.log_gaussian(np.maximum(x, right), right, right_sigma)


_ARRAY_LOG_FUNCTIONS: dict[Callable[..., float], Callable[..., Any]] = {
    shapes.gaussian: shapes.log_gaussian,
    shapes.spike: shapes.log_spike,
    shapes.sigmoid: _compute_log_sigmoid,
    shapes.two_gaussians: _compute_log_gaussians,
    shapes.gaussian_overlap: lambda x, left, right, sigma: np.minimum(
        shapes.log_gaussian(x, left, sigma), shapes.log_gaussian(x, right, sigma)
    ),
    shapes.left_gaussian: lambda x, c, sigma: shapes.log_gaussian(np.maximum(x, c), c, sigma),
    shapes.right_gaussian: lambda x, c, sigma: shapes.log_gaussian(np.minimum(x, c), c, sigma),
    shapes.bell: lambda x, c, width, slope: _compute_log_logistic(
        -2.0 * slope * np.log(np.abs((x - c) / width))
    ),
    shapes.sigmoid_product: lambda x, c1, slope1, c2, slope2: (
        _compute_log_sigmoid(x, c1, slope1) + _compute_log_sigmoid(x, c2, slope2)
    ),
}
"""Faster forms of the common curves. Any other curve is evaluated one element at a time."""


def compute_memberships(shape: Shape, x: FloatArray, parameters: Sequence[Any]) -> FloatArray:
    """Return the membership of each element of `x`."""
    if not shape.corners:
        return np.exp(compute_log_membership(shape, x, parameters))
    coordinates, levels = zip(*shape.corners(*parameters), strict=True)
    degrees = np.asarray(np.interp(x, coordinates, levels))
    for edge in (a for a, b in pairwise(coordinates) if a == b):
        degrees[x == edge] = shape.compute_membership(edge, parameters)
    return degrees


def compute_log_membership(shape: Shape, x: FloatArray, parameters: Sequence[Any]) -> FloatArray:
    """Return log μ(x), which does not underflow. The parameters of a curve broadcast with `x`."""
    with np.errstate(all="ignore"):
        if shape.corners:
            return np.log(compute_memberships(shape, x, parameters))
        if function := _ARRAY_LOG_FUNCTIONS.get(shape.function):
            return np.asarray(function(x, *parameters))
        if not shape.log_membership:
            return np.asarray(np.log(np.vectorize(shape.function, otypes=[float])(x, *parameters)))
        values = np.vectorize(shape.log_membership, otypes=[float])(x, *parameters)
        return np.asarray(_compute_log_logistic(values) if shape.uses_log_odds else values)


def compute_log_slope(before: FloatArray, after: FloatArray, step: float) -> FloatArray:
    """Return the difference quotient of two log memberships, or 0 where a membership is 0."""
    with np.errstate(invalid="ignore"):
        slopes = (after - before) / step
    slopes[~np.isfinite(slopes)] = 0.0
    return slopes


def differentiate_log_corners(
    function: MembershipFunction, x: FloatArray, directions: Iterable[Sequence[float]]
) -> Iterator[FloatArray]:
    """Yield the derivative of log μ(x) of a straight-sided shape, along each change of parameters.

    It is 0 where μ is 0, and the mean of both sides at a corner.
    """
    corners, values = function.shape.corners, function.parameters
    assert corners
    xs, ys = zip(*corners(*values), strict=True)
    inner_slopes = (
        (d - b) / (c - a) if a < c else 0.0 for (a, b), (c, d) in pairwise(zip(xs, ys, strict=True))
    )
    slopes = np.array([0.0, *inner_slopes, 0.0])
    degrees = np.interp(x, xs, ys)
    reciprocals = np.divide(1.0, degrees, out=np.zeros(len(x)), where=degrees > 0)
    sides = slopes[np.searchsorted(xs, x, "left")] + slopes[np.searchsorted(xs, x, "right")]
    # A missing x has no derivative; `fmin` replaces its NaN.
    x, by_position = np.fmin(x, xs[-1]), -0.5 * sides * reciprocals
    # The corners of a ramp are sorted by position; other shapes keep the parameters' order.
    ranks = (
        sorted(range(len(values)), key=values.__getitem__)
        if function.shape.has_distinct_positions
        else None
    )
    for direction in directions:
        if ranks:
            yield by_position * np.interp(x, xs, [direction[index] for index in ranks])
            continue
        x_changes, y_changes = zip(*corners(*direction), strict=True)
        derivative = by_position * np.interp(x, xs, x_changes)
        if function.shape.is_variadic:
            derivative += reciprocals * np.interp(x, xs, y_changes)
        yield derivative


def find_position_indices(function: MembershipFunction) -> list[int]:
    """Return the indices of the parameters that are points on the axis."""
    kinds = function.shape.get_parameter_kinds(function.parameters)
    return [index for index, kind in enumerate(kinds) if kind == "position"]


def find_peak_indices(function: MembershipFunction) -> list[int]:
    """Return the indices of the positions at which the shape is highest."""
    values = function.parameters
    levels = {
        index: function.shape.compute_membership(values[index], values)
        for index in find_position_indices(function)
    }
    peak = max(levels.values())
    return [index for index, level in levels.items() if level == peak]


def find_vertical_edges(function: MembershipFunction) -> set[int]:
    """Return the indices of the positions that form a vertical edge."""
    shape, values = function.shape, function.parameters
    indices = find_position_indices(function)
    return {
        index
        for pair in pairwise(indices)
        if shape.is_ordered and values[pair[0]] == values[pair[1]]
        if shape.is_variadic or indices[0] in pair or indices[-1] in pair
        for index in pair
    }


def has_linear_center(function: MembershipFunction, bounds: tuple[float, float] | None) -> bool:
    """Return whether the middle of the peak within `bounds` is the mean of the peak positions."""
    shape, values = function.shape, function.parameters
    if function.hedges or "rate" in shape.kinds:
        return False
    if shape.function is shapes.singleton or bounds is None:
        return True
    peaks = [values[index] for index in find_peak_indices(function)]
    tails = (shape.compute_membership(x, values) for x in (-1e300, 1e300))
    is_inside = bounds[0] <= min(peaks) and max(peaks) <= bounds[1]
    return is_inside and max(tails) < shape.compute_membership(peaks[0], values)
