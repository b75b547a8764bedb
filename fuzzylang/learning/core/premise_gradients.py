"""Reverse-mode differentiation of firing strengths, in logarithms so that nothing underflows.

An adjoint is ∂F/∂log d for a degree d: an array of the columns of F by rows of data.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np

from fuzzylang import ir, operators, scalar_math
from fuzzylang.data.arrays import FloatArray
from fuzzylang.geometry.membership import Hedge
from fuzzylang.learning.core.formulas import evaluate_on_arrays
from fuzzylang.learning.core.memberships import compute_log_membership

_EXPONENTS: dict[operators.Norm, float] = {
    operators.very: 2.0,
    operators.extremely: 3.0,
    operators.somewhat: 0.5,
}
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_SELECTIONS = {scalar_math.select_min: np.minimum, scalar_math.select_max: np.maximum}


class UnsupportedOperatorError(Exception):
    """A premise has an operator with no derivative rule."""


def compute_columns(system: ir.System, rows: FloatArray) -> dict[str, FloatArray]:
    """Return the inputs as rules read them, and the derived variables that read no output."""
    columns: dict[str, FloatArray] = {}
    for variable in (*system.inputs, *system.stages):
        if isinstance(variable, ir.Input):
            values = np.ascontiguousarray(rows[:, variable.index])
            if variable.missing_value is not None:
                values = np.where(np.isnan(values), variable.missing_value, values)
        elif (
            isinstance(variable, ir.Derived)
            and variable.expression.indices.keys() <= columns.keys()
        ):
            values = evaluate_on_arrays(variable.expression.formula, columns) + np.zeros(len(rows))
        else:
            continue
        columns[variable.name] = (
            values.clip(*variable.range) if variable.outside == "clamp" else values
        )
    return columns


class PremiseDifferentiator:
    """Propagates adjoints from the rules of one output to the terms that they test.

    Call its methods with NumPy's floating-point warnings disabled.
    """

    def __init__(
        self, system: ir.System, output: ir.Output, rows: FloatArray, columns: dict[str, FloatArray]
    ) -> None:
        self._system, self._output, self._rows, self._columns = system, output, rows, columns
        self._logs: dict[int, Any] = {}
        self._rule_adjoints: list[FloatArray] = []
        self._term_adjoints: dict[tuple[int, int], FloatArray] = {}

    def compute_strengths(self) -> FloatArray:
        """Return the firing strengths as rules by rows, with 0 for NaN.

        Raises
        ------
        UnsupportedOperatorError
            As for `propagate_adjoints`.
        """
        logs = np.empty((len(self._output.rules), len(self._rows)))
        for row, rule in zip(logs, self._output.rules, strict=True):
            row[:] = self._get_log_degree(rule.premise)
        weights = np.array([[rule.weight] for rule in self._output.rules])
        return np.asarray(np.fmax(np.exp(logs) * weights, 0.0))

    def propagate_adjoints(
        self, adjoints: FloatArray
    ) -> tuple[list[FloatArray], dict[tuple[int, int], FloatArray]]:
        """Given each rule's direct adjoint, return its total, and that of each (variable, term).

        Raises
        ------
        UnsupportedOperatorError
            If a norm, hedge or leaf has no derivative rule.
        """
        self._rule_adjoints, rules = list(adjoints), self._output.rules
        # An `Otherwise` rule adds to the adjoints of the other rules.
        for index in sorted(range(len(rules)), key=lambda index: not rules[index].is_fallback):
            self._propagate_node(rules[index].premise, self._rule_adjoints[index])
        return self._rule_adjoints, self._term_adjoints

    def _get_log_degree(self, node: ir.Premise) -> Any:
        if (log := self._logs.get(id(node))) is None:
            log = self._logs[id(node)] = self._compute_log_degree(node)
        return log

    def _compute_log_degree(self, node: ir.Premise) -> Any:
        match node:
            case ir.Membership():
                return _apply_hedges(node.hedges, self._compute_log_membership(node))[0]
            case ir.Comparison():
                column = self._columns[self._system.variables[node.variable].name]
                return np.where(_COMPARISONS[node.operator](column, node.threshold), 0.0, -np.inf)
            case ir.IsMissing():
                return np.where(self._find_missing(node.inputs), 0.0, -np.inf)
            case ir.Always():
                return np.zeros(len(self._rows))
            case ir.IfMissing():
                operand = self._get_log_degree(node.operand)
                return np.where(self._find_missing(node.inputs), np.log(node.degree), operand)
            case ir.Hedged():
                return _apply_hedges([node.hedge], self._get_log_degree(node.operand))[0]
            case ir.Conjunction() | ir.Disjunction():
                logs = list(map(self._get_log_degree, node.operands))
                if node.function is operators.probor:
                    return _compute_log_complement(sum(map(_compute_log_complement, logs)))
                if node.function is operators.product:
                    return sum(logs)
                if node.function in _SELECTIONS:
                    return functools.reduce(_SELECTIONS[node.function], logs)
                raise UnsupportedOperatorError
            case ir.Otherwise():
                return _compute_log_complement(self._conditional_logs.max(axis=0))
            case ir.Concluded():
                raise UnsupportedOperatorError
        assert_never(node)

    def _compute_log_membership(self, node: ir.Membership) -> Any:
        term = self._system.get_term(node)
        if isinstance(term, ir.FormulaTerm):
            return np.log(np.clip(evaluate_on_arrays(term.expression.formula, self._columns), 0, 1))
        function, x = term.function, self._columns[self._system.variables[node.variable].name]
        return compute_log_membership(function.shape, x, function.parameters) + math.log(
            function.height
        )

    def _find_missing(self, inputs: Sequence[int]) -> Any:
        return np.isnan(self._rows[:, inputs]).any(axis=1)

    @functools.cached_property
    def _conditional_logs(self) -> FloatArray:
        """The log strength of each rule, with -inf for `Otherwise` rules."""
        logs = np.full((len(self._output.rules), len(self._rows)), -np.inf)
        for index, rule in enumerate(self._output.rules):
            if not rule.is_fallback:
                logs[index] = self._get_log_degree(rule.premise) + np.log(rule.weight)
        return logs

    def _propagate_node(self, node: ir.Premise, adjoint: FloatArray) -> None:
        match node:
            case ir.Membership():
                if node.hedges:
                    adjoint = (
                        adjoint * _apply_hedges(node.hedges, self._compute_log_membership(node))[1]
                    )
                key = node.variable, node.term
                previous = self._term_adjoints.get(key)
                self._term_adjoints[key] = adjoint if previous is None else previous + adjoint
            case ir.Comparison() | ir.IsMissing() | ir.Always():
                pass
            case ir.IfMissing():
                self._propagate_node(node.operand, adjoint * ~self._find_missing(node.inputs))
            case ir.Hedged():
                elasticity = _apply_hedges([node.hedge], self._get_log_degree(node.operand))[1]
                self._propagate_node(node.operand, adjoint * elasticity)
            case ir.Conjunction() | ir.Disjunction():
                self._propagate_norm(node, adjoint)
            case ir.Otherwise():
                logs = self._conditional_logs
                adjoint, strongest = (
                    adjoint * _compute_complement_elasticity(logs.max(0)),
                    logs.argmax(0),
                )
                for index in np.unique(strongest):
                    if not self._output.rules[index].is_fallback:
                        self._rule_adjoints[index] = self._rule_adjoints[index] + adjoint * (
                            strongest == index
                        )
            case ir.Concluded():
                raise UnsupportedOperatorError
            case _:
                assert_never(node)

    def _propagate_norm(self, node: ir.Conjunction | ir.Disjunction, adjoint: FloatArray) -> None:
        if node.function is operators.product:
            for operand in node.operands:
                self._propagate_node(operand, adjoint)
            return
        log = self._get_log_degree(node)
        if node.function is operators.probor:
            adjoint = adjoint * _compute_complement_elasticity(_compute_log_complement(log))
            for operand in node.operands:
                elasticity = _compute_complement_elasticity(self._get_log_degree(operand))
                self._propagate_node(operand, adjoint * elasticity)
            return
        # The first operand that equals the minimum or maximum takes the whole adjoint.
        for operand in node.operands[:-1]:
            selected = adjoint * (self._get_log_degree(operand) == log)
            self._propagate_node(operand, selected)
            adjoint = adjoint - selected
        self._propagate_node(node.operands[-1], adjoint)


def _compute_log_complement(log: Any) -> Any:
    return np.where(log < -1, np.log1p(-np.exp(log)), np.log(-np.expm1(log)))


def _compute_complement_elasticity(log: Any) -> Any:
    """Return ∂log(1 - d)/∂log d, or 0 where d is 1."""
    return np.where(log < -1e-300, -1 / np.expm1(-log), 0.0)


def _apply_hedges(hedges: Sequence[Hedge], log: Any) -> tuple[Any, Any]:
    """Return the hedged log degree, and its derivative by `log`."""
    elasticity: Any = 1.0
    for hedge in reversed(hedges):
        if hedge.function is operators.complement:
            elasticity = elasticity * _compute_complement_elasticity(log)
            log = _compute_log_complement(log)
        elif hedge.function is operators.product:
            log = log + np.log(hedge.amount)
        elif hedge.function is scalar_math.pow or hedge.function in _EXPONENTS:
            exponent = _EXPONENTS.get(hedge.function, hedge.amount)
            log, elasticity = log * exponent, elasticity * exponent
        else:
            raise UnsupportedOperatorError
    return log, elasticity
