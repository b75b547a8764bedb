"""The defuzzifiers that weight by area: centroid, bisector and cog."""

import functools
from collections.abc import Callable, Sequence

from fuzzylang.engine.kernels.aggregated_set import (
    AggregatedSet,
    Part,
    RuleActivation,
    add_activation,
    clear_activations,
    get_origin,
    get_part,
    load_activations,
    set_part,
)
from fuzzylang.engine.kernels.envelope import split_traced_part
from fuzzylang.engine.program import Kernel, RegisterFile, ScratchBuffer
from fuzzylang.geometry.monotone_segments import (
    AreaMoment,
    MonotoneSegment,
    integrate_clipped_segment,
)
from fuzzylang.geometry.root_finding import advance_root_search, start_root_search
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import TIE_TOLERANCE, clip, divide, select_max, select_min


@kernel_record
class DefuzzifyOperation:
    """A kernel writes the result, on the sets' own axis, to the register `value`.

    It writes the area or height to the register `total_weight`; 0 there means that no rule fired.
    """

    value: int
    total_weight: int
    activations: Sequence[RuleActivation]
    aggregate: AggregatedSet


def integrate_parts(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part_count: int
) -> AreaMoment:
    """Return the total area and moment, and store each part's area in `scratch`."""
    area, moment = 0.0, 0.0
    for index in range(part_count):
        part = get_part(aggregate, scratch, index)
        integral = aggregate.integrate_part(aggregate, scratch, part, part.stop)
        measured = Part(part.start, part.stop, part.source, part.weight, integral.area)
        set_part(aggregate, scratch, index, measured)
        area += integral.area
        moment += integral.moment
    return AreaMoment(area, moment)


def compute_centroid(operation: DefuzzifyOperation, registers: RegisterFile) -> None:
    """∫ y μ(y) dy / ∫ μ(y) dy"""
    for row in range(registers.row_count):
        load_activations(operation.aggregate, operation.activations, registers, row)
        integral = integrate_parts(
            operation.aggregate,
            registers.scratch,
            operation.aggregate.build_parts(operation.aggregate, registers.scratch),
        )
        registers[operation.value][row] = divide(integral.moment, integral.area)
        registers[operation.total_weight][row] = integral.area


def _find_bisector(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part_count: int, total_area: float
) -> float:
    cumulative = 0.0
    for index in range(part_count):
        part = get_part(aggregate, scratch, index)
        # The fraction of the area left of each end of the part, minus the target fraction.
        before, after = cumulative / total_area - 0.5, (cumulative + part.area) / total_area - 0.5
        if after > TIE_TOLERANCE and aggregate.first_step == 0.0:
            return split_traced_part(aggregate, part, -before * total_area, after * total_area)
        if after > TIE_TOLERANCE:
            search = start_root_search(part.start, before, part.stop, after)
            x = part.start
            while search.steps > 0:
                # Integrate from the previous iterate, which is close.
                step = Part(select_min(x, search.x), part.stop, part.source, part.weight, 0.0)
                area = aggregate.integrate_part(
                    aggregate, scratch, step, select_max(x, search.x)
                ).area
                before += (area if search.x > x else -area) / total_area
                x, search = search.x, advance_root_search(search, before)
            return get_origin(aggregate, part) + search.x
        if after >= -TIE_TOLERANCE:
            return _find_gap_midpoint(aggregate, scratch, index, part_count, total_area)
        cumulative += part.area
    return 0.0


def _find_gap_midpoint(
    aggregate: AggregatedSet, scratch: ScratchBuffer, index: int, part_count: int, total_area: float
) -> float:
    """Return the midpoint between a part and the next one that has a non-negligible area."""
    part = get_part(aggregate, scratch, index)
    stop = get_origin(aggregate, part) + part.stop
    for next_index in range(index + 1, part_count):
        part = get_part(aggregate, scratch, next_index)
        if part.area / total_area > TIE_TOLERANCE:
            return 0.5 * (stop + get_origin(aggregate, part) + part.start)
    return stop


def compute_bisector(operation: DefuzzifyOperation, registers: RegisterFile) -> None:
    """The point with half the area on either side."""
    for row in range(registers.row_count):
        load_activations(operation.aggregate, operation.activations, registers, row)
        part_count = operation.aggregate.build_parts(operation.aggregate, registers.scratch)
        area = integrate_parts(operation.aggregate, registers.scratch, part_count).area
        bisector = (
            _find_bisector(operation.aggregate, registers.scratch, part_count, area)
            if area > 0.0
            else 0.0
        )
        registers[operation.value][row] = bisector
        registers[operation.total_weight][row] = area


@kernel_record
class LevelBand:
    """A piecewise linear set from the level `low` to `low + height`, with no corner in between.

    Up to the level `low + h`, the area and the moment are polynomials in h with no constant term.
    The suffix of each coefficient is its power of h.
    """

    low: float
    height: float
    area_1: float
    area_2: float
    moment_1: float
    moment_2: float
    moment_3: float


@kernel_record
class SingleSetRecord:
    """One set, whose implied area is located at `center` or else at its own centroid."""

    center: float
    uses_center: bool
    bands: Sequence[LevelBand] = ()
    """Each integration method reads one of the three tables."""
    segments: Sequence[MonotoneSegment] = ()
    aggregates: Sequence[AggregatedSet] = ()


def integrate_clipped_bands(
    record: SingleSetRecord, scratch: ScratchBuffer, strength: float
) -> AreaMoment:
    """Integrate min(set, strength) over the levels, with no division."""
    area, moment = 0.0, 0.0
    for band in record.bands:
        h = clip(strength - band.low, 0.0, band.height)
        area += h * (band.area_1 + h * band.area_2)
        if not record.uses_center:
            moment += h * (band.moment_1 + h * (band.moment_2 + h * band.moment_3))
    return AreaMoment(area, moment)


def integrate_clipped_set(
    record: SingleSetRecord, scratch: ScratchBuffer, strength: float
) -> AreaMoment:
    """Integrate min(set, strength): each segment below `strength`, then its flat remainder."""
    area, moment = 0.0, 0.0
    for segment in record.segments:
        rises = segment.left < segment.right
        foot, top = (
            segment.start if rises else segment.stop,
            segment.stop if rises else segment.start,
        )
        clip_point = foot if strength <= select_min(segment.left, segment.right) else top
        if clip_point != foot and strength < select_max(segment.left, segment.right):
            clip_point = segment.invert(segment, strength)
        below = integrate_clipped_segment(
            segment, select_min(foot, clip_point), select_max(foot, clip_point), strength
        )
        plateau = strength * abs(top - clip_point)
        area += below.area + plateau
        moment += below.moment + plateau * 0.5 * (top + clip_point)
    return AreaMoment(area, moment)


def integrate_implied_set(
    record: SingleSetRecord, scratch: ScratchBuffer, strength: float
) -> AreaMoment:
    aggregate = record.aggregates[0]
    clear_activations(aggregate, scratch)
    add_activation(aggregate, scratch, 0, strength)
    return integrate_parts(aggregate, scratch, aggregate.build_parts(aggregate, scratch))


@kernel_record
class PerRuleOperation:
    value: int
    total_weight: int
    activations: Sequence[RuleActivation]
    sets: Sequence[SingleSetRecord]


@functools.cache
def make_per_rule_kernel(
    integrate_set: Callable[[SingleSetRecord, ScratchBuffer, float], AreaMoment],
) -> Kernel:
    def sum_implied_sets(operation: PerRuleOperation, registers: RegisterFile) -> None:
        """Compute Σ area * position / Σ area: cog, or the centroid of a sum."""
        for row in range(registers.row_count):
            area, moment = 0.0, 0.0
            for activation in operation.activations:
                if registers[activation.strength][row] > 0.0:
                    record = operation.sets[int(registers[activation.set][row])]
                    integral = integrate_set(
                        record, registers.scratch, registers[activation.strength][row]
                    )
                    area += integral.area
                    moment += (
                        record.center * integral.area if record.uses_center else integral.moment
                    )
            registers[operation.value][row] = divide(moment, area)
            registers[operation.total_weight][row] = area

    return sum_implied_sets
