"""Membership functions. A shape is one scalar function and the properties in its decorator."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, TypeVar

from fuzzylang.scalar_math import (
    clip,
    divide,
    evaluate_log_logistic,
    evaluate_logistic,
    evaluate_s_curve,
    exp,
    interpolate_linear,
    log,
    log1p,
    one_minus_exp,
    select_max,
    select_min,
    sin,
    sqrt,
)

ParameterKind = Literal["position", "width", "rate", "exponent", "level"]
"""What a parameter measures: a point on the axis, a positive length, a non-zero 1/length, a
positive pure number, or a membership."""

_Function = TypeVar("_Function", bound=Callable[..., float])


@dataclass(frozen=True, eq=False)
class Shape:
    """A family of membership functions. Its callables take the parameters one by one."""

    name: str
    function: Callable[..., float]
    parameters: tuple[str, ...]
    kinds: tuple[ParameterKind, ...]
    corners: Callable[..., Iterable[tuple[float, float]]] | None = None
    """Of a straight-sided shape, from left to right. It is level beyond them."""
    breakpoints: Callable[..., Iterable[float]] | None = None
    """Of a curved shape: the points between which it is smooth and monotone."""
    has_unbounded_support: bool = False
    """Whether it has a tail that never reaches 0."""
    log_membership: Callable[..., float] | None = None
    """The logarithm of the function, which neither underflows nor rounds to that of 1."""
    uses_log_odds: bool = False
    """Whether `log_membership` gives the log-odds, which equal the logarithm near 0."""
    complement: Callable[..., float] | None = None
    """Of a curved shape with no `log_membership`: 1 - function, accurate near 0."""
    radius: Callable[..., float] | None = None
    """Of a shape whose only breakpoint is its first parameter: the distance from there to where
    the function has a given level. Without it, that point is found by a search."""
    is_ordered: bool = False
    """Whether the positions must not decrease."""
    has_distinct_positions: bool = False
    """Whether the positions must differ, since their order gives the direction."""
    is_variadic: bool = False
    """Whether the parameters come any number of times; `function` then takes them as a sequence."""

    def compute_membership(self, x: float, parameters: Sequence[float]) -> float:
        """Return the membership of x."""
        return self.function(x, parameters) if self.is_variadic else self.function(x, *parameters)

    def get_parameter_kinds(self, parameters: Sequence[float]) -> tuple[ParameterKind, ...]:
        """Return the kind of each of these parameters."""
        return self.kinds * (len(parameters) // len(self.kinds))

    def compute_knots(self, parameters: Sequence[float]) -> list[float]:
        """Return the sorted points between and beyond which the function is smooth and monotone."""
        if self.corners:
            return sorted({x for x, _ in self.corners(*parameters)})
        return sorted(set(self.breakpoints(*parameters) if self.breakpoints else ()))

    def rescale_parameters(
        self, parameters: Sequence[float], origin: float, unit: float
    ) -> tuple[float, ...]:
        """Return the parameters of the same set on the axis (x - origin) / unit."""
        scale = {"position": unit, "width": unit, "rate": 1 / unit}
        moved = [
            (value - origin if kind == "position" else value) / scale.get(kind, 1)
            for value, kind in zip(parameters, self.get_parameter_kinds(parameters), strict=True)
        ]
        # A shape that is tiny on the new axis must not collapse.
        if self.has_distinct_positions and moved[0] == moved[1]:
            moved[1] = math.nextafter(moved[1], math.inf * (parameters[1] - parameters[0]))
        kinds = zip(moved, self.get_parameter_kinds(parameters), strict=True)
        return tuple(
            value if kind in ("position", "level") else value or 5e-324 for value, kind in kinds
        )


SHAPES: dict[str, Shape] = {}


def _register_shape(*kinds: ParameterKind, **properties: Any) -> Callable[[_Function], _Function]:
    """Register a function as a shape. Its parameters are positions unless `kinds` says more."""

    def add_shape(function: _Function) -> _Function:
        name = function.__name__.replace("_", "-")
        arguments = list(inspect.signature(function).parameters)[1:]
        names = properties.pop("parameters", tuple(word.replace("_", "-") for word in arguments))
        position: tuple[ParameterKind] = ("position",)
        SHAPES[name] = Shape(name, function, names, kinds or position * len(names), **properties)
        return function

    return add_shape


def _get_center(center: float, *_: float) -> list[float]:
    return [center]


@_register_shape(
    corners=lambda a, b, c, d: [(a, 0.0), (b, 1.0), (c, 1.0), (d, 0.0)], is_ordered=True
)
def trapezoid(x: float, a: float, b: float, c: float, d: float) -> float:
    """Rises from a to b, is 1 until c, and falls to d."""
    # Choosing before dividing leaves one division and no branch in a vectorised loop.
    inside = x - a if x < b else d - x
    side = b - a if x < b else d - c
    sloping = inside / side if inside > 0.0 and side > 0.0 else 0.0
    # A conditional result would let the compiler move the division into a branch.
    return select_max(select_min(sloping, 1.0), 1.0 if x >= b and x <= c else 0.0)


@_register_shape(
    corners=lambda left, peak, right: [(left, 0.0), (peak, 1.0), (right, 0.0)], is_ordered=True
)
def triangle(x: float, left: float, peak: float, right: float) -> float:
    """Rises from left to the peak, and falls to right."""
    return trapezoid(x, left, peak, peak, right)


@_register_shape(
    corners=lambda start, end: sorted([(start, 0.0), (end, 1.0)]), has_distinct_positions=True
)
def ramp(x: float, start: float, end: float) -> float:
    """0 at start, 1 at end and beyond, in either direction."""
    return select_min(select_max((x - start) / (end - start), 0.0), 1.0)


@_register_shape(corners=lambda a, b: [(a, 0.0), (a, 1.0), (b, 1.0), (b, 0.0)], is_ordered=True)
def rectangle(x: float, left: float, right: float) -> float:
    """1 from left to right, both included."""
    return 1.0 if x >= left and x <= right else 0.0


@_register_shape(corners=lambda at: [(at, 0.0), (at, 1.0), (at, 0.0)])
def singleton(x: float, at: float) -> float:
    """1 at a single point."""
    return 1.0 if x == at else 0.0


@_register_shape(
    "position",
    "level",
    parameters=("x", "y"),
    corners=lambda *xy: zip(xy[::2], xy[1::2], strict=True),
    is_ordered=True,
    is_variadic=True,
)
def points(x: float, xy: Sequence[float]) -> float:
    """Straight lines through the points, level beyond them. A vertical edge has its top's value."""
    last = len(xy) - 2
    y = xy[1] if x < xy[0] else xy[last + 1] if x > xy[last] else 0.0
    for i in range(0, last + 1, 2):
        if x == xy[i]:
            y = select_max(y, xy[i + 1])
        elif i < last and x > xy[i] and x < xy[i + 2]:
            y = interpolate_linear(x, xy[i], xy[i + 1], xy[i + 2], xy[i + 3])
    return y


def log_gaussian(x: float, center: float, sigma: float) -> float:
    z = (x - center) / sigma
    return -0.5 * z * z


def gaussian_radius(level: float, center: float, sigma: float) -> float:
    return sigma * sqrt(-2.0 * log(level))


@_register_shape(
    "position",
    "width",
    breakpoints=_get_center,
    has_unbounded_support=True,
    log_membership=log_gaussian,
    radius=gaussian_radius,
)
def gaussian(x: float, center: float, sigma: float) -> float:
    """exp(-((x - center) / sigma)² / 2)"""
    return exp(log_gaussian(x, center, sigma))


def log_left_gaussian(x: float, center: float, sigma: float) -> float:
    return log_gaussian(select_max(x, center), center, sigma)


@_register_shape(
    "position",
    "width",
    breakpoints=_get_center,
    has_unbounded_support=True,
    log_membership=log_left_gaussian,
    radius=gaussian_radius,
)
def left_gaussian(x: float, center: float, sigma: float) -> float:
    """1 left of the center, a Gaussian right of it."""
    return exp(log_left_gaussian(x, center, sigma))


def log_right_gaussian(x: float, center: float, sigma: float) -> float:
    return log_gaussian(select_min(x, center), center, sigma)


@_register_shape(
    "position",
    "width",
    breakpoints=_get_center,
    has_unbounded_support=True,
    log_membership=log_right_gaussian,
    radius=gaussian_radius,
)
def right_gaussian(x: float, center: float, sigma: float) -> float:
    """1 right of the center, a Gaussian left of it."""
    return exp(log_right_gaussian(x, center, sigma))


def log_two_gaussians(
    x: float, left: float, left_sigma: float, right: float, right_sigma: float
) -> float:
    return log_right_gaussian(x, left, left_sigma) + log_left_gaussian(x, right, right_sigma)


def _find_two_gaussians_breakpoints(
    left: float, rise: float, right: float, fall: float
) -> list[float]:
    peak = left + (right - left) * (rise / math.hypot(rise, fall)) ** 2
    return [left, right, peak] if left > right else [left, right]


@_register_shape(
    *("position", "width") * 2,
    breakpoints=_find_two_gaussians_breakpoints,
    has_unbounded_support=True,
    log_membership=log_two_gaussians,
)
def two_gaussians(
    x: float, left: float, left_sigma: float, right: float, right_sigma: float
) -> float:
    """A Gaussian rise up to left, times a Gaussian fall from right."""
    return exp(log_two_gaussians(x, left, left_sigma, right, right_sigma))


def log_gaussian_overlap(x: float, left: float, right: float, sigma: float) -> float:
    return select_min(log_gaussian(x, left, sigma), log_gaussian(x, right, sigma))


@_register_shape(
    "position",
    "position",
    "width",
    breakpoints=lambda left, right, _: [left + (right - left) / 2],
    has_unbounded_support=True,
    log_membership=log_gaussian_overlap,
)
def gaussian_overlap(x: float, left: float, right: float, sigma: float) -> float:
    """The lesser of two Gaussians: the lower bound of one whose center is from left to right."""
    return exp(log_gaussian_overlap(x, left, right, sigma))


def bell_odds(x: float, center: float, width: float, slope: float) -> float:
    return -2.0 * slope * log(abs((x - center) / width))


def bell_radius(level: float, center: float, width: float, slope: float) -> float:
    return width * exp(-0.5 / slope * log(divide(level, 1.0 - level)))


@_register_shape(
    "position",
    "width",
    "exponent",
    breakpoints=_get_center,
    has_unbounded_support=True,
    log_membership=bell_odds,
    uses_log_odds=True,
    radius=bell_radius,
)
def bell(x: float, center: float, width: float, slope: float) -> float:
    """1 / (1 + |(x - center) / width|^(2 slope))"""
    return evaluate_logistic(bell_odds(x, center, width, slope))


def sigmoid_odds(x: float, center: float, slope: float) -> float:
    return slope * (x - center)


def sigmoid_radius(level: float, center: float, slope: float) -> float:
    return abs(log(divide(level, 1.0 - level)) / slope)


@_register_shape(
    "position",
    "rate",
    breakpoints=_get_center,
    has_unbounded_support=True,
    log_membership=sigmoid_odds,
    uses_log_odds=True,
    radius=sigmoid_radius,
)
def sigmoid(x: float, center: float, slope: float) -> float:
    """1 / (1 + exp(-slope (x - center)))"""
    return evaluate_logistic(sigmoid_odds(x, center, slope))


def find_turning_points(function: Callable[[float], float], grid: Iterable[float]) -> list[float]:
    """Return where a function turns, given a grid fine enough to show each turn."""
    samples: list[tuple[float, float]] = []
    for x in sorted(grid):
        y = function(x)
        # Steps as small as rounding would show turns that are not there.
        if not samples or not math.isclose(y, samples[-1][1], rel_tol=1e-11):
            samples.append((x, y))
    turns = []
    for ((low, before), (_, y)), (_, (high, after)) in pairwise(pairwise(samples)):
        if (y > before) == (y > after):
            for _ in range(48):
                left, right = low + 0.4 * (high - low), high - 0.4 * (high - low)
                closer = (function(left) > function(right)) == (y > before)
                low, high = (low, right) if closer else (left, high)
            turns.append((low + high) / 2)
    return turns


def _make_sigmoid_pair_breakpoints(
    log_function: Callable[..., float], sign: int
) -> Callable[..., list[float]]:
    """`sign` is -1 for the difference, whose second sigmoid counts as facing the other way."""

    def find_breakpoints(c1: float, s1: float, c2: float, s2: float) -> list[float]:
        def compute_logarithm(x: float) -> float:
            return log_function(x, c1, s1, c2, s2)

        steps = [side * 1.3**power for power in range(-6, 25) for side in (-1, 1)]
        grid = [c + step / s for c, s in ((c1, s1), (c2, s2)) for step in steps]
        crossing = [c1 + (c1 - c2) * s2 / (s1 - s2)] if s1 != s2 and sign < 0 else []
        turns = find_turning_points(compute_logarithm, grid + crossing)
        if s1 * s2 * sign < 0:
            # On a top too flat to search, the peak is where the two tails balance.
            peak = c1 + ((c1 - c2) * sign * s2 + math.log(abs(s1 / s2))) / (s1 - sign * s2)
            if compute_logarithm(peak) > -1e-9:
                turns = [peak, *(x for x in turns if compute_logarithm(x) < -1e-8)]
        return [c1, c2, *turns, *crossing]

    return find_breakpoints


def log_sigmoid_product(
    x: float, center1: float, slope1: float, center2: float, slope2: float
) -> float:
    first, second = sigmoid_odds(x, center1, slope1), sigmoid_odds(x, center2, slope2)
    return evaluate_log_logistic(first) + evaluate_log_logistic(second)


@_register_shape(
    *("position", "rate") * 2,
    breakpoints=_make_sigmoid_pair_breakpoints(log_sigmoid_product, 1),
    has_unbounded_support=True,
    log_membership=log_sigmoid_product,
)
def sigmoid_product(
    x: float, center1: float, slope1: float, center2: float, slope2: float
) -> float:
    """The product of two sigmoids."""
    return sigmoid(x, center1, slope1) * sigmoid(x, center2, slope2)


def log_sigmoid_difference(
    x: float, center1: float, slope1: float, center2: float, slope2: float
) -> float:
    """σ(a) - σ(b) = σ(a) σ(-b) (1 - exp(b - a)), in which nothing cancels."""
    first, second = sigmoid_odds(x, center1, slope1), sigmoid_odds(x, center2, slope2)
    gap = abs((slope1 - slope2) * (x - center1) + slope2 * (center2 - center1))
    apart = log1p(-exp(-gap)) if gap > 1.0 else log(one_minus_exp(-gap))
    return (
        evaluate_log_logistic(select_max(first, second))
        + evaluate_log_logistic(-select_min(first, second))
        + apart
    )


@_register_shape(
    *("position", "rate") * 2,
    breakpoints=_make_sigmoid_pair_breakpoints(log_sigmoid_difference, -1),
    has_unbounded_support=True,
    log_membership=log_sigmoid_difference,
)
def sigmoid_difference(
    x: float, center1: float, slope1: float, center2: float, slope2: float
) -> float:
    """The distance between two sigmoids."""
    return exp(log_sigmoid_difference(x, center1, slope1, center2, slope2))


def s_curve_complement(x: float, start: float, end: float) -> float:
    return evaluate_s_curve(ramp(x, end, start))


@_register_shape(
    breakpoints=lambda start, end: [start, (start + end) / 2, end],
    complement=s_curve_complement,
    has_distinct_positions=True,
)
def s_curve(x: float, start: float, end: float) -> float:
    """A ramp smoothed by two parabolas, in either direction."""
    return evaluate_s_curve(ramp(x, start, end))


def pi_curve_complement(x: float, a: float, b: float, c: float, d: float) -> float:
    if x >= b and x <= c:
        return 0.0
    return evaluate_s_curve(ramp(x, b, a) if x < b else ramp(x, c, d)) if x > a and x < d else 1.0


@_register_shape(
    breakpoints=lambda a, b, c, d: [a, (a + b) / 2, b, c, (c + d) / 2, d],
    complement=pi_curve_complement,
    is_ordered=True,
)
def pi_curve(x: float, a: float, b: float, c: float, d: float) -> float:
    """A trapezoid whose sides are s-curves."""
    return evaluate_s_curve(trapezoid(x, a, b, c, d))


def cosine_complement(x: float, center: float, width: float) -> float:
    root = sin(math.pi * clip((x - center) / width, -0.5, 0.5))
    return root * root


@_register_shape(
    "position",
    "width",
    breakpoints=lambda at, width: [at - width / 2, at, at + width / 2],
    complement=cosine_complement,
)
def cosine(x: float, center: float, width: float) -> float:
    """One raised period of a cosine, `width` from foot to foot."""
    # Measured from the nearer foot, a small value keeps its precision.
    inside = select_min(x - (center - width / 2.0), (center + width / 2.0) - x)
    root = sin(math.pi * clip(inside / width, 0.0, 0.5))
    return root * root


def concave_complement(x: float, inflection: float, end: float) -> float:
    distance = select_max((end - x) / (end - inflection), 0.0)
    return distance / (1.0 + distance)


@_register_shape(
    breakpoints=lambda _, end: [end],
    has_unbounded_support=True,
    complement=concave_complement,
    has_distinct_positions=True,
)
def concave(x: float, inflection: float, end: float) -> float:
    """A hyperbola that is 1/2 at the inflection, and 1 at end and beyond."""
    return 1.0 / (1.0 + select_max((end - x) / (end - inflection), 0.0))


def log_spike(x: float, center: float, width: float) -> float:
    return -abs(10.0 * (x - center) / width)


@_register_shape(
    "position",
    "width",
    breakpoints=_get_center,
    has_unbounded_support=True,
    log_membership=log_spike,
)
def spike(x: float, center: float, width: float) -> float:
    """exp(-|10 (x - center) / width|)"""
    return exp(log_spike(x, center, width))


def circle_complement(t: float) -> float:
    """1 - √(1 - t²)"""
    return t * t / (1.0 + sqrt((1.0 - t) * (1.0 + t)))


def arc_complement(x: float, start: float, end: float) -> float:
    return circle_complement(ramp(x, end, start))


@_register_shape(
    breakpoints=lambda start, end: [start, end],
    complement=arc_complement,
    has_distinct_positions=True,
)
def arc(x: float, start: float, end: float) -> float:
    """A quarter ellipse: 0 at start, 1 at end and beyond, in either direction."""
    t = ramp(x, start, end)
    return sqrt(t * (2.0 - t))


def semi_ellipse_complement(x: float, left: float, right: float) -> float:
    return circle_complement(clip((2.0 * x - (left + right)) / (right - left), -1.0, 1.0))


@_register_shape(
    breakpoints=lambda left, right: [left, (left + right) / 2, right],
    complement=semi_ellipse_complement,
    is_ordered=True,
    has_distinct_positions=True,
)
def semi_ellipse(x: float, left: float, right: float) -> float:
    """Half an ellipse that stands on left and right."""
    return select_min(2.0 * sqrt(ramp(x, left, right) * ramp(x, right, left)), 1.0)


GAUSSIAN_SHAPES = tuple(shape for shape in SHAPES.values() if shape.radius is gaussian_radius)
"""The shapes that are one Gaussian of (center, sigma) wherever they are not 1."""
