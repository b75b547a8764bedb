"""The aggregated set under max, with min or product implication, for terms that overlap heavily.

`envelope` needs a table of all crossings of segments, which can be cubic in the number of terms.
Here each row merges its implied sets into the upper envelope, strongest first, and solves only
for the crossings that it meets. Piece i is the support of segment i. Parts are as in `envelope`;
while the envelope is built, the `area` of a part holds a lower bound of its height.
"""

from fuzzylang.engine.kernels.aggregated_set import (
    FLAT,
    AggregatedSet,
    Part,
    get_max_strength,
    get_part,
    set_part,
)
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import find_nearest_entry
from fuzzylang.geometry.root_finding import (
    advance_root_search,
    compute_log_ratio,
    start_root_search,
)
from fuzzylang.scalar_math import (
    EPSILON,
    INTEGRATION_TOLERANCE,
    MIN_DIVISOR,
    NAN,
    clip,
    select_max,
    select_min,
)

PARTS_PER_SEGMENT = 16
"""The capacity of the envelope. Scratch memory holds it twice: as source and as destination."""


def _evaluate_part(aggregate: AggregatedSet, part: Part, x: float) -> float:
    if part.source == FLAT:
        return part.weight
    segment = aggregate.segments[part.source]
    height = segment.height(segment, x, 0.0)
    return select_min(part.weight, height) if aggregate.sets[0].clips else part.weight * height


def _append_part(
    aggregate: AggregatedSet,
    scratch: ScratchBuffer,
    count: int,
    part: Part,
    start: float,
    stop: float,
) -> int:
    """Append `part` restricted to [start, stop], and return the new count."""
    if stop <= start:
        return count
    weight, bound = part.weight, part.area
    if count > 0:
        last = get_part(aggregate, scratch, count - 1)
        if last.source == part.source and last.weight == weight:
            count, start, bound = count - 1, last.start, select_min(bound, last.area)
    if count == PARTS_PER_SEGMENT * len(aggregate.segments):
        # An envelope has about two parts per segment. On overflow the result is NaN, not wrong.
        count, weight = count - 1, NAN
    set_part(aggregate, scratch, count, Part(start, stop, part.source, weight, bound))
    return count + 1


def _get_resolution(aggregate: AggregatedSet, part: Part, x: float) -> float:
    """Return the spacing of the entries near x, over which the curve has no unresolved feature."""
    segment = aggregate.segments[part.source]
    if len(segment.integral_table) < 2:
        return segment.stop - segment.start
    direction = 1.0 if segment.left < segment.right else -1.0
    index = max(find_nearest_entry(segment, x - segment.curve.anchor, direction), 1)
    return abs(segment.integral_table[index].u - segment.integral_table[index - 1].u)


def _compare_heights(a: float, b: float) -> float:
    return (a - b) / select_max(a + b, MIN_DIVISOR)


def _find_crossing(
    aggregate: AggregatedSet, old: Part, new: Part, start: float, stop: float
) -> float:
    before = compute_log_ratio(
        _evaluate_part(aggregate, new, start), _evaluate_part(aggregate, old, start)
    )
    after = compute_log_ratio(
        _evaluate_part(aggregate, new, stop), _evaluate_part(aggregate, old, stop)
    )
    search = start_root_search(start, before, stop, after)
    while search.steps > 0:
        x = search.x
        ratio = compute_log_ratio(
            _evaluate_part(aggregate, new, x), _evaluate_part(aggregate, old, x)
        )
        search = advance_root_search(search, ratio)
    return search.x


def _crosses_at_most_once(
    aggregate: AggregatedSet, old: Part, new: Part, start: float, stop: float
) -> bool:
    """For two segments that both rise or both fall: whether their relative difference is monotone
    or clear of 0, judged by its second difference over a step that the entries resolve."""
    if (
        len(aggregate.segments[old.source].integral_table)
        + len(aggregate.segments[new.source].integral_table)
        == 0
    ):
        return True
    x = 0.5 * (start + stop)
    resolution = select_min(_get_resolution(aggregate, old, x), _get_resolution(aggregate, new, x))
    if stop - start > resolution:
        return False
    a = _compare_heights(
        _evaluate_part(aggregate, new, start), _evaluate_part(aggregate, old, start)
    )
    b = _compare_heights(_evaluate_part(aggregate, new, x), _evaluate_part(aggregate, old, x))
    c = _compare_heights(_evaluate_part(aggregate, new, stop), _evaluate_part(aggregate, old, stop))
    margin = select_max(0.125 * abs(c - a), select_min(select_min(abs(a), abs(c)), abs(b)))
    return abs(a + c - 2.0 * b) <= margin + 64.0 * EPSILON or stop - start < resolution / 4096.0


def _append_maximum(
    aggregate: AggregatedSet,
    scratch: ScratchBuffer,
    count: int,
    old: Part,
    new: Part,
    x: float,
    end: float,
) -> int:
    """Append max(old, new) over [x, end]. Steps shrink until each holds at most one crossing."""
    step = end - x
    old_left, new_left = _evaluate_part(aggregate, old, x), _evaluate_part(aggregate, new, x)
    while x < end:
        stop = x + step if step < end - x else end
        old_right, new_right = (
            _evaluate_part(aggregate, old, stop),
            _evaluate_part(aggregate, new, stop),
        )
        both_rise = old_left < old_right and new_left < new_right
        both_fall = old_left > old_right and new_left > new_right
        if (
            (both_rise or both_fall)
            and select_max(new_left, new_right) > select_min(old_left, old_right)
            and select_max(old_left, old_right) > select_min(new_left, new_right)
            and step > 4.0 * EPSILON * abs(x)
            and not _crosses_at_most_once(aggregate, old, new, x, stop)
        ):
            step = 0.5 * (stop - x)
            continue
        starts_above, ends_above = new_left > old_left, new_right > old_right
        crossing = stop
        # Curves that agree to rounding must not alternate, or each step would add a part.
        if abs(new_left - old_left) <= INTEGRATION_TOLERANCE * old_left:
            starts_above = new_right - old_right > INTEGRATION_TOLERANCE * old_right
        elif (
            starts_above != ends_above
            and abs(new_right - old_right) > INTEGRATION_TOLERANCE * old_right
        ):
            crossing = _find_crossing(aggregate, old, new, x, stop)
        count = _append_part(aggregate, scratch, count, new if starts_above else old, x, crossing)
        count = _append_part(
            aggregate, scratch, count, old if starts_above else new, crossing, stop
        )
        x, step, old_left, new_left = stop, 2.0 * step, old_right, new_right
    return count


def _merge_part(aggregate: AggregatedSet, scratch: ScratchBuffer, count: int, new: Part) -> int:
    """Replace the envelope by its maximum with `new`, and return the new count."""
    if new.stop <= new.start:
        return count
    top = select_max(
        _evaluate_part(aggregate, new, new.start), _evaluate_part(aggregate, new, new.stop)
    )
    first, total, copy = count, count, PARTS_PER_SEGMENT * len(aggregate.segments)
    for index in range(total):
        old = get_part(aggregate, scratch, index)
        if first == total and old.area < top and old.stop > new.start and old.start < new.stop:
            first = index
        if first < total:
            set_part(aggregate, scratch, copy + index, old)
    count = first
    for index in range(first, total):
        old = get_part(aggregate, scratch, copy + index)
        start, stop = clip(new.start, old.start, old.stop), clip(new.stop, old.start, old.stop)
        if old.area >= top or stop <= start:
            count = _append_part(aggregate, scratch, count, old, old.start, old.stop)
            continue
        changed = max(count - 1, 0)
        count = _append_part(aggregate, scratch, count, old, old.start, start)
        count = _append_maximum(aggregate, scratch, count, old, new, start, stop)
        count = _append_part(aggregate, scratch, count, old, stop, old.stop)
        for position in range(changed, count):
            part = get_part(aggregate, scratch, position)
            left = _evaluate_part(aggregate, part, part.start)
            bound = select_min(left, _evaluate_part(aggregate, part, part.stop))
            bounded = Part(part.start, part.stop, part.source, part.weight, bound)
            set_part(aggregate, scratch, position, bounded)
    return count


def _merge_segment(
    aggregate: AggregatedSet, scratch: ScratchBuffer, count: int, index: int, strength: float
) -> int:
    segment, start, stop = (
        aggregate.segments[index],
        aggregate.pieces[index].start,
        aggregate.pieces[index].stop,
    )
    rises = segment.left <= segment.right
    clip_point = stop if rises else start
    if aggregate.sets[0].clips:
        if strength <= select_min(segment.left, segment.right):
            clip_point = start if rises else stop
        elif strength < select_max(segment.left, segment.right):
            clip_point = clip(segment.invert(segment, strength), start, stop)
    plateau = Part(
        clip_point if rises else start, stop if rises else clip_point, FLAT, strength, 0.0
    )
    slope = Part(
        start if rises else clip_point, clip_point if rises else stop, index, strength, 0.0
    )
    return _merge_part(aggregate, scratch, _merge_part(aggregate, scratch, count, plateau), slope)


def build_envelope(aggregate: AggregatedSet, scratch: ScratchBuffer) -> int:
    """Write the parts from left to right, and count them. This clears the sets' strengths."""
    start, stop = aggregate.pieces[0].start, aggregate.pieces[0].stop
    for piece in aggregate.pieces:
        start, stop = select_min(start, piece.start), select_max(stop, piece.stop)
    set_part(aggregate, scratch, 0, Part(start, stop, FLAT, 0.0, 0.0))
    count, area = 1, 0.0
    while True:
        best, strength = 0, 0.0
        for index in range(len(aggregate.sets)):
            if get_max_strength(scratch, index) > strength:
                best, strength = index, get_max_strength(scratch, index)
        # The remaining sets together cannot change the area by more than its rounding error.
        if strength <= 0.0625 * EPSILON * area / (stop - start + MIN_DIVISOR):
            return count
        term = aggregate.sets[best]
        scratch[1 + best] = 0.0
        height = term.implication(strength, term.peak)
        area = select_max(area, term.area * (height / select_max(term.peak, MIN_DIVISOR)))
        for index in range(term.first_segment, term.stop_segment):
            count = _merge_segment(aggregate, scratch, count, index, strength)
