"""Choosing one output's breakpoints."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from fuzzylang import ir
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.export.table.encoding import RESERVED_CODE, Codes, Encoding, FloatArray
from fuzzylang.export.table.error_proof import prove_error
from fuzzylang.export.table.error_search import (
    JUMP_THRESHOLD,
    ErrorReport,
    compute_differences,
    find_worst_errors,
    get_interval_ends,
    get_span,
)
from fuzzylang.export.table.grid import Evaluate, Grid, decode_points, encode_points, make_product

MAX_ENTRIES = 250_000
_QUICK_SAMPLES = 10_000
_THOROUGH_SAMPLES = 200_000
_HEADROOM = 0.95
"""The quick search aims below the tolerance, so that the thorough one seldom has to be repeated."""


def refine_grid(
    system: ir.System,
    inputs: Sequence[Encoding],
    output: Encoding,
    evaluate: Evaluate,
    tolerance: float,
) -> tuple[Grid, ErrorReport]:
    """Add breakpoints to the terms' own until the search finds no error above `tolerance`."""
    random = np.random.default_rng(0)
    axes = [np.array(encoding.required_codes) for encoding in inputs]
    if math.prod(map(len, axes)) > MAX_ENTRIES:
        raise FuzzyError(
            f"the terms' breakpoints alone give {output.variable.name} a table of "
            f"{format_size(list(map(len, axes)))}, and the limit is {MAX_ENTRIES:,} entries. "
            "Use fewer terms, or export exact C."
        )
    is_pruned, grid = False, None
    while True:
        grid = _fill_grid(inputs, output, axes, evaluate, grid)
        report = find_worst_errors(grid, evaluate, _QUICK_SAMPLES, random)
        splits = _choose_splits(grid, evaluate, report, _HEADROOM * tolerance)
        if report.errors[0] <= tolerance and not any(splits):
            if not is_pruned:
                axes, is_pruned = _prune_breakpoints(grid, tolerance), True
                continue
            sample_count = _THOROUGH_SAMPLES + 4 * grid.values.size
            report = find_worst_errors(grid, evaluate, sample_count, random)
            if report.errors[0] <= tolerance:
                report = prove_error(system, grid, evaluate, report, tolerance)
            if report.errors[0] <= tolerance:
                return grid, report
            splits = _choose_splits(grid, evaluate, report, _HEADROOM * tolerance)
        axes = [np.array(sorted({*axis, *new})) for axis, new in zip(axes, splits, strict=True)]
        if not any(splits):
            _raise_tolerance_error(grid, report, tolerance, "16 bits resolve no finer")
        if math.prod(map(len, axes)) > MAX_ENTRIES:
            _raise_tolerance_error(grid, report, tolerance, f"the limit is {MAX_ENTRIES:,} entries")


def _fill_grid(
    inputs: Sequence[Encoding],
    output: Encoding,
    axes: Sequence[Codes],
    evaluate: Evaluate,
    previous: Grid | None,
) -> Grid:
    """Return the table over `axes`. Only the entries that `previous` lacks are evaluated."""
    shape = tuple(map(len, axes))
    values, is_new = np.empty(shape, np.int64), np.ones(shape, bool)
    if previous:
        pairs = list(zip(axes, previous.breakpoints, strict=True))
        kept = np.ix_(*(np.isin(new, old) for new, old in pairs))
        values[kept] = previous.values[np.ix_(*(np.isin(old, new) for new, old in pairs))]
        is_new[kept] = False
    if is_new.any():
        points = decode_points(inputs, make_product(axes)[is_new.ravel()])
        values[is_new] = output.encode(evaluate(points))
    return Grid(tuple(inputs), output, tuple(axes), values)


def format_size(shape: Sequence[int]) -> str:
    """Return the dimensions of a table, and the bytes of its values."""
    return f"{' x '.join(map(str, shape)) or 1} entries ({2 * math.prod(shape):,} bytes)"


def format_remedy(output: Encoding) -> str:
    """Return the advice for an output whose table cannot meet the tolerance."""
    if output.variable.range in (None, (output.low, output.high)):
        return "Allow a larger tolerance"
    return (
        f"Declare a range that holds the results, which span [{output.low:.4g}, {output.high:.4g}]"
    )


def _choose_splits(
    grid: Grid, evaluate: Evaluate, report: ErrorReport, target: float
) -> list[list[int]]:
    """Return new breakpoints for each axis: at most one for each cell whose error is too large."""
    splits: list[list[int]] = [[] for _ in grid.inputs]
    # Splitting the worst cells often corrects the others, since a breakpoint crosses the table.
    is_selected = report.errors > max(target, min(report.errors[0], 1.0) / 2)
    codes = encode_points(grid.inputs, report.points[is_selected])
    if not codes.size:
        return splits
    probes = [_probe_axis(grid, evaluate, codes, axis) for axis in range(len(grid.inputs))]
    lefts, positions, scores = (np.column_stack(arrays) for arrays in zip(*probes, strict=True))
    split_intervals = set[tuple[int, int]]()
    for row, axis in enumerate(scores.argmax(axis=1).tolist()):
        intervals = [(k, left) for k, left in enumerate(lefts[row].tolist()) if scores[row, k] > 0]
        if intervals and split_intervals.isdisjoint(intervals):
            split_intervals.add((axis, int(lefts[row, axis])))
            splits[axis].append(int(positions[row, axis]))
    return splits


def _probe_axis(
    grid: Grid, evaluate: Evaluate, codes: Codes, axis: int
) -> tuple[Codes, Codes, FloatArray]:
    """Return each point's interval on an axis, the code to split it at, and the expected gain."""
    output, column = grid.output, codes[:, axis]
    left, right = get_interval_ends(grid.breakpoints[axis], column)

    def evaluate_at(positions: Codes) -> FloatArray:
        moved = codes.copy()
        moved[:, axis] = np.clip(positions, left, right)
        return evaluate(decode_points(grid.inputs, moved))

    at_left, at_right, at_point = evaluate_at(left), evaluate_at(right), evaluate_at(column)
    width = right - left
    if output.is_discrete:
        scores = np.minimum(column - left, right - column).astype(np.float64)
    else:
        chord = at_left + (at_right - at_left) * (column - left) / np.maximum(width, 1)
        # Between equal deviations, the wider interval is split.
        scores = np.minimum(compute_differences(output, chord, at_point), 1.0) + 1e-12 * width
    is_jump = [
        compute_differences(output, at_end, evaluate_at(neighbour)) > JUMP_THRESHOLD
        for at_end, neighbour in ((at_left, left + 1), (at_right, right - 1))
    ]
    return left, np.select(is_jump, [left + 1, right - 1], (left + right) // 2), scores


def _prune_breakpoints(grid: Grid, tolerance: float) -> list[Codes]:
    """Drop added breakpoints that their neighbours predict, as left by bisecting towards a jump."""
    output, axes = grid.output, []
    limit = 0.0 if output.is_discrete else tolerance / 10 * get_span(output) / output.step
    for axis, (encoding, codes) in enumerate(zip(grid.inputs, grid.breakpoints, strict=True)):
        slices = np.moveaxis(grid.values, axis, 0).reshape(len(codes), -1)
        kept = [0]
        for index in range(1, len(codes) - 1):
            start, stop = kept[-1], index + 1
            block = slices[start : stop + 1]
            fractions = (codes[start : stop + 1] - codes[start]) / (codes[stop] - codes[start])
            chord = block[0] + np.outer(fractions, block[-1] - block[0])
            is_absent = block == RESERVED_CODE
            is_redundant = (is_absent == is_absent[0]).all() and abs(chord - block).max() <= limit
            if codes[index] in encoding.required_codes or not is_redundant:
                kept.append(index)
        axes.append(codes[sorted({*kept, len(codes) - 1})])
    return axes


def _format_input(variable: ir.Variable, x: float) -> str:
    if math.isnan(x):
        return f"{variable.name} is missing"
    value = variable.categories[variable.codes.index(x)] if variable.categories else f"{x:.6g}"
    return f"{variable.name} = {value}"


def _raise_tolerance_error(
    grid: Grid, report: ErrorReport, tolerance: float, reason: str
) -> NoReturn:
    point = zip(grid.inputs, report.points[0], strict=True)
    location = ", ".join(_format_input(encoding.variable, x) for encoding, x in point)
    error = report.errors[0]
    finding = f"is off by {100 * error:.3g}%" if math.isfinite(error) else "misplaces a gap's edge"
    remedy = format_remedy(grid.output) if math.isfinite(error) else "Add rules that cover the gap"
    raise FuzzyError(
        f"no table of {grid.output.variable.name} meets the tolerance of {100 * tolerance:.3g}%: "
        f"one of {format_size(grid.values.shape)} {finding} at {location or 'every point'}, and "
        f"{reason}. {remedy}, or export exact C."
    )
