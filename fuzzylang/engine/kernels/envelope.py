"""The aggregated set under max, with min or product implication, traced from left to right.

Pieces are cut so that within each, two implied sets cross at most once. A part is the
segment `source`, scaled by or clipped at the strength `weight`, or is FLAT at `weight`.
"""

from fuzzylang.engine.kernels.aggregated_set import (
    FLAT,
    AggregatedSet,
    Layer,
    Part,
    Piece,
    get_fired_count,
    get_max_strength,
    get_part,
    set_part,
)
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import (
    AreaMoment,
    integrate_clipped_segment,
    split_segment_area,
)
from fuzzylang.geometry.root_finding import (
    advance_root_search,
    compute_log_ratio,
    compute_secant_root,
    loosen_tolerance,
    start_root_search,
)
from fuzzylang.scalar_math import clip, select_max, select_min


def _compute_implied_height(
    aggregate: AggregatedSet, scratch: ScratchBuffer, layer: Layer, height: float
) -> float:
    strength = get_max_strength(scratch, layer.set)
    return select_min(strength, height) if aggregate.sets[0].clips else strength * height


def _invert_layer(aggregate: AggregatedSet, piece: Piece, layer: Layer, level: float) -> float:
    """Return where the layer passes a level; if it never does, the end where it comes nearest."""
    if level <= select_min(layer.left, layer.right):
        return piece.start if layer.left <= layer.right else piece.stop
    if level >= select_max(layer.left, layer.right):
        return piece.stop if layer.left < layer.right else piece.start
    segment = aggregate.segments[layer.segment]
    return segment.invert(segment, level)


def _find_crossing(
    aggregate: AggregatedSet,
    scratch: ScratchBuffer,
    piece: Piece,
    top: int,
    candidate: int,
    limit: float,
) -> float:
    """Return where a layer that ends above the top one passes it. Beyond `limit` it is inexact."""
    if aggregate.sets[0].clips:
        # The lower of the two passes through the plateau of the higher.
        higher, lower = piece.layers[min(top, candidate)], piece.layers[max(top, candidate)]
        return _invert_layer(aggregate, piece, lower, get_max_strength(scratch, higher.set))
    a, b = piece.layers[top], piece.layers[candidate]
    weight_a, weight_b = get_max_strength(scratch, a.set), get_max_strength(scratch, b.set)
    if weight_b * b.left >= weight_a * a.left:
        return piece.start
    start, stop = piece.start + piece.inset, piece.stop - piece.inset
    f, g = aggregate.segments[a.segment], aggregate.segments[b.segment]
    if len(f.integral_table) + len(g.integral_table) == 0:
        before = weight_a * a.left - weight_b * b.left
        return compute_secant_root(start, before, stop, weight_a * a.right - weight_b * b.right)
    # Two heights cost less than a search whose result would be beyond the limit.
    if limit < stop and weight_a * f.height(f, limit, 0.0) > weight_b * g.height(g, limit, 0.0):
        return limit
    # The logarithm makes an exponential tail nearly straight. The bias keeps a line nearly so.
    bias = weight_a * select_max(a.left, a.right) if len(f.integral_table) == 0 else 0.0
    bias += weight_b * select_max(b.left, b.right) if len(g.integral_table) == 0 else 0.0
    before = compute_log_ratio(weight_a * a.left + bias, weight_b * b.left + bias)
    after = compute_log_ratio(weight_a * a.right + bias, weight_b * b.right + bias)
    search = loosen_tolerance(start_root_search(start, before, stop, after))
    while search.steps > 0:
        above = weight_a * f.height(f, search.x, 0.0) + bias
        below = weight_b * g.height(g, search.x, 0.0) + bias
        search = advance_root_search(search, compute_log_ratio(above, below))
    return search.x


def _append_part(aggregate: AggregatedSet, scratch: ScratchBuffer, count: int, part: Part) -> int:
    """Append a part, or extend the last one if it is continued. Return the new count."""
    if part.stop <= part.start:
        return count
    if count > 0:
        last = get_part(aggregate, scratch, count - 1)
        if last.stop == part.start and last.source == part.source and last.weight == part.weight:
            count -= 1
            part = Part(last.start, part.stop, part.source, part.weight, 0.0)
    set_part(aggregate, scratch, count, part)
    return count + 1


def _append_layer_parts(
    aggregate: AggregatedSet,
    scratch: ScratchBuffer,
    count: int,
    piece: Piece,
    layer: Layer,
    x: float,
    stop: float,
) -> int:
    """Add the parts of one implied set, from x to stop."""
    strength = get_max_strength(scratch, layer.set)
    if not aggregate.sets[0].clips:
        return _append_part(aggregate, scratch, count, Part(x, stop, layer.segment, strength, 0.0))
    clip_point = clip(_invert_layer(aggregate, piece, layer, strength), x, stop)
    first, second = FLAT, layer.segment
    if layer.left < layer.right or (layer.left == layer.right and strength <= layer.left):
        first, second = layer.segment, FLAT
    before, after = (
        Part(x, clip_point, first, strength, 0.0),
        Part(clip_point, stop, second, strength, 0.0),
    )
    return _append_part(aggregate, scratch, _append_part(aggregate, scratch, count, before), after)


def trace_envelope(aggregate: AggregatedSet, scratch: ScratchBuffer) -> int:
    if get_fired_count(scratch) == 0:
        return 0
    count = 0
    for piece in aggregate.pieces:
        # The top layers at the two ends, and their heights there. On a tie, the first that fires.
        top, last, initial, final = 0, 0, -1.0, 0.0
        for index in range(len(piece.layers)):
            layer = piece.layers[index]
            if get_max_strength(scratch, layer.set) > 0.0:
                left = _compute_implied_height(aggregate, scratch, layer, layer.left)
                right = _compute_implied_height(aggregate, scratch, layer, layer.right)
                top, initial = index if left > initial else top, select_max(left, initial)
                last, final = index if right > final else last, select_max(right, final)
        x = piece.start
        while top >= 0 and initial + final > 0.0:
            layer = piece.layers[top]
            right = _compute_implied_height(aggregate, scratch, layer, layer.right)
            successor, stop = -1, piece.stop
            for index in range(len(piece.layers) if right < final else top if last < top else 0):
                candidate = piece.layers[index]
                end = _compute_implied_height(aggregate, scratch, candidate, candidate.right)
                # If clipped sets tie at the end, the higher layer has crossed before it.
                if end > right or (end == right and index < top and aggregate.sets[0].clips):
                    crossing = select_max(
                        _find_crossing(aggregate, scratch, piece, top, index, stop), x
                    )
                    if crossing < stop:
                        successor, stop = index, crossing
            count = _append_layer_parts(aggregate, scratch, count, piece, layer, x, stop)
            top, x = successor, stop
    return count


def integrate_traced_part(
    aggregate: AggregatedSet, scratch: ScratchBuffer, part: Part, stop: float
) -> AreaMoment:
    if part.source == FLAT:
        area = part.weight * (stop - part.start)
        return AreaMoment(area, area * 0.5 * (part.start + stop))
    segment = aggregate.segments[part.source]
    if aggregate.sets[0].clips:
        return integrate_clipped_segment(segment, part.start, stop, part.weight)
    integral = segment.integrate(segment, part.start, stop)
    return AreaMoment(part.weight * integral.area, part.weight * integral.moment)


def split_traced_part(aggregate: AggregatedSet, part: Part, before: float, after: float) -> float:
    """Return the x that splits a part into the areas `before` and `after`."""
    if part.source == FLAT:
        return part.start + (part.stop - part.start) * (before / (before + after))
    scale = 1.0 if aggregate.sets[0].clips else part.weight
    segment = aggregate.segments[part.source]
    return split_segment_area(segment, part.start, part.stop, before / scale, after / scale)
