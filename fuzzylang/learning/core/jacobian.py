"""ζ = ∂F/∂θ of one output, by the chain rule.

The defuzzifier gives ∂F/∂log w for each firing strength w, and the derivatives by the numbers of
the conclusions. With normalized strengths s and conclusions c, an average has ∂F/∂c = s and
∂F/∂log w = s·(c - F). `premise_gradients` continues from the strengths to the terms.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fuzzylang import ir, operators, scalar_math
from fuzzylang.data.arrays import FloatArray
from fuzzylang.defuzzifiers import CENTROID
from fuzzylang.geometry.fuzzy_set import compute_peak_center
from fuzzylang.learning.core import centroid_gradient
from fuzzylang.learning.core.formulas import create_formula, evaluate_on_arrays, find_regressors
from fuzzylang.learning.core.memberships import (
    compute_log_membership,
    compute_log_slope,
    compute_memberships,
    differentiate_log_corners,
    find_peak_indices,
    find_position_indices,
    find_vertical_edges,
    has_linear_center,
)
from fuzzylang.learning.core.parameter_map import (
    STEP,
    Slopes,
    find_theta_indices,
    get_vector_indices,
)
from fuzzylang.learning.core.premise_gradients import (
    PremiseDifferentiator,
    UnsupportedOperatorError,
    compute_columns,
)
from fuzzylang.model import Formula
from fuzzylang.shapes import rectangle

_HOMOGENEOUS_AGGREGATIONS: dict[operators.Norm, Any] = {
    scalar_math.select_max: np.maximum,
    operators.add: np.add,
}
MIN_CENTROID_LEVEL = 1e-8
"""Where every strength is below this, the edges of a clipped set are narrower than the integration
cells of `centroid_gradient`, so the row is skipped."""


def find_outputs_read(system: ir.System, index: int) -> set[str]:
    """Return the names of the outputs whose values the variable at `index` depends on."""
    names = set()
    for variable in (system.variables[i] for i in system.get_direct_reads(index)):
        if isinstance(variable, ir.Output):
            names.add(variable.name)
        elif isinstance(variable, ir.Derived):
            names |= find_outputs_read(system, variable.index)
    return names


def find_free_numbers(expression: ir.Expression, slopes: Slopes) -> Slopes:
    """Return the slopes of the expression's numbers that depend on θ, by index in the postfix."""
    slots = (i for i, item in enumerate(expression.formula.postfix) if not isinstance(item, str))
    return {slot: slopes[i] for i, slot in enumerate(slots, expression.offset) if i in slopes}


def find_expression_regressors(
    expression: ir.Expression, slopes: Slopes
) -> list[tuple[int, Formula]] | None:
    """Return pairs (j, formula), in which the formulas of each j sum to ∂expression/∂θ[j].

    The result is None if the expression is not linear in the numbers that depend on θ.
    """
    free_numbers = find_free_numbers(expression, slopes)
    regressors = find_regressors(expression.formula, free_numbers) if free_numbers else {}
    if regressors is None:
        return None
    return [
        (j, formula if slope == 1 else create_formula(*formula.postfix, slope, "*()"))
        for slot, formula in regressors.items()
        for j, slope in free_numbers[slot].items()
    ]


def group_rules_by_conclusion(output: ir.Output) -> list[tuple[ir.Conclusion, list[int]]]:
    """Return each distinct conclusion, with the indices in `output.rules` of its rules."""
    groups: dict[object, tuple[ir.Conclusion, list[int]]] = {}
    for index, rule in enumerate(output.rules):
        # Equal formulas in two rules have different parameters.
        conclusion = rule.conclusion
        key = conclusion.expression.offset if isinstance(conclusion, ir.FormulaConclusion) else None
        groups.setdefault((conclusion, key), (conclusion, []))[1].append(index)
    return list(groups.values())


def uses_normalized_strengths(output: ir.Output) -> bool:
    """Return whether F depends only on the ratios of the output's firing strengths."""
    if output.categories:
        return _has_homogeneous_scores(output) and output.temperature is None
    return output.defuzzifier.accepts_formulas and output.defuzzifier.is_normalized


def _has_homogeneous_scores(output: ir.Output) -> bool:
    return operators.AGGREGATIONS[output.aggregation] in _HOMOGENEOUS_AGGREGATIONS


def compute_class_scores(output: ir.Output, strengths: FloatArray) -> FloatArray:
    """Aggregate `strengths` of shape (rules, rows) into scores of shape (classes, rows)."""
    norm = operators.AGGREGATIONS[output.aggregation]
    aggregate = _HOMOGENEOUS_AGGREGATIONS.get(norm) or np.vectorize(norm, otypes=[float])
    scores = np.zeros((len(output.categories), strengths.shape[1]))
    for rule, strength in zip(output.rules, strengths, strict=True):
        scores[rule.conclusion.term] = aggregate(scores[rule.conclusion.term], strength)
    return scores


def supports_chain_rule(system: ir.System, output: ir.Output) -> bool:
    """Return whether `OutputDifferentiator` has a rule for the output's defuzzifier."""
    if find_outputs_read(system, output.index) or not output.rules or output.is_type2:
        return False
    if output.categories or output.defuzzifier.accepts_formulas:
        return output.defuzzifier.accepts_formulas or _has_homogeneous_scores(output)
    implications = (scalar_math.select_min, operators.product)
    return (
        output.defuzzifier is CENTROID
        and output.samples is None
        and operators.AGGREGATIONS[output.aggregation] is scalar_math.select_max
        and all(
            isinstance(c, ir.SetConclusion)
            and not c.hedges
            and operators.T_NORMS[c.implication] in implications
            for c in output.conclusions
        )
    )


def find_clipped_sets(groups: list[tuple[ir.Conclusion, list[int]]]) -> list[bool]:
    """Return whether the implication of each group clips its set, rather than scaling it."""
    return [operators.T_NORMS[c.implication] is not operators.product for c, _ in groups]


class OutputDifferentiator:
    """Differentiates one output, for which `supports_chain_rule` holds, on some rows."""

    def __init__(
        self,
        system: ir.System,
        output: ir.Output,
        slopes: Slopes,
        scales: FloatArray,
        rows: FloatArray,
        zeta: FloatArray,
    ) -> None:
        """The derivatives are added to `zeta`, of shape (parameters, output columns, rows)."""
        self._system, self._output, self._slopes, self._scales = system, output, slopes, scales
        self._rows, self._zeta, self._columns = rows, zeta, compute_columns(system, rows)
        self._groups = group_rules_by_conclusion(output)
        self.skipped_parameters: set[int] = set()
        """The indices in θ whose derivatives are incomplete."""
        self.skipped_rows: Any = np.zeros(len(rows), dtype=bool)
        """The rows whose derivatives are inaccurate."""

    def add_derivatives(self, strengths: FloatArray, values: FloatArray) -> None:
        """Add ∂F/∂θ, given the strengths (rules by rows) and F (columns by rows)."""
        output = self._output
        compute_adjoints: Callable[[], FloatArray]
        with np.errstate(all="ignore"):
            if output.categories:
                compute_adjoints = functools.partial(self._differentiate_classes, strengths, values)
            elif output.defuzzifier.accepts_formulas:
                compute_adjoints = self._differentiate_average(strengths, values[0])
            else:
                compute_adjoints = self._differentiate_centroid(strengths, values[0])
            if premise_parameters := self._find_premise_parameters():
                try:
                    self._differentiate_premises(compute_adjoints())
                except UnsupportedOperatorError:
                    self.skipped_parameters |= premise_parameters
        for derived in self._system.derived:
            self.skipped_parameters |= find_theta_indices(self._slopes, derived.expression)
        if output.outside == "clamp" and output.range:
            self._zeta *= (output.range[0] < values) & (values < output.range[1])

    def _find_premise_parameters(self) -> set[int]:
        system, slopes, rules = self._system, self._slopes, self._output.rules
        nodes = {id(node): node for node in ir.iterate_nodes(*(rule.premise for rule in rules))}
        indices = {j for rule in rules for j in slopes.get(rule.index, ())}
        for node in nodes.values():
            if isinstance(node, ir.Membership):
                indices |= find_theta_indices(slopes, system.get_term(node))
            elif isinstance(node, ir.Concluded):
                return set(range(len(self._scales)))
        return indices

    def _get_directions(self, term: ir.ShapeTerm) -> dict[int, list[float]]:
        """Return, for each j, the derivatives of the term's parameters by θ[j]."""
        indices = get_vector_indices(term)
        directions: dict[int, list[float]] = defaultdict(lambda: [0.0] * len(indices))
        for slot, index in enumerate(indices):
            for j, slope in self._slopes.get(index, {}).items():
                directions[j][slot] = slope
        return directions

    def _iterate_perturbations(
        self, term: ir.ShapeTerm
    ) -> Iterator[tuple[int, list[float], list[float], float]]:
        """Yield j, the term's parameters just below and just above θ[j], and the step between."""
        for j, direction in self._get_directions(term).items():
            step = STEP * float(self._scales[j])
            pairs = list(zip(term.function.parameters, direction, strict=True))
            yield j, [p - step * d for p, d in pairs], [p + step * d for p, d in pairs], 2 * step

    def _skip_zero_levels(self, term: ir.ShapeTerm) -> None:
        """Skip each parameter that is a membership level of 0: its derivative is one-sided."""
        values = term.function.parameters
        kinds = term.function.shape.get_parameter_kinds(values)
        for index, kind, value in zip(get_vector_indices(term), kinds, values, strict=True):
            if kind == "level" and not value:
                self.skipped_parameters.update(self._slopes.get(index, ()))

    def _differentiate_premises(self, adjoints: FloatArray) -> None:
        system = self._system
        differentiator = PremiseDifferentiator(system, self._output, self._rows, self._columns)
        rule_adjoints, term_adjoints = differentiator.propagate_adjoints(adjoints)
        for rule, adjoint in zip(self._output.rules, rule_adjoints, strict=True):
            for j, slope in self._slopes.get(rule.index, {}).items():
                if rule.weight:
                    self._zeta[j] += adjoint * (slope / rule.weight)
                else:
                    self.skipped_parameters.add(j)
        for (variable_index, term_index), adjoint in term_adjoints.items():
            variable = system.variables[variable_index]
            term = variable.terms[term_index]
            if isinstance(term, ir.FormulaTerm):
                self.skipped_parameters |= find_theta_indices(self._slopes, term)
                continue
            shape, x = term.function.shape, self._columns[variable.name]
            self._skip_zero_levels(term)
            if shape.corners:
                directions = self._get_directions(term)
                slopes = differentiate_log_corners(term.function, x, directions.values())
                for j, log_slope in zip(directions, slopes, strict=True):
                    self._zeta[j] += adjoint * log_slope
                continue
            for j, below, above, step in self._iterate_perturbations(term):
                before, after = (compute_log_membership(shape, x, p) for p in (below, above))
                self._zeta[j] += adjoint * compute_log_slope(before, after, step)

    def _differentiate_average(
        self, strengths: FloatArray, values: FloatArray
    ) -> Callable[[], FloatArray]:
        """Add the derivatives by the conclusions. Return a function that computes the adjoints."""
        output = self._output
        for conclusion, rule_indices in self._groups:
            strength = strengths[rule_indices].sum(axis=0)
            for j, derivative in self._iterate_conclusion_derivatives(conclusion):
                # A formula may be undefined where its rule does not fire.
                self._zeta[j] += np.where(strength > 0, strength * derivative, 0.0)

        def compute_adjoints() -> FloatArray:
            adjoints = np.zeros((len(output.rules), 1, len(values)))
            mean = values if output.defuzzifier.is_normalized else 0.0
            for conclusion, rule_indices in self._groups:
                if isinstance(conclusion, ir.FormulaConclusion):
                    value = evaluate_on_arrays(conclusion.expression.formula, self._columns)
                else:
                    value = compute_peak_center(conclusion.function, output.range)
                group = strengths[rule_indices]
                adjoints[rule_indices, 0] = np.where(group > 0, group * (value - mean), 0.0)
            return adjoints

        return compute_adjoints

    def _iterate_conclusion_derivatives(
        self, conclusion: ir.Conclusion
    ) -> Iterator[tuple[int, Any]]:
        if isinstance(conclusion, ir.FormulaConclusion):
            regressors = find_expression_regressors(conclusion.expression, self._slopes)
            if regressors is None:
                self.skipped_parameters |= find_theta_indices(self._slopes, conclusion.expression)
            for j, regressor in regressors or ():
                yield j, evaluate_on_arrays(regressor, self._columns)
            return
        term = self._output.terms[conclusion.term]
        assert isinstance(term, ir.ShapeTerm)
        is_linear = has_linear_center(conclusion.function, self._output.range)
        peaks, positions = find_peak_indices(term.function), find_position_indices(term.function)
        for j, direction in self._get_directions(term).items():
            is_translation = len({direction[index] for index in positions}) == 1
            if is_linear and (is_translation or (term.function.shape.corners and len(peaks) == 1)):
                yield j, direction[peaks[0]]
            else:
                self.skipped_parameters.add(j)

    def _differentiate_centroid(
        self, strengths: FloatArray, values: FloatArray
    ) -> Callable[[], FloatArray]:
        """Add the derivatives by the conclusions. Return a function that computes the adjoints."""
        output = self._output
        terms = [output.terms[conclusion.term or 0] for conclusion, _ in self._groups]
        shape_terms = [term for term in terms if isinstance(term, ir.ShapeTerm)]
        assert output.range
        boundaries = centroid_gradient.divide_range(
            [t.function for t in shape_terms], *output.range
        )
        points = centroid_gradient.get_sample_points(boundaries)
        perturbations = [list(self._iterate_perturbations(term)) for term in shape_terms]
        samples = np.zeros((len(shape_terms), 1 + max(map(len, perturbations)), *points.shape))
        for term, table, term_perturbations in zip(
            shape_terms, samples, perturbations, strict=True
        ):
            shape = term.function.shape
            table[0] = compute_memberships(shape, points, term.function.parameters)
            for column, (_, below, above, step) in enumerate(term_perturbations, 1):
                before, after = (compute_memberships(shape, points, p) for p in (below, above))
                table[column] = (after - before) / step
            table *= term.function.height
            self._skip_zero_levels(term)
            # Samples do not detect the movement of a jump.
            for slot in (
                range(2) if shape.function is rectangle else find_vertical_edges(term.function)
            ):
                self.skipped_parameters.update(self._slopes.get(term.offset + slot, ()))
        levels = np.array([strengths[indices].max(axis=0) for _, indices in self._groups])
        max_levels = levels.max(axis=0)
        self.skipped_rows = (
            (max_levels < MIN_CENTROID_LEVEL) & np.isfinite(values) & (values != output.default)
        )
        gradient = centroid_gradient.differentiate_centroid(
            boundaries, samples, find_clipped_sets(self._groups), levels.T, values
        )[0].transpose(1, 2, 0)
        for set_gradient, term_perturbations in zip(gradient, perturbations, strict=True):
            for column, (j, *_) in enumerate(term_perturbations, 1):
                self._zeta[j] += set_gradient[column]
        return lambda: self._assign_to_strongest(strengths, (gradient[:, 0] * levels)[:, None])

    def _differentiate_classes(self, strengths: FloatArray, values: FloatArray) -> FloatArray:
        """Return the adjoints of F = scores / Σ scores, or of softmax(scores / temperature)."""
        output = self._output
        classes = np.array([rule.conclusion.term for rule in output.rules])
        indicators = np.eye(len(values))[classes, :, None]
        if output.temperature:
            # ∂Fk/∂score_c = (δkc - Fk) Fc / temperature.
            fractions = strengths * values[classes] / output.temperature
        else:
            total = compute_class_scores(output, strengths).sum(axis=0)
            fractions = np.where(total > 0, strengths / total, 0.0)
        if operators.AGGREGATIONS[output.aggregation] is scalar_math.select_max:
            for indices in (np.flatnonzero(classes == index) for index in np.unique(classes)):
                fractions[indices] *= _mark_strongest(strengths[indices])
        return np.asarray((indicators - values) * fractions[:, None])

    def _assign_to_strongest(self, strengths: FloatArray, group_adjoints: FloatArray) -> FloatArray:
        adjoints = np.empty((len(strengths), *group_adjoints.shape[1:]))
        for (_, indices), adjoint in zip(self._groups, group_adjoints, strict=True):
            adjoints[indices] = _mark_strongest(strengths[indices])[:, None] * adjoint
        return adjoints


def _mark_strongest(strengths: FloatArray) -> Any:
    """Return a mask of shape (rules, rows): the first rule with the greatest strength in a row."""
    return np.arange(len(strengths))[:, None] == strengths.argmax(axis=0)
