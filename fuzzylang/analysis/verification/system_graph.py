"""A whole system as nodes: the value of each variable, and where it has none."""

import functools
import math
from collections.abc import Callable, Sequence

from fuzzylang import ir
from fuzzylang.analysis.verification.defuzzification import OutputBuilder
from fuzzylang.analysis.verification.functions import EPSILON, apply_function
from fuzzylang.analysis.verification.graph import Graph, Node
from fuzzylang.analysis.verification.premises import PremiseBuilder
from fuzzylang.defuzzifiers import WEIGHTED_SUM
from fuzzylang.engine.compiler.defuzzifiers import handles_underflow

# Plain Python cannot afford to refine the integration of a centroid as far.
_MAX_CELL_COUNTS = {True: 1 << 16, False: 48}


class SystemGraph:
    """Builds the nodes of `system` in `graph` on demand, from one node for each input.

    A failure node is 0 where a variable has a value, and 1 where it has none. `first_mask` names
    the inputs whose slopes must be tightest. `get_read` can replace what the stages read.
    """

    def __init__(
        self,
        graph: Graph,
        system: ir.System,
        inputs: Sequence[Node],
        jit: bool,
        *,
        first_mask: int = 0,
        get_read: Callable[[int], Node] | None = None,
    ) -> None:
        self.graph, self.system, self._inputs = graph, system, inputs
        self.get_value = functools.cache(self._build_value)
        self.get_failure = functools.cache(self._build_failure)
        self.get_support = functools.cache(self._build_support)
        self.premises = PremiseBuilder(graph, system, get_read or self.get_value)
        self._floored_premises = PremiseBuilder(graph, system, self.get_value, floors_tails=True)
        self.outputs = {
            output.index: OutputBuilder(
                graph, output, self.premises, first_mask, _MAX_CELL_COUNTS[jit]
            )
            for output in system.stages
            if isinstance(output, ir.Output)
        }
        self._get_raw_value = functools.cache(self._build_raw_value)

    def _build_raw_value(self, index: int) -> Node:
        variable = self.system.variables[index]
        if isinstance(variable, ir.Derived):
            return self.premises.build_expression(variable.expression)[0]
        if not isinstance(variable, ir.Output):
            return self._inputs[index]
        value = self.outputs[index].build_value()
        if error := self.outputs[index].compute_error():
            relative_error = self.graph.add_constant(1 - 16 * EPSILON, 1 + 16 * EPSILON)
            value = value * relative_error + self.graph.add_constant(-error, error)
        return value

    def _build_value(self, index: int) -> Node:
        variable, value = self.system.variables[index], self._get_raw_value(index)
        if variable.outside == "clamp" and variable.range:
            unclamped, value = value, self.graph.build_clip(value, *variable.range)
            self.graph.cuts[value] = self.graph.cuts[unclamped]
        if not isinstance(variable, ir.Output) or (default := get_default(variable)) is None:
            return value
        if variable.defuzzifier is WEIGHTED_SUM and default == 0 and variable.outside != "clamp":
            # The sum is 0 where no rule fires, so it has no jump there.
            return value
        return self.graph.build_if_positive(self.get_support(index), value, default)

    def build_class_value(self, output: ir.Output, values: Sequence[float]) -> Node:
        """Return the entry of `values` for the resulting class."""
        value = self.outputs[output.index].build_class_value(values)
        if (default := get_default(output)) is None:
            return value
        fallback = values[output.codes.index(default)]
        return self.graph.build_if_positive(self.get_support(output.index), value, fallback)

    def _build_support(self, index: int) -> Node:
        output = self.system.get_output(index)
        is_floored = self.premises.can_underflow(output) and handles_underflow(self.system, output)
        return self.outputs[index].build_support(
            self._floored_premises if is_floored else self.premises
        )

    def _build_failure(self, index: int) -> Node:
        variable, graph = self.system.variables[index], self.graph
        if isinstance(variable, ir.Input):
            if variable.outside != "error":
                return graph.zero
            x, (low, high) = self._inputs[index], map(graph.to_node, variable.range)
            return apply_function("lt", x, low) + apply_function("gt", x, high)
        assert isinstance(variable, ir.Output | ir.Derived)
        failures = [self.build_read_failure(variable)]
        if isinstance(variable, ir.Derived):
            failures.append(self.premises.build_expression(variable.expression)[1])
        else:
            failures += self._list_conclusion_failures(variable)
            if get_default(variable) is None:
                failures.append(graph.build_if_positive(self.get_support(index), 0.0, 1.0))
        return graph.build_extremum((node for node in failures if node is not graph.zero), 1.0)

    def build_read_failure(self, stage: ir.Output | ir.Derived) -> Node:
        """Return the failure of the variables and the formula terms that `stage` reads."""
        failures = list(map(self.get_failure, self.system.get_direct_reads(stage.index)))
        failures += self._list_term_failures(stage) if isinstance(stage, ir.Output) else ()
        distinct = sorted(set(failures) - {self.graph.zero}, key=lambda node: node.index)
        return self.graph.build_extremum(distinct, 1.0)

    def _list_term_failures(self, output: ir.Output) -> list[Node]:
        """Return the failure of each formula term that the premises of `output` test."""
        failures = []
        for leaf in output.leaves:
            if isinstance(leaf, ir.Concluded):
                failures += self._list_term_failures(self.system.get_output(leaf.variable))
            elif isinstance(leaf, ir.Membership):
                term = self.system.get_term(leaf)
                if isinstance(term, ir.FormulaTerm):
                    failures.append(self.premises.build_formula_failure(term))
        return failures

    def _list_conclusion_failures(self, output: ir.Output) -> list[Node]:
        """Return the failure of each concluded formula, which counts only where its rule fires."""
        failures = []
        for rule in output.rules:
            if isinstance(rule.conclusion, ir.FormulaConclusion):
                failure = self.premises.build_formula_failure(rule.conclusion)
                if failure is not self.graph.zero:
                    strength = self.premises.build_strength(rule)
                    failures.append(self.graph.build_masked(strength, failure))
        return failures


def get_default(output: ir.Output) -> float | None:
    """Return the result where no rule fires, or None if there is none."""
    return None if output.default is None or math.isnan(output.default) else output.default
