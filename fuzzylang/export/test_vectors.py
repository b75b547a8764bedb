"""Test vectors: points with reference results, against which the C is compared."""

import functools
import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fuzzylang import ir
from fuzzylang.export.evaluators import Evaluator, Matrix, Results
from fuzzylang.export.interface import Interface
from fuzzylang.geometry.fuzzy_set import compute_membership

type Interval = tuple[float, float]
type RowIndices = NDArray[np.intp]

_MAX_TARGETED_RULES = 200


class VectorSet:
    """Deterministic points, with the results of `reference` and the tolerance of each."""

    def __init__(
        self, interface: Interface, reference: Evaluator, point_count: int, tolerance: float
    ) -> None:
        self._interface, self._reference = interface, reference
        self.points = _sample_points(interface.system, point_count)
        self.expected = reference(self.points)
        columns = zip(interface.system.outputs, self.expected.values.T, strict=True)
        self.tolerances = np.column_stack(
            [_compute_tolerances(output, values, tolerance) for output, values in columns]
        )

    def find_mismatches(self, rows: RowIndices, actual: Matrix, factor: float) -> NDArray[np.bool_]:
        """Return where `actual`, the outputs at `rows`, is off by over `factor` tolerances."""
        expected = self.expected.values[rows]
        with np.errstate(all="ignore"):
            is_close = np.abs(actual - expected) <= factor * self.tolerances[rows]
        mismatches: NDArray[np.bool_] = ~(is_close | np.isnan(actual) & np.isnan(expected))
        return mismatches

    def select_continuous(self, rows: RowIndices, direction_count: int) -> RowIndices:
        """Return the `rows` that are not within rounding error of a discontinuity."""
        rng, interface = np.random.default_rng(0), self._interface
        relative_step = 2.0**-18 if interface.is_float32 else 2.0**-44
        for _ in range(direction_count):
            if not len(rows):
                break
            points = self.points[rows]
            steps = rng.choice((-1, 1), points.shape) * rng.uniform(1, 3, points.shape)
            for index, port in enumerate(interface.inputs):
                origin = port.transform.origin if port.transform else 0.0
                magnitude = max(abs(end - origin) for end in port.variable.range)
                steps[:, index] *= relative_step * magnitude
                steps[np.isin(points[:, index], _find_singletons(port.variable)), index] = 0.0
            before, after = self._reference(points - steps), self._reference(points + steps)
            rows = rows[self._is_midpoint(rows, before, after)]
        return rows

    def _is_midpoint(self, rows: RowIndices, before: Results, after: Results) -> NDArray[np.bool_]:
        """Return where the mean of `before` and `after` is the expected value: no discontinuity."""
        statuses, means = self.expected.statuses[rows], before.values / 2 + after.values / 2
        result: NDArray[np.bool_] = (before.statuses == statuses) & (after.statuses == statuses)
        return result & ~self.find_mismatches(rows, means, 0.25).any(axis=1)


def _compute_tolerances(output: ir.Output, values: Matrix, tolerance: float) -> Matrix:
    """Return the absolute tolerance of each value: `tolerance` times the width of the range.

    For a value outside the range, the width extends to include it.
    """
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    low, high = output.range or (0.0, float(np.median(magnitudes)) if len(magnitudes) else 1.0)
    values = np.where(np.isfinite(values), values, low)
    scales = np.maximum(high - low, np.maximum(values - low, high - values))
    if output.categories:
        scales[:] = min((b - a for a, b in pairwise(sorted(output.codes))), default=1.0)
        # A code is exact, apart from its own conversion to float.
        return np.minimum(scales / 4, 2.0**-22 * np.maximum(np.abs(values), scales))
    tolerances: Matrix = tolerance * scales + 2 * np.spacing(np.abs(values))
    return tolerances


def _find_singletons(variable: ir.Input) -> list[float]:
    """Return the positions of the zero-width terms, which fire only at exactly these values."""
    functions = (term.function for term in variable.terms if isinstance(term, ir.ShapeTerm))
    corner_lists = (function.parameters for function in functions if function.shape.corners)
    return sorted({corners[0] for corners in corner_lists if len(set(corners)) == 1})


def _find_intervals(system: ir.System, variable: ir.Input) -> list[Interval]:
    """Return the intervals between adjacent knots and thresholds, and the singletons."""
    low, high = variable.range
    knots = [
        leaf.threshold
        for output in system.outputs
        for leaf in output.leaves
        if isinstance(leaf, ir.Comparison) and leaf.variable == variable.index
    ]
    for term in variable.terms:
        if isinstance(term, ir.ShapeTerm):
            knots += (x for f in term.get_bounds() for x in f.shape.compute_knots(f.parameters))
    ends = [] if variable.categories else sorted({low, high, *(x for x in knots if low < x < high)})
    return [*pairwise(ends), *((x, x) for x in variable.codes or _find_singletons(variable))]


def _sample_intervals(intervals: list[Interval], count: int, rng: np.random.Generator) -> Matrix:
    starts, stops = rng.choice(intervals, count).T
    fractions, widths = rng.random(count), stops - starts
    with np.errstate(all="ignore"):
        # Rounding to about six digits of the width keeps the literals of the self-test short.
        scales = 10.0 ** np.clip(5 - np.floor(np.log10(widths)), -300, 300)
        samples = np.round((starts + fractions * widths) * scales) / scales
    result: Matrix = np.where(widths > 0, samples, starts)
    return result


def _sample_points(system: ir.System, count: int) -> Matrix:
    """Sample the ranges and their surroundings, narrow terms and gaps, and non-finite values."""
    rng = np.random.default_rng(0)
    intervals = [_find_intervals(system, variable) for variable in system.inputs]
    points = np.empty((count, len(system.inputs)))
    for variable in system.inputs:
        column, (low, high) = points[:, variable.index], variable.range
        column[:] = _sample_intervals(intervals[variable.index], count, rng)
        margin = (high - low) / 10
        # Each replacement is (probability, the intervals to sample from).
        numeric = [(0.35, [(low, high)]), (0.05, [(low - margin, low), (high, high + margin)])]
        replacements = [] if variable.categories else numeric
        replacements.append((0.4, [(x, x) for x in _find_singletons(variable)]))
        replacements.append((0.15, [(math.nan, math.nan)] * variable.is_optional))
        for probability, choices in replacements:
            if choices:
                rows = np.flatnonzero(rng.random(count) < probability)
                column[rows] = _sample_intervals(choices, len(rows), rng)
    _move_into_premises(system, points, intervals, rng)
    points[-2, :1], points[-1, -1:] = math.nan, math.inf
    return points


def _move_into_premises(
    system: ir.System, points: Matrix, intervals: list[list[Interval]], rng: np.random.Generator
) -> None:
    """Move every second row of `points` into the support of some rule's terms.

    With many inputs, few random points would fire any rule.
    """

    @functools.cache
    def find_support(leaf: ir.Membership) -> list[Interval]:
        term = system.get_term(leaf)
        if leaf.variable >= len(system.inputs) or not isinstance(term, ir.ShapeTerm):
            return []
        function, candidates = term.function.with_hedges(leaf.hedges), intervals[leaf.variable]
        return [(a, b) for a, b in candidates if compute_membership(function, a / 2 + b / 2) > 0]

    rules = [rule for output in system.outputs for rule in output.rules]
    rule_indices = rng.permutation(len(rules))[: min(_MAX_TARGETED_RULES, len(points) // 2)]
    for offset, rule_index in enumerate(rule_indices):
        block = points[2 * offset + 1 :: 2 * len(rule_indices)]
        for node in ir.iterate_nodes(rules[rule_index].premise):
            if isinstance(node, ir.Membership) and (support := find_support(node)):
                block[:, node.variable] = _sample_intervals(support, len(block), rng)
