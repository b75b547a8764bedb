"""Quadrature rules, and the table of a curved segment's integral."""

import functools
import math
from collections.abc import Iterator
from itertools import pairwise

from fuzzylang import operators
from fuzzylang.geometry import monotone_segments
from fuzzylang.geometry.monotone_segments import (
    SHORT_RULE,
    CumulativeIntegralEntry,
    Curve,
    HedgeRecord,
    QuadratureNode,
)
from fuzzylang.geometry.shape_functions import ShapeFunction, pack_shape_function
from fuzzylang.scalar_math import INTEGRATION_TOLERANCE
from fuzzylang.shapes import SHAPES

# For shape(center, size): its width is size**exponent, and it underflows within `extent` widths.
_EXPONENTIAL_TAILS = {
    pack_shape_function(SHAPES[name]): (exponent, extent)
    for name, exponent, extent in [("gaussian", 1, 39.0), ("sigmoid", -1, 750.0)]
}


def build_integral_table(
    curve: Curve, width: float, low: tuple[float, float], high: tuple[float, float]
) -> Iterator[CumulativeIntegralEntry]:
    """Return the integral table of a segment, from `low` to `high`, each given as (u, level)."""
    if curve.shape in _EXPONENTIAL_TAILS and curve.parameters[0] == high[0] == 0:
        return _scale_standard_table(curve, low, high)
    return _subdivide_segment(curve, width, low, high)


@functools.lru_cache(maxsize=64)
def _build_standard_cells(
    shape: ShapeFunction, sign: float, hedges: tuple[tuple[operators.Norm, float], ...], end: float
) -> list[CumulativeIntegralEntry]:
    """Return the table of shape(0, sign) from `end` to 0, with each cell's own area and moment."""
    curve = Curve(0.0, shape, (0.0, sign), [HedgeRecord(*hedge) for hedge in hedges])
    low, high = ((u, monotone_segments.evaluate_curve(curve, u)) for u in (end, 0.0))
    nodes = compute_gauss_nodes(2 * SHORT_RULE)
    return [
        CumulativeIntegralEntry(
            a.u, a.level, *monotone_segments.integrate_curve(curve, nodes, *sorted((a.u, b.u)))
        )
        for a, b in pairwise(_subdivide_segment(curve, 1.0, low, high))
    ]


def _scale_standard_table(
    curve: Curve, low: tuple[float, float], high: tuple[float, float]
) -> Iterator[CumulativeIntegralEntry]:
    """Return an exponential tail needs hundreds of entries, so all widths share one subdivision."""
    (exponent, extent), size = _EXPONENTIAL_TAILS[curve.shape], curve.parameters[1]
    scale = abs(size) ** exponent
    hedges = tuple((hedge.function, hedge.amount) for hedge in curve.hedges)
    cells = _build_standard_cells(
        curve.shape, math.copysign(1.0, size), hedges, math.copysign(extent, low[0])
    )
    inner = [cell for cell in cells if abs(cell.u) * scale < abs(low[0]) * (1 - 1e-9)]
    yield CumulativeIntegralEntry(*low, 0.0, 0.0)
    start = inner[0].u * scale if inner else 0.0
    area, moment = monotone_segments.integrate_curve(
        curve, compute_gauss_nodes(2 * SHORT_RULE), *sorted((low[0], start))
    )
    for cell in inner:
        yield CumulativeIntegralEntry(cell.u * scale, cell.level, area, moment)
        area, moment = area + cell.area * scale, moment + cell.moment * scale * scale
    yield CumulativeIntegralEntry(*high, area, moment)


def _subdivide_segment(
    curve: Curve, width: float, low: tuple[float, float], high: tuple[float, float]
) -> Iterator[CumulativeIntegralEntry]:
    """Bisect a segment until the short rule on both halves agrees with the long rule."""
    short, long = compute_gauss_nodes(SHORT_RULE), compute_gauss_nodes(2 * SHORT_RULE)
    (u, level), area, moment = low, 0.0, 0.0
    direction = math.copysign(1.0, high[0] - u)
    yield CumulativeIntegralEntry(u, level, area, moment)
    ahead, attempts = [high], 0
    while ahead:
        v, next_level = ahead[-1]
        middle, length, rise, attempts = (u + v) / 2, abs(v - u), next_level - level, attempts + 1
        inner = [
            monotone_segments.evaluate_curve(curve, x)
            for x in ((u + middle) / 2, middle, (middle + v) / 2)
        ]
        # Far down a tail, the tail is a small fraction even of a set that is clipped there.
        tolerance = INTEGRATION_TOLERANCE * (10 if next_level > 1e-12 * high[1] else 1e4)
        # Near the end of the support, the rounding of u dominates the integration error.
        allowed = (
            tolerance * (area + inner[1] * length) + 1e-305 * length + 1e-15 * abs(middle) * rise
        )
        # Only rounding noise can take this many iterations.
        allowed *= 1.05 ** max(0, attempts - 2000)
        tiny = length <= 1e-13 * max(abs(u), abs(v), width)
        # If one quarter is constant, a rule's nodes may all miss the change in another.
        min_rise = min(b - a for a, b in pairwise([level, *inner, next_level]))
        if tiny or min_rise >= 0.002 * rise or rise * length <= allowed:
            whole = monotone_segments.integrate_curve(curve, long, u, v)
            first, second = (
                monotone_segments.integrate_curve(curve, short, *ends)
                for ends in ((u, middle), (middle, v))
            )
            residual = first.area + second.area - whole.area
            # The moment detects a jump at the midpoint, where the areas agree by symmetry.
            moment_error = first.moment + second.moment - whole.moment - middle * residual
            rounding = 1e-15 * abs(whole.moment)
            if tiny or (
                abs(residual) <= allowed and abs(moment_error) <= allowed * length + rounding
            ):
                u, level = ahead.pop()
                area, moment = area + direction * whole.area, moment + direction * whole.moment
                yield CumulativeIntegralEntry(u, level, area, moment)
                continue
        ahead.append((middle, inner[1]))


@functools.cache
def compute_gauss_nodes(count: int) -> tuple[QuadratureNode, ...]:
    """Return the Gauss-Legendre rule, by Newton's method on the Legendre polynomial."""
    nodes = []
    for index in range(count):
        x = math.cos(math.pi * (index + 0.75) / (count + 0.5))
        for _ in range(6):
            before, value = 1.0, x
            for n in range(2, count + 1):
                before, value = value, ((2 * n - 1) * x * value - (n - 1) * before) / n
            slope = count * (x * value - before) / (x * x - 1)
            x -= value / slope
        nodes.append(QuadratureNode((1 - x) / 2, 1 / ((1 - x * x) * slope * slope), 0.0))
    return tuple(nodes)


@functools.cache
def compute_clenshaw_curtis_nodes(count: int = 16) -> tuple[QuadratureNode, ...]:
    """Return the Clenshaw-Curtis rule on count + 1 points, checked by that on every other point."""

    def compute_weight(k: int, n: int) -> float:
        terms = (
            (1 if 2 * j == n else 2) / (4 * j * j - 1) * math.cos(2 * j * k * math.pi / n)
            for j in range(1, n // 2 + 1)
        )
        return (0.5 if k in (0, n) else 1) * (1 - sum(terms)) / n

    return tuple(
        QuadratureNode(
            (1 - math.cos(k * math.pi / count)) / 2,
            compute_weight(k, count),
            0.0 if k % 2 else compute_weight(k // 2, count // 2),
        )
        for k in range(count + 1)
    )
