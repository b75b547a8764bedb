"""Segments of Gaussians and bells in closed form, which is faster than their tables.

The parameters of a Gaussian segment's curve are (center, sigma, height), on the segment's own axis.
Those of a bell's are its own, and then its height.
"""

from dataclasses import replace
from math import pi

from fuzzylang import operators
from fuzzylang.geometry.fuzzy_set import FuzzySet
from fuzzylang.geometry.monotone_segments import AreaMoment, MonotoneSegment
from fuzzylang.scalar_math import MIN_DIVISOR, clip, erfc, exp, log, select_max, sqrt

_MAX_SIZE = 4.0
"""With a greater sigma or a center further outside the range, the differences lose digits."""


def evaluate_gaussian_segment(segment: MonotoneSegment, x: float, offset: float) -> float:
    parameters = segment.curve.parameters
    z = (x - parameters[0] + offset) / parameters[1]
    return parameters[2] * exp(-0.5 * z * z)


def invert_gaussian_segment(segment: MonotoneSegment, level: float) -> float:
    parameters = segment.curve.parameters
    z = sqrt(-2.0 * log(clip(level / parameters[2], MIN_DIVISOR, 1.0)))
    distance = -parameters[1] * z if segment.left < segment.right else parameters[1] * z
    return clip(parameters[0] + distance, segment.start, segment.stop)


def integrate_gaussian_segment(segment: MonotoneSegment, start: float, stop: float) -> AreaMoment:
    center, sigma = segment.curve.parameters[0], segment.curve.parameters[1]
    # Both ends are on one side of the center, so erfc of their distances is accurate in the tail.
    a, b = abs(start - center) / (sqrt(2.0) * sigma), abs(stop - center) / (sqrt(2.0) * sigma)
    scale = segment.curve.parameters[2] * sigma
    area = scale * sqrt(pi / 2.0) * abs(erfc(a) - erfc(b))
    return AreaMoment(area, center * area + scale * sigma * (exp(-a * a) - exp(-b * b)))


def invert_bell_segment(segment: MonotoneSegment, level: float) -> float:
    parameters = segment.curve.parameters
    log_odds = log(select_max(parameters[3] - level, 0.0)) - log(level)
    distance = parameters[1] * exp(log_odds / (2.0 * parameters[2]))
    offset = parameters[0] + (-distance if segment.left < segment.right else distance)
    return clip(segment.curve.anchor + offset, segment.start, segment.stop)


def get_closed_form_segments(term: FuzzySet) -> list[MonotoneSegment]:
    """Return `term.segments`, with each that is a part of a Gaussian or a bell in closed form."""
    height = 1.0
    for hedge in term.curve.hedges:
        if hedge.function is not operators.product:
            return term.segments
        height *= hedge.amount
    return [_convert_segment(term, segment, height) for segment in term.segments]


def _convert_segment(term: FuzzySet, segment: MonotoneSegment, height: float) -> MonotoneSegment:
    rises = segment.left < segment.right
    match term.shape.name, term.parameters:
        case (("gaussian" | "left-gaussian" | "right-gaussian"), (center, sigma)):
            pass
        case "two-gaussians", (left, left_sigma, right, right_sigma) if left <= right:
            center, sigma = (left, left_sigma) if rises else (right, right_sigma)
        case "gaussian-overlap", (left, right, sigma):
            center = max(left, right) if rises else min(left, right)
        case "bell", _ if segment.integral_table:
            curve = replace(segment.curve, parameters=(*segment.curve.parameters, height))
            return replace(segment, invert=invert_bell_segment, curve=curve)
        case _:
            return segment
    if not segment.integral_table or max(sigma, abs(center - term.curve.anchor)) > _MAX_SIZE:
        return segment
    # Callers read the table's positions, which are relative to the anchor.
    return replace(
        segment,
        height=evaluate_gaussian_segment,
        invert=invert_gaussian_segment,
        integrate=integrate_gaussian_segment,
        curve=replace(segment.curve, parameters=(center, sigma, height)),
    )
