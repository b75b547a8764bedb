"""The aggregated set under any operators, integrated adaptively between its known kinks.

A part lies in the piece `source`, and its `weight` is the absolute error allowed in one integration
step. Its ends are offsets from the piece's origin, so it can be narrower than one ulp.
"""

import functools
from collections.abc import Callable

from fuzzylang.engine.kernels.aggregated_set import (
    AggregatedSet,
    Layer,
    Part,
    Piece,
    get_fired_count,
    get_fired_set,
    get_fired_strength,
    get_max_strength,
    get_part,
    insert_part,
    set_part,
)
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import AreaMoment, Curve, evaluate_curve
from fuzzylang.geometry.root_finding import advance_root_search, start_root_search
from fuzzylang.scalar_math import (
    EPSILON,
    INTEGRATION_TOLERANCE,
    MIN_DIVISOR,
    TIE_TOLERANCE,
    exp,
    log,
    select_max,
    select_min,
)


def is_active(aggregate: AggregatedSet, scratch: ScratchBuffer, piece: Piece, layer: Layer) -> bool:
    """Return whether the layer fires and spans the piece. Adjacent pieces share layers."""
    if get_max_strength(scratch, layer.set) > 0.0:
        segment = aggregate.segments[layer.segment]
        return segment.start <= piece.start and piece.stop <= segment.stop
    return False


def _compute_complement(
    aggregate: AggregatedSet, piece: Piece, layer: Layer, offset: float
) -> float:
    curve = aggregate.complements[layer.segment]
    return evaluate_curve(curve, (piece.origin - curve.anchor) + offset)


def apply_implication(
    aggregate: AggregatedSet,
    piece: Piece,
    layer: Layer,
    strength: float,
    height: float,
    offset: float,
) -> float:
    """Return the implied set of one rule, at an offset where the layer has this height."""
    term = aggregate.sets[layer.set]
    implied = term.implication(strength, height)
    # On a slope, a height that rounds to 0 or 1 is neither.
    if term.is_drastic and layer.left != layer.right:
        return implied if term.implication(strength, 0.5) > 0.0 else 0.0
    if term.undercuts and layer.left != layer.right and height > 0.5:
        excess = strength - _compute_complement(aggregate, piece, layer, offset)
        if excess <= 0.0 or term.implication(strength, select_max(layer.left, layer.right)) == 0.0:
            return 0.0
        return select_min(strength, height) if term.clips else excess
    return select_max(implied, MIN_DIVISOR) if term.stays_positive else implied


def evaluate_aggregate(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, offset: float
) -> float:
    """Return the height of the set, `offset` after the origin of a part."""
    total, rule_count = 0.0, get_fired_count(scratch)
    piece = aggregate.pieces[part.source]
    for layer in piece.layers:
        if is_active(aggregate, scratch, piece, layer):
            segment, term, index = (
                aggregate.segments[layer.segment],
                aggregate.sets[layer.set],
                layer.set,
            )
            height = segment.height(segment, piece.origin, offset)
            is_continuous = not (term.undercuts or term.is_drastic or term.stays_positive)
            for rule in range(rule_count):
                if get_fired_set(aggregate, scratch, rule) == index:
                    strength = get_fired_strength(aggregate, scratch, rule)
                    if is_continuous and term.clips:
                        implied = select_min(strength, height)
                    elif is_continuous:
                        implied = term.implication(strength, height)
                    else:
                        implied = apply_implication(
                            aggregate, piece, layer, strength, height, offset
                        )
                    # 0 is the identity of every aggregation, which saves a call.
                    total = aggregate.aggregation(total, implied) if total > 0.0 else implied
    return total


def _compute_log_complement(curve: Curve, offset: float) -> float:
    return log(select_max(evaluate_curve(curve, offset), MIN_DIVISOR))


def find_undercut_offset(aggregate: AggregatedSet, segment_index: int, strength: float) -> float:
    """Return the offset from a segment's top at which 1 - μ equals the strength.

    Near the top 1 - μ is a power of the offset, so the search is in the logarithms of both.
    """
    segment, curve = aggregate.segments[segment_index], aggregate.complements[segment_index]
    sign = -1.0 if segment.left < segment.right else 1.0
    width, level = segment.stop - segment.start, log(strength)
    near_error = _compute_log_complement(curve, sign * MIN_DIVISOR) - level
    far_error = _compute_log_complement(curve, sign * width) - level
    search = start_root_search(log(MIN_DIVISOR), near_error, log(width), far_error)
    while search.steps > 0:
        search = advance_root_search(
            search, _compute_log_complement(curve, sign * exp(search.x)) - level
        )
    return sign * exp(search.x)


def _compute_error_tolerance(aggregate: AggregatedSet, scratch: ScratchBuffer) -> float:
    area = 0.0
    for index in range(len(aggregate.sets)):
        term = aggregate.sets[index]
        ratio = term.implication(get_max_strength(scratch, index), term.peak) / select_max(
            term.peak, MIN_DIVISOR
        )
        # A set that undercuts is narrow as well as low.
        ratio *= ratio * ratio if term.undercuts or term.is_drastic else 1.0
        area = select_max(area, term.area * ratio)
    return INTEGRATION_TOLERANCE * area


def _insert_kink(
    aggregate: AggregatedSet, scratch: ScratchBuffer, first: int, count: int, offset: float
) -> int:
    """Start another part in the piece whose first part is `first`, and return the new count."""
    whole = get_part(aggregate, scratch, first)
    if offset <= whole.start or offset >= whole.stop:
        return count
    insert_part(aggregate, scratch, first, count, Part(offset, 0.0, whole.source, 0.0, 0.0))
    return count + 1


def _insert_layer_kinks(
    aggregate: AggregatedSet,
    scratch: ScratchBuffer,
    first: int,
    count: int,
    piece: Piece,
    layer: Layer,
) -> int:
    term, segment = aggregate.sets[layer.set], aggregate.segments[layer.segment]
    left, right = (
        segment.height(segment, piece.start, 0.0),
        segment.height(segment, piece.stop, 0.0),
    )
    low, high = select_min(left, right), select_max(left, right)
    for rule in range(get_fired_count(scratch) if layer.left != layer.right else 0):
        if get_fired_set(aggregate, scratch, rule) == layer.set:
            strength = get_fired_strength(aggregate, scratch, rule)
            if term.clips and strength > low and strength < high:
                offset = segment.invert(segment, strength) - piece.origin
                count = _insert_kink(aggregate, scratch, first, count, offset)
            if term.undercuts and 1.0 - strength >= low and 1.0 - strength <= high:
                top = aggregate.complements[layer.segment].anchor - piece.origin
                offset = top + find_undercut_offset(aggregate, layer.segment, strength)
                count = _insert_kink(aggregate, scratch, first, count, offset)
    return count


def cut_at_kinks(aggregate: AggregatedSet, scratch: ScratchBuffer) -> int:
    count, tolerance = 0, _compute_error_tolerance(aggregate, scratch)
    for source in range(len(aggregate.pieces)):
        piece, first = aggregate.pieces[source], count
        whole = Part(piece.start - piece.origin, piece.stop - piece.origin, source, 0.0, 0.0)
        for layer in piece.layers:
            if is_active(aggregate, scratch, piece, layer):
                if count == first:
                    set_part(aggregate, scratch, count, whole)
                    count += 1
                count = _insert_layer_kinks(aggregate, scratch, first, count, piece, layer)
        for index in range(first, count):
            start = get_part(aggregate, scratch, index).start
            stop = (
                get_part(aggregate, scratch, index + 1).start if index + 1 < count else whole.stop
            )
            set_part(aggregate, scratch, index, Part(start, stop, source, tolerance, 0.0))
    return count


def _compute_jump_margin(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, offset: float
) -> float:
    """Return the sum of the two highest implied sets, minus 1. The nilpotent maximum jumps at 0."""
    piece, highest, second = aggregate.pieces[part.source], 0.0, 0.0
    for layer in piece.layers:
        for rule in range(
            get_fired_count(scratch) if is_active(aggregate, scratch, piece, layer) else 0
        ):
            if get_fired_set(aggregate, scratch, rule) == layer.set:
                segment, strength = (
                    aggregate.segments[layer.segment],
                    get_fired_strength(aggregate, scratch, rule),
                )
                height = segment.height(segment, piece.origin, offset)
                implied = apply_implication(aggregate, piece, layer, strength, height, offset)
                highest, second = (
                    select_max(highest, implied),
                    select_max(second, select_min(highest, implied)),
                )
    return highest + second - 1.0


def _may_hide_jump(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, start: float, step: float
) -> bool:
    """Return whether the margin is so near 0, for its curvature, that it may cross 0 unseen."""
    a, b = 0.0, 0.0
    for index in range(9):
        fraction = 0.5 + (0.125 * float(index) - 0.5) * (1.0 - 64.0 * EPSILON)
        c = _compute_jump_margin(aggregate, scratch, part, start + step * fraction)
        distance = select_min(abs(a), select_min(abs(b), abs(c)))
        if index > 1 and abs(a + c - 2.0 * b) > 2.0 * distance + TIE_TOLERANCE:
            return True
        a, b = b, c
    return False


def _never_hides_jump(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, start: float, step: float
) -> bool:
    return False


@functools.cache
def make_integrator(
    aggregation: str,
) -> Callable[[AggregatedSet, ScratchBuffer, Part, float], AreaMoment]:
    may_hide_jump = _may_hide_jump if aggregation == "nilpotent" else _never_hides_jump

    def integrate_adaptively(
        aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, stop: float
    ) -> AreaMoment:
        """Clenshaw-Curtis, away from the origin, on steps that shrink until a coarser rule agrees.

        Each term is monotone here and the rule includes its ends, so no narrow term can hide.
        """
        length = stop - part.start
        begin, direction = (
            stop if part.start < 0.0 else part.start,
            -1.0 if part.start < 0.0 else 1.0,
        )
        first_step = select_min(length, aggregate.first_step + abs(begin))
        area, moment, done, step = 0.0, 0.0, 0.0, first_step
        attempts, slack = 0, 1.0
        while done < length:
            # Only rounding noise can take this many iterations.
            attempts += 1
            slack *= 1.05 if attempts > 2000 else 1.0
            step = select_min(step, length - done)
            fine, coarse, first_moment = 0.0, 0.0, 0.0
            for node in aggregate.nodes:
                # Just inside the ends, where the set may jump.
                distance = done + step * (0.5 + (node.position - 0.5) * (1.0 - 64.0 * EPSILON))
                offset = begin + direction * distance
                height = evaluate_aggregate(aggregate, scratch, part, offset)
                fine += node.weight * height
                coarse += node.coarse_weight * height
                first_moment += node.weight * height * offset
            error = step * abs(fine - coarse)
            allowed = slack * (
                select_max(part.weight, INTEGRATION_TOLERANCE * (area + step * fine)) + MIN_DIVISOR
            )
            is_inexact = error > allowed
            if not is_inexact and step > allowed:
                is_inexact = may_hide_jump(
                    aggregate, scratch, part, begin + direction * done, direction * step
                )
            if is_inexact and step > 4.0 * EPSILON * (first_step + done) + MIN_DIVISOR:
                step *= 0.5
            else:
                area += step * fine
                moment += step * first_moment
                done = done + step if step < length - done else length
                step *= 2.0 if error < allowed / 64.0 else 1.0
        return AreaMoment(area, moment + aggregate.pieces[part.source].origin * area)

    return integrate_adaptively
