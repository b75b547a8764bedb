"""A proved bound on the distance between an output and its multilinear interpolation."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.verification.defuzzification import is_provable
from fuzzylang.analysis.verification.domains import BoxSpace, resolve_domain
from fuzzylang.analysis.verification.evaluator import FloatArray, IndexArray
from fuzzylang.analysis.verification.objectives import Function, Measure
from fuzzylang.analysis.verification.problem import Problem
from fuzzylang.analysis.verification.search import Boxes, Objective, Search, SearchOptions

# What the array operations cost for each corner of a box, in steps.
_STEPS_PER_CORNER = 10
# The share of the steps that aim at the threshold. The others are spent in parts.
_FIRST_SHARE, _ROUND_COUNT = 0.25, 5


class Interpolant:
    """Multilinear interpolation between `values`, at the ascending `nodes` of the input `axes`.

    `margins` has the shape of `values`. It is added to the error in the cell that starts at each
    entry. The last node of an axis starts a cell that holds only that node.
    """

    def __init__(
        self,
        axes: Sequence[int],
        nodes: Sequence[FloatArray],
        values: FloatArray,
        margins: FloatArray,
    ) -> None:
        self.axes, self.margins = list(axes), margins
        self.nodes = [np.append(x, np.inf) for x in nodes]
        self._values = np.pad(values, (0, 1), "edge")

    def locate_cells(self, points: FloatArray) -> tuple[IndexArray, FloatArray, FloatArray]:
        """Return the indices, the starts and the stops of each point's cell, as points by axes."""
        pairs = zip(self.nodes, points[:, self.axes].T, strict=True)
        indices = np.array([np.searchsorted(nodes, x, side="right") - 1 for nodes, x in pairs])
        starts, stops = (
            np.column_stack(list(map(np.take, self.nodes, indices + side, strict=True)))
            for side in (0, 1)
        )
        return indices.T, starts, stops

    def evaluate_corners(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """Return an array of shape (2, ..., 2, boxes), for boxes that are each within one cell."""
        indices, starts, stops = self.locate_cells(lows)
        offsets = itertools.product((0, 1), repeat=len(self.axes))
        corners = np.array([self._values[*(indices + offset).T] for offset in offsets])
        corners = corners.reshape(*[2] * len(self.axes), len(lows))
        fractions = [(ends[:, self.axes] - starts) / (stops - starts) for ends in (lows, highs)]
        for axis in range(len(self.axes)):
            left, right = np.moveaxis(corners, axis, 0)
            corners = np.stack([left + (right - left) * f[:, axis] for f in fractions], axis)
        return corners

    def evaluate_points(self, points: FloatArray) -> FloatArray:
        """Return the interpolated value at each row of all inputs."""
        return np.asarray(self.evaluate_corners(points, points)[(0,) * len(self.axes)])

    def get_margins(self, points: FloatArray) -> FloatArray:
        """Return the margin of each point's cell."""
        return np.asarray(self.margins[*self.locate_cells(points)[0].T])


@dataclass
class _ErrorObjective(Objective):
    """|output - interpolant| + margin."""

    function: Function
    measure: Measure
    interpolant: Interpolant
    accuracy: float

    def measure_witnesses(self, witnesses: FloatArray) -> FloatArray:
        errors = np.abs(self.measure(witnesses) - self.interpolant.evaluate_points(witnesses))
        return np.where(np.isnan(errors), np.inf, errors + self.interpolant.get_margins(witnesses))

    def compute_uppers(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        return self.bound_boxes(lows, highs, -np.inf).uppers

    def bound_boxes(self, lows: FloatArray, highs: FloatArray, cutoff: float) -> Boxes:
        axes = self.interpolant.axes
        self.counter.step_count += _STEPS_PER_CORNER * 2 ** len(axes) * len(lows)
        uppers, gains = np.full(len(lows), np.inf), np.zeros(lows.shape)
        gains[:, axes] = highs[:, axes] > self.interpolant.locate_cells(lows)[2]
        # An axis with categories has no slope, so each category has its own boxes.
        for axis in (axis for axis in axes if self.space.axes[axis].codes):
            gains[:, axis] = lows[:, axis] < highs[:, axis]
        rows = np.flatnonzero(~gains.any(axis=1))
        if len(rows):
            uppers[rows], gains[rows] = self._bound_in_cells(lows[rows], highs[rows], cutoff)
        return Boxes(lows, highs, uppers, gains)

    def _bound_in_cells(
        self, lows: FloatArray, highs: FloatArray, cutoff: float
    ) -> tuple[FloatArray, FloatArray]:
        """Return the upper bounds and the gains. A multilinear function is extreme at corners."""
        corners = self.interpolant.evaluate_corners(lows, highs)
        flat, margins = corners.reshape(-1, len(lows)), self.interpolant.get_margins(lows)
        minimum, maximum = self.function.values.enclose_boxes(lows, highs, accuracy=self.accuracy)
        errors = np.maximum(maximum[:, 0] - flat.min(axis=0), flat.max(axis=0) - minimum[:, 0])
        is_defined = maximum[:, 1] == 0
        rows = np.flatnonzero(is_defined & (errors + margins > cutoff))
        gains = np.ones(lows.shape)
        if len(rows):
            low, high = lows[rows], highs[rows]
            rises = self._bound_rises(low, high, corners[..., rows])
            centers = np.clip(low / 2 + high / 2, low, high)
            ends = self.function.values.enclose_boxes(
                centers, centers, is_real=True, accuracy=self.accuracy
            )
            expected = self.interpolant.evaluate_points(centers)
            at_centers = np.maximum(ends[1][:, 0] - expected, expected - ends[0][:, 0])
            errors[rows] = np.fmin(errors[rows], at_centers + rises.sum(axis=1) * (1 + 1e-9))
            gains[rows] = np.nan_to_num(rises / rises.max(axis=1, keepdims=True), nan=1.0)
        return np.where(is_defined, errors + margins, np.inf), gains

    def _bound_rises(self, lows: FloatArray, highs: FloatArray, corners: FloatArray) -> FloatArray:
        """Return how much the error can change from the center of each box, along each input."""
        minimum, maximum = self.function.gradient.enclose_boxes(
            lows, highs, is_real=True, accuracy=1e-3
        )
        widths, rises = highs - lows, np.zeros(lows.shape)
        for index, axis in enumerate(self.interpolant.axes):
            changes, width = np.diff(corners, axis=index).reshape(-1, len(lows)), widths[:, axis]
            rise = np.maximum(
                maximum[:, axis] * width - changes.min(axis=0),
                changes.max(axis=0) - minimum[:, axis] * width,
            )
            rises[:, axis] = np.where(width > 0, rise / 2, 0.0)
        return rises


class InterpolationBound(NamedTuple):
    """The result of `bound_interpolation_error`."""

    upper_bound: float
    """It is proved, and at most the threshold unless the step limit or a witness came first."""
    witness: FloatArray | None
    """The values of all inputs at which the error is above the threshold, if the search met any."""


def bound_interpolation_error(
    system: ir.System,
    output: ir.Output,
    interpolant: Interpolant,
    threshold: float,
    limit: float,
    options: SearchOptions,
) -> InterpolationBound:
    """Try to prove that |output - interpolant| + margin is at most `threshold`.

    Parameters
    ----------
    system, output
        The output, which must be numeric. No input is taken to be missing.
    interpolant
        It must span the range of each input that the output reads.
    threshold
        The error to prove, in the output's unit.
    limit
        A larger error, which suffices once a part of the steps is used.
    options
        The step limit.

    Returns
    -------
    InterpolationBound
        The bound is infinite if the output has no result somewhere.
    """
    if not is_provable(system, output):
        return InterpolationBound(np.inf, None)
    problem = Problem(system, output, resolve_domain(system.inputs, None), options)
    cuts = [set(problem.graph.cuts.get(node, ())) for node in problem.graph.inputs]
    for axis, nodes in zip(interpolant.axes, interpolant.nodes, strict=True):
        cuts[axis].update(nodes[:-1].tolist())
    objective = _ErrorObjective(
        BoxSpace(problem.axes, cuts),
        problem.counter,
        sum(1 << axis for axis in interpolant.axes),
        Function(problem.value, problem.failure, problem.counter),
        problem.measure,
        interpolant,
        accuracy=threshold / problem.scale / 200,
    )
    search = Search(objective, threshold=threshold)
    search.run_rounds(_FIRST_SHARE)
    for round_count in range(_ROUND_COUNT, 0, -1):
        if search.upper > limit:
            search.run_rounds(1 / round_count)
    return InterpolationBound(search.upper, search.witness if search.is_exceeded else None)
