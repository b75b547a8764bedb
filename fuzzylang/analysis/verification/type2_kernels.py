"""Enclosures of the left end of a type-reduced interval, and of its slope.

The left end is the point c after which the decreasing function

    φ(c) = ∫ (y - c)·upper below c + ∫ (y - c)·lower above c

is negative. Over a box, φ is least with the greatest upper and the least lower set, and greatest
with the opposite choice. There the "lower" set can be the larger one, so the Karnik-Mendel
iteration does not apply, and only the sign of φ moves an end of the bracket. The right end is the
mirror image: `numbers[0]` is 1 for the left end, and -1 for the right one.
"""

from typing import NamedTuple

from fuzzylang.analysis.verification.interval_kernels import (
    TINY,
    Operation,
    multiply_ends,
    multiply_intervals,
    store_interval,
)
from fuzzylang.analysis.verification.set_kernels import (
    END_CELL,
    FIRST_CELL,
    STRIP_AREA,
    enclose_height_slope,
)
from fuzzylang.engine.kernels.karnik_mendel import BAND_STRIDE, integrate_line
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import AreaMoment
from fuzzylang.scalar_math import EPSILON, INFINITY, select_max, select_min

# On the axis of a set's transform, whose width is 1 to 2.
_CENTROID_TOLERANCE = 1e-11


class Bracket(NamedTuple):
    """The root of φ is in [low, high]."""

    low: float
    high: float
    switch: float
    """The next point at which to evaluate φ."""
    step: float
    """The length of the last Newton step."""


def _narrow_bracket(bracket: Bracket, mass: AreaMoment, tolerance: float) -> Bracket:
    """Take a Newton step, or bisect if that is slow. `mass` is -φ' and φ at `bracket.switch`."""
    is_past_root = mass.moment < 0.0
    low = bracket.low if is_past_root else bracket.switch
    high = bracket.switch if is_past_root else bracket.high
    step = abs(mass.moment) / mass.area if mass.area > 0.0 else INFINITY
    # Stepping past the root closes the bracket from both sides.
    switch = bracket.switch + (step + tolerance) * (-1.0 if is_past_root else 1.0)
    switch = select_max(select_min(switch, high - tolerance), low + tolerance)
    if step < 0.45 * bracket.step:
        return Bracket(low, high, switch, step)
    return Bracket(low, high, 0.5 * low + 0.5 * high, INFINITY)


def _sum_rules(op: Operation, memory: ScratchBuffer, side: int, switch: float) -> AreaMoment:
    area, moment = 0.0, 0.0
    for index in range(0, len(op.operands), 3):
        if memory[op.operands[index + 1] + 1] > 0.0:
            distance = memory[op.operands[index + 2] + side] - switch
            slot = (
                op.operands[index + 1] + 1 - side if distance < 0.0 else op.operands[index] + side
            )
            area, moment = area + memory[slot], moment + multiply_ends(memory[slot], distance)
    return AreaMoment(area, moment)


def enclose_least_average(op: Operation, memory: ScratchBuffer) -> None:
    """The least Σ w·value / Σ w for w in [lower, upper]. Operands: lower, upper, value, ..."""
    for side in range(2):
        low, high = INFINITY, -INFINITY
        for index in range(0, len(op.operands), 3):
            if memory[op.operands[index + 1] + 1] > 0.0:
                value = memory[op.operands[index + 2] + side]
                low, high = select_min(low, value), select_max(high, value)
        if low < high and high - low < INFINITY:
            tolerance = 4.0 * EPSILON * select_max(abs(low), abs(high)) + TINY
            bracket = Bracket(low, high, low + tolerance, INFINITY)
            while bracket.high - bracket.low > 3.0 * tolerance:
                mass = _sum_rules(op, memory, side, bracket.switch)
                bracket = _narrow_bracket(bracket, mass, tolerance)
            low, high = bracket.low, bracket.high
        memory[op.out + side] = 0.0 if low > high else high if side else low


def _integrate_beyond(
    memory: ScratchBuffer, source: int, side: int, switch: float, direction: float
) -> AreaMoment:
    """Bound the area of an aggregate beyond `switch` in `direction`, and its absolute moment."""
    area, moment = 0.0, 0.0
    first, end = int(memory[source + FIRST_CELL]), int(memory[source + END_CELL])
    near = 0 if direction > 0.0 else 1
    for cell in range(first, end, BAND_STRIDE):
        start = direction * (memory[cell + near] - switch)
        stop = direction * (memory[cell + 1 - near] - switch)
        if stop > 0.0 and stop > start:
            cut, line = select_max(start, 0.0), cell + 2 + 2 * side
            share = (stop - cut) / (stop - start)
            height = memory[line + near] * share + memory[line + 1 - near] * (1.0 - share)
            mass = integrate_line(cut, stop, height, memory[line + 1 - near])
            area, moment = area + mass.area, moment + mass.moment
    return AreaMoment(area, moment)


def enclose_centroid_end(op: Operation, memory: ScratchBuffer) -> None:
    """An end of the centroid interval.

    Operands: the `enclose_aggregate` areas of the lower and of the upper set, then the strength of
    each upper set. Numbers: the sign, then the start and the stop of each upper set's support.
    """
    sign, lower, upper = op.numbers[0], op.operands[0], op.operands[1]
    low, high = INFINITY, -INFINITY
    for index in range(2, len(op.operands)):
        for end in range(2 if memory[op.operands[index] + 1] > 0.0 else 0):
            position = sign * op.numbers[2 * index - 3 + end]
            low, high = select_min(low, position), select_max(high, position)
    if low > high:
        low, high = 0.0, 0.0
    for side in range(2):
        bracket = Bracket(low, high, low + _CENTROID_TOLERANCE, INFINITY)
        while bracket.high - bracket.low > 3.0 * _CENTROID_TOLERANCE:
            switch = bracket.switch
            below = _integrate_beyond(memory, upper, 1 - side, sign * switch, -sign)
            above = _integrate_beyond(memory, lower, side, sign * switch, sign)
            # The strips between the cells can be anywhere in the support.
            if side:
                moment = memory[lower + STRIP_AREA] * (high - switch)
            else:
                moment = memory[upper + STRIP_AREA] * (low - switch)
            mass = AreaMoment(below.area + above.area, above.moment - below.moment + moment)
            bracket = _narrow_bracket(bracket, mass, _CENTROID_TOLERANCE)
        root = bracket.high if side else bracket.low
        memory[op.out + (side if sign > 0.0 else 1 - side)] = sign * root


def enclose_partial_area(op: Operation, memory: ScratchBuffer) -> None:
    """The area of an aggregate beyond a point. Operands: both. Numbers: the direction."""
    source, point, direction = op.operands[0], op.operands[1], op.numbers[0]
    near = 0 if direction > 0.0 else 1
    low = _integrate_beyond(memory, source, 0, memory[point + 1 - near], direction).area
    high = _integrate_beyond(memory, source, 1, memory[point + near], direction).area
    store_interval(memory, op.out, low, high + memory[source + STRIP_AREA] + TINY)


def enclose_partial_moment_slope(op: Operation, memory: ScratchBuffer) -> None:
    """∫ |y - c|·μ' beyond c, in the direction numbers[0].

    Operands: those of `enclose_aggregate_slope`, then c.
    """
    source, point, direction = op.operands[0], op.operands[len(op.operands) - 1], op.numbers[0]
    first, end = int(memory[source + FIRST_CELL]), int(memory[source + END_CELL])
    low, high = 0.0, 0.0
    for cell in range(first, end, BAND_STRIDE):
        a = _integrate_distance(memory, cell, memory[point], direction)
        b = _integrate_distance(memory, cell, memory[point + 1], direction)
        if a + b > 0.0:
            slope = enclose_height_slope(op, memory, cell)
            term = multiply_intervals(select_min(a, b), select_max(a, b), slope[0], slope[1])
            low, high = low + term[0], high + term[1]
    store_interval(memory, op.out, low, high)


def _integrate_distance(memory: ScratchBuffer, cell: int, switch: float, direction: float) -> float:
    """Return ∫ |y - switch| over the part of a cell that is beyond `switch` in `direction`."""
    start = select_max(direction * (memory[cell] - switch), 0.0)
    stop = select_max(direction * (memory[cell + 1] - switch), 0.0)
    return 0.5 * abs(stop - start) * (stop + start)
