"""The objectives that the searches maximize: the value of a node, and a slope."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fuzzylang.analysis.verification.domains import BoxSpace
from fuzzylang.analysis.verification.evaluator import Evaluator, FloatArray, IndexArray
from fuzzylang.analysis.verification.graph import Node
from fuzzylang.analysis.verification.search import Boxes, Objective, StepCounter

type Measure = Callable[[FloatArray], FloatArray]

RELATIVE_ROUNDING_ERROR = 4e-15
"""The error of an engine's result that is proportional to its magnitude."""
_SAMPLE_SIZE = 96
# The share of the sampled boxes in which the gradient must halve the excess over the cutoff.
_MIN_GRADIENT_YIELD = 0.15


class CountedEvaluator:
    """An `Evaluator` that is built on first use, and counts its steps."""

    def __init__(self, build_roots: Callable[[], Sequence[Node]], counter: StepCounter) -> None:
        self._build_roots, self._counter = build_roots, counter
        self._evaluator: Evaluator | None = None

    def enclose_boxes(
        self, lows: FloatArray, highs: FloatArray, **settings: FloatArray | float
    ) -> tuple[FloatArray, FloatArray]:
        """As `Evaluator.enclose_boxes`."""
        if self._evaluator is None:
            self._evaluator = Evaluator(self._build_roots(), self._counter.options.jit)
        self._counter.step_count += len(lows) * self._evaluator.step_count
        return self._evaluator.enclose_boxes(lows, highs, **settings)  # type: ignore[arg-type]


class Function:
    """A node with its failure node and its gradient, ready to be enclosed."""

    def __init__(self, value: Node, failure: Node, counter: StepCounter) -> None:
        graph = value.graph
        self.input_mask = value.input_mask | failure.input_mask
        self.values = CountedEvaluator(lambda: [value, failure], counter)
        self.gradient = CountedEvaluator(
            lambda: [
                graph.build_partial_derivative(value, axis) for axis in range(len(graph.inputs))
            ],
            counter,
        )


@dataclass
class ValueObjective(Objective):
    """`sign` times a function. `measure` gives the function at points, and NaN for no result."""

    function: Function
    measure: Measure
    tolerance: float
    scale: float
    """The size of the function's range."""
    sign: float = 1.0
    failure_value: float = np.inf
    """The objective at a point with no result: ∞, or -∞ to ignore it."""

    def measure_witnesses(self, witnesses: FloatArray) -> FloatArray:
        values = self.sign * self.measure(witnesses)
        return np.where(np.isnan(values), self.failure_value, values)

    def _apply_sign(self, ends: tuple[FloatArray, FloatArray]) -> tuple[FloatArray, FloatArray]:
        return ends if self.sign > 0 else (-ends[1], -ends[0])

    def _enclose_values(self, lows: FloatArray, highs: FloatArray) -> tuple[FloatArray, ...]:
        """Return the width of the value, its upper bound, and the high end of the failure."""
        ends = self.function.values.enclose_boxes(
            lows, highs, accuracy=self.tolerance / self.scale / 16
        )
        lowers, uppers = self._apply_sign((ends[0][:, 0], ends[1][:, 0]))
        has_failure = ends[int(self.failure_value > 0)][:, 1] > 0
        return uppers - lowers, np.where(has_failure, self.failure_value, uppers), ends[1][:, 1]

    def compute_uppers(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        return self._enclose_values(lows, highs)[1]

    def bound_boxes(self, lows: FloatArray, highs: FloatArray, cutoff: float) -> Boxes:
        """Tighten the bounds by the gradient, unless that rarely helps in a sample of the boxes."""
        widths, bounds, failures = self._enclose_values(lows, highs)
        uppers = bounds.copy()
        boxes = Boxes(lows.copy(), highs.copy(), uppers, np.full(lows.shape, np.nan))
        rows = np.flatnonzero((uppers > cutoff) & (failures == 0))
        is_sampled = np.arange(len(rows)) % (len(rows) // _SAMPLE_SIZE + 1) == 0
        sample, others = rows[is_sampled], rows[~is_sampled]
        self._apply_gradient(boxes, sample, widths)
        excess_ratios = (uppers[sample] - cutoff) / (bounds[sample] - cutoff)
        if (excess_ratios < 0.5).sum() >= _MIN_GRADIENT_YIELD * len(sample):
            self._apply_gradient(boxes, others, widths)
        else:
            shares = (highs - lows) / self.space.widths
            rates = np.nan_to_num(boxes.gains[sample] / shares[sample], posinf=0.0).mean(axis=0)
            boxes.gains[others] = rates * shares[others]
        return boxes

    def _apply_gradient(self, boxes: Boxes, rows: IndexArray, widths: FloatArray) -> None:
        """Apply the monotonicity test and the mean value theorem to some `rows` of `boxes`."""
        if not len(rows):
            return
        low, high = boxes.lows[rows], boxes.highs[rows]
        gradient = self.function.gradient.enclose_boxes(low, high, is_real=True, accuracy=1e-3)
        minimum, maximum = self._apply_sign(gradient)
        low = np.where(minimum >= 0, high, low)
        high = np.where(maximum <= 0, low, high)
        boxes.lows[rows], boxes.highs[rows] = low, high
        # This center minimizes the bound: the greatest rise is the same toward both ends.
        shares = np.nan_to_num(maximum / (maximum - minimum), nan=0.5)
        centers = np.clip(low + (high - low) * shares, low, high)
        rises = np.maximum(maximum * (high - centers), minimum * (low - centers))
        rises = np.where(low < high, np.where(np.isfinite(maximum - minimum), rises, np.inf), 0.0)
        # An infinite rise gives NaN, which leaves the choice of the axis to trial splits.
        largest = np.maximum(rises.max(axis=1, keepdims=True), 1e-300)
        boxes.gains[rows] = 4 * rises / np.where(np.isinf(largest), np.nan, largest)
        totals = rises.sum(axis=1) * (1 + 1e-12)
        is_useful = (totals < widths[rows]) | (totals == 0)
        rows, centers, totals = rows[is_useful], centers[is_useful], totals[is_useful]
        accuracy = np.maximum(self.tolerance, totals) / self.scale / 16
        ends = self.function.values.enclose_boxes(
            centers, centers, is_real=totals > 0, accuracy=accuracy
        )
        boxes.uppers[rows] = np.minimum(
            boxes.uppers[rows], self._apply_sign(ends)[1][:, 0] + totals
        )


@dataclass
class PairObjective(Objective):
    """An objective on pairs of points that differ along `axis`.

    A witness is the first point, followed by the second point's value on that axis.
    """

    axis: int
    measure: Measure
    witness_space: BoxSpace = field(init=False)

    def __post_init__(self) -> None:
        self.witness_space = BoxSpace([*self.space.axes, self.space.axes[self.axis]])

    def pick_witnesses(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        points = super().pick_witnesses(lows, highs)
        points[:, self.axis] = np.tile(lows[:, self.axis], 2)
        return np.column_stack([points, np.tile(highs[:, self.axis], 2)])


def unpack_pairs(witnesses: FloatArray, axis: int) -> tuple[FloatArray, FloatArray]:
    """Return the first and the second point of each witness of a pair."""
    second = witnesses[:, :-1].copy()
    second[:, axis] = witnesses[:, -1]
    return witnesses[:, :-1], second


def measure_changes(measure: Measure, witnesses: FloatArray, axis: int) -> FloatArray:
    """Return the value at the second point of each pair, minus the value at the first."""
    values = measure(np.vstack(unpack_pairs(witnesses, axis))).reshape(2, -1)
    return np.asarray(values[1] - values[0])


@dataclass
class SlopeObjective(PairObjective):
    """The distance by which the slope along `axis` is outside [low, high]."""

    slopes: CountedEvaluator
    """The slope, and the failure."""
    low: float
    high: float
    error: float
    """The error of the engine's results, which a change must exceed."""

    def compute_uppers(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        minimum, maximum = self.slopes.enclose_boxes(lows, highs, is_real=True, accuracy=1e-4)
        excesses = np.fmax(maximum[:, 0] - self.high, self.low - minimum[:, 0])
        return np.where(
            maximum[:, 1] > 0, np.inf, np.nan_to_num(excesses, nan=-np.inf, posinf=np.inf)
        )

    def measure_witnesses(self, witnesses: FloatArray) -> FloatArray:
        before, after = self.measure(np.vstack(unpack_pairs(witnesses, self.axis))).reshape(2, -1)
        changes = after - before
        errors = np.maximum(self.error, RELATIVE_ROUNDING_ERROR * np.abs(before))
        distances = witnesses[:, -1] - witnesses[:, self.axis]
        slopes = changes / distances
        excesses = np.maximum(slopes - self.high, self.low - slopes) - 2 * errors / distances
        return np.where(np.isnan(changes), np.inf, np.where(distances > 0, excesses, -np.inf))
