"""The defuzzifiers that locate the maxima of the aggregated set: mom, som and lom."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from fuzzylang.engine.kernels.aggregated_set import (
    FLAT,
    AggregatedSet,
    Part,
    get_fired_count,
    get_fired_set,
    get_fired_strength,
    get_max_strength,
    get_origin,
    get_part,
    insert_part,
    load_activations,
    set_part,
)
from fuzzylang.engine.kernels.area_defuzzifiers import DefuzzifyOperation
from fuzzylang.engine.kernels.quadrature import (
    apply_implication,
    evaluate_aggregate,
    find_undercut_offset,
    is_active,
)
from fuzzylang.engine.program import Kernel, RegisterFile, ScratchBuffer
from fuzzylang.geometry.monotone_segments import AreaMoment, evaluate_curve
from fuzzylang.scalar_math import EPSILON, TIE_TOLERANCE, clip, select_max, select_min


class MaximaResult(NamedTuple):
    """The greatest height, and the number of parts that store the intervals at that height."""

    height: float
    interval_count: int


def build_no_parts(aggregate: AggregatedSet, scratch: ScratchBuffer) -> int:
    """Fill `AggregatedSet.build_parts` where it is never called, at little cost in compilation."""
    return 0


def integrate_no_part(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, stop: float
) -> AreaMoment:
    """As `build_no_parts`, for `AggregatedSet.integrate_part`."""
    return AreaMoment(0.0, 0.0)


def _compute_height(aggregate: AggregatedSet, scratch: ScratchBuffer, index: int) -> float:
    """Return the height of an implied set. A peak that only rounds to 1 can be undercut."""
    term, strength = aggregate.sets[index], get_max_strength(scratch, index)
    is_undercut = term.undercuts and term.peak == 1.0
    for number in range(term.first_segment, term.stop_segment if is_undercut else 0):
        is_undercut = is_undercut and evaluate_curve(aggregate.complements[number], 0.0) >= strength
    return 0.0 if is_undercut else term.implication(strength, term.peak)


def find_segment_maxima(aggregate: AggregatedSet, scratch: ScratchBuffer) -> MaximaResult:
    """Under max, the top of the whole is made of the tops of the highest implied sets."""
    height, count = 0.0, 0
    for index in range(len(aggregate.sets) if get_fired_count(scratch) > 0 else 0):
        height = select_max(height, _compute_height(aggregate, scratch, index))
    for index in range(len(aggregate.sets) if height > 0.0 else 0):
        term, strength = aggregate.sets[index], get_max_strength(scratch, index)
        if _compute_height(aggregate, scratch, index) < height * (1.0 - TIE_TOLERANCE):
            continue
        clip_point = select_max(strength, 1.0 - strength) if term.undercuts else strength
        level = (
            clip_point
            if term.clips and clip_point < term.peak * (1.0 - TIE_TOLERANCE)
            else term.peak
        )
        for number in range(term.first_segment, term.stop_segment):
            segment = aggregate.segments[number]
            low, high = (
                select_min(segment.left, segment.right),
                select_max(segment.left, segment.right),
            )
            if high < level * (1.0 - 4.0 * EPSILON):
                continue
            start, stop = segment.start, segment.stop
            if low < level and low < high:
                x = stop if segment.left < segment.right else start
                if term.clips and term.undercuts and strength < 0.5:
                    x = clip(x + find_undercut_offset(aggregate, number, strength), start, stop)
                elif level < high:
                    x = segment.invert(segment, level)
                if segment.left < segment.right:
                    start = x
                else:
                    stop = x
            insert_part(aggregate, scratch, 0, count, Part(start, stop, FLAT, 0.0, 0.0))
            count += 1
    return MaximaResult(height, count)


def _find_direction(aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part) -> int:
    """1 or -1 if the set is known to rise or fall throughout the part, however slightly; else 0."""
    piece, offset = aggregate.pieces[part.source], 0.5 * (part.start + part.stop)
    total, count = 0, 0
    for layer in piece.layers:
        if is_active(aggregate, scratch, piece, layer):
            segment = aggregate.segments[layer.segment]
            height = segment.height(segment, piece.origin, offset)
            for rule in range(get_fired_count(scratch)):
                strength = get_fired_strength(aggregate, scratch, rule)
                if (
                    get_fired_set(aggregate, scratch, rule) == layer.set
                    and apply_implication(aggregate, piece, layer, strength, height, offset) > 0.0
                ):
                    count += 1
                    if not (aggregate.sets[layer.set].clips and strength < height):
                        total += int(layer.left < layer.right) - int(layer.left > layer.right)
    if count == 0 or (total != count and total != -count):
        return 0
    direction = 1 if total > 0 else -1
    if count > 1 and aggregate.aggregation(0.75, 0.75) == 1.0:
        # This aggregation saturates, and is level where it does.
        top = evaluate_aggregate(aggregate, scratch, part, part.stop if total > 0 else part.start)
        return direction if top < 1.0 else 0
    return direction


def _get_node_offset(aggregate: AggregatedSet, part: Part, index: int) -> float:
    if index >= len(aggregate.nodes) - 1:
        return part.stop
    return part.start + (part.stop - part.start) * aggregate.nodes[max(index, 0)].position


def _find_highest_offset(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, max_height: float
) -> float:
    """Return the offset of a part's highest point: the best quadrature node.

    A ternary search refines it if it could exceed `max_height`, the maximum so far.
    """
    direction = _find_direction(aggregate, scratch, part)
    if direction != 0:
        return part.stop if direction > 0 else part.start
    best, height = 0, -1.0
    for index in range(len(aggregate.nodes)):
        y = evaluate_aggregate(aggregate, scratch, part, _get_node_offset(aggregate, part, index))
        if y > height:
            best, height = index, y
    if height < 0.9 * max_height:
        return _get_node_offset(aggregate, part, best)
    low, high = (
        _get_node_offset(aggregate, part, best - 1),
        _get_node_offset(aggregate, part, best + 1),
    )
    for _ in range(72):
        left, right = low + 0.45 * (high - low), high - 0.45 * (high - low)
        if evaluate_aggregate(aggregate, scratch, part, left) < evaluate_aggregate(
            aggregate, scratch, part, right
        ):
            low = left
        else:
            high = right
    higher = evaluate_aggregate(aggregate, scratch, part, low) > height * (1.0 + 4.0 * EPSILON)
    return low if higher else _get_node_offset(aggregate, part, best)


def _find_plateau_boundary(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, end: float, level: float
) -> float:
    """Return how far from the highest point towards `end` the set stays at the level."""
    inside = part.weight
    if evaluate_aggregate(aggregate, scratch, part, end) >= level:
        return end
    for _ in range(56):
        middle = 0.5 * (inside + end)
        if evaluate_aggregate(aggregate, scratch, part, middle) >= level:
            inside = middle
        else:
            end = middle
    return inside


def _find_top(aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part) -> Part:
    """Return the plateau or the point at which a part is highest."""
    start, stop = part.weight, part.weight
    if _find_direction(aggregate, scratch, part) == 0:
        level, lower = part.area * (1.0 - 16.0 * EPSILON), part.area * (1.0 - 1e4 * EPSILON)
        start = _find_plateau_boundary(aggregate, scratch, part, part.start, level)
        stop = _find_plateau_boundary(aggregate, scratch, part, part.stop, level)
        wide_start = _find_plateau_boundary(aggregate, scratch, part, part.start, lower)
        wide_stop = _find_plateau_boundary(aggregate, scratch, part, part.stop, lower)
        # Rounding gives a peak a width too, but unlike a plateau it widens at a lower level.
        if stop - start < select_max((wide_stop - wide_start) / 1.5, TIE_TOLERANCE):
            # At the lower level the sides are steeper, so rounding moves their midpoint less.
            if wide_start > part.start and wide_stop < part.stop:
                start, stop = wide_start, wide_stop
            start = 0.5 * (start + stop) if start > part.start and stop < part.stop else part.weight
            stop = start
    return Part(start, stop, part.source, 0.0, 0.0)


def _is_rising_beyond(
    aggregate: AggregatedSet, top: Part, part: Part, before: Part, after: Part
) -> bool:
    """Return whether the top is only an end of its part, beyond which the set still rises."""
    x, level = get_origin(aggregate, part) + top.start, part.area * (1.0 - 16.0 * EPSILON)
    rises_before = (
        top.stop == part.start
        and abs(get_origin(aggregate, before) + before.stop - x) <= 8.0 * EPSILON
        and before.weight < before.stop
        and before.area >= level
    )
    rises_after = (
        top.start == part.stop
        and abs(get_origin(aggregate, after) + after.start - x) <= 8.0 * EPSILON
        and after.weight > after.start
        and after.area >= level
    )
    return part.start < part.stop and (rises_before or rises_after)


def search_maxima(aggregate: AggregatedSet, scratch: ScratchBuffer) -> MaximaResult:
    """Search for the maxima, which can be anywhere if implied sets add up.

    Between the two passes, a part holds the offset of its highest point as `weight`, and the
    height there as `area`.
    """
    parts, height, count = aggregate.build_parts(aggregate, scratch), 0.0, 0
    for index in range(parts):
        part = get_part(aggregate, scratch, index)
        offset = _find_highest_offset(aggregate, scratch, part, height)
        y = evaluate_aggregate(aggregate, scratch, part, offset)
        set_part(aggregate, scratch, index, Part(part.start, part.stop, part.source, offset, y))
        height = select_max(height, y)
    before = Part(0.0, 0.0, 0, 0.0, 0.0)
    for index in range(parts if height > 0.0 else 0):
        part = get_part(aggregate, scratch, index)
        if part.area >= height * (1.0 - TIE_TOLERANCE):
            top, origin = _find_top(aggregate, scratch, part), get_origin(aggregate, part)
            after = get_part(aggregate, scratch, min(index + 1, parts - 1))
            if not _is_rising_beyond(aggregate, top, part, before, after):
                top = Part(origin + top.start, origin + top.stop, FLAT, 0.0, 0.0)
                set_part(aggregate, scratch, count, top)
                count += 1
        before = part
    return MaximaResult(height, count)


def get_smallest_maximum(aggregate: AggregatedSet, scratch: ScratchBuffer, count: int) -> float:
    return get_part(aggregate, scratch, 0).start


def get_largest_maximum(aggregate: AggregatedSet, scratch: ScratchBuffer, count: int) -> float:
    x = get_part(aggregate, scratch, 0).stop
    for index in range(1, count):
        x = select_max(x, get_part(aggregate, scratch, index).stop)
    return x


def get_mean_maximum(aggregate: AggregatedSet, scratch: ScratchBuffer, count: int) -> float:
    """Plateaus count by their length. Where there are only points, each counts once."""
    reached = get_part(aggregate, scratch, 0).start
    length, moment, points, total = 0.0, 0.0, 1.0, reached
    for index in range(count):
        part = get_part(aggregate, scratch, index)
        start = select_max(part.start, reached)
        if part.stop > start:
            length += part.stop - start
            moment += (part.stop - start) * 0.5 * (start + part.stop)
        if part.start > reached + 8.0 * EPSILON:
            points += 1.0
            total += part.start
        reached = select_max(reached, part.stop)
    return moment / length if length > 0.0 else total / points


@functools.cache
def make_maxima_kernel(
    find_maxima: Callable[[AggregatedSet, ScratchBuffer], MaximaResult],
    choose: Callable[[AggregatedSet, ScratchBuffer, int], float],
) -> Kernel:
    def defuzzify_maxima(operation: DefuzzifyOperation, registers: RegisterFile) -> None:
        for row in range(registers.row_count):
            load_activations(operation.aggregate, operation.activations, registers, row)
            result = find_maxima(operation.aggregate, registers.scratch)
            has_maxima = result.interval_count > 0
            x = (
                choose(operation.aggregate, registers.scratch, result.interval_count)
                if has_maxima
                else 0.0
            )
            registers[operation.value][row] = x
            registers[operation.total_weight][row] = result.height if has_maxima else 0.0

    return defuzzify_maxima
