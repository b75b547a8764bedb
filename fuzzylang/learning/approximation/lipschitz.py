"""Estimation of a function's Lipschitz constant, and detection of singularities."""

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.approximation.target_function import TargetFunction
from fuzzylang.scalar_math import EPSILON

_SLOPE_STEP, _FINE_STEP, _MIN_STEP = 1e-6, 1e-9, 1e-12
"""Finite-difference steps, as fractions of a range."""
_CANDIDATE_COUNT = 64


def _compute_differences(
    target: TargetFunction, points: FloatArray, axis: int, relative_step: float
) -> tuple[FloatArray, FloatArray]:
    """Return the central difference at each point, less rounding error, and its step."""
    box, step = target.box, np.zeros(target.input_count)
    min_step = 4 * np.spacing(max(abs(box.low[axis]), abs(box.high[axis])))
    step[axis] = max(relative_step * box.width[axis] / 2, min_step)
    lower_points, upper_points = box.clip_points(points - step), box.clip_points(points + step)
    lower_values = target.evaluate_nested(lower_points)
    upper_values = target.evaluate_nested(upper_points)
    rounding_error = 4 * EPSILON * (abs(lower_values) + abs(upper_values))
    return np.maximum(abs(upper_values - lower_values) - rounding_error, 0.0), (
        upper_points - lower_points
    )[..., axis]


def _find_largest_difference(target: TargetFunction, axis: int) -> tuple[FloatArray, float, float]:
    """Return the point and size of the largest difference over `_MIN_STEP`, and a slope.

    The slope is the largest over a step of about `_FINE_STEP`.
    """
    points, rng = target.sparse_samples.points, target.rng
    # The largest difference between dense samples locates a jump that sparse samples miss.
    differences = (
        abs(np.diff(target.dense_samples.values)) if target.input_count == 1 else np.zeros(1)
    )
    points = np.vstack([points, target.dense_samples.points[[differences.argmax()]]])
    for relative_step in np.geomspace(2 / len(points) ** (1 / target.input_count), _MIN_STEP, 48):
        difference, distance = _compute_differences(target, points, axis, relative_step)
        if relative_step >= _FINE_STEP:
            slope = float((difference / distance).max())
        order = np.argsort(-difference)[:_CANDIDATE_COUNT]
        candidates, shape = points[order], (4, len(order), target.input_count)
        near = candidates + rng.uniform(-relative_step, relative_step, shape) * target.box.width
        # An oscillation can be faster at any distance, so also take log-uniform steps.
        long_steps = rng.uniform(-1, 1, shape) * relative_step ** rng.random((*shape[:2], 1))
        points = target.box.clip_points(
            np.vstack([candidates, *near, *(candidates + long_steps * target.box.width)])
        )
    return candidates[0], float(difference.max()), slope


def estimate_max_slope(target: TargetFunction, axis: int) -> tuple[float, FloatArray]:
    """Return the largest slope found along `axis` (infinite if unbounded), and its point."""

    def compute_slopes(points: FloatArray) -> FloatArray:
        difference, distance = _compute_differences(target, points, axis, _SLOPE_STEP)
        return difference / distance

    point, _, fine_slope = _find_largest_difference(target, axis)
    points = target.sparse_samples.points
    starts = np.vstack([points[np.argsort(-compute_slopes(points))[:_CANDIDATE_COUNT]], point])
    maxima = target.maximize_locally(
        compute_slopes, starts, target.box.width / len(points) ** (1 / target.input_count), 24
    )
    slopes = compute_slopes(maxima)
    # Over a very short step, rounding inside the function looks like a slope.
    rounding_error = 1e-3 * abs(target.sparse_samples.values).max() / target.box.width[axis]
    if fine_slope > 2 * slopes.max() + rounding_error:
        return np.inf, point
    return float(f"{slopes.max():.6g}"), maxima[slopes.argmax()]


def describe_singularity(target: TargetFunction, error: float) -> str | None:
    """Describe a pole, jump or oscillation that no grid approximates within `error`."""
    box = target.box
    for axis in range(target.input_count):
        point, difference, _ = _find_largest_difference(target, axis)
        if difference <= 2 * error:
            continue
        positions = np.sort(target.rng.uniform(-1, 1, 128))
        offsets = np.outer(positions, np.eye(target.input_count)[axis] * box.width)
        min_step = max(_MIN_STEP, 64 * np.spacing(abs(point[axis])) / box.width[axis])
        near, far = (
            target(box.clip_points(point + relative_step * offsets))
            for relative_step in (min_step, 1e3 * min_step)
        )
        location = box.format_point(point)
        if abs(np.diff(far)).sum() > 8 * np.ptp(far) > 0:
            return f"oscillates ever faster near {location}"
        if abs(near).max() > 1.05 * abs(far).max():
            return f"has a pole, or a spike too narrow to approximate, at {location}"
        if abs(np.diff(near)).max() > np.ptp(far) / 3:
            return f"jumps by {difference:.3g} at {location}"
    return None
