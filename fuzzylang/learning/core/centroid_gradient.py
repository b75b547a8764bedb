"""The derivatives of a centroid F: ∂F/∂p = ∫ (y - F) ∂μ(y)/∂p dy / ∫ μ(y) dy.

μ is the maximum of the implied sets. The output's range is divided into cells in which every term
is linear: exactly so for straight-sided shapes, and within `_CURVE_TOLERANCE` for curves.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.learning.core.memberships import compute_memberships
lazy from fuzzylang.engine.numba_backend import compile_function

_CURVE_TOLERANCE = 1e-4
_MAX_REFINEMENTS = 30
_GAUSS_OFFSET = 0.5 / math.sqrt(3)


def divide_range(functions: Sequence[MembershipFunction], low: float, high: float) -> FloatArray:
    """Return the sorted boundaries of cells in which all `functions` are linear."""
    knots = {x for f in functions for x in f.shape.compute_knots(f.parameters) if low < x < high}
    boundaries = np.array([low, *sorted(knots), high])
    curves = [function for function in functions if not function.shape.corners]
    for _ in range(_MAX_REFINEMENTS if curves else 0):
        points = np.linspace(boundaries[:-1], boundaries[1:], 5)
        is_curved = np.zeros(len(boundaries) - 1, dtype=bool)
        for curve in curves:
            values = compute_memberships(curve.shape, points, curve.parameters)
            is_curved |= (np.abs(np.diff(values, 2, axis=0)) > _CURVE_TOLERANCE / 2).any(axis=0)
        if not is_curved.any():
            break
        boundaries = np.union1d(boundaries, points[2, is_curved])
    return boundaries


def get_sample_points(boundaries: FloatArray) -> FloatArray:
    """Return the two Gauss-Legendre nodes of each cell, which are never on a vertical edge."""
    widths = np.diff(boundaries)[:, None]
    return np.asarray(boundaries[:-1, None] + widths * [0.5 - _GAUSS_OFFSET, 0.5 + _GAUSS_OFFSET])


def differentiate_centroid(
    boundaries: FloatArray,
    samples: FloatArray,
    is_clipped: Sequence[bool],
    levels: FloatArray,
    centroids: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the derivatives of each row's centroid, and the centroid that the cells give.

    Parameters
    ----------
    boundaries
        The result of `divide_range`.
    samples
        Sets by quantities by cells by 2: at the sample points, the membership of each set, and
        then its derivative by each of its parameters.
    is_clipped
        For each set, whether its implication is `min`; otherwise it is `product`.
    levels
        Rows by sets: the strength at which each set is implied.
    centroids
        The centroid of each row. If the derivatives are not needed, any point of the range.

    Returns
    -------
    derivatives
        Rows by sets by quantities: the derivative by the set's level, then by its parameters.
    centroids
        NaN for a row with no area.
    """
    slopes = (samples[..., 1] - samples[..., 0]) / (2 * _GAUSS_OFFSET)
    starts = samples.mean(axis=-1) - slopes / 2
    lines = np.ascontiguousarray(np.array([starts, slopes]).transpose(3, 1, 2, 0))
    set_count, quantity_count = samples.shape[:2]
    result = np.zeros((len(levels), set_count, quantity_count))
    scratch = np.empty((4, set_count)), np.empty(2 * set_count**2 + 2)
    arrays = boundaries, lines, np.array(is_clipped, dtype=float), levels, centroids
    copies = [np.array(array, order="C") for array in arrays]
    _compile_kernel()(*copies, *scratch, result)
    return result, copies[-1]


@functools.cache
def _compile_kernel() -> Any:
    arrays = (f"float64[{':, ' * (rank - 1)}::1]" for rank in (1, 4, 1, 2, 1, 2, 1, 3))
    return compile_function(_integrate_rows, f"void({', '.join(arrays)})")


_SET, _START, _SLOPE, _CEILING = range(4)
"""The rows of `active`. At the fraction t of a cell, a set is min(start + slope·t, ceiling)."""


def _integrate_rows(
    boundaries: Any,
    lines: Any,
    is_clipped: Any,
    levels: Any,
    centroids: Any,
    active: Any,
    cuts: Any,
    result: Any,
) -> None:
    """`lines[cell, set, quantity]` is (value at the start of the cell, change across it)."""
    for row in range(len(centroids)):
        area, moment = 0.0, 0.0
        for cell in range(len(lines)):
            active_count = _find_active_sets(lines, is_clipped, levels, cell, row, active)
            cell_width = boundaries[cell + 1] - boundaries[cell]
            for piece in range(_find_cuts(active, active_count, cuts) - 1):
                length, middle = cuts[piece + 1] - cuts[piece], (cuts[piece + 1] + cuts[piece]) / 2
                top, height = 0, 0.0
                for i in range(active_count):
                    value = min(active[_START, i] + active[_SLOPE, i] * middle, active[_CEILING, i])
                    if value > height:
                        top, height = i, value
                if height == 0.0:
                    continue
                index, width = int(active[_SET, top]), length * cell_width
                arm = boundaries[cell] + middle * cell_width - centroids[row]
                area += width * height
                if height == active[_CEILING, top]:
                    result[row, index, 0] += width * arm
                    moment += width * arm * height
                    continue
                # ∫ (y - F)·line dy = width · (arm · line(middle) + width · rise / 12)
                start_weight = width * arm
                slope_weight = start_weight * middle + width * width * length / 12.0
                moment += start_weight * active[_START, top] + slope_weight * active[_SLOPE, top]
                for quantity in range(int(is_clipped[index]), result.shape[2]):
                    integral = start_weight * lines[cell, index, quantity, 0]
                    integral += slope_weight * lines[cell, index, quantity, 1]
                    is_scaled = quantity > 0 and not is_clipped[index]
                    result[row, index, quantity] += integral * (
                        levels[row, index] if is_scaled else 1.0
                    )
        centroids[row] += moment / area
        factor = 1.0 / area if area > 0.0 else 0.0
        for index in range(result.shape[1]):
            for quantity in range(result.shape[2]):
                result[row, index, quantity] *= factor


def _find_active_sets(
    lines: Any, is_clipped: Any, levels: Any, cell: int, row: int, active: Any
) -> int:
    """Fill `active` with the implied sets that can be highest in a cell, and return their count."""
    count, lower_bound = 0, 1e-300
    for index in range(lines.shape[1]):
        level = levels[row, index]
        factor, ceiling = (1.0, level) if is_clipped[index] else (level, 2.0)
        start, slope = factor * lines[cell, index, 0, 0], factor * lines[cell, index, 0, 1]
        if min(max(start, start + slope), ceiling) >= lower_bound:
            active[_SET, count], active[_CEILING, count] = index, ceiling
            active[_START, count], active[_SLOPE, count] = start, slope
            lower_bound = max(lower_bound, min(min(start, start + slope), ceiling))
            count += 1
    return count


def _find_cuts(active: Any, active_count: int, cuts: Any) -> int:
    """Fill `cuts` with 0, the sorted fractions at which two pieces cross, and 1; count them."""
    cuts[0], count = 0.0, 1
    for i in range(active_count):
        start, slope = active[_START, i], active[_SLOPE, i]
        for j in range(active_count):
            count = _insert_cut(cuts, count, (active[_CEILING, j] - start) / slope)
            if j < i:
                crossing = (active[_START, j] - start) / (slope - active[_SLOPE, j])
                count = _insert_cut(cuts, count, crossing)
    cuts[count] = 1.0
    return count + 1 if active_count else 0


def _insert_cut(cuts: Any, count: int, fraction: float) -> int:
    if not 0.0 < fraction < 1.0:
        return count
    index = count
    while cuts[index - 1] > fraction:
        cuts[index] = cuts[index - 1]
        index -= 1
    cuts[index] = fraction
    return count + 1
