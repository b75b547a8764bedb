"""The state that all checks share: where each rule of each output fires, and evaluated points."""

import functools
import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.analysis.cell_decomposition import CellDecomposition
from fuzzylang.analysis.conclusion_bounds import (
    UNDERFLOW_LEVEL,
    ConclusionBounds,
    compute_conclusion_bounds,
    compute_output_bounds,
)
from fuzzylang.analysis.cost_model import estimate_evaluation_cost
from fuzzylang.analysis.domains import MISSING, VariableSpace
from fuzzylang.analysis.intervals import Bounds, Interval, compute_hull
from fuzzylang.analysis.level_sets import ConditionTable
from fuzzylang.analysis.premise_bounds import (
    BoundsCache,
    MembershipNode,
    Node,
    PremiseAnalyzer,
    apply_weight,
)
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.compiler.defuzzifiers import handles_underflow
from fuzzylang.engine.program import Program, interpret_program
from fuzzylang.model import RuleBase
from fuzzylang.scalar_math import clip

_SEARCH_STEP_BUDGET = 300_000
"""The number of interpreter steps that one search may take: about 0.2 s."""


class AnalyzedRule(NamedTuple):
    """A rule of one output."""

    rule: ir.Rule
    premise: Node
    """For `Otherwise`, it equals the real premise only where no other rule fires."""
    bounds: ConclusionBounds
    level: float
    """The strength above which the rule fires, that is, gives the output a result."""

    @property
    def strength(self) -> Node:
        """The node of the firing strength."""
        return apply_weight(self.premise, self.rule.weight)


class OutputAnalysis:
    """The rules of one output. One fires in each of `inner_cubes`, none outside `outer_cubes`."""

    def __init__(self, context: AnalysisContext, output: ir.Output) -> None:
        self.context, self.output = context, output
        self._preceding_count = len(context.space.bounds)
        self.default = math.nan if output.default is None else output.default
        analyzer = context.analyzer
        # `Otherwise` adds no term to those of the other rules.
        premises = [analyzer.build_node(rule.premise, ()) for rule in output.rules]
        self.min_level = 0.0 if self._uses_logarithms(premises) else UNDERFLOW_LEVEL
        self.rules = self._analyze_rules(premises)
        table = ConditionTable(analyzer)
        inner, outer = (
            table.merge_ranges([table.add_level_set(r.strength, r.level, side) for r in self.rules])
            for side in (True, False)
        )
        self.cells, self.thresholds = CellDecomposition(table, inner + outer), table.thresholds
        self.inner_cubes = {cube for index in set(inner) for cube in self.cells.inner_cubes[index]}
        self.outer_cubes = {cube for index in set(outer) for cube in self.cells.outer_cubes[index]}
        self.can_fire = [any(map(self._is_feasible, self.cells.outer_cubes[i])) for i in outer]
        """For each rule, False if it is proved never to fire."""
        self.live_rules = [r for r, fires in zip(self.rules, self.can_fire, strict=True) if fires]
        self.bounds = compute_output_bounds([rule.bounds for rule in self.live_rules], output)
        """Proved bounds on the result where a rule fires; None if no rule can."""

    @property
    def box(self) -> dict[int, Bounds]:
        """The domains of the variables that precede the output."""
        return dict(islice(self.context.space.bounds.items(), self._preceding_count))

    def _uses_logarithms(self, premises: list[Node]) -> bool:
        """Return whether the engine compares strengths that underflow as logarithms."""
        analyzer = self.context.analyzer
        terms = map(analyzer.get_term, analyzer.find_memberships(*premises))
        can_underflow = any(
            isinstance(term, ir.ShapeTerm) and term.function.shape.log_membership for term in terms
        )
        return can_underflow and handles_underflow(self.context.system, self.output)

    def _analyze_rules(self, premises: list[Node]) -> list[AnalyzedRule]:
        @functools.cache
        def analyze_conclusion(conclusion: ir.Conclusion) -> tuple[ConclusionBounds, float]:
            bounds = compute_conclusion_bounds(conclusion, output, space, space.bounds)
            return bounds, bounds.compute_level(conclusion.implication, self.min_level)

        output, space = self.output, self.context.space
        # Most rules share their conclusion objects, and an id is faster to hash.
        shared = {id(rule.conclusion): rule.conclusion for rule in output.rules}
        results = {key: analyze_conclusion(conclusion) for key, conclusion in shared.items()}
        rules = [
            AnalyzedRule(rule, premise, *results[id(rule.conclusion)])
            for rule, premise in zip(output.rules, premises, strict=True)
        ]
        if len(output.conditional_rules) == len(rules):
            return rules
        # Where no other rule fires, only those that need a positive strength can have one.
        competitors = [
            self.context.analyzer.build_strength(r.rule, is_lower=True)
            for r in rules
            if r.level > self.min_level and not r.rule.is_fallback
        ]
        build_node = self.context.analyzer.build_node
        return [
            r._replace(premise=build_node(r.rule.premise, competitors)) if r.rule.is_fallback else r
            for r in rules
        ]

    def _is_feasible(self, cube: int) -> bool:
        """Return False if a cube's derived variables contradict the variables that they read."""
        if not self.context.system.derived:
            return True
        box = self.box | self.cells.get_bounds(self.cells.cube_space.decode_cube(cube))
        return self.context.space.narrow_box(box, {}) is not None

    def add_domain(self) -> None:
        """Add the values that a later stage can receive from this output to the variable space."""
        output, defaults = self.output, [] if math.isnan(self.default) else [self.default]
        if output.categories:
            codes = {rule.bounds.center for rule in self.live_rules}.union(defaults) or output.codes
            self.context.space.add_domain(output.index, Interval(min(codes), max(codes)), [*codes])
            return
        intervals = [*([self.bounds] if self.bounds else []), *(Interval(x, x) for x in defaults)]
        hull = compute_hull(intervals or [Interval(*output.range or (0.0, 0.0))])
        self.context.space.add_domain(output.index, hull)

    def get_typical_value(self) -> float:
        """Return a finite value that the output might take."""
        centers = (rule.bounds.center for rule in self.live_rules)
        return next(filter(math.isfinite, centers), (*self.output.codes, 1.0)[0])

    def is_default(self, values: Sequence[float]) -> bool:
        """Return whether the output's value is NaN or its default."""
        value = values[self.output.index]
        return math.isnan(value) or value == self.default

    def has_firing_rule(self, values: Sequence[float], rules: Iterable[AnalyzedRule]) -> bool:
        """Return whether one of `rules` fires with the variables at `values`."""
        box = {index: (x, x) for index, x in enumerate(values)}
        cache: BoundsCache = {}
        compute_bounds = self.context.analyzer.compute_bounds
        return any(compute_bounds(rule.strength, box, cache)[0] > rule.level for rule in rules)

    @functools.cached_property
    def memberships(self) -> list[list[MembershipNode]]:
        """The terms that each of `live_rules` tests."""
        return [self.context.analyzer.find_memberships(rule.premise) for rule in self.live_rules]

    @functools.cached_property
    def tested_variables(self) -> list[int]:
        """The variables that the premises read."""
        return self.context.analyzer.find_variables(*(rule.premise for rule in self.rules))


class AnalysisContext:
    """A rule-base under analysis."""

    def __init__(self, rulebase: RuleBase) -> None:
        self.rulebase, self.system = rulebase, ir.resolve_rulebase(rulebase)
        self.space = VariableSpace(self.system)
        self.analyzer = PremiseAnalyzer(self.space)
        analyses = {}
        for stage in self.system.stages:
            if isinstance(stage, ir.Derived):
                self.space.add_derived(stage)
            else:
                analyses[stage.index] = OutputAnalysis(self, stage)
                analyses[stage.index].add_domain()
        self.outputs = [analyses[output.index] for output in self.system.outputs]
        """In declared order."""
        self._values: dict[tuple[float, ...], list[float]] = {}

    @functools.cached_property
    def _program(self) -> Program:
        return Compiler(self.system).build_program()

    @functools.cached_property
    def _evaluation_cost(self) -> int:
        return estimate_evaluation_cost(self.system, self._program)

    def get_evaluation_budget(self, min_count: int, max_count: int) -> int:
        """Return the number of points that a search may evaluate for one output."""
        count = _SEARCH_STEP_BUDGET // (self._evaluation_cost * len(self.outputs))
        return max(min_count, min(max_count, count))

    def evaluate_point(self, coordinates: Sequence[float]) -> list[float]:
        """Return the coordinate of every variable, with the engine's result for each output.

        A variable with no result is NaN. A derived variable of a skipped input is `MISSING`.
        """
        if (values := self._values.get(key := tuple(coordinates))) is not None:
            return values
        arguments = [math.nan if x == MISSING else x for x in coordinates]
        results = interpret_program(self._program, arguments)[0]
        values = self._values[key] = [*key, *results, *[math.nan] * len(self.system.derived)]
        for stage in self.system.stages:
            if isinstance(stage, ir.Derived):
                values[stage.index] = self._evaluate_derived(stage, values)
        return values

    def evaluate_expression(self, expression: ir.Expression, values: Sequence[float]) -> float:
        """Return the value of an expression; NaN if it reads a variable that is skipped."""
        arguments = {index: values[index] for index in expression.variables}
        for index in [index for index, x in arguments.items() if x == MISSING]:
            replacement = self.space.domains[index].missing_value
            arguments[index] = math.nan if replacement is None else replacement
        return expression.compute_value(arguments)

    def _evaluate_derived(self, variable: ir.Derived, values: Sequence[float]) -> float:
        if any(values[index] == MISSING for index in self.space.skipped_sources[variable.index]):
            return MISSING
        value = self.evaluate_expression(variable.expression, values)
        if not math.isfinite(value):
            return math.nan
        return clip(value, *variable.range) if variable.outside == "clamp" else value
