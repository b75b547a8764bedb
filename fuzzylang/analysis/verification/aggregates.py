"""The centroid and the area of an aggregated set, as nodes."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fuzzylang.analysis.verification import set_kernels
from fuzzylang.analysis.verification.evaluator import Evaluator
from fuzzylang.analysis.verification.graph import Differentiate, Graph, Node
from fuzzylang.analysis.verification.interval_kernels import Aggregate, ImpliedSet
from fuzzylang.analysis.verification.memberships import build_membership
from fuzzylang.analysis.verification.set_kernels import (
    CELL_INSET,
    EXTREMUM,
    LINEAR,
    MONOTONE,
    SMOOTH,
    THRESHOLD,
)
from fuzzylang.engine.kernels.karnik_mendel import BAND_STRIDE
from fuzzylang.geometry.fuzzy_set import FuzzySet
from fuzzylang.operators import AGGREGATIONS, T_NORMS

type Conclusion = tuple[FuzzySet, str]
"""A set and the name of its implication."""

_UNIFORM_CELL_COUNT = 16
_COMMON_KINDS = {"bounded": SMOOTH, "drastic": THRESHOLD, "nilpotent": THRESHOLD}
_IMPLICATION_KINDS = {
    **{"min": EXTREMUM, "product": LINEAR, "einstein": SMOOTH, "hamacher": SMOOTH},
    **_COMMON_KINDS,
}
_AGGREGATION_KINDS = {
    **{"max": EXTREMUM, "sum": LINEAR, "probor": SMOOTH, "einstein": MONOTONE},
    **{"hamacher": MONOTONE, **_COMMON_KINDS},
}


def build_aggregate(
    conclusions: Sequence[Conclusion],
    strengths: Sequence[Node],
    aggregation: str,
    max_cell_count: int,
    *,
    is_area: bool = False,
) -> Node:
    """Return the centroid, or the area, in the axis of the sets' transform."""
    graph = strengths[0].graph
    records = (_make_aggregate(tuple(conclusions), aggregation, max_cell_count, is_area),)

    def build_derivative(result: Node, d: Differentiate) -> Node:
        operands = [result, *(node for strength in strengths for node in (strength, d(strength)))]
        return graph.add_operation(
            set_kernels.enclose_aggregate_slope, operands, aggregates=records, workspace_size=4
        )

    size = set_kernels.HEADER_SIZE + set_kernels.ACTIVE_STRIDE * len(strengths)
    size += BAND_STRIDE * records[0].max_cell_count
    return graph.add_operation(
        set_kernels.enclose_aggregate,
        strengths,
        build_derivative,
        aggregates=records,
        workspace_size=size,
    )


@functools.lru_cache(maxsize=256)
def _make_aggregate(
    conclusions: tuple[Conclusion, ...], aggregation: str, max_cell_count: int, is_area: bool
) -> Aggregate:
    distinct = dict.fromkeys(conclusions)
    low, high = conclusions[0][0].transform[:2]
    knots = {x for term, _ in distinct for x, _, _ in term.compute_knot_limits(low, high)}
    if not all(term.is_piecewise_linear and name == "min" for term, name in distinct):
        knots.update(np.linspace(low, high, _UNIFORM_CELL_COUNT + 1).tolist())
    cells = [
        (start + CELL_INSET, stop - CELL_INSET)
        for start, stop in pairwise(sorted(knots))
        if stop - start > 2 * CELL_INSET
    ]
    records = {
        (term, name): ImpliedSet(
            term.accurate_curve,
            _bound_curvatures(term, cells),
            T_NORMS[name],
            _IMPLICATION_KINDS[name],
            *_bound_cut_centers(term),
        )
        for term, name in distinct
    }
    return Aggregate(
        [records[conclusion] for conclusion in conclusions],
        [end for cell in cells for end in cell],
        AGGREGATIONS[aggregation],
        _AGGREGATION_KINDS[aggregation],
        len(cells) + max_cell_count,
        is_area,
    )


def _bound_curvatures(term: FuzzySet, cells: Sequence[tuple[float, float]]) -> list[float]:
    """Return a bound on |μ''| in each cell, or -1 where μ is 0."""
    curvatures = [0.0] * len(cells)
    if not term.is_piecewise_linear:
        graph = Graph(1)
        degree = build_membership(replace(term.term, parameters=term.parameters), graph.inputs[0])
        second_derivative = graph.build_partial_derivative(
            graph.build_partial_derivative(degree, 0), 0
        )
        lows, highs = np.hsplit(np.array(cells), 2)
        ends = Evaluator([second_derivative], jit=False).enclose_boxes(lows, highs)
        curvatures = np.abs(np.hstack(ends)).max(axis=1).tolist()
    return [
        curvature
        if term.shape.has_unbounded_support or any(map(term.compute_membership, cell))
        else -1.0
        for cell, curvature in zip(cells, curvatures, strict=True)
    ]


def _bound_cut_centers(term: FuzzySet) -> tuple[float, float]:
    """Return bounds on the middles of the α-cuts: exact for a polyline with one peak."""
    segments = [ends for ends in term.segment_endpoints if ends[0] < ends[1]]
    if not segments:
        return term.transform[:2]
    vertices = [vertex for a, b, left, right in segments for vertex in ((a, left), (b, right))]
    top = max(range(len(vertices)), key=lambda index: vertices[index][1])
    sides = vertices[: top + 1], vertices[top:][::-1]
    is_convex = all(a[1] <= b[1] for side in sides for a, b in pairwise(side))
    is_connected = all(a[1] == b[0] for a, b in pairwise(segments))
    (start, _), (peak, _), (stop, _) = vertices[0], vertices[top], vertices[-1]
    if not (is_convex and is_connected):
        return start, stop
    if not term.is_piecewise_linear:
        return (start + peak) / 2, (peak + stop) / 2
    # The middle is linear in the level between those of the vertices, where it can jump.
    levels = {min(y, vertices[top][1]) for _, v in vertices for y in (v, math.nextafter(v, 2))}
    centers = [sum(_invert_polyline(side, level) for side in sides) / 2 for level in levels]
    return min(centers), max(centers)


def _invert_polyline(vertices: Sequence[tuple[float, float]], level: float) -> float:
    """Return the first position at which a rising polyline reaches `level`."""
    index = next(index for index, (_, y) in enumerate(vertices) if y >= level)
    (a, low), (b, high) = vertices[max(index - 1, 0)], vertices[index]
    return a + (b - a) * ((level - low) / (high - low)) if index else a


def get_covered_level(term: FuzzySet, implication: str) -> float:
    """Return the degree μ for which implication(strength, μ) > 0 if the implied set has an area."""
    segments = [ends for ends in term.segment_endpoints if ends[0] < ends[1]]
    peak = max((max(left, right) for _, _, left, right in segments), default=0.0)
    has_plateau = any(left == right == peak for _, _, left, right in segments)
    return peak if has_plateau or implication != "drastic" else min(peak, 0.5)
