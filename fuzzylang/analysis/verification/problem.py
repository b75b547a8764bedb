"""What every search starts from: a system, its graph, its engine and a step counter."""

import functools
import math
import operator
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.verification.defuzzification import is_provable
from fuzzylang.analysis.verification.domains import Axis, BoxSpace, resolve_domain
from fuzzylang.analysis.verification.evaluator import FloatArray, ProgramRunner
from fuzzylang.analysis.verification.graph import Graph, Node
from fuzzylang.analysis.verification.objectives import RELATIVE_ROUNDING_ERROR, Measure
from fuzzylang.analysis.verification.search import SearchOptions, StepCounter
from fuzzylang.analysis.verification.system_graph import SystemGraph, get_default
from fuzzylang.diagnostics import InputError
from fuzzylang.engine.compiler import Compiler
from fuzzylang.formats import RuleBaseLike, to_rulebase

type SystemLike = ir.System | RuleBaseLike

DEFAULT_RELATIVE_TOLERANCE = 1e-4


class Status(StrEnum):
    """The outcome of a verification."""

    PROVED = "proved"
    """It holds within the tolerance at every point."""
    REFUTED = "refuted"
    """The engine itself breaks it at a known point."""
    UNDECIDED = "undecided"
    """The step limit came first."""


def to_system(source: SystemLike) -> ir.System:
    """Return the resolved form of a rule-base, an engine or a path."""
    return source if isinstance(source, ir.System) else ir.resolve_rulebase(to_rulebase(source))


@functools.lru_cache(maxsize=8)
def _compile_engine(
    system: ir.System, output: ir.Output, score: int | None, jit: bool
) -> tuple[ProgramRunner, int]:
    """Return the engine's own program for one quantity, and the steps that a point takes."""
    compiler = Compiler(system.restrict_stages(output.index))
    register = (
        compiler.emit_value(output) if score is None else compiler.emit_term_degrees(output)[score]
    )
    program = compiler.builder.build_program([register], [])
    step_count = sum(len(instruction.records) for instruction in program.instructions)
    step_count += 0 if output.defuzzifier.is_crisp else 20 * len(output.conclusions)
    return ProgramRunner(program, jit), step_count // (4 if jit else 2) + 5


def make_measure(
    system: ir.System, output: ir.Output, counter: StepCounter, score: int | None = None
) -> Measure:
    """Return the engine's function from points to `output`, or to the score of one class."""
    runner, step_count = _compile_engine(system, output, score, counter.options.jit)

    def measure_points(points: FloatArray) -> FloatArray:
        counter.step_count += step_count * len(points)
        return runner.evaluate_rows(points)[:, 0]

    return measure_points


def make_space(graph: Graph, axes: Sequence[Axis], connected: Collection[int] = ()) -> BoxSpace:
    """Return the boxes over `axes`, to be cut at the breakpoints of the nodes built so far."""
    return BoxSpace(axes, [graph.cuts.get(node, ()) for node in graph.inputs], connected)


def resolve_tolerance(tolerance: float | None, scale: float, error: float) -> float:
    """Return the tolerance to use. It cannot be below the `error` of the engine's results."""
    if tolerance is None:
        tolerance = DEFAULT_RELATIVE_TOLERANCE * scale
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < math.inf):
        raise InputError(f"tolerance must be a finite number of at least 0, got {tolerance!r}")
    return max(float(tolerance), 4 * error, 1e-12 * scale)


def resolve_claim_tolerance(tolerance: float | None, scale: float, error: float) -> float:
    """As `resolve_tolerance`, but `error` never raises the tolerance above its default."""
    return resolve_tolerance(tolerance, scale, min(error, DEFAULT_RELATIVE_TOLERANCE * scale / 4))


def estimate_scale(nodes: SystemGraph, output: ir.Output, measure: Measure) -> float:
    """Return the width of the output's range or, if it declares none, of its values in a sample."""
    if output.categories:
        return 1.0
    if output.range:
        return output.range[1] - output.range[0]
    values = measure(BoxSpace(resolve_domain(nodes.system.inputs, None)).pick_random_points(32))
    values = values[np.isfinite(values)]
    spread = float(np.ptp(values) or np.abs(values).max()) if len(values) else 0.0
    return spread or nodes.outputs[output.index].compute_max_constant() or 1.0


def limit_scale(nodes: SystemGraph, output: ir.Output, scale: float) -> float:
    """Return the scale for the tolerance of a proof, given the result of `estimate_scale`.

    Otherwise, one sample near a pole would make the tolerance exceed all other values.
    """
    if output.range or output.categories:
        return scale
    return min(scale, 2 * max(nodes.outputs[output.index].compute_max_constant(), 1.0))


def clear_held_defaults(system: ir.System, kept: ir.Output | None = None) -> ir.System:
    """Return a system with no result wherever an output other than `kept` holds an earlier one."""
    outputs = tuple(
        replace(y, default=None) if y.hold and y is not kept and get_default(y) is not None else y
        for y in system.outputs
    )
    is_unchanged = all(map(operator.is_, outputs, system.outputs, strict=True))
    return system if is_unchanged else replace(system, outputs=outputs)


class Problem:
    """One output of a system, or the score of one of its classes, over some axes."""

    def __init__(
        self,
        system: ir.System,
        output: ir.Output,
        axes: Sequence[Axis],
        options: SearchOptions,
        *,
        score: int | None = None,
        slope_axis: int | None = None,
    ) -> None:
        self.system, self.output, self.axes, self.score = system, output, axes, score
        self.counter = StepCounter(options)
        self.graph = Graph(len(axes))
        first_mask = 0 if slope_axis is None else 1 << slope_axis
        self.nodes = SystemGraph(
            self.graph, system, self.graph.inputs, options.jit, first_mask=first_mask
        )
        self.value, self.failure = build_quantity(self.nodes, output, score)
        self.measure = make_measure(system, output, self.counter, score)
        self.step_share = 1.0 if is_provable(system, output) else 0.05
        """Where no proof can come, a search stops early."""

    @functools.cached_property
    def scale(self) -> float:
        """The width of the quantity's range."""
        return estimate_scale(self.nodes, self.output, self.measure)

    @functools.cached_property
    def claim_scale(self) -> float:
        """The scale of a claim's default tolerance."""
        return limit_scale(self.nodes, self.output, self.scale)

    @functools.cached_property
    def error(self) -> float:
        """The absolute error that the engine's result may have."""
        ends = self.output.range or (0.0, self.claim_scale)
        rounding_error = RELATIVE_ROUNDING_ERROR * max(map(abs, ends))
        return self.nodes.outputs[self.output.index].compute_error() + rounding_error


def build_quantity(nodes: SystemGraph, output: ir.Output, score: int | None) -> tuple[Node, Node]:
    """Return the value and the failure of `output`, or of the score of one of its classes."""
    if score is None:
        return nodes.get_value(output.index), nodes.get_failure(output.index)
    return nodes.outputs[output.index].build_scores()[score], nodes.build_read_failure(output)
