"""The feasible values of θ: `term_inequalities` through the parameter map, and nonlinear checks."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import linprog

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.footprints import has_valid_footprint
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints
from fuzzylang.learning.core.parameter_map import ParameterMap, find_theta_indices
from fuzzylang.learning.tuning.footprint_inequalities import iterate_footprint_inequalities
from fuzzylang.learning.tuning.term_inequalities import LinearForm, iterate_inequalities
from fuzzylang.learning.tuning.term_measures import MembershipCurve, TermInvariants

_ROUNDING_MARGIN = 1e-10
"""The minimum slack of a constraint, in parameter scales."""
_ACTIVE_DISTANCE = 1e-6
"""A constraint with less slack than this many parameter scales is active."""

type _Distances = list[tuple[LinearForm, float]]
"""Forms that must stay positive, each with the fraction of its initial value that must remain."""


def constrain_model(
    model: Approximator, width_limits: bool
) -> tuple[Approximator, LinearConstraints]:
    """Return the model without the parameters that cannot move, and the constraints on the rest."""
    parameter_map = model.parameter_map
    system, moving = parameter_map.system, parameter_map.initial_slopes
    inequalities = (
        *iterate_inequalities(system, moving, width_limits),
        *iterate_footprint_inequalities(system, moving),
    )
    distances = [(upper - lower, fraction) for lower, upper, fraction in inequalities]
    while True:
        constraints = _assemble_constraints(model.parameter_map, distances)
        if not (fixed := _find_fixed_parameters(constraints, model.parameter_map)):
            break
        model = model.pin_parameters(fixed)
        if model.parameter_map.system.parameter_count != parameter_map.system.parameter_count:
            # A formula has lost its explicit coefficients, so the vector's indices have changed.
            return constrain_model(model, width_limits)
    check_terms = _create_term_check(model.parameter_map, width_limits)
    check_distances = _create_distance_check(model.parameter_map, distances)
    check_footprints = _create_footprint_check(model.parameter_map)
    return model, constraints._replace(
        find_violations=lambda x: check_distances(x) or check_footprints(x) or check_terms(x)
    )


def _assemble_constraints(parameter_map: ParameterMap, distances: _Distances) -> LinearConstraints:
    theta, scales = parameter_map.initial_theta, parameter_map.scales
    vector_slopes = parameter_map.initial_slopes
    margins = (_ROUNDING_MARGIN * scales + 1e-15 * np.abs(theta)).tolist()
    # For each normal: the least allowed change along it, and the least after rounding.
    bounds: dict[tuple[tuple[int, float], ...], tuple[float, float]] = {}
    for distance, fraction in distances:
        slopes: dict[int, float] = defaultdict(float)
        largest_summand = 0.0
        for index, factor in distance.slopes.items():
            for j, slope in vector_slopes.get(index, {}).items():
                slopes[j] += factor * slope
                largest_summand = max(largest_summand, abs(factor * slope))
        items = sorted(item for item in slopes.items() if abs(item[1]) > 1e-12 * largest_summand)
        if not items:
            continue
        size = max(abs(slope) for _, slope in items)
        normal, value = tuple((j, slope / size) for j, slope in items), distance.value / size
        margin = sum(abs(slope) * margins[j] for j, slope in normal)
        min_distance = max(fraction * value, margin)
        change = min_distance - max(value, 0.0)
        rounded_change = change - max(min_distance / 2, 1.01 * margin)
        previous = bounds.get(normal, (change, rounded_change))
        bounds[normal] = max(change, previous[0]), max(rounded_change, previous[1])
    matrix = np.zeros((len(bounds), len(theta)))
    for row, normal in enumerate(bounds):
        for j, slope in normal:
            matrix[row, j] = slope
    changes, rounded_changes = np.reshape(list(bounds.values()), (-1, 2)).T
    return LinearConstraints(matrix, matrix @ theta + changes, changes - rounded_changes)


def _find_fixed_parameters(
    constraints: LinearConstraints, parameter_map: ParameterMap
) -> list[int]:
    """Return the parameters that are in an implicit equality: constraints with no slack between."""
    theta, scales, matrix = parameter_map.initial_theta, parameter_map.scales, constraints.matrix
    lengths = np.abs(matrix) @ scales
    is_active = matrix @ theta - constraints.lower_bounds < _ACTIVE_DISTANCE * lengths
    normals = matrix[is_active] * scales / lengths[is_active, None]
    if not ((normals > 0).any(axis=0) & (normals < 0).any(axis=0)).any():
        return []
    # Maximize the slacks, up to 1 each. The directions form a cone, so a slack ends at 0 or 1.
    row_count = len(normals)
    solution = linprog(
        np.r_[np.zeros(len(theta)), -np.ones(row_count)],
        np.c_[-normals, np.eye(row_count)],
        np.zeros(row_count),
        bounds=[(-1e4, 1e4)] * len(theta) + [(0, 1)] * row_count,
    ).x
    slacks = np.zeros(row_count) if solution is None else solution[len(theta) :]
    return np.flatnonzero(normals[slacks < 0.5].any(axis=0)).tolist()


def _create_distance_check(
    parameter_map: ParameterMap, distances: _Distances
) -> Callable[[FloatArray], list[int]]:
    """Return a check of the exact inequalities, for constants in nonlinear expressions."""
    if parameter_map.is_affine:
        return lambda theta: []

    def find_violations(theta: FloatArray) -> list[int]:
        changes = (parameter_map.compute_vector(theta) - parameter_map.initial_vector).tolist()
        violations: set[int] = set()
        for distance, fraction in distances:
            summands = [slope * changes[index] for index, slope in distance.slopes.items()]
            slack = max(distance.value, 0.0) * (1 - fraction / 2) + sum(summands)
            if not slack >= -1e-12 * sum(map(abs, summands)):
                for index in distance.slopes:
                    violations.update(parameter_map.initial_slopes.get(index, ()))
        return sorted(violations)

    return find_violations


def _create_footprint_check(parameter_map: ParameterMap) -> Callable[[FloatArray], list[int]]:
    """Return a function that lists the parameters of each term whose two memberships cross."""
    if not parameter_map.system.is_type2:
        return lambda theta: []

    def find_violations(theta: FloatArray) -> list[int]:
        vector = parameter_map.compute_vector(theta).tolist()
        violations = {
            index
            for variable in ir.replace_parameters(parameter_map.system, vector).variables
            for term in variable.terms
            if isinstance(term, ir.ShapeTerm) and not has_valid_footprint(term)
            for index in find_theta_indices(parameter_map.initial_slopes, term)
        }
        return sorted(violations)

    return find_violations


def _create_term_check(
    parameter_map: ParameterMap, width_limits: bool
) -> Callable[[FloatArray], list[int]]:
    """Return a function that measures the nonlinear terms at θ, and lists violating parameters."""
    system, checks = parameter_map.system, []
    for variable in (v for v in system.variables if v.range and not v.categories):
        for term_index, term in enumerate(variable.terms):
            indices = find_theta_indices(parameter_map.initial_slopes, term)
            if indices and _is_nonlinear(variable, term):
                curve = MembershipCurve(system, variable, term)
                invariants = TermInvariants.from_curve(curve, width_limits)
                checks.append((variable.index, term_index, indices, invariants))

    def find_violations(theta: FloatArray) -> list[int]:
        if not checks:
            return []
        candidate = ir.replace_parameters(system, parameter_map.compute_vector(theta).tolist())
        violations = set()
        for variable_index, term_index, indices, invariants in checks:
            variable = candidate.variables[variable_index]
            curve = MembershipCurve(candidate, variable, variable.terms[term_index])
            if not invariants.are_satisfied_by(curve):
                violations |= indices
        return sorted(violations)

    return find_violations


def _is_nonlinear(variable: ir.Variable, term: ir.Term) -> bool:
    """Return whether the ends of a term's cuts are not linear in its parameters."""
    if isinstance(term, ir.FormulaTerm):
        return not isinstance(variable, ir.Output)
    kinds = term.function.shape.kinds
    return "level" in kinds or "rate" in kinds or kinds.count("width") > 1
