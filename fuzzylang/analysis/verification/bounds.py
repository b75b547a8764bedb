"""The least and the greatest result of each output over a domain."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.verification.domains import Domain, Point, find_variable, resolve_domain
from fuzzylang.analysis.verification.evaluator import FloatArray
from fuzzylang.analysis.verification.objectives import Function, ValueObjective
from fuzzylang.analysis.verification.problem import (
    Problem,
    SystemLike,
    make_space,
    resolve_tolerance,
    to_system,
)
from fuzzylang.analysis.verification.search import DEFAULT_OPTIONS, Search, SearchOptions


class AttainedValue(NamedTuple):
    """A result of the engine, and the point that gives it."""

    value: float
    point: Point


@dataclass(frozen=True, slots=True)
class OutputEnclosure:
    """What an output can be, over the points of a domain at which it has a result."""

    low: float
    high: float
    """Every result lies in [low, high]. That is proved, even if the step limit came first."""
    minimum: AttainedValue | None
    maximum: AttainedValue | None
    """The extremes that the search attained. None if it met no point with a result."""
    is_tight: bool
    """Whether `low` and `high` are within `tolerance` of the attained extremes."""
    tolerance: float
    classes: tuple[str, ...] = ()
    """For an output with classes: those not proved impossible. The numbers are then codes."""


def enclose_output(
    system: SystemLike,
    output: str,
    domain: Domain | None = None,
    tolerance: float | None = None,
    *,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> OutputEnclosure:
    """Compute proved bounds on one output, with the extremes that it attains.

    Parameters
    ----------
    system
        A rule-base, an engine, a path, or a resolved system.
    output
        The name of the output.
    domain, tolerance, options
        As for `compute_bounds`.

    Returns
    -------
    OutputEnclosure
        `low` and `high` are NaN if it is proved that no point has a result.

    Raises
    ------
    InputError
        If a name is unknown, or the domain is empty.
    """
    system = to_system(system)
    axes = resolve_domain(system.inputs, domain, may_exceed_range=True)
    problem = Problem(system, find_variable(system.outputs, output, "output"), axes, options)
    tolerance = resolve_tolerance(tolerance, problem.scale, problem.error)
    function = Function(problem.value, problem.failure, problem.counter)
    space = make_space(problem.graph, axes)
    ends, extremes, is_tight = [], [], True
    for sign, share in ((-1.0, 0.5), (1.0, 1.0)):
        arguments = function.input_mask, function, problem.measure, tolerance, problem.scale
        objective = ValueObjective(space, problem.counter, *arguments, sign, -math.inf)
        # The rest of the tolerance allows for rounding the point.
        search = Search(objective, gap=0.9 * tolerance)
        search.run_rounds(share * problem.step_share)
        ends.append(sign * search.upper + 0.0)
        is_tight &= not len(search.remaining_boxes.uppers)
        extreme = None
        if search.witness is not None:
            point = search.shorten_witness(search.best_value - 0.1 * tolerance)
            extreme = AttainedValue(
                float(problem.measure(point[None])[0]), space.decode_point(point)
            )
        extremes.append(extreme)
    low, high = ends if ends[0] <= ends[1] else (math.nan, math.nan)
    classes = _list_possible_classes(problem, low, high)
    return OutputEnclosure(low, high, extremes[0], extremes[1], is_tight, tolerance, classes)


def _list_possible_classes(problem: Problem, low: float, high: float) -> tuple[str, ...]:
    output = problem.output
    return tuple(
        category
        for category, code in zip(output.categories, output.codes, strict=True)
        if code in (low, high) or (low < code < high and _may_be_class(problem, code))
    )


def _may_be_class(problem: Problem, code: float) -> bool:
    indicators = [float(other == code) for other in problem.output.codes]
    value = problem.nodes.build_class_value(problem.output, indicators)
    function = Function(value, problem.failure, problem.counter)

    def measure_points(points: FloatArray) -> FloatArray:
        return np.where(problem.measure(points) == code, 1.0, np.nan)

    space = make_space(problem.graph, problem.axes)
    arguments = function.input_mask, function, measure_points, 1e-6, 1.0
    objective = ValueObjective(space, problem.counter, *arguments, failure_value=-math.inf)
    search = Search(objective, threshold=0.5)
    search.run_rounds(problem.step_share / 2)
    return search.upper > 0.5


def compute_bounds(
    rulebase: SystemLike,
    domain: Domain | None = None,
    *,
    tolerance: float | None = None,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> dict[str, tuple[float, float] | tuple[str, ...]]:
    """Compute proved bounds on each output, where inputs are uncertain or unknown.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    domain
        For each known input: a value, (low, high), a category, or several categories. An input
        that is left out takes its whole range.
    tolerance
        How far a bound may be from the true extreme; by default 1e-4 of the output's range. The
        bounds are wider, and still hold, if the step limit comes first or the defuzzifier is
        `bisector`, `tsukamoto` or one of the maxima.
    options
        The step limit for each output, and a progress callback.

    Returns
    -------
    dict
        For each output, (low, high) over the points that have a result, or the possible classes.

    Raises
    ------
    InputError
        If an input or a category is unknown, or the domain is empty.

    Examples
    --------
    >>> low, high = compute_bounds("rulebases/tipper.fz", {"service": (2, 4), "food": 7})["tip"]
    """
    system = to_system(rulebase)
    bounds: dict[str, tuple[float, float] | tuple[str, ...]] = {}
    for output in system.outputs:
        result = enclose_output(system, output.name, domain, tolerance, options=options)
        bounds[output.name] = result.classes if output.categories else (result.low, result.high)
    return bounds
