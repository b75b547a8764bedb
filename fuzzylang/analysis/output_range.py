"""What the prover finds out about each computed variable: its reach, failures and jumps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from fuzzylang import ir, model
from fuzzylang.analysis.context import AnalysisContext, OutputAnalysis
from fuzzylang.analysis.cost_model import estimate_step_weight
from fuzzylang.analysis.domains import Point
from fuzzylang.analysis.intervals import Bounds
from fuzzylang.analysis.missing_inputs import (
    MAX_COMBINED_INPUTS,
    assume_missing,
    find_optional_inputs,
    list_missing_cases,
    mark_missing,
)
from fuzzylang.defuzzifiers import CENTER_AVERAGE
from fuzzylang.formats import RuleBaseLike, to_rulebase
lazy from fuzzylang.analysis import verification

_STEP_BUDGET = 120_000
"""The steps of each kind of search, which all computed variables share: about 0.2 s."""
_MAX_SEARCHED_STAGES = 16
"""A search costs as much as all the stages it depends on, so a long chain shares samples."""
_SAMPLE_COUNT = 16
_RELATIVE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Extreme:
    """The smallest or the largest result that was found.

    Attributes
    ----------
    value
        The result.
    at
        The inputs at which the engine gives it.
    bound
        A proved bound on all results. It may be infinite.
    proved
        Whether `value` is within 1e-4 of the output's range of `bound`.
    """

    value: float
    at: Point
    bound: float
    proved: bool


@dataclass(frozen=True)
class Reach:
    """The results of one output where some rule fires, with the inputs in their ranges.

    Attributes
    ----------
    low, high
        The smallest and the largest result.
    """

    low: Extreme
    high: Extreme


def reach(rulebase: RuleBaseLike) -> dict[str, Reach | None]:
    """Find the range that each output reaches.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.

    Returns
    -------
    dict of str to Reach or None
        By output name. None for an output of classes, and for one that never had a result.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    """
    context = AnalysisContext(to_rulebase(rulebase))
    return {a.output.name: ValueSearch.from_output(a).find_reach() for a in context.outputs}


class Singularity(NamedTuple):
    """A point with no finite result, or two neighboring points with a jump between them."""

    points: list[Point]
    values: list[float | str | None]


@dataclass(frozen=True)
class ValueSearch:
    """The searches on one output of `system`. They run as plain Python, so nothing compiles."""

    context: AnalysisContext
    system: ir.System
    output: ir.Output
    bounds: Bounds | None
    """Bounds that are already proved; None if there is no result."""

    @classmethod
    def from_output(cls, analysis: OutputAnalysis) -> ValueSearch:
        """Return the searches on an output."""
        bounds = (analysis.bounds.low, analysis.bounds.high) if analysis.bounds else None
        return cls(analysis.context, analysis.context.system, analysis.output, bounds)

    @classmethod
    def from_derived(cls, context: AnalysisContext, variable: ir.Derived) -> ValueSearch:
        """Return the searches on an added output, which is a derived variable's formula."""
        rulebase, name = context.rulebase, f"value of {variable.name}"
        options = model.Options(defuzzifier=CENTER_AVERAGE.name, outside="keep")
        output = model.Output(name=name, range=variable.range, options=options)
        conclusion = model.Conclusion(variable=name, formula=variable.expression.formula)
        rule = model.Rule(premise=model.Otherwise(), conclusions=(conclusion,))
        system = ir.resolve_rulebase(
            rulebase.replace_unchecked(
                outputs=(*rulebase.outputs, output), rules=(*rulebase.rules, rule)
            )
        )
        bounds = context.space.compute_bounds(variable.expression, context.space.create_box())
        return cls(context, system, system.outputs[-1], bounds)

    @property
    def _is_deep(self) -> bool:
        """Whether it is a declared output that depends on too many stages to be searched."""
        sources = islice(self.system.iterate_sources(self.output.index), _MAX_SEARCHED_STAGES, None)
        return self.system is self.context.system and any(sources)

    def _sample_reach(self, bounds: Bounds) -> Reach | None:
        """Return the extremes at the points that all outputs share, with the proved `bounds`."""
        space, output = self.context.space, self.output
        corners = islice(space.iterate_corners(space.bounds), _SAMPLE_COUNT // 2)
        points = islice(chain(corners, space.generate_sample_points(space.bounds)), _SAMPLE_COUNT)
        results = [(self.context.evaluate_point(point)[output.index], point) for point in points]
        attained = [(y, point) for y, point in results if math.isfinite(y) and y != output.default]
        if not attained:
            return None
        tolerance = _RELATIVE_TOLERANCE * (output.range[1] - output.range[0] if output.range else 0)
        extremes = []
        for select, bound in zip((min, max), bounds, strict=True):
            value, point = select(attained)
            bound = select(value, bound)
            at = space.to_point(point)
            extremes.append(Extreme(value, at, bound, abs(value - bound) <= tolerance))
        return Reach(*extremes)

    def _iterate_cases(
        self, defaults: dict[int, float | None]
    ) -> Iterator[tuple[tuple[str, ...], ir.System, verification.SearchOptions]]:
        """Yield some missing inputs, the system with them and other `defaults`, and the limits."""
        system = self.system.restrict_stages(self.output.index)
        outputs = list(system.outputs)
        for index in defaults.keys() & system.stage_order:
            outputs[index - len(system.inputs)] = replace(
                system.get_output(index), default=defaults[index]
            )
        system = replace(system, outputs=tuple(outputs))
        cases = list_missing_cases([v.name for v in find_optional_inputs(system, [self.output])])
        step_count = _STEP_BUDGET // (len(self.context.system.stages) * len(cases))
        step_count //= estimate_step_weight(self.output)
        options = verification.SearchOptions(max_steps=step_count, jit=False)
        return ((names, assume_missing(system, names), options) for names in cases)

    def find_reach(self) -> Reach | None:
        """Return the reach, apart from the output's default."""
        if self.bounds is None or self.output.categories:
            return None
        if self._is_deep:
            return self._sample_reach(self.bounds)
        attained: list[tuple[float, Point]] = []
        low, high, tolerance = math.inf, -math.inf, math.inf
        for names, system, options in self._iterate_cases({self.output.index: None}):
            result = verification.enclose_output(system, self.output.name, options=options)
            # `min` and `max` keep their first argument if the second is NaN.
            low, high = min(low, result.low), max(high, result.high)
            tolerance = min(tolerance, result.tolerance)
            extremes = filter(None, (result.minimum, result.maximum))
            attained += ((value, mark_missing(point, names)) for value, point in extremes)
        if not attained:
            return None
        if len(find_optional_inputs(self.system, [self.output])) > MAX_COMBINED_INPUTS:
            low, high = self.bounds
        minimum, maximum = (select(attained, key=lambda item: item[0]) for select in (min, max))
        low = min(minimum[0], max(low, self.bounds[0]))
        high = max(maximum[0], min(high, self.bounds[1]))
        return Reach(
            Extreme(*minimum, low, minimum[0] - low <= tolerance),
            Extreme(*maximum, high, high - maximum[0] <= tolerance),
        )

    def find_undefined_point(self) -> Singularity | None:
        """Return a point at which a formula that the output needs has no value, or has a pole."""
        # With a default for each output, a gap is not a failure.
        defaults: dict[int, float | None] = {
            analysis.output.index: analysis.get_typical_value()
            for analysis in self.context.outputs
            if math.isnan(analysis.default)
        }
        for names, system, options in self._iterate_cases(defaults):
            name = self.output.name
            verdict = verification.verify_defined(system, name, ignores_gaps=True, options=options)
            if verdict.counterexample:
                return Singularity([mark_missing(verdict.counterexample[0], names)], verdict.values)
        return None

    def find_jump(self) -> Singularity | None:
        """Return a jump between two points at which rules fire, and no input is missing."""
        if self._is_deep:
            return None
        _, system, options = next(self._iterate_cases({self.output.index: None}))
        verdict = verification.verify_continuous(system, self.output.name, options=options)
        points: list[Point] = [dict(point) for point in verdict.counterexample]
        return Singularity(points, verdict.values) if points else None
