"""Piecewise constant or multilinear interpolation on a uniform grid, and its measured error."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.approximation.target_function import (
    DomainBox,
    FunctionSamples,
    TargetFunction,
    build_lattice,
    round_to_digits,
)
from fuzzylang.model import (
    And,
    Conclusion,
    Formula,
    Input,
    Is,
    Options,
    Output,
    Partition,
    Rule,
    RuleBase,
    Term,
)

_LOCAL_SEARCH_STARTS = 128
_MAX_PROBE_POINTS = 1_000_000


class ErrorSamples(NamedTuple):
    """The absolute errors of an approximation at some points."""

    points: FloatArray
    errors: FloatArray

    @property
    def max_error(self) -> float:
        return float(self.errors.max())

    def find_largest_errors(self, count: int) -> Any:
        """Return the rows of the `count` largest errors, at most one per block of adjacent rows."""
        block_size = max(1, len(self.errors) // (8 * count))
        blocks = np.pad(self.errors, (0, -len(self.errors) % block_size)).reshape(-1, block_size)
        best = blocks.argmax(axis=1) + block_size * np.arange(len(blocks))
        return best[np.argsort(-self.errors[best])[:count]]


def iterate_check_stages(
    target: TargetFunction,
    model: Callable[[FloatArray], FloatArray],
    get_probe_points: Callable[[], FloatArray] | None = None,
) -> Iterator[ErrorSamples]:
    """Run the dense check in stages of increasing cost. The last maximizes the error locally."""

    def iterate_samples() -> Iterator[FunctionSamples]:
        yield target.sparse_samples
        if get_probe_points:
            yield target.sample_points(get_probe_points())
        yield target.dense_samples

    def compute_errors(trials: FloatArray) -> FloatArray:
        points = trials.reshape(-1, target.input_count)
        return abs(model(points) - target(points)).reshape(trials.shape[:-1])

    starts = []
    for points, values in iterate_samples():
        measured = ErrorSamples(points, abs(model(points) - values))
        yield measured
        starts.append(
            points[measured.find_largest_errors(_LOCAL_SEARCH_STARTS // target.input_count)]
        )
    peaks = target.maximize_locally(compute_errors, np.vstack(starts), 4 * target.dense_spacing, 24)
    yield ErrorSamples(peaks, compute_errors(peaks))


def count_rules(intervals: Sequence[int], is_piecewise_constant: bool) -> int:
    """Return the number of rules in a grid."""
    return math.prod(count + (not is_piecewise_constant) for count in intervals)


class InterpolationGrid:
    """Equal intervals on each axis, with a value for each cell or for each corner.

    Calling it gives the result of its rule-base, without the cost of building that.
    """

    def __init__(
        self,
        target: TargetFunction,
        intervals: Sequence[int],
        is_piecewise_constant: bool,
        error: float | None,
    ) -> None:
        """Sample `target`. If `error` is given, numbers are rounded well within it."""
        self.box = target.box
        self.intervals = tuple(intervals)
        self.is_piecewise_constant = is_piecewise_constant
        self.edges = []
        for low, high, count in zip(self.box.low, self.box.high, intervals, strict=True):
            edges = np.linspace(low, high, count + 1)
            edges[1:-1] = round_to_digits(edges[1:-1], (high - low) / count, 5 if error else 12)
            self.edges.append(edges)
        axes = [(e[:-1] + e[1:]) / 2 if is_piecewise_constant else e for e in self.edges]
        self.shape = tuple(map(len, axes))
        self.values = target(build_lattice(axes))
        if error:
            self.values = round_to_digits(self.values, error)

    def _locate_cells(self, axis: int, x: FloatArray) -> tuple[Any, FloatArray]:
        """Return the interval that contains each x, and the relative position of x in it."""
        edges = self.edges[axis]
        cell = np.searchsorted(edges[1:-1], x, side="right")
        return cell, (x - edges[cell]) / np.diff(edges)[cell]

    def iterate_active_rules(self, points: FloatArray) -> Iterator[tuple[Any, Any]]:
        """Yield, for each cell corner, the rule index and normalized strength at each point."""
        cells, fraction = zip(
            *map(self._locate_cells, range(len(self.edges)), points.T, strict=False), strict=True
        )
        first_rules = np.ravel_multi_index(cells, self.shape)
        corner_weights = [
            [(0, np.ones(len(t)))] if self.is_piecewise_constant else [(0, 1 - t), (1, t)]
            for t in fraction
        ]
        for corner in product(*corner_weights):
            offsets, degrees = zip(*corner, strict=True)
            yield first_rules + np.ravel_multi_index(offsets, self.shape), math.prod(degrees)

    def __call__(self, points: FloatArray) -> FloatArray:
        return np.asarray(
            sum(self.values[rules] * weight for rules, weight in self.iterate_active_rules(points))
        )

    def get_probe_points(self) -> FloatArray:
        """Return where a smooth function has its largest error: cell corners, or midpoints."""
        axes = []
        for edges in self.edges:
            left, right = edges[:-1], edges[1:]
            second = np.nextafter(right, left) if self.is_piecewise_constant else (left + right) / 2
            axes.append(np.append(np.column_stack([left, second]), edges[-1]))
        if math.prod(map(len, axes)) <= _MAX_PROBE_POINTS:
            return build_lattice(axes)
        rng = np.random.default_rng(0)
        return np.column_stack([rng.choice(axis, _MAX_PROBE_POINTS) for axis in axes])

    def find_worst_axis(self, target: TargetFunction, measured: ErrorSamples) -> int:
        """Return the axis whose interpolation alone causes the largest error."""
        points, errors = measured.points[measured.find_largest_errors(16)], []
        for axis, edges in enumerate(self.edges):
            cell, fraction = self._locate_cells(axis, points[:, axis])
            bounds = np.array([points, points])
            bounds[..., axis] = edges[cell], edges[cell + 1]
            left, right = target.evaluate_nested(bounds)
            value = (
                target(bounds.mean(axis=0))
                if self.is_piecewise_constant
                else left + fraction * (right - left)
            )
            errors.append(abs(value - target(points)).max())
        # A spike between grid lines affects all axes equally: refine the coarsest.
        dominant_axes = [axis for axis, error in enumerate(errors) if error >= 0.9 * max(errors)]
        return min(dominant_axes, key=self.intervals.__getitem__)

    def build_rulebase(self, output: str) -> RuleBase:
        """Build the rule-base: triangles or rectangles, with product and center-average."""
        terms: list[Sequence[Term | Partition]] = []
        for name, edges, count in zip(self.box.names, self.edges, self.shape, strict=True):
            names = tuple(f"{name}-{i + 1}" for i in range(count))
            if self.is_piecewise_constant:
                named_intervals = zip(names, pairwise(edges.tolist()), strict=True)
                terms.append(
                    [Term(name=n, shape="rectangle", parameters=p) for n, p in named_intervals]
                )
            else:
                terms.append([Partition(names=names, peaks=tuple(edges.tolist()))])
        term_indices = product(*map(range, self.shape))
        return build_grid_rulebase(
            self.box, terms, list(term_indices), self.values, Output(name=output)
        )


def build_grid_rulebase(
    box: DomainBox,
    terms: Sequence[Sequence[Term | Partition]],
    term_indices: Sequence[Sequence[int]],
    values: FloatArray,
    output: Output,
) -> RuleBase:
    """Build a rule for each row of `term_indices`, which concludes the matching value."""
    ranges = zip(box.low.tolist(), box.high.tolist(), strict=True)
    inputs = tuple(
        Input.model_validate({"name": name, "range": bounds, "terms": declarations})
        for name, bounds, declarations in zip(box.names, ranges, terms, strict=True)
    )
    clauses_by_input = [[Is(variable=v.name, term=term.name) for term in v.terms] for v in inputs]
    rules = []
    for indices, value in zip(term_indices, values.tolist(), strict=True):
        clauses = tuple(map(list.__getitem__, clauses_by_input, indices, strict=False))
        conclusion = Conclusion(variable=output.name, formula=Formula(postfix=(value,)))
        premise = And(operands=clauses) if len(clauses) > 1 else clauses[0]
        rules.append(Rule(premise=premise, conclusions=(conclusion,)))
    options = Options.model_validate({"and": "product"} if len(inputs) > 1 else {})
    return RuleBase(inputs=inputs, outputs=(output,), rules=tuple(rules), options=options)
