"""The Karnik-Mendel problem: the extremes of a centroid between a lower and an upper set.

The greatest centroid takes the lower set below a switch point c and the upper set above it. It is
the root of the convex, decreasing function

    φ(c) = ∫ (y - c)·lower below c + ∫ (y - c)·upper above c,

and the Karnik-Mendel iteration is Newton's method on φ. The least centroid is the mirror image.
`direction` is 1.0 for the greatest and -1.0 for the least. The caller drives the loop:

search = start_switch_search(inner, outer, direction, tolerance)
while search.is_open:
    search = advance_switch_search(search, integrate(search.switch))
"""

from typing import NamedTuple

from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import AreaMoment
from fuzzylang.scalar_math import EPSILON, INFINITY, MIN_DIVISOR, clip, select_max, select_min

WEIGHT_STRIDE = 3
"""A row of a weighted average is: position, lower weight, upper weight."""
BAND_STRIDE = 8
"""A row of a band is: start, stop, the lower heights at both, the upper heights at both, and two
numbers for the caller. Both heights are linear between start and stop."""
_SLOW_RATIO = 0.45
"""Newton's steps shrink by at least this factor, except where a set tapers off towards the root."""


class RowRange(NamedTuple):
    """Consecutive rows that start at scratch[first]."""

    first: int
    row_count: int


class SwitchSearch(NamedTuple):
    """The extreme centroid is from `inner` to `outer`, which is further in `direction`."""

    is_open: bool
    switch: float
    """The next switch point to try."""
    inner: float
    outer: float
    step: float
    """The length of the last Newton step."""
    is_bisecting: bool
    direction: float
    tolerance: float


def start_switch_search(
    inner: float, outer: float, direction: float, tolerance: float
) -> SwitchSearch:
    """Start a search that ends when its bracket is within `tolerance`, or within rounding."""
    rounding = 4.0 * EPSILON * select_max(abs(inner), abs(outer)) + MIN_DIVISOR
    is_open = direction * (outer - inner) > 0.0
    return SwitchSearch(
        is_open, inner, inner, outer, INFINITY, False, direction, select_max(tolerance, rounding)
    )


def advance_switch_search(search: SwitchSearch, mass: AreaMoment) -> SwitchSearch:
    """Return one step of Newton's method, or of bisection if that proves slow.

    `mass` is the area, and the moment about `search.switch`, of the set that is the upper one
    beyond that point in `direction` and the lower one elsewhere.
    """
    direction, tolerance = search.direction, search.tolerance
    inner, outer = search.outer, search.outer
    if mass.area > 0.0:
        outer = search.switch if direction * mass.moment <= 0.0 else outer
        centroid = direction * (search.switch + mass.moment / mass.area)
        inner = direction * clip(centroid, direction * search.inner, direction * outer)
    step = search.step if search.is_bisecting else abs(inner - search.inner)
    is_slow = step > _SLOW_RATIO * search.step and not search.is_bisecting
    # Stepping past the centroid keeps rounding from ending the iteration early.
    switch = 0.5 * inner + 0.5 * outer if is_slow else inner + direction * tolerance
    is_open = direction * (outer - inner) > 1.5 * tolerance
    return SwitchSearch(is_open, switch, inner, outer, step, is_slow, direction, tolerance)


def _start_outward_search(low: float, high: float, direction: float) -> SwitchSearch:
    inner, outer = low if direction > 0.0 else high, high if direction > 0.0 else low
    return start_switch_search(inner, outer, direction, 0.0)


def _sum_weights(
    rows: RowRange, scratch: ScratchBuffer, switch: float, direction: float
) -> AreaMoment:
    area, moment = 0.0, 0.0
    for index in range(rows.row_count):
        row = rows.first + WEIGHT_STRIDE * index
        distance = scratch[row] - switch
        weight = scratch[row + 2] if direction * distance > 0.0 else scratch[row + 1]
        if weight > 0.0:
            area += weight
            moment += weight * distance
    return AreaMoment(area, moment)


def solve_weighted_average(scratch: ScratchBuffer, first: int, end: int, direction: float) -> float:
    """Return the extreme of Σ w·position / Σ w over the rows in scratch[first:end].

    At least one upper weight must be positive. A position may be infinite. The result is rounded
    outward.
    """
    low, high = INFINITY, -INFINITY
    rows = RowRange(first, (end - first) // WEIGHT_STRIDE)
    for index in range(rows.row_count):
        row = first + WEIGHT_STRIDE * index
        if scratch[row + 2] > 0.0:
            low, high = select_min(low, scratch[row]), select_max(high, scratch[row])
    if not (low <= high and high - low < INFINITY):
        return high if direction > 0.0 else low
    search = _start_outward_search(low, high, direction)
    while search.is_open:
        mass = _sum_weights(rows, scratch, search.switch, direction)
        search = advance_switch_search(search, mass)
    return search.outer


def integrate_line(start: float, stop: float, left: float, right: float) -> AreaMoment:
    """Return the area, and the moment about 0, under a line with heights `left` and `right`."""
    width = stop - start
    area = 0.5 * (left + right) * width
    return AreaMoment(area, start * area + width * width * (left + 2.0 * right) / 6.0)


def _integrate_band(
    rows: RowRange, scratch: ScratchBuffer, switch: float, direction: float
) -> AreaMoment:
    area, moment = 0.0, 0.0
    for index in range(rows.row_count):
        row = rows.first + BAND_STRIDE * index
        start, stop = scratch[row] - switch, scratch[row + 1] - switch
        cut = clip(0.0, start, stop)
        below = row + 2 if direction > 0.0 else row + 4
        above = row + 4 if direction > 0.0 else row + 2
        if cut > start:
            share = (cut - start) / (stop - start)
            height = scratch[below] * (1.0 - share) + scratch[below + 1] * share
            mass = integrate_line(start, cut, scratch[below], height)
            area, moment = area + mass.area, moment + mass.moment
        if cut < stop:
            share = (stop - cut) / (stop - start)
            height = scratch[above] * share + scratch[above + 1] * (1.0 - share)
            mass = integrate_line(cut, stop, height, scratch[above + 1])
            area, moment = area + mass.area, moment + mass.moment
    return AreaMoment(area, moment)


def solve_band_centroid(scratch: ScratchBuffer, first: int, end: int, direction: float) -> float:
    """Return the extreme centroid of a set within the band whose rows are in scratch[first:end].

    The rows may be in any order. At least one upper height must be positive.
    """
    low, high, lower_total = INFINITY, -INFINITY, 0.0
    rows = RowRange(first, (end - first) // BAND_STRIDE)
    for index in range(rows.row_count):
        row = first + BAND_STRIDE * index
        lower_total += scratch[row + 2] + scratch[row + 3]
        if scratch[row + 4] + scratch[row + 5] > 0.0:
            low, high = select_min(low, scratch[row]), select_max(high, scratch[row + 1])
    if lower_total == 0.0:
        return high if direction > 0.0 else low
    search = _start_outward_search(low, high, direction)
    while search.is_open:
        mass = _integrate_band(rows, scratch, search.switch, direction)
        search = advance_switch_search(search, mass)
    return search.outer
