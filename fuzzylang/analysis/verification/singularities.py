"""Searches for points with no finite result, and for jumps. Each proves that there is none."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.verification.claims import Verdict
from fuzzylang.analysis.verification.domains import Domain, find_variable, resolve_domain
from fuzzylang.analysis.verification.evaluator import BoolArray, FloatArray
from fuzzylang.analysis.verification.objectives import (
    CountedEvaluator,
    Measure,
    PairObjective,
    measure_changes,
)
from fuzzylang.analysis.verification.problem import (
    Problem,
    Status,
    SystemLike,
    make_space,
    resolve_tolerance,
    to_system,
)
from fuzzylang.analysis.verification.search import DEFAULT_OPTIONS, Objective, Search, SearchOptions
from fuzzylang.analysis.verification.verifier import make_verdict

# An interval of this share of an input's range counts as a single point.
_POINT_WIDTH = 1e-14


@dataclass
class _FailureObjective(Objective):
    """2 at a point with no result, 1 at the float next to a pole, and 0 elsewhere."""

    values: CountedEvaluator
    """The value, and the failure."""
    measure: Measure

    def compute_uppers(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        return np.where(self.values.enclose_boxes(lows, highs)[1][:, 1] > 0, np.inf, 0.0)

    def measure_witnesses(self, witnesses: FloatArray) -> FloatArray:
        values = np.abs(self.measure(witnesses))
        is_pole = np.zeros(len(witnesses), bool)
        for axis in self._pole_axes:
            is_pole |= self._is_next_to_pole(witnesses, values, axis)
        return np.where(np.isnan(values), 2.0, is_pole)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._pole_axes: set[int] = set()

    def pick_witnesses(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        is_one_ulp = (lows < highs) & ~self.space.can_split(lows, highs)
        self._pole_axes.update(np.flatnonzero(is_one_ulp.any(axis=0)).tolist())
        return super().pick_witnesses(lows, highs)

    def _is_next_to_pole(self, points: FloatArray, values: FloatArray, axis: int) -> BoolArray:
        """Return where the enclosure is unbounded within an ulp, and the result grows toward it."""
        lows, highs, nearby = points.copy(), points.copy(), points.copy()
        x, low, high = points[:, axis], self.space.low[axis], self.space.high[axis]
        lows[:, axis], highs[:, axis] = np.nextafter(x, low), np.nextafter(x, high)
        nearby[:, axis] += np.copysign(1e-6 * (high - low), low / 2 + high / 2 - x)
        minimum, maximum = self.values.enclose_boxes(lows, highs)
        is_growing = values > 1.5 * np.abs(self.measure(nearby))
        return np.asarray(np.isinf(maximum[:, 0] - minimum[:, 0]) & is_growing)


def verify_defined(
    system: SystemLike,
    output: str,
    domain: Domain | None = None,
    *,
    ignores_gaps: bool = False,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> Verdict:
    """Prove that an output has a finite result everywhere, or find a point where it has none.

    Parameters
    ----------
    system
        A rule-base, an engine, a path, or a resolved system.
    output
        The name of the output.
    domain, options
        As for `verify_claim`.
    ignores_gaps
        Whether to ignore the points at which none of the output's own rules fires.

    Returns
    -------
    Verdict
        If refuted, `values` is [None]; or, for a pole that lies between two floats, the result at
        one of them.

    Raises
    ------
    InputError
        If a name is unknown, or the domain is empty.
    """
    system = to_system(system)
    variable = find_variable(system.outputs, output, "output")
    axes = resolve_domain(system.inputs, domain)
    if ignores_gaps:
        system = _fill_gaps(system, variable)
    problem = Problem(system, system.get_output(variable.index), axes, options)
    failure, measure = problem.failure, problem.measure
    values = CountedEvaluator(lambda: [problem.value, failure], problem.counter)
    space = make_space(problem.graph, axes, connected=range(len(axes)))
    objective = _FailureObjective(
        space, problem.counter, failure.input_mask, values, measure, min_gain=1e-6
    )
    search = Search(objective, threshold=0.5)
    search.run_rounds()
    return make_verdict(problem, search, 0.0)


def _fill_gaps(system: ir.System, output: ir.Output) -> ir.System:
    """Return `system` with a default for `output`."""
    default = output.codes[0] if output.codes else 0.0
    outputs = (replace(o, default=default) if o is output else o for o in system.outputs)
    return replace(system, outputs=tuple(outputs))


@dataclass
class _JumpObjective(PairObjective):
    """The change between two points that are only rounding apart."""

    slopes: CountedEvaluator
    """The value, and its slope."""
    tolerance: float

    def compute_uppers(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        minimum, maximum = self.slopes.enclose_boxes(lows, highs, is_real=True, accuracy=1e-3)
        steepest = np.maximum(-minimum[:, 1], maximum[:, 1])
        return np.fmin(maximum[:, 0] - minimum[:, 0], steepest * self._compute_point_width())

    def _compute_point_width(self) -> float:
        ends = self.space.low[self.axis], self.space.high[self.axis]
        return float(max(_POINT_WIDTH * self.space.widths[self.axis], *map(math.ulp, ends)))

    def measure_witnesses(self, witnesses: FloatArray) -> FloatArray:
        distances = witnesses[:, -1] - witnesses[:, self.axis]
        rows = (distances > 0) & (distances <= self._compute_point_width())
        changes = np.full(len(witnesses), -np.inf)
        changes[rows] = np.abs(measure_changes(self.measure, witnesses[rows], self.axis))
        return np.where(np.isnan(changes), -np.inf, changes)

    def pick_witnesses(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """Bisect the pair with the largest change toward its steeper half."""
        pairs = super().pick_witnesses(lows, highs)
        changes = np.nan_to_num(np.abs(measure_changes(self.measure, pairs, self.axis)))
        pair, change = pairs[changes.argmax()], changes.max()
        for count in range(64):
            start, stop = pair[self.axis], pair[-1]
            # A continuous function halves its change at each step, and a jump keeps it.
            is_shrinking = count > 3 and change < changes.max() * 0.7**count
            if change <= self.tolerance or is_shrinking or np.nextafter(start, stop) == stop:
                break
            halves = np.tile(pair, (2, 1))
            halves[0, -1] = halves[1, self.axis] = _pick_short_middle(start, stop)
            parts = np.nan_to_num(np.abs(measure_changes(self.measure, halves, self.axis)))
            pair, change = halves[parts.argmax()], parts.max()
        return np.vstack([pair, pairs])


def _pick_short_middle(start: float, stop: float) -> float:
    """Return a number near the middle that has few digits, since a jump is often at one."""
    middle = start / 2 + stop / 2
    short = round(middle, 1 - math.floor(math.log10(stop - start)))
    return short if start < short < stop else middle


def verify_continuous(
    system: SystemLike,
    output: str,
    domain: Domain | None = None,
    tolerance: float | None = None,
    *,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> Verdict:
    """Prove that an output has no jump along any input without categories, or find one.

    Parameters
    ----------
    system
        A rule-base, an engine, a path, or a resolved system.
    output
        The name of the output.
    domain, options
        As for `verify_claim`. Points with no result are ignored.
    tolerance
        The largest jump to ignore; by default 1e-4 of the output's range.

    Returns
    -------
    Verdict
        If refuted, the two points differ in one input, by at most 1e-14 of its range or one ulp.

    Raises
    ------
    InputError
        If a name is unknown, or the domain is empty.
    """
    system = to_system(system)
    axes = resolve_domain(system.inputs, domain)
    problem = Problem(system, find_variable(system.outputs, output, "output"), axes, options)
    tolerance = resolve_tolerance(tolerance, problem.scale, problem.error)
    indices = [index for index, axis in enumerate(axes) if axis.low < axis.high and not axis.codes]
    verdicts = []
    for count, index in enumerate(indices):
        search = Search(_make_jump_objective(problem, index, tolerance), threshold=tolerance)
        search.run_rounds(problem.step_share / (len(indices) - count))
        verdicts.append(make_verdict(problem, search, tolerance, index))
        if search.is_exceeded:
            return verdicts[-1]
    undecided = (verdict for verdict in verdicts if verdict.status is Status.UNDECIDED)
    return next(undecided, Verdict(Status.PROVED, tolerance, problem.counter.step_count))


def _make_jump_objective(problem: Problem, axis: int, tolerance: float) -> _JumpObjective:
    value, graph = problem.value, problem.graph
    slopes = CountedEvaluator(
        lambda: [value, graph.build_partial_derivative(value, axis)], problem.counter
    )
    space = make_space(graph, problem.axes, connected=[axis])
    return _JumpObjective(
        space, problem.counter, value.input_mask, axis, problem.measure, slopes, tolerance
    )
