"""The search for the points at which a table differs most from the engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzylang.export.table.encoding import MAX_CODE, Codes, Encoding, FloatArray
from fuzzylang.export.table.grid import (
    Evaluate,
    Grid,
    decode_points,
    encode_points,
    locate_codes,
    make_product,
)

JUMP_THRESHOLD = 0.005
"""A jump: the rounding of the inputs alone moves the result by this fraction of its range."""
_CLIMB_ROUNDS = 14
_CLIMB_TRIALS = 8


class ErrorReport(NamedTuple):
    """The points with the largest errors, worst first."""

    points: FloatArray
    errors: FloatArray
    """As fractions of the output's range; infinite where only one side has a result."""
    has_jumps: bool
    is_proved: bool
    """Whether `errors[0]` is a bound for all inputs."""


def find_worst_errors(
    grid: Grid, evaluate: Evaluate, sample_count: int, random: np.random.Generator
) -> ErrorReport:
    """Compare a table with `evaluate`, from the unrounded inputs to the decoded output.

    It tries `sample_count` random points and the centers of up to as many cells, then climbs from
    the worst of them. Where all inputs are categorical it tries every point, which is a proof.
    """
    centers = make_product(list(map(_get_centers, grid.inputs, grid.breakpoints, strict=True)))
    is_exhaustive = all(encoding.is_discrete for encoding in grid.inputs)
    if len(centers) > sample_count and not is_exhaustive:
        centers = random.choice(centers, sample_count, replace=False)
    points = decode_points(grid.inputs, centers)
    if not is_exhaustive:
        points = np.vstack(
            [points, sample_points(grid.inputs, grid.breakpoints, sample_count, random)]
        )
    errors, has_jumps = measure_errors(grid, evaluate, points)

    order = np.argsort(-errors, kind="stable")
    cells = np.zeros(len(points), np.int64)
    for axis, codes in enumerate(encode_points(grid.inputs, points[order]).T):
        cells += grid.strides[axis] * locate_codes(grid.breakpoints[axis], codes)[0]
    worst = order[np.sort(np.unique(cells, return_index=True)[1])][: max(sample_count // 100, 1)]
    points, errors = points[worst], errors[worst]
    if not is_exhaustive:
        _climb_errors(grid, evaluate, points, errors, random)
    order = np.argsort(-errors, kind="stable")
    return ErrorReport(points[order], errors[order], has_jumps, is_exhaustive)


def measure_errors(grid: Grid, evaluate: Evaluate, points: FloatArray) -> tuple[FloatArray, bool]:
    """Return the error at each point, and whether any point is within one input step of a jump.

    Beside a jump, the reference is the result at the rounded inputs. The error of a wrong class
    is the distance to the breakpoint that it came from, as a fraction of the inputs' ranges.
    """
    codes = encode_points(grid.inputs, points)
    actual, expected = grid.output.decode(grid.look_up(codes)), evaluate(points)
    errors = compute_differences(grid.output, actual, expected)
    suspects = np.flatnonzero(errors > JUMP_THRESHOLD)
    rounded = evaluate(decode_points(grid.inputs, codes[suspects]))
    is_jump = compute_differences(grid.output, rounded, expected[suspects]) > JUMP_THRESHOLD
    jumps = suspects[is_jump]
    errors[jumps] = compute_differences(grid.output, actual[jumps], rounded[is_jump])
    if grid.output.is_discrete:
        distances = np.zeros(len(points))
        for breakpoints, column in zip(grid.breakpoints, codes.T, strict=True):
            left, right = get_interval_ends(breakpoints, column)
            distances = np.maximum(distances, np.minimum(column - left, right - column) + 1)
        errors = np.where(errors > 0, distances / (2 * MAX_CODE), 0.0)
    return errors, bool(len(jumps))


def compute_differences(output: Encoding, first: FloatArray, second: FloatArray) -> FloatArray:
    """Return |first - second| over the output's range; infinite for other classes or one NaN."""
    is_equal = (first == second) | (np.isnan(first) & np.isnan(second))
    if output.is_discrete:
        return np.where(is_equal, 0.0, np.inf)
    differences = abs(first - second) / get_span(output)
    return np.where(is_equal, 0.0, np.where(np.isnan(differences), np.inf, differences))


def get_span(output: Encoding) -> float:
    """Return the width that errors are a fraction of: that of the declared range, if any."""
    low, high = output.variable.range or (output.low, output.high)
    return high - low


def get_interval_ends(breakpoints: Codes, codes: Codes) -> tuple[Codes, Codes]:
    """Return the breakpoints on either side of each code. A breakpoint is both of its own."""
    left = breakpoints[np.searchsorted(breakpoints, codes, side="right") - 1]
    return left, breakpoints[np.searchsorted(breakpoints, codes)]


def sample_points(
    inputs: Sequence[Encoding], axes: Sequence[Codes], count: int, random: np.random.Generator
) -> FloatArray:
    """Return random points, in which every interval between breakpoints has the same weight."""
    points = np.empty((count, len(inputs)))
    for axis, (encoding, breakpoints) in enumerate(zip(inputs, axes, strict=True)):
        nodes = encoding.decode(breakpoints)
        indices = random.integers(len(nodes), size=count)
        points[:, axis] = start = nodes[indices]
        if encoding.is_discrete:
            continue
        first = int(encoding.is_optional)
        neighbours = np.clip(indices + random.choice([-1, 1], count), first, len(nodes) - 1)
        width, uniform = nodes[neighbours] - start, random.random(count)
        choices = [
            start,
            start + width * uniform,
            # A narrow curved term has one breakpoint, and acts only close to it.
            start + width * 1e-5**uniform,
            encoding.low + (encoding.high - encoding.low) * uniform,
        ]
        points[:, axis] = np.choose(random.choice(4, count, p=[0.15, 0.5, 0.15, 0.2]), choices)
    return points


def _get_centers(encoding: Encoding, breakpoints: Codes) -> Codes:
    return breakpoints if encoding.is_discrete else (breakpoints[:-1] + breakpoints[1:]) // 2


def _climb_errors(
    grid: Grid,
    evaluate: Evaluate,
    points: FloatArray,
    errors: FloatArray,
    random: np.random.Generator,
) -> None:
    """Move each point towards a local maximum of the error, in place, by shrinking random steps."""
    radii = np.zeros(points.shape)
    lows, highs = np.full(len(grid.inputs), -np.inf), np.full(len(grid.inputs), np.inf)
    for axis, encoding in enumerate(grid.inputs):
        if not encoding.is_discrete:
            breakpoints = grid.breakpoints[axis]
            indices = locate_codes(breakpoints, encoding.encode(points[:, axis]))[0]
            widths = np.diff(breakpoints)[np.minimum(indices, len(breakpoints) - 2)]
            radii[:, axis] = widths * encoding.step / 2
            lows[axis], highs[axis] = encoding.low, encoding.high
    columns = np.arange(len(points))
    for round_index in range(_CLIMB_ROUNDS):
        shape = (_CLIMB_TRIALS, *points.shape)
        # Some coordinates stay fixed, so that a point can follow a ridge along a breakpoint.
        steps = random.uniform(-1, 1, shape) * (random.random(shape) < 0.75)
        trials = np.clip(points + steps * radii * 0.7**round_index, lows, highs)
        trial_errors = measure_errors(grid, evaluate, np.vstack(list(trials)))[0].reshape(shape[:2])
        best = trial_errors.argmax(axis=0)
        improved = trial_errors[best, columns] > errors
        points[improved] = trials[best, columns][improved]
        errors[improved] = trial_errors[best, columns][improved]
