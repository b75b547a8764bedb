"""An output sampled over one or two inputs, with the other inputs held constant."""

import math
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis import Coverage, Interval, gaps
from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine import Engine
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.plot.data.variables import format_value, get_default_values

_MAX_BREAKPOINTS = 150


class ResponseGrid(NamedTuple):
    """The samples of a slice. In two dimensions, the first axis runs along each row."""

    coordinates: list[FloatArray]
    """The sample points of each axis. Those of a categorical input are its codes."""
    values: FloatArray
    """The output, or the code of its class; NaN where there is no result."""
    sampled_gaps: Any
    """A mask of the points outside `ResponseSlice.gaps` at which the rules give no result."""


def to_engine(source: RuleBaseLike) -> Engine:
    """Return the caller's engine, or a new one that uses Numba only if that saves time."""
    if isinstance(source, Engine):
        return source
    rulebase = to_rulebase(source)
    return Engine(rulebase, jit=len(rulebase.inputs) > 1 or len(rulebase.rules) > 20)


def _iterate_reads(system: ir.System, stage: ir.Output | ir.Derived) -> Iterator[int]:
    """Yield a variable's index each time that a clause or a formula of `stage` reads it."""
    if isinstance(stage, ir.Derived):
        yield from stage.expression.variables
        return
    for node in ir.iterate_nodes(*(rule.premise for rule in stage.rules)):
        if isinstance(node, ir.Membership | ir.Concluded | ir.Comparison):
            yield node.variable
    for rule in stage.rules:
        if isinstance(rule.conclusion, ir.FormulaConclusion):
            yield from rule.conclusion.expression.variables


def select_axes(system: ir.System, output: ir.Output, held: Container[str] = ()) -> list[ir.Input]:
    """Return the two inputs, or the one, that an output reads most often, in declared order."""
    counts = Counter({output.index: 1})
    for stage in reversed(system.stages):
        # A test of a derived variable counts as a test of each variable in its formula.
        weight = counts[stage.index] if isinstance(stage, ir.Derived) else 1
        for index in _iterate_reads(system, stage) if counts[stage.index] else ():
            counts[index] += weight
    reads = system.get_input_reads(output.index)
    free = [variable for variable in system.inputs if variable.name not in held] or system.inputs
    ranked = sorted((v for v in free if v.index in reads), key=lambda v: -counts[v.index])
    return sorted(ranked[:2] or free[:1], key=lambda variable: variable.index)


def find_gaps(rulebase: RuleBaseLike) -> dict[str, Coverage]:
    """Return the coverage of each output. For type-2 it is unproved, so the samples decide."""
    system = ir.resolve_rulebase(rulebase := to_rulebase(rulebase))
    if system.is_type2:
        return {output.name: Coverage((), ({},)) for output in system.outputs}
    return gaps(rulebase)


class ResponseSlice:
    """An output over the inputs `axes`. Others take their value in `held`, or their default."""

    def __init__(
        self,
        engine: Engine,
        output: ir.Output,
        axes: Sequence[ir.Input],
        held: Mapping[str, Any],
        coverage: Coverage,
    ) -> None:
        self.engine, self.output, self.axes = engine, output, axes
        self.system = ir.resolve_rulebase(engine.rulebase)
        defaults = dict(zip(engine.inputs, get_default_values(self.system), strict=False))
        point = engine.validate_inputs(**defaults | dict(held))
        self.held = dict(zip(engine.inputs, point, strict=True))
        for variable in axes:
            del self.held[variable.name]
        self.has_categorical_axis = any(variable.categories for variable in axes)
        # A categorical axis is sampled completely, and a region that omits an input may not
        # apply where that input is missing.
        uses_analysis = not (self.has_categorical_axis or any(map(math.isnan, self.held.values())))
        exact_gaps = [gap for gap in coverage.gaps if gap.exact and uses_analysis]
        self._knows_all_gaps = (
            uses_analysis and not coverage.unproved and len(exact_gaps) == len(coverage.gaps)
        )
        regions = (gap.region for gap in exact_gaps if self.held in gap)
        boxes = ([region.get(v.name, Interval(*v.range)) for v in axes] for region in regions)
        # A side that is not an interval is the missing value, which no axis shows.
        intervals = ([side for side in box if isinstance(side, Interval)] for box in boxes)
        self.gaps = [box for box in intervals if len(box) == len(axes)]
        """The exact gaps that the slice intersects, each as an interval on every axis."""

    def contains_point(self, point: Mapping[str, Any]) -> bool:
        """Return whether `point` has the held value of each input that the output reads."""
        codes = self.engine.validate_inputs(**point)
        return all(codes[v.index] == value for v, value in self.get_relevant_held_values())

    def get_relevant_held_values(self) -> list[tuple[ir.Input, float]]:
        """Return the held inputs that the output depends on, with their values."""
        reads = self.system.get_input_reads(self.output.index)
        inputs = (v for v in self.system.inputs if v.index in reads and v.name in self.held)
        return [(variable, self.held[variable.name]) for variable in inputs]

    def sample_grid(self, count: int) -> ResponseGrid:
        """Evaluate about `count` uniform points on each axis, plus every breakpoint."""
        coordinates = [self._sample_axis(index, count) for index in range(len(self.axes))]
        values = self.evaluate_grid(self.engine, coordinates)
        mask = np.isnan(values)
        if self._has_default() and not self._knows_all_gaps:
            mask = np.isnan(self.evaluate_grid(self._compile_without_default(), coordinates))
        for gap in self.gaps:
            pairs = zip(gap, coordinates, strict=True)
            inside = [(interval.low <= x) & (x <= interval.high) for interval, x in pairs]
            mask[np.ix_(*inside[::-1])] = False
        return ResponseGrid(coordinates, values, mask)

    def describe_gaps(self, grid: ResponseGrid) -> str:
        """Return the legend text for the gaps of a grid."""
        if np.isnan(grid.values[grid.sampled_gaps]).any():
            return "no result, or the default" if self._has_default() else "no result"
        if self.output.default is not None and self._has_default():
            return f"no rule fires: default {format_value(self.output, self.output.default)}"
        return "no rule fires"

    def _has_default(self) -> bool:
        return self.output.default is not None and not math.isnan(self.output.default)

    def _compile_without_default(self) -> Engine:
        outputs = [
            output.replace(options=output.options.replace(default="nan"))
            if output.name == self.output.name
            else output
            for output in self.engine.rulebase.outputs
        ]
        return Engine(self.engine.rulebase.replace(outputs=outputs), self.engine.jit)

    def evaluate_grid(self, engine: Engine, coordinates: Sequence[FloatArray]) -> FloatArray:
        """Return the output of `engine` at each combination of the axes' coordinates."""
        names = (variable.name for variable in self.axes)
        columns = self.held | dict(zip(names, np.meshgrid(*coordinates, sparse=True), strict=True))
        results, _ = engine.evaluate_columns([columns[name] for name in engine.inputs])
        values: FloatArray = results[engine.outputs.index(self.output.name)]
        return values

    def _sample_axis(self, index: int, count: int) -> FloatArray:
        variable = self.axes[index]
        if variable.categories:
            return np.array(variable.codes)
        low, high = variable.range
        resolution = 2 * (high - low) / count
        knots, edges = _find_breakpoints(self.system, variable, resolution)
        edges |= {x for gap in self.gaps for x in (gap[index].low, gap[index].high)}
        stride = 1 + len(knots | edges) // (count + _MAX_BREAKPOINTS)
        breakpoints = np.array(sorted(knots | edges)[::stride])
        # The output can be discontinuous at an edge, so sample both of its sides.
        jumps = breakpoints[np.isin(breakpoints, list(edges))]
        offsets = np.maximum(1e-9 * (high - low), np.spacing(abs(jumps)))
        midpoints = (breakpoints[1:] + breakpoints[:-1])[np.diff(breakpoints) < resolution] / 2
        uniform = np.linspace(low, high, count)
        x = np.unique([*uniform, *breakpoints, *(jumps - offsets), *(jumps + offsets), *midpoints])
        return np.asarray(x[(low <= x) & (x <= high)])


def _find_breakpoints(
    system: ir.System, variable: ir.Input, resolution: float
) -> tuple[set[float], set[float]]:
    """Return the knots of an input's terms, and its vertical edges and comparison thresholds."""
    premises = (rule.premise for output in system.outputs for rule in output.rules)
    comparisons = (node for node in ir.iterate_nodes(*premises) if isinstance(node, ir.Comparison))
    edges = {node.threshold for node in comparisons if node.variable == variable.index}
    knots: set[float] = set()
    for function in (term.function for term in variable.terms if isinstance(term, ir.ShapeTerm)):
        shape, parameters = function.shape, function.parameters
        knots.update(shape.compute_knots(parameters))
        corners = shape.corners(*parameters) if shape.corners else ()
        edges.update(a for (a, _), (b, _) in pairwise(corners) if a == b)
        for value, kind in zip(parameters, shape.kinds, strict=False):
            width = {"width": value, "rate": 1 / (value or 1)}.get(kind, np.inf)
            if abs(width) < resolution:
                knots.update(parameters[0] + width * np.arange(-4, 4.1, 0.5))
    return knots, edges
