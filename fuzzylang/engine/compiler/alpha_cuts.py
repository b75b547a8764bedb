"""Finding which terms cover each side of another, for the kernels in `alpha_cut_centroid`."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby, islice, pairwise, product
from typing import NamedTuple

from fuzzylang.engine.compiler.aggregated_sets import find_overlaps
from fuzzylang.engine.compiler.builder import ProgramBuilder
from fuzzylang.engine.kernels import alpha_cut_centroid as kernels
from fuzzylang.geometry.fuzzy_set import FuzzySet
from fuzzylang.scalar_math import clip, select_max
from fuzzylang.shapes import GAUSSIAN_SHAPES, gaussian

_MAX_SIDES = 512
# Each crossing or overlap costs time in every row. Beyond this many, `kernels.overlay` is faster.
_MAX_STRAIGHT_CROSSINGS = 1200
_MAX_GAUSSIAN_CROSSINGS = 3200
_UNDERFLOW = -39.0  # the level -z below which a Gaussian is 0


class _Side(NamedTuple):
    """A straight line from the level `low` to `high`. A Gaussian is straight in the level -z."""

    owner: int
    sign: float
    low: float
    high: float
    x: float
    slope: float

    def get_position(self, level: float) -> float:
        return self.x + self.slope * (level - self.low)


class _SideInterval(NamedTuple):
    side: _Side
    low: float
    high: float
    cover: int
    """One bit for each set."""


AlphaCutPlan = tuple[list[_SideInterval], bool]


@functools.lru_cache(maxsize=8)
def plan_alpha_cuts(
    sets: tuple[FuzzySet, ...], max_error_amplification: float
) -> AlphaCutPlan | None:
    """Return the intervals of all sides, and whether they are Gaussian; None if unsuitable.

    It subtracts left ends from right ends, so it loses digits on very narrow or very wide terms.
    """
    if len(sets) > _MAX_SIDES:
        return None
    if all(
        s.is_piecewise_linear and s.area_moment.area * max_error_amplification >= s.peak
        for s in sets
    ):
        lines, curved = [_get_linear_outline(s) for s in sets], False
    elif all(_is_plain_gaussian(s, max_error_amplification) for s in sets):
        lines, curved = [_get_gaussian_outline(s) for s in sets], True
    else:
        return None
    sides = [
        _Side(owner, math.copysign(1, a[1] - b[1]), low, high, x, (x_high - x) / (high - low))
        for owner, line in enumerate(lines)
        for a, b in pairwise(line)
        if a[1] != b[1]
        for (low, x), (high, x_high) in [sorted([a[::-1], b[::-1]])]
    ]
    if len(sides) > _MAX_SIDES:
        return None
    limit = _MAX_GAUSSIAN_CROSSINGS if curved else _MAX_STRAIGHT_CROSSINGS
    intervals = _find_side_intervals(sides, limit)
    return None if intervals is None else (intervals, curved)


def _is_plain_gaussian(term: FuzzySet, max_error_amplification: float) -> bool:
    if term.shape not in GAUSSIAN_SHAPES or term.curve.hedges:
        return False
    center, sigma = term.parameters
    beyond = abs(center - term.curve.anchor) / sigma
    # The range's fraction of the area is no smaller than this, and the moments are no larger.
    area = min(sigma, 1.0) * gaussian(beyond, 0.0, 1.0) / (1 + beyond)
    return max(1.0, sigma, abs(center)) <= math.sqrt(max_error_amplification * area)


def _get_linear_outline(term: FuzzySet) -> list[tuple[float, float]]:
    low, high = term.transform.low, term.transform.high
    corners = [(x, y) for x, *heights in term.compute_knot_limits(low, high) for y in heights]
    return [(low, 0.0), *corners[1:-1], (high, 0.0)]


def _get_gaussian_outline(term: FuzzySet) -> list[tuple[float, float]]:
    low, high = term.transform.low, term.transform.high
    assert term.shape.log_membership
    (center, sigma), log_membership = term.parameters, term.shape.log_membership
    line = []
    for x in (low, term.curve.anchor, high):
        level = -math.sqrt(-2 * log_membership(x, center, sigma))
        # The outline ends where the Gaussian underflows, so that distant terms do not overlap.
        end = center + math.copysign(_UNDERFLOW * sigma, x - center)
        line.append((x, level) if level > _UNDERFLOW else (end, _UNDERFLOW))
    return [(low, _UNDERFLOW), *line, (high, _UNDERFLOW)]


def _to_integer_lines(sides: list[_Side]) -> list[tuple[int, int]]:
    """Return each side's position at the level 0 and its slope, as exact multiples of one unit.

    With rounding, three sides that nearly coincide could each be to the right of the next.
    """
    ratios = [[value.as_integer_ratio() for value in (s.x, s.slope, s.low)] for s in sides]
    scale = max((denominator for row in ratios for _, denominator in row), default=1)
    rows = (
        [numerator * (scale // denominator) for numerator, denominator in row] for row in ratios
    )
    return [(x * scale - slope * low, slope * scale) for x, slope, low in rows]


def _find_levels_to_right(
    a: tuple[int, int], b: tuple[int, int], low: float, high: float
) -> tuple[float, float]:
    """Return the interval of levels within [low, high] in which the line `a` is right of `b`."""
    distance, rate = a[0] - b[0], a[1] - b[1]
    if abs(distance) >= int(-_UNDERFLOW) * abs(rate):
        return low, high if distance > 0 else low
    level = clip(-distance / rate, low, high)
    return (level, high) if rate > 0 else (low, level)


def _find_side_intervals(sides: list[_Side], limit: int) -> list[_SideInterval] | None:
    """Split each side at the levels where the sets that cover it change.

    A set covers a point that has an odd number of its sides to the left. Return None if more than
    `limit` pairs of sets overlap, or of sides cross.
    """
    groups = [list(group) for _, group in groupby(enumerate(sides), lambda item: item[1].owner)]
    positions = [[side.x for _, side in group] for group in groups]
    overlaps = list(islice(find_overlaps([(min(xs), max(xs)) for xs in positions]), limit + 1))
    if len(overlaps) > limit:
        return None
    # For each side, by level: the bits of the sets that start or stop covering it.
    changes: list[dict[float, int]] = [
        defaultdict(int, {side.low: 0, side.high: 0}) for side in sides
    ]
    lines, crossing_count = _to_integer_lines(sides), 0

    def add_left_side(index: int, owner: int, low: float, high: float) -> None:
        changes[index][low] ^= 1 << owner
        changes[index][high] ^= 1 << owner

    for pair in overlaps:
        for (i, a), (j, b) in product(groups[min(pair)], groups[max(pair)]):
            low, high = max(a.low, b.low), min(a.high, b.high)
            if low < high:
                start, stop = _find_levels_to_right(lines[i], lines[j], low, high)
                crossing_count += start < stop and (low < start or stop < high)
                add_left_side(i, b.owner, start, stop)
                add_left_side(j, a.owner, low, start)
                add_left_side(j, a.owner, stop, high)
        if crossing_count > limit:
            return None
    intervals = []
    for side, masks in zip(sides, changes, strict=True):
        cover = 0
        levels = sorted(x for x, mask in masks.items() if mask or x in (side.low, side.high))
        for low, high in pairwise(levels):
            cover ^= masks[low]
            intervals.append(_SideInterval(side, low, high, cover))
    return intervals


def _make_cover_emitter(builder: ProgramBuilder, strengths: Sequence[int]) -> Callable[[int], int]:
    """Return the greatest strength among the sets of a mask."""

    @functools.cache
    def emit_cover(mask: int) -> int:
        if not mask:
            return builder.emit_constant(0.0)
        last = mask.bit_length() - 1
        rest = mask ^ 1 << last
        return (
            builder.emit_call(select_max, emit_cover(rest), strengths[last])
            if rest
            else strengths[last]
        )

    return emit_cover


def emit_alpha_cut_centroid(
    builder: ProgramBuilder, outline: AlphaCutPlan, strengths: Sequence[int]
) -> tuple[int, int]:
    """Return the moment and the area of the aggregated set."""
    intervals, curved = outline
    if curved:
        bands = _build_bands(builder, intervals, strengths)
        reads = [register for band in bands for register in (band.strength, band.cover)]
        out = builder.emit_record(
            kernels.integrate_gaussian_edges, lambda r: kernels.Bands(r, r + 1, bands), reads, 2
        )
    else:
        emit_cover = _make_cover_emitter(builder, strengths)
        edges = [
            kernels.Edge(
                strengths[s.owner],
                emit_cover(mask),
                low,
                high,
                s.get_position(low),
                s.slope,
                s.sign > 0,
            )
            for s, low, high, mask in intervals
        ]
        reads = [register for edge in edges for register in (edge.strength, edge.cover)]
        out = builder.emit_record(
            kernels.integrate_linear_edges, lambda r: kernels.Edges(r, r + 1, edges), reads, 2
        )
    return out, out + 1


def _build_bands(
    builder: ProgramBuilder, intervals: list[_SideInterval], strengths: Sequence[int]
) -> list[kernels.Band]:
    """Along x = c + s·z, the area gains c·∫1 + s·∫z and the moment c²/2·∫1 + c·s·∫z + s²/2·∫z²."""
    levels = {level for _, low, high, _ in intervals for level in (low, high)}
    degrees = {level: gaussian(level, 0.0, 1.0) for level in levels}
    bands = []
    for power, integral in enumerate(
        (None, kernels.integrate_deviation, kernels.integrate_squared_deviation)
    ):
        columns = [builder.emit_call(integral, w) for w in strengths] if integral else strengths
        emit_cover = _make_cover_emitter(builder, columns)
        limits = {level: (integral or float)(degree) for level, degree in degrees.items()}
        for side, group in groupby(intervals, lambda interval: interval.side):
            c, s, strength = side.get_position(0.0), -side.slope, columns[side.owner]
            area, moment = (
                side.sign * x for x in ((c, c * c / 2), (s, c * s), (0.0, s * s / 2))[power]
            )
            bands += [
                kernels.Band(strength, emit_cover(mask), limits[low], limits[high], area, moment)
                for _, low, high, mask in (group if area or moment else ())
                if limits[low] < limits[high]
            ]
    return bands
