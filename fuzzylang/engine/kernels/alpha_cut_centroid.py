"""The exact centroid under min and max, with no branch inside a loop over rows.

Cut at a level α, the aggregated set is a union of intervals. Its area is the integral over α of
their right ends minus their left ends, and its moment likewise with x²/2. A side of a term is
such an end at the levels below the term's strength and above the strength of every term that
covers the side. Which terms cover it, between which levels, is known beforehand.
"""

from collections.abc import Sequence
from math import pi

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import MIN_DIVISOR, clip, erfc, log, select_max, sqrt


@kernel_record
class Edge:
    """The straight side x + slope · (α - low), from level low to high."""

    strength: int
    cover: int
    low: float
    high: float
    x: float
    slope: float
    is_right: bool
    """Whether it is the right end of an interval, and so adds to the area."""


@kernel_record
class Edges:
    moment: int
    area: int
    edges: Sequence[Edge]


def integrate_linear_edges(operation: Edges, registers: RegisterFile) -> None:
    for row in range(registers.row_count):
        registers[operation.area][row] = 0.0
        registers[operation.moment][row] = 0.0
    for edge in operation.edges:
        # Most edges add nothing, and one row has no vector loop for this branch to break.
        if registers.row_count == 1:
            strength = registers[edge.strength][0]
            if strength <= edge.low or strength <= registers[edge.cover][0]:
                continue
        for row in range(registers.row_count):
            top = clip(registers[edge.strength][row], edge.low, edge.high)
            bottom = clip(registers[edge.cover][row], edge.low, top)
            a = edge.x + edge.slope * (bottom - edge.low)
            height = top - bottom
            b = a + edge.slope * height
            rise = height if edge.is_right else -height
            registers[operation.area][row] += rise * (a + b)
            registers[operation.moment][row] += rise * (a * (a + b) + b * b)
    for row in range(registers.row_count):
        registers[operation.area][row] *= 0.5
        registers[operation.moment][row] *= 1.0 / 6.0


def integrate_deviation(level: float) -> float:
    """∫ z dα from 0 to the level, where a Gaussian is α at z sigmas from its center."""
    z = sqrt(-2.0 * log(select_max(level, MIN_DIVISOR)))
    return level * z + sqrt(pi / 2.0) * erfc(z / sqrt(2.0)) if level > 0.0 else 0.0


def integrate_squared_deviation(level: float) -> float:
    """∫ z² dα from 0 to the level."""
    return 2.0 * level * (1.0 - log(select_max(level, MIN_DIVISOR)))


@kernel_record
class Band:
    """One of the integrals of 1, z and z² along a Gaussian side. Each grows with the level."""

    strength: int
    cover: int
    low: float
    high: float
    area: float
    moment: float


@kernel_record
class Bands:
    moment: int
    area: int
    bands: Sequence[Band]


def integrate_gaussian_edges(operation: Bands, registers: RegisterFile) -> None:
    for row in range(registers.row_count):
        registers[operation.area][row] = 0.0
        registers[operation.moment][row] = 0.0
    for band in operation.bands:
        if registers.row_count == 1:
            strength = registers[band.strength][0]
            if strength <= band.low or strength <= registers[band.cover][0]:
                continue
        for row in range(registers.row_count):
            top = clip(registers[band.strength][row], band.low, band.high)
            rise = top - clip(registers[band.cover][row], band.low, top)
            registers[operation.area][row] += rise * band.area
            registers[operation.moment][row] += rise * band.moment
