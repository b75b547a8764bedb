"""The centroid interval of the footprint between a lower and an upper aggregated set."""

from collections.abc import Sequence

from fuzzylang.engine.kernels.aggregated_set import (
    AggregatedSet,
    Part,
    RuleActivation,
    get_origin,
    get_part,
    load_activations,
    set_part,
)
from fuzzylang.engine.kernels.karnik_mendel import (
    WEIGHT_STRIDE,
    advance_switch_search,
    solve_weighted_average,
    start_switch_search,
)
from fuzzylang.engine.kernels.sampled_defuzzifiers import SampledOperation, aggregate_samples
from fuzzylang.engine.program import RegisterFile, ScratchBuffer
from fuzzylang.geometry.monotone_segments import AreaMoment
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import INFINITY, MIN_DIVISOR, PrecisionConstant, select_max

SWITCH_TOLERANCE = PrecisionConstant(1e-10, float32=2e-7)
"""The greatest error of the search, on an axis where the range is at least 1 wide."""


@kernel_record
class BoundingSet:
    """The lower or the upper aggregated set."""

    activations: Sequence[RuleActivation]
    aggregate: AggregatedSet
    moments_offset: int
    """Where scratch memory holds the moment of each part."""


@kernel_record
class CentroidInterval:
    out: int
    """The first of four registers: the two ends, the upper area and the lower area."""
    lower: BoundingSet
    upper: BoundingSet
    low: float
    high: float
    """With `low`, the range."""
    max_height: float
    """An upper bound of the upper set."""


def _build_parts(bound: BoundingSet, registers: RegisterFile, row: int) -> int:
    """Write the parts of a set with their areas and moments, and count them."""
    aggregate, scratch = bound.aggregate, registers.scratch
    load_activations(aggregate, bound.activations, registers, row)
    count = aggregate.build_parts(aggregate, scratch)
    for index in range(count):
        part = get_part(aggregate, scratch, index)
        integral = aggregate.integrate_part(aggregate, scratch, part, part.stop)
        weighed = Part(part.start, part.stop, part.source, part.weight, integral.area)
        set_part(aggregate, scratch, index, weighed)
        scratch[bound.moments_offset + index] = integral.moment
    return count


def _sum_parts(bound: BoundingSet, scratch: ScratchBuffer, count: int) -> AreaMoment:
    area, moment = 0.0, 0.0
    for index in range(count):
        area += get_part(bound.aggregate, scratch, index).area
        moment += scratch[bound.moments_offset + index]
    return AreaMoment(area, moment)


def _integrate_beyond(
    bound: BoundingSet, registers: RegisterFile, row: int, count: int, switch: float, sign: float
) -> AreaMoment:
    """Return the area, and the moment about `switch`, of the set where sign · (y - switch) > 0."""
    aggregate, scratch = bound.aggregate, registers.scratch
    area, moment = 0.0, 0.0
    for step in range(count):
        index = count - 1 - step if sign > 0.0 else step
        part = get_part(aggregate, scratch, index)
        cut = switch - get_origin(aggregate, part)
        if cut <= part.start if sign > 0.0 else cut >= part.stop:
            area += part.area
            moment += scratch[bound.moments_offset + index]
            continue
        if cut > part.start and cut < part.stop and part.area > 0.0:
            if aggregate.first_step > 0.0:
                # Numerical integration reads the strengths, and both sets keep them at one offset.
                load_activations(aggregate, bound.activations, registers, row)
            start, stop = cut if sign > 0.0 else part.start, part.stop if sign > 0.0 else cut
            portion = Part(start, stop, part.source, part.weight, 0.0)
            integral = aggregate.integrate_part(aggregate, scratch, portion, stop)
            area += integral.area
            moment += integral.moment
        break
    return AreaMoment(area, moment - switch * area)


def _find_support_end(
    bound: BoundingSet, registers: RegisterFile, row: int, count: int, direction: float
) -> float:
    """Return the greatest direction · y at which the set is above 0, even if it underflows."""
    aggregate, end = bound.aggregate, -INFINITY
    for index in range(count):
        part = get_part(aggregate, registers.scratch, index)
        if part.area > 0.0:
            offset = part.stop if direction > 0.0 else part.start
            end = select_max(end, direction * (get_origin(aggregate, part) + offset))
    for activation in bound.activations:
        if registers[activation.strength][row] > 0.0:
            term = aggregate.sets[int(registers[activation.set][row])]
            if not (term.undercuts or term.is_drastic):
                for index in range(term.first_segment, term.stop_segment):
                    segment = aggregate.segments[index]
                    if segment.start < segment.stop:
                        end = select_max(end, segment.stop if direction > 0.0 else -segment.start)
    return end


def compute_centroid_interval(operation: CentroidInterval, registers: RegisterFile) -> None:
    """With no area under the lower set, the interval is the hull of the upper set's support."""
    lower, upper = operation.lower, operation.upper
    for row in range(registers.row_count):
        upper_count = _build_parts(upper, registers, row)
        lower_count = _build_parts(lower, registers, row)
        upper_total = _sum_parts(upper, registers.scratch, upper_count)
        lower_total = _sum_parts(lower, registers.scratch, lower_count)
        registers[operation.out + 2][row] = upper_total.area
        registers[operation.out + 3][row] = lower_total.area
        for side in range(2):
            direction = 2.0 * float(side) - 1.0
            if not (lower_total.area > 0.0 and upper_total.area > 0.0):
                end = _find_support_end(upper, registers, row, upper_count, direction)
                registers[operation.out + side][row] = direction * end
                continue
            # The mean of the two sets lies between them, so its centroid is in the interval.
            start = (lower_total.moment + upper_total.moment) / (
                lower_total.area + upper_total.area
            )
            end = operation.high if side > 0 else operation.low
            search = start_switch_search(start, end, direction, SWITCH_TOLERANCE)
            while search.is_open:
                switch = search.switch
                a = _integrate_beyond(upper, registers, row, upper_count, switch, direction)
                b = _integrate_beyond(lower, registers, row, lower_count, switch, -direction)
                mass = AreaMoment(a.area + b.area, a.moment + b.moment)
                search = advance_switch_search(search, mass)
                # |φ'| is at least the lower area, and φ'' is at most the height of the upper set.
                step = mass.moment / select_max(mass.area, MIN_DIVISOR)
                if operation.max_height * step * step < 2.0 * SWITCH_TOLERANCE * lower_total.area:
                    break
            registers[operation.out + side][row] = search.inner


@kernel_record
class SampledInterval:
    out: int
    """As in `CentroidInterval`."""
    lower: SampledOperation
    upper: SampledOperation


def compute_sampled_interval(operation: SampledInterval, registers: RegisterFile) -> None:
    """The extremes of the weighted average of the sample points."""
    scratch, points = registers.scratch, operation.upper.points
    end = WEIGHT_STRIDE * len(points)
    for row in range(registers.row_count):
        aggregate_samples(operation.lower, registers, row, 1, WEIGHT_STRIDE)
        aggregate_samples(operation.upper, registers, row, 2, WEIGHT_STRIDE)
        lower_total, upper_total = 0.0, 0.0
        for index in range(len(points)):
            scratch[WEIGHT_STRIDE * index] = points[index]
            lower_total += scratch[WEIGHT_STRIDE * index + 1]
            upper_total += scratch[WEIGHT_STRIDE * index + 2]
        for side in range(2):
            direction = 2.0 * float(side) - 1.0
            registers[operation.out + side][row] = solve_weighted_average(
                scratch, 0, end, direction
            )
        registers[operation.out + 2][row] = upper_total
        registers[operation.out + 3][row] = lower_total
