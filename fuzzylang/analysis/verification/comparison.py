"""The largest difference between the outputs of two systems."""

import functools
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.verification.defuzzification import is_provable
from fuzzylang.analysis.verification.domains import (
    Axis,
    BoxSpace,
    Domain,
    Point,
    Region,
    decode_value,
    resolve_domain,
)
from fuzzylang.analysis.verification.evaluator import FloatArray
from fuzzylang.analysis.verification.functions import apply_function
from fuzzylang.analysis.verification.graph import Graph, Node
from fuzzylang.analysis.verification.objectives import Function, ValueObjective
from fuzzylang.analysis.verification.problem import (
    SystemLike,
    estimate_scale,
    limit_scale,
    make_measure,
    make_space,
    resolve_claim_tolerance,
    to_system,
)
from fuzzylang.analysis.verification.regions import find_regions
from fuzzylang.analysis.verification.search import (
    DEFAULT_OPTIONS,
    Search,
    SearchOptions,
    StepCounter,
)
from fuzzylang.analysis.verification.system_graph import SystemGraph, get_default
from fuzzylang.diagnostics import InputError
from fuzzylang.model.names import find_category, normalize_category, normalize_name


@dataclass(frozen=True, slots=True)
class OutputDifference:
    """How one output differs between two systems.

    Two different classes differ by 1. A result differs from no result by infinity.
    """

    max_difference: float
    """The largest absolute difference that the search attained."""
    upper_bound: float
    """No point has a larger difference. That is proved, even if the step limit came first."""
    tolerance: float
    point: Point | None
    """Where `max_difference` is attained. None if it is 0."""
    old_value: float | str | None
    new_value: float | str | None
    """The results at `point`; None where there is none."""
    regions: tuple[Region, ...]
    """Boxes outside which the difference is proved to be within the tolerance."""

    @property
    def is_proved(self) -> bool:
        """Whether `max_difference` is within the tolerance of the true maximum."""
        return self.upper_bound <= self.max_difference + self.tolerance

    @property
    def is_different(self) -> bool:
        """Whether the engine shows a difference above the tolerance."""
        return self.max_difference > self.tolerance

    @property
    def is_equivalent(self) -> bool:
        """Whether the difference is proved to be within the tolerance everywhere."""
        return self.upper_bound <= self.tolerance


def compare_outputs(
    old: SystemLike,
    new: SystemLike,
    domain: Domain | None = None,
    tolerance: float | None = None,
    *,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> dict[str, OutputDifference]:
    """Find the largest difference of each output that two systems have in common.

    Inputs, outputs and categories are matched by name. An input that both have takes the values
    that both allow.

    Parameters
    ----------
    old, new
        Each a rule-base, an engine, a path, or a resolved system.
    domain
        As for `compute_bounds`.
    tolerance
        The difference that counts as none; by default 1e-4 of each old output's range.
    options
        The step limit for each output, and a progress callback.

    Returns
    -------
    dict
        An `OutputDifference` for each common output, by its old name.

    Raises
    ------
    InputError
        If an input has no value that both allow, or has categories in only one system.
    """
    comparison = _Comparison(to_system(old), to_system(new), domain, options)
    return {
        output.name: comparison.compare_output(output, counterpart, tolerance)
        for output in comparison.old.system.outputs
        if (counterpart := _find_counterpart(output, comparison.new.system.outputs))
    }


def _find_counterpart[V: ir.Variable](variable: ir.Variable, others: Sequence[V]) -> V | None:
    key = normalize_name(variable.name)
    exact = (other for other in others if other.name == variable.name)
    similar = (other for other in others if normalize_name(other.name) == key)
    counterpart = next(exact, None) or next(similar, None)
    if counterpart and bool(counterpart.categories) != bool(variable.categories):
        raise InputError(f'"{variable.name}" has categories in only one of the two rule-bases')
    return counterpart


def _merge_inputs(old: ir.Input, new: ir.Input) -> tuple[ir.Input, dict[float, float]]:
    """Return the input with the range that both allow, and the new code of each common old one."""
    indices = (find_category(new.categories, category) for category in old.categories)
    pairs = zip(old.codes, indices, strict=True)
    codes = {code: new.codes[index] for code, index in pairs if index is not None}
    low, high = max(old.range[0], new.range[0]), min(old.range[1], new.range[1])
    if not codes if old.categories else low > high:
        raise InputError(f'the input "{old.name}" has no value that both rule-bases allow')
    return (old if codes else replace(old, range=(low, high))), codes


def _drop_unused_outside(system: ir.System, axes: Sequence[Axis]) -> ir.System:
    """Remove `outside` from the inputs that stay in range, so that equal terms share a node."""
    inputs = (
        replace(x, outside="keep") if x.range[0] <= axis.low and axis.high <= x.range[1] else x
        for x, axis in zip(system.inputs, axes, strict=True)
    )
    return replace(system, inputs=tuple(inputs))


class _Comparison:
    """Two systems in one graph, whose inputs are the old ones and then those only the new has."""

    def __init__(
        self, old: ir.System, new: ir.System, domain: Domain | None, options: SearchOptions
    ) -> None:
        self._options, inputs = options, list(old.inputs)
        self._sources: list[tuple[int, dict[float, float]]] = []
        """For each new input: its axis, and the new code of each code on that axis."""
        for variable in new.inputs:
            if counterpart := _find_counterpart(variable, old.inputs):
                inputs[counterpart.index], codes = _merge_inputs(counterpart, variable)
                self._sources.append((counterpart.index, codes))
            else:
                self._sources.append((len(inputs), {}))
                inputs.append(variable)
        self._axes = resolve_domain(inputs, domain, may_exceed_range=True)
        for axis, codes in self._sources:
            if codes:
                self._axes[axis] = _keep_codes(self._axes[axis], codes)
        old = _drop_unused_outside(old, self._axes[: len(old.inputs)])
        new = _drop_unused_outside(new, [self._axes[axis] for axis, _ in self._sources])
        self._graph = graph = Graph(len(inputs))
        nodes = [_map_codes(graph.inputs[axis], codes) for axis, codes in self._sources]
        for node, (axis, codes) in zip(nodes, self._sources, strict=True):
            if codes:
                source = graph.inputs[axis]
                graph.recodings[source] = source, {code: code for code in codes}
                graph.recodings[node] = source, codes
        self.old = SystemGraph(graph, old, graph.inputs[: len(old.inputs)], options.jit)
        self.new = SystemGraph(graph, new, nodes, options.jit)
        self._rebound = SystemGraph(graph, new, nodes, options.jit, get_read=self._get_old_read)
        self._get_change = functools.cache(self._build_change)

    def _find_old_stage(self, index: int) -> ir.Output | None:
        """Return the old output that the new variable at `index` can be assumed equal to."""
        variable = self.new.system.variables[index]
        counterpart = isinstance(variable, ir.Output) and _find_counterpart(
            variable, self.old.system.outputs
        )
        return (
            counterpart if counterpart and counterpart.categories == variable.categories else None
        )

    def _get_old_read(self, index: int) -> Node:
        counterpart = self._find_old_stage(index)
        return (
            self.old.get_value(counterpart.index) if counterpart else self._rebound.get_value(index)
        )

    def _build_change(self, index: int) -> Node:
        """Return a node that is 0 only where the new variable at `index` equals the old one.

        That holds where the same rules fire, and the earlier outputs that they read are equal.
        """
        graph, system = self._graph, self.new.system
        if index < len(system.inputs):
            return graph.zero
        changes = [self._get_change(read) for read in sorted(system.get_direct_reads(index))]
        if counterpart := self._find_old_stage(index):
            output = system.get_output(index)
            if _get_settings(counterpart) != _get_settings(output):
                return graph.one
            old, new = _count_rules(self.old, counterpart), _count_rules(self._rebound, output)
            changes += [strength for strength, _ in (old - new) + (new - old)]
        return graph.build_extremum((node for node in changes if node is not graph.zero), 1.0)

    def _build_difference(self, old: ir.Output, new: ir.Output) -> tuple[Node, Node]:
        """Return the absolute difference, and a node that is positive where only one may fail."""
        graph = self._graph
        change = self._get_change(new.index) if self._find_old_stage(new.index) else graph.one
        if old.categories:
            keys = _get_class_keys(old, new)
            before = self.old.build_class_value(old, keys[0])
            after = self.new.build_class_value(new, keys[1])
            distance = graph.build_extremum([apply_function("abs", after - before), 1.0], -1.0)
        else:
            distance = apply_function(
                "abs", self.new.get_value(new.index) - self.old.get_value(old.index)
            )
        failures = self.old.get_failure(old.index), self.new.get_failure(new.index)
        both_fail = graph.build_extremum(failures, -1.0)
        one_fails = graph.build_extremum(failures, 1.0) * (1 - both_fail)
        # What a rule reads can fail even where the rule does not fire.
        reads = [
            nodes.build_read_failure(o) for nodes, o in ((self.old, old), (self._rebound, new))
        ]
        change = graph.build_sum([change, *(() if reads[0] is reads[1] else reads)])
        return graph.build_masked(change, distance * (1 - both_fail)), graph.build_masked(
            change, one_fails
        )

    def _convert_points(self, points: FloatArray) -> FloatArray:
        """Return the points as arguments of the new system."""
        converted = points[:, [axis for axis, _ in self._sources]]
        for index, (_, codes) in enumerate(self._sources):
            if codes:
                converted[:, index] = list(map(codes.get, converted[:, index].tolist()))
        return converted

    def compare_output(
        self, old: ir.Output, new: ir.Output, tolerance: float | None
    ) -> OutputDifference:
        counter = StepCounter(self._options)
        measure_old = make_measure(self.old.system, old, counter)
        measure_new = make_measure(self.new.system, new, counter)
        scale = limit_scale(self.old, old, estimate_scale(self.old, old, measure_old))
        error = sum(
            n.outputs[o.index].compute_error() for n, o in ((self.old, old), (self.new, new))
        )
        tolerance = resolve_claim_tolerance(None if old.categories else tolerance, scale, error)

        def evaluate_both(points: FloatArray) -> tuple[FloatArray, FloatArray]:
            old_points = points[:, : len(self.old.system.inputs)]
            return measure_old(old_points), measure_new(self._convert_points(points))

        def measure_points(points: FloatArray) -> FloatArray:
            before, after = evaluate_both(points)
            distances = np.abs(after - before)
            if old.categories:
                old_keys, new_keys = map(np.array, _get_class_keys(old, new))
                keys = (
                    (before[:, None] == old.codes) @ old_keys,
                    (after[:, None] == new.codes) @ new_keys,
                )
                distances = distances * 0 + (keys[0] != keys[1])
            return np.where(np.isnan(before) & np.isnan(after), 0.0, distances)

        function = Function(*self._build_difference(old, new), counter)
        space = make_space(self._graph, self._axes)
        objective = ValueObjective(
            space, counter, function.input_mask, function, measure_points, tolerance, scale
        )
        search = Search(objective, gap=0.5 * tolerance, boundary=tolerance)
        can_converge = is_provable(self.old.system, old) and is_provable(self.new.system, new)
        search.run_rounds(0.9 if can_converge else 0.05)
        regions = find_regions(objective, tolerance) if search.upper > tolerance else ()
        if search.best_value <= 0:
            return OutputDifference(
                0.0, max(search.upper, 0.0), tolerance, None, None, None, regions
            )
        loss = min(0.1 * tolerance, search.best_value / 2)
        point = search.shorten_witness(search.best_value - loss)[None]
        before, after = (float(values[0]) for values in evaluate_both(point))
        return OutputDifference(
            float(objective.measure_witnesses(point)[0]),
            search.upper,
            tolerance,
            BoxSpace(self._axes).decode_point(point[0]),
            decode_value(old, before),
            decode_value(new, after),
            regions,
        )


def _keep_codes(axis: Axis, allowed: dict[float, float]) -> Axis:
    if not (codes := tuple(code for code in axis.codes if code in allowed)):
        raise InputError(f'the domain of "{axis.variable.name}" has no category of both rule-bases')
    return Axis(axis.variable, codes[0], codes[-1], codes)


def _map_codes(x: Node, codes: dict[float, float]) -> Node:
    """Return the new code, given the old one."""
    if all(old == new for old, new in codes.items()):
        return x
    (_, result), *others = ((old, x.graph.to_node(new)) for old, new in sorted(codes.items()))
    for old, new in others:
        result = x.graph.build_choice(x, math.nextafter(old, -math.inf), result, new)
    return result


def _get_class_keys(old: ir.Output, new: ir.Output) -> list[list[float]]:
    """Return a number for each old class and each new class, which is equal for equal names."""
    keys: dict[Hashable, float] = {}
    return [
        [keys.setdefault(normalize_category(name), float(len(keys))) for name in output.categories]
        for output in (old, new)
    ]


def _get_settings(output: ir.Output) -> Hashable:
    is_range_used = not output.defuzzifier.is_crisp or output.outside == "clamp"
    has_sets = any(isinstance(conclusion, ir.SetConclusion) for conclusion in output.conclusions)
    ends = output.range if is_range_used or has_sets else None
    default = get_default(output)
    method = output.defuzzifier, output.type_reduction
    return method, output.aggregation, output.samples, default, output.outside, ends


def _count_rules(nodes: SystemGraph, output: ir.Output) -> Counter[tuple[Node, Hashable]]:
    """Count the rules of `output` by their upper strength, and by all else that defines them."""

    premises = nodes.premises

    def describe_rule(rule: ir.Rule) -> Hashable:
        conclusion, lower_strength = rule.conclusion, premises.opposite.build_strength(rule)
        if isinstance(conclusion, ir.FormulaConclusion):
            return lower_strength, *map(premises.build_expression, conclusion.expressions)
        lower = conclusion.lower or conclusion.function
        return lower_strength, lower, conclusion.function, conclusion.implication

    return Counter((premises.build_strength(rule), describe_rule(rule)) for rule in output.rules)
