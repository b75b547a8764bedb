"""Construction of the tables of an `AggregatedSet`: its segments, pieces and layers."""

import functools
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from fuzzylang import operators
from fuzzylang.engine.kernels import envelope, overlay, quadrature
from fuzzylang.engine.kernels.aggregated_set import (
    PART_SIZE,
    AggregatedSet,
    ImpliedSetRecord,
    Layer,
    Piece,
)
from fuzzylang.engine.kernels.maxima import build_no_parts, integrate_no_part
from fuzzylang.geometry.fuzzy_set import FuzzySet
from fuzzylang.geometry.monotone_segments import Curve, MonotoneSegment
from fuzzylang.geometry.quadrature_tables import compute_clenshaw_curtis_nodes
from fuzzylang.geometry.root_finding import (
    advance_root_search,
    compute_log_ratio,
    compute_secant_root,
    start_root_search,
)
from fuzzylang.geometry.shape_functions import pack_shape_function
from fuzzylang.scalar_math import divide
from fuzzylang.shapes import GAUSSIAN_SHAPES, find_turning_points

ImpliedSet = tuple[FuzzySet, str]
"""A set with the name of its implication."""

# The table of crossings may cover this many pairs of segments, plus so many for each segment.
_BASE_PAIR_LIMIT = 800
_PAIR_LIMIT_PER_SEGMENT = 4
_GAUSSIAN_FUNCTIONS = frozenset(map(pack_shape_function, GAUSSIAN_SHAPES))


@functools.lru_cache(maxsize=8)
def build_aggregated_set(
    sets: tuple[ImpliedSet, ...],
    aggregation: str,
    activations: int,
    maxima: bool,
    keeps_tails: bool = False,
) -> tuple[AggregatedSet, int]:
    """Return the tables of `sets`, and the scratch size for `activations` firing rules.

    With `keeps_tails`, a part of the set is accurate even if it has a negligible share of the area.
    """
    implied = []
    owned: list[tuple[int, MonotoneSegment]] = []
    for index, (term, name) in enumerate(sets):
        first = len(owned)
        owned += [(index, segment) for segment in term.segments]
        implied.append(
            ImpliedSetRecord(
                first,
                len(owned),
                term.peak,
                0.0 if keeps_tails else term.area_moment.area,
                operators.T_NORMS[name],
                name in ("min", "nilpotent"),
                name in ("bounded", "nilpotent"),
                name == "drastic",
                aggregation == "drastic" and name not in operators.THRESHOLD_T_NORMS,
            )
        )
    terms, segments = [term for term, _ in sets], [segment for _, segment in owned]
    undercuts = any(term.undercuts for term in implied)
    complements = [terms[i].build_complement_curve(f) for i, f in owned] if undercuts else []
    narrow_widths = [term.area_moment.area / term.peak for term in terms if term.is_narrow]
    implications = {name for _, name in sets}
    is_traceable = implications in ({"min"}, {"product"}) and not narrow_widths
    traced = aggregation == "max" and (maxima or is_traceable)
    outline = envelope.trace_envelope if traced else quadrature.cut_at_kinks
    if traced and maxima:
        outline, pieces, parts = build_no_parts, [], len(segments)
    elif traced:
        clips = implications == {"min"}
        spans = [_find_support(segment, clips or keeps_tails) for segment in segments]
        limit = _BASE_PAIR_LIMIT + _PAIR_LIMIT_PER_SEGMENT * len(segments)
        if any(islice(find_overlaps(spans), limit, None)):
            outline = overlay.build_envelope
            pieces = [Piece(start, stop, 0.0, (), 0.0) for start, stop in spans]
            parts = 2 * overlay.PARTS_PER_SEGMENT * len(segments)
        else:
            pieces = _build_envelope_pieces(owned, spans, clips)
            parts = len(segments) + sum(2 * len(piece.layers) for piece in pieces)
    else:
        cuts = {
            x
            for segment in segments
            for x in (_get_sample_points(segment) if maxima else _find_negligible_tail(segment))
        }
        tops = {f.stop if f.left < f.right else f.start for f in segments if f.left != f.right}
        if undercuts or narrow_widths:
            # Each piece is measured from the one top that it touches.
            cuts.update((a + b) / 2 for a, b in pairwise(sorted(tops)))
        points = {x for term in terms for x in term.find_jumps()} if maxima else set()
        points |= tops if maxima and "drastic" in implications else set()
        pieces = _build_quadrature_pieces(owned, cuts, points, aggregation == "drastic")
        for piece in pieces:
            piece.origin = piece.stop if piece.stop in tops else piece.start
            if piece.start == piece.stop:
                piece.layers = _add_point_layers(terms, segments, piece)
        parts = len(pieces) + 2 * activations * max(
            (len(term.segments) for term, _ in sets), default=0
        )
    start = 1 + len(sets) + 2 * activations
    integrate = (
        envelope.integrate_traced_part if traced else quadrature.make_integrator(aggregation)
    )
    aggregate = AggregatedSet(
        implied,
        segments,
        complements,
        pieces,
        () if traced else compute_clenshaw_curtis_nodes(),
        operators.AGGREGATIONS[aggregation],
        outline,
        integrate_no_part if maxima else integrate,
        0.0 if traced else 64 * min(narrow_widths, default=1.0),
        start,
    )
    return aggregate, start + PART_SIZE * parts


def _get_sample_points(segment: MonotoneSegment) -> list[float]:
    """Points close enough together to show any turn: the entries, thinned far down a tail."""
    deep = 1e-9 * max(segment.left, segment.right)
    return [
        segment.curve.anchor + entry.u
        for index, entry in enumerate(segment.integral_table[1:-1])
        if entry.level > deep or index % 16 == 0
    ]


def _find_negligible_tail(segment: MonotoneSegment) -> list[float]:
    """Return the point, if any, beyond which a tail has a negligible area."""
    total = segment.integral_table[-1].area if segment.integral_table else 0.0
    faded = [entry for entry in segment.integral_table[1:-1] if entry.area <= 1e-17 * total]
    return [segment.curve.anchor + entry.u for entry in faded[-1:]]


def _build_quadrature_pieces(
    owned: list[tuple[int, MonotoneSegment]],
    cuts: set[float],
    points: set[float],
    keeps_tails: bool,
) -> list[Piece]:
    """Cut at `cuts` and at the ends of each segment. Each of `points` is a piece of no width.

    Consecutive pieces share one list of layers while at most a fifth of it lies outside the
    current piece. So the lists' total length is linear in the number of segments.
    """
    bounds = sorted([*cuts.union(points, *((f.start, f.stop) for _, f in owned)), *points])
    entering, leaving = defaultdict(list), defaultdict(list)
    for number, (owner, segment) in enumerate(owned):
        start, stop = (
            (segment.start, segment.stop) if keeps_tails else _find_support(segment, clips=True)
        )
        first = bisect_left(bounds, start)
        first -= bounds[first] > start
        last = bisect_right(bounds, stop) - 1
        last += bounds[last] < stop
        if first < last:
            entering[first].append(Layer(owner, number, segment.left, segment.right))
            leaving[last].append(number)
    pieces: list[Piece] = []
    active: dict[int, Layer] = {}
    shared: list[Layer] = []
    smallest_count = 0
    for index, (start, stop) in enumerate(pairwise(bounds)):
        for number in leaving.get(index, ()):
            del active[number]
        added = entering.get(index, [])
        active.update((layer.segment, layer) for layer in added)
        smallest_count = min(smallest_count, len(active))
        if 4 * (len(shared) + len(added)) > 5 * smallest_count:
            shared, smallest_count = list(active.values()), len(active)
        else:
            shared += added
        if active:
            layers = shared if start < stop else list(active.values())
            pieces.append(Piece(start, stop, 0.0, layers, start))
    return pieces


def _add_point_layers(
    terms: list[FuzzySet], segments: list[MonotoneSegment], piece: Piece
) -> list[Layer]:
    """Return a layer for each set at a point, with a new segment: adjacent ones may differ."""
    layers = []
    for owner in dict.fromkeys(layer.set for layer in piece.layers):
        segment = terms[owner].build_point_segment(piece.start)
        if segment.left:
            layers.append(Layer(owner, len(segments), segment.left, segment.right))
            segments.append(segment)
    return layers


def _build_pieces(
    owned: list[tuple[int, MonotoneSegment]],
    spans: list[tuple[float, float]],
    cuts: set[float],
    *,
    inset: float,
) -> list[Piece]:
    points = sorted(cuts.union(*spans))
    piece_layers: list[list[tuple[float, float, int, Layer]]] = [[] for _ in points[1:]]
    for number, ((owner, segment), (start, stop)) in enumerate(zip(owned, spans, strict=True)):
        for index in range(bisect_left(points, start), len(piece_layers)):
            a, b = points[index], points[index + 1]
            if b > stop:
                break
            margin = inset * (b - a)
            left, right = segment.height(segment, a, margin), segment.height(segment, b, -margin)
            if left or right:
                rank = -segment.height(segment, a, (b - a) / 2), -left - right
                piece_layers[index].append((*rank, number, Layer(owner, number, left, right)))
    return [
        Piece(a, b, inset * (b - a), [entry[-1] for entry in sorted(layers)], 0.0)
        for (a, b), layers in zip(pairwise(points), piece_layers, strict=True)
        if layers
    ]


def _find_support(segment: MonotoneSegment, clips: bool) -> tuple[float, float]:
    """Return the interval outside which the implied segment is 0, or has a negligible area."""
    # Scaling keeps the tail negligible relative to its own set; clipping does not.
    zeros = [segment.curve.anchor + s.u for s in segment.integral_table[1:-1] if not s.level]
    for x in zeros[-1:] if clips else _find_negligible_tail(segment):
        # Rounded outwards, so that a term narrower than one ulp keeps a support.
        if segment.left < segment.right:
            return math.nextafter(x, segment.start), segment.stop
        return segment.start, math.nextafter(x, segment.stop)
    return segment.start, segment.stop


def _build_envelope_pieces(
    owned: list[tuple[int, MonotoneSegment]], spans: list[tuple[float, float]], clips: bool
) -> list[Piece]:
    """Clipped sets swap once where their terms keep their order; scaled sets, where the ratio of
    their terms is monotone."""
    segments = [segment for _, segment in owned]
    cuts: set[float] = set()
    for i, j in find_overlaps(spans):
        f, g, start, stop = segments[i], segments[j], spans[j][0], min(spans[i][1], spans[j][1])
        if start == stop:
            continue
        if f.integral_table or g.integral_table:
            cuts.update(_find_curved_cuts(f, g, start, stop, clips))
        elif clips:
            before, after = (f.height(f, x, 0.0) - g.height(g, x, 0.0) for x in (start, stop))
            if min(before, after) < 0 < max(before, after):
                cuts.add(compute_secant_root(start, before, stop, after))
    # Two curves may both start at 0, where their ratio cannot be seen.
    curved = any(segment.integral_table for segment in segments)
    pieces = _build_pieces(owned, spans, cuts, inset=1e-6 if curved and not clips else 0.0)
    for piece in pieces if clips else ():
        # Where two layers meet, rounding must not put the lower one on top.
        for above, below in pairwise(piece.layers):
            below.left, below.right = min(below.left, above.left), min(below.right, above.right)
    return pieces


def find_overlaps(spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of overlapping intervals, the earlier start first."""
    order = sorted(range(len(spans)), key=spans.__getitem__)
    for position, i in enumerate(order):
        for later in range(position + 1, len(order)):
            if spans[order[later]][0] >= spans[i][1]:
                break
            yield i, order[later]


def _find_gaussian_cuts(f: Curve, g: Curve, clips: bool) -> list[float]:
    """As `_find_curved_cuts`, in closed form: the logarithm of the ratio is a parabola."""
    (center, sigma), (other_center, other_sigma) = f.parameters, g.parameters
    distance = (g.anchor - f.anchor) + (other_center - center)
    inner = sigma / (sigma + other_sigma)
    outer = divide(sigma, sigma - other_sigma)
    fractions = [inner, outer] if clips else [inner * outer]
    return [f.anchor + (center + distance * fraction) for fraction in fractions]


def _find_curved_cuts(
    f: MonotoneSegment, g: MonotoneSegment, start: float, stop: float, clips: bool
) -> list[float]:
    """Return where two segments cross if they are clipped, or else where their ratio turns."""
    if all(s.curve.shape in _GAUSSIAN_FUNCTIONS and not s.curve.hedges for s in (f, g)):
        return [x for x in _find_gaussian_cuts(f.curve, g.curve, clips) if start < x < stop]

    @functools.cache
    def compute_heights(x: float) -> tuple[float, float]:
        return f.height(f, x, 0.0), g.height(g, x, 0.0)

    def compute_ratio(x: float) -> float:
        a, b = compute_heights(x)
        return min(max(a, 1e-300) / max(b, 1e-300), 1e300)

    points = sorted(
        {
            start,
            stop,
            *(x for x in _get_sample_points(f) + _get_sample_points(g) if start < x < stop),
        }
    )
    steps = math.ceil(64 / len(points))
    grid = [a + (b - a) * step / steps for a, b in pairwise(points) for step in range(steps)]
    for share in (1e-9, 1e-6, 1e-4, 3e-3):
        grid += [start + share * (points[1] - start), stop - share * (stop - points[-2])]
    grid = sorted(x for x in grid if min(compute_heights(x)) > 1e-300)
    turns = find_turning_points(compute_ratio, grid)
    if not clips:
        return turns
    crossings = []
    marks = [
        (x, compute_log_ratio(compute_ratio(x), 1.0))
        for x in sorted([start, *grid[:1], *turns, *grid[-1:], stop])
    ]
    for (a, before), (b, after) in pairwise(mark for mark in marks if mark[1]):
        if (before < 0) != (after < 0):
            search = start_root_search(a, before, b, after)
            while search.steps:
                search = advance_root_search(
                    search, compute_log_ratio(compute_ratio(search.x), 1.0)
                )
            crossings.append(search.x)
    return crossings
