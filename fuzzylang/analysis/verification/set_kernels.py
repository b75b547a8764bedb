"""Enclosures of the area and the centroid of an aggregated set, and of their slopes.

On each cell of the output's axis, one line lies below the aggregate of the least strengths and one
above the aggregate of the greatest. Cells are halved until the lines are tight enough.
"""

from collections.abc import Callable
from typing import NamedTuple

from fuzzylang.analysis.verification.interval_kernels import (
    ACCURACY,
    TINY,
    ImpliedSet,
    Operation,
    multiply_intervals,
    store_interval,
)
from fuzzylang.engine.kernels.karnik_mendel import BAND_STRIDE, solve_band_centroid
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import evaluate_curve
from fuzzylang.scalar_math import EPSILON, INFINITY, clip, select_max, select_min

# Kinds of norm. Along a line, those up to SMOOTH are convex or concave, and so is a THRESHOLD norm
# that is strictly between 0 and 1 at both ends. All but THRESHOLD have slopes of at most 2.
EXTREMUM, LINEAR, SMOOTH, THRESHOLD, MONOTONE = range(5)

CELL_INSET = 16 * EPSILON
"""Base cells stop this far from each knot, so that none contains a vertical edge."""

# The workspace of `enclose_aggregate`, from its result slot. The active operands follow the header
# as (index, low strength, high strength), and then the cells.
_AREA, _GAIN, FIRST_CELL, END_CELL, STRIP_AREA, HEADER_SIZE = 2, 4, 5, 6, 7, 8
ACTIVE_STRIDE = 3
# The last two numbers of a cell.
_BASE_CELL, _ERROR = 6, 7
# Below this strength, an implied set can underflow.
_MIN_STRENGTH = 1e-200
# Centers that are this near, on an axis of width 1 to 2, differ only by rounding.
_SYMMETRY_TOLERANCE = 1e-13


class Line(NamedTuple):
    """A bound on a function over a cell."""

    left: float
    right: float
    exact_left: float
    exact_right: float
    deviation: float
    """An estimate of how far the function is from its chord."""


def _choose_line(line: Line, level: float, side: float, ceiling: float) -> Line:
    """Return the tighter of `line` and a constant `level`. `side` is 1 above, and -1 below."""
    is_valid = (
        select_min(line.left, line.right) >= 0.0 and select_max(line.left, line.right) <= ceiling
    )
    if is_valid and side * (line.left + line.right) <= side * 2.0 * level:
        return line
    return Line(level, level, line.exact_left, line.exact_right, line.deviation)


def _get_extreme(left: float, right: float, side: float) -> float:
    return side * select_max(side * left, side * right)


def _apply_norm(
    norm: Callable[[float, float], float], kind: int, a: Line, b: Line, side: float
) -> Line:
    """Bound a norm of two lines. A convex function deviates at most twice as much as midway."""
    left, right = norm(a.left, b.left), norm(a.right, b.right)
    deviation = norm(0.5 * (a.left + a.right), 0.5 * (b.left + b.right)) - 0.5 * (left + right)
    deviation = deviation if abs(deviation) > 4.0 * EPSILON * (left + right) else 0.0
    is_inside = select_min(left, right) > 0.0 and select_max(left, right) < 1.0
    is_convex = kind <= SMOOTH or (kind == THRESHOLD and is_inside)
    offset = side * (select_max(2.0 * side * deviation, 0.0) if is_convex else INFINITY)
    line = Line(
        left + offset,
        right + offset,
        norm(a.exact_left, b.exact_left),
        norm(a.exact_right, b.exact_right),
        a.deviation + b.deviation + abs(deviation),
    )
    level = norm(_get_extreme(a.left, a.right, side), _get_extreme(b.left, b.right, side))
    return _choose_line(line, level, side, INFINITY if kind == LINEAR else 1.0)


def _bound_cell(op: Operation, memory: ScratchBuffer, cell: int) -> None:
    """Fill in the two lines and the error of a cell whose ends and base cell are set."""
    aggregate, start, stop = op.aggregates[0], memory[cell], memory[cell + 1]
    memory[cell + _ERROR] = 0.0
    for is_upper in range(2):
        side, total = 2.0 * is_upper - 1.0, Line(0.0, 0.0, 0.0, 0.0, 0.0)
        gain = memory[op.out + _GAIN] if is_upper else 1.0
        for row in range(op.out + HEADER_SIZE, int(memory[op.out + FIRST_CELL]), ACTIVE_STRIDE):
            implied, w = aggregate.sets[int(memory[row])], memory[row + 1 + is_upper]
            curvature = implied.curvatures[int(memory[cell + _BASE_CELL])]
            if curvature < 0.0 or w <= 0.0:
                continue
            left = gain * evaluate_curve(implied.curve, start - implied.curve.anchor)
            right = gain * evaluate_curve(implied.curve, stop - implied.curve.anchor)
            offset = side * gain * curvature * 0.125 * (stop - start) * (stop - start)
            chord = Line(left + offset, right + offset, left, right, 0.0)
            line = _choose_line(chord, _get_extreme(left, right, side), side, gain)
            line = _apply_norm(implied.implication, implied.kind, Line(w, w, w, w, 0.0), line, side)
            if total.left + total.right + total.exact_left + total.exact_right == 0.0:
                total = line
            elif line.left + line.right + line.exact_left + line.exact_right > 0.0:
                total = _apply_norm(aggregate.aggregation, aggregate.kind, total, line, side)
        memory[cell + 2 + 2 * is_upper], memory[cell + 3 + 2 * is_upper] = total.left, total.right
        error = abs(total.left - total.exact_left) + abs(total.right - total.exact_right)
        memory[cell + _ERROR] += (0.5 * error + total.deviation) * (stop - start)


def _list_active_operands(op: Operation, memory: ScratchBuffer) -> float:
    """Write the operands that can be positive to the workspace, and return the greatest."""
    first = end = op.out + HEADER_SIZE
    strongest = 0.0
    for index in range(len(op.operands)):
        slot = op.operands[index]
        if memory[slot + 1] > 0.0:
            memory[end], memory[end + 1] = float(index), clip(memory[slot], 0.0, 1.0)
            memory[end + 2] = select_min(memory[slot + 1], 1.0)
            strongest, end = select_max(strongest, memory[slot + 1]), end + ACTIVE_STRIDE
    memory[op.out + FIRST_CELL] = memory[op.out + END_CELL] = float(end)
    memory[op.out + _GAIN], memory[op.out + _AREA] = 1.0, 1.0
    if end == first + ACTIVE_STRIDE and not op.aggregates[0].is_area:
        # A centroid does not depend on scale, so a single set is scaled to its greatest strength.
        kind = op.aggregates[0].sets[int(memory[first])].kind
        if kind <= LINEAR:
            ratio = memory[first + 1] / memory[first + 2]
            memory[first + 1], memory[op.out + _AREA] = memory[first + 2], ratio
            if kind == EXTREMUM:
                memory[op.out + _GAIN] = 1.0 / select_max(ratio, TINY)
    return strongest


def _bound_centers(op: Operation, source: int, memory: ScratchBuffer) -> tuple[float, float]:
    """Bound the centroid in the slot `source`, whatever the strengths are.

    It is a mean of the centers of the aggregate's α-cuts. Under max, those are unions of α-cuts of
    the sets, and the center of a union of intervals lies between their own centers.
    """
    aggregate, low, high = op.aggregates[0], INFINITY, -INFINITY
    first, end = source + HEADER_SIZE, int(memory[source + FIRST_CELL])
    if end == first or (aggregate.kind > LINEAR and end > first + ACTIVE_STRIDE):
        return aggregate.edges[0], aggregate.edges[len(aggregate.edges) - 1]
    for row in range(first, end, ACTIVE_STRIDE):
        implied = aggregate.sets[int(memory[row])]
        low, high = select_min(low, implied.min_center), select_max(high, implied.max_center)
    return low, high


def enclose_aggregate(op: Operation, memory: ScratchBuffer) -> None:
    """The centroid or the area of the aggregated set. The operands are the strengths."""
    aggregate, strongest = op.aggregates[0], _list_active_operands(op, memory)
    first = end = int(memory[op.out + FIRST_CELL])
    for index in range(len(aggregate.edges) // 2 if strongest > 0.0 else 0):
        memory[end], memory[end + 1] = aggregate.edges[2 * index], aggregate.edges[2 * index + 1]
        memory[end + _BASE_CELL], memory[end + _ERROR] = float(index), -1.0
        end += BAND_STRIDE
    while True:
        lower, upper, error = 0.0, 0.0, 0.0
        for cell in range(first, end, BAND_STRIDE):
            if memory[cell + _ERROR] < 0.0:
                _bound_cell(op, memory, cell)
            width = memory[cell + 1] - memory[cell]
            lower += 0.5 * width * (memory[cell + 2] + memory[cell + 3])
            upper += 0.5 * width * (memory[cell + 4] + memory[cell + 5])
            error += memory[cell + _ERROR]
        previous_end = end
        if error > select_max(0.1 * (upper - lower), memory[ACCURACY] * upper):
            mean_error = error * BAND_STRIDE / (end - first)
            for cell in range(first, previous_end, BAND_STRIDE):
                has_room = end < first + BAND_STRIDE * aggregate.max_cell_count
                if has_room and memory[cell + _ERROR] > 0.9 * mean_error:
                    memory[end + 1] = memory[cell + 1]
                    memory[end] = memory[cell + 1] = 0.5 * (memory[cell] + memory[cell + 1])
                    memory[end + _BASE_CELL] = memory[cell + _BASE_CELL]
                    memory[cell + _ERROR] = memory[end + _ERROR] = -1.0
                    end += BAND_STRIDE
        if end == previous_end:
            break
    # Under `bounded`, a weak rule implies a narrow set that can lie between base cells.
    strips = CELL_INSET * len(aggregate.edges) * strongest
    is_reliable = strongest > _MIN_STRENGTH and upper > 1e5 * strips
    strips = select_max(strips, TINY) if strongest > 0.0 else 0.0
    upper += strips
    memory[op.out + END_CELL], memory[op.out + STRIP_AREA] = float(end), strips
    memory[op.out + _AREA], memory[op.out + _AREA + 1] = lower * memory[op.out + _AREA], upper
    low, high = _bound_centers(op, op.out, memory)
    for side in range(2):
        if aggregate.is_area:
            memory[op.out + side] = memory[op.out + _AREA + side]
        elif is_reliable:
            centroid = solve_band_centroid(memory, first, end, 2.0 * side - 1.0)
            memory[op.out + side] = clip(centroid, low, high)
        else:
            memory[op.out + side] = high if side else low


def _bound_implication_slope(
    implied: ImpliedSet, memory: ScratchBuffer, strength: int, degree: float, side: float
) -> float:
    """Bound the slope in the strength of a SMOOTH implication, which rises with `degree`.

    It is convex or concave, so the slope lies between the secants just outside the interval.
    """
    norm, low, high, step = implied.implication, memory[strength], memory[strength + 1], 1e-6
    if low < step or degree < step:
        return 1.0 + side
    below = (norm(low, degree) - norm(low - step, degree)) / step
    above = (norm(high + step, degree) - norm(high, degree)) / step
    return select_max(_get_extreme(below, above, side) + side * 1e-5, 0.0)


def enclose_height_slope(op: Operation, memory: ScratchBuffer, cell: int) -> tuple[float, float]:
    """The slope of the aggregate's height, over a cell of the aggregate in operands[0]."""
    aggregate, source = op.aggregates[0], op.operands[0]
    first, end = source + HEADER_SIZE, int(memory[source + FIRST_CELL])
    lower_bound = select_min(memory[cell + 2], memory[cell + 3])
    total_low, total_high, count = 0.0, 0.0, 0
    for row in range(first, end, ACTIVE_STRIDE):
        index = int(memory[row])
        implied = aggregate.sets[index]
        if implied.curvatures[int(memory[cell + _BASE_CELL])] < 0.0:
            continue
        strength, slope = op.operands[1 + 2 * index], op.operands[2 + 2 * index]
        left = evaluate_curve(implied.curve, memory[cell] - implied.curve.anchor)
        right = evaluate_curve(implied.curve, memory[cell + 1] - implied.curve.anchor)
        lowest, highest = select_min(left, right), select_max(left, right)
        low, high = 0.0, INFINITY if implied.kind == THRESHOLD else 2.0
        if implied.kind == EXTREMUM:
            low = 1.0 if lowest >= memory[strength + 1] else 0.0
            high = 1.0 if highest > memory[strength] else low
        elif implied.kind == LINEAR:
            low, high = lowest, highest
        elif implied.kind == SMOOTH:
            low = _bound_implication_slope(implied, memory, strength, lowest, -1.0)
            high = _bound_implication_slope(implied, memory, strength, highest, 1.0)
        if aggregate.kind == SMOOTH and end > first + ACTIVE_STRIDE:
            # The slopes of probor and of the bounded sum lie between 1 - their value and 1.
            low *= select_max(1.0 - select_max(memory[cell + 4], memory[cell + 5]), 0.0)
        elif aggregate.kind > SMOOTH and end > first + ACTIVE_STRIDE:
            low, high = 0.0, INFINITY if aggregate.kind == THRESHOLD else 2.0 * high
        low, high = multiply_intervals(low, high, memory[slope], memory[slope + 1])
        if aggregate.kind != EXTREMUM:
            total_low, total_high = total_low + low, total_high + high
        elif implied.implication(memory[row + 2], highest) >= lower_bound * (1.0 - 1e-12):
            total_low = select_min(total_low, low) if count else low
            total_high = select_max(total_high, high) if count else high
            count += 1
    return total_low, total_high


def enclose_aggregate_slope(op: Operation, memory: ScratchBuffer) -> None:
    """The slope of the area, ∫ μ', or of the centroid c, ∫ (y - c)·μ' / area.

    Operands: the result of `enclose_aggregate`, then each strength and its slope.
    """
    source, is_area = op.operands[0], op.aggregates[0].is_area
    first, end = int(memory[source + FIRST_CELL]), int(memory[source + END_CELL])
    # The integral is linear in c, so the workspace holds its interval for each end of c.
    sums = op.out + 2
    for index in range(4):
        memory[sums + index] = 0.0
    for cell in range(first, end, BAND_STRIDE):
        low, high = enclose_height_slope(op, memory, cell)
        for part in range(4 if low != 0.0 or high != 0.0 else 0):
            side, sign = part // 2, 1.0 - 2.0 * (part % 2)
            start = select_max(sign * (memory[cell] - memory[source + side]), 0.0)
            stop = select_max(sign * (memory[cell + 1] - memory[source + side]), 0.0)
            weight = 0.5 * (stop - start) * (stop + start)
            weight = 0.5 * (memory[cell + 1] - memory[cell]) if is_area else weight
            term = multiply_intervals(weight, weight, low, high)
            memory[sums + 2 * side] += term[0]
            memory[sums + 2 * side + 1] += term[1]
    low = select_min(memory[sums], memory[sums + 2])
    high = select_max(memory[sums + 1], memory[sums + 3])
    if not is_area and end > first:
        minimum, maximum = memory[source + _AREA], memory[source + _AREA + 1]
        centers = _bound_centers(op, source, memory)
        if centers[1] - centers[0] < _SYMMETRY_TOLERANCE:
            low, high = 0.0, 0.0
        elif maximum <= _MIN_STRENGTH:
            low, high = -INFINITY, INFINITY
        else:
            reciprocal = 1.0 / minimum if minimum > 0.0 else INFINITY
            low, high = multiply_intervals(low, high, 1.0 / maximum, reciprocal)
    store_interval(memory, op.out, low, high)
